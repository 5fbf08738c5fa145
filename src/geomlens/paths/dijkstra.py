"""Kernels for shortest paths from single sources."""

import numpy as np

from geomlens.core.arrays import Floats, Indices
from geomlens.core.data import Adjacency
from geomlens.core.kernel import kernel
from geomlens.paths.dial import bucket_row, bucket_width
from geomlens.paths.frontier import Frontier, go_on, join, meet, start

# In slots: most searches in a graph without short cuts end within this.
_FIRST_BUDGET = 512
# In a smaller graph the heap stays short.
_LEAST_BUCKETED_NODES = 2000


@kernel
def explore_own_edges(
    graph: Adjacency, lengths: Floats, source: int, search: Frontier, shortest: Floats
) -> int:
    """Fill in the shortest path for each edge to a later node. Return the nodes reached."""
    first, last = graph.starts[source], graph.starts[source + 1]
    limit, wanted = 0.0, int(np.int64(0))
    for slot in range(first, last):
        if graph.neighbors[slot] > source:
            search.wanted_by[graph.neighbors[slot]] = source
            limit, wanted = max(limit, lengths[graph.edges[slot]]), wanted + 1
    around = graph.neighbors[first:last]
    count = explore_both_ways(graph, lengths, np.int32(source), limit, around, wanted, search)
    for slot in range(first, last):
        if graph.neighbors[slot] > source:
            edge = graph.edges[slot]
            shortest[edge] = min(search.distance[graph.neighbors[slot]], max(lengths[edge], 0.0))
    return count


@kernel
def explore_wanted(
    graph: Adjacency, lengths: Floats, source: np.int32, limit: float, wanted: int, search: Frontier
) -> int:
    """Search up to `limit`, or until the `wanted` nodes marked for this source are settled.

    Returns the nodes reached. `lengths` has one entry per edge, and negative ones count as zero.
    """
    count = start(search, source)
    return go_on(graph, lengths, source, limit, wanted, search, count, count, np.inf)[0]


@kernel
def explore_both_ways(
    graph: Adjacency,
    lengths: Floats,
    source: np.int32,
    limit: float,
    among: Indices,
    wanted: int,
    search: Frontier,
) -> int:
    """As `explore_wanted`, but only the paths to the wanted nodes, all `among` these, are sure.

    Where there are hubs or short cuts, the ball that reaches a target holds most of the graph, and
    two balls that meet hold little. So each time the search has doubled, searches from the
    remaining targets may do as much work again.
    """
    count = size = start(search, source)
    # An edge adds at most one entry to the heap, which leaves this much room for joined paths.
    spare, budget, place = len(graph.neighbors) // 2, float(_FIRST_BUDGET + len(among)), 0
    while True:
        count, size, wanted = go_on(
            graph, lengths, source, limit, wanted, search, count, size, budget
        )
        while size and wanted and place < len(among):
            if search.wanted_by[among[place]] == source:
                allowed = min(int(budget / wanted), len(search.distance), spare)
                met, work = meet(graph, lengths, among[place], limit, search, allowed)
                spare -= work
                if met < 0:
                    break
                count, size = join(lengths, np.int32(met), among[place], search, count, size)
                search.wanted_by[among[place]], wanted = -1, wanted - 1
            place += 1
        if not (size and wanted):
            return count
        budget *= 2


@kernel
def clear(search: Frontier, count: int) -> None:
    """Undo a search that reached `count` nodes."""
    for place in range(count):
        search.distance[search.reached[place]] = np.inf


def length_rows(
    graph: Adjacency, lengths: Floats, sources: Indices, search: Frontier, rows: Floats
) -> None:
    """Fill one row of shortest-path lengths per source."""
    large = min(rows.shape[1], len(lengths)) >= _LEAST_BUCKETED_NODES
    width, done = bucket_width(graph, lengths) if large else 0.0, 0
    while width > 0 and done < len(sources):
        entries = search.heap_keys, search.heap_nodes
        if not bucket_row(graph, lengths, sources[done], width, *entries, rows[done]):
            break
        done += 1
    if done < len(sources):
        _heap_rows(graph, lengths, sources[done:], search, rows[done:])


@kernel
def _heap_rows(
    graph: Adjacency, lengths: Floats, sources: Indices, search: Frontier, rows: Floats
) -> None:
    for row in range(len(sources)):
        count = explore_wanted(graph, lengths, sources[row], np.inf, len(graph.starts), search)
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
    graph: Adjacency, lengths: Floats, first: int, last: int, search: Frontier, shortest: Floats
) -> None:
    """Give each edge from a node in this range to a later one the length of its shortest path."""
    for source in range(first, last):
        clear(search, explore_own_edges(graph, lengths, source, search, shortest))
