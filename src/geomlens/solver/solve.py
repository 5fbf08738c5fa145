"""`solve`: any separable, strictly convex objective over the metrics on a graph."""

import math
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal, TypeAlias, get_args

import numpy as np
import pandas as pd

from geomlens.core.arrays import Floats, Offsets
from geomlens.core.data import name_index
from geomlens.core.dot import dot
from geomlens.core.errors import check_choice
from geomlens.core.result import BULK
from geomlens.core.seeds import Seed, whole_seed
from geomlens.core.wording import figure
from geomlens.distances.neighbors import resolve_points
from geomlens.io import Source, Weights, load
from geomlens.runtime.run import DaskClient, Run
from geomlens.solver.active_set import ActiveSet
from geomlens.solver.certificates import ClosureGap, ResidualGap
from geomlens.solver.extra_rows import matrix_of, read_bounds, read_rows, refuse_infeasible
from geomlens.solver.footprint import refuse_large_problem
from geomlens.solver.implied_bounds import implied_bounds
from geomlens.solver.loop import Problem, project_and_forget
from geomlens.solver.objectives import Objective, Separable, closed_box, terms_of
from geomlens.solver.pair_options import PairOptions
from geomlens.solver.pairs import Pairs
from geomlens.solver.projectors import projector_for
from geomlens.solver.result import SolverResult, reported_bound, shortfall_notes, tolerance
from geomlens.solver.rough import rough_metric, violation_bound
from geomlens.solver.terms import Box, Terms

OracleKind: TypeAlias = Literal["deterministic", "stochastic"]

_SAMPLED_SHARE = 0.25


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Solution(SolverResult):
    """The minimizer `x`, a Series over the edges, and the multipliers that prove it.

    `duals` has one multiplier for each row of A. `active` is a sparse matrix of the metric's rows
    that the solver kept, each a cycle with +1 for its long edge and -1 for the others, and
    `active_duals` has their multipliers. Away from the bounds, the objective's gradient plus
    ``A.T @ duals`` plus ``active.T @ active_duals`` is zero.
    """

    x: "pd.Series[float]" = field(metadata=BULK)
    duals: Floats = field(metadata=BULK)
    active: Any = field(metadata=BULK)
    active_duals: Floats = field(metadata=BULK)

    def _sentences(self) -> list[str]:
        return [
            f"Objective {figure(self.objective_value)}, at least {figure(self.lower_bound)}, with "
            f"{len(self.active_duals):,} active rows{'; not converged' if self.stopped_by else ''}."
        ]


def solve(
    objective: Objective,
    graph: Source,
    *,
    weights: Weights | None = None,
    A: Any = None,
    b: Any = None,
    bounds: tuple[Any, Any] | None = None,
    oracle: OracleKind = "deterministic",
    tol: float = 1e-6,
    seed: Seed = 0,
    time_limit: float | None = None,
    threads: int | None = None,
    progress: bool = False,
    client: DaskClient = None,
) -> Solution:
    """Minimize the objective over x >= 0 with no edge longer than a path between its ends.

    x has one entry per edge of ``read(graph)``, or per known pair of a matrix, in the order of the
    upper triangle. Without `A` and `bounds` the result is a true metric, also when time runs out.
    With them, it may break a constraint by `max_violation`.

    Parameters
    ----------
    objective
        A `WeightedSquares`, `PowerSum`, `Entropy` or `Separable`.
    graph
        Anything that `read` takes. Its edge values are the default target.
    weights
        What edge values are, as for `read`. They are lengths by default.
    A
        With `b`, further rows ``A @ x <= b``, dense or sparse.
    b
        One limit per row of `A`.
    bounds
        The least and the greatest x, each None or given as the objective's target is.
    oracle
        "stochastic" searches a random part of the graph in most rounds, and all of it before it
        stops.
    tol
        The gap at which to stop, as a share of what the constraints add to the objective.
    seed
        For the stochastic oracle.
    time_limit
        Seconds after which the result so far is returned.
    threads
        The default is every core. The result does not depend on it.
    progress
        Whether to show progress on standard error.
    client
        A Dask client, or the address of a scheduler, whose workers share the work.

    Returns
    -------
    Solution
        The minimizer `x`, its multipliers, and a `lower_bound` on the objective.

    Raises
    ------
    InputError
        If the constraints cannot all hold.

    References
    ----------
    .. [1] R. Sonthalia and A. C. Gilbert, "Project and Forget: Solving Large-Scale Metric
       Constrained Problems".

    Examples
    --------
    >>> from geomlens import WeightedSquares
    >>> triangle = [[0, 1, 5], [1, 0, 1], [5, 1, 0]]
    >>> solve(WeightedSquares(), triangle, bounds=(None, 3)).x.round(3).tolist()
    [1.5, 3.0, 1.5]
    """
    check_choice("oracle", oracle, get_args(OracleKind))
    tol = tolerance(tol, 1e-6)
    generator = np.random.default_rng(whole_seed(seed))
    with Run(threads=threads, time_limit=time_limit, progress=progress, client=client) as run:
        data = resolve_points(
            load(graph, weights=weights, purpose="lengths"), run, substitute=False
        )
        refuse_large_problem(data)
        pairs = Pairs(data)
        options = PairOptions(pairs, graph)
        box = read_bounds(bounds, options)
        extra, sizes = (None, np.ones(0)) if A is None and b is None else read_rows(A, b, options)
        if isinstance(objective, Separable) and (extra is not None or box.high is not None):
            most = implied_bounds(box, extra, pairs.oracle, run)
            box = closed_box(objective, options, box, most)
        terms = terms_of(objective, options, box)
        cost = _AddedCost(terms, box, terms.value(box.clip(terms.rest)))
        limits = 0.0 if extra is None or extra.limits is None else extra.limits
        size = float(np.abs(box.clip(terms.rest)).max() or np.abs(limits).max(initial=0) or 1.0)
        plain = extra is None and bounds is None
        projector = projector_for(terms, box, cost.bound)
        sample = partial(pairs.oracle.sample, share=_SAMPLED_SHARE, generator=generator, run=run)
        to_metric = ClosureGap(cost.value, pairs, tol, partial(_stand_in, pairs))
        problem = Problem(
            projector,
            pairs.oracle,
            to_metric if plain else ResidualGap(cost.value, tol, size),
            extra=extra,
            sample=sample if oracle == "stochastic" else None,
            on_slow=None if plain else partial(refuse_infeasible, extra=extra, box=box, size=size),
            costs=to_metric.costs(run),
        )
        with run.share_of_time(spare=pairs.finishing_seconds()):
            solved, active = project_and_forget(problem, run, "Solving")
            x, bound, history, stopped_by, _ = solved

            def measure() -> float:
                return float((x - pairs.closure(x, run)).max())

            if plain:
                violation, stopped_by = pairs.checked(measure, x, stopped_by, run)
            elif (measured := run.attempt(measure, pairs.path_seconds)) is None:
                violation, stopped_by = violation_bound(x, pairs), stopped_by or run.stopped_by
            else:
                violation = measured
        violation = max(violation, _excess(extra, sizes, x))
    history["lower_bound"] += cost.least
    order = np.empty(len(x), np.int64)
    order[pairs.listed] = np.arange(len(x))
    value = terms.value(x)
    return Solution(
        names=pairs.data.names,
        notes=(
            *pairs.data.notes,
            *shortfall_notes(stopped_by, history, tol, is_rough=to_metric.is_rough),
        ),
        x=pd.Series(x[order], _edge_index(pairs, order), name="x"),
        duals=np.zeros(0) if extra is None else extra.multipliers / sizes / projector.step,
        active=matrix_of(active, len(x))[:, order],
        active_duals=active.multipliers / projector.step,
        objective_value=value,
        lower_bound=reported_bound(bound + cost.least, value, stopped_by),
        max_violation=violation,
        stopped_by=stopped_by,
        history=history,
        rough=to_metric.is_rough,
    )


@dataclass(frozen=True)
class _AddedCost:
    """The objective less its `least` value in the box, so that a constant cannot sway the gap."""

    terms: Terms
    box: Box
    least: float

    def value(self, x: Floats) -> float:
        return self.terms.value(x) - self.least

    def bound(self, pressure: Floats, offset: float) -> float:
        """The Lagrangian's minimum over the box."""
        x = self.box.clip(self.terms.minimizer(pressure))
        with np.errstate(over="ignore", invalid="ignore"):
            bound = self.value(x) + dot(pressure, x) - offset if np.isfinite(x).all() else math.nan
        return max(bound, 0.0) if math.isfinite(bound) else 0.0


def _stand_in(pairs: Pairs, x: Floats) -> Floats:
    rough = rough_metric(x, pairs, Box())
    assert rough is not None
    return rough


def _edge_index(pairs: Pairs, order: Offsets) -> pd.MultiIndex:
    """The ends of these variables. Each name is looked up once, and not for each of its edges."""
    points = pd.MultiIndex.from_arrays([name_index(pairs.data.names)])
    levels: Any = [points.levels[0]] * 2
    codes: Any = [points.codes[0][ends[order]] for ends in (pairs.first, pairs.second)]
    index = pd.MultiIndex(levels, codes, names=["source", "target"])
    return index.remove_unused_levels()


def _excess(extra: ActiveSet | None, sizes: Floats, x: Floats) -> float:
    """The largest violation of the user's rows, in their own units."""
    if extra is None:
        return 0.0
    return float((sizes * (matrix_of(extra, len(x)) @ x - extra.limits)).max(initial=0.0))
