"""The option `pair_weights`, as a matrix."""

from typing import Any

import numpy as np

from geomlens.core.data import Data, Distances, name_index
from geomlens.core.errors import InputError
from geomlens.distances.components import labels_of
from geomlens.fitting.descent import Table
from geomlens.runtime.limits import refuse_unfit

_MOST_POINTS = 5000


def weighted(data: Data, pair_weights: Any, whole: Data, source: Any) -> tuple[Data, Table]:
    """The data less the entries of weight 0, and the weights among its points, with a mean of 1.

    `data` is a part of the `whole` that was read from `source`.
    """
    kept, labels = name_index(whole.names).get_indexer(name_index(data.names)), labels_of(data)
    weights = _read(pair_weights, whole, source)[np.ix_(kept, kept)]
    weights *= labels[:, None] == labels
    if (unheld := ~weights.any(axis=1) & (np.bincount(labels)[labels] > 1)).any():
        raise InputError(
            f"pair_weights is zero for every distance of {data.names[unheld.argmax()]}, so nothing "
            "says where it belongs. Give one of them a weight, or remove the point."
        )
    if weights.any():
        weights /= weights[weights > 0].mean(dtype=np.float64)
    ignored = (weights == 0) & ~np.eye(len(data), dtype=np.bool_)
    if not isinstance(data, Distances) or not ignored.any():
        return data, weights
    # As unknown entries, these set no scale and no start.
    matrix = np.where(ignored, np.nan, data.matrix)
    data = Distances(names=data.names, matrix=matrix, notes=data.notes)
    if (parted := labels_of(data) > labels).any():
        raise InputError(
            "pair_weights is zero for every distance between the group of "
            f"{data.names[parted.argmax()]} and the other points. Give some of them a weight."
        )
    return data, weights


def _refuse_large(points: int) -> None:
    fix = "Leave them out, or use a part of the data."
    if points > _MOST_POINTS:
        raise InputError(
            f"pair_weights take a table of all pairs, so their limit is {_MOST_POINTS:,} points, "
            f"and the data has {points:,}. {fix}"
        )
    refuse_unfit(54 * points**2, f"A table of pair_weights for {points:,} points", fix=fix)


def _read(given: Any, data: Data, source: Any) -> Table:
    # The solver is slow to import, and only this option needs it.
    from geomlens.solver.pair_options import PairOptions
    from geomlens.solver.pairs import Pairs

    _refuse_large(size := len(data))
    if not isinstance(data, Distances):
        # Any two nodes have a distance, and not only the ends of an edge.
        data = source = Distances(names=data.names, matrix=np.zeros((size, size)))
    pairs = Pairs(data)
    values = PairOptions(pairs, source).numbers("pair_weights", given, 1.0)
    if (faulty := (values < 0) | np.isinf(values)).any():
        pair = pairs.describe(int(faulty.argmax()))
        raise InputError(f"pair_weights must be finite and not negative, but is not for {pair}.")
    weights = np.zeros((size, size), np.float32)
    weights[pairs.first, pairs.second] = values / (values.max() or 1.0)
    return weights + weights.T
