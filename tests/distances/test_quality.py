import re

import networkx as nx
import numpy as np
import pytest
from scipy.spatial.distance import cdist

from geomlens.core.data import Distances
from geomlens.distances import quality
from geomlens.distances.view import view_distances
from geomlens.io import load
from geomlens.runtime.run import Run


def measure(data, fitted):
    with Run() as run:
        view = view_distances(data, run)
        return quality.measure_quality(view, fitted.__getitem__, np.random.default_rng(0), run)


@pytest.fixture(scope="module")
def case():
    graph = nx.connected_watts_strogatz_graph(600, 4, 0.1, seed=0)
    # Whole coordinates give many ties.
    points = np.random.default_rng(0).integers(40, size=(600, 3)) + np.arange(600)[:, None]
    return graph, nx.floyd_warshall_numpy(graph), cdist(points, points, "cityblock") / 50


def test_measures_match_their_definitions(case):
    graph, given, fitted = case
    found = measure(load(graph), fitted)
    others = ~np.eye(600, dtype=bool)
    ratios = np.where(others, fitted, np.nan) / np.where(others, given, 1)
    errors = np.abs(ratios - 1)
    precisions = [
        np.mean(
            [
                np.isin(np.flatnonzero(others[a] & (fitted[a] <= fitted[a, b])), list(near)).mean()
                for b in near
            ]
        )
        for a, near in graph.adjacency()
    ]
    assert found.distortion == pytest.approx(np.nanmean(errors))
    assert found.mean_average_precision == pytest.approx(np.mean(precisions))
    assert found.additive_distortion == pytest.approx(np.abs(fitted - given).max())
    assert found.multiplicative_distortion == pytest.approx(np.nanmax(ratios) / np.nanmin(ratios))
    largest = np.sort(errors[np.triu(others)])[::-1][:20]
    np.testing.assert_allclose(found.worst_pairs["relative_error"], largest)
    np.testing.assert_allclose(errors[found.worst_pairs.source, found.worst_pairs.target], largest)
    assert list(found.worst_nodes.index) == list(np.argsort(-np.nanmean(errors, axis=1))[:20])
    assert found.notes == ()


def test_a_sampled_distortion_is_within_its_stated_error(case, monkeypatch):
    graph, _, fitted = case
    exact = measure(load(graph), fitted).distortion
    monkeypatch.setattr(quality, "_MOST_ENTRIES", 1)
    found = measure(load(graph), fitted)
    error = float(re.search(r"error is (\S+) for", found.notes[0])[1])
    assert 0 < abs(found.distortion - exact) < 3 * error < 0.1 * exact


def test_ties_count_against_the_precision():
    found = measure(load(nx.cycle_graph(5)), 1 - np.eye(5))
    assert found.mean_average_precision == pytest.approx(2 / 4)


def test_zero_and_unknown_distances_have_no_relative_error():
    given = np.array([[0, 0, 2, np.nan], [0, 0, 2, 2], [2, 2, 0, 2], [np.nan, 2, 2, 0]])
    found = measure(Distances(names=tuple("abcd"), matrix=given), 3 * (1 - np.eye(4)))
    assert (found.distortion, found.additive_distortion) == (0.5, 3)
    assert len(found.worst_pairs) == 4


@pytest.mark.parametrize("neighbors", [0, 5])
def test_an_exact_fit_keeps_every_neighbor(neighbors):
    points = np.random.default_rng(0).normal(size=(90, 2))
    with Run() as run:
        view = view_distances(load(points, neighbors=neighbors), run)
        exact = view.rows(np.arange(90, dtype=np.int32), run)
    assert measure(view.data, exact).mean_average_precision == 1


def test_with_lengths_only_a_node_that_is_truly_farther_counts_against_a_neighbor():
    rng = np.random.default_rng(0)
    graph = nx.connected_watts_strogatz_graph(60, 6, 0.2, seed=0)
    nx.set_edge_attributes(graph, {edge: rng.integers(1, 9) for edge in graph.edges}, "weight")
    given = nx.floyd_warshall_numpy(graph)
    fitted = np.round(given * rng.uniform(0.5, 1.5, given.shape))

    def precision(a, b):
        inside = set(np.flatnonzero(fitted[a] <= fitted[a, b]))
        hits = len(inside & set(graph[a]))
        return hits / (hits + sum(given[a, c] > given[a, b] for c in inside - set(graph[a])))

    expected = np.mean([np.mean([precision(a, b) for b in graph[a]]) for a in graph])
    found = measure(load(graph, weights="length"), fitted)
    assert found.mean_average_precision == pytest.approx(expected)
