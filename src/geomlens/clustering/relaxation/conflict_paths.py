"""Kernels for paths through alike pairs: neighbor lists, and searches from both ends."""

from typing import NamedTuple

import numpy as np

from geomlens.core.arrays import Floats, Indices, Offsets
from geomlens.core.kernel import kernel
from geomlens.paths.heap import drop_first, push


class Links(NamedTuple):
    """Neighbor lists, each in order of length, so that a scan can stop at the first long link."""

    starts: Offsets
    neighbors: Indices
    edges: Indices
    lengths: Floats


class Frontiers(NamedTuple):
    """Scratch arrays of a search, with one row for each end. `distance` rests at infinity."""

    distance: Floats
    arrival: Indices  # The edge by which each node was reached,
    parent: Indices  # and the node that it was reached from.
    reached: Indices
    heap_keys: Floats
    heap_nodes: Indices


def new_frontiers(links: Links) -> Frontiers:
    nodes, slots = (2, len(links.starts) - 1), (2, len(links.neighbors) + 1)
    return Frontiers(
        np.full(nodes, np.inf),
        np.empty(nodes, np.int32),
        np.empty(nodes, np.int32),
        np.empty(nodes, np.int32),
        np.empty(slots),
        np.empty(slots, np.int32),
    )


@kernel
def wide(number: int | np.integer) -> int:
    """A 64-bit integer, so that the kernels that it is passed to compile only once."""
    return int(np.int64(number))


@kernel
def links_of(nodes: int, first: Indices, second: Indices, x: Floats, edges: Offsets) -> Links:
    """The lists of these edges, in the order given."""
    starts = np.zeros(nodes + 2, np.int64)
    for edge in edges:
        starts[first[edge] + 2] += 1
        starts[second[edge] + 2] += 1
    for node in range(nodes):
        starts[node + 2] += starts[node + 1]
    slots = 2 * len(edges)
    neighbors, numbers = np.empty(slots, np.int32), np.empty(slots, np.int32)
    lengths = np.empty(slots)
    for edge in edges:
        for tail, head in ((first[edge], second[edge]), (second[edge], first[edge])):
            slot = starts[tail + 1]
            neighbors[slot], numbers[slot], lengths[slot] = head, edge, x[edge]
            starts[tail + 1] += 1
    return Links(starts[:-1], neighbors, numbers, lengths)


@kernel
def shortest_between(
    links: Links,
    extra: Floats,
    start: int,
    end: int,
    limit: float,
    most_work: int,
    search: Frontiers,
) -> tuple[float, int, int]:
    """Dijkstra's search from both ends: the distance, the node where they met, and the work.

    Each edge is longer than its links by `extra`. Where no path is shorter than `limit`, returns
    `limit` and the node -1. After `most_work` links it settles for the best path so far.
    """
    starts, neighbors, edges, lengths = links
    distance, arrival, parent, reached, keys, nodes = search
    for side, node in enumerate((start, end)):
        distance[side, node], keys[side, 0] = 0.0, 0.0
        reached[side, 0] = nodes[side, 0] = node
    size, count, work = np.ones(2, np.int64), np.ones(2, np.int64), np.zeros(2, np.int64)
    best, meeting = limit, -1
    while size[0] and size[1] and keys[0, 0] + keys[1, 0] < best and work[0] + work[1] < most_work:
        # The side that will have done less work goes next, so a hub waits to be reached.
        forward = work[0] + starts[nodes[0, 0] + 1] - starts[nodes[0, 0]]
        side = int(work[1] + starts[nodes[1, 0] + 1] - starts[nodes[1, 0]] < forward)
        key, node, beyond = keys[side, 0], nodes[side, 0], keys[1 - side, 0]
        size[side] -= 1
        drop_first(keys[side], nodes[side], size[side] + 1)
        if key > distance[side, node]:
            continue
        for slot in range(starts[node], starts[node + 1]):
            length, neighbor = key + lengths[slot], neighbors[slot]
            work[side] += 1
            if length + beyond >= best:
                break
            if length >= distance[side, neighbor]:
                continue
            length += extra[edges[slot]]
            if length < distance[side, neighbor]:
                if distance[side, neighbor] == np.inf:
                    reached[side, count[side]] = neighbor
                    count[side] += 1
                distance[side, neighbor] = length
                arrival[side, neighbor], parent[side, neighbor] = edges[slot], node
                push(keys[side], nodes[side], size[side], length, wide(neighbor))
                size[side] += 1
                if length + distance[1 - side, neighbor] < best:
                    best, meeting = length + distance[1 - side, neighbor], neighbor
    for side in range(2):
        for place in range(count[side]):
            distance[side, reached[side, place]] = np.inf
    return best, meeting, work[0] + work[1]


@kernel
def fewest_hops_between(
    links: Links,
    spare: Floats,
    labels: Indices,
    start: int,
    end: int,
    most_hops: int,
    search: Frontiers,
) -> tuple[int, int, int]:
    """Breadth-first search from both ends, through the edges with something to `spare`.

    The path may pass from the start's cluster of `labels` to the end's, but makes no other change.
    Returns the node where the two met or -1, the work, and a count: where one end proved to be cut
    off, its component is that many leading entries of ``search.reached[0]``.
    """
    starts, neighbors, edges, _ = links
    distance, arrival, parent, reached, _, _ = search
    head, count, ahead = np.zeros(2, np.int64), np.ones(2, np.int64), np.empty(2, np.int64)
    for side, node in enumerate((start, end)):
        distance[side, node], reached[side, 0] = 0.0, node
        ahead[side] = starts[node + 1] - starts[node]
    meeting, work, closed = -1, 0, -1
    for _hop in range(most_hops):
        side = int(ahead[1] < ahead[0])
        level_end, ahead[side] = count[side], 0
        wanted = labels[start if side else end]
        while head[side] < level_end and meeting < 0:
            node = reached[side, head[side]]
            head[side] += 1
            for slot in range(starts[node], starts[node + 1]):
                neighbor = neighbors[slot]
                work += 1
                if distance[side, neighbor] == np.inf and spare[edges[slot]] > 0:
                    if labels[neighbor] != wanted and labels[neighbor] != labels[node]:
                        continue
                    distance[side, neighbor], reached[side, count[side]] = 0.0, neighbor
                    arrival[side, neighbor], parent[side, neighbor] = edges[slot], node
                    count[side] += 1
                    ahead[side] += starts[neighbor + 1] - starts[neighbor]
                    if distance[1 - side, neighbor] == 0:
                        meeting = neighbor
                        break
        if meeting >= 0:
            break
        if count[side] == level_end:
            closed = side
            break
    for side in range(2):
        for place in range(count[side]):
            distance[side, reached[side, place]] = np.inf
    if closed < 0:
        return meeting, work, 0
    for place in range(count[closed]):
        reached[0, place] = reached[closed, place]
    return meeting, work, count[closed]


@kernel
def trace(search: Frontiers, start: int, meeting: int, end: int, path: Indices, at: int) -> int:
    """Write the edges from `start` to `end` into `path` from `at` on, and return where they end."""
    first, node = at, meeting
    while node != start:
        path[at], node = search.arrival[0, node], search.parent[0, node]
        at += 1
    for step in range((at - first) // 2):
        path[first + step], path[at - 1 - step] = path[at - 1 - step], path[first + step]
    node = meeting
    while node != end:
        path[at], node = search.arrival[1, node], search.parent[1, node]
        at += 1
    return at
