import networkx as nx
import numpy as np
import pytest

import geomlens as gl
from geomlens.paths import graphs
from geomlens.paths.all_distances import all_distances, keeping_distances, kept_table
from geomlens.paths.biconnected import split_at_cuts
from geomlens.paths.graphs import path_rows, paths_between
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


@pytest.mark.parametrize("kept", [False, True])
@pytest.mark.parametrize("shortcuts", [0.0, 0.2])
@pytest.mark.parametrize("weights", ["ignore", "length"])
def test_many_rows_at_once_agree_with_networkx(weights, shortcuts, kept):
    rng = np.random.default_rng(0)
    given = nx.connected_watts_strogatz_graph(150, 4, shortcuts, seed=0)
    nx.set_edge_attributes(given, {edge: rng.uniform(1, 2) for edge in given.edges}, "weight")
    graph = gl.read(given, weights=weights)
    expected = nx.floyd_warshall_numpy(
        given, graph.names, "weight" if weights == "length" else None
    )
    sources = rng.integers(150, size=100, dtype=np.int32)
    with Run() as run, keeping_distances(graph if kept else None, run):
        assert (kept_table(graph) is not None) == kept
        np.testing.assert_allclose(path_rows(graph, sources, run), expected[sources])
        among = expected[np.ix_(sources, sources)]
        np.testing.assert_allclose(paths_between(graph, sources, run), among)
        np.testing.assert_allclose(all_distances(graph, run), expected)
    assert kept_table(graph) is None


@pytest.mark.parametrize(
    "given", [nx.barabasi_albert_graph(600, 2, seed=0), *map(nx.path_graph, (64, 65, 127, 129))]
)
def test_tables_of_hops_agree_with_networkx_and_hold_their_sums(given):
    with Run() as run:
        table = all_distances(gl.read(given), run)
    assert np.array_equal(table + table, 2 * nx.floyd_warshall_numpy(given))
