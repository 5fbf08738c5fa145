"""Kernels for stochastic descent on the relative error: each pair in turn moves one of its ends."""

from typing import NamedTuple, TypeAlias

import numpy as np

from geomlens.core.arrays import Floats, Indices, Singles
from geomlens.core.kernel import inlined_kernel, kernel
from geomlens.core.lanes import at_least, at_most, entry, magnitude, prefetch, store, where
from geomlens.spaces.distances import (
    LINE,
    ROW,
    TILE,
    Model,
    Reals,
    gather,
    load,
    measure,
    new_batch,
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
        length, given = load(rows, ROW.length, at), load(rows, ROW.given, at)
        limit = rate * _TYPICAL_ERROR * load(rows, ROW.weight, at)
        floor = at_least(given, shortest)
        share = at_least(at_most((length - given) * floor, limit), 0 - limit) / (length * floor)
        # An unknown distance, or a partner in the same place, moves nothing.
        store(rows, ROW.slope, at, where(magnitude(share) < 1e30, share, 0))
    pull(model, points, other, rows, count)


@kernel
def descend(
    places: Floats,
    first: int,
    model: Model,
    targets: Targets,
    pivots: Indices,
    rates: Floats,
    anchors: Reals,
    leading: bool,
) -> None:
    """Move some points in place, the table's from column `first` on, against each pivot in turn.

    Pivot ``pivots[i]`` stands at ``anchors[i]``, which set the precision. If the pivots are
    `leading`, they are among the points, and `anchors` gets the place of each at its turn.
    """
    distances, weights, shortest = targets
    count = len(places)
    points, _, rows = new_batch(count, model, anchors)
    for point in range(count):
        gather(places, point, points, point)
        rows[ROW.weight, point] = 1.0
    for turn in range(len(pivots)):
        pivot, later = pivots[turn], pivots[min(turn + 1, len(pivots) - 1)]
        other = anchors[turn]
        for axis in range(len(points) if leading else 0):
            other[axis] = points[axis, pivot - first]
        if leading:
            # Twins meet the same pivots, and can fall into one place. This gives them a way apart.
            other[-1] *= 1 + (2.0**-22 if points.itemsize == 4 else 2.0**-51)
        for point in range(count):
            rows[ROW.given, point] = entry(distances, pivot, first + point)
        for point in range(count if len(weights) else 0):
            rows[ROW.weight, point] = entry(weights, pivot, first + point)
        for point in range(0, count, LINE):
            prefetch(distances, later, first + point)
        if first <= pivot < first + count:
            rows[ROW.given, pivot - first] = np.nan
        _step(model, points, other, rows, count, rates[turn], shortest)
    _put_back(points, places)


@kernel
def descend_listed(
    places: Floats, anchors: Floats, model: Model, listed: Listed, rates: Floats, errors: Floats
) -> None:
    """Move each point toward its distances from its partners among `anchors`, which stay put.

    Step s has ``rates[s]`` and takes the slots in turn. `errors` gains each point's weighted sum of
    relative errors over the last turn.
    """
    partners, distances, weights = listed
    # No gradient is summed, so its room can hold the partners.
    points, others, rows = new_batch(len(places), model, anchors)
    count, slots = partners.shape
    for point in range(count):
        gather(places, point, points, point)
    for step in range(len(rates)):
        slot = step % slots
        for at in range(count):
            rows[ROW.given, at], rows[ROW.weight, at] = distances[at, slot], weights[at, slot]
            gather(anchors, partners[at, slot], others, at)
        _step(model, points, others, rows, count, rates[step], np.float64(1e-30))
        for at in range(count if step >= len(rates) - slots else 0):
            if rows[ROW.given, at] > 0:
                errors[at] += rows[ROW.weight, at] * abs(
                    rows[ROW.length, at] / rows[ROW.given, at] - 1
                )
    _put_back(points, places)


@inlined_kernel
def _put_back(columns: Reals, places: Floats) -> None:
    for point in range(len(places)):
        for axis in range(len(columns)):
            places[point, axis] = columns[axis, point]
