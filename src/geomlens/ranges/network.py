"""Measured ranges between numbered points, and how far a layout misses them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from geomlens.core.arrays import Flags, Floats, Indices, Offsets
from geomlens.core.data import Adjacency

#: The median of |z| for normal noise.
MEDIAN_MISS = 0.6745
# For each row, the least that a layout takes which is good enough to have its errors found.
_SECONDS_PER_ROW = 2e-5


@dataclass(frozen=True, eq=False)
class Network:
    """Rows of two different points and the length that was measured between them."""

    points: int
    first: Indices
    second: Indices
    lengths: Floats

    def __len__(self) -> int:
        return len(self.lengths)

    @cached_property
    def links(self) -> Adjacency:
        ends = np.concatenate([self.first, self.second])
        order = np.argsort(ends, kind="stable")
        starts = np.append(0, np.cumsum(self.degrees))
        others = np.concatenate([self.second, self.first])[order]
        return Adjacency(starts, others, (order % max(len(self), 1)).astype(np.int32))

    @cached_property
    def degrees(self) -> Offsets:
        return np.bincount(np.concatenate([self.first, self.second]), minlength=self.points)

    @property
    def fitting_seconds(self) -> float:
        return _SECONDS_PER_ROW * len(self)

    def median_length(self) -> float:
        return float(np.median(self.lengths[self.lengths > 0]))

    def rows(self, kept: Flags | Offsets | Indices) -> "Network":
        return replace(
            self, first=self.first[kept], second=self.second[kept], lengths=self.lengths[kept]
        )

    def joined(self, first: Offsets, second: Offsets, lengths: Floats) -> "Network":
        """With more rows at the end."""
        return Network(
            self.points,
            np.append(self.first, first).astype(np.int32),
            np.append(self.second, second).astype(np.int32),
            np.append(self.lengths, lengths),
        )

    def among(self, points: Indices | Offsets) -> "Network":
        """The rows between these points, which are numbered in their order."""
        number = np.full(self.points, -1, np.int32)
        number[points] = np.arange(len(points))
        first, second = number[self.first], number[self.second]
        kept = (first >= 0) & (second >= 0)
        return Network(len(points), first[kept], second[kept], self.lengths[kept])

    def components(self) -> Indices:
        present = np.ones(len(self))
        links = coo_array((present, (self.first, self.second)), shape=(self.points, self.points))
        return connected_components(links, directed=False)[1]

    def steps(self, positions: Floats) -> Floats:
        """The vector from the second point of each row to the first."""
        steps: Floats = positions.take(self.first, axis=0) - positions.take(self.second, axis=0)
        return steps

    def fitted(self, positions: Floats) -> Floats:
        return norms(self.steps(positions))

    def forces(self, pulls: Floats) -> Floats:
        """For each point, the sum of the vectors that its rows put on their first ends."""
        return sums_by(self.first, pulls, self.points) - sums_by(self.second, pulls, self.points)

    def at_points(self, values: Floats | Flags) -> Floats:
        """For each point, the sum of a value over its rows."""
        sums = np.bincount(self.first, values, self.points)
        return np.asarray(sums + np.bincount(self.second, values, self.points), np.float64)


class Noise(NamedTuple):
    """A range of length d has the standard deviation ``absolute[row] + relative * d``."""

    absolute: Floats
    relative: float

    def deviations(self, lengths: Floats) -> Floats:
        return self.absolute + self.relative * lengths

    def misses(self, fitted: Floats, given: Floats) -> Floats:
        """In deviations. Relative noise is taken at the mean of the two, as a log ratio would."""
        return (fitted - given) / self.deviations((fitted + given) / 2)

    def slopes(self, fitted: Floats, given: Floats) -> Floats:
        """The derivative of `misses` by the fitted length."""
        return self.deviations(given) / self.deviations((fitted + given) / 2) ** 2

    def typical(self) -> float:
        """The deviation of a range of length 1."""
        return float(np.median(self.absolute)) + self.relative

    def times(self, factor: float) -> "Noise":
        return Noise(self.absolute * factor, self.relative * factor)


def norms(vectors: Floats) -> Floats:
    lengths: Floats = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
    return lengths


def sums_by(groups: Indices | Offsets, values: Floats, count: int) -> Floats:
    """The sum of the values, of any shape, in each group."""
    columns = values.reshape(len(values), int(np.prod(values.shape[1:]))).T
    sums = np.stack([np.bincount(groups, column, count) for column in columns], axis=1)
    return sums.reshape(count, *values.shape[1:]).astype(np.float64)
