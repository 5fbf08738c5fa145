// One selection of names, which the search, the pictures and the tables all set and all show.

const MOST_LISTED = 30;

// Text always enters the page as text nodes, so no name can become markup.
function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const selection = {
  names: [],
  isPair: false,
  listeners: [],
  // `origin` is the part of the page in which the reader chose, and which should stay in place.
  set(names, { isPair = false, origin = null } = {}) {
    Object.assign(this, { names, isPair });
    for (const listener of this.listeners) listener(origin);
  },
};

function markIfSelected(button) {
  const { names } = selection;
  button.classList.toggle("selected", names.length <= 2 && names.includes(button.textContent));
}

function nameButton(name, origin) {
  const button = element("button", { className: "name" }, name);
  markIfSelected(button);
  button.addEventListener("click", (event) => {
    event.stopPropagation();
    selection.set([name], { origin });
  });
  return button;
}

// Names between commas, with a button for those that do not fit.
function nameList(names, origin, detail = () => "") {
  const list = element("span");
  const extend = (start, end) => {
    names.slice(start, end).forEach((name, at) => {
      list.append(start + at ? ", " : "", nameButton(name, origin), detail(start + at));
    });
    if (end >= names.length) return;
    const more = element("button", {}, `${(names.length - end).toLocaleString("en")} more`);
    more.addEventListener("click", (event) => {
      event.stopPropagation();
      more.remove();
      extend(end, end + 1000);
    });
    list.append(" ", more);
  };
  extend(0, MOST_LISTED);
  return list;
}

// What the page knows of each name: its figures and its neighbors.
class Catalog {
  constructor({ names = [], figures = [], neighbors = null }) {
    Object.assign(this, { names, figures, neighbors });
    this.places = new Map(names.map((name, at) => [name, at]));
  }

  neighborsOf(name) {
    const at = this.places.get(name);
    if (!this.neighbors || at === undefined) return { names: [], values: [] };
    const { starts, ends, values } = this.neighbors;
    const own = (all) => all?.slice(starts[at], starts[at + 1]) ?? [];
    return { names: own(ends).map((end) => this.names[end]), values: own(values) };
  }

  describe(name) {
    const at = this.places.get(name);
    if (at === undefined) return [];
    const lines = this.figures.map(([title, words]) => element("p", {}, `${title}: ${words[at]}`));
    const { names, values } = this.neighborsOf(name);
    if (!names.length) return lines;
    const list = nameList(names, null, (place) => (values[place] ? ` (${values[place]})` : ""));
    return [...lines, element("p", {}, `${this.neighbors.title}: `, list)];
  }
}

// These letters have no form as a base letter and an accent.
const PLAIN = { ø: "o", ł: "l", đ: "d", ð: "d", ı: "i", ß: "ss", æ: "ae", œ: "oe", þ: "th" };

function folded(text) {
  const bare = text.toLowerCase().normalize("NFKD").replace(/\p{M}/gu, "");
  return bare.replace(/[øłđðıßæœþ]/g, (letter) => PLAIN[letter]);
}

function connectSearch(names) {
  const bar = document.querySelector(".search");
  const [box, answer] = bar.children;
  let keys, timer;
  bar.hidden = !names.length;

  // A whole name wins over the names that only contain it.
  const matches = (typed) => {
    if (names.includes(typed)) return [typed];
    keys ??= names.map(folded);
    const wanted = folded(typed);
    const whole = names.filter((_, at) => keys[at] === wanted);
    return whole.length ? whole : names.filter((_, at) => keys[at].includes(wanted));
  };
  box.addEventListener("input", () => {
    clearTimeout(timer);
    const typed = box.value.trim();
    timer = setTimeout(() => selection.set(typed ? matches(typed) : [], { origin: bar }), 150);
  });
  selection.listeners.push((origin) => {
    const found = selection.names;
    if (origin !== bar) box.value = "";
    if (found.length > 2) answer.textContent = `${found.length.toLocaleString("en")} names`;
    else answer.textContent = found.join(", ") || (box.value.trim() && "None on this page.");
  });
}

function connectPanel(catalog, pictures) {
  const panel = document.getElementById("selection");
  const action = (label, onclick) => element("button", { onclick }, label);
  selection.listeners.push(() => {
    const { names, isPair } = selection;
    panel.hidden = !names.length;
    if (panel.hidden) return;
    const drawn = pictures.find((picture) => names.some((name) => picture.places.has(name)));
    const tools = element("div", { className: "tools" }, action("Clear", () => selection.set([])));
    if (drawn) tools.append(action("Go to the picture", () => drawn.section.scrollIntoView()));
    const title = names.length === 1 ? names[0] : isPair ? "A pair" : "Names found";
    panel.replaceChildren(element("h2", {}, title), tools);
    if (pictures.length && !drawn) panel.append(element("p", {}, "Not among the points drawn."));
    panel.append(...(names.length === 1 ? catalog.describe(names[0]) : [nameList(names, null)]));
  });
  document.addEventListener("keydown", (event) => event.key === "Escape" && selection.set([]));
}
