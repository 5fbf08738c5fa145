"""The three kinds of data: graphs, distance matrices and points."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import DTypeLike, NDArray

from geomlens.core.arrays import Flags, Floats, Indices, Offsets
from geomlens.core.old_pickles import Pickled
from geomlens.core.rows import Rows
from geomlens.core.wording import counted

Names: TypeAlias = tuple[Hashable, ...]


def name_index(names: Names) -> pd.Index[Any]:
    """Names as a flat pandas index, also where they are tuples."""
    return pd.Index(list(names), name="name", tupleize_cols=False)


class Adjacency(NamedTuple):
    """Both directions of every edge: node v has slots ``starts[v]:starts[v + 1]``."""

    starts: Offsets
    neighbors: Indices
    edges: Indices


class Sides(NamedTuple):
    """The pairs whose two directions disagree, with first < second, and their values as given.

    `forward` goes from first to second. A direction that was not given is NaN.
    """

    first: Indices
    second: Indices
    forward: Floats
    backward: Floats

    def among(self, points: Flags) -> Sides:
        """The pairs of these points, which are numbered afresh."""
        kept = points[self.first] & points[self.second]
        number = (np.cumsum(points) - 1).astype(np.int32)
        first, second = number[self.first[kept]], number[self.second[kept]]
        return Sides(first, second, self.forward[kept], self.backward[kept])


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Named(Pickled):
    """What every kind of data has: the `names` of its points, and `notes` on how it was read.

    For a table of pairs or points, `column_roles` gives the columns that became each of source,
    target, values, names, coordinates and labels, and those that were skipped.
    """

    names: Names
    notes: tuple[str, ...] = ()
    column_roles: Mapping[str, tuple[str, ...]] | None = None

    def __len__(self) -> int:
        return len(self.names)

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self}>"

    def __str__(self) -> str:
        return counted(len(self), "point")


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Graph(Named):
    """A simple undirected graph, as made by `read`.

    Edge e joins ``names[sources[e]]`` and ``names[targets[e]]``, with the source first in `names`.
    `lengths` is None where every edge counts as one hop. Of several rows for one pair, the shortest
    length or the best hit counts, and strengths add up. `values` has each edge's mean value while
    nothing says what the values are. `rows` keeps the pairs as they were given.

    `directions` is 1 for an edge that the input lists only from source to target, -1 for one only
    the other way, and 0 for one in both. It is None where the input has no directions.
    """

    kind: ClassVar[str] = "graph"

    sources: Indices
    targets: Indices
    lengths: Floats | None = None
    values: Floats | None = None
    directions: NDArray[np.int8] | None = None
    rows: Rows | None = None

    @cached_property
    def _adjacency(self) -> Adjacency:
        tails = np.concatenate([self.sources, self.targets])
        heads = np.concatenate([self.targets, self.sources])
        # Sorting whole words, with each one's place in its low half, beats a stable sort by far.
        order = np.sort(tails.astype(np.int64) << 32 | np.arange(len(tails))) & 0xFFFFFFFF
        starts = np.zeros(len(self) + 1, np.int64)
        np.cumsum(np.bincount(tails, minlength=len(self)), out=starts[1:])
        edges = order % max(len(self.sources), 1)
        return Adjacency(starts, heads[order].astype(np.int32), edges.astype(np.int32))

    def to_frame(self) -> pd.DataFrame:
        """The edges, with the columns source, target and, where there are lengths, length."""
        names = name_index(self.names)
        table = pd.DataFrame({"source": names[self.sources], "target": names[self.targets]})
        return table if self.lengths is None else table.assign(length=self.lengths)

    def __str__(self) -> str:
        size = f"a graph of {counted(len(self), 'node')} and {counted(len(self.sources), 'edge')}"
        return size if self.lengths is None else f"{size} with lengths"


def adjacency(graph: Graph) -> Adjacency:
    """The neighbor lists of a graph, built once."""
    return graph._adjacency


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Distances(Named):
    """A symmetric `matrix` with a zero diagonal, as made by `read`. NaN marks an unknown entry.

    A pair that was given more than once has the mean of its values. `rows` keeps a list of pairs
    as it was given, and `sides` the two directions of a matrix where they disagree.
    """

    kind: ClassVar[str] = "distances"

    matrix: Floats
    sides: Sides | None = None
    rows: Rows | None = None

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.matrix, dtype=dtype, copy=copy)

    def to_frame(self) -> pd.DataFrame:
        """The matrix with its names on both axes."""
        index = name_index(self.names)
        return pd.DataFrame(self.matrix, index=index, columns=index.rename(None), copy=True)

    def __str__(self) -> str:
        unknown = unknown_pairs(self)
        size = f"distances between {counted(len(self), 'point')}"
        return f"{size}, with {counted(unknown, 'pair')} unknown" if unknown else size


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Points(Named):
    """Rows of `coordinates`, as made by `read`.

    Their distances are shortest paths through each point's nearest `neighbors` under `metric`, or
    all direct distances where `neighbors` is 0. With None, they are direct unless the points lie
    along something bent. `columns` are the coordinates' titles, if they had any, and `attributes`
    holds the input's text columns. With `exact_neighbors`, no approximate index is used, however
    many points there are.
    """

    kind: ClassVar[str] = "points"

    coordinates: Floats
    columns: Names | None = None
    attributes: pd.DataFrame | None = None
    neighbors: int | None = None
    metric: str = "euclidean"
    exact_neighbors: bool = False

    def __str__(self) -> str:
        return f"{counted(len(self), 'point')} in {counted(self.coordinates.shape[1], 'dimension')}"


Data: TypeAlias = Graph | Distances | Points


def has_unknown(distances: Distances) -> bool:
    """Whether any entry is NaN, which takes no second matrix to find out."""
    return bool(np.isnan(distances.matrix.min(initial=0.0)))


def unknown_pairs(distances: Distances) -> int:
    """How many pairs are NaN, counted row by row so as to take no second matrix."""
    if not has_unknown(distances):
        return 0
    return sum(int(np.count_nonzero(np.isnan(row))) for row in distances.matrix) // 2


def attributes_of(data: Data) -> pd.DataFrame | None:
    return data.attributes if isinstance(data, Points) else None


def mirror_upper(matrix: Floats) -> None:
    """Copy the upper triangle onto the lower, without a second matrix."""
    for row in range(len(matrix)):
        matrix[row, :row] = matrix[:row, row]


def entries_of(data: Graph | Distances) -> Floats:
    """The matrix, or the edge lengths if there are any."""
    if isinstance(data, Distances):
        return data.matrix
    return np.empty(0) if data.lengths is None else data.lengths
