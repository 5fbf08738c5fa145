"""Moving points by vectors, which are in the frame of `gradients.to_tangents`.

Where a hyperbolic factor is `polar`, a vector has the radius in its first column and the direction
from the origin in the others. Far out, a step across needs to be many radii long to change the
direction at all, so the two need steps of their own sizes.
"""

import math

from geomlens.core.arrays import Floats
from geomlens.core.kernel import inlined_kernel, kernel
from geomlens.spaces.distances import Model

#: Within this many radii of the origin of H, the hyperboloid's textbook formula keeps five digits.
NEAR_RADII = 13.0
#: Within this many, the Poincaré ball and our own distances keep five.
FAR_RADII = 24.0
#: Nearer the origin than this, a direction means little.
LEAST_RADIUS = 0.05
# In radii. A tangent follows a curved space for no longer than this.
_LONGEST_ARC = 0.3
_WIDEST = math.sinh(NEAR_RADII)
_LEAST_GROWTH, _MOST_GROWTH = math.exp(LEAST_RADIUS), math.exp(FAR_RADII)


@inlined_kernel
def _square(values: Floats, row: int, first: int, last: int) -> float:
    total = 0.0
    for axis in range(first, last):
        total += values[row, axis] ** 2
    return total


@kernel
def to_polar(model: Model, points: Floats, tangents: Floats) -> None:
    """Turn each hyperbolic factor's gradients into polar ones, in place."""
    for factor in range(len(model.signs)):
        first, last = model.starts[factor], model.starts[factor + 1]
        for point in range(len(points) if model.signs[factor] < 0 else 0):
            sine, radial = math.sqrt(_square(points, point, first + 1, last)), 0.0
            for axis in range(first + 1, last):
                radial += tangents[point, axis] * points[point, axis]
            tangents[point, first] = radial = radial / sine
            for axis in range(first + 1, last):
                tangents[point, axis] = sine * tangents[point, axis] - radial * points[point, axis]


@kernel
def advance(model: Model, points: Floats, moves: Floats, polar: bool) -> None:
    """Move the points in place, by so many units.

    A move along an arc is cut if it is too long, and is left as the one that would continue it.
    """
    for factor in range(len(model.signs)):
        sign, first, last = model.signs[factor], model.starts[factor], model.starts[factor + 1]
        for point in range(len(points)):
            if sign < 0 and polar:
                _turn(points, moves, point, first, last)
            elif sign:
                _follow_arc(sign, model.units[factor], points, moves, point, first, last)
            else:
                for axis in range(first, last):
                    points[point, axis] += moves[point, axis] / model.units[factor]


@inlined_kernel
def _follow_arc(
    sign: int, unit: float, points: Floats, moves: Floats, point: int, first: int, last: int
) -> None:
    sine = math.sqrt(_square(moves, point, first + 1, last)) / unit
    cut = min(_LONGEST_ARC / sine, 1.0)
    cosine = math.sqrt(1 - sign * (cut * sine) ** 2)
    time, per_move, radial = points[point, first], cut / unit, 0.0
    for axis in range(first + 1, last):
        radial += sign * points[point, axis] * per_move * moves[point, axis]
    keep = cosine - radial / max(1 + time, 1e-16)
    for axis in range(first + 1, last):
        before = points[point, axis]
        points[point, axis] = keep * before + per_move * moves[point, axis]
        moves[point, axis] = before
    square = _square(points, point, first + 1, last)
    if sign > 0:
        shrink = 1 / math.sqrt((cosine * time - radial) ** 2 + square)
        points[point, first] = (cosine * time - radial) * shrink
    else:
        shrink = min(_WIDEST / math.sqrt(square), 1.0)
        points[point, first] = math.sqrt(1 + square * shrink**2)
    onward = (cosine + time) / max(1 + points[point, first], 1e-16)
    for axis in range(first + 1, last):
        points[point, axis] *= shrink
        moves[point, axis] = unit * (onward * points[point, axis] - moves[point, axis])


@inlined_kernel
def _turn(points: Floats, moves: Floats, point: int, first: int, last: int) -> None:
    sine = math.sqrt(_square(points, point, first + 1, last))
    growth = (points[point, first] + sine) * math.exp(moves[point, first])
    growth = min(max(growth, _LEAST_GROWTH), _MOST_GROWTH)
    for axis in range(first + 1, last):
        points[point, axis] += sine * moves[point, axis]
    points[point, first] = (growth + 1 / growth) / 2
    shrink = (growth - 1 / growth) / 2 / math.sqrt(_square(points, point, first + 1, last))
    for axis in range(first + 1, last):
        points[point, axis] *= shrink
