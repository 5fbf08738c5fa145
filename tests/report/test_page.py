"""What a page says, and how its search, pictures and tables answer a reader."""

import re

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist, squareform

import geomlens as gl

pytestmark = pytest.mark.filterwarnings("ignore::geomlens.GeomlensWarning")

HOSTILE = "</script><b>x"
NETWORK = nx.relabel_nodes(nx.balanced_tree(3, 4), {1: HOSTILE, 100: "Reykjavík"})
NETWORK.add_edges_from([(4, 5), (13, 14)])


def named(matrix):
    names = [f"s{point}" for point in range(len(matrix))]
    return pd.DataFrame(matrix, names, names)


@pytest.fixture(scope="module")
def network(tmp_path_factory):
    folder = tmp_path_factory.mktemp("network")
    colors = {node: f"<i>{NETWORK.degree[node]}" for node in NETWORK if node != 7}
    gl.analyze(NETWORK).save(folder, color=colors)
    return folder / "report.html"


def point_at(reader, name):
    """Move the mouse to a point, and return the text that comes up."""
    (box,) = (box for box in reader.boxes("#part-1 .point") if box.text == name)
    reader.page.mouse.move(box.x, box.y, steps=2)
    reader.settle(150)
    return reader.texts("#part-1 .hovertext")[0]


def test_search_tables_and_picture_share_one_selection_and_names_stay_text(open_page, network):
    reader = open_page(network)
    reader.search("</SCR")
    assert point_at(reader, HOSTILE) == f"{HOSTILE}color: <i>4"
    assert "Degree: 4" in reader.texts("#selection p")
    assert set(reader.texts("#selection .name")) == set(map(str, NETWORK[HOSTILE]))
    assert reader.texts("#part-1 .annotation") == [HOSTILE]
    table = reader.part("most negative")
    assert (rows := reader.texts(f"{table} tbody tr")) and all(HOSTILE in row for row in rows)
    assert reader.boxes("b, i") == []
    assert "The colors lack 1 name, such as '7'" in reader.texts("#notes")[0]

    reader.page.locator(table).get_by_role("button", name="0", exact=True).click()
    assert reader.texts("#selection h2") == ["0"]
    reader.page.get_by_label("Color").focus()
    reader.page.keyboard.press("ArrowDown")
    reader.search("2")
    assert "Ollivier curvature: -" in point_at(reader, "2")
    reader.page.keyboard.press("Escape")
    assert reader.box("#selection").height == 0
    reader.page.mouse.down()
    reader.page.mouse.up()
    assert reader.texts("#selection h2") == ["2"]
    reader.search("reykjavik")
    assert reader.texts("#selection h2") == ["Reykjavík"]
    reader.back()
    reader.settle()
    assert reader.texts("#selection h2") == ["2"]


def test_after_back_the_menu_names_the_colors_that_are_drawn(open_in_each, network, tmp_path):
    reader = open_in_each(network)
    reader.run("""() => {
      const menu = document.querySelector('select');
      menu.selectedIndex = 1;
      menu.dispatchEvent(new Event('change'));
    }""")
    reader.settle()
    assert reader.texts("#part-1 .cbtitle")[0].startswith("Ollivier curvatureNegative: ")
    (tmp_path / "away.html").write_text("Away")
    reader.go((tmp_path / "away.html").as_uri())
    reader.back()
    reader.settle(200)
    choice = reader.run("() => document.querySelector('select').selectedIndex")
    assert (choice == 1) == bool(reader.boxes("#part-1 .cbtitle"))
    assert (choice == 0) == bool(reader.boxes("#part-1 .legend"))


def test_an_audit_is_headed_by_its_finding_and_knows_its_clean_names(open_page, plotted, cities):
    renamed = {"London": HOSTILE}
    table = cities.rename(index=renamed, columns=renamed)
    reader = open_page(plotted("audit", table, index=True))
    assert reader.texts("h1") == ["6 of the 2,556 distances look wrong."]
    assert f"{HOSTILE}New York55,700" in reader.texts("tbody")[0] and reader.boxes("b") == []
    for typed, words in (("Paris", "none"), ("New York", "1")):
        reader.search(typed)
        assert reader.texts("#selection p") == [f"Suspect distances: {words}"]
        assert reader.texts("output") == [""]
    reader.search("Pariss")
    assert reader.texts("output") == ["No such name."] and reader.box("#selection").height == 0


def test_one_negative_entry_among_random_distances_gets_its_page(open_page, plotted):
    matrix = squareform(np.random.default_rng(0).exponential(size=40 * 39 // 2))
    matrix[1, 2] = matrix[2, 1] = -1
    reader = open_page(plotted("audit", named(matrix), index=True))
    assert reader.texts("h1") == ["1 of the 780 distances looks wrong."]
    assert reader.texts("tbody tr")[0].startswith("s1s2-1") and len(reader.boxes(".point")) == 1


def test_a_name_that_was_left_out_is_no_typo(open_page, plotted):
    edges = nx.to_pandas_edgelist(nx.Graph([*nx.cycle_graph("abcdef").edges, ("far", "away")]))
    reader = open_page(plotted("tree --components largest", edges))
    reader.search("away")
    assert reader.texts("#selection p") == ["In the input, but left out of this result."]


def test_the_page_of_noise_says_so_and_draws_no_conclusion(open_page, tmp_path):
    gl.analyze(squareform(1 + np.random.default_rng(0).random(60 * 59 // 2))).save(tmp_path)
    reader = open_page(tmp_path / "report.html")
    assert reader.texts("h1")[0].startswith("No geometry was found")
    assert len(reader.boxes(f"{reader.part('against chance')} tbody tr")) == 3
    words = reader.page.locator("body").inner_text()
    assert re.findall(r"radius|globe|tree|dimension is where|\bgains", words, re.IGNORECASE) == []
    for title in ("Fits by space", "Fits by dimension"):
        assert "No geometry was found" in reader.texts(f"{reader.part(title)} p")[0]


def test_samples_without_metadata_show_above_the_others(open_page, plotted):
    twins = np.repeat(np.random.default_rng(0).random((10, 2)), 3, axis=0)
    table = named(squareform(pdist(twins) + 1e-4))
    sites = pd.DataFrame({"name": table.index, "site": list("xab") * 10}).query("site != 'x'")
    sites.to_csv("sites.csv", index=False)
    reader = open_page(plotted("embed --space E2 --color sites.csv", table, index=True))
    drawn = reader.boxes("#part-1 .point")
    assert {box.text for box in drawn[-10:]} == set(table.index[::3])
    assert drawn[-1].width > drawn[0].width + 2 and "no value" in reader.texts(".legendtext")


def test_the_most_curved_edges_are_among_those_drawn(open_page, tmp_path, monkeypatch):
    for limit, value in (("MOST_POINTS", 50), ("MOST_EDGES", 20), ("_EXTREMES", 5)):
        monkeypatch.setattr(f"geomlens.report.maps.{limit}", value)
    analysis = gl.analyze(nx.Graph(nx.les_miserables_graph().edges))
    analysis.save(tmp_path)
    reader = open_page(tmp_path / "report.html")
    reader.page.get_by_label("Color").select_option(label="Color: Ollivier curvature of edges")
    reader.settle()
    dots = [box.text for box in reader.boxes("#part-1 .point") if isinstance(box.text, list)]
    edges = analysis.ollivier.edges.set_index(["source", "target"])["curvature"]
    drawn, every = sorted(edges[tuple(pair)] for pair in dots), sorted(edges)
    assert (len(drawn), drawn[:5], drawn[-5:]) == (20, every[:5], every[-5:])


def test_a_cluster_is_selected_whole_and_reviewed_in_the_given_terms(open_page, plotted):
    rows = [("hub", f"m{member}", 0.95) for member in range(108)] + [("m0", HOSTILE, 0.99)]
    rows += [("m1", HOSTILE, 0.25), ("m2", "m3", 0.3), ("x", "y", 0.9)]
    table = pd.DataFrame(rows, columns=["source", "target", "probability"])
    reader = open_page(plotted("cluster --threshold 0.5", table))
    review = reader.part("Disagreements")
    assert reader.texts(f"{review} th")[2] == "Probability"
    assert reader.texts(f"{review} tbody tr") == [f"m1{HOSTILE}0.2500joined", "m2m30.300joined"]
    reader.click("#part-1 .point")
    assert reader.texts("#selection h2") == ["Cluster 0: 110 names"]
    assert reader.texts(f"{review} .count") == ["Rows with a name in cluster 0: 2 of 2."]

    reader.search("m107")
    members = reader.page.locator(f"{reader.part('Members')} tbody tr")
    assert members.locator(".name.selected").all_inner_texts() == ["m107"]
    members.get_by_role("button", name="80 more").click()
    members.get_by_role("button", name="m60").click()
    assert members.locator(".name.selected").all_inner_texts() == ["m60"]
    assert members.locator("button.name").count() == 110
    assert "Cluster: 0" in reader.texts("#selection p")


def test_a_predicted_link_with_a_direction_is_marked_in_the_picture(open_page, plotted):
    arcs = nx.to_pandas_edgelist(nx.gnp_random_graph(30, 0.2, seed=1, directed=True))
    reader = open_page(plotted("links --directed --space E2", arcs))
    table, picture = reader.part("Predicted links"), reader.part("The data in")
    reader.click(f"{table} td.amount")
    pair = reader.texts(f"{table} tr.selected button")[:2]
    assert reader.texts(f"{picture} .annotation") == pair
    for name, role in zip(pair, (1, 2), strict=True):
        points = reader.boxes(f"{picture} .trace:nth-child({2 + role}) .point")
        (own,) = (box for box in points if box.text == name)
        assert any(own in ring for ring in reader.boxes(f"{picture} .point")[-2:])


def test_a_located_point_is_marked_in_its_picture(open_page, plotted):
    table = named(squareform(pdist(np.random.default_rng(0).random((20, 2)))))
    reader = open_page(plotted("locate --dim 2", table, index=True))
    reader.search("s7")
    assert reader.texts("#part-1 .annotation") == ["s7"]
    assert point_at(reader, "s7").count("Standard error") == 1
