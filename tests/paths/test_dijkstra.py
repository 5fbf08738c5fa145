from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from geomlens.core.data import adjacency
from geomlens.paths import dijkstra as searches
from geomlens.paths.dial import bucket_row, bucket_width
from geomlens.paths.frontier import new_search
from geomlens.paths.graphs import graph_of_pairs

LENGTHS = {
    "even": lambda rng, count: rng.uniform(0.5, 1.5, count),
    "spread": lambda rng, count: rng.lognormal(0, 1, count),
    "wild": lambda rng, count: rng.lognormal(0, 12, count),
    "ties and zeros": lambda rng, count: rng.integers(0, 6, count).astype(float),
    "mostly zero": lambda rng, count: 1.0 * (rng.random(count) < 0.1),
}


def with_lengths(network, kind):
    first, second = np.array(network.edges).T
    lengths = LENGTHS[kind](np.random.default_rng(0), len(first))
    return graph_of_pairs(tuple(range(len(network))), first, second, lengths)


def by_scipy(graph, sources):
    links = csr_array((graph.lengths, (graph.sources, graph.targets)), shape=(len(graph),) * 2)
    return dijkstra(links, directed=False, indices=sources)


@pytest.mark.parametrize("kind", LENGTHS)
def test_searches_that_meet_find_each_edge_s_shortest_path(kind):
    graph = with_lengths(nx.barabasi_albert_graph(700, 4, seed=1), kind)
    links, expected = adjacency(graph), by_scipy(graph, None)
    search, shortest = new_search(links), np.empty(len(graph.lengths))
    for source in range(len(graph)):
        count = searches.explore_own_edges(links, graph.lengths, source, search, shortest)
        for edge in np.flatnonzero((graph.sources == source) & (shortest < graph.lengths)):
            node, walked = graph.targets[edge], 0.0
            for _ in range(count):
                if node == source:
                    break
                step = search.arrival[node]
                node ^= graph.sources[step] ^ graph.targets[step]
                walked += graph.lengths[step]
            assert node == source and walked == pytest.approx(shortest[edge], rel=1e-12)
        searches.clear(search, count)
    np.testing.assert_allclose(shortest, expected[graph.sources, graph.targets], rtol=1e-12)


def test_searches_among_hubs_reach_a_small_part_of_the_graph():
    graph = with_lengths(nx.barabasi_albert_graph(20_000, 3, seed=1), "spread")
    links, shortest = adjacency(graph), np.empty(len(graph.lengths))
    search, reached = new_search(links), []
    for source in range(0, len(graph), 100):
        reached.append(searches.explore_own_edges(links, graph.lengths, source, search, shortest))
        searches.clear(search, reached[-1])
    assert np.mean(reached) < len(graph) / 20


@pytest.mark.parametrize("kind", LENGTHS)
@pytest.mark.parametrize("shape", ["grid", "hubs", "path"])
def test_whole_rows_are_exact_whether_or_not_buckets_suit(shape, kind):
    network = {
        "grid": lambda: nx.convert_node_labels_to_integers(nx.grid_2d_graph(50, 50)),
        "hubs": lambda: nx.barabasi_albert_graph(2500, 3, seed=1),
        "path": lambda: nx.path_graph(2500),
    }[shape]()
    network.add_node(len(network))
    graph, sources = with_lengths(network, kind), np.array([0, 2500, 1234], np.int32)
    links, rows = adjacency(graph), np.empty((3, len(graph)))
    searches.length_rows(links, graph.lengths, sources, new_search(links), rows)
    np.testing.assert_array_equal(rows, by_scipy(graph, sources))


def test_buckets_give_up_only_where_they_would_reread_much():
    graph = with_lengths(nx.convert_node_labels_to_integers(nx.grid_2d_graph(80, 80)), "spread")
    links, row = adjacency(graph), np.empty(len(graph))
    search = new_search(links)
    for width, suits in ((bucket_width(links, graph.lengths), True), (1e9, False)):
        entries = search.heap_keys, search.heap_nodes
        assert bucket_row(links, graph.lengths, np.int32(0), width, *entries, row) == suits


def test_a_repeated_edge_does_not_lead_a_search_astray():
    graph = with_lengths(nx.barabasi_albert_graph(400, 4, seed=1), "spread")
    twice = {key: np.tile(getattr(graph, key), 2) for key in ("sources", "targets", "lengths")}
    links, shortest = adjacency(replace(graph, **twice)), np.empty(2 * len(graph.lengths))
    searches.shorten_edges(links, twice["lengths"], 0, 400, new_search(links), shortest)
    np.testing.assert_allclose(shortest, by_scipy(graph, None)[twice["sources"], twice["targets"]])
