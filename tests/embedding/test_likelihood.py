import networkx as nx
import numpy as np
import pytest
from scipy.spatial.distance import pdist
from scipy.special import expit
from scipy.stats import spearmanr
from sklearn.metrics import average_precision_score, roc_auc_score
from threadpoolctl import threadpool_limits

import geomlens as gl
from geomlens.embedding.likelihood.held_out import make_folds, rank
from geomlens.embedding.likelihood.non_edges import resource_allocation, sample_non_edges
from geomlens.fitting.losses.partners import draw_partners, halvings, spatial_order
from geomlens.io.links import network_of
from geomlens.runtime.run import Run
from geomlens.spaces.spaces import parse_space

CLUSTERED = nx.powerlaw_cluster_graph(300, 4, 0.6, seed=0)


def circle_model(size, temperature):
    rng = np.random.default_rng(0)
    angles, weights = rng.uniform(0, 2 * np.pi, (size, 1)), rng.pareto(1.5, size) + 1
    pairs = np.column_stack(np.triu_indices(size, 1))
    gaps = (np.pi - np.abs(np.pi - pdist(angles))) / weights[pairs].prod(axis=1)
    graph = nx.empty_graph(size)
    linked = rng.random(len(pairs)) < 1 / (1 + (gaps / 0.008) ** (1 / temperature))
    graph.add_edges_from(pairs[linked].tolist())
    return graph


def test_every_point_has_an_expected_weight_of_one_among_a_blocks_partners():
    size, rng = 700, np.random.default_rng(0)
    order = spatial_order(rng.normal(size=(size, 3)).astype(np.float32), rng)
    masses, totals = np.append(0, np.cumsum(rng.pareto(1.2, size).clip(max=10) + 1)), np.zeros(size)
    partners, weights = np.empty(size, np.int32), np.empty(size, np.float32)
    for offset in (np.arange(1000) + 0.5) / 1000:
        count = draw_partners(order, masses, 5, np.full(halvings(size), offset), partners, weights)
        totals[partners[:count]] += weights[:count] / 1000
    assert count < size / 3
    np.testing.assert_allclose(totals, 1, atol=0.1)


def test_sampled_non_edges_stand_for_all_and_have_the_textbook_scores():
    graph, rng = gl.read(CLUSTERED), np.random.default_rng(0)
    first, second, weights = sample_non_edges(
        graph, network_of(graph), rng.permutation(300), 12_000, rng
    )
    everyone = {frozenset(row[:2]): row[2] for row in nx.resource_allocation_index(CLUSTERED)}
    scores = resource_allocation(graph, first, second)
    np.testing.assert_allclose(
        scores, [everyone[frozenset(each)] for each in zip(first, second, strict=True)], rtol=1e-6
    )
    assert weights.sum() == pytest.approx(len(everyone), rel=0.03)
    assert weights @ scores == pytest.approx(sum(everyone.values()), rel=0.03)


def test_the_figures_of_a_ranking_are_those_of_scikit_learn():
    with Run() as run:
        fold = make_folds(
            network_of(gl.read(CLUSTERED)), [parse_space("E2")], 1, np.random.default_rng(0), run
        )[0]
    scores = resource_allocation(fold.seen.graph, fold.first, fold.second)
    ranking, asked = rank([fold], [scores]), (fold.hidden, scores)
    assert ranking.auc == pytest.approx(roc_auc_score(*asked, sample_weight=fold.weights))
    assert ranking.average_precision == pytest.approx(
        average_precision_score(*asked, sample_weight=fold.weights)
    )


@pytest.mark.parametrize("temperature", [0.35, 0.6])
def test_the_radius_carries_the_degree_and_the_law_is_recovered(temperature, tmp_path):
    graph = circle_model(500, temperature)
    graph.add_edge("far", "away")
    graph.add_node("alone")
    gl.embed(graph, space="H2", preserve="links").save(tmp_path / "fit.json")
    fit = gl.load_embedding(tmp_path / "fit.json")
    assert fit.names == tuple(graph) and fit.temperature == pytest.approx(temperature, abs=0.1)
    assert spearmanr(fit.coordinates[:, 0], [graph.degree[name] for name in graph])[0] < -0.85
    beyond = fit.pairwise()[np.triu_indices(len(graph), 1)] - fit.connection_radius
    chances = expit(-np.sqrt(-fit.curvatures[0]) * beyond / (2 * fit.temperature))
    assert chances.sum() == pytest.approx(len(graph.edges), rel=0.05)


def test_the_space_is_chosen_by_hidden_edges_on_any_threads():
    graph = circle_model(200, 0.4)
    one, other = (gl.embed(graph, preserve="links", threads=threads) for threads in (1, 3))
    assert one.space == "H2" and one.candidates["auc"].is_monotonic_decreasing
    assert np.array_equal(one.coordinates, other.coordinates) and "AUC on hidden" in str(one)


@pytest.mark.parametrize("space", ["H2", "E3", "S2xC2"])
def test_a_new_node_lands_beside_its_neighbors(space):
    ring = nx.circulant_graph(120, [1, 2, 3])
    fit = gl.embed(ring, space=space, preserve="links")
    placed = fit.transform([*(("new", node) for node in range(50, 56)), ("next", "new")])
    assert placed.index.tolist() == ["new", "next"]
    assert set(np.argsort(fit.pairwise(placed)[0])[:4]) <= set(range(50, 56))
    with pytest.raises(gl.InputError, match="no distance or edge that leads"):
        fit.transform([("new", 1), ("lost", "stray")])


def test_a_fit_to_links_is_the_same_on_any_number_of_blas_threads():
    graph = nx.barabasi_albert_graph(5000, 2, seed=0)
    places = []
    for threads in (1, 2):
        with threadpool_limits(threads, "blas"):
            places.append(gl.embed(graph, space="E16", preserve="links").coordinates)
    np.testing.assert_array_equal(*places)
