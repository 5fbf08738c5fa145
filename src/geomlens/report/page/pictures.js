// Pictures of named points: a view that the reader moves, labels that follow it, and the selection.

const MOST_RINGS = 200;
const MOST_MARKED_EDGES = 1000;
const MOST_LABELS = 150;
const MOST_LABEL_LETTERS = 26;
const LINE_PIXELS = 15;
const RING_PIXELS = 18;
// The room around a whole picture, for its outermost labels.
const BORDER_PIXELS = 22;
const [LEAST_HEIGHT, MOST_HEIGHT] = [280, 680];

// Where a view of a surface lies in a box of pixels, which count from its lower left corner.
class Viewport {
  constructor({ extent, center, zoom }, width, height) {
    Object.assign(this, { center, size: [width, height] });
    const scales = extent.map(([low, high], axis) => (this.size[axis] - 2 * BORDER_PIXELS) / (high - low));
    const scale = Math.min(...scales);
    this.scale = zoom * (Number.isFinite(scale) ? scale : 1);
  }

  pixelsOf(place) {
    return place.map((value, axis) => (value - this.center[axis]) * this.scale + this.size[axis] / 2);
  }

  placeOf(pixels) {
    return pixels.map((value, axis) => (value - this.size[axis] / 2) / this.scale + this.center[axis]);
  }

  holds(place, border = 0) {
    return this.pixelsOf(place).every((value, axis) => value >= border && value <= this.size[axis] - border);
  }

  // A box of text `lift` above a place. At an edge, it moves inward or goes below.
  boxAt(place, width, height, lift) {
    const [x, y] = this.pixelsOf(place);
    const side = lift > 0 ? (y + lift + height > this.size[1] ? -1 : 1) : y + lift - height < 0 ? 1 : -1;
    const middle = Math.min(Math.max(x, width / 2), this.size[0] - width / 2);
    return { middle: [middle, y + side * (Math.abs(lift) + height / 2)], size: [width, height] };
  }
}

function overlap(one, other) {
  return [0, 1].every((axis) => Math.abs(one.middle[axis] - other.middle[axis]) < (one.size[axis] + other.size[axis]) / 2);
}

class Picture extends Figure {
  // What a legend or a color bar adds to the height.
  extraHeight = 0;

  constructor(section, figure, directory, surface) {
    super(section, figure);
    Object.assign(this, { directory, surface, dragmode: "zoom" });
    surface.reset();
    this.places = new Map(this.meta.names.map((name, at) => [name, at]));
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

  drawn(names) {
    return names.map((name) => this.places.get(name)).filter((at) => at !== undefined);
  }

  zoomBy(factor) {
    const [first] = this.drawn(selection.names);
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
    const points = this.drawn(selection.names).map((at) => this.pointAt(at));
    const isClear = (place) => viewport.holds(place, RING_PIXELS / 2) && !this.surface.isAtEdge(place);
    if (points.length && !points.some((point) => isClear(this.surface.place(point)))) this.surface.centerOn(points[0]);
    this.redraw();
  }

  viewport(width, medium = "screen") {
    const { l, r } = this.layout.margin;
    const [[left, right], [bottom, top]] = this.surface.extent;
    const room = width - l - r;
    // The window's height when the page opened, since a phone's changes as it scrolls.
    this.mostHeight ??= Math.min(innerHeight - 150, MOST_HEIGHT);
    const most = medium === "paper" ? 0.8 * MOST_HEIGHT : this.mostHeight;
    const shape = Math.min((top - bottom) / (right - left) || 0, 1);
    return new Viewport(this.surface, room, Math.round(Math.max(Math.min(shape * room, most), LEAST_HEIGHT)));
  }

  plot(width, medium) {
    const viewport = this.viewport(width, medium);
    const { geo, margin, legend, xaxis, yaxis, ...layout } = this.layout;
    const [[left, bottom], [right, top]] = [viewport.placeOf([0, 0]), viewport.placeOf(viewport.size)];
    const { traces, annotations } = this.marks(viewport);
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
    super.paint(holder, plot, medium);
    const { height, margin } = plot.layout;
    const lacking = height - margin.t - margin.b - this.extraHeight - holder._fullLayout._size.h;
    if (Math.abs(lacking) < 2) return;
    if (medium === "screen") this.extraHeight += lacking;
    super.paint(holder, { ...plot, layout: { ...plot.layout, height: height + lacking } }, medium);
  }

  // The selection's edges and rings, the labels, and a word on the points that cannot be seen.
  marks(viewport) {
    const { names, order } = this.meta;
    const places = names.map((_, at) => this.surface.place(this.pointAt(at)));
    const isSeen = places.map((place) => viewport.holds(place));
    const found = this.drawn(selection.names).slice(0, MOST_RINGS);
    const near = selection.names.length === 1 && found.length ? this.drawn(this.directory.neighborsOf(selection.names[0]).names) : [];
    const ends = (selection.isPair ? found.slice(1) : near).slice(0, MOST_MARKED_EDGES);
    const edges = this.surface.paths(ends.map((end) => [this.pointAt(found[0]), this.pointAt(end)]));

    const seen = (list) => list.filter((at) => isSeen[at]);
    const tagged = selection.isFew ? seen(found) : [];
    const tags = this.tags(tagged, places, viewport);
    const waiting = [...new Set(seen([...found, ...near, ...order]))].filter((at) => !tagged.includes(at));
    const labels = this.labels(waiting, places, viewport, tags, new Set(found));

    const at = (list) => ({ x: list.map(([x]) => x), y: list.map(([, y]) => y) });
    const rings = (list, size, color, width) => ({
      ...at(list.map((own) => places[own])),
      mode: "markers",
      marker: { size, color, symbol: "circle-open", line: { width } },
    });
    const font = { size: LABEL_PIXELS, color: COLORS.ink };
    const traces = [
      { name: "edges", ...edges, mode: "lines", line: { color: COLORS.mark, width: 1.6 } },
      { name: "neighbors", ...rings(near, 12, COLORS.mark, 1.6) },
      { name: "selected", ...rings(found, RING_PIXELS, COLORS.ink, 2.5) },
      {
        name: "labels",
        ...at(labels.map(({ middle }) => viewport.placeOf(middle))),
        mode: "text",
        text: labels.map(({ text }) => asText(text)),
        textfont: { ...font, shadow: Array(3).fill(`0 0 2px ${COLORS.paper}`).join() },
      },
    ];
    const note = { showarrow: false, font, bgcolor: COLORS.paper, xanchor: "center", yanchor: "middle" };
    const annotations = tags.map(({ middle, text }) => {
      const [x, y] = viewport.placeOf(middle);
      return { ...note, x, y, text, bordercolor: COLORS.ink, borderpad: 2 };
    });
    const unseen = isSeen.filter((is) => !is).length;
    if (unseen) {
      const text = `${counted(unseen)} of ${counted(names.length)} points ${unseen > 1 ? "are" : "is"} ${this.surface.hiddenWords}.`;
      const corner = { xref: "paper", yref: "paper", x: 0, y: 0, xanchor: "left", yanchor: "bottom" };
      annotations.push({ ...note, ...corner, text, font: { ...font, color: COLORS.muted } });
    }
    return { traces: traces.map((trace) => ({ ...trace, hoverinfo: "skip", showlegend: false })), annotations };
  }

  // A selected name stands whole in a box that no line shows through. Of a pair's, the lower goes below.
  tags(chosen, places, viewport) {
    return chosen.toSorted((a, b) => places[b][1] - places[a][1]).map((at, number) => {
      const lines = linesOf(this.meta.names[at], viewport.size[0] - 2 * BORDER_PIXELS);
      const [width, height] = [Math.max(...lines.map(widthOf)) + 14, LINE_PIXELS * lines.length + 12];
      const lift = (number ? -1 : 1) * (RING_PIXELS / 2 + 1);
      return { ...viewport.boxAt(places[at], width, height, lift), text: lines.map(asText).join("<br>") };
    });
  }

  // Those of the `waiting` whose label covers no earlier one, and none of the boxes that are `taken`.
  labels(waiting, places, viewport, taken, ringed) {
    // Many labels would hide a crowded picture.
    const most = waiting.length > 2 * MOST_LABELS ? MOST_LABELS / 4 : MOST_LABELS;
    let room = (viewport.size[0] * viewport.size[1]) / 9;
    const kept = [];
    for (const at of waiting) {
      if (kept.length >= most || room < 0) break;
      const text = this.shortened(this.meta.names[at], MOST_LABEL_LETTERS);
      const box = viewport.boxAt(places[at], widthOf(text) + 6, LINE_PIXELS, ringed.has(at) ? RING_PIXELS / 2 + 1 : 4);
      if ([...taken, ...kept].some((other) => overlap(box, other))) continue;
      kept.push({ ...box, text });
      room -= box.size[0] * box.size[1];
    }
    return kept;
  }
}
