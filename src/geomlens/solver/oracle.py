"""What the loop asks of an oracle."""

from typing import NamedTuple, Protocol

from geomlens.core.arrays import Floats, Indices, Offsets
from geomlens.runtime.run import Run
from geomlens.solver.active_set import Tiles
from geomlens.solver.rows import Rows

#: Violations below this share of the largest entry are rounding, and no row is made for them.
RESOLUTION = 1e-14


class Found(NamedTuple):
    """Violated rows, the largest violation seen, and the search's cost in visits to a row."""

    rows: Rows
    violation: float
    cost: float


class Oracle(Protocol):
    """Finds violated rows in a family too large to list."""

    tiles: Tiles

    def find(self, x: Floats, run: Run) -> Found:
        """Search the whole family."""


class MetricOracle(Oracle, Protocol):
    """An oracle for metrics, whose variable e joins ``first[e]`` and ``second[e]``."""

    first: Indices
    second: Indices
    #: Whether `find` computes the closure on its way.
    closure_is_free: bool

    def closure(self, x: Floats, run: Run) -> Floats:
        """Shortest paths through max(x, 0): the largest metric below it."""

    def path(self, x: Floats, variable: int) -> list[int]:
        """The variables along a shortest path through max(x, 0) between the ends of this one."""

    def keys_of(self, starts: Indices, columns: Indices) -> Offsets:
        """The keys that `find` gives these rows."""
