"""The rows that the solver remembers, with their multipliers."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from geomlens.core.arrays import Floats, Indices, Offsets
from geomlens.core.kernel import kernel
from geomlens.core.run import Run
from geomlens.solver.sweep import Schedule, Variables, measure_rows, sweep_rows, sweep_triangles
from geomlens.solver.tickets import share_tasks

# Below this many visits to rows, waking another thread costs more than it saves.
_VISITS_PER_THREAD = 40_000
# Visits between two looks at the clock.
_VISITS_PER_CALL = 50_000_000


class Rows(NamedTuple):
    """Inequalities in order of `keys`, where equal keys mean equal rows.

    Row r holds the variables ``columns[starts[r]:starts[r + 1]]``. Unless the active set gives
    coefficients, it says that the first is at most the sum of the others.
    """

    keys: Offsets
    starts: Indices
    columns: Indices


NO_ROWS = Rows(np.empty(0, np.int64), np.zeros(1, np.int32), np.empty(0, np.int32))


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

    def forget_and_add(self, found: Rows) -> None:
        """Drop the rows whose multiplier is zero, and take in the found ones that are new."""
        count, entries = len(self) + len(found.keys), len(self.rows.columns) + len(found.columns)
        merged = Rows(
            np.empty(count, np.int64), np.empty(count + 1, np.int32), np.empty(entries, np.int32)
        )
        multipliers = np.empty(count)
        count = _merge(self.rows, self.multipliers, found, merged, multipliers)
        entries = merged.starts[count]
        self.rows = Rows(merged.keys[:count], merged.starts[: count + 1], merged.columns[:entries])
        self.multipliers = multipliers[:count]

    def measure(self, x: Floats, pressure: Floats) -> float:
        """Add the transpose of A times y to `pressure`; return the largest violation at `x`."""
        rows = self.rows
        return measure_rows(
            rows.starts, rows.columns, self.coefficients, self.limits, self.multipliers, x, pressure
        )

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


@kernel
def _merge(old: Rows, old_multipliers: Floats, found: Rows, out: Rows, multipliers: Floats) -> int:
    count = entries = kept = new = 0
    out.starts[0] = 0
    while kept < len(old.keys) or new < len(found.keys):
        if kept < len(old.keys) and old_multipliers[kept] <= 0:
            kept += 1
            continue
        if new == len(found.keys) or (kept < len(old.keys) and old.keys[kept] <= found.keys[new]):
            key = old.keys[kept]
            multipliers[count] = old_multipliers[kept]
            for entry in range(old.starts[kept], old.starts[kept + 1]):
                out.columns[entries] = old.columns[entry]
                entries += 1
            kept += 1
            new += new < len(found.keys) and found.keys[new] == key
        else:
            key = found.keys[new]
            multipliers[count] = 0.0
            for entry in range(found.starts[new], found.starts[new + 1]):
                out.columns[entries] = found.columns[entry]
                entries += 1
            new += 1
        out.keys[count] = key
        count += 1
        out.starts[count] = entries
    return count
