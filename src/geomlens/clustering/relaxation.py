"""The metric relaxation of correlation clustering, and the lower bound that it proves."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from geomlens.core.arrays import Floats
from geomlens.core.data import Graph
from geomlens.core.run import Run
from geomlens.core.signed import SignedGraph
from geomlens.solver.certificates import ClosureGap
from geomlens.solver.cycles import CycleOracle
from geomlens.solver.loop import Problem, project_and_forget
from geomlens.solver.projectors import SplittingProjector
from geomlens.solver.terms import Box, Powers


@dataclass(frozen=True)
class Relaxed:
    """Where the relaxation stopped. No figure includes the graph's `constant`.

    `x` is a metric in [0, 1] on the listed pairs, and the relaxation's optimum lies between
    `dual_value` and its `value`. No clustering costs less than `lower_bound`. `stopped_by` says
    why the solver fell short of its tolerance and its goal, and is None if it did not.
    """

    x: Floats
    lower_bound: float
    value: float
    dual_value: float
    max_violation: float
    history: pd.DataFrame
    stopped_by: str | None


def relax(
    signed: SignedGraph,
    run: Run,
    *,
    gamma: float | None,
    budget: float = math.inf,
    goal: float = math.inf,
    tol: float = 1e-3,
) -> Relaxed:
    """Solve the relaxation within a `budget` of visits to rows."""
    oracle = CycleOracle(Graph(names=signed.names, sources=signed.sources, targets=signed.targets))
    scores = signed.scores[oracle.order]
    weights, unlike = np.maximum(np.abs(scores), 1e-12), (scores < 0).astype(float)
    terms = Powers(unlike, 1.0, weights)

    def bound(pressure: Floats, _: float) -> float:
        return float(np.minimum(weights * unlike, weights * (1 - unlike) + pressure).sum())

    projector = SplittingProjector(terms, Box(np.zeros(len(scores)), np.ones(len(scores))), bound)
    problem = Problem(projector, oracle, ClosureGap(terms.value, oracle, tol))
    solved, _ = project_and_forget(problem, run, "Bounding the cost", budget)
    x = np.empty(len(scores))
    x[oracle.order] = solved.x
    violation = float(solved.history["max_violation"].iloc[-1])
    least = solved.lower_bound
    return Relaxed(
        x, least, terms.value(solved.x), least, violation, solved.history, solved.stopped_by
    )
