"""Stress: the weighted errors of all pairs of a small layout."""

import math
from typing import NamedTuple

from geomlens.core.arrays import Floats
from geomlens.core.kernel import kernel
from geomlens.core.lanes import entry, every_lane, fused, lane_sum, sqrt, store
from geomlens.fitting.lbfgs import Search
from geomlens.fitting.refine import Bounds, Sums, begin_trial, end_trial, refine
from geomlens.runtime.run import Run
from geomlens.spaces.distances import (
    GIVEN,
    LENGTH,
    SLOPE,
    SPARE,
    TILE,
    WEIGHT,
    Batch,
    gather,
    load,
    measure,
    new_batch,
)
from geomlens.spaces.gradients import add_gradients, over_squares, scatter
from geomlens.spaces.layouts import Layout

# A tenth of a second or so of one kernel call, in pairs times axes.
_WORK_PER_CALL = 4e8


class Stress(NamedTuple):
    """The sum of a loss over pairs, each with the error ``weights * (distance - targets)``.

    The loss is the error's square up to about `knee`, and grows in a straight line beyond it.
    """

    targets: Floats
    weights: Floats
    knee: float = math.inf


def minimize_stress(
    stress: Stress, start: Layout, bounds: Bounds, run: Run, *, steps: int, tolerance: float = 1e-3
) -> tuple[Layout, float]:
    """The layout of least stress, with each factor's curvature in its bounds, and that stress."""
    size = len(start.normal)
    turns = math.ceil(_WORK_PER_CALL / (size * size / 2 * (start.dim + 20 * len(bounds))))

    def take_turns(search: Search, sums: Sums) -> bool:
        return descend_stress(stress, search, sums, new_batch(size, sums.model), turns)

    return refine(take_turns, start, bounds, run, steps, tolerance)


@kernel
def descend_stress(stress: Stress, search: Search, sums: Sums, batch: Batch, turns: int) -> bool:
    for _ in range(turns):
        begin_trial(search, sums)
        if not end_trial(search, sums, add_stress(stress, sums, batch)):
            return False
    return True


@kernel
def add_stress(stress: Stress, sums: Sums, batch: Batch) -> float:
    """Meet each point with those before it."""
    model, points, gradients, by_scale, firmness, scale_firmness = sums
    columns, column_gradients, rows = batch
    for point in range(len(points)):
        gather(points, point, columns, point)
        rows[WEIGHT, point] = rows[SPARE, point] = 0.0
    losses = every_lane(load(rows, LENGTH, 0), 0)
    for point in range(1, len(points)):
        measure(model, columns, points[point], rows, point)
        for other in range(point):
            rows[GIVEN, other] = entry(stress.targets, point, other)
            rows[WEIGHT, other] = entry(stress.weights, point, other)
        held = every_lane(losses, 0)
        for at in range(0, point, TILE):
            weight = load(rows, WEIGHT, at)
            error = weight * (load(rows, LENGTH, at) - load(rows, GIVEN, at))
            bend = error * (1 / stress.knee)
            soften = sqrt(fused(bend, bend, 1))
            losses += 2 * error * error / (1 + soften)
            rate = 2 * weight / soften
            held += rate * weight
            store(rows, SLOPE, at, rate * error)
            store(rows, WEIGHT, at, rate * weight)
            store(rows, SPARE, at, fused(rate, weight, load(rows, SPARE, at)))
        firmness[point] = lane_sum(held)
        for factor in range(len(by_scale)):
            scale_firmness[factor] += over_squares(rows, WEIGHT, factor, point)
        add_gradients(model, batch, points[point], point, gradients[point], by_scale, True)
    for point in range(len(points)):
        scatter(column_gradients, point, gradients, point)
        firmness[point] += rows[SPARE, point]
    return float(lane_sum(losses))
