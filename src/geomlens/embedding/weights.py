"""The option `pair_weights`, as a matrix."""

from dataclasses import replace
from typing import Any

import numpy as np

from geomlens.core.data import Distances, Graph, name_index
from geomlens.core.errors import InputError
from geomlens.distances.view import DistanceView, view_distances
from geomlens.fitting.descent import Table
from geomlens.runtime.limits import refuse_unfit
from geomlens.runtime.run import Run

_MOST_POINTS = 5000


def refuse_large_weights(points: int) -> None:
    fix = "Leave them out, or use a part of the data."
    if points > _MOST_POINTS:
        raise InputError(
            f"pair_weights take a table of all pairs, so their limit is {_MOST_POINTS:,} points, "
            f"and the data has {points:,}. {fix}"
        )
    refuse_unfit(54 * points**2, f"A table of pair_weights for {points:,} points", fix=fix)


def read_weights(given: Any, data: Graph | Distances, source: Any, view: DistanceView) -> Table:
    """The weights among the view's points, with a mean of 1. `data` was read from `source`."""
    # The solver is slow to import, and only this option needs it.
    from geomlens.solver.pair_options import PairOptions
    from geomlens.solver.pairs import Pairs

    size = len(data)
    if isinstance(data, Graph):
        # Any two nodes have a distance, and not only the ends of an edge.
        data = source = Distances(names=data.names, matrix=np.zeros((size, size)))
    pairs = Pairs(data)
    values = PairOptions(pairs, source).numbers("pair_weights", given, 1.0)
    if (faulty := (values < 0) | np.isinf(values)).any():
        pair = pairs.describe(int(faulty.argmax()))
        raise InputError(f"pair_weights must be finite and not negative, but is not for {pair}.")
    weights = np.zeros((size, size), np.float32)
    weights[pairs.first, pairs.second] = values / (values.max() or 1.0)
    kept = name_index(data.names).get_indexer(name_index(view.names))
    weights = (weights + weights.T)[np.ix_(kept, kept)]
    if (unheld := ~weights.any(axis=1)).any():
        raise InputError(
            f"pair_weights is zero for every distance of {view.names[unheld.argmax()]}, so nothing "
            "says where it belongs. Give one of them a weight, or remove the point."
        )
    weights /= weights[weights > 0].mean(dtype=np.float64)
    return weights


def without_ignored(view: DistanceView, weights: Table, run: Run) -> DistanceView:
    """A matrix's entries of weight 0 as unknown, so that they set no scale and no start."""
    ignored = (weights == 0) & ~np.eye(len(view), dtype=np.bool_)
    if not isinstance(view.data, Distances) or not ignored.any():
        return view
    kept = view_distances(
        replace(view.data, matrix=np.where(ignored, np.nan, view.data.matrix)), run
    )
    if kept.left_out:
        raise InputError(
            f"pair_weights is zero for every distance between the group of {kept.left_out[0]} and "
            "the other points. Give some of them a weight."
        )
    return replace(view, data=kept.data, paths=kept.paths)
