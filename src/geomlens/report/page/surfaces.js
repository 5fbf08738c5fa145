// What a picture's points lie on, and which part of it is in view. A surface puts them on a sheet,
// of which `extent` is the whole. The view is `zoom` times nearer than that, around `center`.

const STEPS_PER_GEODESIC = 12;
const [LEAST_ZOOM, MOST_ZOOM] = [0.25, 1e7];
const DEGREE = Math.PI / 180;

class Plane {
  hiddenWords = "out of view";

  constructor({ across, up, zoom }) {
    const ends = (values) => [values.reduce((a, b) => Math.min(a, b)), values.reduce((a, b) => Math.max(a, b))];
    this.bounds = [ends(across), ends(up)];
    this.firstZoom = zoom;
  }

  get extent() {
    return this.bounds;
  }

  reset() {
    this.center = this.extent.map(([low, high]) => (low + high) / 2);
    this.zoom = this.firstZoom;
  }

  zoomBy(factor) {
    this.zoom = Math.min(Math.max(this.zoom * factor, LEAST_ZOOM), MOST_ZOOM * this.firstZoom);
  }

  centerOn(point) {
    this.center = point;
  }

  // A point's place on the sheet, or NaN if it cannot be seen.
  place(point) {
    return point;
  }

  // Whether a place is too near an edge of the surface to be seen well.
  isAtEdge() {
    return false;
  }

  // A trace of the figure, as it lies on the sheet.
  placed(trace) {
    return trace;
  }

  // A trace of the shortest paths between pairs of points.
  paths(pairs) {
    const points = pairs.flatMap((pair) => [...this.geodesic(...pair), [NaN, NaN]]);
    return { x: points.map(([x]) => x), y: points.map(([, y]) => y) };
  }

  geodesic(start, end) {
    return [start, end];
  }

  // What the layout needs to show the surface itself.
  scenery() {
    return {};
  }
}

// The Poincaré disk, in which distances from the center are drawn shorter by `shrink`.
// Without one, edges are drawn straight.
class Disk extends Plane {
  constructor({ zoom, shrink }) {
    super({ across: [-1, 1], up: [-1, 1], zoom });
    this.shrink = shrink;
  }

  // It is a straight line on the hyperboloid, as seen from the origin.
  geodesic(start, end) {
    if (!this.shrink) return super.geodesic(start, end);
    const [first, last] = [start, end].map(([across, up]) => {
      const radius = Math.min(Math.hypot(across, up), 1 - 1e-9);
      const reach = 2 * this.shrink * Math.atanh(radius);
      const stretch = Math.sinh(reach) / (radius || 1);
      return [Math.cosh(reach), across * stretch, up * stretch];
    });
    const length = Math.acosh(Math.max(first[0] * last[0] - first[1] * last[1] - first[2] * last[2], 1 + 1e-12));
    return Array.from({ length: STEPS_PER_GEODESIC + 1 }, (_, step) => {
      const share = (steps) => Math.sinh((length * steps) / STEPS_PER_GEODESIC) / Math.sinh(length);
      const [x, y] = [1, 2].map((axis) => share(STEPS_PER_GEODESIC - step) * first[axis] + share(step) * last[axis]);
      const size = Math.hypot(x, y) || 1;
      const radius = Math.tanh(Math.asinh(size) / (2 * this.shrink));
      return [(radius * x) / size, (radius * y) / size];
    });
  }
}

const dot = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
const mixed = (a, shareOfA, b, shareOfB) => a.map((value, axis) => shareOfA * value + shareOfB * b[axis]);

function direction([longitude, latitude]) {
  const [east, north] = [longitude * DEGREE, latitude * DEGREE];
  return [Math.cos(north) * Math.cos(east), Math.cos(north) * Math.sin(east), Math.sin(north)];
}

// Directions along the great circle between two, a few degrees apart.
function arc(start, end) {
  const angle = Math.acos(Math.min(Math.max(dot(start, end), -1 + 1e-12), 1 - 1e-12));
  const steps = Math.ceil(angle / (3 * DEGREE));
  const share = (step) => Math.sin((angle * step) / steps) / Math.sin(angle);
  return Array.from({ length: steps + 1 }, (_, step) => mixed(start, share(steps - step), end, share(step)));
}

const NOWHERE = [NaN, NaN, NaN];

// Its state is three axes: toward the reader, to the right, and up. They only ever turn, so the
// globe stays whole. Plotly's own globe does not, once it has been both turned and centered.
class Globe extends Plane {
  hiddenWords = "on the far side or out of view";
  isWorld = false;
  directions = new WeakMap();

  constructor({ zoom }) {
    super({ across: [-1, 1], up: [-1, 1], zoom });
    const degrees = (from, to, step) => Array.from({ length: (to - from) / step + 1 }, (_, at) => from + at * step);
    const meridians = degrees(0, 330, 30).map((east) => degrees(-90, 90, 3).map((north) => [east, north]));
    const parallels = degrees(-60, 60, 30).map((north) => degrees(0, 360, 3).map((east) => [east, north]));
    this.grid = [...meridians, ...parallels].flatMap((line) => [...line.map(direction), NOWHERE]);
  }

  get extent() {
    return this.isWorld ? [[-2, 2], [-1, 1]] : this.bounds;
  }

  reset() {
    this.axes = [[1, 0, 0], [0, 1, 0], [0, 0, 1]];
    this.showWorld(this.isWorld);
  }

  showWorld(isWorld) {
    Object.assign(this, { isWorld, center: [0, 0], zoom: isWorld ? 1 : this.firstZoom });
  }

  // The reader's place moves by these angles.
  turn(rightward, upward) {
    const axes = [...this.axes];
    for (const [axis, angle] of [[1, rightward], [2, upward]]) {
      const [cos, sin] = [Math.cos(angle), Math.sin(angle)];
      [axes[0], axes[axis]] = [mixed(axes[0], cos, axes[axis], sin), mixed(axes[0], -sin, axes[axis], cos)];
    }
    this.axes = axes;
  }

  centerOn(point) {
    const [near, right, up] = this.axes.map((axis) => dot(axis, direction(point)));
    this.turn(Math.atan2(right, near), Math.atan2(up, Math.hypot(near, right)));
  }

  place(point) {
    return this.project(direction(point));
  }

  isAtEdge([x, y]) {
    return !this.isWorld && Math.hypot(x, y) > 0.95;
  }

  // The near half as it is seen from afar, or the whole in Hammer's projection, which keeps areas.
  project(vector) {
    const [near, right, up] = this.axes.map((axis) => dot(axis, vector));
    if (!this.isWorld) return near >= 0 ? [right, up] : [NaN, NaN];
    const [half, level] = [Math.atan2(right, near) / 2, Math.hypot(near, right)];
    const divisor = Math.sqrt(1 + level * Math.cos(half));
    return [(2 * level * Math.sin(half)) / divisor, up / divisor];
  }

  projected(vectors, isLine) {
    const [x, y] = [[], []];
    let wasRight;
    for (const vector of vectors) {
      const [across, up] = this.project(vector);
      // The whole world is cut open along its back.
      if (isLine && across > 0 !== wasRight && dot(this.axes[0], vector) < 0) x.push(NaN), y.push(NaN);
      wasRight = across > 0;
      x.push(across), y.push(up);
    }
    return { x, y };
  }

  placed({ lon, lat, ...trace }) {
    const isLine = trace.mode === "lines";
    if (!this.directions.has(lon)) {
      const own = Array.from(lon, (east, at) => direction([east, lat[at]]));
      // A line holds each edge as its two ends and a gap.
      const arcs = () => own.flatMap((start, at) => (at % 3 ? [] : [...arc(start, own[at + 1]), NOWHERE]));
      this.directions.set(lon, isLine ? arcs() : own);
    }
    return { ...trace, type: "scatter", ...this.projected(this.directions.get(lon), isLine) };
  }

  paths(pairs) {
    return this.projected(pairs.flatMap((pair) => [...arc(...pair.map(direction)), NOWHERE]), true);
  }

  scenery() {
    const [[x0, x1], [y0, y1]] = this.extent;
    const { x, y } = this.projected(this.grid, true);
    const step = (_, at) => (isNaN(x[at]) ? "" : `${isNaN(x[at - 1]) ? "M" : "L"}${x[at].toFixed(5)},${y[at].toFixed(5)}`);
    const rim = { type: "circle", x0, x1, y0, y1, fillcolor: COLORS.ground, line: { color: COLORS.gray, width: 1 } };
    const grid = { type: "path", path: x.map(step).join(""), line: { color: COLORS.faint, width: 1 } };
    return { shapes: [rim, grid].map((shape) => ({ ...shape, layer: "below" })) };
  }
}
