"""The rows that the solver remembers, with their multipliers."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from geomlens.core.arrays import Floats, Indices, Offsets
from geomlens.runtime.phased_tasks import share_tasks
from geomlens.runtime.run import Run
from geomlens.solver.rows import NO_ROWS, Rows, merged
from geomlens.solver.sweep import Schedule, Variables, measure_rows, sweep_rows, sweep_triangles

# Below this many visits to rows, waking another thread costs more than it saves.
_VISITS_PER_THREAD = 40_000
# Visits between two looks at the clock.
_VISITS_PER_CALL = 50_000_000


class Tiles(NamedTuple):
    """Ranges of keys, from `first_keys` on. Tiles with the same phase share no variable."""

    first_keys: Offsets
    phases: Offsets


ONE_TILE = Tiles(np.zeros(1, np.int64), np.zeros(1, np.int64))


class ActiveSet:
    """Rows Ax <= b and their multipliers y >= 0."""

    def __init__(
        self,
        rows: Rows = NO_ROWS,
        *,
        tiles: Tiles = ONE_TILE,
        coefficients: Floats | None = None,
        limits: Floats | None = None,
    ) -> None:
        self.rows, self.tiles = rows, tiles
        self.coefficients, self.limits = coefficients, limits
        self.multipliers = np.zeros(len(rows.keys))

    def __len__(self) -> int:
        return len(self.multipliers)

    def forget_and_add(self, found: Rows, run: Run) -> None:
        """Drop the rows whose multiplier is zero, and take in the found ones that are new."""
        self.rows, self.multipliers = merged(self.rows, self.multipliers, found, run)

    def measure(self, x: Floats, pressure: Floats) -> float:
        """Add the transpose of A times y to `pressure`; return the largest violation at `x`."""
        rows = self.rows
        return measure_rows(
            rows.starts, rows.columns, self.coefficients, self.limits, self.multipliers, x, pressure
        )

    def sampled_violation(self, x: Floats) -> float:
        """The largest violation among some thousands of evenly spread triangles."""
        long, left, right = x[self.rows.columns.reshape(-1, 3)[:: len(self) // 8192 + 1]].T
        return float((long - left - right).max(initial=0.0))

    def mean_of(self, entries: Floats, numbering: Indices) -> Floats:
        """Each row's mean of the entries for its variables, which `numbering` finds."""
        lengths = np.diff(self.rows.starts)
        rows = np.repeat(np.arange(len(self)), lengths)
        sums = np.bincount(rows, entries[numbering[self.rows.columns]], len(self))
        return np.asarray(sums / np.maximum(lengths, 1), np.float64)

    def sweeper(
        self,
        variables: Variables,
        relaxation: float,
        run: Run,
        *,
        and_back: bool = False,
        numbering: Indices | None = None,
    ) -> Callable[[int], None]:
        """A function that makes a number of passes over the present rows.

        A pass is one sweep or, with `and_back`, a sweep and its reverse. `numbering` maps the rows'
        columns to places in `variables`.
        """
        schedule, y = self._schedule(and_back), self.multipliers
        starts = self.rows.starts
        columns = self.rows.columns if numbering is None else numbering[self.rows.columns]
        widest_phase = int(np.bincount(self.tiles.phases).max())

        def sweep_any(passes: int) -> None:
            signs, limits = self.coefficients, self.limits
            sweep_rows(schedule, passes, starts, columns, signs, limits, y, variables, relaxation)

        def sweep_tiles(passes: int) -> None:
            def work(board: Offsets) -> int:
                return sweep_triangles(board, schedule, passes, columns, y, variables, relaxation)

            useful = len(self) * passes * (1 + and_back) // _VISITS_PER_THREAD
            share_tasks(work, max(min(run.threads, widest_phase // 2, useful), 1), run)

        return sweep_any if self.tiles is ONE_TILE else sweep_tiles

    def _schedule(self, and_back: bool) -> Schedule:
        first = np.searchsorted(self.rows.keys, self.tiles.first_keys)
        last = np.append(first[1:], len(self))
        phases = self.tiles.phases
        # Long tasks go first, so that the threads finish a phase together.
        order = np.lexsort((first - last, phases))
        first, last, step = first[order], last[order], np.ones(len(first), np.int64)
        if and_back:
            back = np.lexsort((first - last, -phases))
            first, last = np.append(first, last[back] - 1), np.append(last, first[back] - 1)
            step = np.append(step, -step)
            phases = np.append(phases, 2 * phases[-1] + 1 - phases[back])
        return Schedule(first, last, step, np.searchsorted(phases, phases))


def sweep_all(
    active: Sequence[ActiveSet], variables: Variables, relaxation: float, sweeps: int, run: Run
) -> None:
    """Sweep over several sets in turn, until the sweeps are done or the time is up."""
    sweepers = [rows.sweeper(variables, relaxation, run) for rows in active]
    at_once = 1 if len(active) > 1 else max(_VISITS_PER_CALL // max(len(active[0]), 1), 1)
    for done in range(0, sweeps, at_once):
        for sweep in sweepers:
            sweep(min(at_once, sweeps - done))
        if run.expired:
            return
