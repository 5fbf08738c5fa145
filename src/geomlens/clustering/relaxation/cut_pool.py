"""The rows that cuts are made of: the solver's own, and those that it forgot or was given."""

from functools import partial

import numpy as np

from geomlens.clustering.relaxation.conflicts import Conflicts, PairVariables
from geomlens.clustering.relaxation.half_cuts import half_cuts
from geomlens.core.arrays import Flags, Floats
from geomlens.runtime.run import Run
from geomlens.solver.active_set import ActiveSet
from geomlens.solver.rows import NO_ROWS, Rows, merged

# Cuts are made of rows with less slack than this, and with an error that is as far from 0 and 1.
_MOST_SLACK = 0.1
_LEAST_VIOLATION = 0.01
# The pool holds at most so many entries of conflicts, and so many of cuts.
_MOST_ENTRIES = 1_500_000
_SEARCHES = 4
_WORK_PER_ENTRY = 2


class CutPool:
    """A tight row without a multiplier adds nothing to the bound, but a cut may need it.

    A cut stays even while it is slack, since no search would find it again.
    """

    def __init__(self, pairs: PairVariables, active: ActiveSet, seed: int) -> None:
        self._pairs = pairs
        self._active = active
        self._rows = NO_ROWS
        self._seeds = np.random.default_rng(seed)

    def take(self, rows: Rows, run: Run) -> None:
        self._rows, _ = merged(self._rows, np.ones(len(self._rows.keys)), rows, run)

    def violated(self, errors: Floats, run: Run) -> tuple[list[Conflicts], float]:
        """New cuts and forgotten rows that the `errors` violate, and the work."""
        self.take(self._active.rows, run)
        rows = self._rows
        if not len(rows.keys):
            return [], 0.0
        firsts = rows.starts[:-1]
        slack = np.add.reduceat(errors[rows.columns], firsts) - self._pairs.needs_of(rows)
        fractional = (errors > _MOST_SLACK) & (errors < 1 - _MOST_SLACK)
        useful = (slack < _MOST_SLACK) & np.logical_or.reduceat(fractional[rows.columns], firsts)
        is_cut = rows.keys < 0
        kept = _tightest(rows, is_cut, slack) | _tightest(rows, useful & ~is_cut, slack)
        self._rows = among(rows, kept, run)
        tight = among(rows, useful, run)
        search = partial(half_cuts, tight, self._pairs.needs_of(tight), errors)
        cuts = run.map(search, self._seeds.integers(2**32, size=_SEARCHES).tolist())
        broken = self._pairs.conflicts_of(among(rows, slack < -_LEAST_VIOLATION, run))
        return [broken, *cuts], _WORK_PER_ENTRY * _SEARCHES * (len(tight.columns) + len(errors))


def among(rows: Rows, chosen: Flags, run: Run) -> Rows:
    return merged(rows, chosen.astype(np.float64), NO_ROWS, run)[0]


def _tightest(rows: Rows, chosen: Flags, slack: Floats) -> Flags:
    """As many of the chosen rows as the pool has room for."""
    sizes = np.diff(rows.starts) * chosen
    if sizes.sum() <= _MOST_ENTRIES:
        return chosen
    order = np.argsort(slack, kind="stable")
    kept = chosen.copy()
    kept[order[np.cumsum(sizes[order]) > _MOST_ENTRIES]] = False
    return kept
