"""The metric nearest to given lengths, as a problem for the solver."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from geomlens.core.arrays import Flags, Floats
from geomlens.core.errors import InputError
from geomlens.core.options import option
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
from geomlens.solver.rough import rough_metric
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
        if not (solved.stopped_by or run.expired or run.stopped_by):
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
        if again.stopped_by in ("time", "interrupt", "memory"):
            return solved._replace(stopped_by=again.stopped_by)
        better = not again.stopped_by and size.value(again.x * cap) <= size.value(solved.x)
        return solved._replace(x=again.x * cap) if better else solved

    def _solve(self, tol: float, budget: float, run: Run) -> Solved:
        highest = None
        if self.no_rise is not None:
            find = partial(self._highest_metric, self.no_rise, run)
            if (highest := run.attempt(find, self.pairs.path_seconds)) is None:
                history = history_table([(0, 0, math.nan, 0.0, 1.0)])
                rough = self._stand_in(None, self.given.lowest)
                return Solved(rough, 0.0, history, run.stopped_by, is_rough=True)
            if self.no_rise.all():
                # Every other metric below the lengths lies below this one too.
                lowest = self.given.lowest
                highest = lowest if (lowest - highest).max() <= TOLERANCE else highest
                least = change_of(self.given, self._powers(), Box())[1].value(highest)
                return Solved(highest, least, history_table([(0, 0, 0.0, least, 0.0)]), None)
        powers, box = self._powers(), self._box()
        stand_in = partial(self._stand_in, highest)
        if self.p > 2:
            # The largest change is a lower bound for every norm.
            minimax = self._minimax(stand_in, run)
            if self.p == math.inf or minimax.stopped_by:
                return minimax
            if largest := minimax.lower_bound:
                # High powers only stay within range in units of the largest change.
                powers = replace(powers, rate=1 / largest, typical=largest)
        terms, size = change_of(self.given, powers, box)
        bounded = None if self.no_fall is None else BoundedClosure(terms.rest, box, self.pairs)
        certificate = ClosureGap(size.value, self.pairs, tol, stand_in, bounded)
        projector = projector_for(terms, box, size.bound)
        problem = Problem(projector, self.pairs.oracle, certificate, costs=certificate.costs(run))
        problem = with_checkpoint(problem, self.pairs, self.checkpoint, self.stage)
        solved, _ = project_and_forget(problem, run, "Repairing", budget)
        if certificate.is_rough:
            return solved._replace(is_rough=True)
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

    def _stand_in(self, highest: Floats | None, x: Floats) -> Floats:
        """A metric that takes no shortest paths, or else the `highest` one, if that is known."""
        if (rough := rough_metric(x, self.pairs, self._box())) is not None:
            return rough
        if highest is None:
            raise InputError(
                "The time ran out before any metric was found that keeps the entries which may not "
                f"change. Give a longer {option('time_limit')}."
            )
        return highest

    def _minimax(self, stand_in: Callable[[Floats], Floats], run: Run) -> Solved:
        rate = np.ones(len(self.pairs)) if self.weights is None else 1 / self.weights
        up, down = (rate if no is None else rate * ~no for no in (self.no_rise, self.no_fall))
        is_bounded = self.no_fall is not None
        with run.share_of_time(spare=2 * is_bounded * self.pairs.closure_seconds(run)):
            solved = least_largest_change(self.given, up, down, self.pairs, self.checkpoint, run)
        x: Floats | None = None if solved.is_rough else solved.x
        if solved.stopped_by and is_bounded:
            box = self._box()
            bounded = BoundedClosure(self.given.highest, box, self.pairs)
            x = run.attempt(partial(bounded, box.clip(solved.x), run), self.pairs.path_seconds)
        return solved._replace(x=stand_in(solved.x) if x is None else x, is_rough=x is None)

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
