"""Building graphs, and their components and shortest paths."""

from dataclasses import replace
from functools import partial
from itertools import compress, takewhile

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from geomlens.core.arrays import Flags, Floats, Indices
from geomlens.core.bits import WORD
from geomlens.core.data import Adjacency, Graph, Names, adjacency, entries_of
from geomlens.paths.all_distances import kept_table
from geomlens.paths.bit_parallel_bfs import hop_columns
from geomlens.paths.dijkstra import explore_wanted, hop_rows, length_rows, shorten_edges
from geomlens.paths.frontier import new_search
from geomlens.paths.reordering import Packed, packed
from geomlens.runtime.run import Run, blocks

_SOURCES_PER_BLOCK, _EDGES_PER_BLOCK = 16, 2**21
_FORKS_PER_BLOCK = 1e8
_MOST_NODES_IN_CACHE = 50_000
# Searches from 64 scattered sources share their steps only in a small world.
_MOST_WAVE_NODES, _MOST_WAVE_HOPS = 32_000, 24


def graph_of_pairs(
    names: Names,
    first: NDArray[np.integer],
    second: NDArray[np.integer],
    lengths: Floats | None = None,
) -> Graph:
    """The graph on pairs of different nodes, which may come twice with the same length."""
    low, high = np.minimum(first, second), np.maximum(first, second)
    keys = low.astype(np.int64) * len(names) + high
    # np.unique sorts stably, which takes three times as long.
    order = np.argsort(keys)
    kept = np.minimum.reduceat(order, np.flatnonzero(np.diff(keys[order], prepend=-1)))
    return Graph(
        names=names,
        sources=low[kept].astype(np.int32),
        targets=high[kept].astype(np.int32),
        lengths=None if lengths is None else lengths[kept],
    )


def component_labels(graph: Graph) -> Indices:
    """Each node's component, numbered from 0 in order of first appearance."""
    return pair_components(len(graph), graph.sources, graph.targets)


def pair_components(nodes: int, first: Indices, second: Indices) -> Indices:
    """The `component_labels` of the graph of these pairs."""
    links = coo_array((np.ones(len(first), np.int8), (first, second)), shape=(nodes, nodes))
    return connected_components(links, directed=False)[1]


def subgraph(graph: Graph, kept: Flags) -> Graph:
    """The graph on the `kept` nodes, in their order."""
    number = (np.cumsum(kept) - 1).astype(np.int32)
    edges = kept[graph.sources] & kept[graph.targets]
    return replace(
        graph,
        names=chosen(graph.names, kept),
        sources=number[graph.sources[edges]],
        targets=number[graph.targets[edges]],
        lengths=None if graph.lengths is None else graph.lengths[edges],
        values=None if graph.values is None else graph.values[edges],
        directions=None if graph.directions is None else graph.directions[edges],
        rows=graph.rows and graph.rows.among(kept),
    )


def chosen(names: Names, kept: Flags) -> Names:
    return tuple(compress(names, kept.tolist()))


def path_rows(graph: Graph, sources: Indices, run: Run) -> Floats:
    """Shortest-path distances from each source to every node.

    These stay on this machine: sending a whole row takes longer than finding it.
    """
    if (table := kept_table(graph)) is not None:
        return table[sources].astype(np.float64, copy=False)
    rows = np.empty((len(sources), len(graph)))
    links, lengths, place = adjacency(graph), entries_of(graph), None
    if len(graph) > _MOST_NODES_IN_CACHE:
        links, lengths, place = packed(graph)
        sources = place[sources]

    def fill(block: slice) -> None:
        _fill_rows(links, lengths, sources[block], rows[block])
        if place is not None:
            for row in rows[block]:
                row[:] = row[place]

    run.map(fill, _source_blocks(graph, len(sources)))
    return rows


def paths_between(graph: Graph, nodes: Indices, run: Run, least: int | None = None) -> Floats:
    """Shortest-path distances among these nodes. Each thread holds only a few whole rows.

    If a `least` number will do, they are among as many of the first nodes as there is time for.
    """
    if (table := kept_table(graph)) is not None:
        return table[np.ix_(nodes, nodes)].astype(np.float64, copy=False)
    parts = _source_blocks(graph, len(nodes))
    found = run.spread(partial(_rows_between, nodes, least or len(nodes)), packed(graph), parts)
    rows = np.concatenate(list(takewhile(len, found)))
    return rows[:, : len(rows)]


def _rows_between(nodes: Indices, least: int, graph: Packed, block: slice, run: Run) -> Floats:
    if block.start >= least and run.overdue:
        return np.empty((0, len(nodes)))
    places = graph.place[nodes]
    rows = np.empty((len(places[block]), len(graph.place)))
    _fill_rows(graph.links, graph.lengths, places[block], rows)
    return rows[:, places]


def _fill_rows(links: Adjacency, lengths: Floats, sources: Indices, rows: Floats) -> None:
    if len(lengths):
        length_rows(links, lengths, sources, new_search(links), rows)
        return
    alone = 1 if len(sources) > _SOURCES_PER_BLOCK else len(sources)
    rows[:alone] = np.inf
    hop_rows(links, sources[:alone], rows[:alone])
    if alone < len(sources) and rows[0].max() <= _MOST_WAVE_HOPS:
        rows[alone:] = hop_columns(links, sources[alone:]).T
    else:
        rows[alone:] = np.inf
        hop_rows(links, sources[alone:], rows[alone:])


def _source_blocks(graph: Graph, count: int) -> list[slice]:
    """On a large graph a few rows are worth sharing out, and many would hold up Ctrl-C."""
    if graph.lengths is None and len(graph) <= _MOST_WAVE_NODES and count >= WORD:
        return blocks(count, -(-count // -(-count // WORD)))
    size = min(max(_EDGES_PER_BLOCK // max(len(graph.sources), 1), 1), _SOURCES_PER_BLOCK)
    return blocks(count, size)


def edge_closure(graph: Graph, lengths: Floats, run: Run) -> Floats:
    """The shortest path between the ends of each edge, with negative lengths as zero."""
    links, shortest = adjacency(graph), np.empty(len(lengths))

    def fill(nodes: slice) -> None:
        shorten_edges(links, lengths, nodes.start, nodes.stop, new_search(links), shortest)

    run.each("Finding shortest paths", fill, node_blocks(graph))
    return shortest


def node_blocks(graph: Graph) -> list[slice]:
    """Blocks of nodes that are large enough to pay for scratch arrays of the graph's size.

    A search reads the edges of all of a node's neighbors, so a dense graph gets smaller blocks.
    """
    forks = (2 * len(graph.sources) / max(len(graph), 1)) ** 2
    size = min(max(len(graph) // 64, 64), int(_FORKS_PER_BLOCK / max(forks, 1)) + 1)
    return blocks(len(graph), size)


def shortest_path(
    graph: Graph, lengths: Floats, start: int, end: int
) -> tuple[list[int], list[int]]:
    """The nodes and the edges of a shortest path between two connected nodes."""
    search = new_search(adjacency(graph))
    explore_wanted(adjacency(graph), lengths, np.int32(end), np.inf, len(graph) + 1, search)
    nodes, edges = [start], []
    while nodes[-1] != end:
        edges.append(int(search.arrival[nodes[-1]]))
        nodes.append(int(graph.sources[edges[-1]]) + int(graph.targets[edges[-1]]) - nodes[-1])
    return nodes, edges
