// One selection of names, which the search, the pictures and the tables all set and all show.

const MOST_LISTED = 30;
const LONG_NAME = 20;

const selection = {
  names: [],
  members: new Set(),
  // What several names are together, such as "Cluster 3".
  title: "",
  isPair: false,
  listeners: [],
  // `origin` is the part of the page in which the reader chose, and which should stay in place.
  set(names, { title = "", isPair = false, origin = null } = {}) {
    Object.assign(this, { names, members: new Set(names), title, isPair });
    for (const listener of this.listeners) listener(origin);
  },
  // Whether it is one name or a pair, which get labels of their own.
  get isFew() {
    return this.names.length === 1 || this.isPair;
  },
};

function markIfSelected(button) {
  button.classList.toggle("selected", selection.isFew && selection.members.has(button.textContent));
}

function nameButton(name, origin) {
  const button = element("button", { className: name.length > LONG_NAME ? "name long" : "name" }, name);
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
    const more = element("button", {}, `${counted(names.length - end)} more`);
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

// What the page knows of each name: its figures and its neighbors, or that it was left out.
class Directory {
  constructor({ catalogs, others, left_out: leftOut, total }) {
    this.catalogs = catalogs.map((each) => ({ ...each, places: new Map(each.names.map((name, at) => [name, at])) }));
    this.names = [...new Set([...catalogs.flatMap((each) => each.names), ...others, ...leftOut])];
    this.leftOut = new Set(leftOut);
    this.total = total;
  }

  neighborsOf(name) {
    const catalog = this.catalogs.find((each) => each.neighbors && each.places.has(name));
    if (!catalog) return { names: [], values: [] };
    const at = catalog.places.get(name);
    const { title, starts, ends, values } = catalog.neighbors;
    const own = (all) => all?.slice(starts[at], starts[at + 1]) ?? [];
    return { title, names: own(ends).map((end) => catalog.names[end]), values: own(values) };
  }

  describe(name) {
    const lines = this.catalogs
      .filter(({ places }) => places.has(name))
      .flatMap(({ figures, places }) => figures.map(([title, words]) => `${title}: ${words[places.get(name)]}`))
      .map((line) => element("p", {}, line));
    const { title, names, values } = this.neighborsOf(name);
    if (!names.length) return lines;
    const list = nameList(names, null, (place) => (values[place] ? ` (${values[place]})` : ""));
    return [...lines, element("p", {}, `${title}: `, list)];
  }

  // A whole name wins over the names that only contain it.
  matches(typed) {
    if (this.names.includes(typed)) return [typed];
    this.keys ??= this.names.map(folded);
    const wanted = folded(typed);
    const whole = this.names.filter((_, at) => this.keys[at] === wanted);
    return whole.length ? whole : this.names.filter((_, at) => this.keys[at].includes(wanted));
  }
}

function connectSearch(directory) {
  const bar = document.querySelector(".search");
  const [box, answer] = bar.children;
  const { names, total } = directory;
  const among = names.length < total ? ` among the ${counted(names.length)} of ${counted(total)} on this page` : "";
  let timer;
  box.addEventListener("input", () => {
    clearTimeout(timer);
    const typed = box.value.trim();
    timer = setTimeout(() => selection.set(typed ? directory.matches(typed) : [], { origin: bar }), 150);
  });
  selection.listeners.push((origin) => {
    if (origin !== bar) box.value = "";
    answer.textContent = box.value.trim() && !selection.names.length ? `No such name${among}.` : "";
  });
}

// Back returns to the selection before. Letters that are typed one after another are one step.
function connectHistory() {
  const steps = [{ names: [] }];
  let wasTyped = false;
  history.replaceState(0, "");
  selection.listeners.push((origin) => {
    const { names, title, isPair } = selection;
    if (origin === document.body || !(names.length || steps[history.state]?.names.length)) return;
    const isTyped = Boolean(origin?.matches(".search"));
    history[isTyped && wasTyped ? "replaceState" : "pushState"](steps.push({ names, title, isPair }) - 1, "");
    wasTyped = isTyped;
  });
  addEventListener("popstate", ({ state }) => {
    wasTyped = false;
    if (steps[state]) selection.set(steps[state].names, { ...steps[state], origin: document.body });
  });
}

function connectPanel(directory, pictures) {
  const panel = document.getElementById("selection");
  const side = panel.parentElement;
  const action = (label, onclick) => element("button", { onclick }, label);
  const measure = () => document.documentElement.style.setProperty("--bar", `${side.offsetHeight}px`);
  new ResizeObserver(measure).observe(side);

  const fill = (holding) => {
    const { names, isPair } = selection;
    const tools = element("div", { className: "tools" }, action("Clear", () => selection.set([])));
    if (holding.length) tools.append(action("Show", () => holding[0].frame.scrollIntoView({ block: "center" })));
    const several = isPair ? "A pair" : `${counted(names.length)} names`;
    const title = names.length === 1 ? names[0] : [selection.title, several].filter(Boolean).join(": ");
    panel.replaceChildren(tools, element("h2", {}, title));
    if (names.every((name) => directory.leftOut.has(name))) {
      panel.append(element("p", {}, "In the input, but left out of this result."));
    } else if (pictures.length && !holding.length) {
      panel.append(element("p", {}, "Not in the sample that is drawn."));
    }
    panel.append(...(names.length === 1 ? directory.describe(names[0]) : [nameList(names, null)]));
    panel.scrollTop = 0;
  };
  selection.listeners.push((origin) => {
    const holding = pictures.filter((picture) => selection.names.some((name) => picture.places.has(name)));
    panel.hidden = !selection.names.length;
    if (!panel.hidden) fill(holding);
    measure();
    // A picture that the reader is at comes into view whole. One who is at a table stays there.
    const isNear = ({ section }) => {
      const { top, bottom } = section.getBoundingClientRect();
      return bottom > innerHeight / 2 && (top < innerHeight / 2 || !section.previousElementSibling);
    };
    const near = holding.find((picture) => (origin?.matches("section") ? origin === picture.section : isNear(picture)));
    near?.frame.scrollIntoView({ block: "nearest" });
  });
  document.addEventListener("keydown", (event) => event.key === "Escape" && selection.set([]));
}
