"""The metric nearest to given lengths, as a problem for the solver."""

import math
from dataclasses import dataclass, replace

import numpy as np

from geomlens.core.arrays import Flags, Floats
from geomlens.core.errors import InputError
from geomlens.distances.check import TOLERANCE
from geomlens.io.output.checkpoint import Checkpoint
from geomlens.nearness.concentrate import concentrate
from geomlens.nearness.feasible import BoundedClosure
from geomlens.nearness.given import Given
from geomlens.nearness.minimax import least_largest_change
from geomlens.nearness.pooled import change_of
from geomlens.nearness.saved_state import keep_answer, restored_answer, with_checkpoint
from geomlens.runtime.run import Run
from geomlens.solver.certificates import ClosureGap
from geomlens.solver.loop import Problem, history_table, project_and_forget
from geomlens.solver.pairs import Pairs
from geomlens.solver.projectors import projector_for
from geomlens.solver.result import Solved
from geomlens.solver.terms import Box, Powers
from geomlens.solver.triangles import TriangleOracle


@dataclass(frozen=True)
class Nearness:
    """`given` lengths of `pairs`, of size at most 1, of which some may not rise or not fall."""

    pairs: Pairs
    given: Given
    p: float
    weights: Floats | None
    no_rise: Flags | None
    no_fall: Flags | None
    checkpoint: Checkpoint
    stage: str = "rows"

    def solve(self, tol: float, budget: float, run: Run) -> Solved:
        if solved := restored_answer("answer", self.pairs, self.checkpoint):
            return solved
        solved = self._in_passes(tol, budget, run)
        # Once the time is up, the last touches are left out.
        if not (solved.stopped_by or run.expired):
            keep_answer("answer", solved, self.pairs, self.checkpoint)
        return solved

    def _in_passes(self, tol: float, budget: float, run: Run) -> Solved:
        earlier = restored_answer("uncapped", self.pairs, self.checkpoint)
        solved = earlier or self._solve(tol, budget, run)
        if self.p > 1 or solved.stopped_by:
            return solved
        # One absurd entry, such as 999999, can make up so much of the total that the rest hides in
        # the gap. For p = 1 it pulls no harder than a merely large one, so it is capped and the
        # rest solved again. The first bound still holds.
        size = change_of(self.given, self._powers(), Box())[1]
        cap = 2 * float(solved.x.max())
        if cap <= 0 or 2 * size.value(np.minimum(self.given.highest, cap)) <= size.value(solved.x):
            return solved
        if not earlier:
            keep_answer("uncapped", solved, self.pairs, self.checkpoint)
        capped = self.given.with_lengths(np.minimum(self.given.lengths, cap) / cap)
        again = replace(self, given=capped, stage="capped")._solve(tol, budget, run)
        if again.stopped_by and (run.expired or again.stopped_by == "memory"):
            return solved._replace(stopped_by=again.stopped_by)
        better = not again.stopped_by and size.value(again.x * cap) <= size.value(solved.x)
        return solved._replace(x=again.x * cap) if better else solved

    def _solve(self, tol: float, budget: float, run: Run) -> Solved:
        if self.no_rise is not None:
            highest = self._highest_metric(self.no_rise, run)
            if self.no_rise.all():
                # Every other metric below the lengths lies below this one too.
                lowest = self.given.lowest
                highest = lowest if (lowest - highest).max() <= TOLERANCE else highest
                least = change_of(self.given, self._powers(), Box())[1].value(highest)
                return Solved(highest, least, history_table([(0, 0, 0.0, least, 0.0)]), None)
        if self.p == math.inf:
            return self._minimax(run)
        powers, box = self._powers(), self._box()
        if self.p > 2 and (largest := self._minimax(run).lower_bound):
            # High powers only stay within range in units of the largest change.
            powers = replace(powers, rate=1 / largest, typical=largest)
        terms, size = change_of(self.given, powers, box)
        bounded = (
            None if self.no_fall is None else BoundedClosure(terms.rest, box, self.pairs.oracle)
        )
        certificate = ClosureGap(size.value, self.pairs.oracle, tol, bounded)
        problem = Problem(projector_for(terms, box, size.bound), self.pairs.oracle, certificate)
        problem = with_checkpoint(problem, self.pairs, self.checkpoint, self.stage)
        solved, _ = project_and_forget(problem, run, "Repairing", budget)
        if self.p == 1 and self.weights is None and isinstance(problem.oracle, TriangleOracle):
            goals = np.where(solved.x == terms.rest, terms.rest, self.given.nearest_to(solved.x))
            fewer = concentrate(solved.x, goals, problem.oracle, run)
            # Handing a change over to a pair with more measurements may cost more.
            if size.value(fewer) <= (1 + TOLERANCE) * size.value(solved.x):
                return solved._replace(x=fewer)
        return solved

    def _powers(self) -> Powers:
        rates = None if self.weights is None else self.weights[self.given.owners]
        return Powers(self.given.lengths, self.p, rates)

    def _box(self) -> Box:
        # In a complete graph the triangles keep entries from going negative.
        low = None if self.pairs.complete else np.zeros(len(self.pairs))
        if self.no_fall is not None:
            low = np.where(self.no_fall, np.maximum(self.given.highest, 0.0), 0.0)
        high = None if self.no_rise is None else np.where(self.no_rise, self.given.lowest, np.inf)
        return Box(low, high)

    def _minimax(self, run: Run) -> Solved:
        rate = np.ones(len(self.pairs)) if self.weights is None else 1 / self.weights
        up, down = (rate if no is None else rate * ~no for no in (self.no_rise, self.no_fall))
        return least_largest_change(self.given, up, down, self.pairs.oracle, self.checkpoint, run)

    def _highest_metric(self, no_rise: Flags, run: Run) -> Floats:
        """The largest metric that the entries which may not rise allow, if it is large enough."""
        given, describe = self.given.lowest, self.pairs.describe
        if (stuck := no_rise & (given < 0)).any():
            raise InputError(
                f"The distance between {describe(int(stuck.argmax()))} is negative and may not be "
                "raised, so no metric fits. Allow it to change."
            )
        highest = self.pairs.oracle.closure(
            np.where(no_rise, given, max(self.given.lengths.max(), 0.0)), run
        )
        if self.no_fall is not None:
            excess = np.where(self.no_fall, self.given.highest - highest, 0.0)
            # Rounding is judged by entries that stay, since the largest may be about to fall.
            if excess.max() > TOLERANCE * given[self.no_fall].max():
                raise InputError(
                    f"No metric fits: the distance between {describe(int(excess.argmax()))} may "
                    "not be lowered, but is longer than a repeat or a path that may not be raised. "
                    "Fix fewer entries, or allow both directions."
                )
        return highest
