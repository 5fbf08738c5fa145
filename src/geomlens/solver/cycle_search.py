"""The kernel of the cycle oracle."""

import numpy as np

from geomlens.core.arrays import Floats, Indices, Offsets
from geomlens.core.data import Adjacency
from geomlens.core.kernel import kernel
from geomlens.paths.dijkstra import clear, explore_own_edges
from geomlens.paths.frontier import Frontier

_MIX = 0x5851F42D4C957F2D


@kernel
def violated_cycles(
    graph: Adjacency,
    other_end: Indices,
    x: Floats,
    sources: Indices,
    least: float,
    search: Frontier,
    shortest: Floats,
) -> tuple[Offsets, Indices, Indices, int]:
    """Close each edge from a source to a later node with its shortest path, if that is shorter.

    Fills those edges' entries of `shortest`. Returns the cycles' keys, lengths and edges, and the
    number of nodes reached. ``other_end[e] ^ node`` is the far end of edge e.
    """
    edges = 0
    for source in sources:
        edges += graph.starts[source + 1] - graph.starts[source]
    keys, lengths = np.empty(edges, np.int64), np.empty(edges, np.int32)
    columns = np.empty(edges + len(graph.starts), np.int32)
    rows = entries = work = 0
    for source in sources:
        reached = explore_own_edges(graph, x, source, search, shortest)
        work += reached
        for slot in range(graph.starts[source], graph.starts[source + 1]):
            node, long = graph.neighbors[slot], graph.edges[slot]
            if node < source or x[long] - shortest[long] <= least:
                continue
            if entries + reached > len(columns):
                columns = _doubled(columns)
            first = entries
            columns[entries] = long
            entries += 1
            while node != source:
                edge = search.arrival[node]
                columns[entries] = edge
                entries += 1
                node ^= other_end[edge]
            keys[rows] = _key(columns, first, entries)
            lengths[rows] = entries - first
            rows += 1
        clear(search, reached)
    return keys[:rows], lengths[:rows], columns[:entries], work


@kernel
def cycle_keys(starts: Indices, columns: Indices) -> Offsets:
    keys = np.empty(len(starts) - 1, np.int64)
    for row in range(len(keys)):
        keys[row] = _key(columns, starts[row], starts[row + 1])
    return keys


@kernel
def _key(columns: Indices, first: int, last: int) -> np.int64:
    """The long edge, above a hash of the path."""
    digest = 0
    for entry in range(first + 1, last):
        digest = (digest + columns[entry] + 1) * _MIX
    return np.int64((np.int64(columns[first]) << 32) | ((digest >> 32) & 0xFFFFFFFF))


@kernel
def _doubled(entries: Indices) -> Indices:
    larger = np.empty(2 * len(entries), np.int32)
    for place in range(len(entries)):
        larger[place] = entries[place]
    return larger
