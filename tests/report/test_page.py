"""The report as a reader meets it, in a real browser."""

import re
import shutil
import struct
from pathlib import Path
from xml.etree import ElementTree

import networkx as nx
import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright
from scipy.spatial.distance import squareform
from typer.testing import CliRunner

import geomlens as gl
from geomlens.cli.commands import app

pytestmark = pytest.mark.filterwarnings("ignore::geomlens.GeomlensWarning")

HOSTILE = "</script><b>x"
CITIES = Path(__file__).parents[2] / "examples/cities.csv"
# The browser's own services would otherwise try the network.
ALONE = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
NETWORK = nx.relabel_nodes(nx.balanced_tree(3, 5), {1: HOSTILE, 300: "Reykjavík"})
NETWORK.add_edges_from([(4, 5), (13, 14)])
PHONE = {"viewport": {"width": 390, "height": 800}, "has_touch": True, "is_mobile": True}
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None:
        pytest.skip("needs chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=ALONE)


@pytest.fixture
def open_page(browser):
    """Opens a file. Afterwards, the page must have had no error and made no request."""
    pages, faults = [], []

    def open_page(path, **device):
        page = browser.new_page(**{"viewport": {"width": 1200, "height": 1400}} | device)
        own = (path.as_uri(), "blob:", "data:")
        page.on("console", lambda said: said.type == "error" and faults.append(said.text))
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda asked: asked.url.startswith(own) or faults.append(asked.url))
        pages.append(page)
        page.goto(path.as_uri())
        page.wait_for_selector("body[data-drawn]")
        return page

    yield open_page
    for page in pages:
        page.close()
    assert faults == []


@pytest.fixture(scope="module")
def network(tmp_path_factory):
    folder = tmp_path_factory.mktemp("network")
    colors = {node: f"<i>{NETWORK.degree[node]}" for node in NETWORK if node != 7}
    gl.analyze(NETWORK).save(folder, color=colors)
    return folder / "report.html"


def section(page, title):
    return page.locator("section").filter(has=page.get_by_role("heading", name=title))


def overlay(page, place):
    """One of the traces that mark the selection, counted from the last."""
    return page.evaluate("(place) => document.querySelector('.figure').data.at(place)", place)


def find_and_point_at(page, typed, name):
    """Search for a name, move the mouse into its ring, and return the label that comes up."""
    page.get_by_label("Find a name").fill(typed)
    expect(page.locator("output")).to_have_text(name)
    picture = page.locator(".figure").first
    page.wait_for_function(
        "(name) => figures[0].holder.data.at(-2).text[0] === asText(name)", arg=name
    )
    picture.scroll_into_view_if_needed()
    box = picture.locator(".trace.scatter, .trace.scattergeo").last.locator(".point").bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2, steps=2)
    return picture.locator(".hoverlayer .hovertext")


def test_search_tables_and_picture_share_one_selection_and_names_stay_text(open_page, network):
    page = open_page(network)
    label, panel = find_and_point_at(page, "</SCR", HOSTILE), page.locator("#selection")
    expect(label).to_contain_text(f"{HOSTILE}color: <i>4")
    expect(panel).to_contain_text("Degree: 4")
    assert set(panel.locator(".name").all_inner_texts()) == set(map(str, NETWORK[HOSTILE]))
    assert (len(overlay(page, -3)["x"]), overlay(page, -4)["x"].count(None)) == (4, 4)
    rows = section(page, "most negative").locator("tbody tr")
    assert rows.count() and all(HOSTILE in row for row in rows.all_inner_texts())
    assert page.locator("b, i").count() == 0
    expect(page.locator("#notes")).to_contain_text("The colors lack 1 name, such as '7'")

    rows.get_by_role("button", name="0", exact=True).click()
    expect(panel.locator("h2")).to_have_text("0")
    page.get_by_label("Color").focus()
    page.keyboard.press("ArrowDown")
    expect(find_and_point_at(page, "2", "2")).to_contain_text("Ollivier curvature: -")
    page.keyboard.press("Escape")
    expect(panel).to_be_hidden()
    page.mouse.down()
    page.mouse.up()
    expect(panel.locator("h2")).to_have_text("2")
    page.get_by_label("Find a name").fill("nobody")
    expect(page.locator("output")).to_contain_text("None")


def test_labels_follow_the_zoom_and_a_hit_outside_it_comes_into_view(open_page, network):
    page = open_page(network)
    at_first = set(overlay(page, -2)["text"])
    find_and_point_at(page, "130", "130")
    for _ in range(4):
        page.get_by_label("Zoom in").click()
    page.wait_for_function(
        "(old) => figures[0].holder.data.at(-2).text.some((name) => !old.includes(name))",
        arg=[*at_first, "130"],
    )
    find_and_point_at(page, "reykjavik", "Reykjavík")
    low, high = page.evaluate("figures[0].holder.layout.xaxis.range")
    assert low < overlay(page, -1)["x"][0] < high < low + 0.5
    tree = section(page, "The tree")
    tree.scroll_into_view_if_needed()
    expect(tree.get_by_text("Reykjavík")).to_be_in_viewport()
    assert tree.locator(".textpoint").count() == len(NETWORK)


def test_a_figure_is_saved_without_its_controls_and_prints_whole(open_page, network):
    page, saved = open_page(network), {}
    for form in ("SVG", "a large PNG"):
        with page.expect_download() as download:
            page.get_by_label(f"Save as {form}").first.click()
        saved[form] = download.value.path().read_bytes()
    words = set(ElementTree.fromstring(saved["SVG"]).itertext())
    assert {"<i>4", "0"} <= words and not any("Color:" in each for each in words)
    assert struct.unpack(">I", saved["a large PNG"][16:20])[0] >= 3000

    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    page.emulate_media(media="print")
    expect(page.get_by_label("Find a name")).to_be_hidden()
    # The printable area of both A4 and Letter, in pixels.
    for drawing in page.locator(".figure:visible, .sheets svg").all():
        box = drawing.bounding_box()
        assert box["width"] <= 715 and box["height"] <= 960
    assert page.locator(".sheets svg").count() == 5
    breaks = page.locator("section:has(.figure:visible)").evaluate_all(
        "(sections) => sections.map((each) => getComputedStyle(each).breakInside)"
    )
    assert set(breaks) == {"avoid"}


def test_a_large_tree_draws_the_names_in_view_and_saves_them_all(open_page, tmp_path):
    names = [f"tip{node}" for node in range(900)]
    rows = "".join(f"{names[node // 3]},{names[node]}\n" for node in range(1, 900))
    (tmp_path / "edges.csv").write_text(f"source,target\n{rows}")
    words = ["tree", str(tmp_path / "edges.csv"), "--plot", str(tmp_path / "tree.html")]
    assert CliRunner().invoke(app, words).exit_code == 0
    page = open_page(tmp_path / "tree.html")
    drawn = page.locator(".frame.rows .textpoint")
    missing = sorted(set(names[300:]) - set(drawn.all_text_contents()))
    assert len(missing) > 300
    page.get_by_label("Find a name").fill(missing[0])
    expect(drawn.filter(has_text=missing[0])).to_be_in_viewport()
    with page.expect_download() as download:
        page.get_by_label("Save as SVG").first.click()
    assert set(names) <= set(ElementTree.parse(download.value.path()).getroot().itertext())


def test_on_a_phone_the_picture_fills_the_width_and_a_swipe_scrolls(open_page, network):
    page = open_page(network, **PHONE)
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    picture = page.locator(".figure").first
    picture.scroll_into_view_if_needed()
    disk = picture.locator(".shapelayer path").bounding_box()
    assert disk["width"] > 270
    state = "[scrollY, figures[0].holder.layout.xaxis.range]"
    top, view = page.evaluate(state)
    screen, middle = page.context.new_cdp_session(page), disk["y"] + disk["height"] / 2
    for kind, rise in (("Start", 0), *(("Move", 20 * step) for step in range(1, 6)), ("End", None)):
        fingers = [] if rise is None else [{"x": 200, "y": middle - rise}]
        screen.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": fingers})
    page.wait_for_function("(top) => scrollY > top + 40", arg=top)
    assert page.evaluate(state)[1] == view


def test_the_globe_turns_to_what_is_found_and_names_stay_text_in_tables(open_page, tmp_path):
    renamed = {"London": HOSTILE}
    gl.analyze(gl.read(CITIES).to_frame().rename(index=renamed, columns=renamed)).save(tmp_path)
    page = open_page(tmp_path / "report.html")
    expect(page.locator("h1")).to_contain_text("spherical")
    expect(section(page, "Suspect entries").locator("tbody")).to_contain_text(
        f"{HOSTILE}New York55,700"
    )
    expect(page.locator("header")).to_contain_text(f"since {HOSTILE} to New York")
    expect(page.get_by_label("Color")).not_to_contain_text("curvature")
    assert page.locator("b").count() == 0
    page.get_by_label("Zoom in").click()
    for city in ("Sydney", "Madrid"):
        expect(find_and_point_at(page, city, city)).to_contain_text(city)
    expect(page.locator("#selection")).to_contain_text(re.compile(r"Nearest.*: Lisbon \(50\d\)"))


def test_the_page_of_noise_says_so_and_names_no_shape(open_page, tmp_path):
    gl.analyze(squareform(1 + np.random.default_rng(0).random(60 * 59 // 2))).save(tmp_path)
    page = open_page(tmp_path / "report.html")
    expect(page.locator("h1")).to_contain_text("No geometry was found")
    expect(section(page, "against chance").locator("tbody tr")).to_have_count(3)
    assert re.findall(r"radius|globe|tree", page.locator("body").inner_text(), re.IGNORECASE) == []


def test_the_cluster_page_lists_every_member_and_what_was_overruled(open_page, tmp_path):
    rows = [f"hub,m{member},2" for member in range(108)] + [f"m0,{HOSTILE},5", f"m1,{HOSTILE},-1"]
    (tmp_path / "scores.csv").write_text("\n".join(["source,target,score", *rows, "x,y,1"]))
    words = ["cluster", str(tmp_path / "scores.csv"), "--plot", str(tmp_path / "clusters.html")]
    assert CliRunner().invoke(app, words).exit_code == 0
    page = open_page(tmp_path / "clusters.html")
    overruled = section(page, "Disagreements").locator("tbody tr")
    expect(overruled).to_have_text([f"m1{HOSTILE}-100joined"])
    page.get_by_label("Find a name").fill("m107")
    members = section(page, "Members").locator("tbody tr")
    expect(members).to_have_count(1)
    expect(members.locator(".name.selected")).to_have_text("m107")
    members.get_by_role("button", name="80 more").click()
    members.get_by_role("button", name="m60").click()
    expect(members.locator(".name.selected")).to_have_text("m60")
    expect(members.locator(".name")).to_have_count(110)
    expect(page.locator("#selection")).to_contain_text("Cluster: 0")
