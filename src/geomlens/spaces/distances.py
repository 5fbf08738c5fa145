"""Distances between model coordinates, in a product of any number of factors.

Points are measured in batches, stored axis by axis so that each lane of a vector register holds
one. Each stage is a short loop over the batch, so the processor works on several turns at once.
"""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from geomlens.core.arrays import Floats, Indices, Offsets
from geomlens.core.kernel import inlined_kernel, kernel
from geomlens.core.lanes import at_least, entry, every_lane, fused, loader, magnitude, sqrt, store
from geomlens.spaces.elementary import circular_angle, hyperbolic_angle

#: Several registers' worth, whose chains of instructions overlap.
TILE = 32
load = loader(TILE)
#: Floats of single or double precision.
Reals: TypeAlias = NDArray[Any]
#: The single-precision entries in a cache line.
LINE = 16
#: A batch of this many points stays in the first-level cache.
BATCH = 256


class _Rows(NamedTuple):
    """A batch's rows: each pair's distance, a loss's slope along that, and three for the loss.

    The last four repeat for each factor, `ROWS_PER_FACTOR` farther on: its part of the squared
    distance, and three for half of its arc. Under a norm, `angle` is the norm of the difference.
    """

    length: int = 0
    slope: int = 1
    given: int = 2
    weight: int = 3
    spare: int = 4
    square: int = 5
    angle: int = 6
    sine_squared: int = 7
    sine_cosine: int = 8


ROW, ROWS_PER_FACTOR = _Rows(), 4


class Model(NamedTuple):
    """Factor f has the columns ``starts[f]:starts[f + 1]``, and a radius of ``units[f]``.

    A flat factor is measured in the p-norm with ``p = norms[f]``: 1, 2 or infinity. To smooth a
    loss, ``blurs[f]`` is added to each squared distance at radius 1, in H within the Poincaré ball.
    """

    signs: Offsets
    starts: Offsets
    units: Floats
    norms: Floats
    blurs: Floats


class Batch(NamedTuple):
    """A column for each of some points: its coordinates, a loss's gradient, and each `ROW`."""

    points: Reals
    gradients: Reals
    rows: Reals


@kernel
def new_batch(size: int, model: Model, like: Reals) -> Batch:
    """Room for so many points, in the precision of an array."""
    # Rows whose length is a power of two would compete for the same places in the cache.
    width, columns = -(-size // TILE) * TILE + LINE, model.starts[-1]
    height = 2 * columns + ROW.square + ROWS_PER_FACTOR * len(model.signs)
    room = np.zeros(width * height + LINE, like.dtype)
    # A vector that straddles two cache lines takes twice as long to load or store.
    first = -np.intp(room.ctypes.data) % 64 // room.itemsize
    aligned = room[first : first + width * height].reshape(height, width)
    return Batch(aligned[:columns], aligned[columns : 2 * columns], aligned[2 * columns :])


@inlined_kernel
def gather(points: Reals, point: int, columns: Reals, column: int) -> None:
    """Copy one of the points into a column."""
    for axis in range(len(columns)):
        columns[axis, np.uintp(column)] = entry(points, point, axis)


@inlined_kernel
def measure(model: Model, points: Reals, other: Reals, rows: Reals, count: int) -> None:
    """Fill in the rows for a batch's first `count` points. `other` is one point, or one each."""
    signs, starts, units, norms, blurs = model
    for factor in range(len(signs)):
        first, last = starts[factor], starts[factor + 1]
        sign, norm, unit = signs[factor], norms[factor], units[factor]
        row, blur = ROWS_PER_FACTOR * factor, blurs[factor] * unit * unit * (sign >= 0)
        for at in range(0, count, TILE):
            total = every_lane(load(points, first, at), blurs[factor] * (sign < 0))
            if sign < 0:
                # Through the Poincaré ball, since the Minkowski form cancels far from the origin.
                lift = 1 + load(points, first, at)
                other_lift = 1 + load(other, first, at)
                inverse = 1 / (lift * other_lift)
                for axis in range(first + 1, last):
                    # Not fused, so that equal points are exactly 0 apart.
                    gap = load(points, axis, at) * (other_lift * inverse)
                    gap -= load(other, axis, at) * (lift * inverse)
                    total = fused(gap, gap, total)
                total *= lift * other_lift
            elif norm == 2:
                for axis in range(first, last):
                    gap = load(points, axis, at) - load(other, axis, at)
                    total = fused(gap, gap, total)
            else:
                for axis in range(first, last):
                    gap = magnitude(load(points, axis, at) - load(other, axis, at))
                    total = total + gap if norm == 1 else at_least(total, gap)
                store(rows, row + ROW.angle, at, total)
                total *= total
            if sign:
                store(rows, row + ROW.sine_squared, at, total * 0.25)
            else:
                store(rows, row + ROW.square, at, fused(total, unit * unit, blur))
        for at in range(0, count if sign else 0, TILE):
            square = load(rows, row + ROW.sine_squared, at)
            sine = sqrt(square)
            cosine = sqrt(at_least(fused(-sign, square, 1), 0))
            angle = circular_angle(sine, cosine) if sign > 0 else hyperbolic_angle(sine, cosine)
            store(rows, row + ROW.sine_cosine, at, sine * cosine)
            store(rows, row + ROW.angle, at, angle)
            store(rows, row + ROW.square, at, fused(angle * angle, 4 * unit * unit, blur))
    for at in range(0, count, TILE):
        total = load(rows, ROW.square, at)
        for factor in range(1, len(signs)):
            total += load(rows, ROWS_PER_FACTOR * factor + ROW.square, at)
        store(rows, ROW.length, at, sqrt(total))


@kernel
def fill_rows(model: Model, origins: Floats, points: Floats, table: Floats) -> None:
    """Fill one row of distances to every point per origin."""
    columns, _, rows = new_batch(min(BATCH, len(points)), model, points)
    for first in range(0, len(points), BATCH):
        count = min(BATCH, len(points) - first)
        for at in range(count):
            gather(points, first + at, columns, at)
        for origin in range(len(origins)):
            measure(model, columns, origins[origin], rows, count)
            for at in range(count):
                table[origin, np.uintp(first + at)] = rows[ROW.length, at]


@kernel
def measure_run(
    model: Model, points: Floats, first: Indices, second: Indices, start: int, batch: Batch
) -> int:
    """Measure the pairs from `start` on that share their first point. Return how many fitted."""
    columns, _, rows = batch
    count = 0
    while count < min(BATCH, len(first) - start) and first[start + count] == first[start]:
        gather(points, second[start + count], columns, count)
        count += 1
    measure(model, columns, points[first[start]], rows, count)
    return count


@kernel
def fill_pairs(model: Model, points: Floats, first: Indices, second: Indices, out: Floats) -> None:
    start, batch = 0, new_batch(BATCH, model, points)
    while start < len(first):
        count = measure_run(model, points, first, second, start, batch)
        for at in range(count):
            out[start + at] = batch.rows[ROW.length, at]
        start += count
