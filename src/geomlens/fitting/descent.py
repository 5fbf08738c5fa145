"""Kernels for stochastic descent: points move along geodesics toward their distances."""

from typing import NamedTuple, TypeAlias

import numpy as np

from geomlens.core.arrays import Floats, Indices, Singles
from geomlens.core.kernel import kernel
from geomlens.core.lanes import entry, prefetch
from geomlens.fitting.pull import FACTOR_ROWS, LENGTH, TILE, WANTED, WEIGHT, Reals, pull
from geomlens.spaces.geodesics import Model

# A pair whose relative error is this large moves as it would under squared error.
_TYPICAL_ERROR = 0.1
# The entries of the table in one cache line.
_LINE = 16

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


class Workspace(NamedTuple):
    """Room for some points axis by axis, and for the `rows` of `pull`. It sets the precision."""

    own: Reals
    rows: Reals


def workspace(count: int, model: Model, precision: type[np.floating]) -> Workspace:
    # Rows whose length is a power of two would compete for the same places in the cache.
    width = -(-count // TILE) * TILE + _LINE
    columns = int(model.starts[-1])
    size = width * (columns + FACTOR_ROWS + 3 * len(model.signs))
    space = np.zeros(size + _LINE, precision)
    # A vector that straddles two cache lines takes twice as long to load or store.
    aligned = space[-space.ctypes.data % 64 // space.itemsize :][:size].reshape(-1, width)
    own, rows = aligned[:columns], aligned[columns:]
    # Lanes without a point have no distance, so they never move.
    rows[WANTED], rows[WEIGHT] = np.nan, 1.0
    return Workspace(own, rows)


@kernel
def descend(
    work: Workspace,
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
    (distances, weights, shortest), (own, rows) = targets, work
    for turn in range(len(pivots)):
        pivot, later = pivots[turn], pivots[min(turn + 1, len(pivots) - 1)]
        other = anchors[turn]
        for axis in range(len(own) if leading else 0):
            other[axis] = own[axis, pivot - first]
        if leading:
            # Twins meet the same pivots, and can fall into one place. This gives them a way apart.
            other[-1] *= 1 + (2.0**-22 if own.itemsize == 4 else 2.0**-51)
        for point in range(count):
            rows[WANTED, point] = entry(distances, pivot, first + point)
        for point in range(count if len(weights) else 0):
            rows[WEIGHT, point] = entry(weights, pivot, first + point)
        for point in range(0, count, _LINE):
            prefetch(distances, later, first + point)
        if first <= pivot < first + count:
            rows[WANTED, pivot - first] = np.nan
        pull(model, own, other, rows, count, rates[turn] * _TYPICAL_ERROR, shortest)


@kernel
def descend_listed(
    work: Workspace, anchors: Floats, model: Model, listed: Listed, rates: Floats, errors: Floats
) -> None:
    """Move each point toward its distances from its partners among `anchors`, which stay put.

    Step s has ``rates[s]`` and takes the slots in turn. `errors` gains each point's weighted sum of
    relative errors over the last turn.
    """
    (partners, distances, weights), (own, rows) = listed, work
    (count, slots), other = partners.shape, np.zeros(own.shape, own.dtype)
    for step in range(len(rates)):
        slot = step % slots
        for at in range(count):
            rows[WANTED, at], rows[WEIGHT, at] = distances[at, slot], weights[at, slot]
            for axis in range(len(own)):
                other[axis, at] = entry(anchors, partners[at, slot], axis)
        pull(model, own, other, rows, count, rates[step] * _TYPICAL_ERROR, np.float64(1e-30))
        for at in range(count if step >= len(rates) - slots else 0):
            if rows[WANTED, at] > 0:
                errors[at] += rows[WEIGHT, at] * abs(rows[LENGTH, at] / rows[WANTED, at] - 1)
