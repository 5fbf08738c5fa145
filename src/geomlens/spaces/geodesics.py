"""Kernels for distances between model coordinates, in a product of any number of factors."""

import math
from typing import NamedTuple

import numpy as np

from geomlens.core.arrays import Floats, Indices, Offsets
from geomlens.core.kernel import inlined_kernel, kernel
from geomlens.core.lanes import fused
from geomlens.spaces.arcs import fill_angles

_BATCH = 256


class Model(NamedTuple):
    """Factor f has the columns ``starts[f]:starts[f + 1]``, and a radius of ``units[f]``.

    A flat factor is measured in the p-norm with ``p = norms[f]``: 1, 2 or infinity.
    """

    signs: Offsets
    starts: Offsets
    units: Floats
    norms: Floats


class Spans(NamedTuple):
    """A batch of pairs: their lengths, and for each factor half of the arc between them."""

    lengths: Floats
    sines: Floats
    cosines: Floats
    angles: Floats


@kernel
def new_spans(model: Model, size: int) -> Spans:
    parts = np.zeros((3, len(model.signs), size))
    return Spans(np.zeros(size), parts[0], parts[1], parts[2])


@inlined_kernel
def finish_spans(model: Model, count: int, spans: Spans) -> None:
    """Complete a batch whose `sines` hold each factor's squared chords."""
    lengths = spans.lengths
    for factor in range(len(model.signs)):
        sign, diameter = model.signs[factor], 2 * model.units[factor]
        sines, cosines, angles = spans.sines[factor], spans.cosines[factor], spans.angles[factor]
        if sign == 0:
            for at in range(count):
                sines[at] = angles[at] = math.sqrt(sines[at]) / 2
                cosines[at] = 1.0
        else:
            bend = sign / 4
            for at in range(count):
                cosines[at] = math.sqrt(max(fused(-bend, sines[at], 1), 0.0))
                sines[at] = math.sqrt(sines[at]) / 2
            fill_angles(sign, count, sines, cosines, angles)
        if factor == 0:
            for at in range(count):
                lengths[at] = diameter * angles[at]
        else:
            for at in range(count):
                lengths[at] = math.sqrt(lengths[at] ** 2 + (diameter * angles[at]) ** 2)


@inlined_kernel
def measure_from(
    origin: Floats, points: Floats, model: Model, others: Indices, count: int, spans: Spans
) -> None:
    """Fill in the spans from one place to the first `count` of `others`."""
    for factor in range(len(model.signs)):
        # Unsigned indices spare the test for negative ones.
        first, last = np.uintp(model.starts[factor]), np.uintp(model.starts[factor + 1])
        for at in range(count):
            other, total = np.uintp(others[at]), 0.0
            if model.norms[factor] != 2:
                for axis in range(first, last):
                    gap = abs(origin[axis] - points[other, axis])
                    total = total + gap if model.norms[factor] == 1 else max(total, gap)
                total *= total
            elif model.signs[factor] >= 0:
                for axis in range(first, last):
                    gap = origin[axis] - points[other, axis]
                    total = fused(gap, gap, total)
            else:
                # Through the Poincare ball, since the Minkowski form cancels far from the origin.
                own_lift, lift = 1 + origin[first], 1 + points[other, first]
                rise = lift - own_lift
                for axis in range(first + np.uintp(1), last):
                    gap = fused(origin[axis] - points[other, axis], own_lift, origin[axis] * rise)
                    total = fused(gap, gap, total)
                total /= own_lift * lift
            spans.sines[factor, at] = total
    finish_spans(model, count, spans)


@kernel
def distance_rows(origins: Floats, points: Floats, model: Model, rows: Floats) -> None:
    """Fill one row of distances to every point per origin."""
    spans, others = new_spans(model, min(_BATCH, len(points))), np.empty(_BATCH, np.int32)
    for first in range(0, len(points), _BATCH):
        count = min(_BATCH, len(points) - first)
        for at in range(count):
            others[at] = first + at
        for row in range(len(origins)):
            measure_from(origins[row], points, model, others, count, spans)
            for at in range(count):
                rows[row, first + at] = spans.lengths[at]
