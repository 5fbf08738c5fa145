// Tables show their first rows, or the rows that hold a selected name.

const FIRST_ROWS = 12;

function namesIn(row, kinds) {
  return row.filter((_, column) => kinds[column].startsWith("name")).flat();
}

function selectedFirst(names) {
  const selected = new Set(selection.names);
  return [...names.filter((name) => selected.has(name)), ...names.filter((name) => !selected.has(name))];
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
  let chosenFor = "";
  let most = FIRST_ROWS;

  const holdsSelected = () => {
    const selected = new Set(selection.names);
    return (row) => namesIn(row, kinds).some((name) => selected.has(name));
  };
  const rowOf = (row, isSelected) => {
    const contents = row.map((value, column) => {
      if (kinds[column] === "name") return nameButton(value, section);
      return kinds[column] === "names" ? nameList(selectedFirst(value), section) : value;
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
    if (chosen !== rows) count.textContent = `Rows with ${chosenFor}: ${some} of ${among}. `;
    else count.textContent = total > shown.length ? `The first ${shown.length} of ${all} rows. ` : "";
    if (chosen.length <= most) return;
    count.append(element("button", { onclick: () => ((most *= 5), show()) }, "Show more"));
  };
  selection.listeners.push((origin) => {
    if (!hasNames) return;
    const isSelected = holdsSelected();
    // The table that the reader clicked in keeps its rows, so that nothing moves under the hand.
    if (origin === section) {
      [...body.children].forEach((line, at) => line.classList.toggle("selected", isSelected(chosen[at])));
      body.querySelectorAll(".name").forEach(markIfSelected);
      return;
    }
    const { names } = selection;
    chosen = names.length ? rows.filter(isSelected) : rows;
    chosenFor = names.length > 2 ? "the names found" : names.join(" or ");
    most = FIRST_ROWS;
    show();
  });
  show();
}
