import dataclasses
import html
import math

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from plotly.colors import unlabel_rgb
from scipy.spatial.distance import pdist, squareform

import geomlens as gl
from geomlens.report.flattening import flatten
from geomlens.spaces.spaces import FLAT, HYPERBOLIC, SPHERICAL, Factor

pytestmark = pytest.mark.filterwarnings("ignore::geomlens.GeomlensWarning")
CLOUD = squareform(pdist(np.random.default_rng(0).random((60, 2))))


@pytest.fixture(scope="module")
def flowers():
    table = pd.DataFrame(np.random.default_rng(0).random((30, 2)), columns=["x", "y"])
    table.insert(0, "name", [f"p{row}" for row in range(30)])
    return gl.embed(table.assign(kind=["iris", "<b>rose", "lily"] * 10), space="E2")


def shown(figure):
    """The names of the traces of points that are on show, and their hover texts."""
    traces = [trace for trace in figure.data if trace.visible]
    return {trace.name: list(trace.hovertext) for trace in traces}


def disk_distance(first, second):
    rooms = (1 - abs(first) ** 2) * (1 - abs(second) ** 2)
    return np.arccosh(1 + 2 * abs(first - second) ** 2 / rooms)


def test_pictures_of_two_dimensions_keep_the_distances():
    plane = np.random.default_rng(0).normal(size=(12, 2))
    flat = flatten(plane, Factor(FLAT, 2))
    assert np.ptp(pdist(np.c_[flat.across, flat.up]) / pdist(plane)) < 1e-12

    sphere = np.c_[np.ones(12), plane] / np.sqrt(1 + (plane**2).sum(axis=1))[:, None]
    globe = flatten(sphere, Factor(SPHERICAL, 2))
    east, north = np.radians([globe.across, globe.up])
    drawn = np.c_[np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)]
    np.testing.assert_allclose(pdist(drawn), pdist(sphere))

    time = np.sqrt(1 + (plane**2).sum(axis=1))
    disk = flatten(np.c_[time, plane], Factor(HYPERBOLIC, 2))
    across, up = disk.geodesics(np.array([[0, 1], [2, 3]]))
    for path, (first, second) in zip(across + 1j * up, [(0, 1), (2, 3)], strict=True):
        apart = np.arccosh(time[first] * time[second] - plane[first] @ plane[second])
        assert path[0] == pytest.approx(disk.across[first] + 1j * disk.up[first])
        # Only along a geodesic do the steps add up to no more than the distance.
        assert disk_distance(path[:-1], path[1:]).sum() == pytest.approx(apart, rel=1e-6)


@pytest.mark.parametrize(("norm", "metric"), [(1.0, "cityblock"), (np.inf, "chebyshev")])
def test_a_normed_plane_is_drawn_on_its_own_axes(norm, metric):
    plane = np.random.default_rng(0).normal(size=(12, 2))
    drawn = flatten(plane, Factor(FLAT, 2, norm))
    assert np.ptp(pdist(np.c_[drawn.across, drawn.up], metric) / pdist(plane, metric)) < 1e-12


def test_points_are_colored_by_their_own_columns(flowers):
    groups = shown(flowers.plot())
    assert set(groups) == {"iris", "&lt;b&gt;rose", "lily"}
    assert groups["lily"][0] == "p2<br>kind: lily"
    assert flowers.plot(color="kind").layout.updatemenus[0].buttons[-1].label == "Color: Error, %"


def test_colors_are_matched_by_name(flowers, tmp_path):
    rows = [f"p{row};{row},5" for row in reversed(range(1, 30))]
    (tmp_path / "sizes.csv").write_text("\n".join(["sample;size", *rows, "other;1"]))
    sizes = {f"p{row}": row + 0.5 for row in range(1, 30)}
    for color in (tmp_path / "sizes.csv", pd.Series(sizes, name="size")):
        with pytest.warns(gl.GeomlensWarning, match="lack 1 name, such as 'p0'"):
            groups = shown(flowers.plot(color=color))
        assert groups["no value"] == ["p0<br>size: no value"]
        assert groups[None][:2] == ["p1<br>size: 1.5", "p2<br>size: 2.5"]
    for color, message in (("knd", "has kind"), ({"q": 1}, "none of the names"), ([1], "30 names")):
        with pytest.raises(gl.InputError, match=message):
            flowers.plot(color=color)


@pytest.mark.parametrize("title", ["#SampleID", "sample-id"])
def test_qiime_metadata_keeps_its_titles(flowers, tmp_path, title):
    rows = [f"p{row}\t{'gut' if row else 'palm'}\t{row}" for row in range(30)]
    head = [f"{title}\tsite\tday", "#q2:types\tcategorical\tnumeric"]
    (tmp_path / "metadata.tsv").write_text("\r\n".join([*head, *rows]))
    assert shown(flowers.plot(color=tmp_path / "metadata.tsv"))["palm"] == ["p0<br>site: palm"]


def test_values_are_shown_as_typed(flowers, tmp_path):
    rows = [f"p{row},{2019 + row % 2},{'NA' if row else 'EU'}" for row in range(30)]
    (tmp_path / "years.csv").write_text("\n".join(["name,year,continent", *rows]))
    figure = flowers.plot(color=tmp_path / "years.csv")
    assert shown(figure)["2020"][0] == "p1<br>year: 2020"
    assert {"NA", "EU"} < {trace.name for trace in figure.data}
    assert "[0, 1]" in shown(flowers.plot(color={name: [0, 1] for name in flowers.names}))


def test_row_numbers_are_not_taken_for_names(flowers, tmp_path):
    (tmp_path / "groups.csv").write_text(",node,group\n0,2,two\n1,0,zero\n2,1,one\n")
    with pytest.raises(gl.InputError, match="counts the rows"):
        flowers.plot(color=tmp_path / "groups.csv")


def test_large_inputs_are_thinned_with_a_note(flowers, monkeypatch):
    from geomlens.report.sections import sections_of

    monkeypatch.setattr("geomlens.report.maps.MOST_POINTS", 20)
    picture = sections_of(flowers)[0]
    assert len(picture.figure["layout"]["meta"]["names"]) == 20
    assert "20 of the 30 points" in picture.text


def test_a_loaded_embedding_is_drawn_without_its_data(flowers, tmp_path):
    flowers.save(tmp_path / "fit.json")
    assert shown(gl.load_embedding(tmp_path / "fit.json").plot()) == {None: list(flowers.names)}


def test_branches_are_drawn_at_their_lengths():
    tree = gl.fit_tree(squareform(pdist(np.random.default_rng(0).random((15, 3))))).tree
    edges = tree.plot().data[0]
    drawn = np.diff(edges.x.reshape(-1, 4)[:, 1:3]).ravel()
    np.testing.assert_allclose(np.sort(drawn), np.sort(tree.lengths[tree.parents >= 0]), atol=1e-12)


def test_every_point_of_a_tree_has_a_row_that_no_branch_crosses():
    graph = nx.random_labeled_tree(200, seed=1)
    for tree in (gl.read(graph, kind="tree"), gl.read(gl.fit_tree(CLOUD).tree)):
        edges, points = tree.plot().data
        assert sorted(points.text) == sorted(map(str, tree.names))
        assert list(points.y) == list(range(len(tree)))
        (start, _, end, _), (top, bottom, _, _) = edges.x.reshape(-1, 4).T, edges.y.reshape(-1, 4).T
        for depth, row in zip(points.x, points.y, strict=True):
            passing = (np.minimum(top, bottom) <= row) & (row <= np.maximum(top, bottom))
            assert (start[passing] <= depth).all() and (end[bottom == row] <= depth).all()


def test_a_bar_has_a_title_and_says_where_it_clips():
    embedding = gl.embed(CLOUD, space="E2")
    sizes = pd.Series([*range(100, 159), 250_000], name="size")
    bar = embedding.plot(color=sizes).data[1].marker.colorbar
    assert (bar.title.text, bar.ticktext) == ("size", ("≤ 101", "130", "≥ 158"))


def test_a_word_among_numbers_is_a_class_of_its_own_and_leaves_them_a_scale(flowers, tmp_path):
    rows = [f"p{row},{7 * row if row else 'not applicable'}" for row in range(30)]
    (tmp_path / "ages.csv").write_text("\n".join(["name,age", *rows]))
    numbers, word = (t for t in flowers.plot(color=tmp_path / "ages.csv").data if t.visible)
    assert (word.name, list(numbers.marker.color)) == ("not applicable", list(range(7, 210, 7)))


def test_a_few_whole_numbers_get_colors_in_their_order(flowers):
    stages = {f"p{row}": (10, 2, 2, 1, 4)[row % 5] for row in range(30)}
    traces = [trace for trace in flowers.plot(color=stages).data if trace.visible]
    assert [trace.name for trace in traces] == ["1", "2", "4", "10"]
    greens = [unlabel_rgb(trace.marker.color)[1] for trace in traces]
    assert greens == sorted(greens)


@pytest.mark.parametrize(
    "labels",
    [["01", "1", "1.0", "x"], list(map(str, range(12))), pd.Categorical(range(12)), ["%{meta}"]],
)
def test_labels_that_look_like_numbers_stay_classes(flowers, labels):
    values = pd.Series(labels).iloc[np.arange(30) % len(labels)].set_axis(flowers.names)
    names = {html.unescape(name) for name in shown(flowers.plot(color=values))} - {"others"}
    assert names <= set(map(str, labels)) and len(names) == min(len(labels), 10)
    assert not any("%{" in name for name in shown(flowers.plot(color=values)))


def test_edges_are_colored_by_their_own_curvature_beside_a_suspect_and_a_second_component():
    near = nx.random_geometric_graph(50, 0.35, seed=1)
    for u, v, edge in near.edges(data=True):
        edge["length"] = math.dist(near.nodes[u]["pos"], near.nodes[v]["pos"])
    near.edges[list(near.edges)[3]]["length"] *= 30
    analysis = gl.analyze(nx.disjoint_union(nx.Graph([(0, 1, {"length": 1.0})]), near))
    assert len(analysis.audit.suspects) == 1
    true = analysis.ollivier.edges.set_index(["source", "target"])["curvature"]
    dots = next(t for t in analysis.plot().data if t.marker.size == 3)
    assert list(dots.marker.color) == [true[int(u), int(v)] for u, v in dots.customdata]
    assert len(dots.customdata) == len(near.edges) + 1


def test_charts_hold_the_results_own_figures():
    graph = nx.Graph(nx.karate_club_graph().edges)
    assert gl.ollivier_ricci(graph).plot().data[0].y.sum() == len(graph.edges)
    assert sum(bars.y.sum() for bars in gl.growth_score(graph).plot().data) == len(graph)
    clusters = gl.cluster([("a", "b", 3), ("b", "c", 1), ("a", "c", -2)]).plot().data[0]
    assert (list(clusters.y), clusters.hovertext) == ([2, 1], ("a<br>b", "c"))
    changes = gl.repair([[0, 1, 5], [1, 0, 1], [5, 1, 0]], p=2).plot().data[1]
    assert sorted(changes.y) == pytest.approx([2, 2, 4], abs=1e-3)
    assert len(gl.embed_tree(nx.balanced_tree(2, 3)).plot().data[1].x) == 15
    with pytest.raises(gl.InputError, match="no picture"):
        gl.inspect(graph).plot()


def test_the_figures_of_links_and_suspects_hold_the_results_own_numbers():
    from geomlens.report.sections import sections_of

    prediction = gl.predict_links(nx.les_miserables_graph(), top=7, space="H2")
    table, bars, picture = sections_of(prediction)
    assert list(bars.figure["data"][0]["x"]) == list(prediction.held_out["auc"])
    meta, path = picture.figure["layout"]["meta"], picture.figure["data"][1]["x"].reshape(7, -1)
    across = dict(zip(meta["names"], meta["across"], strict=True))
    assert path[:, 0] == pytest.approx([across[name] for name in table.table["source"]], abs=1e-4)

    dirty = CLOUD.copy()
    dirty[3, 9] = dirty[9, 3] = 10 * CLOUD[3, 9]
    dots = gl.audit(dirty).plot().data[1]
    assert (*dots.x, *dots.y) == pytest.approx((dirty[3, 9], CLOUD[3, 9]), rel=0.01)


def test_the_top_of_a_report_names_a_point_whose_row_is_in_another_unit():
    from geomlens.report.summary import summarize

    scale = np.where(np.arange(len(CLOUD)) == 16, 3.28, 1.0)
    summary = summarize(gl.analyze(CLOUD * np.outer(scale, scale)))
    assert summary.steps[0].text.startswith("Check all distances of 16:")
    assert ("Suspect points", "1") in [fact[:2] for fact in summary.facts]


def test_a_notebook_shows_names_as_text(flowers):
    page = dataclasses.replace(flowers, notes=("<img src=x>",))._repr_html_()
    assert "Embedded 30 points" in page and "&lt;img src=x&gt;" in page and "<img" not in page
