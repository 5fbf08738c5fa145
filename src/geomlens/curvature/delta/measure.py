"""`gromov_delta`: how far the distances are from those of a tree."""

import math
from dataclasses import dataclass, replace

import numpy as np

from geomlens.core.data import Data, Distances, Graph, Names, Points
from geomlens.core.errors import warned
from geomlens.core.options import option
from geomlens.core.seeds import Seed, whole_seed
from geomlens.core.wording import figure, in_words
from geomlens.curvature.calls import measuring_call
from geomlens.curvature.chance.compare import Controlled, control_count, with_controls
from geomlens.curvature.chance.nulls import largest_part
from geomlens.curvature.delta.climb import NO_QUADRUPLE
from geomlens.curvature.delta.exact import ROUNDING, Memory, widest_gap_within
from geomlens.curvature.delta.search import (
    DEFAULT_BUDGET,
    bounded_diameter,
    widest_in_graph,
    widest_in_matrix,
)
from geomlens.distances.check import checked_view, outsized_notes
from geomlens.distances.components import (
    Components,
    covering,
    is_one_place,
    labels_of,
    part_of,
    parts_of,
    taken,
)
from geomlens.distances.view import DistanceView, PointView, as_viewed
from geomlens.io import Source, Weights, load
from geomlens.runtime.limits import fits, graph_bytes, refuse_unfit
from geomlens.runtime.run import Run
from geomlens.runtime.work_budget import Effort

_MOST_DIRECT_POINTS = 5000


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class GromovDelta(Controlled):
    """Gromov's delta lies from `lower` to `upper`, which are equal where it is `exact`.

    The `witness` is four nodes a, b, c, d whose delta is `lower`: d(a, b) + d(c, d) exceeds both
    other sums by twice that. It is empty where there are fewer than four. `relative` is
    ``2 * lower / diameter``: 0 for a tree, and 1 for a circle, which no metric exceeds. Where a
    note says that the `diameter` is only the longest distance found, `relative` is no bound.

    `controls`, if any were asked for, is a table of ``delta`` (the lower bound) and ``relative``,
    each in the ``data`` and in the ``controls``, with ``z``.
    """

    lower: float
    upper: float
    exact: bool
    witness: Names
    diameter: float
    relative: float

    def _sentences(self) -> list[str]:
        value = f"at least {figure(self.lower)} and at most {figure(self.upper)}"
        lines = [
            f"Gromov's delta{covering(self.left_out)} is "
            f"{figure(self.lower) if self.exact else value}. With a diameter of "
            f"{figure(self.diameter)}, 2 delta / diameter is {'at least ' * (not self.exact)}"
            f"{self.relative:.3g} (a tree has 0, a circle 1)."
        ]
        if self.lower:
            lines.append("Witness: {} - {} and {} - {}.".format(*self.witness))
        return lines

    def _statistics(self) -> dict[str, float]:
        return {"delta": self.lower, "relative": self.relative}


def gromov_delta(
    data: Source,
    *,
    weights: Weights | None = None,
    controls: int = 0,
    components: Components = "all",
    seed: Seed = 0,
    time_limit: float | None = None,
    threads: int | None = None,
    progress: bool = False,
) -> GromovDelta:
    """Find the most, over four points, of half the gap between their two largest pair sums.

    The search is exact, up to 1e-10 of the diameter, and holds bounds whenever it stops. It needs
    all distances within a biconnected piece of the graph, which may take 6.4 GB: 80,000 nodes that
    are few hops apart, or 28,000 with lengths. Past that, or past 10,000 points in a matrix, a
    local search gives the lower bound. A matrix need not be a metric; its unknown entries are
    shortest paths.

    Parameters
    ----------
    data : path, array, DataFrame or graph
        Anything that `read` takes.
    weights : str, optional
        What edge values are, as for `read`: "length", "similarity", "complement" or "ignore".
    controls : int
        How many random data sets of the same size to compare with: graphs with the same degrees,
        Gaussian clouds with the same spectrum, or shuffled matrices.
    components : str
        Of several, "all" gives the greatest delta, with the diameter and the controls of the
        component that has it. "largest" leaves out the others.
    seed : int or numpy.random.Generator
        Decides the controls, which witness is found, and the bounds if the search stops early.
    time_limit : float, optional
        Seconds for all searches, or ``math.inf``. By default each search stops after a fixed
        amount of work, about a minute on two cores.
    threads : int, optional
        The default is every core.
    progress : bool
        Whether to show progress on standard error.

    Returns
    -------
    GromovDelta
        Bounds on delta, and four points that attain the lower one.

    References
    ----------
    M. Borassi, D. Coudert, P. Crescenzi and A. Marino, "On computing the hyperbolicity of
    real-world graphs", 2015.

    Examples
    --------
    >>> gromov_delta([("a", "b"), ("b", "c"), ("c", "d"), ("d", "a")]).lower
    1.0
    """
    count, seed = control_count(controls), whole_seed(seed)
    with Run(threads=threads, time_limit=time_limit, progress=progress) as run:
        given = load(data, weights=weights)
        kept, left_out = taken(given, components)
        views = [_searchable(checked_view(part, run), run) for part in _with_quadruples(kept)]
        # Of points, the paths may be those of a neighbor graph that the time limit spoiled.
        graph_stopped_by = run.stopped_by if isinstance(given, Points) else None
        budget = DEFAULT_BUDGET if time_limit is None else math.inf
        effort = Effort(run, budget)

        def of_control(control: Data) -> GromovDelta:
            return measure_delta(largest_part(control, run), Effort(run, budget), seed=seed)

        found = [measure_delta(view, effort, seed=seed) for view in views]
        best, view = max(zip(found, views, strict=True), key=lambda pair: pair[0].lower)
        unsettled = (each for each in found if not each.exact and each.upper > best.lower)
        if loosest := max(unsettled, key=lambda each: each.upper, default=None):
            bounded = {name: getattr(loosest, name) for name in ("upper", "stopped_by", "notes")}
            best = replace(best, exact=False, **bounded)
        if graph_stopped_by:
            best = replace(best, exact=False, stopped_by=graph_stopped_by)
        source = as_viewed(given, view) if isinstance(given, Points) else view.data
        best = with_controls(best, source, of_control, count, seed, run)
    notes = (*view.notes, *outsized_notes(view.data), *map(warned, best.notes))
    return replace(best, names=kept.names, left_out=left_out, notes=notes)


def _with_quadruples(data: Data) -> list[Data]:
    """The largest component, and each other that has four points which do not coincide."""
    labels = labels_of(data)
    if isinstance(data, Points) or not labels.any():
        return [data]
    kept = (np.bincount(labels)[labels] >= 4) | (labels == 0)
    largest, *others = parts_of(part_of(data, kept), labels[kept])
    return [largest, *(part for part in others if not is_one_place(part))]


def _searchable(view: DistanceView, run: Run) -> DistanceView:
    """The search needs a matrix or a graph."""
    if not isinstance(view, PointView):
        return view
    if len(view) > _MOST_DIRECT_POINTS or not fits(40 * len(view) ** 2):
        note = "For so many points, Gromov's delta is that of the paths through their neighbors."
        return DistanceView(view.data, view.data, (), (*view.data.notes, note))
    matrix = view.between(np.arange(len(view), dtype=np.int32), run)
    return DistanceView(Distances(names=view.names, matrix=matrix), None, (), view.notes)


def measure_delta(view: DistanceView, effort: Effort, *, seed: int = 0) -> GromovDelta:
    """The delta of a view. Its notes are its own, and none is issued as a warning."""
    given, view = view, _searchable(view, effort.run)
    remarks = view.notes[-1:] if view.basis != given.basis else ()
    refuse_unfit(graph_bytes(view.data, 160, 140), f"Gromov's delta of {len(view):,} points")
    rng, run, memory = np.random.default_rng(seed), effort.run, Memory()
    best, bound = NO_QUADRUPLE, 0.0
    if isinstance(view.data, Graph):
        diameter, at_most = bounded_diameter(view.data, effort)
        best, bound = widest_in_graph(view.data, effort, memory, rng)
        bound = min(bound, widest_gap_within(at_most, view.data.lengths is None))
    elif len(view) >= 4:
        best, bound, (diameter, at_most) = widest_in_matrix(view, effort, memory, rng)
    else:
        diameter = at_most = float(view.rows(np.arange(len(view), dtype=np.int32), run).max())

    gap = 0.0
    witness: Names = ()
    if len(view) >= 4:
        gap, witness = _measure_witness(view, best.points or (0, 1, 2, 3), run)
    if gap < ROUNDING * diameter / 100:
        gap = 0.0
    exact = bound <= gap + ROUNDING * diameter
    notes = list(remarks)
    if not exact and memory.lacking:
        notes.append(
            "Delta is only bounded: the lower bound is that of the best four points found. The "
            f"exact search needs about {in_words(memory.lacking)} of memory, which was not free."
        )
    elif not exact:
        notes.append(
            "Delta is only bounded: the lower bound is that of the best four points found. "
            f"Unless the data is too large for the exact search, a longer {option('time_limit')} "
            f"for {measuring_call('delta')} narrows the bounds."
        )
    if at_most > diameter:
        notes.append(
            f"The diameter is the longest distance found. It may be up to {figure(at_most)}, "
            "which would lower the relative delta."
        )
    return GromovDelta(
        names=view.names,
        left_out=view.left_out,
        notes=tuple(notes),
        lower=gap / 2,
        upper=(gap if exact else bound) / 2,
        exact=exact,
        stopped_by=None if exact else "memory" if memory.lacking else run.stopped_by or "work",
        witness=witness,
        diameter=diameter,
        relative=gap / diameter if gap else 0.0,
    )


def _measure_witness(view: DistanceView, points: tuple[int, ...], run: Run) -> tuple[float, Names]:
    """The gap of four points from the data itself, and their names as the largest sum's pairs."""
    among = view.rows(np.array(points[:3], np.int32), run)[:, points]
    orders = ((0, 1, 2, 3), (0, 2, 1, 3), (0, 3, 1, 2))
    _, (middle, _), (largest, order) = sorted(
        (float(among[a, b] + among[c, d]), (a, b, c, d)) for a, b, c, d in orders
    )
    return largest - middle, tuple(view.names[points[place]] for place in order)
