import networkx as nx
import numpy as np
import pandas as pd
import pytest

import geomlens as gl
from geomlens.distances import view
from geomlens.distances.tree_view import view_tree
from geomlens.io import load
from geomlens.paths import graphs
from geomlens.runtime.run import Run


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


def test_distances_between_a_trees_points_follow_its_edges(tmp_path):
    (tmp_path / "tree.nwk").write_text("((a:1,b:2):3,c:4);")
    with Run() as run:
        found = view_tree(gl.read(tmp_path / "tree.nwk")).between(np.arange(3, dtype=np.int32), run)
    assert found.tolist() == [[0, 3, 8], [3, 0, 9], [8, 9, 0]]


def test_a_complete_largest_part_is_treated_as_if_it_stood_alone():
    part = nx.floyd_warshall_numpy(nx.cycle_graph(6))
    matrix = np.pad(part, (0, 1), constant_values=np.nan)
    matrix[6, 6] = 0
    found = gl.nearest_hyperbolic(matrix, components="largest")
    alone = gl.nearest_hyperbolic(part)
    assert found.notes[1:] == alone.notes
    assert np.array_equal(found.distances, alone.distances)


def test_a_view_says_which_distances_it_gives():
    path = [(0, 1, 2.0), (1, 2, 5.0)]
    inputs = {
        "hops": load(nx.path_graph(3)),
        "paths": load(pd.DataFrame(path, columns=["source", "target", "length"])),
        "direct": load(np.array([[0, 2, 7, 8], [2, 0, 5, 6], [7, 5, 0, 1], [8, 6, 1, 0.0]])),
    }
    with Run(threads=1) as run:
        for basis, data in inputs.items():
            assert view.view_distances(data, run).basis == basis
