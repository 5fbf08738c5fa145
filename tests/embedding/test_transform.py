import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist

from geomlens.core.errors import GeomlensWarning, InputError
from geomlens.embedding.embed import embed
from geomlens.embedding.stored import load_embedding
from model_spaces import product_distances, sample

pytestmark = pytest.mark.filterwarnings("ignore:The distances are not a metric")


@pytest.fixture(scope="module")
def plane():
    names = [f"p{number}" for number in range(30)]
    table = pd.DataFrame(sample(30, 0), names, names)
    return table, embed(table.iloc[:27, :27], space="E2")


@pytest.mark.parametrize("unit", [1, 1e-9])
@pytest.mark.parametrize(
    ("space", "distances"),
    [
        ("S2", sample(60, 1)),
        ("H2", sample(60, -1)),
        ("S2xE2", np.hypot(sample(61, 1)[:60, :60], sample(60, 0))),
    ],
    ids=["S2", "H2", "S2xE2"],
)
def test_new_points_get_even_the_distances_that_were_not_given(space, distances, unit):
    known = embed(unit * distances[:50, :50], space=space)
    given = np.where(np.arange(50) % 2, np.nan, unit * distances[50:, :50])
    placed = known.transform(given)
    everyone = np.concatenate([known.coordinates, placed])
    fitted = product_distances(everyone, space, known.curvatures) / unit
    np.testing.assert_allclose(fitted, distances, atol=0.01)
    np.testing.assert_allclose(known.pairwise(placed) / unit, fitted[50:, :50], atol=1e-6)
    assert list(placed.columns) == list(known.to_frame().columns)


def test_every_form_of_input_gives_the_same_places(plane, tmp_path):
    table, known = plane
    rows = table.iloc[27:, :8]
    pairs = rows.stack().rename_axis(["source", "target"]).reset_index(name="distance")
    rows.to_csv(tmp_path / "table.csv")
    pairs.to_csv(tmp_path / "pairs.csv", index=False)
    forms = [
        rows,
        rows.iloc[:, ::-1],
        rows.to_dict("index"),
        pairs,
        pairs.to_numpy().tolist(),
        table,
    ]
    for new in (*forms, tmp_path / "table.csv", tmp_path / "pairs.csv"):
        placed = known.transform(new)
        assert list(placed.index) == ["p27", "p28", "p29"]
        np.testing.assert_allclose(known.pairwise(placed), table.iloc[27:, :27], atol=1e-4)


@pytest.mark.parametrize("preserve", ["distances", "balanced", "neighbors"])
def test_new_nodes_go_beside_their_neighbors(preserve):
    tree = nx.balanced_tree(2, 5)
    known = embed(tree.subgraph(range(55)), space="H3", preserve=preserve)
    edges = [*tree.edges(range(55, 63)), (62, 63)]
    placed = known.transform(edges)
    np.testing.assert_array_equal(placed, known.transform(edges, threads=1))
    tree.add_edges_from(edges)
    hops = nx.floyd_warshall_numpy(tree)[np.ix_(placed.index, known.names)]
    fitted = known.pairwise(placed)
    assert np.abs(fitted / hops - 1).mean() < 2 * known.distortion + 0.02
    assert (hops[np.arange(9), fitted.argmin(axis=1)] <= 2).all()


def test_an_edge_between_new_nodes_draws_them_together():
    path, ends = embed(nx.path_graph(20), space="E2"), [("x", 0), ("y", 19)]
    with pytest.warns(GeomlensWarning, match="could not be placed well"):
        joined = path.transform([*ends, ("x", "y")])
    apart = [
        np.linalg.norm(each.loc["x"] - each.loc["y"]) for each in (path.transform(ends), joined)
    ]
    assert apart[0] == pytest.approx(21, abs=0.01) and apart[1] < 15


def test_distances_among_new_points_settle_their_mirror_images():
    points = np.array([[0, 0], [1, 0], [2, 0], [0.5, 1], [1.5, -1]])
    table = np.linalg.norm(points[:, None] - points, axis=2)
    placed = embed(table[:3, :3], space="E2").transform(
        pd.DataFrame(table).rename(str).rename(columns=str)
    )
    np.testing.assert_allclose(pdist(placed), pdist(points[3:]), atol=0.02)


def test_new_edges_mean_what_the_known_ones_did(tmp_path):
    edges = pd.DataFrame({"source": [0, 1, 2, 3], "target": [1, 2, 3, 4], "weight": [1, 2, 4, 0.5]})
    embed(edges[:2], space="E1", weights="similarity").save(tmp_path / "fit.json")
    known = load_embedding(tmp_path / "fit.json")
    assert known.pairwise(known.transform(edges[2:]))[:, 2] == pytest.approx([0.25, 2.25], abs=0.01)


def test_too_few_distances_get_a_warning(plane):
    with pytest.warns(GeomlensWarning, match="fewer than the 3"):
        placed = plane[1].transform({"new": {"p0": 0.5}})
    assert plane[1].pairwise(placed)[0, 0] == pytest.approx(0.5)


@pytest.mark.parametrize(
    ("new", "message"),
    [
        ({"new": {"nowhere": 1.0}}, "nowhere is not in the embedding"),
        ({"new": {"p0": -1.0}}, "new and p0 is -1"),
        ({"new": {"p0": "far"}}, "must be numbers"),
        ({"new": {"p0": np.nan}}, "new has no distance"),
        ({"new": 3}, "must have the form"),
        (np.ones((2, 26)), "each of the 27"),
        ([("new", "p0"), ("new", "p1")], "no lengths"),
        ([("p0", "p1", 1.0), ("p1", "p2", 1.0)], "nothing to place"),
        ([("a", "p0", 1.0), ("b", "c", 1.0)], "b has no distance"),
    ],
)
def test_bad_input_is_refused(plane, new, message):
    with pytest.raises(InputError, match=message):
        plane[1].transform(new)


@pytest.mark.filterwarnings("ignore::geomlens.GeomlensWarning")
def test_values_that_embed_ignored_and_parts_that_it_left_out_do_no_harm():
    edges = [(node // 2, node) for node in range(2, 30)] + [(100, 101)]
    grown = pd.DataFrame([*edges, (7, 30)], columns=["source", "target"]).assign(weight=40)
    result = embed(grown[:-1], space="H3", components="largest")
    placed = result.transform(grown)
    assert placed.index.tolist() == [30]
    assert result.pairwise(placed)[0, result.names.index(7)] < 2
    with pytest.raises(InputError, match="adjacency"):
        result.transform(np.eye(29)[:1])


def test_what_is_no_distance_is_refused_or_doubted():
    points = np.random.default_rng(0).random((30, 6))
    result = embed(pd.DataFrame(points), space="E6")
    with pytest.raises(InputError, match="Coordinates cannot be placed"):
        result.transform(pd.DataFrame(points[:3]))
    with pytest.warns(GeomlensWarning, match="could not be placed well"):
        result.transform(1000 * result.pairwise()[:1] + 1)


@pytest.mark.parametrize("edges", [False, True])
def test_a_place_does_not_depend_on_the_other_new_points(edges, monkeypatch):
    monkeypatch.setattr("geomlens.embedding.transform._POINTS_PER_STEP", 4)
    table = sample(270, -1) * np.random.default_rng(0).uniform(0.9, 1.1, (270, 270))
    known = embed(nx.path_graph(260) if edges else sample(270, -1)[:260, :260], space="H2")
    new = [(300 + row, 7 * row) for row in range(10)] if edges else table[260:, :260]
    np.testing.assert_allclose(known.transform(new[7:]), known.transform(new)[7:], rtol=1e-9)


@pytest.mark.parametrize("preserve", ["distances", "links"])
def test_without_time_new_nodes_are_put_by_the_known_ones_that_they_hang_from(preserve, no_grace):
    known = embed(nx.grid_2d_graph(6, 6), space="E2", preserve=preserve)
    with pytest.warns(GeomlensWarning) as said:
        placed = known.transform([("a", (0, 0)), ("b", "a"), ("c", (5, 5))], time_limit=0)
    assert placed.attrs["stopped_by"] == "time" and "the time limit" in str(said[-1].message)
    nearest = dict(zip(placed.index, known.pairwise(placed).argmin(axis=1), strict=True))
    assert [known.names[nearest[name]] for name in "abc"] == [(0, 0), (0, 0), (5, 5)]
