// A figure on the screen, in a saved image and on paper. Each is drawn afresh from the figure's
// state by `plot`, so that none depends on what was drawn before.

const PRINT_PIXELS = 680;
const PNG_PIXELS = 3200;
// Browsers limit the size of a bitmap.
const MOST_PNG_PIXELS = 16000;

// A copy of a figure, which Plotly may write in, with other colors. Data is not copied.
function recolored(value, colors, key = "") {
  const isColor = /color|shadow/.test(key);
  if (typeof value === "string") return isColor ? value.replace(/#\w+/g, (color) => colors[color] ?? color) : value;
  if (Array.isArray(value)) {
    const isSettings = isColor || ["data", "shapes", "annotations", "range"].includes(key);
    return isSettings ? value.map((each) => recolored(each, colors, key)) : value;
  }
  if (value?.constructor !== Object) return value;
  return Object.fromEntries(Object.entries(value).map(([own, each]) => [own, recolored(each, colors, own)]));
}

class Figure {
  revision = 0;

  constructor(section, { data, layout: { meta, updatemenus, ...layout } }) {
    Object.assign(this, { section, data, layout, meta });
    this.holder = section.querySelector(".figure");
    this.frame = section.querySelector(".frame");
    this.tools = section.querySelector(".tools");
    // A swipe scrolls the page, unless the reader has asked to move the picture.
    for (const type of ["touchstart", "touchmove"]) {
      const guard = (event) => this.holder.layout?.dragmode !== "pan" && event.stopPropagation();
      this.holder.addEventListener(type, guard, { capture: true, passive: true });
    }
  }

  // Plotly's data and layout, for a `medium`: "screen", "image" or "paper".
  plot(width) {
    return { data: this.data, layout: { ...this.layout, width } };
  }

  // The plots that it is printed as.
  sheets() {
    return [this.plot(PRINT_PIXELS, "paper")];
  }

  paint(holder, plot, medium) {
    const colors = medium === "screen" && document.documentElement.matches(".dark") ? DARK : {};
    const config = { displayModeBar: false, doubleClick: "autosize", showTips: false, staticPlot: medium !== "screen" };
    const { data, layout } = recolored(plot, colors);
    // Without a new revision, Plotly can keep the marks where they were and yet reset the axes.
    Plotly.react(holder, data, { ...layout, datarevision: ++this.revision }, config);
  }

  draw() {
    this.width = this.frame.clientWidth;
    this.paint(this.holder, this.plot(this.width, "screen"), "screen");
  }

  // Many changes within one frame are drawn once.
  redraw() {
    if (this.isDue || !this.width) return;
    this.isDue = true;
    requestAnimationFrame(() => {
      this.isDue = false;
      if (this.frame.clientWidth) this.draw();
    });
  }

  start() {
    this.addSaving();
    this.draw();
    this.holder.on("plotly_click", ({ points: [{ customdata }] }) => customdata && this.choose(customdata));
    this.holder.on("plotly_relayout", (changes) => this.keepZoom(changes));
    this.holder.on("plotly_restyle", () => this.data.forEach((trace, at) => (trace.visible = this.holder.data[at].visible)));
    new ResizeObserver(() => this.frame.clientWidth !== this.width && this.redraw()).observe(this.frame);
    prefersDark.addEventListener("change", () => this.redraw());
  }

  // A mark stands for a name, a pair, or a group with a title.
  choose(mark) {
    const names = mark.names ?? [mark].flat();
    selection.set(names, { title: mark.title, isPair: Array.isArray(mark), origin: this.section });
  }

  keepZoom() {
    for (const axis of ["xaxis", "yaxis"]) {
      const { range, autorange } = this.holder.layout[axis];
      if (!this.layout[axis].fixedrange) this.layout[axis] = { ...this.layout[axis], range, autorange };
    }
  }

  addButton(label, title, onclick, className = "") {
    const button = element("button", { title, ariaLabel: title, onclick, className }, label);
    this.tools.append(button);
    return button;
  }

  addToggle(label, title, onchange, className = "") {
    const flip = () => {
      button.ariaPressed = String(button.ariaPressed !== "true");
      onchange(button.ariaPressed === "true");
    };
    const button = Object.assign(this.addButton(label, title, flip, className), { ariaPressed: "false" });
  }

  addSaving() {
    const filename = this.section.querySelector("h2").textContent.toLowerCase().replace(/\W+/g, "-");
    const save = (format) => {
      const plot = recolored(this.plot(this.width, "image"), {});
      const { width, height } = plot.layout;
      const scale = format === "png" ? Math.min(PNG_PIXELS / width, MOST_PNG_PIXELS / height) : 1;
      Plotly.downloadImage(plot, { format, filename, width, height, scale });
    };
    this.addButton("SVG", "Save as SVG", () => save("svg"));
    if (this.layout.height <= MOST_PNG_PIXELS) this.addButton("PNG", "Save as a large PNG", () => save("png"));
  }

  print() {
    this.endPrint();
    for (const plot of this.sheets()) {
      this.paint(this.section.querySelector(".sheets").appendChild(element("div")), plot, "paper");
    }
  }

  endPrint() {
    this.section.querySelector(".sheets").replaceChildren();
  }
}
