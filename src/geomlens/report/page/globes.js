// A picture that a drag turns, and that can be opened out to show the whole world.

// A pointer that moves less than this has clicked.
const LEAST_DRAG_PIXELS = 4;
// While it turns, a larger globe shows only about this many marks of each trace.
const MOST_TURNED_MARKS = 500;

class GlobePicture extends Picture {
  constructor(section, figure, directory) {
    super(section, figure, directory, new Globe(figure.layout.meta));
    this.dragmode = false;
    this.addToggle("Whole world", "Show the whole world", (isOn) => (this.surface.showWorld(isOn), this.redraw()));
    this.holder.classList.add("turning");
    this.holder.addEventListener("pointerdown", (event) => this.drag(event));
  }

  allowMoving(isOn) {
    this.holder.classList.toggle("moving", isOn);
  }

  drag(press) {
    this.hasTurned = false;
    if (press.button || !press.isPrimary || !press.target.matches(".nsewdrag")) return;
    if (press.pointerType === "touch" && !this.holder.matches(".moving")) return;
    const [axes, { scale }] = [this.surface.axes, this.viewport(this.width)];
    const release = new AbortController();
    const listen = (type, listener) => addEventListener(type, listener, { signal: release.signal });
    listen("pointermove", ({ clientX, clientY }) => {
      const [rightward, downward] = [clientX - press.clientX, clientY - press.clientY];
      this.isTurning = this.hasTurned ||= Math.hypot(rightward, downward) >= LEAST_DRAG_PIXELS;
      if (!this.isTurning) return;
      this.surface.axes = axes;
      this.surface.turn(-rightward / scale, downward / scale);
      this.redraw();
    });
    for (const type of ["pointerup", "pointercancel"]) {
      listen(type, () => {
        release.abort();
        this.isTurning = false;
        if (this.hasTurned) this.redraw();
      });
    }
  }

  // Plotly takes the end of a drag for a click.
  choose(mark) {
    if (!this.hasTurned) super.choose(mark);
  }

  // A double click.
  keepZoom() {
    if (!this.hasTurned) this.surface.reset();
    this.redraw();
  }

  placed(trace) {
    const stride = this.isTurning ? Math.ceil(trace.lon.length / MOST_TURNED_MARKS) : 1;
    const placed = super.placed(trace);
    return stride > 1 ? { ...placed, x: placed.x.map((value, at) => (at % stride ? NaN : value)) } : placed;
  }

  // Paper cannot be turned, so it also gets the whole world if that shows more.
  sheets() {
    const { surface } = this;
    const sheets = super.sheets();
    if (surface.isWorld || this.meta.names.every((_, at) => !isNaN(surface.place(this.pointAt(at))[0]))) return sheets;
    const { zoom } = surface;
    surface.showWorld(true);
    sheets.push(...super.sheets());
    surface.showWorld(false);
    surface.zoom = zoom;
    return sheets;
  }
}
