"""Whatever a reader does to a picture, it stays whole and true."""

import random
import re
from itertools import combinations
from xml.etree import ElementTree

import networkx as nx
import numpy as np
import pytest

from browsers import PHONE

pytestmark = pytest.mark.filterwarnings("ignore::geomlens.GeomlensWarning")

AREA = "#part-1 .frame .nsewdrag"
RIM = "#part-1 .frame .shapelayer path"
EARTH = 6371


def points(reader):
    """The boxes of the named points whose middle is in the picture."""
    area = reader.box(AREA)
    drawn = reader.boxes("#part-1 .frame .point")
    return {
        box.text: box
        for box in drawn
        if box.text and area.left <= box.x <= area.right and area.top <= box.y <= area.bottom
    }


def labels_are_whole_and_apart(reader):
    area = reader.box(AREA)
    labels = reader.boxes("#part-1 .frame .textpoint text")
    tags = [box for box in reader.boxes("#part-1 .frame .annotation") if " of " not in box.text]
    assert [box for box in labels + tags if box not in area] == []
    assert [pair for pair in combinations(labels + tags, 2) if pair[0].meets(pair[1])] == []


def unseen(reader):
    notes = [text for text in reader.texts("#part-1 .frame .annotation") if " of " in text]
    return int(notes[0].split()[0]) if notes else 0


def globe_is_whole(reader, cities):
    """The rim is a circle in the middle, and the points lie on it at their true distances."""
    area, rim, shown = reader.box(AREA), reader.box(RIM), points(reader)
    assert (rim.x, rim.y, rim.width) == pytest.approx((area.x, area.y, rim.height), abs=2)
    assert abs(len(shown) + unseen(reader) - len(cities)) <= 1
    flat = np.array([(box.x - rim.x, box.y - rim.y) for box in shown.values()]).reshape(-1, 2)
    flat /= rim.width / 2
    # Near the rim, a pixel is a long way.
    clear = np.hypot(*flat.T) < 0.95
    names = np.array(list(shown))[clear]
    lifted = np.c_[flat[clear], np.sqrt(1 - (flat[clear] ** 2).sum(axis=1))]
    drawn = EARTH * np.arccos((lifted @ lifted.T).clip(-1, 1))
    # The example has six typos.
    assert (np.abs(drawn - cities.loc[names, names].to_numpy()) > 250).sum() <= 12
    labels_are_whole_and_apart(reader)


def handle(reader, names, seed, check):
    """Drags, zooms, searches and resets in a random order, each twice."""
    rng = random.Random(seed)
    acts = ["drag", "level drag", "Zoom in", "Zoom out", "Reset the zoom", "search"] * 2
    rng.shuffle(acts)
    for act in acts:
        if act == "search":
            reader.search(name := rng.choice(names))
            assert name in points(reader)
        elif "drag" in act:
            area = reader.look_at(AREA)
            x, y = area.x + rng.randint(-60, 60), area.y + rng.randint(-60, 60)
            right = rng.choice([-1, 1]) * rng.randint(60, 160)
            down = 0 if act == "level drag" else rng.choice([-1, 1]) * rng.randint(60, 160)
            reader.drag((x, y), (x + right / 2, y + down / 2), (x + right, y + down))
        else:
            reader.press(act)
        check()


def places(reader):
    area = reader.box(AREA)
    return {name: (box.x - area.x, box.y - area.y) for name, box in points(reader).items()}


def reset_restores(reader, at_first):
    reader.press("Reset the zoom")
    now = places(reader)
    assert now.keys() == at_first.keys()
    np.testing.assert_allclose([now[name] for name in at_first], list(at_first.values()), atol=1)


def test_the_globe_stays_whole_under_random_handling(open_in_each, globe, cities):
    reader = open_in_each(globe)
    at_first = places(reader)
    handle(reader, list(cities.index), 1, lambda: globe_is_whole(reader, cities))
    reset_restores(reader, at_first)


def test_the_disk_stays_whole_under_random_handling(open_in_each, disk, genomes):
    reader = open_in_each(disk)
    at_first, first_rim = places(reader), reader.box(RIM)

    def is_whole():
        rim = reader.box(RIM)
        assert rim.width == pytest.approx(rim.height, rel=0.005)
        assert abs(len(points(reader)) + unseen(reader) - len(genomes)) <= 1
        for name, box in points(reader).items():
            share = np.array([box.x - rim.x, box.y - rim.y]) / rim.width
            assert share == pytest.approx(np.array(at_first[name]) / first_rim.width, abs=0.01)
        labels_are_whole_and_apart(reader)

    handle(reader, list(genomes), 2, is_whole)
    reset_restores(reader, at_first)


def follows_the_hand(reader):
    reader.look_at(AREA)
    name = min(places(reader).items(), key=lambda each: np.hypot(*each[1]))[0]
    start, title = points(reader)[name], reader.texts("#selection h2")
    reader.drag((start.x, start.y), (start.x + 20, start.y), (start.x + 50, start.y))
    end = points(reader)[name]
    assert (end.x, end.y) == pytest.approx((start.x + 50, start.y), abs=6)
    assert reader.texts("#selection h2") == title
    return name


def test_the_globe_follows_the_hand_whatever_came_before(open_page, globe):
    reader = open_page(globe)
    for button in ("Reset the zoom", "Zoom in"):
        reader.press(button)
        follows_the_hand(reader)
    reader.search("Sydney")
    name = follows_the_hand(reader)
    reader.search("")
    dot = points(reader)[name]
    reader.drag((dot.x, dot.y))
    assert reader.texts("#selection h2") == [name]


def test_images_and_print_tell_of_the_far_side_and_can_show_it(open_page, globe, cities):
    reader = open_page(globe)

    def saved():
        image = ElementTree.fromstring(reader.saved("Save as SVG"))
        words = " ".join(image.itertext())
        return words, [each for each in image.iter() if "point" in each.get("class", "").split()]

    hidden = len(cities) - len(points(reader))
    assert hidden and f"{hidden} of 72 points are on the far side" in saved()[0]
    reader.press("Show the whole world")
    words, dots = saved()
    assert len(dots) == len(points(reader)) == len(cities) and "far side" not in words
    labels_are_whole_and_apart(reader)
    reader.press("Show the whole world")
    reader.print()
    assert len(reader.boxes("#part-1 .sheets > :last-child .point")) == len(cities)


def test_the_whole_world_is_cut_open_and_no_edge_runs_across_it(open_page, plotted):
    edges = nx.to_pandas_edgelist(nx.dodecahedral_graph())
    reader = open_page(plotted("embed --space S2", edges))
    reader.press("Show the whole world")
    pieces = reader.boxes("#part-1 .js-line")
    assert len(pieces) > len(edges) and len(points(reader)) == 20
    paths = [each.get_attribute("d") for each in reader.page.locator("#part-1 .js-line").all()]
    steps = [np.diff(np.array(re.findall(r"[ML]([^,]+)", path), float)) for path in paths]
    assert np.abs(np.concatenate(steps)).max() < reader.box(RIM).width / 4


def test_more_labels_appear_on_zooming_in(open_page, disk, genomes):
    reader = open_page(disk)
    at_first = set(reader.texts("#part-1 .textpoint"))
    reader.search(list(genomes)[-1])
    for _ in range(3):
        reader.press("Zoom in")
    assert set(reader.texts("#part-1 .textpoint")) - at_first


def swipe(reader, x, y, rise):
    screen = reader.page.context.new_cdp_session(reader.page)
    moves = [("Move", [{"x": x, "y": y - rise * step / 5}]) for step in range(1, 6)]
    for kind, fingers in [("Start", [{"x": x, "y": y}]), *moves, ("End", [])]:
        screen.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": fingers})
    # The page glides on after the finger has left it.
    tops = []
    while len(tops) < 3 or len(set(tops[-3:])) > 1:
        reader.settle(100)
        tops.append(reader.run("() => scrollY"))


@pytest.mark.parametrize("picture", ["globe", "disk"])
def test_on_a_phone_a_swipe_scrolls_until_move_is_pressed(open_page, picture, request):
    reader = open_page(request.getfixturevalue(picture), **PHONE)
    assert reader.run("() => document.documentElement.scrollWidth") <= 390
    rim, at_first = reader.look_at(RIM), places(reader)
    assert rim.width > 270
    swipe(reader, rim.x, rim.y, 100)
    assert reader.box(RIM).y < rim.y - 40
    np.testing.assert_allclose(list(places(reader).values()), list(at_first.values()), atol=1)
    name, dot = max(points(reader).items(), key=lambda each: each[1].y)
    reader.page.touchscreen.tap(dot.x, dot.y)
    reader.page.wait_for_selector("#selection h2")
    reader.settle()
    assert points(reader)[reader.texts("#selection h2")[0]].meets(points(reader)[name])
    reader.page.get_by_label("Move the picture").first.tap()
    area = reader.look_at(AREA)
    reader.settle()
    swipe(reader, area.x, area.y, 60)
    assert reader.box(AREA).y == pytest.approx(area.y, abs=1)
    rises = [at_first[name][1] - y for name, (_, y) in places(reader).items() if name in at_first]
    assert np.median(rises) > 20
