// A tree has a row for each name, in a frame that scrolls under its scale.

// Thousands of names take seconds to draw, so the screen has only those near the view.
const ROWS_AROUND = 150;
const SCALE_PIXELS = 48;
// A name may take this share of the width. A longer one goes on in further lines.
const NAME_SHARE = 0.62;
const MOST_NAME_LETTERS = 200;
const LEAST_IMAGE_PIXELS = 1000;
const SHEET_PIXELS = 800;
const MOST_SHEETS = 8;
// The size of the names on paper, where they do not fit on one sheet at full size.
const SMALL_PRINT = 0.66;

class TreePicture extends Figure {
  middle = 0;

  constructor(section, figure) {
    super(section, figure);
    this.places = new Map(this.meta.names.map((name, row) => [name, row]));
    this.ruler = element("div", { className: "ruler" });
    this.frame.classList.add("rows");
    this.frame.prepend(this.ruler);
    this.cue = element("p", { className: "count scrolls" }, `Scroll within the tree to see all ${counted(this.places.size)} names.`);
    section.append(this.cue);
    this.frame.addEventListener("scroll", () => this.follow(), { passive: true });
    selection.listeners.push((origin) => this.showSelection(origin));
  }

  // The names' lines, a row's height, and the range of depths at which every name ends within the `width`.
  fitted(width, size = 1) {
    if (this.fit?.width === width && this.fit.size === size) return this.fit;
    const { names } = this.meta;
    const depths = this.data[1].x;
    const room = width - 2 * this.layout.margin.l;
    const shortened = shortener(names);
    const lines = names.map((name) => linesOf(shortened(name, MOST_NAME_LETTERS), (NAME_SHARE * room) / size));
    const least = Math.min(...depths, 0);
    const spanFor = (own, row) => (depths[row] - least) / (1 - (size * Math.max(...own.map(widthOf)) + 20) / room);
    const span = Math.max(...lines.map(spanFor)) || 1;
    const rowPixels = size * (LINE_PIXELS + (LINE_PIXELS + 3) * (Math.max(...lines.map((own) => own.length)) - 1));
    const range = [least - (5 * span) / room, least + span - (5 * span) / room];
    return (this.fit = { width, size, rowPixels, range, texts: lines.map((own) => own.map(asText).join("<br>")) });
  }

  // The rows from `first` up to `last`, of which those that are `named` have their points.
  rows(fit, [first, last], { named = [first, last], hasScale = true } = {}) {
    const [edges, points] = this.data;
    const own = (values) => values.slice(Math.max(named[0], 0), named[1]);
    const { x, y, customdata, marker, textfont } = points;
    const marks = { x: own(x), y: own(y), customdata: own(customdata), text: own(fit.texts) };
    const sized = { marker: { ...marker, size: fit.size * marker.size }, textfont: { ...textfont, size: fit.size * LABEL_PIXELS } };
    const band = { type: "rect", xref: "paper", x0: 0, x1: 1, layer: "below", line: { width: 0 }, fillcolor: COLORS.highlight };
    const { margin, xaxis, yaxis } = this.layout;
    const top = hasScale ? SCALE_PIXELS : 0;
    return {
      data: [edges, { ...points, ...marks, ...sized }],
      layout: {
        ...this.layout,
        width: fit.width,
        height: Math.max(top + (last - first) * fit.rowPixels, 10),
        margin: { l: margin.l, r: margin.l, t: top, b: 0, autoexpand: false },
        xaxis: { ...xaxis, range: fit.range, ...(hasScale || { title: {}, showticklabels: false }) },
        yaxis: { ...yaxis, range: [last - 0.5, first - 0.5] },
        shapes: this.selectedRows().map((row) => ({ ...band, y0: row - 0.5, y1: row + 0.5 })),
      },
    };
  }

  plot(width, medium) {
    const all = [0, this.meta.names.length];
    if (medium === "image") return this.rows(this.fitted(Math.max(width, LEAST_IMAGE_PIXELS)), all);
    return this.rows(this.fitted(width), all, { named: [this.middle - ROWS_AROUND, this.middle + ROWS_AROUND], hasScale: false });
  }

  draw() {
    super.draw();
    const { layout } = this.rows(this.fitted(this.width), [0, 1]);
    this.paint(this.ruler, { data: [{ x: [], y: [] }], layout: { ...layout, height: SCALE_PIXELS + 2, shapes: [] } }, "screen");
    this.cue.hidden = this.frame.scrollHeight <= this.frame.clientHeight;
  }

  // A printer would cut one tall figure through its names, so it gets sheets of whole rows, each with the scale.
  sheets() {
    const count = this.meta.names.length;
    let fit = this.fitted(PRINT_PIXELS);
    if (count * fit.rowPixels > SHEET_PIXELS) fit = this.fitted(PRINT_PIXELS, SMALL_PRINT);
    const sheets = Math.ceil(count / Math.floor(SHEET_PIXELS / fit.rowPixels));
    if (sheets > MOST_SHEETS) return [this.outline()];
    const cut = (sheet) => Math.round((sheet * count) / sheets);
    return Array.from({ length: sheets }, (_, sheet) => this.rows(fit, [cut(sheet), cut(sheet + 1)]));
  }

  outline() {
    const count = this.meta.names.length;
    const fit = { ...this.fitted(PRINT_PIXELS), rowPixels: SHEET_PIXELS / count, range: this.layout.xaxis.range };
    const plot = this.rows(fit, [0, count], { named: [0, 0] });
    const title = { text: `${plot.layout.xaxis.title.text}. The ${counted(count)} names are too many to print.` };
    plot.layout.xaxis.title = title;
    return plot;
  }

  selectedRows() {
    return selection.names.map((name) => this.places.get(name)).filter((row) => row !== undefined).slice(0, MOST_RINGS);
  }

  follow() {
    const row = Math.round((this.frame.scrollTop + this.frame.clientHeight / 2) / this.fitted(this.width).rowPixels);
    if (Math.abs(row - this.middle) < ROWS_AROUND / 2) return;
    this.middle = row;
    this.redraw();
  }

  showSelection(origin) {
    const [row] = this.selectedRows();
    if (row !== undefined && origin !== this.section && this.width) {
      this.frame.scrollTop = (row + 0.5) * this.fitted(this.width).rowPixels + (SCALE_PIXELS - this.frame.clientHeight) / 2;
    }
    this.redraw();
  }

  start() {
    super.start();
    this.showSelection();
  }
}
