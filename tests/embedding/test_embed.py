import json

import networkx as nx
import numpy as np
import pytest

from geomlens.core.data import Distances
from geomlens.core.errors import GeomlensWarning, InputError
from geomlens.embedding import pivots
from geomlens.embedding.embed import embed
from model_spaces import ball_distances, circle, product_distances, sample, textbook

pytestmark = pytest.mark.filterwarnings("ignore:The distances are not a metric")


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


@pytest.mark.parametrize("space", ["E3", "S3", "H3", "H2xS1xE1", "M3", "C2xH2"])
@pytest.mark.parametrize("preserve", ["distances", "balanced", "neighbors"])
def test_reported_figures_follow_from_the_coordinates(space, preserve):
    graph = nx.karate_club_graph()
    graph = nx.Graph(list(graph.edges))
    result = embed(graph, space=space, preserve=preserve)
    given = nx.floyd_warshall_numpy(graph, result.names)
    fitted = product_distances(result.coordinates, space, result.curvatures)
    np.testing.assert_allclose(result.pairwise(), fitted, atol=1e-6)
    assert result.distortion == pytest.approx(
        np.abs(fitted[given > 0] / given[given > 0] - 1).mean()
    )
    assert result.to_frame().columns.is_unique
    assert tuple(result.to_frame().index) == result.names
    assert json.loads(json.dumps(result.to_dict()))["space"] == space
    assert space in str(result).splitlines()[0]


def test_poincare_coordinates_give_the_same_distances():
    result = embed(nx.balanced_tree(3, 3), space="H", dim=3)
    in_ball = ball_distances(result.to_poincare(), *result.curvatures)
    np.testing.assert_allclose(in_ball, result.pairwise(), atol=1e-6)
    np.testing.assert_array_equal(result.to_hyperboloid(), result.coordinates)
    with pytest.raises(InputError, match="hyperbolic"):
        embed(nx.path_graph(3)).to_poincare()


def test_each_factor_of_a_product_converts_to_its_usual_form():
    result = embed(np.hypot(sample(40, 1)[:39, :39], sample(39, -1)), space="S2xH2")
    latitude, longitude = np.radians(result.to_latlon().to_numpy().T)
    haversines = (
        np.sin((latitude[:, None] - latitude) / 2) ** 2
        + np.outer(np.cos(latitude), np.cos(latitude))
        * np.sin((longitude[:, None] - longitude) / 2) ** 2
    )
    on_sphere = 2 * np.arcsin(np.sqrt(haversines)) / np.sqrt(result.curvatures[0])
    in_ball = ball_distances(result.to_poincare(factor=1), result.curvatures[1])
    np.testing.assert_allclose(np.hypot(on_sphere, in_ball), result.pairwise(), atol=1e-6)
    with pytest.raises(InputError, match="is a product"):
        result.to_poincare()
    with pytest.raises(InputError, match="Factor 0"):
        result.to_hyperboloid(factor=0)


@pytest.mark.parametrize(
    ("space", "curvatures", "distances"),
    [
        ("S1xS1", [0.25, 1], np.hypot(circle(80, 1, 0), circle(80, 2, 1))),
        ("S2xH2", [-1, 1], np.hypot(sample(81, 1)[:80, :80], sample(80, -1))),
        ("H3", [-1], sample(80, -1, dim=3)),
    ],
    ids=["torus", "S2xH2", "H3"],
)
def test_the_search_recovers_space_dimension_and_curvatures(space, curvatures, distances):
    result = embed(distances, dim="auto")
    assert result.space == result.candidates["space"][0] == space
    assert sorted(result.curvatures) == pytest.approx(curvatures, rel=0.01)
    assert result.candidates["space"][1] in str(result).splitlines()[-1]


def test_a_product_must_earn_its_place():
    noise = np.triu(np.random.default_rng(0).normal(1, 0.02, (60, 60)), 1)
    result = embed(sample(60, 0, dim=3) * (noise + noise.T), dim=3)
    assert result.space == "E3" and result.candidates["space"].str.contains("x").any()
    assert embed(np.hypot(circle(40, 1, 0), circle(40, 1, 1)), space="single").space == "S2"


def test_each_loss_keeps_what_it_names():
    graph = nx.connected_watts_strogatz_graph(520, 4, 0.1, seed=0)
    plain, balanced, neighborly = (
        embed(graph, space="E6", preserve=preserve)
        for preserve in ("distances", "balanced", "neighbors")
    )
    assert plain.distortion < balanced.distortion < 1.15 * plain.distortion < neighborly.distortion
    assert plain.mean_average_precision < 0.97 < 0.99 < balanced.mean_average_precision
    assert neighborly.mean_average_precision > 0.99


@pytest.mark.parametrize("size", [40, 520])
def test_a_heavy_pair_is_kept_and_a_weightless_one_is_ignored(size):
    distances = sample(size, 0, dim=5)
    source, target, given = embed(distances, space="E2").worst_pairs.iloc[0, :3]
    pair = int(source), int(target)
    heavy = embed(distances, space="E2", pair_weights={pair: 1e4})
    assert heavy.pairwise()[pair] == pytest.approx(given, rel=0.05)

    flat, weights = sample(size, 0), np.ones((size, size))
    wrong = flat.copy()
    wrong[0, 9:] = wrong[9:, 0] = 1.05 * flat[0, 9:]
    weights[0, 9:] = weights[9:, 0] = 0
    fitted = embed(wrong, space="E2", pair_weights=weights).pairwise()
    np.testing.assert_allclose(fitted, flat, atol=5e-3)


@pytest.mark.parametrize("preserve", ["distances", "balanced", "neighbors"])
def test_threads_do_not_change_the_result(preserve, monkeypatch):
    monkeypatch.setattr(pivots, "_PIVOT_PAIRS", 0)
    monkeypatch.setattr(pivots, "_LEAST_PIVOT_UPDATES", 2000)
    monkeypatch.setattr(pivots, "_NUDGED_UPDATES", 1000)
    monkeypatch.setattr("geomlens.embedding.keep_neighbors._EPOCHS", 60)
    tree = nx.random_labeled_tree(1900, seed=0)
    one, three = (embed(tree, space="H2", preserve=preserve, threads=count) for count in (1, 3))
    np.testing.assert_array_equal(one.coordinates, three.coordinates)
    assert one.to_dict() == three.to_dict()


@pytest.mark.parametrize("unit", [1e-6, 1e6])
def test_the_unit_changes_only_the_scale(unit):
    distances = sample(40, -1, dim=4)
    plain, scaled = embed(distances), embed(distances * unit)
    np.testing.assert_allclose(scaled.pairwise(), plain.pairwise() * unit, rtol=1e-9)


def test_a_sample_of_pivots_places_every_point(monkeypatch):
    monkeypatch.setattr(pivots, "TABLE_ENTRIES", 1)
    monkeypatch.setattr("geomlens.runtime.run._ENTRIES_PER_BLOCK", 2**14)
    result = embed(sample(600, 1), space="S2")
    assert result.distortion < 1e-4
    assert any("to 300 random points" in note for note in result.notes)


def test_points_placed_among_pivots_keep_their_distances_to_each_other(monkeypatch):
    tree = nx.barabasi_albert_graph(3000, 1, seed=0)
    monkeypatch.setattr(pivots, "TABLE_ENTRIES", 1)
    one, two = (embed(tree, space="H2", threads=threads) for threads in (1, 2))
    assert one.distortion < 0.11
    np.testing.assert_array_equal(one.coordinates, two.coordinates)


@pytest.mark.parametrize("size", [50, 520])
def test_unknown_entries_are_predicted_and_not_fitted(size):
    distances = sample(size, 1)
    unknown = np.triu(np.random.default_rng(0).random(distances.shape) < 0.5, 1)
    result = embed(np.where(unknown | unknown.T, np.nan, distances), space="S2")
    np.testing.assert_allclose(result.pairwise(), distances, atol=1e-3)


def test_typos_leave_the_radius_alone_and_do_not_count_as_distortion():
    distances = sample(50, 1)
    distances[[3, 4], [4, 3]] *= 10
    distances[[7, 9], [9, 7]] /= 10
    with pytest.warns(GeomlensWarning, match="without 2 distances"):
        result = embed(distances)
    assert result.curvatures == pytest.approx((1,), rel=1e-4)
    assert result.distortion < 1e-4


@pytest.mark.parametrize("space", ["auto", "S2", "H2", "E5", "H2xS2"])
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


@pytest.mark.parametrize("size", [30, 520])
def test_distances_over_ten_orders_of_magnitude_are_kept(size):
    spiral = np.logspace(-10, 0, size) * np.exp(2.4j * np.arange(size))
    assert embed(np.abs(spiral[:, None] - spiral)).distortion < 1e-3


def test_distances_too_short_to_keep_get_a_warning():
    line = np.array([0, 1e-30, 1, 2])
    with pytest.warns(GeomlensWarning, match="shortest distances are lost"):
        embed(np.abs(line[:, None] - line), space="E1")


@pytest.mark.filterwarnings("ignore:The shortest distances are lost")
@pytest.mark.parametrize("preserve", ["balanced", "neighbors"])
@pytest.mark.parametrize("space", ["E2", "H2xS2"])
def test_neighbor_losses_stay_finite_on_degenerate_inputs(preserve, space):
    line = np.append(0, np.logspace(-10, 0, 11))
    twins = np.arange(20.0) // 2
    matrices = [[[0, 3], [3, 0]], *(np.abs(np.subtract.outer(x, x)) for x in (line, twins))]
    for data in (*map(as_distances, matrices), nx.complete_graph(5), nx.lollipop_graph(5, 80)):
        result = embed(data, space=space, preserve=preserve)
        assert np.isfinite(result.coordinates).all() and result.distortion < np.inf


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
        ({"space": "H5xS"}, "space must be"),
        ({"space": "H5xS5", "dim": "auto"}, "disagree"),
        ({"dim": "best"}, "or 'auto'"),
        ({"pair_weights": {(0, 2): -1}}, "not negative"),
        ({"pair_weights": {(0, 7): 2}}, "not in the data"),
        ({"pair_weights": {(0, 1): 0, (0, 2): 0}}, "every distance of 0"),
        ({"pair_weights": 2, "preserve": "neighbors"}, "weigh distances"),
        ({"space": "Q2"}, "space must be"),
        ({"space": "S0"}, "from 1 up"),
        ({"space": "S2", "dim": 3}, "disagree"),
        ({"dim": 10**6}, "at most"),
        ({"preserve": "angles"}, "preserve"),
        ({"seed": -1}, "seed"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        embed(nx.path_graph(3), **options)


@pytest.mark.parametrize(("space", "published"), [("E10", 0.0543), ("H10", 0.0502)])
def test_phd_distorts_less_than_published(shared, space, published):
    assert embed(shared / "data/graphs/phd.edges", space=space).distortion < published


def test_balanced_beats_both_published_figures_on_phd(shared):
    result = embed(shared / "data/graphs/phd.edges", space="H10", preserve="balanced")
    assert result.distortion < 0.0502 and result.mean_average_precision > 0.931


@pytest.mark.filterwarnings("ignore:The distances are not a metric")
def test_entries_of_weight_zero_count_as_unknown():
    points = np.random.default_rng(0).random((40, 2))
    true = np.linalg.norm(points[:, None] - points, axis=2)
    ignored = np.triu(np.random.default_rng(1).random((40, 40)) < 0.2, 1)
    ignored |= ignored.T
    result = embed(np.where(ignored, 500, true), space="E2", pair_weights=1.0 - ignored)
    np.testing.assert_allclose(result.pairwise(), true, atol=1e-4)


def test_a_hub_does_not_spoil_the_neighborhoods():
    graph = nx.powerlaw_cluster_graph(200, 2, 0.8, seed=0)
    graph.add_edges_from((200, node) for node in range(200))
    assert embed(graph, space="H10", preserve="neighbors").mean_average_precision > 0.97
