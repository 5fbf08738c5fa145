"""Breadth-first search from 64 sources at once, with one bit for each."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from geomlens.core.arrays import Indices, Offsets
from geomlens.core.bits import WORD, lowest_bit
from geomlens.core.data import Adjacency
from geomlens.core.kernel import kernel


class Wave(NamedTuple):
    """The state of a search. The first four arrays have an entry for each node."""

    seen: Offsets  # The sources that have reached the node.
    fresh: Offsets  # Those that did so in the last step, for nodes of the frontier.
    arriving: Offsets
    reached: Indices
    frontier: Indices
    onward: Indices
    tally: Offsets  # The number of nodes reached, and of slots read so far.


def new_wave(graph: Adjacency) -> Wave:
    nodes = len(graph.starts) - 1
    seen, fresh, arriving = np.zeros((3, nodes), np.int64)
    reached, frontier, onward = np.empty((3, nodes + 1), np.int32)
    return Wave(seen, fresh, arriving, reached, frontier, onward, np.zeros(2, np.int64))


@kernel
def launch(wave: Wave, first: int, count: int) -> None:
    """Forget the last search, and put `count` sources from node `first` on in the frontier."""
    for place in range(wave.tally[0]):
        wave.seen[wave.reached[place]] = 0
    for source in range(count):
        node = first + source
        wave.seen[node] = wave.fresh[node] = 1 << source
        wave.reached[source] = wave.frontier[source] = node
    wave.tally[0] = count


@kernel
def advance(graph: Adjacency, wave: Wave, count: int) -> int:
    """Move a frontier of `count` nodes on by one hop, and return its new size."""
    seen, fresh, arriving, reached, frontier, onward, tally = wave
    size = 0
    for place in range(count):
        node = np.uint32(frontier[place])
        bits, first, last = fresh[node], graph.starts[node], graph.starts[node + 1]
        tally[1] += last - first
        for slot in range(np.uint64(first), np.uint64(last)):
            neighbor = np.uint32(graph.neighbors[slot])
            new = bits & ~seen[neighbor]
            # Always writing, and keeping only new nodes, avoids an unpredictable branch.
            onward[size] = neighbor
            size += (new != 0) & (arriving[neighbor] == 0)
            arriving[neighbor] |= new
    known = tally[0]
    for place in range(size):
        node = frontier[place] = reached[known] = np.uint32(onward[place])
        known += seen[node] == 0
        seen[node] |= arriving[node]
        fresh[node], arriving[node] = arriving[node], 0
    tally[0] = known
    return size


def hop_columns(graph: Adjacency, sources: Indices) -> NDArray[np.uint16]:
    """A column of hop counts for each of up to 64 sources, in a connected graph.

    Nodes that many sources reach in the same step are visited once, so this is quickest where the
    sources are near each other.
    """
    wave = new_wave(graph)
    np.bitwise_or.at(wave.seen, sources, np.left_shift(1, np.arange(len(sources), dtype=np.int64)))
    distinct = np.unique(sources)
    wave.fresh[distinct], wave.frontier[: len(distinct)] = wave.seen[distinct], distinct
    columns = np.empty((len(wave.seen), WORD), np.uint16)
    _count_hops(graph, wave, len(distinct), columns)
    return columns[:, : len(sources)]


@kernel
def _count_hops(graph: Adjacency, wave: Wave, size: int, columns: NDArray[np.uint16]) -> None:
    hops = 0
    while size:
        for place in range(size):
            node = np.uint32(wave.frontier[place])
            bits = wave.fresh[node]
            while bits:
                source = lowest_bit(bits)
                columns[node, np.uint32(source)] = hops
                bits ^= 1 << source
        hops, size = hops + 1, advance(graph, wave, size)
