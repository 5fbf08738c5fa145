"""Breadth-first search from 512 sources at once, for graphs that are few hops across.

Each hop is a sweep over all nodes, which take in what their neighbors have seen. That needs no
queue, but costs as much for a small frontier as for a large one.
"""

import numpy as np
from numpy.typing import NDArray

from geomlens.core.arrays import Offsets
from geomlens.core.bits import WORD
from geomlens.core.data import Adjacency
from geomlens.core.kernel import kernel
from geomlens.paths.bit_masks import fill_where

_WORDS = 8
SWEPT_SOURCES = _WORDS * WORD
MOST_SWEPT_HOPS = 127


def swept_columns(graph: Adjacency, sources: slice) -> NDArray[np.int8]:
    """A column of hop counts for each of up to 512 consecutive nodes of a connected graph."""
    nodes = len(graph.starts) - 1
    count = sources.stop - sources.start
    lanes = np.arange(count)
    seen = np.zeros((nodes, _WORDS), np.int64)
    seen[sources.start + lanes, lanes // WORD] = np.left_shift(1, lanes % WORD)
    columns = np.zeros((nodes, SWEPT_SOURCES), np.int8)
    _sweep(graph, seen, seen.copy(), columns.ravel())
    return columns[:, :count]


@kernel
def _sweep(graph: Adjacency, seen: Offsets, next_seen: Offsets, columns: NDArray[np.int8]) -> None:
    starts, neighbors, _ = graph
    hops = 0
    growing = True
    while growing:
        hops += 1
        growing = False
        for node in range(len(seen)):
            # Named words stay in registers.
            a, b, c, d = seen[node, 0], seen[node, 1], seen[node, 2], seen[node, 3]
            e, f, g, h = seen[node, 4], seen[node, 5], seen[node, 6], seen[node, 7]
            if a & b & c & d & e & f & g & h != -1:
                for slot in range(np.uint64(starts[node]), np.uint64(starts[node + 1])):
                    v = np.uint32(neighbors[slot])
                    a, b, c, d = a | seen[v, 0], b | seen[v, 1], c | seen[v, 2], d | seen[v, 3]
                    e, f, g, h = e | seen[v, 4], f | seen[v, 5], g | seen[v, 6], h | seen[v, 7]
            words = (a, b, c, d, e, f, g, h)
            for word in range(_WORDS):
                next_seen[node, word] = words[word]
                arrived = words[word] ^ seen[node, word]
                if arrived != 0:
                    fill_where(columns, node * SWEPT_SOURCES + word * WORD, hops, arrived)
                    growing = True
        seen, next_seen = next_seen, seen
