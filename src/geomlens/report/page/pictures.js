// Pictures of named points: labels that follow the zoom, and marks on the selection.

const [MOST_RINGS, MOST_LABELS, MOST_MARKED_EDGES] = [200, 150, 1000];
const [LETTER_PIXELS, LINE_PIXELS] = [6.6, 15];
const [ROWS_PER_SHEET, MOST_SHEETS, ROWS_AROUND] = [90, 7, 150];
const [INK, MARK] = ["#1f2933", "#d55e00"];

// Plotly reads a few HTML tags and templates in its text.
function asText(name) {
  return name.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;").replaceAll("%{", "&#37;{");
}

function inView([across, up]) {
  return across >= 0 && across <= 1 && up >= 0 && up <= 1;
}

class Picture {
  // The picture adds its own traces to the `figure`, which is drawn after this.
  constructor(section, holder, figure, catalog) {
    const { meta, geo } = figure.layout;
    Object.assign(this, { section, holder, catalog, meta });
    this.places = new Map(meta.names.map((name, at) => [name, at]));
    this.view = geo ? new GlobeView(holder, geo.projection.scale) : new PlaneView(holder, meta.shrink);
    for (const trace of figure.data) if (trace.text) Object.assign(trace, { text: [], mode: "markers" });
    const ring = (size, color, width) => ({ size, color, symbol: "circle-open", line: { width } });
    const font = { size: 11, color: INK, shadow: "0 0 2px white, 0 0 2px white" };
    const own = [
      { mode: "lines", line: { color: MARK, width: 1.6 } },
      { mode: "markers", marker: ring(12, MARK, 1.6) },
      // Unseen markers lift the labels off the points.
      { mode: "markers+text", marker: { size: 9, opacity: 0 }, textposition: "top center", textfont: font },
      { mode: "markers", marker: ring(18, INK, 2.5) },
    ];
    this.traces = own.map((_, at) => figure.data.length + at);
    const quiet = { type: figure.data[0].type, hoverinfo: "skip", showlegend: false };
    figure.data.push(...own.map((trace) => ({ ...quiet, ...this.view.place([], []), ...trace })));
  }

  pointAt(at) {
    return [this.meta.across[at], this.meta.up[at]];
  }

  drawn(names) {
    return names.map((name) => this.places.get(name)).filter((at) => at !== undefined);
  }

  // Where a zoom should keep its center.
  focus() {
    const [first] = this.drawn(selection.names.slice(0, MOST_RINGS));
    return first === undefined ? undefined : this.pointAt(first);
  }

  async showSelection() {
    const project = this.view.projection();
    const found = this.drawn(selection.names).map((at) => this.pointAt(at));
    if (found.length && !found.some((point) => inView(project(...point)))) {
      await Plotly.relayout(this.holder, this.view.centeredOn(...found[0]));
    }
    return this.mark();
  }

  mark() {
    const { names, isPair } = selection;
    const found = this.drawn(names).slice(0, MOST_RINGS);
    const alone = names.length === 1 && found.length === 1;
    const near = alone ? this.drawn(this.catalog.neighborsOf(names[0]).names) : [];
    const ends = (isPair ? found.slice(1) : near).slice(0, MOST_MARKED_EDGES);
    const path = (end) => this.view.geodesic(this.pointAt(found[0]), this.pointAt(end));
    const lines = ends.flatMap((end) => [...path(end), [null, null]]);
    const labeled = this.spaced([...found, ...near, ...this.meta.order]);
    const points = [near, labeled, found].map((places) => places.map((at) => this.pointAt(at)));
    const [across, up] = [0, 1].map((axis) => [lines, ...points].map((own) => own.map((point) => point[axis])));
    const text = [[], [], labeled.map((at) => asText(this.meta.names[at])), []];
    const marks = { ...this.view.place(across, up), text };
    // Drawing marks moves nothing, but Plotly draws the whole picture again for them.
    if (JSON.stringify(marks) === this.marked) return null;
    this.marked = JSON.stringify(marks);
    return Plotly.restyle(this.holder, marks, this.traces);
  }

  // Those of the points in view whose label covers no earlier one. The selection comes first.
  spaced(places) {
    const { w, h } = this.holder._fullLayout._size;
    const [project, selected, kept] = [this.view.projection(), new Set(selection.names), []];
    const visible = places.map((at) => [at, project(...this.pointAt(at))]).filter(([, own]) => inView(own));
    // Many labels would hide a crowded picture.
    const most = visible.length > 4 * MOST_LABELS ? MOST_LABELS / 5 : MOST_LABELS;
    for (const [at, [across, up]] of visible) {
      const box = { at, x: across * w, y: up * h, half: (LETTER_PIXELS * this.meta.names[at].length) / 2 + 3 };
      const covers = (other) =>
        Math.abs(other.y - box.y) < LINE_PIXELS && Math.abs(other.x - box.x) < other.half + box.half;
      const isCut = box.x < box.half || box.x + box.half > w || box.y + LINE_PIXELS > h;
      if (isCut && !selected.has(this.meta.names[at])) continue;
      if (!kept.some(covers) && kept.push(box) >= most) break;
    }
    return kept.map((box) => box.at);
  }
}

// A tree has a row for each name, in a frame that scrolls.
class TreePicture {
  constructor(section, holder, figure) {
    Object.assign(this, { section, holder, meta: figure.layout.meta });
    this.places = new Map(this.meta.names.map((name, row) => [name, row]));
    if (this.meta.names.length <= ROWS_PER_SHEET * MOST_SHEETS) return;
    // Thousands of names take seconds to draw, so a large tree has only those near the view.
    this.whole = [...figure.data];
    figure.data[1] = { ...figure.data[1], ...this.rowsAround(0) };
    holder.parentElement.addEventListener("scroll", () => this.follow(), { passive: true });
  }

  rowsAround(row) {
    this.middle = row;
    const near = (key) => [key, this.whole[1][key].slice(Math.max(row - ROWS_AROUND, 0), row + ROWS_AROUND)];
    return Object.fromEntries(["x", "y", "text", "customdata"].map(near));
  }

  follow() {
    const frame = this.holder.parentElement;
    const row = Math.round((frame.scrollTop + frame.clientHeight / 2) / this.meta.row_pixels);
    if (!this.holder.layout || Math.abs(row - this.middle) < ROWS_AROUND / 2) return;
    const changes = Object.entries(this.rowsAround(row)).map(([key, values]) => [key, [values]]);
    Plotly.restyle(this.holder, Object.fromEntries(changes), [1]);
  }

  showSelection(origin) {
    const rows = selection.names.map((name) => this.places.get(name)).filter((row) => row !== undefined);
    const band = { type: "rect", xref: "paper", x0: 0, x1: 2, layer: "below", line: { width: 0 } };
    const shapes = rows.slice(0, MOST_RINGS).map((row) => ({ ...band, y0: row - 0.5, y1: row + 0.5, fillcolor: "#ffe39a" }));
    const frame = this.holder.parentElement;
    if (rows.length && origin !== this.section) {
      frame.scrollTop = this.holder.layout.margin.t + rows[0] * this.meta.row_pixels - frame.clientHeight / 2;
    }
    return Plotly.relayout(this.holder, { shapes });
  }

  // A printer would cut one tall figure through its names, so it gets sheets of whole rows.
  cutIntoSheets(width) {
    const { height, margin } = this.holder.layout;
    const count = Math.ceil(this.meta.names.length / ROWS_PER_SHEET);
    const cuts = Array.from({ length: count <= MOST_SHEETS ? count : 1 }, (_, sheet) =>
      sheet ? margin.t + sheet * ROWS_PER_SHEET * this.meta.row_pixels : 0,
    );
    const drawnWidth = this.holder.layout.width;
    const sheets = cuts.map((top, sheet) => {
      const svg = this.holder.querySelector(".main-svg").cloneNode(true);
      const tall = (cuts[sheet + 1] ?? height) - top;
      const scale = Math.min(width / drawnWidth, 0.64);
      svg.setAttribute("viewBox", `0 ${top} ${drawnWidth} ${tall}`);
      svg.setAttribute("preserveAspectRatio", "none");
      svg.setAttribute("width", scale * drawnWidth);
      svg.setAttribute("height", count <= MOST_SHEETS ? scale * tall : 800);
      for (const part of svg.querySelectorAll("[clip-path]")) part.removeAttribute("clip-path");
      if (count > MOST_SHEETS) {
        for (const part of svg.querySelectorAll("text, .point")) part.remove();
        for (const line of svg.querySelectorAll("path")) line.style.vectorEffect = "non-scaling-stroke";
      }
      return svg;
    });
    this.section.querySelector(".sheets")?.remove();
    this.section.append(element("div", { className: "sheets" }, ...sheets));
  }
}
