// Tables show their first rows, or the rows that hold a selected name.

const FIRST_ROWS = 12;

function selectedFirst(names) {
  const isSelected = (name) => selection.members.has(name);
  return [...names.filter(isSelected), ...names.filter((name) => !isSelected(name))];
}

function connectTable(section, { titles, kinds, columns, total, wide }) {
  const rows = columns[0].map((_, row) => columns.map((column) => column[row]));
  const namesIn = (row) => row.filter((_, column) => kinds[column].startsWith("name")).flat();
  const isSelected = (row) => namesIn(row).some((name) => selection.members.has(name));
  const hasNames = kinds.some((kind) => kind.startsWith("name"));
  const cell = (tag, column, content) => element(tag, { className: kinds[column] }, content);
  const head = element("tr", {}, ...titles.map((title, column) => cell("th", column, title)));
  const body = element("tbody");
  const count = element("p", { className: "count" });
  const table = element("table", { className: wide && hasNames ? "stacked" : "" }, element("thead", {}, head), body);
  table.style.setProperty("--columns", Math.max(kinds.filter((kind) => !kind.startsWith("name")).length, 3));
  section.append(element("div", { className: "table" }, table), count);
  let chosen = rows;
  let chosenFor = "";
  let most = FIRST_ROWS;

  const rowOf = (row) => {
    const contents = row.map((value, column) => {
      if (kinds[column] === "name") return nameButton(value, section);
      return kinds[column] === "names" ? nameList(selectedFirst(value), section) : value;
    });
    const line = element("tr", {}, ...contents.map((content, column) => cell("td", column, content)));
    line.classList.toggle("selected", isSelected(row));
    const names = namesIn(row);
    const meaning = kinds.includes("names") ? { title: `${titles[0]} ${row[0]}` } : { isPair: names.length === 2 };
    if (hasNames) line.onclick = () => selection.set(names, { ...meaning, origin: section });
    return line;
  };
  const show = () => {
    const shown = chosen.slice(0, most);
    body.replaceChildren(...shown.map(rowOf));
    const among = total > rows.length ? `the first ${counted(rows.length)} of ${counted(total)}` : counted(total);
    if (chosen !== rows) count.textContent = `Rows with ${chosenFor}: ${counted(chosen.length)} of ${among}. `;
    else count.textContent = total > shown.length ? `The first ${shown.length} of ${counted(total)} rows. ` : "";
    if (chosen.length <= most) return;
    count.append(element("button", { onclick: () => ((most *= 5), show()) }, "Show more"));
  };
  selection.listeners.push((origin) => {
    if (!hasNames) return;
    // The table that the reader clicked in keeps its rows, so that nothing moves under the hand.
    if (origin === section) {
      [...body.children].forEach((line, at) => line.classList.toggle("selected", isSelected(chosen[at])));
      body.querySelectorAll("button.name").forEach(markIfSelected);
      return;
    }
    const { names, isFew, title } = selection;
    chosen = names.length ? rows.filter(isSelected) : rows;
    chosenFor = isFew ? names.join(" or ") : `a name ${title ? `in ${title.toLowerCase()}` : "that was found"}`;
    most = FIRST_ROWS;
    show();
  });
  show();
}
