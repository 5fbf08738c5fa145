"""One step of the descent: many points move along geodesics, toward or away from partners.

Points are stored axis by axis, so each lane of a vector register holds one point. Each stage
is a short loop over all of them, so that the processor works on several turns at once.
"""

from typing import Any, TypeAlias

from numpy.typing import NDArray

from geomlens.core.kernel import inlined_kernel
from geomlens.core.lanes import (
    at_least,
    at_most,
    every_lane,
    fused,
    loader,
    magnitude,
    sqrt,
    store,
    where,
    with_sign,
)
from geomlens.spaces.arcs import circular_angle, hyperbolic_angle
from geomlens.spaces.geodesics import Model

#: Several registers' worth, whose chains of instructions overlap.
TILE = 32
load = loader(TILE)
#: Floats of single or double precision.
Reals: TypeAlias = NDArray[Any]
#: The first rows of `rows`. After them, each factor has three for half of each arc: the angle, its
#: sine squared, and its sine times its cosine.
WANTED, WEIGHT, LENGTH, _SHARE, FACTOR_ROWS = range(5)
# The tangent of half of a step, past which `_follow_curve` would shorten it again.
_LONGEST_RISE = 1.7


@inlined_kernel
def pull(
    model: Model, own: Reals, other: Reals, rows: Reals, count: int, step: float, shortest: float
) -> None:
    """Move the first `count` points toward their `WANTED` distances, and note each old `LENGTH`.

    `other` is one partner for all, or one for each. A point moves by its error, but by no more than
    ``step * weight / distance``, since relative error has a slope of 1 / distance.
    """
    signs, starts, units, norms = model
    for factor in range(len(signs)):
        first, last, row = starts[factor], starts[factor + 1], FACTOR_ROWS + 3 * factor
        sign, norm, diameter = signs[factor], norms[factor], 2 * units[factor]
        for at in range(0, count, TILE):
            total = every_lane(load(own, first, at), 0)
            if sign < 0:
                # Through the Poincare ball, since the Minkowski form cancels far from the origin.
                own_lift, lift = 1 + load(own, first, at), 1 + load(other, first, at)
                for axis in range(first + 1, last):
                    gap = fused(load(own, axis, at), lift, (0 - load(other, axis, at)) * own_lift)
                    total = fused(gap, gap, total)
                total /= own_lift * lift
            elif norm == 2:
                for axis in range(first, last):
                    gap = load(other, axis, at) - load(own, axis, at)
                    total = fused(gap, gap, total)
            else:
                for axis in range(first, last):
                    gap = magnitude(load(other, axis, at) - load(own, axis, at))
                    total = total + gap if norm == 1 else at_least(total, gap)
                store(rows, row, at, total)
                total *= total
            if sign:
                store(rows, row + 1, at, total * 0.25)
            else:
                store(rows, LENGTH, at, total + load(rows, LENGTH, at) if factor else total)
        for at in range(0, count if sign else 0, TILE):
            square = load(rows, row + 1, at)
            sine, cosine = sqrt(square), sqrt(at_least(fused(-sign, square, 1), 0))
            store(rows, row + 2, at, sine * cosine)
            angle = circular_angle(sine, cosine) if sign > 0 else hyperbolic_angle(sine, cosine)
            store(rows, row, at, angle)
            total = (angle * diameter) * (angle * diameter)
            store(rows, LENGTH, at, total + load(rows, LENGTH, at) if factor else total)

    for at in range(0, count, TILE):
        length, wanted = sqrt(load(rows, LENGTH, at)), load(rows, WANTED, at)
        limit, floor = step * load(rows, WEIGHT, at), at_least(wanted, shortest)
        share = at_least(at_most((length - wanted) * floor, limit), 0 - limit) / (length * floor)
        # An unknown distance, or a partner in the same place, moves nothing.
        store(rows, _SHARE, at, where(magnitude(share) < 1e30, share, 0))
        store(rows, LENGTH, at, length)

    for factor in range(len(signs)):
        first, last, row = starts[factor], starts[factor + 1], FACTOR_ROWS + 3 * factor
        if signs[factor]:
            _follow_curve(signs[factor], first, last, own, other, rows, row, count)
            continue
        for at in range(0, count, TILE):
            share = load(rows, _SHARE, at)
            if norms[factor] == 2:
                for axis in range(first, last):
                    here = load(own, axis, at)
                    store(own, axis, at, fused(share, load(other, axis, at) - here, here))
            elif norms[factor] == 1:
                # Every axis takes an equal part of the step.
                part = share * load(rows, row, at) * (1 / (last - first))
                for axis in range(first, last):
                    here = load(own, axis, at)
                    toward = with_sign(1, load(other, axis, at) - here)
                    store(own, axis, at, fused(part, toward, here))
            else:
                # Only the axis of the largest difference moves.
                largest = load(rows, row, at)
                for axis in range(first, last):
                    here = load(own, axis, at)
                    gap = load(other, axis, at) - here
                    store(
                        own, axis, at, fused(where(magnitude(gap) < largest, 0, share), gap, here)
                    )


@inlined_kernel
def _follow_curve(
    sign: int, first: int, last: int, own: Reals, other: Reals, rows: Reals, row: int, count: int
) -> None:
    """Go each point's share of the way to its partner, on a sphere or a hyperboloid."""
    # The tangent of half of the step, as the ratio rise / run, gives the step's sine and cosine. A
    # step too long for that approximation is only shortened.
    longest, damping = (_LONGEST_RISE, 1 / 3) if sign < 0 else (1e10, 0.0)
    for at in range(0, count, TILE):
        rise = at_least(at_most(load(rows, _SHARE, at) * load(rows, row, at), longest), -longest)
        run, half_sine = fused(damping * rise, rise, 1), load(rows, row + 2, at)
        ratio = rise / (fused(run, run, sign * rise * rise) * half_sine)
        growth = 2 * sign * ratio * (run * load(rows, row + 1, at) - rise * half_sine)
        sound = magnitude(growth) < 1e30
        store(rows, row, at, where(sound, ratio * run, 0))
        store(rows, row + 1, at, where(sound, 1 + growth, 1))
    for at in range(0, count, TILE):
        toward, keep = load(rows, row, at), load(rows, row + 1, at)
        total = every_lane(keep, sign < 0)
        for axis in range(first + (sign < 0), last):
            here = load(own, axis, at)
            moved = fused(keep, here, toward * (load(other, axis, at) - here))
            store(own, axis, at, moved)
            total = fused(moved, moved, total)
        if sign < 0:
            store(own, first, at, sqrt(total))
        else:
            store(rows, row, at, 1 / sqrt(total))
    for at in range(0, count if sign > 0 else 0, TILE):
        shrink = load(rows, row, at)
        for axis in range(first, last):
            store(own, axis, at, load(own, axis, at) * shrink)
