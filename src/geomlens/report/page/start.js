// Puts the page together from its content.

// Arrays of floats come as bytes.
function decoded(_, value) {
  if (!value?.bits) return value;
  const letters = atob(value.base64);
  const bytes = new Uint8Array(letters.length);
  for (let at = 0; at < bytes.length; at++) bytes[at] = letters.charCodeAt(at);
  return Array.from(new (value.bits === 32 ? Float32Array : Float64Array)(bytes.buffer));
}

function figureOf(section, figure) {
  const { meta } = figure.layout;
  if (!meta) return new Figure(section, figure);
  if (meta.kind === "tree") return new TreePicture(section, figure);
  if (meta.kind === "globe") return new GlobePicture(section, figure, directory);
  return new Picture(section, figure, directory, meta.kind === "disk" ? new Disk(meta) : new Plane(meta));
}

const content = JSON.parse(document.getElementById("content").textContent, decoded);
// Figures are made in the light colors, by name, and each has its dark form.
const COLORS = Object.fromEntries(Object.entries(content.theme).map(([name, [light]]) => [name, light]));
const DARK = Object.fromEntries(Object.values(content.theme));
const directory = content.names && new Directory(content.names);
const figures = [];
content.sections.forEach(({ figure, table }, number) => {
  const section = document.getElementById(`part-${number + 1}`);
  if (figure) figures.push(figureOf(section, figure));
  if (table) connectTable(section, table);
});
if (directory) {
  connectSearch(directory);
  connectHistory();
  connectPanel(directory, figures.filter((figure) => figure.places));
}
// A line of a command may not break at the hyphens of a flag.
for (const code of document.querySelectorAll("code")) {
  code.replaceChildren(...code.textContent.split(/( )/).map((word) => (word === " " ? word : element("span", {}, word))));
}
addEventListener("beforeprint", () => figures.forEach((figure) => figure.print()));
addEventListener("afterprint", () => figures.forEach((figure) => figure.endPrint()));

// One at a time, so that the first picture and the search work while the rest is drawn.
(async () => {
  for (const figure of figures) {
    figure.start();
    await new Promise((resume) => setTimeout(resume));
  }
  document.body.dataset.drawn = "all";
})();
