"""The metric relaxation of correlation clustering, and the lower bound that it proves."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from geomlens.clustering.cost import grain_of, rounded_up
from geomlens.clustering.relaxation.conflict_oracles import BallOracle, ConflictOracle, PairOracle
from geomlens.clustering.relaxation.conflicts import PairVariables
from geomlens.clustering.relaxation.cut_pool import CutPool, among
from geomlens.clustering.relaxation.packing import greedy_packing
from geomlens.clustering.relaxation.projector import LARGEST_STEP_WITH_CUTS, ConflictProjector
from geomlens.clustering.relaxation.saved_state import Parts, saved_packing
from geomlens.core.arrays import Floats, Indices
from geomlens.core.signed import SignedGraph
from geomlens.core.stops import Stop
from geomlens.io.output.checkpoint import Checkpoint
from geomlens.runtime.run import Run
from geomlens.solver.active_set import ActiveSet
from geomlens.solver.certificates import relative_gap
from geomlens.solver.loop import Course, Problem, Standing, project_and_forget
from geomlens.solver.rows import Rows

# A bound this near to the goal differs from it by rounding alone.
_ROUNDING = 1e-10
# Bytes that the searches take for each pair.
_SCRATCH = 160
#: A checkpoint may hold the second of these too, as a finer run of the first.
PLAIN_STAGES = ("relaxation", "proof")


@dataclass(frozen=True)
class Relaxed:
    """Where the relaxation stopped. No figure includes the graph's `constant`.

    `x` has lengths in [0, 1] for the listed pairs that obey every conflict, and `iterate` is where
    the solver stands. Without cuts, the relaxation's optimum lies between `dual_value` and the
    `value` of `x`. No clustering costs less than `lower_bound`. `stopped_by` says why the solver
    fell short of its tolerance and its goal, and is None if it did not.

    `linear_value` is `value` without its squares. `max_violation` is the largest that the last
    search saw at the solver's iterate. `history` has the solver's columns, with both bounds.
    Summed over a component, `node_bounds` bound that component's cost. A clustering pays the
    `spare` weight of each listed pair that it gets wrong on top of that.
    """

    x: Floats
    iterate: Floats
    lower_bound: float
    node_bounds: Floats
    spare: Floats
    value: float
    linear_value: float
    dual_value: float
    max_violation: float
    history: pd.DataFrame
    stopped_by: Stop | None


class Relaxation:
    """Minimizes the sum of ``w * (e + e**2 / gamma)`` over metrics x in [0, 1].

    A pair's weight w is the size of its score. Its error e is x if it is alike, and 1 - x if not.
    With `gamma` None the squares are left out, which gives the linear program. The better the
    clustering `labels`, the sooner that is solved. The work goes on from the best of the
    checkpoint's `stages`, and keeps its progress in the first.
    """

    def __init__(
        self,
        signed: SignedGraph,
        labels: Indices,
        gamma: float | None,
        run: Run,
        checkpoint: Checkpoint | None = None,
        stages: tuple[str, ...] = PLAIN_STAGES,
    ) -> None:
        self._run, self._checkpoint = run, checkpoint or Checkpoint()
        self._stage = stages[0]
        self._grain = grain_of(signed.scores, signed.unlisted)
        pairs = PairVariables(signed, gamma)
        states = filter(None, map(self._checkpoint.restore, stages))
        saved = max(states, key=lambda state: state["bound"], default=None)
        packing = saved_packing(pairs, saved) if saved else greedy_packing(pairs, labels, run)
        wrong = (labels[signed.sources] == labels[signed.targets]) != (signed.scores > 0)
        # Unlisted pairs get their variables one by one, and so could not start at their errors.
        projector = ConflictProjector(pairs, packing, wrong * float(not signed.unlisted))
        oracle = (BallOracle if signed.unlisted else PairOracle)(pairs, packing, projector)
        self._parts = Parts(pairs, projector, oracle, ActiveSet(), Course())
        if saved:
            self._parts.resume(saved)

    @property
    def cuts(self) -> Rows:
        """The cuts that the bound rests on."""
        rows = self._parts.active.rows
        return among(rows, rows.keys < 0, self._run)

    def start_cutting(self, seed: int = 0) -> None:
        """Add cuts to the linear program from here on. Unlisted pairs must be unknown."""
        pairs, projector, oracle, active, _ = self._parts
        assert isinstance(oracle, PairOracle)
        oracle.pool = oracle.pool or CutPool(pairs, active, seed)
        projector.largest_step = LARGEST_STEP_WITH_CUTS

    def take_cuts(self, cuts: Rows) -> None:
        """Use the `cuts` of another relaxation of the same scores, whenever they are violated."""
        oracle = self._parts.oracle
        assert isinstance(oracle, PairOracle) and oracle.pool
        oracle.pool.take(cuts, self._run)

    def advance(
        self,
        *,
        budget: float = math.inf,
        goal: float = math.inf,
        tol: float = 1e-3,
        violation: float = 0.01,
        rounds: float = math.inf,
    ) -> Relaxed:
        """Work on, for at most so many `rounds`.

        The work is done when the relative gap is within `tol` and, in the regularized form, no
        conflict is violated by more than `violation`, or when the bound reaches `goal`, a known
        clustering's cost. Cuts pass the optimum that the gap is about, so they want a `tol` of 0.
        The work also ends after the round in which all visits to rows pass the `budget`.
        """
        pairs, projector, oracle, active, course = self._parts
        if course.records:
            # The loop begins with the search that it ended on.
            course.records.pop()
            projector.cost_bounds.pop()
        wanted = violation if pairs.curvature else 0.0
        certificate = _Bracket(projector, oracle, self._grain, goal, tol, wanted, rounds)
        problem = Problem(
            projector,
            oracle,
            certificate,
            remembered=active,
            course=course,
            keep=lambda now: self.keep(now=now and self._run.expired),
            scratch=_SCRATCH,
        )
        solved, _ = project_and_forget(problem, self._run, "Bounding the cost", budget)
        history = solved.history.assign(
            lower_bound=rounded_up(np.array(projector.cost_bounds), self._grain),
            dual_value=solved.history["lower_bound"],
        )
        return Relaxed(
            x=solved.x,
            iterate=projector.x,
            lower_bound=float(history["lower_bound"].iloc[-1]),
            node_bounds=projector.node_bounds,
            spare=projector.spare,
            value=oracle.best.value,
            linear_value=oracle.best.linear_value,
            dual_value=solved.lower_bound,
            max_violation=float(history["max_violation"].iloc[-1]),
            history=history,
            stopped_by=solved.stopped_by,
        )

    def keep(self, *, now: bool) -> bool:
        """Save the progress, `now` or if that is due."""
        # The packing's rows are taken in by the first round.
        started = len(self._parts.active) > 0
        return started and self._checkpoint.keep(self._stage, self._parts.state, now=now)


@dataclass
class _Bracket:
    """Stops on the gap between the oracle's best metric and the dual value, or at the goal."""

    projector: ConflictProjector
    oracle: ConflictOracle
    grain: float
    goal: float
    tol: float
    wanted: float  # The largest violation allowed, or 0 where only the gap counts.
    rounds_left: float
    violation: float = math.inf

    def promising(self, x: Floats, violation: float, lower_bound: float) -> bool:
        return True

    def judge(self, x: Floats, violation: float, lower_bound: float, run: Run) -> Standing:
        # A rough search may have missed the worst row, so it cannot end the run.
        self.violation = violation if self.oracle.exact else max(violation, 1.5 * self.wanted)
        standing = self._standing(lower_bound)
        self.rounds_left -= 1
        return standing if self.rounds_left >= 0 else Standing(standing.gap, 0.0)

    def answer(self, x: Floats, lower_bound: float, run: Run) -> tuple[Floats, Standing]:
        return self.oracle.best.x, self._standing(lower_bound)

    def _standing(self, dual_value: float) -> Standing:
        gap = max(relative_gap(self.oracle.best.value, dual_value), 0.0)
        if rounded_up(self.projector.cost_bounds[-1], self.grain) >= self.goal * (1 - _ROUNDING):
            return Standing(gap, 0.0)
        if not self.tol:
            return Standing(gap, math.inf)
        return Standing(
            gap, max(gap / self.tol, self.violation / self.wanted if self.wanted else 0)
        )
