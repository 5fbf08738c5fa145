"""Renumbering a graph so that nodes with close numbers are close in the graph."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from geomlens.core.arrays import Floats, Indices
from geomlens.core.bits import WORD
from geomlens.core.data import Adjacency, Graph, adjacency, entries_of
from geomlens.core.kernel import kernel


class Packed(NamedTuple):
    """A graph in which node v has the number ``place[v]``.

    Each slot of `links` is its own edge, so that `lengths` lie in the order in which they are
    read. Without lengths, that array is empty.
    """

    links: Adjacency
    lengths: Floats
    place: Indices


_PACKED: WeakKeyDictionary[Graph, tuple[Packed, Floats]] = WeakKeyDictionary()


def packed(graph: Graph) -> Packed:
    """The graph in patches, built once. Searches stay in cache, and neighbors' searches overlap."""
    # Users may change the lengths in place between two calls.
    if graph not in _PACKED or not np.array_equal(_PACKED[graph][1], entries_of(graph)):
        links = adjacency(graph)
        place = patch_places(links, WORD)
        starts = np.zeros_like(links.starts)
        starts[place + 1] = np.diff(links.starts)
        moved = Adjacency(starts.cumsum(), np.empty_like(links.neighbors), links.edges.copy())
        _move_slots(links, place, moved)
        lengths = np.empty(0) if graph.lengths is None else graph.lengths[moved.edges]
        slots = np.arange(len(lengths), dtype=np.int32)
        _PACKED[graph] = (
            Packed(moved._replace(edges=slots), lengths, place),
            entries_of(graph).copy(),
        )
    return _PACKED[graph][0]


def patch_places(links: Adjacency, size: int) -> Indices:
    """Each node's place in an order that lists connected patches of up to `size` nodes."""
    nodes = np.arange(len(links.starts) - 1, dtype=np.int32)
    # With seeds in breadth-first order, each patch starts beside an earlier one.
    order = _grow_patches(links, _grow_patches(links, nodes, len(nodes)), size)
    place = np.empty_like(nodes)
    place[order] = nodes
    return place


@kernel
def _grow_patches(graph: Adjacency, seeds: Indices, size: int) -> Indices:
    order, taken = np.empty(len(seeds), np.int32), np.zeros(len(seeds), np.bool_)
    tail = 0
    for seed in seeds:
        if taken[seed]:
            continue
        head, full = tail, tail + size
        order[tail], taken[seed] = seed, True
        tail += 1
        while head < tail < full:
            node = order[head]
            head += 1
            for slot in range(graph.starts[node], graph.starts[node + 1]):
                neighbor = graph.neighbors[slot]
                if tail < full and not taken[neighbor]:
                    order[tail], taken[neighbor] = neighbor, True
                    tail += 1
    return order


@kernel
def _move_slots(graph: Adjacency, place: Indices, moved: Adjacency) -> None:
    for node in range(len(place)):
        shift = moved.starts[place[node]] - graph.starts[node]
        for slot in range(graph.starts[node], graph.starts[node + 1]):
            moved.neighbors[slot + shift] = place[graph.neighbors[slot]]
            moved.edges[slot + shift] = graph.edges[slot]
