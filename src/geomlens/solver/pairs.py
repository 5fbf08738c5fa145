"""The pairs that are a problem's variables."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from geomlens.core.arrays import Flags, Floats, Indices, Offsets
from geomlens.core.data import Distances, Graph
from geomlens.core.errors import InputError
from geomlens.core.stops import Stop
from geomlens.distances.check import TOLERANCE, graph_path_seconds, matrix_path_seconds
from geomlens.distances.view import known_pairs
from geomlens.paths.minplus import closure
from geomlens.runtime.attempts import is_long
from geomlens.runtime.run import Run
from geomlens.solver.cycles import CycleOracle
from geomlens.solver.footprint import refuse_past_limit
from geomlens.solver.triangles import TriangleOracle

# For each pair, from the solver's point to the result and its tables.
_SECONDS_PER_PAIR = 1.5e-7
# For slower processors, and threads that wait for each other.
_MARGIN = 1.5
BY_THE_CLOCK = "time", "interrupt"


class Pairs:
    """A graph's edges or a matrix's known pairs, in the order of the oracle that suits them.

    Users list pairs in another order: a graph's own, or a matrix's upper triangle row by row.
    `path_seconds` is about the most that their shortest paths take on one core.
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
        is_matrix = self.complete or isinstance(data, Distances)
        self._cubic_seconds = matrix_path_seconds(points) if is_matrix else 0.0
        search_seconds = 0.0 if self.complete else graph_path_seconds(points, count)
        self.path_seconds = max(self._cubic_seconds, search_seconds)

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

    def closure_seconds(self, run: Run) -> float:
        """What to allow for a closure of the matrix. A graph's searches can only be timed."""
        return _MARGIN * self._cubic_seconds / run.threads

    def finishing_seconds(self) -> float:
        return _SECONDS_PER_PAIR * len(self)

    def closure(self, x: Floats, run: Run) -> Floats:
        """The oracle's closure or, in a hurry, that of a matrix which has few gaps."""
        is_dense = 0 < self._cubic_seconds < self.path_seconds
        if is_dense and run.stopped_by:
            return closure(self._matrix(x), run)[self.first, self.second]
        return self.oracle.closure(x, run)

    def checked(
        self, measure: Callable[[], float], x: Floats, stopped_by: Stop | None, run: Run
    ) -> tuple[float, Stop | None]:
        """The violation of an x that was made to be a metric, and what stopped the work.

        Without time to `measure` it, it is the allowance for rounding.
        """
        violation = None
        if stopped_by not in BY_THE_CLOCK or not is_long(self.path_seconds):
            violation = run.attempt(measure, self.path_seconds)
        if violation is None:
            return TOLERANCE * float(x.max()), stopped_by or run.stopped_by
        return violation, stopped_by

    def lengths(self) -> Floats | None:
        if isinstance(self.data, Distances):
            return self.data.matrix[self.first, self.second]
        return None if self.data.lengths is None else self.data.lengths[self.listed]

    def in_users_order(self, x: Floats | Indices | Flags) -> Floats:
        out = np.empty(len(x))
        out[self.listed] = x
        return out

    def with_lengths(self, x: Floats, run: Run) -> tuple[Graph | Distances, bool]:
        """The data with these lengths, and whether there was time to fill any gaps by paths."""
        if isinstance(self.data, Graph):
            lengths = self.in_users_order(x)
            return replace(self.data, lengths=lengths, values=None, rows=None, notes=()), True
        matrix, paths = self._matrix(x), None
        if not self.complete:
            seconds = min(self._cubic_seconds, self.path_seconds)
            paths = run.attempt(lambda: closure(matrix, run), seconds)
        if paths is not None:
            np.copyto(matrix, paths, where=np.isnan(matrix) & np.isfinite(paths))
        return Distances(names=self.data.names, matrix=matrix), self.complete or paths is not None

    def describe(self, variable: int) -> str:
        names = self.data.names
        return f"{names[self.first[variable]]} and {names[self.second[variable]]}"

    def find(self, first: Indices | Offsets, second: Indices | Offsets) -> Offsets:
        """The variables that join these points, or -1 where there is none."""
        return _places(self._codes(first, second), self._codes(self.first, self.second))

    def _matrix(self, x: Floats) -> Floats:
        if isinstance(self.oracle, TriangleOracle):
            return self.oracle.matrix(x)
        matrix = np.full((len(self.data),) * 2, np.nan)
        np.fill_diagonal(matrix, 0.0)
        matrix[self.first, self.second] = matrix[self.second, self.first] = x
        return matrix

    def _codes(self, first: Indices | Offsets, second: Indices | Offsets) -> Offsets:
        return first.astype(np.int64) * len(self.data) + second


def _places(codes: Offsets, among: Offsets) -> Offsets:
    """Where each code stands `among` these, or -1."""
    return np.asarray(pd.Index(among).get_indexer(pd.Index(codes)), np.int64)
