// A picture of named points, with a view that the reader moves and a menu of colors.

const LEAST_HEIGHT = 280;
const MOST_HEIGHT = 680;
// What a window needs above and below a picture, for its tools and its color bar.
const TOOL_PIXELS = 150;
// A legend that is taller than the picture takes more than one try to make room for.
const MOST_PASSES = 4;

class Picture extends Figure {
  // What a legend or a color bar adds to the height.
  extraHeight = 0;

  constructor(section, figure, directory, surface) {
    super(section, figure);
    Object.assign(this, { directory, surface, dragmode: "zoom" });
    surface.reset();
    this.places = new Map(this.meta.names.map((name) => [name, []]));
    this.meta.names.forEach((name, at) => this.places.get(name).push(at));
    this.shortened = shortener(this.meta.names);
    // The figure's own labels are for a fixed view.
    for (const trace of this.data) if (trace.text) Object.assign(trace, { text: undefined, mode: "markers" });
    this.addColorMenu(figure.layout.updatemenus?.[0]?.buttons);
    this.addButton("+", "Zoom in", () => this.zoomBy(2));
    this.addButton("−", "Zoom out", () => this.zoomBy(1 / 2));
    this.addButton("Reset", "Reset the zoom", () => (surface.reset(), this.redraw()));
    this.addToggle("Move", "Move the picture by touch", (isOn) => this.allowMoving(isOn), "move");
    selection.listeners.push(() => this.showSelection());
  }

  // A menu inside the figure takes no keyboard, and would be saved with the image.
  addColorMenu(choices) {
    if (!choices) return;
    const options = choices.map(({ label }) => element("option", {}, fromText(label)));
    // After Back, a browser would otherwise bring back the old choice, and not tell the page.
    const menu = element("select", { ariaLabel: "Color", autocomplete: "off" }, ...options);
    menu.addEventListener("change", () => {
      choices[menu.selectedIndex].args[0].visible.forEach((isOn, at) => (this.data[at].visible = isOn));
      this.redraw();
    });
    this.tools.append(menu);
  }

  allowMoving(isOn) {
    this.dragmode = isOn ? "pan" : "zoom";
    this.redraw();
  }

  pointAt(at) {
    return [this.meta.across[at], this.meta.up[at]];
  }

  // A name has two points where links have a direction: first as their source, then as their target.
  drawn(names, isPair = false) {
    const own = names.map((name) => this.places.get(name) ?? []);
    return isPair ? [...own[0].slice(0, 1), ...own[1].slice(-1)] : own.flat();
  }

  zoomBy(factor) {
    const [first] = this.drawn(selection.names, selection.isPair);
    if (factor > 1 && first !== undefined) this.surface.centerOn(this.pointAt(first));
    this.surface.zoomBy(factor);
    this.redraw();
  }

  // Plotly has zoomed to a box, panned, or had a double click.
  keepZoom(changes) {
    const [[left, right], [bottom, top]] = [this.holder.layout.xaxis.range, this.holder.layout.yaxis.range];
    const { size, scale } = this.viewport(this.width);
    this.surface.centerOn([(left + right) / 2, (bottom + top) / 2]);
    this.surface.zoomBy(size[0] / scale / (right - left));
    if (changes["xaxis.autorange"]) this.surface.reset();
    this.redraw();
  }

  showSelection() {
    const viewport = this.viewport(this.frame.clientWidth);
    const points = this.drawn(selection.names, selection.isPair).map((at) => this.pointAt(at));
    const isClear = (place) => viewport.holds(place, RING_PIXELS / 2) && !this.surface.isAtEdge(place);
    if (points.length && !points.some((point) => isClear(this.surface.place(point)))) this.surface.centerOn(points[0]);
    this.redraw();
  }

  viewport(width, medium = "screen") {
    const { l, r } = this.layout.margin;
    const [[left, right], [bottom, top]] = this.surface.extent;
    const room = width - l - r;
    // The window's height when the page opened, since a phone's changes as it scrolls.
    this.mostHeight ??= Math.min(innerHeight - TOOL_PIXELS, MOST_HEIGHT);
    const most = medium === "paper" ? 0.8 * MOST_HEIGHT : this.mostHeight;
    const shape = Math.min((top - bottom) / (right - left) || 0, 1);
    return new Viewport(this.surface, room, Math.round(Math.max(Math.min(shape * room, most), LEAST_HEIGHT)));
  }

  plot(width, medium) {
    const viewport = this.viewport(width, medium);
    const { geo, margin, legend, xaxis, yaxis, ...layout } = this.layout;
    const [[left, bottom], [right, top]] = [viewport.placeOf([0, 0]), viewport.placeOf(viewport.size)];
    const { traces, annotations } = new Marks(this, viewport).drawn();
    const data = this.data.map((trace) => (trace.visible === false ? { visible: false } : this.placed(trace)));
    return {
      data: [...data, ...traces],
      layout: {
        ...layout,
        ...this.surface.scenery(),
        width,
        height: viewport.size[1] + margin.t + margin.b + this.extraHeight,
        margin,
        legend: { ...legend, maxheight: MOST_HEIGHT },
        xaxis: { ...xaxis, range: [left, right] },
        yaxis: { ...yaxis, range: [bottom, top] },
        annotations,
        dragmode: this.dragmode,
      },
    };
  }

  placed(trace) {
    return this.surface.placed(trace);
  }

  // A legend's size is known only once it is drawn. The figure then grows, and the picture keeps its own.
  paint(holder, plot, medium) {
    const { margin } = plot.layout;
    const bare = plot.layout.height - this.extraHeight;
    let extra = this.extraHeight;
    for (let pass = 0; pass < MOST_PASSES; pass++) {
      super.paint(holder, { ...plot, layout: { ...plot.layout, height: bare + extra } }, medium);
      const lacking = bare - margin.t - margin.b - holder._fullLayout._size.h;
      if (Math.abs(lacking) < 2) break;
      extra += lacking;
    }
    if (medium === "screen") this.extraHeight = extra;
  }
}
