"""TreeRep: join three points by a star, sort the rest into its zones, and go on in each zone.

A zone is a run of `members` that hang off one node, or branch from inside one edge. Each member
carries its distances to that node or to the edge's ends, so a step needs only the distances from
its one or two new points to the zone. See Sonthalia and Gilbert, "Tree! I am no Tree! I am a Low
Dimensional Hyperbolic Embedding".
"""

import math
from typing import NamedTuple

import numpy as np

from geomlens.core.arrays import Floats, Indices
from geomlens.core.data import Adjacency, Graph, adjacency, entries_of
from geomlens.core.kernel import kernel
from geomlens.distances.tree_paths import NO_PARENT, Branches
from geomlens.paths.dijkstra import clear, explore_wanted
from geomlens.paths.frontier import Frontier, new_search
from geomlens.runtime.run import Run
from geomlens.trees.hops import hops_to

# Products that differ by less than this share of the first point's farthest distance agree.
_TOLERANCE = 1e-13
# Members sorted and links scanned between two looks at the clock.
_WORK_PER_CALL = 20_000_000
_AT_NODE, _ON_EDGE = 0, 1
_NEXT_ZONE, _ZONES, _NODES = 0, 1, 2
_NO_LINKS = Adjacency(np.zeros(1, np.int64), np.empty(0, np.int32), np.empty(0, np.int32))


class _Source(NamedTuple):
    """A full `matrix`, or an empty one and a graph, whose `lengths` are empty for hops."""

    matrix: Floats
    links: Adjacency
    lengths: Floats
    search: Frontier


class _State(NamedTuple):
    """`zones` are rows of first member, last, kind, and the node or the edge's lower end."""

    tree: Branches
    members: Indices
    to_corner: Floats  # By corner, then by place in `members`. Corner 0 is the upper one.
    zones: Indices
    counts: Indices


def treerep(
    distances: Floats | Graph, rng: np.random.Generator, run: Run, budget: float = math.inf
) -> tuple[Branches, int]:
    """A tree for a full matrix or a connected graph, and how many points were placed in haste.

    When the time or the `budget` of work runs out, each remaining point hangs from the upper node
    of its zone. Zones are taken in the order that they arose, so the coarse structure comes first.
    """
    points, source = len(distances), _source(distances)
    order = rng.permutation(points).astype(np.int32)
    # Each step places a point and makes one node, and no zone is empty.
    tree = Branches(np.full(2 * points, NO_PARENT, np.int32), np.zeros(2 * points))
    zones, counts = np.empty((points, 4), np.int32), np.array([0, 1, points], np.int32)
    state = _State(tree, order[1:].copy(), np.zeros((3, points - 1)), zones, counts)
    zones[0] = 0, points - 1, _AT_NODE, order[0]
    _measure(source, order[0], state.members, state.to_corner[0])
    tolerance = _TOLERANCE * state.to_corner[0].max()
    while counts[_NEXT_ZONE] != counts[_ZONES] and budget > 0:
        budget -= _settle_zones(state, source, tolerance, _WORK_PER_CALL)
        if run.expired:
            break
    hasty = _hang_the_rest(state)
    return Branches(tree.parents[: counts[_NODES]], tree.lengths[: counts[_NODES]]), hasty


def _source(distances: Floats | Graph) -> _Source:
    if not isinstance(distances, Graph):
        return _Source(
            np.ascontiguousarray(distances), _NO_LINKS, np.empty(0), new_search(_NO_LINKS)
        )
    links = adjacency(distances)
    return _Source(np.empty((0, 0)), links, entries_of(distances), new_search(links))


@kernel
def _hang_the_rest(state: _State) -> int:
    (parents, lengths), members, to_corner, zones, counts = state
    hung = 0
    for turn in range(counts[_NEXT_ZONE], counts[_ZONES]):
        zone = zones[turn % len(zones)]
        for at in range(zone[0], zone[1]):
            parents[members[at]] = zone[3] if zone[2] == _AT_NODE else parents[zone[3]]
            lengths[members[at]] = max(to_corner[0, at], 0.0)
            hung += 1
    return hung


@kernel
def _settle_zones(state: _State, source: _Source, tolerance: float, most_work: int) -> int:
    (parents, lengths), members, to_corner, zones, counts = state
    work = 0
    while counts[_NEXT_ZONE] != counts[_ZONES] and work < most_work:
        zone = zones[counts[_NEXT_ZONE] % len(zones)]
        first, last, kind, node = zone[0], zone[1], zone[2], zone[3]
        counts[_NEXT_ZONE] += 1
        if kind == _AT_NODE:
            upper, lower, span = node, members[first], max(to_corner[0, first], 0.0)
            parents[lower], lengths[lower] = upper, span
            first += 1
            if first == last:
                continue
            work += _measure(source, lower, members[first:last], to_corner[1, first:last])
        else:
            upper, lower, span = parents[node], node, lengths[node]
        third, from_upper, from_lower = members[first], to_corner[0, first], to_corner[1, first]
        first += 1
        work += _measure(source, third, members[first:last], to_corner[2, first:last])
        # Where the distances are no tree's, the edge keeps its length and no arm is negative.
        arm = min(max((span + from_upper - from_lower) / 2, 0.0), span)
        center = counts[_NODES]
        counts[_NODES] += 1
        parents[center], lengths[center] = upper, arm
        parents[lower], lengths[lower] = center, span - arm
        parents[third], lengths[third] = center, max((from_upper + from_lower - span) / 2, 0.0)
        nodes, opposite = (upper, lower, third, center), (from_lower, from_upper, span)
        _sort_zone(state, first, last, nodes, opposite, tolerance)
    return work


@kernel
def _sort_zone(
    state: _State,
    first: int,
    last: int,
    nodes: tuple[int, int, int, int],
    opposite: tuple[float, float, float],
    tolerance: float,
) -> None:
    """Split members among the seven zones of a star: at its four `nodes`, or on its three arms.

    `opposite` has, for each corner, the distance between the other two.
    """
    (_, lengths), members, to_corner, zones, counts = state
    arm_ends = nodes[3], nodes[1], nodes[2]
    size = last - first
    zone_of, held = np.empty(size, np.int32), np.empty((size, 3))
    ends = np.zeros(8, np.int64)
    for place in range(size):
        near = to_corner[0, first + place], to_corner[1, first + place], to_corner[2, first + place]
        products = (
            (near[1] + near[2] - opposite[0]) / 2,
            (near[0] + near[2] - opposite[1]) / 2,
            (near[0] + near[1] - opposite[2]) / 2,
        )
        side = 0 if products[0] >= products[1] else 1
        side = side if products[side] >= products[2] else 2
        # The largest product is the distance to the center, and omits the member's own corner.
        to_center, to_own = products[side], near[side]
        one, other = products[(side + 1) % 3], products[(side + 2) % 3]
        to_upper = to_lower = to_own
        if to_center - min(one, other) <= tolerance:
            zone, to_upper = 3, to_center
        elif min(abs(to_own - one), abs(to_own - other), lengths[arm_ends[side]]) <= tolerance:
            zone = side
        else:
            zone = 4 + side
            to_upper, to_lower = (to_own, to_center) if side == 0 else (to_center, to_own)
        zone_of[place] = zone
        held[place, 0], held[place, 1], held[place, 2] = to_upper, to_lower, members[first + place]
        ends[zone + 1] += 1
    ends[0] = first
    for zone in range(7):
        ends[zone + 1] += ends[zone]
        if ends[zone + 1] > ends[zone]:
            row = zones[counts[_ZONES] % len(zones)]
            counts[_ZONES] += 1
            row[0], row[1], row[2] = ends[zone], ends[zone + 1], _ON_EDGE if zone > 3 else _AT_NODE
            row[3] = arm_ends[zone - 4] if zone > 3 else nodes[zone]
    starts = ends.copy()
    for place in range(size):
        zone = zone_of[place]
        at, start = ends[zone], starts[zone]
        ends[zone] += 1
        # On an arm, the member nearest to the center goes first.
        center_row = 1 if zone == 4 else 0
        if zone > 3 and at > start and held[place, center_row] < to_corner[center_row, start]:
            members[at] = members[start]
            to_corner[0, at], to_corner[1, at] = to_corner[0, start], to_corner[1, start]
            at = start
        to_corner[0, at], to_corner[1, at] = held[place, 0], held[place, 1]
        members[at] = int(held[place, 2])


@kernel
def _measure(source: _Source, point: np.int32, targets: Indices, out: Floats) -> int:
    """Find the distances from a point to the targets, and return the work that it took."""
    matrix, links, lengths, search = source
    if len(matrix) or not len(targets):
        for place in range(len(targets)):
            out[place] = matrix[point, targets[place]]
        return len(targets)
    if not len(lengths):
        return hops_to(links, point, targets, search, out)
    for target in targets:
        search.wanted_by[target] = point
    reached = explore_wanted(links, lengths, point, np.inf, len(targets), search)
    for place in range(len(targets)):
        out[place] = search.distance[targets[place]]
    clear(search, reached)
    return reached * len(links.neighbors) // (len(links.starts) - 1)
