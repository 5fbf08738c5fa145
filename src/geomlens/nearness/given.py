"""The lengths that a repair starts from: one for each pair, or each of its measurements."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from geomlens.core.arrays import Floats, Indices, Offsets
from geomlens.distances.measurements import disagreeing_pairs, measurements
from geomlens.solver.pairs import Pairs


@dataclass(frozen=True)
class Given:
    """Variable v was given as ``lengths[starts[v]:starts[v + 1]]``, in rising order.

    `starts` is None where each has one length.
    """

    lengths: Floats
    starts: Offsets | None = None

    @cached_property
    def owners(self) -> Offsets | slice:
        """The variable of each length."""
        if self.starts is None:
            return slice(None)
        return np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts))

    @property
    def lowest(self) -> Floats:
        return self.lengths if self.starts is None else self.lengths[self.starts[:-1]]

    @property
    def highest(self) -> Floats:
        return self.lengths if self.starts is None else self.lengths[self.starts[1:] - 1]

    def nearest_to(self, x: Floats) -> Floats:
        """Of each variable's lengths, the one nearest to its value."""
        if self.starts is None:
            return self.lengths
        order = np.lexsort((np.abs(x[self.owners] - self.lengths), np.asarray(self.owners)))
        return self.lengths[order[self.starts[:-1]]]

    def with_lengths(self, lengths: Floats) -> "Given":
        return replace(self, lengths=lengths)


def given_of(pairs: Pairs) -> tuple[Given, Indices, Indices] | None:
    """The data's lengths and the two ends of each, or None if it has none."""
    if (lengths := pairs.lengths()) is None:
        return None
    if not disagreeing_pairs(pairs.data):
        return Given(lengths), pairs.first, pairs.second
    first, second, lengths = measurements(pairs.data)
    owners = pairs.find(np.minimum(first, second), np.maximum(first, second))
    order = np.lexsort((lengths, owners))
    starts = np.searchsorted(owners[order], np.arange(len(pairs) + 1))
    return Given(lengths[order], starts), first[order], second[order]
