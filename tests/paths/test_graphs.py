import networkx as nx
import numpy as np
import pytest

import geomlens as gl
from geomlens.paths import graphs
from geomlens.paths.biconnected import split_at_cuts
from geomlens.runtime.run import Run


@pytest.mark.parametrize("seed", range(5))
def test_pieces_are_the_biconnected_components(seed):
    source = nx.gnm_random_graph(80, 70 + 10 * seed, seed=seed)
    graph = gl.read(source)
    apart, origin, starts = split_at_cuts(graph)
    pieces = sorted(sorted(piece.tolist()) for piece in np.split(origin, starts[1:-1]))
    assert pieces == sorted(map(sorted, nx.biconnected_components(source)))
    ends = np.sort([origin[apart.sources], origin[apart.targets]], axis=0)
    assert np.array_equal(ends, [graph.sources, graph.targets])


@pytest.mark.parametrize("lengths", [False, True])
def test_renumbering_a_large_graph_changes_no_distance(lengths, monkeypatch):
    monkeypatch.setattr(graphs, "_MOST_NODES_IN_CACHE", 10)
    source = nx.gnm_random_graph(200, 300, seed=0)
    if lengths:
        nx.set_edge_attributes(source, {e: 1 + sum(e) % 5 for e in source.edges}, "length")
    with Run() as run:
        rows = graphs.path_rows(gl.read(source), np.arange(0, 200, 7, dtype=np.int32), run)
    assert np.array_equal(rows, nx.floyd_warshall_numpy(source, weight="length")[::7])
