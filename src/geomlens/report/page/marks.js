// What a picture shows above its points, which depends on the view: labels, and the selection.

const MOST_RINGS = 200;
const MOST_MARKED_EDGES = 1000;
const MOST_LABELS = 150;
const MOST_LABEL_LETTERS = 26;
// The share of a picture that labels may cover.
const LABELED_SHARE = 1 / 9;
const LINE_PIXELS = 15;
const RING_PIXELS = 18;
// The room around a whole picture, for its outermost labels.
const BORDER_PIXELS = 22;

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

  // A box of text `lift` above a place, or below it. At an edge, it moves inward or changes sides.
  boxAt(place, width, height, lift) {
    const [x, y] = this.pixelsOf(place);
    const fits = lift > 0 ? y + lift + height <= this.size[1] : y + lift - height >= 0;
    const side = Math.sign(fits ? lift : -lift);
    const middle = Math.min(Math.max(x, width / 2), this.size[0] - width / 2);
    return { middle: [middle, y + side * (Math.abs(lift) + height / 2)], size: [width, height] };
  }
}

function overlap(one, other) {
  return [0, 1].every((axis) => Math.abs(one.middle[axis] - other.middle[axis]) < (one.size[axis] + other.size[axis]) / 2);
}

function coordinates(places) {
  return { x: places.map(([x]) => x), y: places.map(([, y]) => y) };
}

// Points go by their number in the picture.
class Marks {
  constructor(picture, viewport) {
    Object.assign(this, { picture, viewport, names: picture.meta.names });
    this.places = this.names.map((_, at) => picture.surface.place(picture.pointAt(at)));
    this.seen = new Set(picture.meta.order.filter((at) => viewport.holds(this.places[at])));
    this.found = picture.drawn(selection.names, selection.isPair).slice(0, MOST_RINGS);
    const isAlone = selection.names.length === 1 && this.found.length;
    this.near = isAlone ? picture.drawn(picture.directory.neighborsOf(selection.names[0]).names) : [];
    this.font = { size: LABEL_PIXELS, color: COLORS.ink };
    // The boxes that no further text may cover.
    this.taken = [];
  }

  // Plotly's traces and annotations.
  drawn() {
    const annotations = [...this.tags(), ...this.wordOnUnseen()];
    const traces = [
      this.edges(),
      this.rings(this.near, 12, COLORS.mark, 1.6),
      this.rings(this.found, RING_PIXELS, COLORS.ink, 2.5),
      this.labels(),
    ];
    return {
      traces: traces.map((trace) => ({ ...trace, hoverinfo: "skip", showlegend: false })),
      annotations: annotations.map((own) => ({ showarrow: false, font: this.font, bgcolor: COLORS.paper, ...own })),
    };
  }

  edges() {
    const { picture, found, near } = this;
    const ends = (selection.isPair ? found.slice(1) : near).slice(0, MOST_MARKED_EDGES);
    const paths = picture.surface.paths(ends.map((end) => [picture.pointAt(found[0]), picture.pointAt(end)]));
    return { ...paths, mode: "lines", line: { color: COLORS.mark, width: 1.6 } };
  }

  rings(points, size, color, width) {
    const marker = { size, color, symbol: "circle-open", line: { width } };
    return { ...coordinates(points.map((at) => this.places[at])), mode: "markers", marker };
  }

  // A selected name stands whole in a box that no line shows through, on the side where it hides least.
  tags() {
    const { viewport, places } = this;
    const tagged = selection.isFew ? this.found.filter((at) => this.seen.has(at)) : [];
    const around = (at, size) => ({ middle: viewport.pixelsOf(places[at]), size: [size, size] });
    this.taken.push(...tagged.map((at) => around(at, RING_PIXELS)));
    const dots = tagged.length ? [...this.seen].map((at) => around(at, 0)) : [];
    const cost = (box) => (this.isTaken(box) ? dots.length : 0) + dots.filter((dot) => overlap(box, dot)).length;
    return tagged.map((at) => {
      const lines = linesOf(this.names[at], viewport.size[0] - 2 * BORDER_PIXELS);
      const size = [Math.max(...lines.map(widthOf)) + 14, LINE_PIXELS * lines.length + 12];
      const [above, below] = [1, -1].map((side) => viewport.boxAt(places[at], ...size, side * (RING_PIXELS / 2 + 1)));
      const box = cost(below) < cost(above) ? below : above;
      this.taken.push(box);
      const [x, y] = viewport.placeOf(box.middle);
      return { x, y, text: lines.map(asText).join("<br>"), bordercolor: COLORS.ink, borderpad: 2 };
    });
  }

  // It is a part of the figure, so that images and print have it too.
  wordOnUnseen() {
    const count = this.names.length - this.seen.size;
    if (!count) return [];
    const text = `${counted(count)} of ${counted(this.names.length)} points ${count > 1 ? "are" : "is"} ${this.picture.surface.hiddenWords}.`;
    const size = [widthOf(text) + 8, LINE_PIXELS + 4];
    this.taken.push({ middle: size.map((own) => own / 2), size });
    return [{ text, xref: "paper", yref: "paper", x: 0, y: 0, xanchor: "left", yanchor: "bottom" }];
  }

  isTaken(box) {
    return this.taken.some((other) => overlap(box, other));
  }

  // As many as cover no other text: the selection's first, and then the hubs'.
  labels() {
    const { viewport, found, near, seen } = this;
    // Many labels would hide a crowded picture.
    const most = seen.size > 2 * MOST_LABELS ? MOST_LABELS / 4 : MOST_LABELS;
    const ringed = new Set(found);
    const kept = [];
    let room = LABELED_SHARE * viewport.size[0] * viewport.size[1];
    for (const at of new Set([...found, ...near, ...seen])) {
      if (kept.length >= most || room < 0) break;
      if (!seen.has(at) || (selection.isFew && ringed.has(at))) continue;
      const text = this.picture.shortened(this.names[at], MOST_LABEL_LETTERS);
      const lift = ringed.has(at) ? RING_PIXELS / 2 + 1 : 4;
      const sides = [lift, -lift].map((own) => viewport.boxAt(this.places[at], widthOf(text) + 6, LINE_PIXELS, own));
      const box = sides.find((own) => !this.isTaken(own));
      if (!box) continue;
      this.taken.push(box);
      kept.push({ place: viewport.placeOf(box.middle), text: asText(text) });
      room -= box.size[0] * box.size[1];
    }
    const textfont = { ...this.font, shadow: Array(3).fill(`0 0 2px ${COLORS.paper}`).join() };
    return { ...coordinates(kept.map(({ place }) => place)), mode: "text", text: kept.map(({ text }) => text), textfont };
  }
}
