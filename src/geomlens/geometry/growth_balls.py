"""Kernels that count the nodes within a radius of each node."""

import numpy as np

from geomlens.core.arrays import Floats, Offsets
from geomlens.core.data import Adjacency
from geomlens.core.dijkstra import Search, clear, explore
from geomlens.core.kernel import kernel


@kernel
def count_by_hops(graph: Adjacency, radius: int, first: int, sizes: Offsets) -> None:
    """Fill the ball sizes of the nodes from `first` on."""
    nodes = len(graph.starts) - 1
    visitor = np.full(nodes, -1, np.int32)
    queue = np.empty(nodes + 1, np.int32)
    for source in range(first, first + len(sizes)):
        visitor[source] = queue[0] = source
        head, tail = 0, 1
        for _ in range(min(radius, nodes)):
            frontier = queue[head:tail]
            head = tail
            for node in frontier:
                for neighbor in graph.neighbors[graph.starts[node] : graph.starts[node + 1]]:
                    # Always writing, and keeping only new nodes, avoids an unpredictable branch.
                    queue[tail] = neighbor
                    tail += visitor[neighbor] != source
                    visitor[neighbor] = source
        sizes[source - first] = tail


@kernel
def count_by_length(
    graph: Adjacency, lengths: Floats, limit: float, first: int, search: Search, sizes: Offsets
) -> None:
    """Fill the number of nodes nearer than `limit`, for the nodes from `first` on."""
    for place in range(len(sizes)):
        sizes[place] = explore(graph, lengths, first + place, limit, search)
        clear(search, sizes[place])
