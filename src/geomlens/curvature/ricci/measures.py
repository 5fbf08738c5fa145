"""`ollivier_ricci` and `forman_ricci`: where a graph is curved, edge by edge."""

import math
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from geomlens.core.arrays import Flags, Floats
from geomlens.core.data import Graph, name_index
from geomlens.core.errors import InputError, number_between, warned
from geomlens.core.result import BULK, Result
from geomlens.core.wording import counted, figure
from geomlens.curvature.as_edges import load_graph, sums_at_nodes
from geomlens.curvature.ricci.forman import forman_values, triangle_counts
from geomlens.curvature.ricci.ollivier import transport_costs
from geomlens.io import Source
from geomlens.runtime.limits import graph_bytes, refuse_unfit
from geomlens.runtime.run import DaskClient, Run
from geomlens.runtime.work_budget import Effort

_EXTREMES = 10
# Smaller values are rounding, and would give a flat edge a sign.
_ZERO = 1e-12


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class RicciCurvature(Result):
    """Curvature is negative on bottlenecks and in trees, and higher within close-knit groups.

    Attributes:
        method: "ollivier" or "forman".
        alpha: The mass that stays on a node, for Ollivier's curvature.
        triangles: Whether triangles count, for Forman's.
        mean: Over the edges that have a value.
        negative_share, positive_share: Of those edges.
        lowest, highest: The ten edges at each extreme, the most extreme first.
        complete: False if the time limit left edges without a value.
        edges: The ``source``, ``target`` and ``curvature`` of every edge.
        nodes: The mean over each node's edges, or NaN where none has a value.
    """

    method: str
    alpha: float | None
    triangles: bool | None
    mean: float
    negative_share: float
    positive_share: float
    lowest: pd.DataFrame
    highest: pd.DataFrame
    complete: bool
    edges: pd.DataFrame = field(metadata=BULK)
    nodes: "pd.Series[float]" = field(metadata=BULK)

    def __str__(self) -> str:
        name = f"{self.method.title()} curvature"
        name += (
            f" (alpha {self.alpha:g})" if self.alpha else " with triangles" * bool(self.triangles)
        )
        values = self.edges["curvature"]
        measured = int(values.count())
        if not measured:
            return f"{name}: no edge has a value."
        lines = [
            f"{name}: mean {figure(self.mean)} over {counted(measured, 'edge')} "
            f"({(values < 0).sum():,} negative, {(values > 0).sum():,} positive)."
        ]
        if self.lowest["curvature"].iloc[0] < self.highest["curvature"].iloc[0]:
            for title, table in (("Lowest", self.lowest), ("Highest", self.highest)):
                rows = table.head(3).itertuples(index=False)
                listed = ", ".join(f"{one} - {other} ({figure(k)})" for one, other, k in rows)
                lines.append(f"{title}: {listed}.")
        return "\n".join(lines)


def ollivier_ricci(
    graph: Source,
    *,
    alpha: float = 0.0,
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

    Args:
        graph: A path, or anything that `read` takes.
        alpha: From 0 to 1.
        time_limit: Seconds after which the remaining edges get NaN, with a note.
        threads: The default is every core.
        progress: Whether to show progress on standard error.
        client: A Dask client, or the address of a scheduler, whose workers share the work.

    >>> ollivier_ricci([("a", "b"), ("b", "c"), ("c", "a")]).mean
    0.5
    """
    alpha = number_between("alpha", alpha, 0, 1)
    with Run(threads=threads, time_limit=time_limit, progress=progress, client=client) as run:
        graph = load_graph(graph, run)
        result = measure_ollivier(graph, Effort(run, math.inf), alpha=alpha)
    return replace(result, notes=(*graph.notes, *map(warned, result.notes)))


def forman_ricci(
    graph: Source, *, triangles: bool = False, threads: int | None = None, progress: bool = False
) -> RicciCurvature:
    """Give each edge uv the curvature 4 - deg u - deg v, plus 3 for each triangle if asked.

    With lengths, each edge f at u or v counts sqrt(length of uv / length of f) toward the degree:
    the weighted form, with lengths as edge weights and 1 as node weights. An edge of length zero
    gets NaN and counts toward no degree. A distance matrix joins each point to its nearest 5%.

    >>> forman_ricci([("a", "b"), ("b", "c"), ("c", "a")], triangles=True).mean
    3.0
    """
    if not isinstance(triangles, bool | np.bool_):
        raise InputError(f"triangles must be True or False, not {triangles!r}.")
    with Run(threads=threads, progress=progress) as run:
        graph = load_graph(graph, run)
        result = measure_forman(graph, run, triangles=bool(triangles))
    return replace(result, notes=(*graph.notes, *map(warned, result.notes)))


def measure_ollivier(graph: Graph, effort: Effort, *, alpha: float = 0.0) -> RicciCurvature:
    """The curvature of a graph. Its notes are its own, and none is issued as a warning."""
    refuse_unfit(graph_bytes(graph, 220, 185), f"Ollivier curvature of {graph}")
    costs, distances = transport_costs(graph, alpha, effort)
    values = 1 - costs / np.where(distances > 0, distances, np.nan)
    result = _summarize(graph, values, distances == 0, "ollivier", alpha=alpha)
    return replace(result, stopped_by=None if result.complete else effort.run.stopped_by or "work")


def measure_forman(graph: Graph, run: Run, *, triangles: bool = False) -> RicciCurvature:
    """As `measure_ollivier`."""
    refuse_unfit(graph_bytes(graph, 70, 90 if triangles else 65), f"Forman curvature of {graph}")
    values = forman_values(graph)
    if triangles:
        values += 3 * triangle_counts(graph, run)
    return _summarize(graph, values, np.isnan(values), "forman", triangles=triangles)


def _summarize(
    graph: Graph,
    values: Floats,
    undefined: Flags,
    method: str,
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
        complete=not missed,
        edges=edges,
        nodes=pd.Series(means, names, name="curvature"),
    )
