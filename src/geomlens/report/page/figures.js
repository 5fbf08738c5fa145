// Drawing a figure at the width that it has, with controls that work by keyboard and by touch.

const [PRINT_PIXELS, LEAST_TREE_PIXELS, MOST_PNG_PIXELS] = [680, 620, 16000];

class Figure {
  constructor(section, figure, catalog) {
    this.section = section;
    this.figure = figure;
    this.holder = section.querySelector(".figure");
    this.tools = section.querySelector(".tools");
    this.height = figure.layout.height;
    const { meta, updatemenus } = figure.layout;
    // A menu inside the figure takes no keyboard, and would be saved with the image.
    delete figure.layout.updatemenus;
    if (updatemenus?.length) this.addColorMenu(updatemenus[0].buttons);
    if (meta) this.picture = new (meta.row_pixels ? TreePicture : Picture)(section, this.holder, figure, catalog);
    this.isTree = this.picture instanceof TreePicture;
    this.holder.parentElement.classList.toggle("rows", this.isTree);
    if (this.picture?.view) this.addZoom(this.picture);
    this.addSaving();
    // A swipe scrolls the page, unless the reader has asked to move the picture.
    for (const type of ["touchstart", "touchmove"]) {
      const guard = (event) => this.holder.layout?.dragmode !== "pan" && event.stopPropagation();
      this.holder.addEventListener(type, guard, { capture: true, passive: true });
    }
  }

  size() {
    const room = this.holder.parentElement.clientWidth;
    const width = this.isTree ? Math.max(room - 16, LEAST_TREE_PIXELS) : room;
    this.holder.style.setProperty("--print-zoom", Math.min(PRINT_PIXELS / width, 1));
    return { width, height: this.picture?.view ? Math.min(this.height, width + 70) : this.height };
  }

  async draw() {
    const { holder, picture, section, figure } = this;
    await Plotly.newPlot(holder, figure.data, { ...figure.layout, ...this.size() }, { displayModeBar: false, scrollZoom: false });
    holder.on("plotly_click", ({ points: [{ customdata }] }) => {
      const names = [customdata ?? []].flat();
      if (names.length) selection.set(names, { isPair: names.length === 2, origin: section });
    });
    if (!picture) return;
    if (picture.view) holder.on("plotly_relayout", () => picture.mark());
    selection.listeners.push((origin) => picture.showSelection(origin));
    if (picture.view || selection.names.length) await picture.showSelection();
  }

  resize() {
    const size = this.size();
    if (this.holder.layout && size.width !== this.holder.layout.width) Plotly.relayout(this.holder, size);
  }

  addButton(label, title, onclick, className = "") {
    const button = element("button", { title, ariaLabel: title, onclick, className }, label);
    this.tools.append(button);
    return button;
  }

  addColorMenu(choices) {
    const plain = (label) => label.replaceAll("&#37;", "%").replaceAll("&lt;", "<").replaceAll("&gt;", ">").replaceAll("&amp;", "&");
    const options = choices.map(({ label }) => element("option", {}, plain(label)));
    const menu = element("select", { ariaLabel: "Color" }, ...options);
    menu.addEventListener("change", async () => {
      const [{ visible }] = choices[menu.selectedIndex].args;
      await Plotly.restyle(this.holder, { visible }, [...visible.keys()]);
      this.picture.mark();
    });
    this.tools.append(menu);
  }

  addZoom(picture) {
    const change = (layout) => Plotly.relayout(this.holder, layout);
    this.addButton("+", "Zoom in", () => change(picture.view.zoomed(2, picture.focus())));
    this.addButton("−", "Zoom out", () => change(picture.view.zoomed(1 / 2)));
    this.addButton("Reset", "Reset the zoom", () => change(picture.view.whole()));
    const toggle = () => {
      const moving = move.ariaPressed !== "true";
      move.ariaPressed = String(moving);
      change({ dragmode: moving ? "pan" : "zoom" });
    };
    const move = this.addButton("Move", "Move the picture by touch", toggle, "move");
    move.ariaPressed = "false";
  }

  addSaving() {
    const save = (format, scale) => {
      const { width, height } = this.holder.layout;
      const filename = this.section.querySelector("h2").textContent.toLowerCase().replace(/\W+/g, "-");
      const whole = this.picture?.whole && { data: this.picture.whole, layout: this.holder.layout };
      Plotly.downloadImage(whole ?? this.holder, { format, filename, width, height, scale: scale(width) });
    };
    this.addButton("SVG", "Save as SVG", () => save("svg", () => 1));
    // Browsers limit the size of a bitmap.
    const room = MOST_PNG_PIXELS / this.height;
    const scale = (width) => Math.min(3200 / width, room);
    if (room >= 1) this.addButton("PNG", "Save as a large PNG", () => save("png", scale));
  }
}
