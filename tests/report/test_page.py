"""The report as a reader meets it, in a real browser."""

import shutil
from pathlib import Path

import networkx as nx
import pytest
from playwright.sync_api import expect, sync_playwright

import geomlens as gl

HOSTILE = "</script><b>x"
CITIES = Path(__file__).parents[2] / "examples/cities.csv"
# The browser's own services would otherwise try the network.
ALONE = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None:
        pytest.skip("needs chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=ALONE)


@pytest.fixture
def open_report(browser, tmp_path):
    """Opens an analysis. Afterwards, the page must have had no error and made no request."""
    page, faults = browser.new_page(viewport={"width": 1200, "height": 1400}), []
    address = (tmp_path / "report.html").as_uri()
    page.on("console", lambda said: said.type == "error" and faults.append(said.text))
    page.on("pageerror", lambda error: faults.append(error))
    page.on("request", lambda request: request.url != address and faults.append(request.url))

    def open_report(analysis, **options):
        analysis.save(tmp_path, **options)
        page.goto(address)
        expect(page.locator(".figure.js-plotly-plot")).to_have_count(
            page.locator(".figure").count()
        )
        return page

    yield open_report
    page.close()
    assert faults == []


def find_and_point_at(page, typed):
    """Search for a name, move the mouse into its ring, and return the label that comes up."""
    page.locator("input[type=search]").fill(typed)
    picture = page.locator(".figure").first
    ring = picture.locator(".trace.scatter, .trace.scattergeo").last.locator(".point")
    expect(ring).to_have_count(1)
    picture.scroll_into_view_if_needed()
    box = ring.bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2, steps=2)
    return picture.locator(".hoverlayer .hovertext")


def test_names_stay_text_in_search_and_hover(open_report):
    graph = nx.relabel_nodes(nx.balanced_tree(3, 4), {1: HOSTILE})
    page = open_report(
        gl.analyze(graph), color={node: f"<i>{graph.degree[node]}" for node in graph}
    )
    expect(page.locator("h1")).to_contain_text("hyperbolic")
    label = find_and_point_at(page, "</SCR")
    expect(label).to_contain_text(HOSTILE)
    expect(label).to_contain_text("color: <i>4")
    expect(page.locator("output")).to_have_text(HOSTILE)
    assert page.locator("b, i").count() == 0

    page.locator(".updatemenu-header").click()
    page.locator(".updatemenu-dropdown-button", has_text="Ollivier").click()
    expect(find_and_point_at(page, "2")).to_contain_text("Ollivier curvature: -")
    page.locator("input[type=search]").fill("nobody")
    expect(page.locator("output")).to_contain_text("None")


def test_the_globe_turns_to_what_is_found_and_names_stay_text_in_tables(open_report):
    renamed = {"London": HOSTILE}
    page = open_report(
        gl.analyze(gl.read(CITIES).to_frame().rename(index=renamed, columns=renamed))
    )
    expect(page.locator("h1")).to_contain_text("spherical")
    expect(page.locator("table").first.locator("tr").nth(1)).to_contain_text(
        f"{HOSTILE}New York55,700"
    )
    expect(page.locator("header")).to_contain_text(f"since {HOSTILE} to New York")
    assert page.locator("b").count() == 0
    for city in ("Sydney", "Madrid"):
        expect(find_and_point_at(page, city)).to_contain_text(city)
