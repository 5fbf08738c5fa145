"""Moving a batch along the geodesics to or from its partners.

This is the step of annealing, which takes one for every pair. `steps.advance` would first need each
gradient as a vector, and would move the points one by one.
"""

from geomlens.core.kernel import inlined_kernel
from geomlens.core.lanes import at_least, at_most, every_lane, fused, magnitude, sqrt, store, where
from geomlens.spaces.distances import ROW, ROWS_PER_FACTOR, TILE, Model, Reals, load
from geomlens.spaces.gradients import along_norm

# The tangent of half of a step, past which `_follow_curve` would shorten it again.
_LONGEST_RISE = 1.7


@inlined_kernel
def pull(model: Model, points: Reals, other: Reals, rows: Reals, count: int) -> None:
    """After `measure`, take each point toward `other`, by the share of the way in `ROW.slope`."""
    signs, starts, _, norms, _ = model
    for factor in range(len(signs)):
        first, last = starts[factor], starts[factor + 1]
        norm, row = norms[factor], ROWS_PER_FACTOR * factor
        if signs[factor]:
            _follow_curve(signs[factor], first, last, points, other, rows, row, count)
            continue
        for at in range(0, count, TILE):
            # In Manhattan space, every axis takes an equal part of the step.
            share = load(rows, ROW.slope, at) * (1 / (last - first) if norm == 1 else 1.0)
            length = load(rows, row + ROW.angle, at)
            for axis in range(first, last):
                here = load(points, axis, at)
                toward = along_norm(norm, load(other, axis, at) - here, length)
                store(points, axis, at, fused(share, toward, here))


@inlined_kernel
def _follow_curve(
    sign: int, first: int, last: int, points: Reals, other: Reals, rows: Reals, row: int, count: int
) -> None:
    # The tangent of half of the step, as the ratio rise / run, gives the step's sine and cosine. A
    # step too long for that approximation is only shortened.
    longest, damping = (_LONGEST_RISE, 1 / 3) if sign < 0 else (1e10, 0.0)
    for at in range(0, count, TILE):
        rise = load(rows, ROW.slope, at) * load(rows, row + ROW.angle, at)
        rise = at_least(at_most(rise, longest), -longest)
        run = fused(damping * rise, rise, 1)
        half_sine = load(rows, row + ROW.sine_cosine, at)
        ratio = rise / (fused(run, run, sign * rise * rise) * half_sine)
        growth = (
            2 * sign * ratio * (run * load(rows, row + ROW.sine_squared, at) - rise * half_sine)
        )
        # Two rows that have served hold the weights of the two ends.
        sound = magnitude(growth) < 1e30
        store(rows, row + ROW.square, at, where(sound, ratio * run, 0))
        store(rows, row + ROW.angle, at, where(sound, 1 + growth, 1))
    for at in range(0, count, TILE):
        toward, keep = load(rows, row + ROW.square, at), load(rows, row + ROW.angle, at)
        total = every_lane(keep, sign < 0)
        for axis in range(first + (sign < 0), last):
            here = load(points, axis, at)
            moved = fused(keep, here, toward * (load(other, axis, at) - here))
            store(points, axis, at, moved)
            total = fused(moved, moved, total)
        if sign < 0:
            store(points, first, at, sqrt(total))
        else:
            store(rows, row + ROW.square, at, 1 / sqrt(total))
    for at in range(0, count if sign > 0 else 0, TILE):
        shrink = load(rows, row + ROW.square, at)
        for axis in range(first, last):
            store(points, axis, at, load(points, axis, at) * shrink)
