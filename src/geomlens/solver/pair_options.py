"""Users' per-pair options, checked and put in the order of the variables."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from geomlens.core.arrays import Flags, Floats, Offsets
from geomlens.core.data import Distances, Graph, Points, name_index
from geomlens.core.errors import InputError
from geomlens.io import load
from geomlens.io.named_pairs import Pair, measured_pairs, named_pairs, numbered
from geomlens.solver.pairs import Pairs


class PairOptions:
    """Reads options for `pairs`, which were read from `source`."""

    def __init__(self, pairs: Pairs, source: Any) -> None:
        self.pairs, self._source = pairs, source

    def numbers(self, option: str, given: Any, default: float | None = None) -> Floats:
        """One number per variable. Pairs that `given` leaves out get the `default`.

        `given` is one number, a vector in the users' order, a square matrix, a mapping from pairs
        of names, or labelled data that `read` takes.
        """
        if isinstance(given, pd.Series) and given.index.nlevels == 2:
            given = given.to_dict()
        if isinstance(given, Mapping):
            values = _floats(option, list(given.values()))
            found = self._scattered(option, named_pairs(option, given), values)
        elif isinstance(given, str | os.PathLike | pd.DataFrame | Graph | Distances) or hasattr(
            given, "edges"
        ):
            found = self._from_data(option, given)
        else:
            found = self._from_array(option, given)
        missing = np.isnan(found)
        if default is None:
            self._refuse(missing, f"{option} has no value")
        return np.where(missing, default or 0.0, found)

    def finite(self, option: str, given: Any) -> Floats:
        found = self.numbers(option, given)
        self._refuse(np.isinf(found), f"{option} must be finite, but is not")
        return found

    def positive(self, option: str, given: Any, default: float | None = 1.0) -> Floats:
        found = self.numbers(option, given, default)
        self._refuse(
            (found <= 0) | np.isinf(found), f"{option} must be positive and finite, but is not"
        )
        return found

    def flags(self, option: str, given: Any) -> Flags:
        """One flag per variable, from pairs of names or from a Boolean mask."""
        if hasattr(given, "toarray"):
            return self._from_array(option, (given != 0) + (given != 0).T) > 0
        if isinstance(given, Mapping):
            given = [pair for pair, chosen in given.items() if chosen]
        if not _is_mask(given):
            return self._scattered(option, named_pairs(option, given), 1.0) > 0
        if isinstance(given, pd.DataFrame):
            rows, columns = np.nonzero(given.to_numpy())
            ends = zip(given.index[rows], given.columns[columns], strict=True)
            return self.flags(
                option, [(first, second) for first, second in ends if first != second]
            )
        mask = np.asarray(given)
        square = mask.shape == (len(self.pairs.data),) * 2
        return self._from_array(option, mask | mask.T if square else mask) > 0

    def listed(self, option: str) -> Offsets:
        """Each variable's place in a vector from the user, where that order is beyond doubt."""
        if not self._lists_in_order():
            raise InputError(
                f"{option} goes by position, but geomlens sorts this input's edges. Call "
                "graph = geomlens.read(...) first, and follow graph.sources and graph.targets."
            )
        return self.pairs.listed.astype(np.int64)

    def _lists_in_order(self) -> bool:
        source, data = self._source, self.pairs.data
        if isinstance(source, Graph | Distances | Points) or hasattr(source, "toarray"):
            return True
        if isinstance(source, str | os.PathLike):
            return False
        if hasattr(source, "edges"):
            rows = list(source.edges())
        elif isinstance(data, Distances) and np.shape(source) == data.matrix.shape:
            return True
        else:
            rows = np.asarray(source, object)[:, :2].tolist()
        try:
            variables = self.pairs.find(*numbered("The graph", rows, data.names))
        except InputError:
            return False
        return np.array_equal(self.pairs.listed[variables], np.arange(len(self.pairs)))

    def _from_array(self, option: str, given: Any) -> Floats:
        pairs, points = self.pairs, len(self.pairs.data)
        sparse = hasattr(given, "toarray")
        array: Any = csr_array(given, dtype=np.float64) if sparse else _floats(option, given)
        if array.ndim == 0:
            return np.full(len(pairs), float(array))
        if array.shape == (len(pairs),):
            return _floats(option, array[self.listed(option)])
        if array.shape != (points, points):
            raise InputError(
                f"{option} has shape {array.shape}. Give a {points}-by-{points} matrix, or one "
                f"value for each of the {len(pairs):,} pairs."
            )
        upper, lower = array[pairs.first, pairs.second], array[pairs.second, pairs.first]
        differ = ~np.isclose(upper, lower, rtol=1e-9, atol=0, equal_nan=True)
        self._refuse(differ, f"{option} is not symmetric: it has two values")
        # A sparse matrix leaves out the pairs that it does not hold.
        return np.where(sparse & (upper == 0), np.nan, upper)

    def _from_data(self, option: str, given: Any) -> Floats:
        if isinstance(given, pd.DataFrame) and set(given.index) == set(given.columns):
            # The diagonal of a table of weights means nothing, whatever it holds.
            given = given[given.index].mask(np.eye(len(given), dtype=np.bool_), 0)
        data = load(given, weights="length", purpose="weights")
        if isinstance(data, Graph) and data.lengths is not None:
            named, values = measured_pairs(data)
            return self._scattered(option, named, np.array(values))
        if not isinstance(data, Distances):
            raise InputError(f"{option} must be a matrix, or a list of pairs with their values.")
        own = numbered(option, [(name, name) for name in data.names], self.pairs.data.names)[0]
        row = name_index(tuple(own)).get_indexer(pd.RangeIndex(len(self.pairs.data)))
        first, second = row[self.pairs.first], row[self.pairs.second]
        return np.where((first < 0) | (second < 0), np.nan, data.matrix[first, second])

    def _scattered(self, option: str, named: Sequence[Pair], values: Floats | float) -> Floats:
        variables = self.pairs.find(*numbered(option, named, self.pairs.data.names))
        if (absent := variables < 0).any():
            first, second = named[int(absent.argmax())]
            raise InputError(f"{option} names {first} and {second}, which have no distance given.")
        found = np.full(len(self.pairs), np.nan)
        found[variables] = values
        if (twice := (found[variables] != values) & ~np.isnan(values)).any():
            first, second = named[int(twice.argmax())]
            raise InputError(f"{option} has two values for {first} and {second}.")
        return found

    def _refuse(self, faulty: Flags, problem: str) -> None:
        if faulty.any():
            raise InputError(f"{problem} for {self.pairs.describe(int(faulty.argmax()))}.")


def relative_weights(weights: Floats | None) -> tuple[Floats | None, float]:
    """The weights over the largest, or None where all are equal, and the largest."""
    if weights is None:
        return None, 1.0
    heaviest = float(weights.max())
    return (None if weights.min() == heaviest else weights / heaviest), heaviest


def _floats(option: str, given: Any) -> Floats:
    try:
        return np.asarray(given, np.float64)
    except (TypeError, ValueError):
        raise InputError(f"{option} must hold numbers.") from None


def _is_mask(given: Any) -> bool:
    entry = given.to_numpy() if isinstance(given, pd.DataFrame | pd.Series) else given
    while isinstance(entry, list | tuple | np.ndarray) and len(entry):
        entry = entry[0]
    return isinstance(entry, bool | np.bool_)
