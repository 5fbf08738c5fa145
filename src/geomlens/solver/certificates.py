"""Stopping rules. Feasibility is not optimality, so each compares a value with a dual bound."""

import math
from collections.abc import Callable

import numpy as np

from geomlens.core.arrays import Floats
from geomlens.distances.check import TOLERANCE
from geomlens.runtime.run import Run
from geomlens.solver.loop import Costs, Standing
from geomlens.solver.pairs import Pairs

# A point that breaks no row by more than this share of its largest entry is a metric as it stands.
_EXACT = 1e-11


def relative_gap(value: float, lower_bound: float) -> float:
    if value == lower_bound or value == 0 < lower_bound:
        return 0.0
    return (value - lower_bound) / abs(value) if value and math.isfinite(value) else math.inf


class ClosureGap:
    """For problems whose only rows are the metric's: stop on the gap to a true metric.

    Adding the largest violation to every entry gives a metric for free, but a poor one. The
    shortest-path closure is far better, and costs as much as the oracle. So it is computed only
    when the free bound, shrunk by the ratio that the last closure showed, promises success.
    Where entries have lower bounds, a `closure` that keeps them takes its place. Where time runs
    out before any closure beats the `stand_in`, that is the answer, and it `is_rough`.
    """

    def __init__(
        self,
        value: Callable[[Floats], float],
        pairs: Pairs,
        tol: float,
        stand_in: Callable[[Floats], Floats],
        closure: Callable[[Floats, Run], Floats] | None = None,
    ) -> None:
        self._value, self._tol = value, tol
        self._pairs, self._stand_in = pairs, stand_in
        self._closure = closure or pairs.closure
        # One that keeps lower bounds finds the shortfall, raises by it, and closes again.
        self._closures = 1 if closure is None else 2
        self._closure_is_free = pairs.oracle.closure_is_free and closure is None
        self._ratio = 0.01
        self._best: Floats | None = None
        self._best_value = math.inf
        self._current = False
        self._judged_value = math.nan
        self._exact = TOLERANCE
        self.is_rough = False

    def costs(self, run: Run) -> Costs:
        return Costs(self._pairs.path_seconds, self._pairs.closure_seconds(run), self._closures)

    def promising(self, x: Floats, violation: float, lower_bound: float) -> bool:
        expected = self._expected(self._value(x), self._value(x + violation))
        return abs(relative_gap(expected, lower_bound)) <= self._tol

    def judge(self, x: Floats, violation: float, lower_bound: float, run: Run) -> Standing:
        here, shifted = self._value(x), self._value(x + violation)
        hope = abs(relative_gap(self._expected(here, shifted), lower_bound))
        self._current, self._judged_value = False, here
        # The input counts as a metric by the standard of `inspect`, later points by a finer one.
        exact, self._exact = self._exact, _EXACT
        if violation <= exact * x.max():
            self._offer(np.maximum(x, 0.0))
        elif hope <= self._tol or self._closure_is_free:
            closed = self._offer(self._closure(x, run))
            self._ratio = min(abs(closed - here) / abs(shifted - here), 1) if shifted != here else 1
        gap, shortfall = self._standing(lower_bound)
        if shortfall > 1:
            # Short of a metric in hand, the loop follows the estimate, which cannot end it.
            shortfall = min(shortfall, max(hope / self._tol, 2.0))
        return Standing(max(min(gap, relative_gap(shifted, lower_bound)), 0.0), shortfall)

    def answer(self, x: Floats, lower_bound: float, run: Run) -> tuple[Floats, Standing]:
        # The time limit, unlike Ctrl-C, has left time for a point that was not searched.
        if not self._current or (run.stopped_by == "time" and self._value(x) != self._judged_value):
            closed = run.attempt(lambda: self._closure(x, run), self._pairs.path_seconds)
            if closed is not None:
                self._offer(closed)
        if run.stopped_by and self._standing(lower_bound).shortfall > 1:
            # Early on, a few entries that are far too short can pull the whole closure down.
            self._offer(rough := self._stand_in(x))
            self.is_rough = self._best is rough
        assert self._best is not None
        return self._best, self._standing(lower_bound)

    def _expected(self, here: float, shifted: float) -> float:
        return here + self._ratio * abs(shifted - here)

    def _offer(self, metric: Floats) -> float:
        value, self._current = self._value(metric), True
        if self._best is None or value < self._best_value:
            self._best, self._best_value = metric, value
        return value

    def _standing(self, lower_bound: float) -> Standing:
        gap = max(relative_gap(self._best_value, lower_bound), 0.0)
        return Standing(gap, gap / self._tol)


class ResidualGap:
    """For rows that a closure could break: stop when the violation and the gap are both small.

    The violation may be a thousandth of `tol`, as a share of the largest entry or of `size`. An
    infeasible point can cost less than the bound, so the gap counts in both directions.
    """

    def __init__(self, value: Callable[[Floats], float], tol: float, size: float = 0.0) -> None:
        self._value, self._tol, self._size = value, tol, size
        self._last = Standing(math.inf, math.inf)

    def promising(self, x: Floats, violation: float, lower_bound: float) -> bool:
        return self._standing(x, violation, lower_bound).shortfall <= 1

    def judge(self, x: Floats, violation: float, lower_bound: float, run: Run) -> Standing:
        self._last = self._standing(x, violation, lower_bound)
        return self._last

    def answer(self, x: Floats, lower_bound: float, run: Run) -> tuple[Floats, Standing]:
        return x, self._last

    def _standing(self, x: Floats, violation: float, lower_bound: float) -> Standing:
        gap = abs(relative_gap(self._value(x), lower_bound))
        allowed = max(self._tol / 1000, _EXACT) * max(float(np.abs(x).max()), self._size)
        return Standing(gap, max(gap / self._tol, violation / allowed if violation else 0.0))
