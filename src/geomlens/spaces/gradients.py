"""From a loss's slopes along distances to its gradient at each point.

Gradients are first summed over pairs, in the columns of the model coordinates. `to_tangents` then
makes them true vectors, in the orthonormal frame that a geodesic carries out from the origin. In
those, a curved factor's first column is 0.
"""

import numpy as np

from geomlens.core.arrays import Floats, Indices
from geomlens.core.kernel import inlined_kernel, kernel
from geomlens.core.lanes import (
    Lanes,
    every_lane,
    fused,
    lane_sum,
    magnitude,
    store,
    where,
    with_sign,
)
from geomlens.spaces.distances import (
    BATCH,
    ROW,
    ROWS_PER_FACTOR,
    TILE,
    Batch,
    Model,
    Reals,
    load,
    measure_run,
    new_batch,
)


@inlined_kernel
def along_norm(norm: float, gap: Lanes, length: Lanes) -> Lanes:
    """Half the derivative of a squared norm by one axis, whose difference is `gap`."""
    if norm == 2:
        return gap
    return with_sign(length, gap) if norm == 1 else where(magnitude(gap) < length, 0, gap)


@inlined_kernel
def over_squares(rows: Reals, row: int, factor: int, count: int) -> float:
    """The sum of a row's entries, each times this factor's part of the squared distance."""
    total = every_lane(load(rows, row, 0), 0)
    for at in range(0, count, TILE):
        total = fused(
            load(rows, row, at), load(rows, ROWS_PER_FACTOR * factor + ROW.square, at), total
        )
    return float(lane_sum(total))


@inlined_kernel
def add_gradients(
    model: Model,
    batch: Batch,
    other: Reals,
    count: int,
    gradient: Floats,
    by_scale: Floats,
    both_ends: bool,
) -> None:
    """After `measure`, add the gradient that the `ROW.slope` row gives, and use that row up.

    `gradient` is that of `other`, and the batch gets its own under `both_ends`. `by_scale` gains
    the slope along the logarithm of each factor's unit.
    """
    signs, starts, units, norms, _ = model
    points, gradients, rows = batch
    for at in range(count, -(-count // TILE) * TILE):
        rows[ROW.slope, at] = 0
    for at in range(0, count, TILE):
        length = load(rows, ROW.length, at)
        store(rows, ROW.slope, at, where(length > 0, load(rows, ROW.slope, at) / length, 0))
    for factor in range(len(signs)):
        sign, norm, unit = signs[factor], norms[factor], units[factor]
        row = ROWS_PER_FACTOR * factor
        by_scale[factor] += over_squares(rows, ROW.slope, factor, count)
        first, total = starts[factor], every_lane(load(rows, ROW.slope, 0), 0)
        for at in range(0, count, TILE):
            strength = load(rows, ROW.slope, at) * unit
            if sign:
                across = load(rows, row + ROW.sine_cosine, at)
                strength *= where(across > 0, load(rows, row + ROW.angle, at) / across, 0)
                # The part that leaves the space. Projecting it out later would cancel far out in H.
                pull = 2 * sign * strength * load(rows, row + ROW.sine_squared, at)
                total += pull
                if both_ends:
                    store(gradients, first, at, load(gradients, first, at) + pull)
            store(rows, row + ROW.sine_cosine, at, strength)
        gradient[first] += lane_sum(total)
        for axis in range(starts[factor], starts[factor + 1]):
            total = every_lane(load(rows, ROW.slope, 0), 0)
            for at in range(0, count, TILE):
                strength = load(rows, row + ROW.sine_cosine, at)
                gap = load(other, axis, at) - load(points, axis, at)
                pull = strength * along_norm(norm, gap, load(rows, row + ROW.angle, at))
                total += pull
                if both_ends:
                    store(gradients, axis, at, load(gradients, axis, at) - pull)
            gradient[axis] += lane_sum(total)


@inlined_kernel
def scatter(columns: Reals, column: int, gradients: Floats, point: int) -> None:
    """Move a column of a batch's gradients to its point's."""
    for axis in range(len(columns)):
        gradients[np.uintp(point), axis] += columns[axis, np.uintp(column)]
        columns[axis, np.uintp(column)] = 0


@kernel
def pair_gradients(
    model: Model, points: Floats, first: Indices, second: Indices, slopes: Floats
) -> tuple[Floats, Floats]:
    """As `add_gradients`, for a list of pairs: the summed gradients, and `by_scale`."""
    gradients, by_scale = np.zeros(points.shape), np.zeros(len(model.signs))
    start, batch = 0, new_batch(BATCH, model, points)
    while start < len(first):
        count = measure_run(model, points, first, second, start, batch)
        for at in range(count):
            batch.rows[ROW.slope, at] = slopes[start + at]
        point = first[start]
        add_gradients(model, batch, points[point], count, gradients[point], by_scale, True)
        for at in range(count):
            scatter(batch.gradients, at, gradients, second[start + at])
        start += count
    return gradients, by_scale


@kernel
def to_tangents(model: Model, points: Floats, gradients: Floats) -> None:
    """Turn summed gradients into vectors, in place."""
    for factor in range(len(model.signs)):
        first, last = model.starts[factor], model.starts[factor + 1]
        for point in range(len(points) if model.signs[factor] else 0):
            outward = gradients[point, first] / max(1 + points[point, first], 1e-16)
            gradients[point, first] = 0.0
            for axis in range(first + 1, last):
                gradients[point, axis] -= outward * points[point, axis]
