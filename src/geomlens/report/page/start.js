// Puts the page together from its content.

const content = JSON.parse(document.getElementById("content").textContent);
const catalog = new Catalog(content.catalog ?? {});
const figures = [];
const known = new Set(catalog.names);
for (const section of document.querySelectorAll("section[data-number]")) {
  const { figure, table } = content.sections[section.dataset.number];
  if (figure) figures.push(new Figure(section, figure, catalog));
  if (table) connectTable(section, table);
  for (const name of figure?.layout.meta?.names ?? []) known.add(name);
  for (const row of table?.rows ?? []) for (const name of namesIn(row, table.kinds)) known.add(name);
}
connectSearch([...known]);
connectPanel(catalog, figures.map((figure) => figure.picture).filter(Boolean));

let resizing;
addEventListener("resize", () => {
  clearTimeout(resizing);
  resizing = setTimeout(() => matchMedia("screen").matches && figures.forEach((figure) => figure.resize()), 150);
});
addEventListener("beforeprint", () => {
  for (const { isTree, picture, holder } of figures) if (isTree && holder.layout) picture.cutIntoSheets(PRINT_PIXELS);
});

// One at a time, so that the first picture and the search work while the rest is drawn.
(async () => {
  for (const figure of figures) {
    await figure.draw();
    await new Promise((resume) => setTimeout(resume));
  }
  document.body.dataset.drawn = "all";
})();
