"""The rows that cuts are made of: the solver's own, and the tight ones that it forgot."""

from functools import partial

import numpy as np

from geomlens.clustering.relaxation.conflicts import Conflicts, PairVariables
from geomlens.clustering.relaxation.half_cuts import half_cuts
from geomlens.core.arrays import Flags, Floats
from geomlens.runtime.run import Run
from geomlens.solver.active_set import ActiveSet
from geomlens.solver.rows import NO_ROWS, Rows, merged

# A row stays while it has less slack than this, and an error that is as far from 0 and 1.
_MOST_SLACK = 0.1
_LEAST_VIOLATION = 0.01
# Past this many entries, the pool starts anew. The searches of a round pass over so many in all.
_MOST_ENTRIES, _SEARCHED_ENTRIES = 1_500_000, 8_000_000
_FEWEST_SEARCHES, _MOST_SEARCHES = 4, 16
_WORK_PER_ENTRY = 2


class CutPool:
    """A tight row without a multiplier adds nothing to the bound, but a cut may need it."""

    def __init__(self, pairs: PairVariables, active: ActiveSet) -> None:
        self._pairs, self._active = pairs, active
        self._rows, self._seeds = NO_ROWS, np.random.default_rng(0)

    def violated(self, errors: Floats, run: Run) -> tuple[list[Conflicts], float]:
        """New cuts and forgotten rows that the `errors` violate, and the work."""
        earlier = self._rows if len(self._rows.columns) < _MOST_ENTRIES else NO_ROWS
        rows, _ = merged(earlier, np.ones(len(earlier.keys)), self._active.rows, run)
        if not len(rows.keys):
            return [], 0.0
        entries, firsts = errors[rows.columns], rows.starts[:-1]
        slack = np.add.reduceat(entries, firsts) - self._pairs.needs_of(rows)
        fractional = np.minimum(entries, 1 - entries)
        useful = (slack < _MOST_SLACK) & (np.maximum.reduceat(fractional, firsts) > _MOST_SLACK)
        self._rows = _among(rows, useful, run)
        size = len(self._rows.columns) + len(errors)
        searches = min(max(_SEARCHED_ENTRIES // size, _FEWEST_SEARCHES), _MOST_SEARCHES)
        search = partial(half_cuts, self._rows, self._pairs.needs_of(self._rows), errors)
        cuts = run.map(search, self._seeds.integers(2**32, size=searches).tolist())
        broken = self._pairs.conflicts_of(_among(rows, slack < -_LEAST_VIOLATION, run))
        return [broken, *cuts], _WORK_PER_ENTRY * searches * size


def _among(rows: Rows, chosen: Flags, run: Run) -> Rows:
    return merged(rows, chosen.astype(np.float64), NO_ROWS, run)[0]
