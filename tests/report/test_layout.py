"""Nothing is cut or covered: with long names, on a phone, on paper and in the dark."""

import io
import struct
from itertools import combinations
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from browsers import DESKTOP, PHONE, Box

pytestmark = pytest.mark.filterwarnings("ignore::geomlens.GeomlensWarning")
on_each_device = pytest.mark.parametrize("device", [DESKTOP, PHONE], ids=["desktop", "phone"])


def nothing_is_cut_sideways(reader, genomes):
    tree = reader.part("The tree")
    frame = reader.box(f"{tree} .figure")
    names = reader.boxes(f"{tree} .textpoint text")
    assert {box.text for box in names} == set(genomes)
    assert [box for box in names if box not in frame] == []
    assert [pair for pair in combinations(names, 2) if pair[0].meets(pair[1])] == []
    for title in ("fit worst", "most negative"):
        section = reader.box(part := reader.part(title))
        assert [box for box in reader.boxes(f"{part} td") if box not in section] == []
    assert reader.box("main").right <= reader.window().right


def test_long_names_stand_whole_in_trees_and_tables(open_in_each, disk, genomes):
    nothing_is_cut_sideways(open_in_each(disk), genomes)


def test_on_a_phone_long_names_stand_whole_and_a_search_shows_their_row(open_page, disk, genomes):
    reader = open_page(disk, **PHONE)
    nothing_is_cut_sideways(reader, genomes)
    tree = reader.part("The tree")
    reader.look_at(f"{tree} .frame")
    for name in (list(genomes)[-1], list(genomes)[50]):
        reader.search(name)
        (row,) = (box for box in reader.boxes(f"{tree} .textpoint text") if box.text == name)
        assert row in reader.box(f"{tree} .frame") and row in reader.window()
        assert row.top > max(reader.box("aside").bottom, reader.box(f"{tree} .ruler").bottom)
    assert reader.box(f"{tree} .ruler .xtick") in reader.box(f"{tree} .frame")


def test_print_keeps_numbers_names_and_the_scale_of_each_sheet(open_page, disk, genomes):
    reader = open_page(disk, **PHONE | {"is_mobile": False, "color_scheme": "dark"})
    reader.print()
    paper = Box(0, 715, -np.inf, np.inf)
    assert reader.box("aside").width == 0
    assert all(box.width and box.right <= paper.right for box in reader.boxes("td.amount"))
    assert all(box.width <= 715 and box.height <= 900 for box in reader.boxes(".sheets > *"))
    assert len(reader.boxes(".sheets > :first-child")) == len(reader.boxes(".figure"))
    tree, names = reader.part("The tree"), []
    for number in (1, 2):
        sheet = f"{tree} .sheets > :nth-child({number})"
        assert len(reader.boxes(f"{sheet} .xtick")) > 2
        assert reader.texts(f"{sheet} .xtitle") == ["Distance from the root"]
        names += reader.boxes(f"{sheet} .textpoint text")
    assert sorted(box.text for box in names) == sorted(genomes)
    assert all(box.right <= 680 for box in names)
    assert np.median(brightness(reader.page.locator(".sheets").first)) > 240


def test_a_large_tree_draws_the_names_in_view_and_saves_them_all(open_page, plotted):
    names = [f"tip{node}" for node in range(900)]
    rows = [(names[node // 3], names[node]) for node in range(1, 900)]
    reader = open_page(plotted("tree", pd.DataFrame(rows, columns=["source", "target"])))
    missing = sorted(set(names[300:]) - set(reader.texts(".textpoint")))
    assert len(missing) > 300
    reader.search(missing[0])
    (row,) = (box for box in reader.boxes(".textpoint") if box.text == missing[0])
    assert row in reader.box(".frame") and row in reader.window()
    assert set(names) <= set(ElementTree.fromstring(reader.saved("Save as SVG")).itertext())
    reader.print()
    assert "900 names are too many to print" in reader.texts(".sheets .xtitle")[0]


def test_the_selection_covers_no_table(open_in_each, globe):
    reader = open_in_each(globe)
    reader.search("Sydney")
    reader.look_at(reader.part("most positive"))
    panel = reader.box("#selection")
    assert panel in reader.window() and "Melbourne" in panel.text
    assert [box for box in reader.boxes("section") if box.meets(panel)] == []


@on_each_device
def test_a_selected_point_has_a_clear_label_in_a_picture_that_is_not_covered(
    open_page, disk, genomes, device
):
    reader = open_page(disk, **device)
    reader.look_at("#part-1 .frame")
    reader.search(hub := list(genomes)[4])
    rim, tag = reader.box("#part-1 .shapelayer path"), reader.box("#part-1 .annotation")
    assert rim in reader.window() and not rim.meets(reader.box("aside"))
    assert tag.text == hub and tag in reader.box("#part-1 .frame")
    ring = max(reader.boxes("#part-1 .point"), key=lambda box: box.width)
    assert not ring.meets(tag)
    inside = {"x": tag.left + 2, "y": tag.top + 2, "width": tag.width - 4, "height": tag.height - 4}
    pixels = np.asarray(Image.open(io.BytesIO(reader.page.screenshot(clip=inside))), int)
    # Edges and their rings are orange.
    assert not ((pixels[..., 0] - pixels[..., 2] > 150) & (pixels[..., 1] < 110)).any()


def no_ticks_overlap(reader):
    for part in range(1, len(reader.boxes("section[id^=part]")) + 1):
        for axis in "xy":
            ticks = reader.boxes(f"#part-{part} .{axis}tick text")
            assert [pair for pair in combinations(ticks, 2) if pair[0].meets(pair[1])] == []
    assert len(reader.boxes(f"{reader.part('Given and estimated')} .ytick")) > 1


def test_at_any_width_ticks_stand_apart_and_marks_stand_at_their_values(open_page, globe):
    reader = open_page(globe)
    chart = reader.part("Given and estimated")
    for scheme, width in (("dark", 1280), ("light", 390)):
        reader.page.emulate_media(color_scheme=scheme)
        reader.page.set_viewport_size({"width": width, "height": 720})
        reader.settle(50)
        no_ticks_overlap(reader)
        ticks = reader.boxes(f"{chart} .xtick text")
        values = [float(box.text.replace(",", "")) for box in ticks]
        scale = np.polyfit([box.x for box in ticks], np.log(values), 1)
        (dot,) = (box for box in reader.boxes(f"{chart} .point") if "London" in box.text)
        assert np.exp(np.polyval(scale, dot.x)) == pytest.approx(55_700, rel=0.05)


def brightness(locator):
    return np.asarray(Image.open(io.BytesIO(locator.screenshot())).convert("L"), int)


def test_chart_text_stands_out_under_the_automatic_dark_mode(open_page, globe):
    reader = open_page(globe)
    session = reader.page.context.new_cdp_session(reader.page)
    session.send("Emulation.setAutoDarkModeOverride", {"enabled": True})
    reader.open(globe)
    for scheme in ("light", "dark"):
        reader.page.emulate_media(color_scheme=scheme)
        for text in ("h1", ".xtitle", ".textpoint"):
            shades = brightness(reader.page.locator(text).first)
            assert np.median(shades) < 70 and shades.max() > 170, text


def test_a_figure_is_saved_light_and_without_its_controls(open_page, disk):
    reader = open_page(disk, color_scheme="dark")
    words = " ".join(ElementTree.fromstring(reader.saved("Save as SVG")).itertext())
    assert (
        "Negative: bridges" in words and "Positive: close-knit" in words and "Color:" not in words
    )
    image = reader.saved("Save as a large PNG")
    assert struct.unpack(">I", image[16:20])[0] >= 3000
    assert Image.open(io.BytesIO(image)).convert("L").getpixel((5, 5)) == 255
