"""The given distances as a flat list, in single precision and in units of their median."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from geomlens.core.arrays import Flags, Floats, Indices, Offsets
from geomlens.outliers.rounding import last_place
from geomlens.runtime.run import blocks, row_blocks

Singles: TypeAlias = NDArray[np.float32]

# Sums and ratios of entries within this many medians stay finite in single precision.
_LARGEST = 1e18
BLOCK = 2**18
_STRIP = 64


@dataclass(frozen=True, eq=False)
class Entries:
    """Entry e says that points ``first[e]`` and ``second[e]`` are ``given[e] * unit`` apart.

    They are sorted by `first`, the lower point. A pair comes more than once where its values
    are far apart. `rounding` is the value of the last decimal place, in the unit of `given`.
    """

    points: int
    first: Indices
    second: Indices
    given: Singles
    unit: float
    rounding: float

    def __len__(self) -> int:
        return len(self.given)

    def take(self, places: Offsets | Flags | slice) -> "Entries":
        columns = self.first[places], self.second[places], self.given[places]
        return Entries(self.points, *columns, self.unit, self.rounding)

    def matrix(self, kept: Flags, values: Singles | None = None) -> Singles:
        """The kept entries, or these values in their places, and NaN elsewhere."""
        matrix = np.full((self.points, self.points), np.nan, np.float32)
        values = self.given if values is None else values
        for block in blocks(len(self), BLOCK):
            places = self.first[block].astype(np.int64) * self.points + self.second[block]
            matrix.ravel()[places[kept[block]]] = values[block][kept[block]]
        # Narrow strips keep the transposition within the cache.
        for strip in blocks(self.points, _STRIP):
            lower = matrix[strip.start :, strip]
            np.fmax(lower, matrix[strip, strip.start :].T.copy(), out=lower)
        return matrix

    def per_point(self, counted: Flags | slice = slice(None)) -> Offsets:
        """How many of the `counted` entries each point has."""
        ends = (self.first, self.second)
        first, second = (np.bincount(end[counted], minlength=self.points) for end in ends)
        return first + second

    def touching(self, points: Iterable[int]) -> Flags:
        marked = np.zeros(self.points, np.bool_)
        marked[list(points)] = True
        return marked[self.first] | marked[self.second]

    def sample(self, among: Flags, most: int) -> "Entries":
        places = sample_of(len(self), most)
        return self.take(places[among[places]])


def entries_of_pairs(points: int, first: Indices, second: Indices, values: Floats) -> Entries:
    some = values[sample_of(len(values))]
    some = some[some > 0]
    # A power of two leaves every digit as it is.
    unit = 2.0 ** math.floor(math.log2(np.quantile(some, 0.5, method="lower"))) if len(some) else 1
    with np.errstate(over="ignore"):
        given = (values / unit).astype(np.float32).clip(-_LARGEST, _LARGEST)
    place = last_place(some[sample_of(len(some), 2000)], unit)
    return Entries(points, first, second, given, unit, place / unit)


def listed_pairs(marked: Flags) -> Indices:
    """The rows and the columns of the marked places above the diagonal of a matrix."""
    return np.array(np.nonzero(np.triu(marked, 1)), np.int32)


def sample_of(count: int, most: int = 200_000) -> Offsets:
    """Up to `most` random places in order, the same in every run."""
    if count <= most:
        return np.arange(count)
    return np.unique(np.random.default_rng(0).integers(count, size=most))


def row_medians(values: Floats | Singles) -> Floats:
    """The median size of each row's known values, and infinity where it has none."""
    medians = np.empty(len(values))
    for block in row_blocks(*values.shape):
        sizes = np.sort(np.abs(values[block]), axis=1)
        counts = np.count_nonzero(~np.isnan(sizes), axis=1)
        medians[block] = np.where(counts, sizes[np.arange(len(sizes)), counts // 2], np.inf)
    return medians
