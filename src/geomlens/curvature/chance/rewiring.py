"""Random graphs with the degrees of a given one."""

from dataclasses import replace

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from geomlens.core.arrays import Flags, Indices, Offsets
from geomlens.core.data import Graph, adjacency
from geomlens.core.kernel import kernel
from geomlens.paths.graphs import graph_of_pairs
from geomlens.runtime.run import Run, blocks

# Each swap picks two edges, so every edge is picked about ten times.
_SWAPS_PER_EDGE, _SWAPS_PER_CALL = 5, 2**18


def rewired(graph: Graph, rng: np.random.Generator, run: Run) -> Graph:
    """The graph after random swaps of edges ab, cd for ad, cb, with its lengths shuffled.

    Every node keeps its degree, and a bipartite graph its two sides. Once the run has expired, the
    swaps are incomplete.
    """
    starts, neighbors, edges = adjacency(graph)
    owners = np.repeat(np.arange(len(graph), dtype=np.int32), np.diff(starts))
    # The two slots of an edge are twins.
    one, other = np.argsort(edges, kind="stable").reshape(-1, 2).T
    twins = np.empty(len(edges), np.int64)
    twins[one], twins[other] = other, one
    movable, neighbors = np.flatnonzero(_one_side(graph)[owners]), neighbors.copy()
    for block in blocks(_SWAPS_PER_EDGE * len(graph.sources), _SWAPS_PER_CALL):
        if run.expired:
            break
        slots = movable[rng.integers(len(movable), size=(block.stop - block.start, 2))]
        _swap(starts, owners, neighbors, twins, slots)
    forward = owners < neighbors
    lengths = None if graph.lengths is None else rng.permutation(graph.lengths)
    return Graph(
        names=graph.names, sources=owners[forward], targets=neighbors[forward], lengths=lengths
    )


def scaled_down(graph: Graph, nodes: int, rng: np.random.Generator, run: Run) -> Graph:
    """A random graph on the degrees of some of the nodes, less its loops and repeated edges."""
    degrees = rng.choice(np.diff(adjacency(graph).starts), nodes, replace=False)
    ends = rng.permutation(np.repeat(np.arange(nodes), degrees))
    first, second = ends[: len(ends) // 2 * 2].reshape(2, -1)
    small = graph_of_pairs(tuple(range(nodes)), first[first != second], second[first != second])
    if graph.lengths is None:
        return small
    return replace(small, lengths=rng.choice(graph.lengths, len(small.sources)))


def _one_side(graph: Graph) -> Flags:
    """One side of a bipartite graph, or all nodes of any other.

    With two copies of each node, and edges that cross between the copies, only an odd cycle
    connects a node to its own copy.
    """
    size, ends = len(graph), np.append(graph.sources, graph.targets)
    crossed = np.append(graph.targets, graph.sources) + size
    cover = coo_array((np.ones(len(ends), np.int8), (ends, crossed)), shape=(2 * size, 2 * size))
    own, copy = connected_components(cover, directed=False)[1].reshape(2, -1)
    return np.ones(size, np.bool_) if (own == copy).any() else np.asarray(own < copy)


@kernel
def _joined(starts: Offsets, neighbors: Indices, a: int, b: int) -> bool:
    if starts[a + 1] - starts[a] > starts[b + 1] - starts[b]:
        a, b = b, a
    around, found = neighbors[starts[a] : starts[a + 1]], False
    for place in range(len(around)):
        found |= around[place] == b
    return found


@kernel
def _swap(
    starts: Offsets, owners: Indices, neighbors: Indices, twins: Offsets, slots: Offsets
) -> None:
    """Let each pair of slots trade neighbors, unless that makes a loop or repeats an edge."""
    for turn in range(len(slots)):
        ab, cd = slots[turn, 0], slots[turn, 1]
        a, b, c, d = owners[ab], neighbors[ab], owners[cd], neighbors[cd]
        if a == d or c == b or _joined(starts, neighbors, a, d) or _joined(starts, neighbors, c, b):
            continue
        ba, dc = twins[ab], twins[cd]
        neighbors[ab], neighbors[dc], neighbors[cd], neighbors[ba] = d, a, b, c
        twins[ab], twins[dc], twins[cd], twins[ba] = dc, ab, ba, cd
