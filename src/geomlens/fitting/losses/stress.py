"""Stress: the weighted errors of all pairs of a small layout."""

import math
from functools import partial
from typing import NamedTuple

from geomlens.core.arrays import Floats
from geomlens.core.kernel import kernel
from geomlens.core.lanes import entry, every_lane, fused, lane_sum, sqrt, store
from geomlens.fitting.lbfgs import Search
from geomlens.fitting.refine import Bounds, Sums, begin_trial, end_trial, refine
from geomlens.runtime.run import Run
from geomlens.spaces.distances import (
    ROW,
    TILE,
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
    return refine(partial(descend_stress, stress, turns), start, bounds, run, steps, tolerance)


@kernel
def descend_stress(stress: Stress, turns: int, search: Search, sums: Sums) -> bool:
    batch = new_batch(len(sums.points), sums.model, sums.points)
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
        rows[ROW.weight, point] = rows[ROW.spare, point] = 0.0
    losses = every_lane(load(rows, ROW.length, 0), 0)
    for point in range(1, len(points)):
        measure(model, columns, points[point], rows, point)
        for other in range(point):
            rows[ROW.given, other] = entry(stress.targets, point, other)
            rows[ROW.weight, other] = entry(stress.weights, point, other)
        held = every_lane(losses, 0)
        for at in range(0, point, TILE):
            weight = load(rows, ROW.weight, at)
            error = weight * (load(rows, ROW.length, at) - load(rows, ROW.given, at))
            bend = error * (1 / stress.knee)
            soften = sqrt(fused(bend, bend, 1))
            losses += 2 * error * error / (1 + soften)
            rate = 2 * weight / soften
            held += rate * weight
            store(rows, ROW.slope, at, rate * error)
            store(rows, ROW.weight, at, rate * weight)
            store(rows, ROW.spare, at, fused(rate, weight, load(rows, ROW.spare, at)))
        firmness[point] = lane_sum(held)
        for factor in range(len(by_scale)):
            scale_firmness[factor] += over_squares(rows, ROW.weight, factor, point)
        add_gradients(model, batch, points[point], point, gradients[point], by_scale, True)
    for point in range(len(points)):
        scatter(column_gradients, point, gradients, point)
        firmness[point] += rows[ROW.spare, point]
    return float(lane_sum(losses))
