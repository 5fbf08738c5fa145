// Tables show their first rows, or the rows that hold a selected name.

const FIRST_ROWS = 12;

function namesIn(row, kinds) {
  return row.filter((_, column) => kinds[column].startsWith("name")).flat();
}

function connectTable(section, { titles, kinds, rows, total }) {
  const cell = (tag, column, content) => element(tag, { className: kinds[column] }, content);
  const head = element("tr", {}, ...titles.map((title, column) => cell("th", column, title)));
  const body = element("tbody");
  const count = element("p", { className: "count" });
  const table = element("table", {}, element("thead", {}, head), body);
  section.append(element("div", { className: "table" }, table), count);
  const hasNames = kinds.some((kind) => kind.startsWith("name"));
  let chosen = rows;
  let most = FIRST_ROWS;

  const holdsSelected = () => {
    const selected = new Set(selection.names);
    return (row) => namesIn(row, kinds).some((name) => selected.has(name));
  };
  const rowOf = (row, isSelected) => {
    const contents = row.map((value, column) => {
      if (kinds[column] === "name") return nameButton(value, section);
      return kinds[column] === "names" ? nameList(value, section) : value;
    });
    const line = element("tr", {}, ...contents.map((content, column) => cell("td", column, content)));
    line.classList.toggle("selected", isSelected);
    const names = namesIn(row, kinds);
    const isPair = names.length === 2 && !kinds.includes("names");
    if (hasNames) line.onclick = () => selection.set(names, { isPair, origin: section });
    return line;
  };
  const show = () => {
    const shown = chosen.slice(0, most);
    const isSelected = holdsSelected();
    body.replaceChildren(...shown.map((row) => rowOf(row, isSelected(row))));
    const [some, held, all] = [chosen.length, rows.length, total].map((n) => n.toLocaleString("en"));
    const among = total > rows.length ? `the first ${held} of ${all}` : all;
    if (chosen !== rows) count.textContent = `Rows with the selection: ${some} of ${among}. `;
    else count.textContent = total > shown.length ? `The first ${shown.length} of ${all} rows. ` : "";
    if (chosen.length <= most) return;
    count.append(element("button", { onclick: () => ((most *= 5), show()) }, "Show more"));
  };
  selection.listeners.push((origin) => {
    if (!hasNames) return;
    if (origin !== section) {
      chosen = selection.names.length ? rows.filter(holdsSelected()) : rows;
      most = FIRST_ROWS;
    }
    const focused = [...body.querySelectorAll("button")].indexOf(document.activeElement);
    show();
    body.querySelectorAll("button")[focused]?.focus({ preventScroll: true });
  });
  show();
}
