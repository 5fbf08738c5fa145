"""Greedy additive edge contraction: merge the two clusters that gain most, while any do.

See Keuper and others, "Efficient Decomposition of Image and Mesh Graphs by Lifted Multicuts"
(ICCV 2015). A tag is one more node here, with an edge of no weight to each cluster that holds it.
"""

from typing import NamedTuple

import numpy as np

from geomlens.clustering.search.levels import Level, renumber
from geomlens.core.arrays import Floats, Indices, Offsets
from geomlens.core.draws import stream
from geomlens.core.kernel import inlined_kernel, kernel
from geomlens.paths.graphs import pair_components
from geomlens.paths.heap import drop_first, push
from geomlens.runtime.run import Run

# Between looks at the clock. The first take about a second, without which there is no result.
_FIRST_STEPS = 4_000_000
_LATER_STEPS = 500_000
_WAITING, _MERGED = 0, 1


class _Edges(NamedTuple):
    """Edge e joins ``ends[2 * e]`` and ``ends[2 * e + 1]``, which are -1 once it is gone.

    Each node's ends form a list, from `first` by `following`. So do the edges of each bucket of a
    hash table, from `buckets` by `chained`. -1 closes a list.
    """

    ends: Indices
    weights: Floats
    first: Indices
    following: Indices
    buckets: Indices
    chained: Indices


class _Merging(NamedTuple):
    """The `heap` of edges by their `losses`, and the `merges` so far, with the two `counts`."""

    sizes: Floats
    degrees: Indices
    losses: Floats
    heap: Indices
    merges: Indices
    counts: Offsets


def greedy_contraction(level: Level, run: Run) -> Indices:
    """Labels from 0 without gaps. An overdue run gets those of the merges so far."""
    nodes, tags = len(level.sizes), level.tags
    owners = np.repeat(np.arange(nodes, dtype=np.int32), np.diff(level.starts))
    once = np.flatnonzero(owners < level.neighbors)
    sources = np.append(owners[once], tags.owners)
    targets = np.append(level.neighbors[once], nodes + tags.values)
    edges = _Edges(
        ends=np.column_stack([sources, targets]).astype(np.int32).ravel(),
        weights=np.append(level.weights[once], np.zeros(len(tags.values))),
        first=np.full(max(nodes, targets.max(initial=0) + 1), -1, np.int32),
        following=np.empty(2 * len(sources), np.int32),
        buckets=np.full(1 << len(sources).bit_length(), -1, np.int32),
        chained=np.empty(len(sources), np.int32),
    )
    merging = _Merging(
        sizes=level.sizes.copy(),
        degrees=np.zeros(len(edges.first), np.int32),
        # An edge comes back to the heap only after it has left it, or has absorbed another.
        losses=np.empty(len(edges.ends)),
        heap=np.empty(len(edges.ends), np.int32),
        merges=np.empty((nodes, 2), np.int32),
        counts=np.zeros(2, np.int64),
    )
    _start(edges, merging)
    steps = _FIRST_STEPS
    while _contract(edges, merging, level.penalty, steps) and not run.overdue:
        steps = _LATER_STEPS
    labels = pair_components(nodes, *merging.merges[: merging.counts[_MERGED]].T.copy())
    renumber(labels)
    return labels


@kernel
def _start(edges: _Edges, merging: _Merging) -> None:
    ends, weights, first, following, _, _ = edges
    _, degrees, losses, heap, _, counts = merging
    waiting = 0
    for end in range(len(ends)):
        following[end], first[ends[end]] = first[ends[end]], end
        degrees[ends[end]] += 1
    for edge in range(len(weights)):
        _file(edges, edge)
        if weights[edge] > 0:
            push(losses, heap, waiting, -weights[edge], edge)
            waiting += 1
    counts[_WAITING] = waiting


@kernel
def _contract(edges: _Edges, merging: _Merging, penalty: float, steps: int) -> bool:
    """Merge for so many steps. Returns whether any edge is still waiting."""
    ends, weights, first, following, _, _ = edges
    sizes, degrees, losses, heap, merges, counts = merging
    nodes = len(sizes)
    waiting = counts[_WAITING]
    while waiting and steps > 0:
        steps -= 1
        promised, edge = -losses[0], int(np.int64(heap[0]))
        drop_first(losses, heap, waiting)
        waiting -= 1
        small, large = ends[2 * edge], ends[2 * edge + 1]
        if small < 0:
            continue
        gain = weights[edge] - penalty * sizes[small] * sizes[large]
        if gain < promised:
            if gain > 0:
                push(losses, heap, waiting, -gain, edge)
                waiting += 1
            continue
        if degrees[small] > degrees[large]:
            small, large = large, small
        if len(first) > nodes and _share_a_tag(edges, small, large, nodes):
            weights[edge] = -np.inf
            continue
        _unfile(edges, edge)
        ends[2 * edge] = ends[2 * edge + 1] = -1
        sizes[large] += sizes[small]
        merges[counts[_MERGED], 0], merges[counts[_MERGED], 1] = small, large
        counts[_MERGED] += 1
        steps -= degrees[small]
        onward = first[small]
        while onward >= 0:
            end, onward = onward, following[onward]
            if ends[end] < 0:
                continue
            edge, other = end >> 1, ends[end ^ 1]
            _unfile(edges, edge)
            twin = _between(edges, large, other)
            if twin < 0:
                ends[end], following[end], first[large] = large, first[large], end
                degrees[large] += 1
                _file(edges, edge)
                continue
            ends[end] = ends[end ^ 1] = -1
            degrees[other] -= 1
            weights[twin] += weights[edge]
            if weights[edge] > 0 and weights[twin] > 0:
                push(losses, heap, waiting, -weights[twin], twin)
                waiting += 1
    counts[_WAITING] = waiting
    return bool(waiting > 0)


@inlined_kernel
def _share_a_tag(edges: _Edges, small: int, large: int, nodes: int) -> bool:
    end = edges.first[small]
    while end >= 0:
        if edges.ends[end ^ 1] >= nodes and _between(edges, large, edges.ends[end ^ 1]) >= 0:
            return True
        end = edges.following[end]
    return False


@inlined_kernel
def _bucket(edges: _Edges, one: int, other: int) -> int:
    mixed = stream(int(np.int64(min(one, other)) << 32), max(one, other))
    return (mixed >> 24) & (len(edges.buckets) - 1)


@inlined_kernel
def _between(edges: _Edges, one: int, other: int) -> int:
    """The edge between two nodes, or -1."""
    edge = edges.buckets[_bucket(edges, one, other)]
    while edge >= 0:
        source, target = edges.ends[2 * edge], edges.ends[2 * edge + 1]
        if (source == one and target == other) or (source == other and target == one):
            break
        edge = edges.chained[edge]
    return int(np.int64(edge))


@inlined_kernel
def _file(edges: _Edges, edge: int) -> None:
    bucket = _bucket(edges, edges.ends[2 * edge], edges.ends[2 * edge + 1])
    edges.chained[edge], edges.buckets[bucket] = edges.buckets[bucket], edge


@inlined_kernel
def _unfile(edges: _Edges, edge: int) -> None:
    bucket = _bucket(edges, edges.ends[2 * edge], edges.ends[2 * edge + 1])
    before = edges.buckets[bucket]
    if before == edge:
        edges.buckets[bucket] = edges.chained[edge]
        return
    while edges.chained[before] != edge:
        before = edges.chained[before]
    edges.chained[before] = edges.chained[edge]
