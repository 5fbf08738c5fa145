"""`repair`: the metric nearest to distances that break the triangle inequality."""

import math
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal, TypeAlias, get_args

import numpy as np
import pandas as pd

from geomlens.core.arrays import Flags, Floats, Indices
from geomlens.core.data import Distances, Graph, Names, entries_of, name_index, unknown_pairs
from geomlens.core.errors import InputError, check_choice, number_between, warned
from geomlens.core.result import BULK
from geomlens.core.wording import counted, figure
from geomlens.distances.check import TOLERANCE, outsized_notes, worst_triangle
from geomlens.distances.neighbors import resolve_points
from geomlens.io import Source, Weights, load
from geomlens.io.output.atomic import Destination
from geomlens.io.output.checkpoint import Checkpoint
from geomlens.nearness.given import given_of
from geomlens.nearness.nearest import Nearness
from geomlens.nearness.norm import norm
from geomlens.nearness.saved_state import open_checkpoint
from geomlens.runtime.run import DaskClient, Run
from geomlens.solver.certificates import relative_gap
from geomlens.solver.footprint import refuse_large_problem
from geomlens.solver.pair_options import PairOptions, relative_weights
from geomlens.solver.pairs import BY_THE_CLOCK, Pairs
from geomlens.solver.result import SolverResult, reported_bound, shortfall_notes, tolerance

Direction: TypeAlias = Literal["both", "raise", "lower"]

# Changes below this share of the largest distance are rounding, and are undone.
_ROUNDING = 1e-12
_CHANGES_SHOWN = 10


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Repair(SolverResult):
    """Repaired `distances`, of the input's kind, and the `changes` that made them.

    Attributes
    ----------
    changes
        The columns source, target, before, after and change, largest change first.
    objective_value, lower_bound
        The weighted `p`-norm of the change, and the least that any repair needs.
    """

    p: float
    distances: Distances | Graph = field(metadata=BULK)
    changes: pd.DataFrame

    def to_dict(self) -> dict[str, Any]:
        p = self.p if math.isfinite(self.p) else "inf"
        return {**super().to_dict(), "p": p, "changed": len(self.changes)}

    def _sentences(self) -> list[str]:
        if self.changes.empty and not self.stopped_by:
            return ["The given distances are consistent already: none was changed."]
        size = (
            "total" if self.p == 1 else "largest" if self.p == math.inf else f"{self.p:g}-norm of"
        )
        lines = [
            f"Repair changed {counted(len(self.changes), 'distance')}: {size} change "
            f"{figure(self.objective_value)}, where no repair can do with less than "
            f"{figure(self.lower_bound)}.",
        ]
        if self.rough:
            lines.append("For lack of time it is rough, and has changed sound distances too.")
        if self.max_violation > TOLERANCE * np.nanmax(entries_of(self.distances)):
            lines.append(
                f"They still break the triangle inequality by {figure(self.max_violation)}."
            )
        return lines

    def __str__(self) -> str:
        lines = self._sentences()
        if not self.changes.empty:
            lines.append("The largest changes:")
        for source, target, before, after, _ in self.changes.to_numpy(object)[:_CHANGES_SHOWN]:
            lines.append(f"  {source} - {target}: {figure(before)} -> {figure(after)}")
        return "\n".join(lines)


def repair(
    distances: Source,
    *,
    weights: Weights | None = None,
    p: float = 1,
    pair_weights: Any = None,
    direction: Direction = "both",
    fixed: Any = None,
    tol: float | None = None,
    time_limit: float | None = None,
    threads: int | None = None,
    progress: bool = False,
    client: DaskClient = None,
    checkpoint: Destination | None = None,
) -> Repair:
    """Find the metric x that minimizes ``norm(pair_weights * (x - distances), p)`` over the pairs.

    The result is a true metric, also when time runs out. It changes noise as well as errors, and
    only as far as consistency needs: to find wrong entries and their true values, use `audit`. A
    round takes cubic time on a complete matrix, and one short search per node on a graph.

    Parameters
    ----------
    distances
        A matrix, or a graph whose edge values are lengths, in any form that `read` takes. Negative
        entries are allowed. Unknown ones are filled by shortest paths. Where the repeats or the
        two directions of a pair disagree, each counts as an entry.
    weights
        What edge values are, as for `read`: "length", "similarity", "complement" or "ignore".
    p
        From 1 to infinity. 1 changes few entries, and 2 spreads the change.
    pair_weights
        Positive weights, where a larger one makes a pair harder to change: a square matrix, a
        vector over the pairs, or a mapping from pairs of names. The default is 1.
    direction
        "both", or "raise" or "lower" to change entries in that direction only.
    fixed
        Entries that must not change: a list of pairs of names, or a Boolean mask.
    tol
        The relative gap to the lower bound at which to stop. The default is 1e-6 for p = 2 and 1e-3
        otherwise.
    time_limit
        Seconds after which the best result so far is returned.
    threads
        The default is every core. The result does not depend on it.
    progress
        Whether to show progress on standard error.
    client
        A Dask client, or the address of a scheduler, whose workers share the work. They search a
        graph. A complete matrix stays on this machine.
    checkpoint
        A file to keep the progress in. If it exists, the repair goes on from there.

    Returns
    -------
    Repair
        The new `distances`, the `changes`, and a `lower_bound` on the size of any repair.

    References
    ----------
    .. [1] R. Sonthalia and A. C. Gilbert, "Project and Forget: Solving Large-Scale Metric
       Constrained Problems".

    Examples
    --------
    >>> repair([[0, 1, 5], [1, 0, 1], [5, 1, 0]], p=2).distances.matrix.round(3)
    array([[0., 2., 4.],
           [2., 0., 2.],
           [4., 2., 0.]])
    """
    p = number_between("p", p, 1, math.inf)
    check_choice("direction", direction, get_args(Direction))
    tol = tolerance(tol, 1e-6 if p == 2 else 1e-3)
    with Run(threads=threads, time_limit=time_limit, progress=progress, client=client) as run:
        data = resolve_points(
            load(distances, weights=weights, purpose="lengths"), run, substitute=False
        )
        refuse_large_problem(data)
        options = PairOptions(Pairs(data), distances)
        costs = None if pair_weights is None else options.positive("pair_weights", pair_weights)
        held = None if fixed is None else options.flags("fixed", fixed)
        return repair_pairs(
            options.pairs,
            run,
            p=p,
            tol=tol,
            weights=costs,
            direction=direction,
            held=held,
            path=checkpoint,
        )


def repair_pairs(
    pairs: Pairs,
    run: Run,
    *,
    p: float,
    tol: float,
    weights: Floats | None = None,
    direction: str = "both",
    held: Flags | None = None,
    budget: float = math.inf,
    path: Destination | None = None,
) -> Repair:
    """`repair`, for data that is already read, within a `budget` of visits to rows.

    `path` is the checkpoint's.
    """
    data, listed = pairs.data, given_of(pairs)
    if listed is None:
        raise InputError(
            "The graph has no edge lengths, so there is nothing to repair. Add a column of lengths."
        )
    given, first, second = listed
    checkpoint = Checkpoint()
    if path is not None:
        settings: dict[str, float | str] = {"p": str(p), "direction": direction, "tol": tol}
        per_pair: dict[str, Floats | Flags | None] = {"pair-weights": weights, "fixed": held}
        checkpoint = open_checkpoint(path, pairs, given, settings, per_pair)
        if checkpoint.resumes and run.expired:
            # The call is made only for the result so far, whatever its shortest paths take.
            pairs.path_seconds = 0.0
    weights, heaviest = relative_weights(weights)
    held = held if held is not None and held.any() else None
    everything = np.ones(len(pairs), np.bool_)
    no_rise = everything if direction == "lower" else held
    no_fall = everything if direction == "raise" else held
    unit = float(np.abs(given.lengths).max()) or 1.0
    scaled = given.with_lengths(given.lengths / unit)
    problem = Nearness(pairs, scaled, p, weights, no_rise, no_fall, checkpoint)
    filling_seconds = 0.0 if pairs.complete else pairs.closure_seconds(run)
    with run.share_of_time(spare=pairs.finishing_seconds() + filling_seconds):
        solved = problem.solve(tol, budget, run)
    stalled = []
    if path is not None and solved.stopped_by and not checkpoint.advanced:
        stalled = [warned("No round was finished, so the checkpoint is no further than before.")]

    x = solved.x * unit
    nearest = given.nearest_to(x)
    np.copyto(x, nearest, where=np.abs(x - nearest) <= _ROUNDING * x.max())
    if held is not None:
        x[held] = nearest[held]
    np.maximum(x, given.highest.clip(0.0) if direction == "raise" else 0.0, out=x)
    after = x[given.owners]
    change = after - given.lengths
    size = heaviest * norm(change if weights is None else change * weights[given.owners], p)
    history = solved.history
    history[["max_violation", "lower_bound"]] *= [unit, unit * heaviest]
    lower_bound = solved.lower_bound * unit * heaviest
    if solved.stopped_by in BY_THE_CLOCK:
        history.loc[len(history), "gap"] = max(relative_gap(size, lower_bound), 0.0)
    changes = _changes(data.names, first, second, given.lengths, after)
    repaired, is_filled = pairs.with_lengths(x, run)
    measure = partial(_violation, pairs, repaired, x, run)
    violation, stopped_by = pairs.checked(measure, x, solved.stopped_by, run)
    if violation > TOLERANCE * x.max():
        # Entries that span more digits than floats hold can hide this from the solver.
        stopped_by = stopped_by or "stall"
    return Repair(
        names=data.names,
        notes=(
            *data.notes,
            *checkpoint.notes,
            *stalled,
            *outsized_notes(data),
            *_filling_notes(data, repaired, is_filled),
            *shortfall_notes(stopped_by, history, tol, is_rough=solved.is_rough),
        ),
        p=p,
        distances=repaired,
        changes=changes,
        objective_value=size,
        lower_bound=reported_bound(lower_bound, size, stopped_by),
        max_violation=violation,
        stopped_by=stopped_by,
        history=history,
        rough=solved.is_rough,
    )


def _changes(
    names: Names, first: Indices, second: Indices, before: Floats, after: Floats
) -> pd.DataFrame:
    change = after - before
    changed = np.flatnonzero(change)
    changed = changed[np.argsort(-np.abs(change[changed]))]
    index = name_index(names)
    ends = {"source": index[first[changed]], "target": index[second[changed]]}
    sizes = {"before": before[changed], "after": after[changed], "change": change[changed]}
    return pd.DataFrame(ends | sizes, copy=False)


def _violation(pairs: Pairs, repaired: Graph | Distances, x: Floats, run: Run) -> float:
    if pairs.complete and isinstance(repaired, Distances):
        return max(0.0, worst_triangle(repaired.matrix, run)[0])
    return float((x - pairs.oracle.closure(x, run)).max())


def _filling_notes(
    given: Graph | Distances, repaired: Graph | Distances, is_filled: bool
) -> list[str]:
    if isinstance(given, Graph) or isinstance(repaired, Graph):
        return []
    unknown, still = unknown_pairs(given), unknown_pairs(repaired)
    if not is_filled:
        return [warned(f"There was no time to fill {counted(unknown, 'unknown distance')}.")]
    notes = []
    if unknown > still:
        notes.append(f"Shortest paths fill {counted(unknown - still, 'unknown distance')}.")
    if still:
        notes.append(
            warned(f"No path of known entries joins {counted(still, 'pair')}, left unknown.")
        )
    return notes
