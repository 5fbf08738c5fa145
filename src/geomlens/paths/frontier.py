"""The state of a Dijkstra search, and the steps that carry it on."""

from typing import NamedTuple

import numpy as np

from geomlens.core.arrays import Floats, Indices
from geomlens.core.data import Adjacency
from geomlens.core.kernel import kernel
from geomlens.paths.heap import drop_first, push


class Backward(NamedTuple):
    """Scratch arrays of a search from a target toward the source."""

    distance: Floats
    arrival: Indices
    previous: Indices
    reached: Indices
    heap_keys: Floats
    heap_nodes: Indices


class Frontier(NamedTuple):
    """Scratch arrays of one Dijkstra search, which `clear` resets in time of the search's size."""

    distance: Floats
    arrival: Indices  # The edge by which each node was reached.
    reached: Indices
    wanted_by: Indices  # The source that has asked for each node, until it is settled.
    heap_keys: Floats
    heap_nodes: Indices
    backward: Backward


def new_search(graph: Adjacency) -> Frontier:
    nodes, slots = len(graph.starts) - 1, len(graph.neighbors) + 1
    arrival, previous, reached, heap_nodes = np.empty((4, nodes + 1), np.int32)
    return Frontier(
        np.full(nodes, np.inf),
        np.empty(nodes, np.int32),
        np.empty(nodes, np.int32),
        np.full(nodes, -1, np.int32),
        np.empty(slots),
        np.empty(slots, np.int32),
        Backward(
            np.full(nodes, np.inf), arrival, previous, reached, np.empty(nodes + 1), heap_nodes
        ),
    )


@kernel
def start(search: Frontier, source: np.int32) -> int:
    """Put the source in the heap, and return the number of nodes reached."""
    search.distance[source] = search.heap_keys[0] = 0.0
    search.reached[0] = search.heap_nodes[0] = source
    return int(np.int64(1))  # A plain 1 would be a type of its own, and compile callees twice.


@kernel
def go_on(
    graph: Adjacency,
    lengths: Floats,
    source: np.int32,
    limit: float,
    wanted: int,
    search: Frontier,
    count: int,
    size: int,
    budget: float,
) -> tuple[int, int, int]:
    """Read up to `budget` more slots. Return the nodes reached, in the heap, and still wanted."""
    distance, arrival, reached, wanted_by, keys, nodes, _ = search
    while size:
        key, node = keys[0], np.uint32(nodes[0])
        first = last = graph.starts[node]
        if key <= distance[node]:
            if wanted_by[node] == source:
                wanted_by[node], wanted = -1, wanted - 1
            last = graph.starts[node + 1]
            budget -= last - first
            if wanted == 0 or budget < 0:
                break
        drop_first(keys, nodes, size)
        size -= 1
        for slot in range(np.uint64(first), np.uint64(last)):
            neighbor, edge = np.uint32(graph.neighbors[slot]), np.uint32(graph.edges[slot])
            length = key + max(lengths[edge], 0.0)
            if length < limit and length < distance[neighbor]:
                if distance[neighbor] == np.inf:
                    reached[count] = neighbor
                    count += 1
                distance[neighbor], arrival[neighbor] = length, edge
                push(keys, nodes, size, length, np.int32(neighbor))
                size += 1
    return count, size, wanted


@kernel
def meet(
    graph: Adjacency, lengths: Floats, target: np.int32, limit: float, search: Frontier, budget: int
) -> tuple[int, int]:
    """The node where the target's shortest path enters the search so far, and the slots read.

    That is the target itself where the search knows no worse, and -1 past the budget.
    """
    distance, arrival, previous, reached, keys, nodes = search.backward
    # Every node nearer to the source than `radius` is settled, so a better path has a node past
    # that radius whose distance from the source is already right.
    radius, met = search.heap_keys[0], np.int64(target)
    within = min(limit, search.distance[target]) - radius
    distance[target] = keys[0] = 0.0
    reached[0] = nodes[0] = target
    count = size = int(np.int64(1))
    work = 0
    while size and keys[0] < within:
        key, node = keys[0], np.uint32(nodes[0])
        drop_first(keys, nodes, size)
        size -= 1
        if key > distance[node]:
            continue
        first, last = graph.starts[node], graph.starts[node + 1]
        if work + last - first > budget:
            met = np.int64(-1)
            break
        work += last - first
        for slot in range(np.uint64(first), np.uint64(last)):
            neighbor, edge = np.uint32(graph.neighbors[slot]), np.uint32(graph.edges[slot])
            length = key + max(lengths[edge], 0.0)
            if length < within and length < distance[neighbor]:
                if distance[neighbor] == np.inf:
                    reached[count] = neighbor
                    count += 1
                distance[neighbor], arrival[neighbor], previous[neighbor] = length, edge, node
                push(keys, nodes, size, length, np.int32(neighbor))
                size += 1
                if length + (search.distance[neighbor] - radius) < within:
                    within, met = length + (search.distance[neighbor] - radius), np.int64(neighbor)
    for place in range(count):
        distance[reached[place]] = np.inf
    return int(met), work


@kernel
def join(
    lengths: Floats, node: np.int32, target: np.int32, search: Frontier, count: int, size: int
) -> tuple[int, int]:
    """Carry the search along the backward path from this node to the target."""
    while node != target:
        edge, onward = search.backward.arrival[node], search.backward.previous[node]
        length = search.distance[node] + max(lengths[edge], 0.0)
        if length < search.distance[onward]:
            if search.distance[onward] == np.inf:
                search.reached[count] = onward
                count += 1
            search.distance[onward], search.arrival[onward] = length, edge
            push(search.heap_keys, search.heap_nodes, size, length, onward)
            size += 1
        node = onward
    return count, size
