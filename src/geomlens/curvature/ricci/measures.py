"""`ollivier_ricci` and `forman_ricci`: where a graph is curved, edge by edge."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd

from geomlens.core.arrays import Flags, Floats
from geomlens.core.data import Data, Graph, name_index
from geomlens.core.errors import InputError, number_between, warned
from geomlens.core.options import reading_option
from geomlens.core.result import BULK
from geomlens.core.seeds import Seed, whole_seed
from geomlens.core.wording import counted, figure
from geomlens.curvature.as_edges import load_graph, sums_at_nodes
from geomlens.curvature.chance.compare import Controlled, control_count, with_controls
from geomlens.curvature.ricci.forman import forman_values, triangle_counts
from geomlens.curvature.ricci.ollivier import transport_costs
from geomlens.distances.neighbors import as_graph, resolve_points
from geomlens.io import Source, Weights, load
from geomlens.runtime.limits import graph_bytes, refuse_unfit
from geomlens.runtime.run import DaskClient, Run
from geomlens.runtime.work_budget import Effort

Method: TypeAlias = Literal["ollivier", "forman"]

_EXTREMES = 10
# Smaller values are rounding, and would give a flat edge a sign.
_ZERO = 1e-12
# With edges of equal length, Ollivier's curvature is never below -2.
_OUTSIZED = -100.0


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class RicciCurvature(Controlled):
    """Curvature is negative on bottlenecks and in trees, and higher within close-knit groups.

    Attributes
    ----------
    method : {"ollivier", "forman"}
    alpha : float or None
        The mass that stays on a node, for Ollivier's curvature.
    triangles : bool or None
        Whether triangles count, for Forman's.
    mean, negative_share, positive_share : float
        Over the edges that have a value.
    lowest, highest : DataFrame
        The ten edges at each extreme, the most extreme first.
    edges : DataFrame
        The ``source``, ``target`` and ``curvature`` of every edge.
    nodes : Series
        The mean over each node's edges, or NaN where none has a value.
    controls : DataFrame or None
        If controls were asked for: the mean, the standard deviation (``spread``) and the negative
        share of the edges' curvatures, each in the ``data`` and in the ``controls``, with ``z``.
    """

    method: Method
    alpha: float | None
    triangles: bool | None
    mean: float
    negative_share: float
    positive_share: float
    lowest: pd.DataFrame
    highest: pd.DataFrame
    edges: pd.DataFrame = field(metadata=BULK)
    nodes: "pd.Series[float]" = field(metadata=BULK)

    def _sentences(self) -> list[str]:
        name = f"{self.method.title()} curvature"
        name += (
            f" (alpha {self.alpha:g})" if self.alpha else " with triangles" * bool(self.triangles)
        )
        values = self.edges["curvature"]
        measured = int(values.count())
        if not measured:
            return [f"{name}: no edge has a value."]
        return [
            f"{name}: mean {figure(self.mean)} over {counted(measured, 'edge')} "
            f"({(values < 0).sum():,} negative, {(values > 0).sum():,} positive)."
        ]

    def __str__(self) -> str:
        lines = self._sentences()
        if self.lowest["curvature"].min() < self.highest["curvature"].max():
            for title, table in (("Lowest", self.lowest), ("Highest", self.highest)):
                rows = table.head(3).itertuples(index=False)
                listed = ", ".join(f"{one} - {other} ({figure(k)})" for one, other, k in rows)
                lines.append(f"{title}: {listed}.")
        return "\n".join([*lines, *self._chance_lines()])

    def _statistics(self) -> dict[str, float]:
        spread = float(self.edges["curvature"].std(ddof=0))
        return {"mean": self.mean, "spread": spread, "negative_share": self.negative_share}


def ollivier_ricci(
    graph: Source,
    *,
    weights: Weights | None = None,
    alpha: float = 0.0,
    controls: int = 0,
    seed: Seed = 0,
    time_limit: float | None = None,
    threads: int | None = None,
    progress: bool = False,
    client: DaskClient = None,
) -> RicciCurvature:
    """Give each edge uv the exact curvature 1 - W(m_u, m_v) / d(u, v).

    The measure m_u keeps `alpha` on u and spreads the rest evenly over its neighbors. W is the
    least cost of turning one measure into the other, and d is the length of a shortest path, which
    may be less than the edge's own. An edge whose ends are zero apart gets NaN. A distance matrix
    joins each point to its nearest 5%. Every component is measured.

    Parameters
    ----------
    graph : path, array, DataFrame or graph
        Anything that `read` takes.
    weights : str, optional
        What edge values are, as for `read`: "length", "similarity", "complement" or "ignore".
    alpha : float
        From 0 to 1.
    controls : int
        How many random data sets of the same size to compare with: graphs with the same degrees,
        Gaussian clouds with the same spectrum, or shuffled matrices.
    seed : int or numpy.random.Generator
        For the controls.
    time_limit : float, optional
        Seconds after which the remaining edges get NaN, and the remaining controls are left out.
    threads : int, optional
        The default is every core.
    progress : bool
        Whether to show progress on standard error.
    client : distributed.Client or str, optional
        A Dask client, or the address of a scheduler, whose workers share the work.

    Returns
    -------
    RicciCurvature
        The curvature of each edge and node, and their summary.

    References
    ----------
    Y. Ollivier, "Ricci curvature of Markov chains on metric spaces", 2009.

    Examples
    --------
    >>> ollivier_ricci([("a", "b"), ("b", "c"), ("c", "a")]).mean
    0.5
    """
    alpha = number_between("alpha", alpha, 0, 1)
    count, seed = control_count(controls), whole_seed(seed)
    with Run(threads=threads, time_limit=time_limit, progress=progress, client=client) as run:

        def measure(linked: Graph) -> RicciCurvature:
            return measure_ollivier(linked, Effort(run, math.inf), alpha=alpha)

        return _measured(load(graph, weights=weights), measure, count, seed, run)


def forman_ricci(
    graph: Source,
    *,
    weights: Weights | None = None,
    triangles: bool = False,
    controls: int = 0,
    seed: Seed = 0,
    time_limit: float | None = None,
    threads: int | None = None,
    progress: bool = False,
) -> RicciCurvature:
    """Give each edge uv the curvature 4 - deg u - deg v, plus 3 for each triangle if asked.

    With lengths, each edge f at u or v counts sqrt(length of uv / length of f) toward the degree:
    the weighted form, with lengths as edge weights and 1 as node weights. An edge of length zero
    gets NaN and counts toward no degree. A distance matrix joins each point to its nearest 5%.

    Parameters
    ----------
    graph : path, array, DataFrame or graph
        Anything that `read` takes.
    weights : str, optional
        What edge values are, as for `read`: "length", "similarity", "complement" or "ignore".
    triangles : bool
        Whether to add 3 for each triangle on the edge, which gives the augmented curvature.
    controls : int
        How many random data sets of the same size to compare with: graphs with the same degrees,
        Gaussian clouds with the same spectrum, or shuffled matrices.
    seed : int or numpy.random.Generator
        For the controls.
    time_limit : float, optional
        Seconds after which the edges whose triangles were not counted get NaN, and the remaining
        controls are left out.
    threads : int, optional
        The default is every core.
    progress : bool
        Whether to show progress on standard error.

    Returns
    -------
    RicciCurvature
        The curvature of each edge and node, and their summary.

    References
    ----------
    R. Forman, "Bochner's method for cell complexes and combinatorial Ricci curvature", 2003.

    Examples
    --------
    >>> forman_ricci([("a", "b"), ("b", "c"), ("c", "a")], triangles=True).mean
    3.0
    """
    if not isinstance(triangles, bool | np.bool_):
        raise InputError(f"triangles must be True or False, not {triangles!r}.")
    count, seed = control_count(controls), whole_seed(seed)
    with Run(threads=threads, time_limit=time_limit, progress=progress) as run:
        measure = partial(measure_forman, run=run, triangles=bool(triangles))
        return _measured(load(graph, weights=weights), measure, count, seed, run)


def _measured(
    given: Data, measure: Callable[[Graph], RicciCurvature], count: int, seed: int, run: Run
) -> RicciCurvature:
    """The curvature of a user's data and of `count` controls, with its notes as warnings."""

    def of_control(control: Data) -> RicciCurvature:
        return measure(as_graph(resolve_points(control, run), run))

    graph = load_graph(given, run)
    graph_stopped_by = run.stopped_by
    result = with_controls(measure(graph), given, of_control, count, seed, run)
    notes = (*graph.notes, *map(warned, result.notes))
    return replace(result, notes=notes, stopped_by=result.stopped_by or graph_stopped_by)


def measure_ollivier(graph: Graph, effort: Effort, *, alpha: float = 0.0) -> RicciCurvature:
    """The curvature of a graph. Its notes are its own, and none is issued as a warning."""
    refuse_unfit(graph_bytes(graph, 220, 185), f"Ollivier curvature of {graph}")
    costs, distances = transport_costs(graph, alpha, effort)
    values = 1 - costs / np.where(distances > 0, distances, np.nan)
    result = _summarize(graph, values, distances == 0, effort.run, "ollivier", alpha=alpha)
    return replace(result, notes=(*result.notes, *_outsized_notes(result, distances)))


def _outsized_notes(result: RicciCurvature, distances: Floats) -> list[str]:
    """The curvature divides by the distance between an edge's ends, however tiny that is."""
    values = result.edges["curvature"]
    if not (count := int((values < _OUTSIZED).sum())):
        return []
    worst = int(values.argmin())
    one, other, lowest = (column.iloc[worst] for _, column in result.edges.items())
    return [
        f"Ollivier curvature is below {_OUTSIZED:g} on {counted(count, 'edge')} far shorter than "
        f"the edges nearby: {one} - {other} has length {figure(distances[worst])} and curvature "
        f"{figure(lowest)}. {_sway_words(values)}"
    ]


def _sway_words(values: "pd.Series[float]") -> str:
    return (
        f"Such edges sway the mean; the median is {figure(values.median())}. Merge points that "
        f"nearly coincide, or give {reading_option('weights', 'ignore')} for a graph to count hops."
    )


def measure_forman(graph: Graph, run: Run, *, triangles: bool = False) -> RicciCurvature:
    """As `measure_ollivier`."""
    refuse_unfit(graph_bytes(graph, 70, 90 if triangles else 65), f"Forman curvature of {graph}")
    values = forman_values(graph)
    undefined = np.isnan(values)
    outsized = 0
    if graph.lengths is not None:
        degrees = sums_at_nodes(graph, np.ones(len(values)))
        at_ends = degrees[graph.sources] + degrees[graph.targets]
        outsized = int((values < _OUTSIZED * at_ends).sum())
    if triangles:
        values += 3 * triangle_counts(graph, run)
    result = _summarize(graph, values, undefined, run, "forman", triangles=triangles)
    if not outsized or graph.lengths is None:
        return result
    shortest = int(np.where(graph.lengths > 0, graph.lengths, np.inf).argmin())
    one, other = (graph.names[ends[shortest]] for ends in (graph.sources, graph.targets))
    note = (
        f"Forman curvature is far below what hop counts give on {counted(outsized, 'edge')} beside "
        f"much shorter ones: {one} - {other} has length {figure(graph.lengths[shortest])}. "
        + _sway_words(result.edges["curvature"])
    )
    return replace(result, notes=(*result.notes, note))


def _summarize(
    graph: Graph,
    values: Floats,
    undefined: Flags,
    run: Run,
    method: Method,
    *,
    alpha: float | None = None,
    triangles: bool | None = None,
) -> RicciCurvature:
    values[np.abs(values) < _ZERO] = 0.0
    known, notes = ~np.isnan(values), []
    if zeros := int(undefined.sum()):
        notes.append(
            f"{method.title()} curvature is undefined for {counted(zeros, 'edge')} whose ends are "
            "zero apart. The means leave them out."
        )
    if missed := len(values) - zeros - int(known.sum()):
        notes.append(
            f"The time limit left {missed:,} of the {len(values):,} edges without a curvature. The "
            "means cover the others, which are not a random sample."
        )
    counts = sums_at_nodes(graph, known.astype(np.float64))
    means = sums_at_nodes(graph, np.where(known, values, 0.0)) / np.where(counts, counts, np.nan)
    names = name_index(graph.names)
    edges = pd.DataFrame(
        {"source": names[graph.sources], "target": names[graph.targets], "curvature": values},
        copy=False,
    )
    measured = pd.Series(values).dropna()
    return RicciCurvature(
        names=graph.names,
        notes=tuple(notes),
        method=method,
        alpha=alpha,
        triangles=triangles,
        mean=float(measured.mean()),
        negative_share=float((measured < 0).mean()),
        positive_share=float((measured > 0).mean()),
        lowest=edges.take(measured.nsmallest(_EXTREMES).index.to_numpy()),
        highest=edges.take(measured.nlargest(_EXTREMES).index.to_numpy()),
        stopped_by=(run.stopped_by or "work") if missed else None,
        edges=edges,
        nodes=pd.Series(means, names, name="curvature"),
    )
