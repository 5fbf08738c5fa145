import json

import networkx as nx
import numpy as np
import pytest
from scipy.spatial.distance import cdist

from geomlens.core.data import Distances
from geomlens.core.errors import GeomlensWarning, InputError
from geomlens.embedding import pivots
from geomlens.embedding.embed import embed

pytestmark = pytest.mark.filterwarnings("ignore:The distances are not a metric")


def textbook(coordinates, curvature):
    if curvature == 0:
        return cdist(coordinates, coordinates)
    if curvature > 0:
        arcs = np.arccos(np.clip(coordinates @ coordinates.T, -1, 1))
    else:
        time, rest = coordinates[:, 0], coordinates[:, 1:]
        arcs = np.arccosh(np.maximum(np.outer(time, time) - rest @ rest.T, 1))
    return arcs / np.sqrt(abs(curvature)) * (1 - np.eye(len(arcs)))


def sample(size, curvature, dim=2):
    points = np.random.default_rng(size).normal(size=(size, dim + (curvature > 0)))
    if curvature > 0:
        points /= np.linalg.norm(points, axis=1, keepdims=True)
    elif curvature < 0:
        points = np.column_stack([np.sqrt(1 + 9 * (points**2).sum(axis=1)), 3 * points])
    return textbook(points, curvature)


def as_distances(matrix):
    return Distances(names=tuple(range(len(matrix))), matrix=np.array(matrix, float))


@pytest.mark.parametrize("size", [40, 520])
@pytest.mark.parametrize(("space", "curvature"), [("E2", 0), ("S2", 0.04), ("H2", -4)])
def test_auto_recovers_the_space_that_the_distances_came_from(size, space, curvature):
    distances = sample(size, curvature)
    result = embed(distances)
    assert result.space == space
    assert result.curvatures == pytest.approx((curvature,), rel=1e-4)
    np.testing.assert_allclose(
        textbook(result.coordinates, *result.curvatures), distances, atol=1e-3
    )


@pytest.mark.parametrize("space", ["E3", "S3", "H3"])
def test_reported_figures_follow_from_the_coordinates(space):
    graph = nx.karate_club_graph()
    graph = nx.Graph(list(graph.edges))
    result = embed(graph, space=space)
    given = nx.floyd_warshall_numpy(graph, result.names)
    fitted = textbook(result.coordinates, *result.curvatures)
    np.testing.assert_allclose(result.pairwise(), fitted, atol=1e-6)
    assert result.distortion == pytest.approx(
        np.abs(fitted[given > 0] / given[given > 0] - 1).mean()
    )
    assert result.coordinates.shape == (34, 3 if space == "E3" else 4)
    assert tuple(result.to_frame().index) == result.names
    assert json.loads(json.dumps(result.to_dict()))["space"] == space
    assert space in str(result).splitlines()[0]


def test_poincare_coordinates_give_the_same_distances():
    result = embed(nx.balanced_tree(3, 3), space="H", dim=3)
    ball = result.to_poincare()
    room = 1 - (ball**2).sum(axis=1)
    arcs = np.arccosh(1 + 2 * cdist(ball, ball) ** 2 / np.outer(room, room))
    np.testing.assert_allclose(arcs / np.sqrt(-result.curvatures[0]), result.pairwise(), atol=1e-6)
    with pytest.raises(InputError, match="hyperbolic"):
        embed(nx.path_graph(3)).to_poincare()


def test_threads_do_not_change_the_result():
    tree = nx.random_labeled_tree(1100, seed=0)
    one, three = (embed(tree, space="H2", threads=threads) for threads in (1, 3))
    np.testing.assert_array_equal(one.coordinates, three.coordinates)
    assert one.to_dict() == three.to_dict()


@pytest.mark.parametrize("unit", [1e-6, 1e6])
def test_the_unit_changes_only_the_scale(unit):
    distances = sample(40, -1, dim=4)
    plain, scaled = embed(distances), embed(distances * unit)
    np.testing.assert_allclose(scaled.pairwise(), plain.pairwise() * unit, rtol=1e-9)


def test_a_sample_of_pivots_places_every_point(monkeypatch):
    monkeypatch.setattr(pivots, "_TABLE_ENTRIES", 1)
    monkeypatch.setattr("geomlens.core.run._ENTRIES_PER_BLOCK", 2**14)
    result = embed(sample(600, 1), space="S2")
    assert result.distortion < 1e-4
    assert any("to 300 random points" in note for note in result.notes)


def test_points_placed_among_pivots_keep_their_distances_to_each_other(monkeypatch):
    tree = nx.barabasi_albert_graph(3000, 1, seed=0)
    monkeypatch.setattr(pivots, "_TABLE_ENTRIES", 1)
    one, two = (embed(tree, space="H2", threads=threads) for threads in (1, 2))
    assert one.distortion < 0.11
    np.testing.assert_array_equal(one.coordinates, two.coordinates)


@pytest.mark.parametrize("size", [50, 520])
def test_unknown_entries_are_predicted_and_not_fitted(size):
    distances = sample(size, 1)
    unknown = np.triu(np.random.default_rng(0).random(distances.shape) < 0.5, 1)
    result = embed(np.where(unknown | unknown.T, np.nan, distances), space="S2")
    np.testing.assert_allclose(result.pairwise(), distances, atol=1e-3)


def test_typos_leave_the_radius_alone_and_come_out_as_the_worst_pairs():
    distances = sample(50, 1)
    distances[[3, 4], [4, 3]] *= 10
    distances[[7, 9], [9, 7]] /= 10
    with pytest.warns(GeomlensWarning, match="without 2 distances"):
        result = embed(distances)
    assert result.curvatures == pytest.approx((1,), rel=1e-4)
    worst = result.worst_pairs[["source", "target"]].head(2)
    assert worst.to_numpy().tolist() == [[7, 9], [3, 4]]
    assert "worst pair is 7 and 9:" in str(result)


@pytest.mark.parametrize("space", ["auto", "S2", "H2", "E5"])
@pytest.mark.parametrize(
    "matrix",
    [
        [[0, 3], [3, 0]],
        [[0, 3, 4], [3, 0, 5], [4, 5, 0]],
        [[0, 0, 2], [0, 0, 2], [2, 2, 0]],
        np.abs(np.subtract.outer(*[np.arange(20.0) // 2] * 2)),
    ],
    ids=["two", "three", "duplicate", "doubled path"],
)
def test_degenerate_inputs_embed_almost_exactly(matrix, space):
    result = embed(as_distances(matrix), space=space)
    np.testing.assert_allclose(result.pairwise(), matrix, atol=1e-3)


@pytest.mark.parametrize(
    "graph",
    [nx.star_graph(30), nx.complete_graph(12), nx.balanced_tree(2, 6), nx.lollipop_graph(5, 80)],
    ids=["star", "complete", "tree", "lollipop"],
)
def test_tree_like_graphs_stay_within_what_the_textbook_formula_can_read(graph):
    result = embed(graph, space="H3")
    assert result.distortion < 0.05
    fitted = textbook(result.coordinates, *result.curvatures)
    np.testing.assert_allclose(fitted, result.pairwise(), rtol=1e-4)


@pytest.mark.parametrize("side", [6, 30])
def test_no_time_still_gives_a_layout_and_says_so(side):
    with pytest.warns(GeomlensWarning, match="time limit"):
        result = embed(nx.grid_2d_graph(side, side), time_limit=0)
    assert result.distortion < 0.25


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"space": "H5xS5"}, "Products"),
        ({"space": "Q2"}, "space must be"),
        ({"space": "S0"}, "from 1 up"),
        ({"space": "S2", "dim": 3}, "disagree"),
        ({"dim": 10**6}, "at most"),
        ({"preserve": "neighbors"}, "preserve"),
        ({"seed": -1}, "seed"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        embed(nx.path_graph(3), **options)


@pytest.mark.parametrize(("space", "published"), [("E10", 0.0543), ("H10", 0.0502)])
def test_phd_distorts_less_than_published(shared, space, published):
    assert embed(shared / "data/graphs/phd.edges", space=space).distortion < published
