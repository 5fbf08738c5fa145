// What is in view of a plane or a globe, and the changes of layout that move it.

const STEPS_PER_GEODESIC = 12;

class PlaneView {
  // In a Poincaré disk, distances from the center are drawn shorter by `shrink`.
  constructor(holder, shrink) {
    Object.assign(this, { holder, shrink });
  }

  place(across, up) {
    return { x: across, y: up };
  }

  // A point's place as shares of the figure's width and height, which are 0 to 1 in view.
  projection() {
    const [[left, right], [bottom, top]] = this.ranges();
    return (across, up) => [(across - left) / (right - left), (up - bottom) / (top - bottom)];
  }

  ranges() {
    return [this.holder.layout.xaxis.range, this.holder.layout.yaxis.range];
  }

  centeredOn(across, up) {
    return this.zoomed(1, [across, up]);
  }

  zoomed(factor, center) {
    const [x, y] = this.ranges().map(([low, high], axis) => {
      const [middle, half] = [center?.[axis] ?? (low + high) / 2, (high - low) / 2 / factor];
      return [middle - half, middle + half];
    });
    return { "xaxis.range": x, "yaxis.range": y };
  }

  whole() {
    return { "xaxis.autorange": true, "yaxis.autorange": true };
  }

  // The shortest path, which is a straight line on the hyperboloid as seen from the origin.
  geodesic(start, end) {
    if (!this.shrink) return [start, end];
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

class GlobeView {
  constructor(holder, firstScale) {
    Object.assign(this, { holder, firstScale });
  }

  place(across, up) {
    return { lon: across, lat: up };
  }

  projection() {
    const { scale, rotation } = this.holder.layout.geo.projection;
    const { w, h } = this.holder._fullLayout._size;
    const radius = (scale * Math.min(w, h)) / 2;
    const [degree, { sin, cos }] = [Math.PI / 180, Math];
    const [tilt, roll] = [(rotation?.lat ?? 0) * degree, (rotation?.roll ?? 0) * degree];
    return (across, up) => {
      const [east, north] = [(across - (rotation?.lon ?? 0)) * degree, up * degree];
      const nearness = sin(tilt) * sin(north) + cos(tilt) * cos(north) * cos(east);
      if (nearness < 0) return [NaN, NaN];
      const x = cos(north) * sin(east);
      const y = cos(tilt) * sin(north) - sin(tilt) * cos(north) * cos(east);
      const [right, high] = [x * cos(roll) - y * sin(roll), x * sin(roll) + y * cos(roll)];
      return [0.5 + (radius * right) / w, 0.5 + (radius * high) / h];
    };
  }

  centeredOn(across, up) {
    const turn = { "geo.projection.rotation.lon": across, "geo.projection.rotation.lat": up };
    return { ...turn, "geo.center.lon": across, "geo.center.lat": up };
  }

  zoomed(factor, center) {
    const scale = this.holder.layout.geo.projection.scale * factor;
    return { ...(center && this.centeredOn(...center)), "geo.projection.scale": scale };
  }

  whole() {
    return { ...this.centeredOn(0, 0), "geo.projection.scale": this.firstScale };
  }

  // Plotly draws lines along great circles itself.
  geodesic(start, end) {
    return [start, end];
  }
}
