"""Kernels on model coordinates: distances, and stochastic descent along geodesics."""

import math
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from geomlens.core.arrays import Floats, Indices
from geomlens.core.kernel import kernel

BATCH = 256
# A pair whose relative error is this large moves as it would under squared error.
_TYPICAL_ERROR = 0.1


#: Row i holds the distances from point i to every point, NaN where unknown.
Table: TypeAlias = NDArray[np.float32]


class Block(NamedTuple):
    """A run of points."""

    first: int
    size: int


@kernel
def _chord(points: Floats, sign: int, a: int, b: int) -> float:
    """The length of the straight line between two points, in the space around the model."""
    total = 0.0
    if sign >= 0:
        for axis in range(points.shape[1]):
            total += (points[a, axis] - points[b, axis]) ** 2
        return math.sqrt(total)
    # Through the Poincare ball, since the Minkowski form cancels far from the origin.
    lift_a, lift_b = 1.0 + points[a, 0], 1.0 + points[b, 0]
    for axis in range(1, points.shape[1]):
        total += (points[a, axis] * lift_b - points[b, axis] * lift_a) ** 2
    return math.sqrt(total / (lift_a * lift_b))


@kernel
def _arc(chord: float, sign: int) -> float:
    """The geodesic distance that a chord spans."""
    half = chord / 2
    if sign > 0:
        return 2 * math.asin(min(half, 1.0))
    if sign == 0:
        return chord
    # The logarithm is quicker than asinh, but loses digits near zero.
    return 2 * (math.log(half + math.sqrt(1 + half * half)) if half > 0.01 else math.asinh(half))


@kernel
def _restore(points: Floats, sign: int, point: int, square: float) -> None:
    """Put a point back on the model, given its squared length without any time coordinate."""
    if sign < 0:
        points[point, 0] = math.sqrt(1 + square)
    elif sign > 0 and abs(square - 1) > 1e-14:
        for axis in range(points.shape[1]):
            points[point, axis] /= math.sqrt(square)


@kernel
def distance_rows(points: Floats, sign: int, unit: float, sources: Indices, rows: Floats) -> None:
    """Fill one row of distances to every point per source."""
    for row in range(len(sources)):
        source = sources[row] + 0  # Widened, so that `_chord` is compiled only once.
        for point in range(len(points)):
            rows[row, point] = unit * _arc(_chord(points, sign, source, point), sign)


@kernel
def descend(
    points: Floats,
    sign: int,
    unit: float,
    table: Table,
    one: Block,
    other: Block,
    anchored: bool,
    rate: float,
    batches: int,
    state: np.uint64,
) -> None:
    """Move random pairs between two blocks toward their distances. No other point is touched.

    `one` has rows in the table. Where it is `anchored`, only the points of `other` move.
    """
    share = 1.0 if anchored else 0.5
    firsts, seconds = np.empty(BATCH, np.intp), np.empty(BATCH, np.intp)
    wanted = np.empty(BATCH)
    for _ in range(batches):
        # Reading a batch of targets at once lets their cache misses overlap.
        for slot in range(BATCH):
            state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
            row = one.first + (np.intp(state >> np.uint64(33)) * one.size >> 31)
            state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
            point = other.first + (np.intp(state >> np.uint64(33)) * other.size >> 31)
            firsts[slot], seconds[slot] = row, point
            wanted[slot] = table[row, point]
        for slot in range(BATCH):
            a, b, target = firsts[slot], seconds[slot], wanted[slot]
            if math.isnan(target):
                continue
            chord = _chord(points, sign, a, b)
            bend = sign * chord * chord / 2  # One less the cosine of the arc.
            sine = chord * math.sqrt(max(1 - bend / 2, 0.0))
            if sine < 1e-14:
                continue
            error = unit * _arc(chord, sign) - target
            # Relative error has a slope of 1 / target, however large the error is.
            limit = rate * _TYPICAL_ERROR / target
            # The tangent of half of the step gives its sine and cosine as ratios, and
            # a step too long for the approximation is only shortened.
            tangent = share * max(-limit, min(error, limit)) / (2 * unit)
            if sign < 0:
                tangent /= math.sqrt(1 + tangent * tangent)
            ratio = 2 * tangent / (1 + sign * tangent * tangent)
            toward = ratio / sine
            keep = 1 - sign * tangent * ratio + toward * bend
            square_a = square_b = 0.0
            for axis in range(1 if sign < 0 else 0, points.shape[1]):
                at_a, at_b = points[a, axis], points[b, axis]
                pull = toward * (at_b - at_a)
                at_a, at_b = keep * at_a + pull, keep * at_b - pull
                square_a, square_b = square_a + at_a * at_a, square_b + at_b * at_b
                points[b, axis] = at_b
                if not anchored:
                    points[a, axis] = at_a
            _restore(points, sign, b, square_b)
            if not anchored:
                _restore(points, sign, a, square_a)
