"""`learn_metric`: distances that are short for similar pairs and long for dissimilar ones."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from geomlens.core.data import Distances, Names
from geomlens.core.errors import InputError, number_between, warned
from geomlens.core.options import option
from geomlens.core.result import BULK
from geomlens.core.wording import counted, figure
from geomlens.distances.components import Components, taken
from geomlens.distances.view import view_distances
from geomlens.io import Source, load
from geomlens.io.named_pairs import named_pairs, numbered
from geomlens.nearness.repair import repair_pairs
from geomlens.paths.all_distances import table_work
from geomlens.runtime.run import Run
from geomlens.solver.footprint import refuse_large_matrix_problem
from geomlens.solver.pairs import Pairs
from geomlens.solver.result import SolverResult, tolerance


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class LearnedMetric(SolverResult):
    """A metric on all the points, as `distances` in the prior's unit."""

    distances: Distances = field(metadata=BULK)

    def _sentences(self) -> list[str]:
        return [
            f"Learned a metric on {counted(len(self.names), 'point')}: objective "
            f"{figure(self.objective_value)}, where no metric has less than "
            f"{figure(self.lower_bound)}."
        ]


def learn_metric(
    similar: Any,
    dissimilar: Any,
    *,
    prior: Source | None = None,
    components: Components = "all",
    balance: float = 0.5,
    pull: float | None = None,
    tol: float = 1e-4,
    time_limit: float | None = None,
    threads: int | None = None,
    progress: bool = False,
) -> LearnedMetric:
    """Learn distances between all points from pairs that should be near and pairs that should not.

    In units of the prior's mean, minimizes over metrics x::

        balance * sum(x[similar]) - (1 - balance) * sum(x[dissimilar])
            + pull / 2 * sum((x - prior) ** 2)

    Without the last term the problem has no minimum. The triangle inequality carries the evidence
    to pairs that are not listed. A round takes cubic time in the number of points.

    Parameters
    ----------
    similar
        Pairs of names: a list, an array of two columns, a graph or an edge list's file.
    dissimilar
        The same. Either may be empty or None.
    prior
        Anything that `read` takes, whose distances the result is pulled towards. By default the
        points are those in the pairs, all 1 apart.
    components
        A prior of several components is refused, unless "largest" asks for that one alone.
    balance
        From 0 to 1, the weight of the similar pairs against the dissimilar ones.
    pull
        How strongly the prior counts. The defaults, 0.3 with a prior and 0.01 without, ranked held-
        out pairs about best.
    tol
        The relative gap at which to stop, on the distance to the unconstrained minimum.
    time_limit
        Seconds after which the best metric so far is returned.
    threads
        The default is every core. The result does not depend on it.
    progress
        Whether to show progress on standard error.

    Returns
    -------
    LearnedMetric
        The `distances`, their `objective_value`, and a `lower_bound` on that of any metric.

    References
    ----------
    R. Sonthalia and A. C. Gilbert, "Project and Forget: Solving Large-Scale Metric Constrained
    Problems", Journal of Machine Learning Research, 2022.
    """
    balance = number_between("balance", balance, 0, 1)
    if pull is None:
        pull = 0.01 if prior is None else 0.3
    pull, tol = number_between("pull", pull, 1e-6, 1e6), tolerance(tol, 1e-4)
    near = named_pairs("similar", similar)
    far = named_pairs("dissimilar", dissimilar, denies=True)
    if not near and not far:
        raise InputError("There are no pairs to learn from. Give similar or dissimilar ones.")
    with Run(threads=threads, time_limit=time_limit, progress=progress) as run:
        names = tuple(dict.fromkeys(name for pair in near + far for name in pair))
        start, left_out = _prior(prior, components, names, run)
        count = len(start) * (len(start) - 1)
        unit = float(start.matrix.sum() / count)
        cost, contested = np.zeros_like(start.matrix), 0
        for side, named, weight in (("similar", near, balance), ("dissimilar", far, balance - 1)):
            low, high = numbered(side, named, start.names)
            if (same := low == high).any():
                name = start.names[low[same.argmax()]]
                raise InputError(f"{side} pairs {name} with itself. Remove that pair.")
            contested += int(np.count_nonzero(cost[low, high]))
            cost[low, high] += weight
        cost += cost.T
        constant = float(np.sum(cost * (start.matrix / unit - cost / (2 * pull)))) / 2
        # Completing the square leaves a repair with p = 2.
        target = Distances(names=start.names, matrix=start.matrix - cost * (unit / pull))
        repair = repair_pairs(Pairs(target), run, p=2.0, tol=tol)

    def objective(distance: Any) -> Any:
        return constant + pull / 2 * (distance / unit) ** 2

    notes = (*start.notes, *repair.notes)
    if contested:
        notes += (warned(f"Both lists hold {counted(contested, 'pair')}, whose pulls offset."),)
    assert isinstance(repair.distances, Distances)
    return LearnedMetric(
        names=start.names,
        left_out=left_out,
        notes=notes,
        distances=repair.distances,
        objective_value=objective(repair.objective_value),
        lower_bound=objective(repair.lower_bound),
        max_violation=repair.max_violation,
        stopped_by=repair.stopped_by,
        rough=repair.rough,
        history=repair.history.assign(lower_bound=objective(repair.history["lower_bound"])),
    )


def _prior(
    prior: Source | None, components: Components, named: Names, run: Run
) -> tuple[Distances, Names]:
    """All the prior's distances, and the points that it leaves out."""
    if prior is None:
        refuse_large_matrix_problem(len(named))
        if len(named) < 2:
            raise InputError(f"The pairs name only {named[0]}. Give pairs of different points.")
        return Distances(names=named, matrix=1.0 - np.eye(len(named))), ()
    kept, left_out = taken(load(prior, purpose="lengths"), components, by="a metric")
    view = view_distances(kept, run)
    refuse_large_matrix_problem(len(view))
    everyone = np.arange(len(view), dtype=np.int32)
    seconds = 0.0 if view.paths is None else table_work(view.paths) / 1e9
    if (rows := run.attempt(lambda: view.rows(everyone, run), seconds)) is None:
        raise InputError(
            "The time ran out before the prior's shortest paths were found. Give a longer "
            f"{option('time_limit')}."
        )
    return Distances(names=view.names, matrix=np.minimum(rows, rows.T), notes=view.notes), left_out
