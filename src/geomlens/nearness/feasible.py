"""From a point that nearly is a metric within bounds, to one that is."""

from dataclasses import dataclass

import numpy as np

from geomlens.core.arrays import Floats
from geomlens.runtime.run import Run
from geomlens.solver.pairs import Pairs
from geomlens.solver.terms import Box

_ATTEMPTS, _PATHS_PER_ATTEMPT = 4, 64
# A path may be this share shorter than its edge's lower bound.
_ROUNDING = 1e-12


@dataclass(frozen=True)
class BoundedClosure:
    """Shortest paths make a metric, but could take an entry below its lower bound.

    So the entries along such paths are raised first, by the largest shortfall. Those that differ
    from the `given` ones are raised in preference, which keeps the changes few.
    """

    given: Floats
    box: Box
    pairs: Pairs

    def __call__(self, x: Floats, run: Run) -> Floats:
        assert self.box.low is not None
        low, closed = self.box.low, self.pairs.closure(x, run)
        step, raised = float((low - closed).max()), x != self.given
        for attempt in range(_ATTEMPTS + 1):
            if not len(short := np.flatnonzero(closed < (1 - _ROUNDING) * low)):
                break
            if last := attempt == _ATTEMPTS or run.expired or run.stopped_by is not None:
                raised[:] = True
            elif attempt:
                for edge in short[:_PATHS_PER_ATTEMPT].tolist():
                    raised[self.pairs.oracle.path(self.box.clip(x + step * raised), edge)] = True
            closed = self.pairs.closure(self.box.clip(x + step * raised), run)
            if last:
                break
        return np.maximum(closed, low)
