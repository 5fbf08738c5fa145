"""Kernels for shortest paths from single sources."""

from typing import NamedTuple

import numpy as np

from geomlens.core.arrays import Floats, Indices
from geomlens.core.data import Adjacency
from geomlens.core.kernel import kernel


class Search(NamedTuple):
    """Scratch arrays of one Dijkstra search, which `clear` resets in time of the search's size."""

    distance: Floats
    arrival: Indices  # The edge by which each node was reached.
    reached: Indices
    wanted_by: Indices  # The last source that asked for each node.
    heap_keys: Floats
    heap_nodes: Indices


def new_search(graph: Adjacency) -> Search:
    nodes, slots = len(graph.starts) - 1, len(graph.neighbors) + 1
    return Search(
        np.full(nodes, np.inf),
        np.empty(nodes, np.int32),
        np.empty(nodes, np.int32),
        np.full(nodes, -1, np.int32),
        np.empty(slots),
        np.empty(slots, np.int32),
    )


@kernel
def explore(graph: Adjacency, lengths: Floats, source: int, limit: float, search: Search) -> int:
    """Find the distance to every node nearer than `limit`, and return how many there are.

    `lengths` has one entry per edge, and negative ones count as zero.
    """
    return explore_wanted(graph, lengths, np.int32(source), limit, len(graph.starts), search)


@kernel
def explore_own_edges(
    graph: Adjacency, lengths: Floats, source: int, search: Search, shortest: Floats
) -> int:
    """Fill in the shortest path for each edge to a later node. Return the nodes reached."""
    limit, wanted = 0.0, 0
    for slot in range(graph.starts[source], graph.starts[source + 1]):
        if graph.neighbors[slot] > source:
            search.wanted_by[graph.neighbors[slot]] = source
            limit, wanted = max(limit, lengths[graph.edges[slot]]), wanted + 1
    count = explore_wanted(graph, lengths, np.int32(source), limit, wanted, search)
    for slot in range(graph.starts[source], graph.starts[source + 1]):
        if graph.neighbors[slot] > source:
            edge = graph.edges[slot]
            shortest[edge] = min(search.distance[graph.neighbors[slot]], max(lengths[edge], 0.0))
    return count


@kernel
def explore_wanted(
    graph: Adjacency, lengths: Floats, source: np.int32, limit: float, wanted: int, search: Search
) -> int:
    """Search up to `limit`, or until the `wanted` nodes marked for this source are settled."""
    distance, arrival, reached, wanted_by, keys, nodes = search
    distance[source] = 0.0
    reached[0] = source
    keys[0], nodes[0] = 0.0, source
    count = size = 1
    while size:
        key, node = keys[0], nodes[0]
        size -= 1
        hole, child = 0, 1
        while child < size:
            child += child + 1 < size and keys[child + 1] < keys[child]
            if keys[child] >= keys[size]:
                break
            keys[hole], nodes[hole] = keys[child], nodes[child]
            hole, child = child, 2 * child + 1
        keys[hole], nodes[hole] = keys[size], nodes[size]
        if key > distance[node]:
            continue
        wanted -= wanted_by[node] == source
        if wanted == 0:
            break
        for slot in range(graph.starts[node], graph.starts[node + 1]):
            neighbor, edge = graph.neighbors[slot], graph.edges[slot]
            length = key + max(lengths[edge], 0.0)
            if length < limit and length < distance[neighbor]:
                if distance[neighbor] == np.inf:
                    reached[count] = neighbor
                    count += 1
                distance[neighbor], arrival[neighbor] = length, edge
                hole = size
                size += 1
                while hole and keys[(hole - 1) // 2] > length:
                    keys[hole], nodes[hole] = keys[(hole - 1) // 2], nodes[(hole - 1) // 2]
                    hole = (hole - 1) // 2
                keys[hole], nodes[hole] = length, neighbor
    return count


@kernel
def clear(search: Search, count: int) -> None:
    """Undo a search that reached `count` nodes."""
    for place in range(count):
        search.distance[search.reached[place]] = np.inf


@kernel
def length_rows(
    graph: Adjacency, lengths: Floats, sources: Indices, search: Search, rows: Floats
) -> None:
    """Fill one row of shortest-path lengths per source."""
    for row in range(len(sources)):
        count = explore(graph, lengths, sources[row], np.inf, search)
        for node in range(rows.shape[1]):
            rows[row, node] = search.distance[node]
        clear(search, count)


@kernel
def hop_rows(graph: Adjacency, sources: Indices, rows: Floats) -> None:
    """Fill one row of hop counts per source. `rows` starts at infinity."""
    queue = np.empty(rows.shape[1], np.int32)
    for row in range(len(sources)):
        hops = rows[row]
        hops[sources[row]] = 0.0
        queue[0] = sources[row]
        head, tail = 0, 1
        while head < tail:
            node = queue[head]
            head += 1
            for slot in range(graph.starts[node], graph.starts[node + 1]):
                neighbor = graph.neighbors[slot]
                if hops[neighbor] == np.inf:
                    hops[neighbor] = hops[node] + 1.0
                    queue[tail] = neighbor
                    tail += 1


@kernel
def shorten_edges(
    graph: Adjacency, lengths: Floats, first: int, last: int, search: Search, shortest: Floats
) -> None:
    """Give each edge from a node in this range to a later one the length of its shortest path."""
    for source in range(first, last):
        clear(search, explore_own_edges(graph, lengths, source, search, shortest))
