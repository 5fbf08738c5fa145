import networkx as nx
import numpy as np
import pytest

from geomlens.core import graphs, view
from geomlens.core.run import Run
from geomlens.io import load


@pytest.mark.parametrize("weight", [None, "length"])
def test_a_renumbered_graph_gives_the_same_distances(weight, monkeypatch):
    monkeypatch.setattr(graphs, "_MOST_NODES_IN_CACHE", 1)
    graph, rng = nx.connected_watts_strogatz_graph(60, 4, 0.3, seed=0), np.random.default_rng(0)
    if weight:
        nx.set_edge_attributes(graph, {edge: rng.random() for edge in graph.edges}, weight)
    expected = nx.floyd_warshall_numpy(graph, weight=weight)
    nodes = rng.permutation(60)[:21].astype(np.int32)
    with Run(threads=2) as run:
        distances = view.view_distances(load(graph), run)
        np.testing.assert_allclose(distances.rows(nodes, run), expected[nodes])
        np.testing.assert_allclose(distances.between(nodes, run), expected[np.ix_(nodes, nodes)])


def test_lengths_that_are_changed_in_place_are_seen():
    graph, nodes = load([(0, 1, 1.0), (1, 2, 2.0)], weights="length"), np.arange(3, dtype=np.int32)
    with Run() as run:
        before = view.view_distances(graph, run).between(nodes, run)
        graph.lengths[:] *= 10
        assert (view.view_distances(graph, run).between(nodes, run) == 10 * before).all()
