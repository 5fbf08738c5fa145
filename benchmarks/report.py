"""The report's size, and how long it takes to write, to open and to search.

    python benchmarks/report.py DATA

Times are processor seconds: those of this process for writing, and those of Chromium's main thread
for the rest. It needs Chromium on the PATH.
"""

import argparse
import shutil
import tempfile
import time
import warnings
from pathlib import Path

from playwright.sync_api import sync_playwright

import geomlens as gl

EXAMPLE = Path(__file__).parents[1] / "examples/cities.csv"
ALONE = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
DRAWN = "async () => { for (const _ of 'abc') await new Promise(requestAnimationFrame); }"


def measure(browser, path, folder):
    analysis = gl.analyze(path)
    start = time.process_time()
    analysis.save(folder)
    saving = time.process_time() - start

    page = browser.new_page(viewport={"width": 1280, "height": 720})
    session = page.context.new_cdp_session(page)
    session.send("Performance.enable", {"timeDomain": "threadTicks"})

    def busy():
        page.evaluate(DRAWN)
        metrics = session.send("Performance.getMetrics")["metrics"]
        return next(each["value"] for each in metrics if each["name"] == "TaskDuration")

    report = folder / "report.html"
    page.goto(report.as_uri())
    page.wait_for_selector("body[data-drawn]", timeout=0)
    opening = busy()
    page.get_by_label("Find a name").fill(str(analysis.names[0]))
    page.wait_for_selector("#selection h2")
    searching = busy() - opening
    page.close()
    print(
        f"| {path.name} | {len(analysis.names):,} | {report.stat().st_size / 1e6:.0f} MB "
        f"| {saving:.2f} s | {opening:.1f} s | {searching:.1f} s |"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder of public data")
    graphs = parser.parse_args().data / "graphs"
    warnings.simplefilter("ignore", gl.GeomlensWarning)
    print("| Input | Points | Page | Saving all files | Drawing all figures | A search |")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=ALONE)
        for path in (EXAMPLE, graphs / "power.edges", graphs / "facebook.edges"):
            with tempfile.TemporaryDirectory() as folder:
                measure(browser, path, Path(folder))


if __name__ == "__main__":
    main()
