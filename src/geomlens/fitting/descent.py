"""Kernels for stochastic descent on the relative error: each pair in turn moves one of its ends."""

from typing import NamedTuple, TypeAlias

import numpy as np

from geomlens.core.arrays import Floats, Indices, Singles
from geomlens.core.kernel import inlined_kernel, kernel
from geomlens.core.lanes import at_least, at_most, entry, magnitude, prefetch, store, where
from geomlens.spaces.distances import (
    GIVEN,
    LENGTH,
    LINE,
    SLOPE,
    TILE,
    WEIGHT,
    Batch,
    Model,
    Reals,
    gather,
    load,
    measure,
)
from geomlens.spaces.pull import pull

# A pair whose relative error is this large moves as it would under squared error.
_TYPICAL_ERROR = 0.1

Table: TypeAlias = Singles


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


@inlined_kernel
def _step(
    model: Model, points: Reals, other: Reals, rows: Reals, count: int, rate: float, shortest: float
) -> None:
    """Move each point by its error, but by no more than the slope of the relative error allows."""
    measure(model, points, other, rows, count)
    for at in range(0, count, TILE):
        length, given = load(rows, LENGTH, at), load(rows, GIVEN, at)
        limit = rate * _TYPICAL_ERROR * load(rows, WEIGHT, at)
        floor = at_least(given, shortest)
        share = at_least(at_most((length - given) * floor, limit), 0 - limit) / (length * floor)
        # An unknown distance, or a partner in the same place, moves nothing.
        store(rows, SLOPE, at, where(magnitude(share) < 1e30, share, 0))
    pull(model, points, other, rows, count)


@kernel
def descend(
    batch: Batch,
    first: int,
    count: int,
    model: Model,
    targets: Targets,
    pivots: Indices,
    rates: Floats,
    anchors: Reals,
    leading: bool,
) -> None:
    """Move `count` points, the table's from column `first` on, against each pivot in turn.

    Pivot ``pivots[i]`` stands at ``anchors[i]``. If the pivots are `leading`, they are among the
    points, and `anchors` gets the place of each at its turn.
    """
    distances, weights, shortest = targets
    points, _, rows = batch
    for point in range(count):
        rows[WEIGHT, point] = 1.0
    for turn in range(len(pivots)):
        pivot, later = pivots[turn], pivots[min(turn + 1, len(pivots) - 1)]
        other = anchors[turn]
        for axis in range(len(points) if leading else 0):
            other[axis] = points[axis, pivot - first]
        if leading:
            # Twins meet the same pivots, and can fall into one place. This gives them a way apart.
            other[-1] *= 1 + (2.0**-22 if points.itemsize == 4 else 2.0**-51)
        for point in range(count):
            rows[GIVEN, point] = entry(distances, pivot, first + point)
        for point in range(count if len(weights) else 0):
            rows[WEIGHT, point] = entry(weights, pivot, first + point)
        for point in range(0, count, LINE):
            prefetch(distances, later, first + point)
        if first <= pivot < first + count:
            rows[GIVEN, pivot - first] = np.nan
        _step(model, points, other, rows, count, rates[turn], shortest)


@kernel
def descend_listed(
    batch: Batch, anchors: Floats, model: Model, listed: Listed, rates: Floats, errors: Floats
) -> None:
    """Move each point toward its distances from its partners among `anchors`, which stay put.

    Step s has ``rates[s]`` and takes the slots in turn. `errors` gains each point's weighted sum of
    relative errors over the last turn.
    """
    partners, distances, weights = listed
    # No gradient is summed, so its room can hold the partners.
    points, others, rows = batch
    count, slots = partners.shape
    for step in range(len(rates)):
        slot = step % slots
        for at in range(count):
            rows[GIVEN, at], rows[WEIGHT, at] = distances[at, slot], weights[at, slot]
            gather(anchors, partners[at, slot], others, at)
        _step(model, points, others, rows, count, rates[step], np.float64(1e-30))
        for at in range(count if step >= len(rates) - slots else 0):
            if rows[GIVEN, at] > 0:
                errors[at] += rows[WEIGHT, at] * abs(rows[LENGTH, at] / rows[GIVEN, at] - 1)
