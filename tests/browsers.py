"""A reader at a page, in Chromium or Firefox. It acts by mouse and keys, and sees boxes."""

import re
import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright

DESKTOP = {"viewport": {"width": 1280, "height": 720}}
PHONE = {"viewport": {"width": 390, "height": 800}, "has_touch": True, "is_mobile": True}
# The browser's own services would otherwise try the network.
ALONE = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]

_SETTLE = """async (wait) => {
  while (!document.body?.dataset.drawn) await new Promise((resume) => setTimeout(resume, 20));
  await new Promise((resume) => setTimeout(resume, wait));
  for (let frame = 0; frame < 3; frame++) await new Promise(requestAnimationFrame);
}"""
# Firefox pads the boxes of labels and outlines, so those are measured by their letters and paths.
# Plotly hangs a point's data on its element.
_BOXES = """(selector) => [...document.querySelectorAll(selector)].map((each) => {
  let [parts, e, f] = [[each.getBoundingClientRect()], 0, 0];
  if (each.matches(".textpoint text, .shapelayer path")) {
    ({ e, f } = each.getScreenCTM());
    const letters = [...Array(each.getNumberOfChars?.() ?? 0).keys()];
    parts = letters.length ? letters.map((at) => each.getExtentOfChar(at)) : [each.getBBox()];
  }
  const across = parts.flatMap(({ x, width }) => [e + x, e + x + width]);
  const down = parts.flatMap(({ y, height }) => [f + y, f + y + height]);
  const ends = [across, down].flatMap((own) => [Math.min(...own), Math.max(...own)]);
  return [...ends, each.__data__?.data ?? each.textContent];
})"""


def program(*names):
    return next(filter(None, map(shutil.which, names)), None) or pytest.skip(f"needs {names[0]}")


class Box:
    def __init__(self, left, right, top, bottom, text=""):
        self.left, self.right, self.top, self.bottom, self.text = left, right, top, bottom, text
        self.x, self.y = (left + right) / 2, (top + bottom) / 2
        self.width, self.height = right - left, bottom - top

    def __contains__(self, inner):
        across = self.left - 1 <= inner.left and inner.right <= self.right + 1
        return across and self.top - 1 <= inner.top and inner.bottom <= self.bottom + 1

    def meets(self, other):
        across = abs(self.x - other.x) < (self.width + other.width) / 2 - 1
        return across and abs(self.y - other.y) < (self.height + other.height) / 2 - 1

    def __repr__(self):
        return (
            f"{self.text!r} at {self.left:.0f}-{self.right:.0f}, {self.top:.0f}-{self.bottom:.0f}"
        )


class Reader:
    """What both browsers can do. Each gives `run`, `go`, `stroke`, `type` and `back`."""

    def settle(self, wait=0):
        self.run(_SETTLE, wait)

    def open(self, path):
        self.go(path.as_uri())
        self.settle()
        return self

    def boxes(self, selector):
        return [Box(*each) for each in self.run(_BOXES, selector)]

    def box(self, selector):
        return self.boxes(selector)[0]

    def texts(self, selector):
        return [re.sub(r"\s+", " ", box.text).strip() for box in self.boxes(selector)]

    def window(self):
        return Box(*self.run("() => [0, innerWidth, 0, innerHeight]"))

    def look_at(self, selector):
        self.run("(own) => document.querySelector(own).scrollIntoView({block: 'center'})", selector)
        return self.box(selector)

    def click(self, selector):
        box = self.look_at(selector)
        self.drag((box.x, box.y))

    def press(self, label, part="#part-1"):
        self.click(f"{part} [aria-label='{label}']")

    def drag(self, *path):
        self.stroke([(round(x), round(y)) for x, y in path])
        self.settle()

    def search(self, text):
        self.type("input", text)
        self.settle(200)

    def part(self, title):
        """The selector of the section that has this in its title."""
        titles = self.texts("section > h2")
        return f"#part-{1 + next(at for at, own in enumerate(titles) if title in own)}"


class Chromium(Reader):
    def __init__(self, browser, faults, **device):
        self.page = page = browser.new_page(**DESKTOP | device)
        own = ("file:", "blob:", "data:")
        page.on("console", lambda said: said.type == "error" and faults.append(said.text))
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda asked: asked.url.startswith(own) or faults.append(asked.url))
        self.run = page.evaluate
        self.go = page.goto
        self.type = page.fill
        self.back = page.go_back

    def stroke(self, path):
        self.page.mouse.move(*path[0])
        self.page.mouse.down()
        for place in path[1:]:
            self.page.mouse.move(*place)
        self.page.mouse.up()

    def saved(self, label, part="#part-1"):
        with self.page.expect_download() as download:
            self.press(label, part)
        return download.value.path().read_bytes()

    def print(self):
        """Lay the page out as a sheet of A4 or Letter has it."""
        self.run("() => dispatchEvent(new Event('beforeprint'))")
        self.page.emulate_media(media="print")
        self.page.set_viewport_size({"width": 715, "height": 960})


class Firefox(Reader):
    """Playwright drives only its own build of Firefox, so this one speaks Marionette."""

    def __init__(self, driver):
        self.driver = driver
        self.go = driver.navigate
        self.back = driver.go_back

    def run(self, function, argument=None):
        script = f"return ({function})(arguments[0])"
        return self.driver.execute_script(script, [argument], sandbox=None, script_timeout=60_000)

    def stroke(self, path):
        mouse = self.driver.actions.sequence("pointer", "mouse", {"pointerType": "mouse"})
        mouse.pointer_move(*path[0]).pointer_down()
        for place in path[1:]:
            mouse.pointer_move(*place)
        mouse.pointer_up().perform()

    def type(self, selector, text):
        field = self.driver.find_element("css selector", selector)
        field.clear()
        field.send_keys(text)


@contextmanager
def chromium():
    path = program("chromium", "chromium-browser")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=ALONE)


@contextmanager
def firefox(folder):
    # Marionette's own settings turn off updates and the other services that use the network.
    path = program("firefox-esr", "firefox")
    client = pytest.importorskip("marionette_driver.marionette")
    driver = client.Marionette(
        bin=path, headless=True, port=0, workspace=str(folder), gecko_log=str(folder)
    )
    try:
        driver.start_session()
        driver.set_window_rect(width=1280, height=805)
        yield driver
    finally:
        driver.cleanup()
