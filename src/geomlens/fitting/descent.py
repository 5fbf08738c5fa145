"""Kernels for stochastic descent: pairs move along their geodesics toward their distances.

A batch holds pairs that share no moving point, stored axis by axis, so every loop vectorizes.
"""

import math
from typing import NamedTuple, TypeAlias, cast

import numpy as np
from numpy.typing import NDArray

from geomlens.core.arrays import Floats, Indices
from geomlens.core.fused import fused
from geomlens.core.kernel import inlined_kernel, kernel
from geomlens.spaces.geodesics import Model, Spans, finish_spans, new_spans

BATCH = 128
# A pair whose relative error is this large moves as it would under squared error.
_TYPICAL_ERROR = 0.1
# Numba would compile a kernel again for each plain constant that it is called with.
_UNSHIFTED, _ANCHORED = cast("int", np.int64(0)), cast("bool", np.True_)

Table: TypeAlias = NDArray[np.float32]


class Targets(NamedTuple):
    """Row i holds point i's distances to every point, NaN where unknown, and their weights.

    `weights` has no rows where all pairs count alike. `shortest` is the least positive distance.
    """

    distances: Table
    weights: Table
    shortest: float


class Listed(NamedTuple):
    """Each point's own row of partners, with their distances (NaN for none) and weights."""

    partners: Indices
    distances: Table
    weights: Table


class _Batch(NamedTuple):
    own: Floats
    other: Floats
    wanted: Floats
    rates: Floats
    work: Floats
    spans: Spans


@kernel
def _new_batch(model: Model, size: int, spare: int) -> _Batch:
    columns, work = model.starts[-1], np.zeros((7, size))
    own, other = np.zeros((columns, size)), np.zeros((columns, size + spare))
    return _Batch(own, other, work[5], work[6], work, new_spans(model, size))


@inlined_kernel
def _measure(model: Model, batch: _Batch, count: int, shift: int) -> None:
    """The spans between column i of `own` and column i + `shift` of `other`."""
    for factor in range(len(model.signs)):
        first, last = model.starts[factor], model.starts[factor + 1]
        squares = batch.spans.sines[factor]
        for at in range(count):
            squares[at] = 0.0
        if model.signs[factor] >= 0:
            for axis in range(first, last):
                own, other = batch.own[axis], batch.other[axis, shift:]
                for at in range(count):
                    squares[at] = fused(own[at] - other[at], own[at] - other[at], squares[at])
            continue
        # Through the Poincare ball, since the Minkowski form cancels far from the origin.
        own_time, time = batch.own[first], batch.other[first, shift:]
        for axis in range(first + 1, last):
            own, other = batch.own[axis], batch.other[axis, shift:]
            for at in range(count):
                gap = fused(own[at], time[at], own[at]) - fused(other[at], own_time[at], other[at])
                squares[at] = fused(gap, gap, squares[at])
        for at in range(count):
            squares[at] /= (1 + own_time[at]) * (1 + time[at])
    finish_spans(model, count, batch.spans)


@inlined_kernel
def _restore(
    side: Floats, model: Model, factor: int, count: int, shift: int, squares: Floats
) -> None:
    """Put points back on the model, given their squared lengths without any time coordinate."""
    if model.signs[factor] < 0:
        time = side[model.starts[factor], shift:]
        for at in range(count):
            time[at] = math.sqrt(1 + squares[at])
    elif model.signs[factor] > 0:
        for at in range(count):
            squares[at] = 1 / math.sqrt(squares[at])
        for axis in range(model.starts[factor], model.starts[factor + 1]):
            values = side[axis, shift:]
            for at in range(count):
                values[at] *= squares[at]


@inlined_kernel
def _pull(model: Model, batch: _Batch, count: int, shift: int, anchored: bool) -> None:
    """Move each pair toward its distance. Where `anchored`, only the points of `own` move."""
    _measure(model, batch, count, shift)
    work, spans, wanted, rates = batch.work, batch.spans, batch.wanted, batch.rates
    shares, keeps, towards, own_squares, squares = work[0], work[1], work[2], work[3], work[4]
    lengths, part = spans.lengths, 1.0 if anchored else 0.5
    for at in range(count):
        # Relative error has a slope of 1 / target, however large the error is.
        error, limit = lengths[at] - wanted[at], rates[at] * _TYPICAL_ERROR / wanted[at]
        step = limit if error > limit else -limit if error < -limit else error
        share = part * step / lengths[at]
        shares[at] = share if abs(share) < 1e30 else 0.0
    for factor in range(len(model.signs)):
        sign = float(model.signs[factor])
        sines, cosines, angles = spans.sines[factor], spans.cosines[factor], spans.angles[factor]
        # The tangent of half of the step, as the ratio rise / run, gives the step's sine and
        # cosine. A step too long for that approximation is only shortened.
        longest, damping = (1.7, 1 / 3) if sign < 0 else (1e30, 0.0)
        for at in range(count):
            rise, sine = shares[at] * angles[at], 2 * sines[at] * cosines[at]
            rise = longest if rise > longest else -longest if rise < -longest else rise
            run = fused(damping * rise, rise, 1)
            ratio = 2 * rise / (fused(run, run, sign * rise * rise) * sine)
            ratio = ratio if sine > 1e-15 else 0.0
            towards[at] = ratio * run
            keeps[at] = fused(sign * ratio, fused(2 * run, sines[at] ** 2, -rise * sine), 1)
        for at in range(count):
            own_squares[at] = squares[at] = 0.0
        for axis in range(model.starts[factor] + (sign < 0), model.starts[factor + 1]):
            own, other = batch.own[axis], batch.other[axis, shift:]
            if anchored:
                for at in range(count):
                    moved = fused(keeps[at], own[at], towards[at] * (other[at] - own[at]))
                    own[at] = moved
                    own_squares[at] = fused(moved, moved, own_squares[at])
            else:
                for at in range(count):
                    pull = towards[at] * (other[at] - own[at])
                    moved, met = fused(keeps[at], own[at], pull), fused(keeps[at], other[at], -pull)
                    own[at], other[at] = moved, met
                    own_squares[at] = fused(moved, moved, own_squares[at])
                    squares[at] = fused(met, met, squares[at])
        _restore(batch.own, model, factor, count, _UNSHIFTED, own_squares)
        if not anchored:
            _restore(batch.other, model, factor, count, shift, squares)


@kernel
def descend(
    points: Floats,
    anchors: Floats,
    model: Model,
    targets: Targets,
    movers: Indices,
    partners: Indices,
    rates: Floats,
    shifts: int,
    anchored: bool,
) -> None:
    """For each row of `movers`, turn that row of `partners` past it, `shifts` places in all.

    Partners have rows in the table and in `anchors`, which is `points` unless they are `anchored`
    and stay put. No other point is touched. Consecutive movers share the table's cache lines.
    """
    (distances, weights, _), count, columns = targets, movers.shape[1], points.shape[1]
    batch, ring = _new_batch(model, count, shifts), np.empty(count + shifts, np.uintp)
    for row in range(len(movers)):
        for at in range(count):
            ring[at], batch.rates[at] = partners[row, at], rates[row]
            for axis in range(columns):
                batch.own[axis, at] = points[movers[row, at], axis]
                batch.other[axis, at] = anchors[partners[row, at], axis]
        for shift in range(shifts):
            facing = ring[shift:]
            for at in range(count):
                batch.wanted[at] = distances[facing[at], np.uintp(movers[row, at])]
            for at in range(count if len(weights) else 0):
                batch.rates[at] = rates[row] * weights[facing[at], movers[row, at]]
            _pull(model, batch, count, shift, anchored)
            facing[count] = facing[0]
            for axis in range(columns):
                batch.other[axis, shift + count] = batch.other[axis, shift]
        for at in range(count):
            for axis in range(columns):
                points[movers[row, at], axis] = batch.own[axis, at]
                if not anchored:
                    points[ring[shifts + at], axis] = batch.other[axis, shifts + at]


@kernel
def descend_listed(
    points: Floats, anchors: Floats, model: Model, listed: Listed, rates: Floats, errors: Floats
) -> None:
    """Move each point toward its distances from its partners among `anchors`, which stay put.

    Step s has ``rates[s]`` and takes the slots in turn. `errors` gets each point's weighted sum of
    relative errors over the last turn.
    """
    partners, distances, weights = listed
    columns, slots = points.shape[1], partners.shape[1]
    batch = _new_batch(model, min(BATCH, len(points)), _UNSHIFTED)
    for first in range(0, len(points), BATCH):
        count = min(BATCH, len(points) - first)
        for at in range(count):
            errors[first + at] = 0.0
            for axis in range(columns):
                batch.own[axis, at] = points[first + at, axis]
        for step in range(len(rates)):
            slot = step % slots
            for at in range(count):
                batch.wanted[at] = distances[first + at, slot]
                batch.rates[at] = rates[step] * weights[first + at, slot]
                for axis in range(columns):
                    batch.other[axis, at] = anchors[partners[first + at, slot], axis]
            _pull(model, batch, count, _UNSHIFTED, _ANCHORED)
            for at in range(count if step >= len(rates) - slots else 0):
                if batch.wanted[at] > 0:
                    error = abs(batch.spans.lengths[at] / batch.wanted[at] - 1)
                    errors[first + at] += weights[first + at, slot] * error
        for at in range(count):
            for axis in range(columns):
                points[first + at, axis] = batch.own[axis, at]
