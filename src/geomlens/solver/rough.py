"""A metric in one pass over the lengths, for when time is too short for a better one.

Give each point any radius. Lengths from the larger radius of their two ends up to the sum of both
are a metric, since a detour takes at least one radius to leave and the other to arrive.
"""

from typing import NamedTuple

import numpy as np

from geomlens.core.arrays import Floats, Indices
from geomlens.core.kernel import kernel
from geomlens.solver.pairs import Pairs
from geomlens.solver.terms import Box

# A point's mean length then lies as far from one radius as from two.
_SHARE_OF_MEAN = 2 / 3


class _Lengths(NamedTuple):
    """Of each point's pairs, with negative ones as zero."""

    least: Floats
    mean: Floats
    most: Floats


def rough_metric(x: Floats, pairs: Pairs, box: Box) -> Floats | None:
    """A metric near `x` within the box, or None where the box leaves no such radii."""
    ends = pairs.first, pairs.second, len(pairs.data)
    radii = _SHARE_OF_MEAN * _at_points(x, *ends).mean
    if box.low is not None:
        radii = np.maximum(radii, _at_points(box.low, *ends).most / 2)
    if box.high is not None:
        radii = np.minimum(radii, _at_points(box.high, *ends).least)
    metric = _within_radii(box.clip(x), pairs.first, pairs.second, radii)
    return metric if np.array_equal(metric, box.clip(metric)) else None


def violation_bound(x: Floats, pairs: Pairs) -> float:
    """No cycle is broken by more than this, since a detour takes an edge at each end."""
    shortest = _at_points(x, pairs.first, pairs.second, len(pairs.data)).least
    return float(np.abs(x - _within_radii(x, pairs.first, pairs.second, shortest)).max())


@kernel
def _at_points(x: Floats, first: Indices, second: Indices, points: int) -> _Lengths:
    least, most = np.full(points, np.inf), np.zeros(points)
    total, count = np.zeros(points), np.zeros(points)
    for pair in range(len(x)):
        length = max(x[pair], 0.0)
        for point in (first[pair], second[pair]):
            least[point] = min(least[point], length)
            most[point] = max(most[point], length)
            total[point] += length
            count[point] += 1
    return _Lengths(least, total / np.maximum(count, 1.0), most)


@kernel
def _within_radii(x: Floats, first: Indices, second: Indices, radii: Floats) -> Floats:
    metric = np.empty(len(x))
    for pair in range(len(x)):
        one, other = radii[first[pair]], radii[second[pair]]
        metric[pair] = min(max(x[pair], one, other), one + other)
    return metric
