"""The pairs that are a problem's variables."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from geomlens.core.arrays import Flags, Floats, Indices, Offsets
from geomlens.core.data import Distances, Graph, name_index
from geomlens.core.errors import InputError
from geomlens.distances.view import known_pairs
from geomlens.paths.minplus import closure
from geomlens.runtime.run import Run
from geomlens.solver.cycles import CycleOracle
from geomlens.solver.footprint import refuse_past_limit
from geomlens.solver.triangles import TriangleOracle


class Pairs:
    """A graph's edges or a matrix's known pairs, in the order of the oracle that suits them.

    Users list pairs in another order: a graph's own, or a matrix's upper triangle row by row.
    """

    def __init__(self, data: Graph | Distances) -> None:
        self.data, points = data, len(data)
        if isinstance(data, Distances):
            refuse_past_limit(points)
        self._graph = data if isinstance(data, Graph) else known_pairs(data)
        every_pair = points * (points - 1) // 2
        count = every_pair if self._graph is None else len(self._graph.sources)
        if not count:
            raise InputError("The data has no two points with a distance between them.")
        self.complete = count == every_pair and points > 2
        self.oracle: TriangleOracle | CycleOracle
        if self.complete:
            self.oracle = TriangleOracle(points)
        else:
            one = np.zeros(1, np.int32)
            graph = self._graph or Graph(names=data.names, sources=one, targets=one + 1)
            self.oracle = CycleOracle(graph)
        self.first, self.second = self.oracle.first, self.oracle.second

    def __len__(self) -> int:
        return len(self.first)

    @cached_property
    def listed(self) -> Indices | Offsets:
        """Each variable's place in the users' order."""
        if isinstance(self.oracle, CycleOracle):
            return self.oracle.order
        codes = self._codes(self.first, self.second)
        if self._graph is None:
            rows = self.first.astype(np.int64) + 1
            return codes - rows * (rows + 1) // 2
        return _places(codes, self._codes(self._graph.sources, self._graph.targets))

    def lengths(self) -> Floats | None:
        if isinstance(self.data, Distances):
            return self.data.matrix[self.first, self.second]
        return None if self.data.lengths is None else self.data.lengths[self.listed]

    def in_users_order(self, x: Floats | Indices | Flags) -> Floats:
        out = np.empty(len(x))
        out[self.listed] = x
        return out

    def with_lengths(self, x: Floats, run: Run) -> Graph | Distances:
        """The data with these lengths. A matrix's unknown entries become shortest paths."""
        if isinstance(self.data, Graph):
            lengths = self.in_users_order(x)
            return replace(self.data, lengths=lengths, values=None, rows=None, notes=())
        matrix = np.full((len(self.data),) * 2, np.nan)
        np.fill_diagonal(matrix, 0.0)
        matrix[self.first, self.second] = matrix[self.second, self.first] = x
        if not self.complete:
            paths = closure(matrix, run)
            np.copyto(matrix, paths, where=np.isnan(matrix) & np.isfinite(paths))
        return Distances(names=self.data.names, matrix=matrix)

    def ends(self, variables: Offsets) -> dict[str, pd.Index[Any]]:
        """The names at the two ends of these variables, as the columns of a table."""
        names = name_index(self.data.names)
        return {"source": names[self.first[variables]], "target": names[self.second[variables]]}

    def describe(self, variable: int) -> str:
        names = self.data.names
        return f"{names[self.first[variable]]} and {names[self.second[variable]]}"

    def find(self, first: Indices | Offsets, second: Indices | Offsets) -> Offsets:
        """The variables that join these points, or -1 where there is none."""
        return _places(self._codes(first, second), self._codes(self.first, self.second))

    def _codes(self, first: Indices | Offsets, second: Indices | Offsets) -> Offsets:
        return first.astype(np.int64) * len(self.data) + second


def _places(codes: Offsets, among: Offsets) -> Offsets:
    """Where each code stands `among` these, or -1."""
    return np.asarray(pd.Index(among).get_indexer(pd.Index(codes)), np.int64)
