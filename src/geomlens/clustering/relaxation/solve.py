"""The metric relaxation of correlation clustering, and the lower bound that it proves."""

import math
from dataclasses import dataclass

import pandas as pd

from geomlens.clustering.cost import grain_of, rounded_up
from geomlens.clustering.relaxation.conflict_oracles import BallOracle, ConflictOracle, PairOracle
from geomlens.clustering.relaxation.conflicts import PairVariables
from geomlens.clustering.relaxation.packing import greedy_packing
from geomlens.clustering.relaxation.projector import ConflictProjector
from geomlens.clustering.relaxation.saved_state import Parts, saved_packing
from geomlens.core.arrays import Floats
from geomlens.core.signed import SignedGraph
from geomlens.core.stops import Stop
from geomlens.io.output.checkpoint import Checkpoint
from geomlens.runtime.run import Run
from geomlens.solver.active_set import ActiveSet
from geomlens.solver.certificates import relative_gap
from geomlens.solver.loop import Course, Problem, Standing, project_and_forget

# A bound this near to the goal differs from it by rounding alone.
_ROUNDING = 1e-10
# Bytes that the searches take for each pair.
_SCRATCH = 160


@dataclass(frozen=True)
class Relaxed:
    """Where the relaxation stopped. No figure includes the graph's `constant`.

    `x` is a metric in [0, 1] on the listed pairs, and the relaxation's optimum lies between
    `dual_value` and its `value`. No clustering costs less than `lower_bound`. `stopped_by` says
    why the solver fell short of its tolerance and its goal, and is None if it did not.

    `linear_value` is `value` without its squares. `max_violation` is the largest that the last
    search saw at the solver's iterate. `history` has the solver's columns, with both bounds.
    Summed over a component, `node_bounds` bound that component's cost.
    """

    x: Floats
    lower_bound: float
    node_bounds: Floats
    value: float
    linear_value: float
    dual_value: float
    max_violation: float
    history: pd.DataFrame
    stopped_by: Stop | None


def solve_relaxation(
    signed: SignedGraph,
    run: Run,
    *,
    gamma: float | None,
    budget: float = math.inf,
    goal: float = math.inf,
    tol: float = 1e-3,
    violation: float = 0.01,
    checkpoint: Checkpoint | None = None,
    stage: str = "relaxation",
) -> Relaxed:
    """Minimize the sum of ``w * (e + e**2 / gamma)`` over metrics x in [0, 1].

    A pair's weight w is the size of its score. Its error e is x if it is alike, and 1 - x if not.
    With `gamma` None the squares are left out, which gives the linear program.

    The run ends when the relative gap is within `tol` and, in the regularized form, no conflict is
    violated by more than `violation`. It also ends when the bound reaches `goal`, a known
    clustering's cost, or after the round that uses up the `budget`, which counts visits to rows.
    It goes on from the checkpoint's `stage`, and keeps its progress there.
    """
    pairs = PairVariables(signed, gamma)
    checkpoint = checkpoint or Checkpoint()
    saved = checkpoint.restore(stage)
    packing = saved_packing(pairs, saved) if saved else greedy_packing(pairs, run)
    projector = ConflictProjector(pairs, packing)
    oracle = (BallOracle if signed.unlisted else PairOracle)(pairs, packing, projector)
    parts = Parts(pairs, projector, oracle, ActiveSet(), Course())
    if saved:
        parts.resume(saved)
    del packing, saved

    def keep(now: bool) -> bool:
        # The packing's rows are taken in by the first round.
        return bool(parts.course.records) and checkpoint.keep(stage, parts.state, now=now)

    wanted = 0.0 if gamma is None else violation
    grain = grain_of(signed.scores, signed.unlisted)
    certificate = _Bracket(projector, oracle, grain, goal, tol, wanted)
    problem = Problem(
        projector,
        oracle,
        certificate,
        remembered=parts.active,
        course=parts.course,
        keep=keep,
        scratch=_SCRATCH,
    )
    solved, _ = project_and_forget(problem, run, "Bounding the cost", budget)
    history = solved.history.assign(
        lower_bound=[rounded_up(bound, grain) for bound in projector.cost_bounds],
        dual_value=solved.history["lower_bound"],
    )
    return Relaxed(
        x=solved.x,
        lower_bound=float(history["lower_bound"].iloc[-1]),
        node_bounds=projector.node_bounds,
        value=oracle.best.value,
        linear_value=oracle.best.linear_value,
        dual_value=solved.lower_bound,
        max_violation=float(history["max_violation"].iloc[-1]),
        history=history,
        stopped_by=solved.stopped_by,
    )


@dataclass
class _Bracket:
    """Stops on the gap between the oracle's best metric and the dual value, or at the goal."""

    projector: ConflictProjector
    oracle: ConflictOracle
    grain: float
    goal: float
    tol: float
    wanted: float  # The largest violation allowed, or 0 where only the gap counts.
    violation: float = math.inf

    def promising(self, x: Floats, violation: float, lower_bound: float) -> bool:
        return True

    def judge(self, x: Floats, violation: float, lower_bound: float, run: Run) -> Standing:
        # A rough search may have missed the worst row, so it cannot end the run.
        self.violation = violation if self.oracle.exact else max(violation, 1.5 * self.wanted)
        return self._standing(lower_bound)

    def answer(self, x: Floats, lower_bound: float, run: Run) -> tuple[Floats, Standing]:
        return self.oracle.best.x, self._standing(lower_bound)

    def _standing(self, dual_value: float) -> Standing:
        gap = max(relative_gap(self.oracle.best.value, dual_value), 0.0)
        if rounded_up(self.projector.cost_bounds[-1], self.grain) >= self.goal * (1 - _ROUNDING):
            return Standing(gap, 0.0)
        return Standing(
            gap, max(gap / self.tol, self.violation / self.wanted if self.wanted else 0)
        )
