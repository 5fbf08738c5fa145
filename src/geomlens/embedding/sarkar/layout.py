"""Sarkar's construction as each edge's length and direction, and distances found from those.

Every node has a frame in which axis 0 leads to its parent. Its `mirror` reflects the direction in
which it lies from its parent onto that parent's axis 0. No position is ever formed, so distances
keep their precision at any depth. See Sarkar, "Low Distortion Delaunay Embedding of Trees in
Hyperbolic Plane".
"""

import math
from typing import NamedTuple

import numpy as np

from geomlens.core.arrays import Floats, Indices
from geomlens.core.kernel import kernel
from geomlens.distances.tree import Tree, branches_of
from geomlens.distances.tree_paths import (
    NO_PARENT,
    Branches,
    contracted,
    distances_from,
    rooted,
    walk_of,
)
from geomlens.embedding.sarkar.directions import mirrors_to_axis, spread_directions

# A geodesic from afar arrives beside an edge and not along it, which may narrow the next turn by
# this share.
_NARROWING = 0.1


class TreeLayout(NamedTuple):
    """Nodes with parents first, from the center out, and the node where each point has its `place`.

    `lengths` are in radii of the space, of which there are `scale` to the tree's unit. The farthest
    node lies `radius` of them from the center, at most.
    """

    parents: Indices
    lengths: Floats
    mirrors: Floats
    place: Indices
    scale: float
    radius: float


def lay_out(tree: Tree, dim: int, epsilon: float) -> TreeLayout:
    """A layout in which no path is over ``1 + epsilon`` times the distance between its ends."""
    edges, merged = contracted(branches_of(tree), tree.lengths == 0)
    walk = walk_of(rooted(*edges, _center(rooted(*edges, 0))))
    parents, lengths = walk.parents[1:], walk.lengths[1:]
    degrees = np.bincount(parents, minlength=len(parents) + 1) + 1
    degrees[0] -= 1
    # Children of one parent stand together. Slot 0 leads to its own parent, if it has one.
    slots = np.arange(len(parents)) - np.searchsorted(parents, parents) + (parents > 0)
    mirrors, angles = np.zeros((len(degrees), dim)), np.full(len(degrees), np.nan)
    for degree in np.unique(degrees[parents]).tolist():
        vectors, angle = spread_directions(degree, dim)
        angles[degrees == degree] = angle if degree > 1 else np.nan
        children = np.flatnonzero(degrees[parents] == degree)
        mirrors[children + 1] = mirrors_to_axis(vectors)[slots[children]]
    needed = np.fmax(
        _least_length(angles[parents], angles[1:], epsilon),
        _least_length(angles[1:], angles[parents], epsilon),
    )
    scale = float(np.nanmax(needed / lengths, initial=1 / lengths.max()))
    radius = scale * float(distances_from(walk, walk.place.argmin().item()).max())
    place = walk.place[merged[: len(tree)]]
    return TreeLayout(walk.parents, scale * walk.lengths, mirrors, place, scale, radius)


def _least_length(behind: Floats, ahead: Floats, epsilon: float) -> Floats:
    """How long an edge must be, given the least angles at its ends, or NaN where those are tips.

    A distance whose geodesic meets the edge at an angle a grows along it by at least its length
    less 2 ln(1 / sin(a/2)). The new geodesic's angle b has tan(b/2) <= exp(-length) / tan(a/2).
    """
    half = (1 - _NARROWING) * behind / 2
    for_distance = -2 * np.log(np.sin(half)) * (1 + epsilon) / epsilon
    for_angle = -np.log(np.tan(half) * np.tan(_NARROWING * ahead / 2))
    return np.asarray(np.fmax(for_distance, for_angle))


def _center(branches: Branches) -> int:
    """The node whose farthest node is nearest. That is always an end of a longest path."""
    walk = walk_of(branches)
    from_one_end = distances_from(walk, int(distances_from(walk, 0).argmax()))
    from_other_end = distances_from(walk, int(from_one_end.argmax()))
    return int(np.maximum(from_one_end, from_other_end).argmin())


def layout_rows(layout: TreeLayout, sources: Indices) -> Floats:
    """The distances from each source to every point, in the tree's unit."""
    rows = np.empty((len(sources), len(layout.place)))
    _fill_rows(layout, np.exp(-layout.lengths), sources, rows)
    return rows


@kernel
def _fill_rows(layout: TreeLayout, decays: Floats, sources: Indices, rows: Floats) -> None:
    parents, lengths, mirrors, place, scale, _ = layout
    nodes, dim = mirrors.shape
    # For each node: the distance r to the source, exp(-2 r), and the direction in which it lies.
    reach, fading, heading = np.empty(nodes), np.empty(nodes), np.zeros((nodes, dim))
    above = np.full(nodes, -1, np.int32)
    for row in range(len(sources)):
        climber, lower = place[sources[row]], 1
        reach[climber], fading[climber], above[climber] = 0.0, 1.0, row
        for _step in range(nodes - 1):
            climbing = parents[climber] != NO_PARENT
            if climbing:
                edge, start, end = climber, climber, parents[climber]
                climber, above[end] = end, row
            else:
                while above[lower] == row:
                    lower += 1
                edge, start, end = lower, parents[lower], lower
                lower += 1
            for axis in range(dim):
                heading[end, axis] = heading[start, axis]
            if not climbing:
                _reflect(heading, end, mirrors, edge)
            reach[end], fading[end] = _cross(
                heading, end, reach[start] + lengths[edge], fading[start], decays[edge]
            )
            if climbing:
                _reflect(heading, end, mirrors, edge)
        for point in range(len(place)):
            rows[row, point] = reach[place[point]] / scale


@kernel
def _reflect(heading: Floats, node: int, mirrors: Floats, edge: int) -> None:
    along = 0.0
    for axis in range(heading.shape[1]):
        along += heading[node, axis] * mirrors[edge, axis]
    for axis in range(heading.shape[1]):
        heading[node, axis] -= 2 * along * mirrors[edge, axis]


@kernel
def _cross(
    heading: Floats, node: int, path: float, fading: float, decay: float
) -> tuple[float, float]:
    """Move along axis 0 and turn round. Returns the new distance r, and exp(-2 r).

    This is the law of cosines, divided by the exponential of the `path` through the corner.
    """
    across, shrink = 0.0, decay * decay
    for axis in range(1, heading.shape[1]):
        across += heading[node, axis] ** 2
    haversine = ((heading[node, 0] - 1) ** 2 + across) / 4
    cosine = fading + shrink + haversine * (1 - fading) * (1 - shrink)
    kept = (cosine + math.sqrt(max(cosine**2 - 4 * fading * shrink, 0.0))) / 2
    back = fading - shrink + haversine * (1 + shrink) * (1 - fading)
    sideways = (1 - fading) * decay
    size = math.sqrt(back**2 + sideways**2 * across)
    heading[node, 0] = back / size
    for axis in range(1, heading.shape[1]):
        heading[node, axis] *= sideways / size
    return path + math.log(kept), fading * shrink / kept**2
