"""`nearest_hyperbolic`: the tree metric or delta-hyperbolic metric nearest to given distances."""

import math
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from geomlens.core.arrays import Floats
from geomlens.core.data import Distances, Points
from geomlens.core.errors import InputError, number_between, warned
from geomlens.core.options import call, option
from geomlens.core.result import BULK
from geomlens.core.seeds import Seed, whole_seed
from geomlens.core.stops import STOP_WORDS
from geomlens.core.wording import counted, figure
from geomlens.distances.basis import Basis, basis_words
from geomlens.distances.check import TOLERANCE, worst_triangle
from geomlens.distances.components import Components, taken
from geomlens.distances.tree import Tree
from geomlens.distances.tree_paths import Branches, tree_rows, walk_of
from geomlens.distances.view import DistanceView, view_distances
from geomlens.io import Source, Weights, load
from geomlens.nearness.norm import norm
from geomlens.runtime.limits import refuse_unfit
from geomlens.runtime.run import Run, row_blocks
from geomlens.solver.certificates import relative_gap
from geomlens.solver.loop import history_table
from geomlens.solver.result import Solved, SolverResult, reported_bound, shortfall_notes, tolerance
from geomlens.solver.triangles import TriangleOracle
from geomlens.trees.effort import FULL
from geomlens.trees.filling import fill_by_paths, symmetrize
from geomlens.trees.four_points import largest_gap, scan_seconds
from geomlens.trees.hyperbolic import Hyperbolic
from geomlens.trees.losses import SQUARED
from geomlens.trees.refit import least_squares_bound, refitted
from geomlens.trees.search import TreeSearch
from geomlens.trees.shapes import tidy

#: Each round visits every quadruple: 4e10 of them at this size.
MOST_POINTS = 1000
_STEPS_PER_ROUND, _MOST_ROUNDS = 200, 20
# For each entry of the matrix. The rows that the solver remembers come on top.
_BYTES_AT_ZERO = 45
_BYTES_ABOVE_ZERO = 450


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class HyperbolicMetric(SolverResult):
    """`distances` whose Gromov delta is at most `delta` and, where that is 0, their `tree`.

    `objective_value` is the 2-norm of the change from the distances that `measured_against` names.
    The problem is not convex, so the result is only near a local optimum: `lower_bound` holds for
    trees of the same topology or, above 0, for the convex part that was solved last.
    """

    delta: float
    distances: Distances = field(metadata=BULK)
    tree: Tree | None = field(metadata=BULK)
    measured_against: Basis | None = None

    def _sentences(self) -> list[str]:
        goal = f"a {figure(self.delta)}-hyperbolic metric" if self.delta else "a tree metric"
        if self.objective_value == 0:
            return [f"The distances are {goal} already: none was changed."]
        pairs = len(self.names) * (len(self.names) - 1) // 2
        rivals = "in the convex part that was solved" if self.delta else "of the same topology"
        start = f" from the {basis_words(self.measured_against)}" if self.measured_against else ""
        return [
            f"Found {goal} on {counted(len(self.names), 'point')}: the root mean square change"
            f"{start} is {figure(self.objective_value / pairs**0.5)}.",
            f"The 2-norm of the change is {figure(self.objective_value)}, where none {rivals} can "
            f"do with less than {figure(self.lower_bound)}.",
        ]


def nearest_hyperbolic(
    distances: Source,
    *,
    weights: Weights | None = None,
    delta: float = 0.0,
    components: Components = "all",
    tol: float | None = None,
    seed: Seed = 0,
    time_limit: float | None = None,
    threads: int | None = None,
    progress: bool = False,
) -> HyperbolicMetric:
    """Find a metric near the distances in the 2-norm, whose Gromov delta is at most `delta`.

    The result meets that condition also when time runs out. Input that meets it already comes
    back unchanged. Above 0, a round takes quartic time, and there can be at most 1,000 points.

    Parameters
    ----------
    distances
        A path, or anything that `read` takes. A graph gives its shortest paths.
    weights
        What edge values are, as for `read`: "length", "similarity", "complement" or "ignore".
    delta
        In the unit of the distances. 0 asks for a tree metric.
    components
        Data of several components is refused, unless "largest" asks for that one alone.
    tol
        The relative gap to the lower bound at which to stop. The default is 1e-3.
    seed
        The same seed gives the same result on any number of threads.
    time_limit
        Seconds after which the best result so far is returned.
    threads
        The default is every core.
    progress
        Whether to show progress on standard error.

    Returns
    -------
    HyperbolicMetric
        The new `distances`, their `tree` where `delta` is 0, and the size of the change.

    References
    ----------
    .. [1] R. Sonthalia and A. C. Gilbert, "Project and Forget: Solving Large-Scale Metric
       Constrained Problems".

    Examples
    --------
    >>> square = [[0, 1, 2, 1], [1, 0, 1, 2], [2, 1, 0, 1], [1, 2, 1, 0]]
    >>> round(nearest_hyperbolic(square).objective_value, 3)
    1.0
    """
    delta, tol = number_between("delta", delta, 0, math.inf), tolerance(tol, 1e-3)
    rng = np.random.default_rng(whole_seed(seed))
    with Run(threads=threads, time_limit=time_limit, progress=progress) as run:
        data = load(distances, weights=weights)
        if isinstance(data, Points):
            # Finding their neighbors first could take minutes.
            _refuse_large(len(data), delta)
        data, left_out = taken(data, components, by="a metric")
        view = view_distances(data, run)
        _refuse_large(len(view), delta)
        search = TreeSearch(_filled(view, run), run, rng, squared=True)
        given = search.matrix
        assert given is not None
        tree = None
        violation = 0.0
        if not delta:
            solved, tree = _at_zero(search, given, tol)
        elif _is_hyperbolic(given, delta, run):
            solved = Solved(given, 0.0, history_table([(0, 0, 0.0, 0.0, 0.0)]), None)
        else:
            solved = _above_zero(search, given, delta, tol)
            measured = _violation(solved.x, delta, run)
            # The result is built to meet the condition, up to rounding.
            violation = TOLERANCE * float(given.max()) if measured is None else measured
    change = _change(solved.x, given)
    unchanged = change == 0
    matrix = given.copy() if unchanged else solved.x
    stopped_by = None if unchanged else solved.stopped_by
    return HyperbolicMetric(
        names=view.names,
        left_out=left_out,
        notes=(
            *search.view.notes,
            *search.notes,
            *shortfall_notes(stopped_by, solved.history, tol),
        ),
        delta=delta,
        distances=Distances(names=view.names, matrix=matrix),
        tree=None if tree is None else replace(tree, tips=view.basis == "direct"),
        measured_against="paths" if view.has_gaps else view.basis,
        objective_value=change,
        lower_bound=reported_bound(solved.lower_bound, change, stopped_by),
        max_violation=violation,
        stopped_by=stopped_by,
        history=solved.history,
    )


def _refuse_large(points: int, delta: float) -> None:
    most = MOST_POINTS if delta else FULL.matrix_points
    if points > most:
        raise InputError(
            f"{points:,} points are past the limit of {most:,} for delta = {delta:g}. Use a part "
            f"of them, or {call('fit_tree', 'tree')} with {option('loss', 'squared')}, which takes "
            "any size."
        )
    size = (_BYTES_ABOVE_ZERO if delta else _BYTES_AT_ZERO) * points**2
    refuse_unfit(size, f"The nearest hyperbolic metric on {points:,} points")


def _filled(view: DistanceView, run: Run) -> DistanceView:
    """The view as a complete matrix."""
    if view.paths is None:
        return view
    notes = view.notes
    if isinstance(view.data, Distances):
        notes += (warned("Shortest paths fill the unknown distances, which then count as given."),)
    matrix = np.empty((len(view), len(view)))
    if not fill_by_paths(matrix, np.arange(len(view), dtype=np.int32), view, run):
        raise InputError(
            f"Finding the distances of {len(view):,} points was cut short by "
            f"{STOP_WORDS[run.stopped_by or 'time']}, and there is no result without them. Allow "
            "more time."
        )
    symmetrize(matrix)
    data = Distances(names=view.names, matrix=matrix)
    return replace(view, data=data, paths=None, notes=notes)


def _at_zero(search: TreeSearch, given: Floats, tol: float) -> tuple[Solved, Tree]:
    """Refit the best tree until its bound is met. `x` is the square matrix."""
    run, points = search.run, len(search.view)
    with run.share_of_time(0.7):
        branches = search.find("best", refit=True).tree
    records, stopped_by = [], None
    while True:
        matrix = _paths(branches, points)
        bound = least_squares_bound(branches, matrix, given, search.targets, run)
        change = _change(matrix, given)
        del matrix
        gap = relative_gap(change, bound) if change else 0.0
        records.append((0, 0, 0.0, bound, max(gap, 0.0)))
        if gap <= tol:
            break
        if run.expired or len(records) > _MOST_ROUNDS:
            stopped_by = run.stopped_by if run.expired else "stall"
            break
        branches = refitted(branches, search.targets, SQUARED, _STEPS_PER_ROUND, run)
    parents, lengths = tidy(branches, points)
    tree = Tree(names=search.view.names, parents=parents, lengths=lengths)
    return Solved(tree.pairwise(), bound, history_table(records), stopped_by), tree


def _above_zero(search: TreeSearch, given: Floats, delta: float, tol: float) -> Solved:
    """`x` is the square matrix."""
    run = search.run
    unit = float(given.max())
    with run.share_of_time(0.1):
        tree = search.find("best", refit=True).tree
    triangles = TriangleOracle(len(given))
    pairs = triangles.first, triangles.second
    hops = _paths(tree._replace(lengths=np.ones(len(tree.lengths))), len(given))
    problem = Hyperbolic(triangles, given[pairs] / unit, 2 * delta / unit, search.rng)
    solved = problem.solve(_paths(tree, len(given))[pairs] / unit, hops[pairs], tol, run)
    solved.history[["max_violation", "lower_bound"]] *= unit
    return solved._replace(
        x=triangles.matrix(solved.x * unit), lower_bound=solved.lower_bound * unit
    )


def _change(matrix: Floats, given: Floats) -> float:
    """The 2-norm of the difference over pairs, or zero where all of that is rounding."""
    largest = 0.0
    norms = []
    for block in row_blocks(*given.shape):
        difference = (matrix[block] - given[block]).ravel()
        largest = max(largest, difference.max(), -difference.min())
        norms.append(norm(difference, 2))
    return math.hypot(*norms) / math.sqrt(2) if largest > TOLERANCE * given.max() else 0.0


def _is_hyperbolic(matrix: Floats, delta: float, run: Run) -> bool:
    """False also where there is no time to find out."""
    rounding = TOLERANCE * float(matrix.max())
    with run.share_of_time(0.8):
        violation = _violation(matrix, delta, run, rounding)
    return violation is not None and violation <= rounding


def _violation(matrix: Floats, delta: float, run: Run, enough: float = math.inf) -> float | None:
    """The largest violation, or any that is past `enough`. None if the time runs out."""
    scan = partial(largest_gap, matrix, run, 2 * delta + enough)
    gap = run.attempt(scan, scan_seconds(len(matrix)))
    return None if gap is None else max(worst_triangle(matrix, run)[0], gap - 2 * delta, 0.0)


def _paths(tree: Branches, points: int) -> Floats:
    return tree_rows(walk_of(tree), np.arange(points, dtype=np.int32), points)
