"""Changes of topology: cut off each subtree in turn, and graft it where it fits best.

Seen from a subtree, the loss is at most a weighted sum of squares in its distances to the other
points, and equal to it at the present tree. Two passes over the rest give that sum's moments at
every edge, and so the best edge, the best place on it and the best stem. The loss never rises.
"""

from typing import NamedTuple

import numpy as np

from geomlens.core.arrays import Floats, Indices
from geomlens.core.kernel import kernel
from geomlens.distances.tree_paths import NO_PARENT, Branches, top_down
from geomlens.runtime.run import Run, blocks
from geomlens.trees.losses import SQUARED
from geomlens.trees.shapes import binary, points_below, siblings_of

# A subtree costs in proportion to its points, so larger ones than this are visited less often.
_ALWAYS_VISITED = 48
_NODES_PER_CALL = 2**22
_OUTSIDE, _ABOVE, _INSIDE = 0, 1, 2

#: Sums over points of w, of w e and of w e², where e is the error in the distance to the point.
Moments = tuple[float, float, float]


class _Working(NamedTuple):
    """A binary tree, each node's sibling, and an `order` with parents before their children."""

    parents: Indices
    lengths: Floats
    siblings: Indices
    order: Indices


def regrafted(
    tree: Branches,
    matrix: Floats,
    softness: float,
    floor: float,
    rng: np.random.Generator,
    run: Run,
) -> Branches:
    """The tree after one visit to its subtrees, in random order, or as many as time allows."""
    points = len(matrix)
    tree = binary(tree, points)
    siblings = siblings_of(tree.parents)
    working = _Working(*tree, siblings, top_down(tree))
    visits = rng.permutation(len(siblings)).astype(np.int32)
    visits = visits[rng.random(len(visits)) * points_below(tree, points)[visits] < _ALWAYS_VISITED]
    for some in blocks(len(visits), _NODES_PER_CALL // len(siblings) + 1):
        if not run.expired:
            _visit(working, visits[some], matrix, softness, floor)
    return tree


@kernel
def _visit(tree: _Working, visits: Indices, matrix: Floats, softness: float, floor: float) -> None:
    parents, lengths, siblings, order = tree
    nodes = len(order)
    distance, side = np.empty(nodes), np.empty(nodes, np.int32)
    inside, rest = np.empty(nodes, np.int32), np.empty(nodes, np.int32)
    weights, pulls = np.empty(len(matrix)), np.empty(len(matrix))
    below, outside = np.empty((nodes, 3)), np.empty((nodes, 3))
    for top in visits:
        joint, sibling = parents[top], siblings[top]
        if joint == NO_PARENT or parents[joint] == NO_PARENT:
            continue
        size, kept = _split(tree, top, distance, side, inside, rest)
        _weigh(matrix, inside[:size], distance, softness, floor, weights, pulls)
        # Take the joint out, and let the sibling have its place.
        parents[sibling], lengths[sibling] = parents[joint], lengths[sibling] + lengths[joint]
        siblings[sibling], siblings[siblings[joint]] = siblings[joint], sibling
        host, place, rise, stem = _best_graft(tree, rest[:kept], weights, pulls, below, outside)
        parents[joint], lengths[joint] = parents[host], lengths[host] - rise
        siblings[joint], siblings[siblings[host]] = siblings[host], joint
        parents[host], lengths[host], lengths[top] = joint, rise, stem
        siblings[host], siblings[top] = top, host
        for at in range(kept):
            order[at + (at >= place) * (size + 1)] = rest[at]
        order[place] = joint
        for at in range(size):
            order[place + 1 + at] = inside[at]


@kernel
def _split(
    tree: _Working, top: int, distance: Floats, side: Indices, inside: Indices, rest: Indices
) -> tuple[int, int]:
    """List the nodes `inside` a subtree and the `rest` but its joint, and find their distances."""
    parents, lengths, _, order = tree
    for node in range(len(side)):
        side[node] = _OUTSIDE
    node, climbed = top, 0.0
    while node != NO_PARENT:
        distance[node], side[node] = climbed, _ABOVE
        climbed += lengths[node]
        node = parents[node]
    side[top], joint = _INSIDE, parents[top]
    size = kept = 0
    for signed in order:
        lower = np.uint32(signed)
        if side[lower] == _OUTSIDE:
            upper = np.uint32(parents[lower])
            distance[lower] = distance[upper] + lengths[lower]
            side[lower] = side[upper] & _INSIDE
        if side[lower] == _INSIDE:
            inside[size] = signed
            size += 1
        elif signed != joint:
            rest[kept] = signed
            kept += 1
    return size, kept


@kernel
def _weigh(
    matrix: Floats,
    inside: Indices,
    distance: Floats,
    softness: float,
    floor: float,
    weights: Floats,
    pulls: Floats,
) -> None:
    """The subtree's weight on each point, and that times the distance wanted from its top."""
    for other in range(len(matrix)):
        weights[other] = pulls[other] = 0.0
    for point in inside:
        if point >= len(matrix):
            continue
        given, depth = matrix[point], distance[point]
        for other in range(len(matrix)):
            wanted, scale = given[other] - depth, max(given[other], floor)
            relative = 1 / (scale * max(abs(distance[other] - wanted), softness * scale))
            weight = 1.0 if softness == SQUARED else relative
            is_known = given[other] >= 0
            weights[other] += weight if is_known else 0.0
            pulls[other] += weight * wanted if is_known else 0.0


@kernel
def _shifted(moments: Moments, by: float) -> Moments:
    weight, first, second = moments
    return weight, first + by * weight, second + by * (2 * first + by * weight)


@kernel
def _best_graft(
    tree: _Working, rest: Indices, weights: Floats, pulls: Floats, below: Floats, outside: Floats
) -> tuple[int, int, float, float]:
    """The node under the best edge, its place in `rest`, the height above it, and the stem.

    `below` gets the moments of a node's own points, seen from it, and `outside` those of the rest.
    """
    parents, lengths, siblings, _ = tree
    for node in range(len(below)):
        is_point = node < len(weights)
        below[node, 0] = weights[node] if is_point else 0.0
        below[node, 1] = -pulls[node] if is_point else 0.0
        below[node, 2] = 0.0
    for place in range(len(rest) - 1, 0, -1):
        lower = np.uint32(rest[place])
        upper = np.uint32(parents[lower])
        moved = _shifted((below[lower, 0], below[lower, 1], below[lower, 2]), lengths[lower])
        below[upper, 0] += moved[0]
        below[upper, 1] += moved[1]
        below[upper, 2] += moved[2]
    outside[rest[0], 0] = outside[rest[0], 1] = outside[rest[0], 2] = 0.0
    best, best_place, best_rise, best_stem = np.inf, 1, 0.0, 0.0
    for place in range(1, len(rest)):
        lower = np.uint32(rest[place])
        upper, beside, span = np.uint32(parents[lower]), np.uint32(siblings[lower]), lengths[lower]
        moved = _shifted((below[beside, 0], below[beside, 1], below[beside, 2]), lengths[beside])
        far = (
            outside[upper, 0] + moved[0],
            outside[upper, 1] + moved[1],
            outside[upper, 2] + moved[2],
        )
        near = below[lower, 0], below[lower, 1], below[lower, 2]
        outside[lower, 0], outside[lower, 1], outside[lower, 2] = _shifted(far, span)
        # Most edges lose even if the distances to both their ends could be chosen freely.
        slack = near[2] + far[2] - best
        if slack * near[0] * far[0] <= near[1] ** 2 * far[0] + far[1] ** 2 * near[0] or place == 1:
            cost, rise, stem = _graft_on_edge(near, far, span)
            if cost < best:
                best, best_place, best_rise, best_stem = cost, place, rise, stem
    return rest[best_place], best_place, best_rise, best_stem


@kernel
def _graft_on_edge(near: Moments, far: Moments, span: float) -> tuple[float, float, float]:
    """The least cost on an edge, its height above the lower end, and its stem."""
    to_lower, to_upper, weight = -near[1] / near[0], -far[1] / far[0], near[0] + far[0]
    options = (
        ((to_lower - to_upper + span) / 2, (to_lower + to_upper - span) / 2),
        (0.0, -(near[1] + far[1] + span * far[0]) / weight),
        (span, -(near[1] + far[1] + span * near[0]) / weight),
        ((far[1] - near[1] + span * far[0]) / weight, 0.0),
    )
    best = np.inf, 0.0, 0.0
    for free_rise, free_stem in options:
        rise, stem = min(max(free_rise, 0.0), span), max(free_stem, 0.0)
        cost = _shifted(near, stem + rise)[2] + _shifted(far, stem + span - rise)[2]
        if cost < best[0]:
            best = cost, rise, stem
    return best
