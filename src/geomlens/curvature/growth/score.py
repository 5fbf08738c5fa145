"""Weber's 3-regular score: geometry from how fast neighborhoods grow."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from geomlens.core.arrays import Floats, Offsets
from geomlens.core.data import Graph, adjacency, name_index
from geomlens.core.errors import InputError, warned, whole_number
from geomlens.core.options import call
from geomlens.core.result import BULK, MOST_ROWS, Result
from geomlens.core.seeds import Seed, whole_seed
from geomlens.core.wording import counted, figure
from geomlens.curvature.as_edges import load_graph, refuse_no_edges, sums_at_nodes
from geomlens.curvature.calls import measuring_call
from geomlens.curvature.growth.balls import ball_sizes
from geomlens.curvature.growth.regularize import gadget_sizes
from geomlens.io import Source, Weights, load
from geomlens.paths.graphs import chosen
from geomlens.paths.reordering import packed
from geomlens.runtime.limits import graph_bytes, refuse_unfit
from geomlens.runtime.run import DaskClient, Run

_CLASSES = np.array(["exponential", "linear", "sublinear"], object)
_TOLERANCE = 1e-9
# Past this share of the graph, a ball's size says more about the graph's size than its growth.
_FULL_BALL = 0.25
# Where the score comes beside another answer, it gets about ten seconds of two cores.
_BUDGET_IN_PASSING = 2e10


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class GrowthScore(Result):
    """The 3-regular `score` at the first `radius` asked for, and the `geometry` that it suggests.

    `nodes` gives each node's ``ball_size`` and growth ``class``: exponential, linear or sublinear.
    A further radius such as 5 adds the columns ``ball_size_5`` and ``class_5``. `radii` gives every
    radius its ``score``, its ``geometry`` and the share of the graph ``filled`` by the mean ball.
    Where the score was `stopped_by` something, it is estimated from the nodes in `names`.
    """

    score: float
    geometry: str
    radius: int
    radii: pd.DataFrame
    nodes: pd.DataFrame = field(metadata=BULK)

    def to_dict(self) -> dict[str, Any]:
        """An estimate can leave out nearly every node, so it lists only the first 100 of them."""
        shown = self if not self.stopped_by else replace(self, left_out=self.left_out[:MOST_ROWS])
        return Result.to_dict(shown)

    def _sentences(self) -> list[str]:
        basis = (
            "" if not self.stopped_by else f", estimated from {counted(len(self.names), 'node')}"
        )
        lines = [
            f"Growth score {figure(score)} at radius {radius}{basis}: {geometry}."
            for radius, score, geometry, _ in self.radii.itertuples()
        ]
        if "hyperbolic" in self.radii["geometry"].tolist():
            lines.append(f"Random graphs grow like that too. {call('diagnose')} tests for chance.")
        return lines


def growth_score(
    graph: Source,
    *,
    weights: Weights | None = None,
    radius: int | Iterable[int] = 3,
    seed: Seed = 0,
    time_limit: float | None = None,
    threads: int | None = None,
    progress: bool = False,
    client: DaskClient = None,
) -> GrowthScore:
    """Classify how each node's neighborhood grows, and sum the classes into one signed score.

    A node of degree k with n nodes within `radius` R, itself included, grows exponentially (-1) if
    n - 1 >= k (2^R - 1), else linearly (0) if n - 1 >= k R (R + 1) / 2, else sublinearly (+1). The
    score sums class times n, over the number of edges in the graph's 3-regular form. It follows
    dimension as much as curvature, so use `diagnose` to choose a geometry.

    Lengths are divided by their mean, and k is their sum at the node. A distance matrix joins each
    point to its nearest 5%. Isolated nodes are left out.

    Parameters
    ----------
    graph : path, array, DataFrame or graph
        Anything that `read` takes.
    weights : str, optional
        What edge values are, as for `read`: "length", "similarity", "complement" or "ignore".
    radius : int or iterable of int
        3 or more. Several radii cost no more than the largest alone.
    seed : int or numpy.random.Generator
        Orders the nodes, which matters only if the time runs out.
    time_limit : float, optional
        Seconds after which the score is estimated from the nodes done, with a note.
    threads : int, optional
        The default is every core.
    progress : bool
        Whether to show progress on standard error.
    client : distributed.Client or str, optional
        A Dask client, or the address of a scheduler, whose workers share the work.

    Returns
    -------
    GrowthScore
        The score at each radius, and each node's ball size and class.

    References
    ----------
    M. Weber, "Neighborhood Growth Determines Geometric Priors for Relational Representation
    Learning", 2020.
    """
    several = isinstance(radius, Iterable) and not isinstance(radius, str)
    asked: Any = radius if several else [radius]
    radii = list(dict.fromkeys(whole_number("radius", each, least=3) for each in asked))
    if not radii:
        raise InputError("radius is empty. Give one or more whole numbers from 3 up.")
    seed = whole_seed(seed)
    with Run(threads=threads, time_limit=time_limit, progress=progress, client=client) as run:
        linked = load_graph(load(graph, weights=weights), run)
        graph_stopped_by = run.stopped_by
        result = score_growth(
            linked, run, radius=radii[0], further=radii[1:], budget=math.inf, seed=seed
        )
    notes = (*linked.notes, *map(warned, result.notes))
    return replace(result, notes=notes, stopped_by=result.stopped_by or graph_stopped_by)


def score_growth(
    graph: Graph,
    run: Run,
    *,
    radius: int = 3,
    further: Iterable[int] = (),
    budget: float = _BUDGET_IN_PASSING,
    seed: int = 0,
) -> GrowthScore:
    """The score of a graph. Its notes are its own, and none is issued as a warning."""
    refuse_no_edges(graph)
    radii = [radius, *further]
    refuse_unfit(graph_bytes(graph, 150 + 50 * len(radii), 75), f"The growth score of {graph}")
    degrees = np.diff(adjacency(graph).starts)
    unit, strengths = 1.0, degrees.astype(np.float64)
    if graph.lengths is not None:
        unit = float(graph.lengths.mean())
        strengths = sums_at_nodes(graph, graph.lengths / unit)
    rising = sorted(radii)
    # No path is longer than the sum of all lengths.
    limits = np.array([min(each, len(graph.sources)) for each in rising]) * unit * (1 + _TOLERANCE)
    sizes = ball_sizes(packed(graph), limits, run, budget, seed)

    linked = int(np.count_nonzero(degrees))
    kept = (sizes[:, 0] > 0) & (degrees > 0)
    if not kept.any():
        raise InputError("The time ran out before any neighborhood was measured. Allow more.")
    names, notes = chosen(graph.names, kept), []
    if linked < len(graph):
        isolated = counted(len(graph) - linked, "isolated node")
        notes.append(f"The growth score leaves out {isolated}.")
    if len(names) < linked:
        notes.append(
            f"The growth score is estimated from {len(names):,} of the {linked:,} nodes, in random "
            f"patches. {measuring_call('growth')} without a time limit measures them all."
        )
    regular_edges = 1.5 * int(gadget_sizes(degrees[kept]).sum())
    columns: dict[str, Any] = {}
    rows = []
    for each in radii:
        size = sizes[kept, rising.index(each)].astype(np.int64)
        signs = _signs(size, strengths[kept], each)
        ending = "" if each == radius else f"_{each}"
        columns |= {f"ball_size{ending}": size, f"class{ending}": _CLASSES[signs + 1]}
        score = int(signs @ size) / regular_edges
        rows.append((score, _geometry(signs, size), size.mean() / linked))
    table = pd.DataFrame(rows, pd.Index(radii, name="radius"), ["score", "geometry", "filled"])
    if full := [
        (each, row[2]) for each, row in zip(radii, rows, strict=True) if row[2] > _FULL_BALL
    ]:
        notes.append(
            f"A ball that reaches {min(full)[0]} steps out holds {min(full)[1]:.0%} of the graph "
            f"on average, so the growth score means little{' from there on' * (len(radii) > 1)}."
        )
    return GrowthScore(
        names=names,
        left_out=chosen(graph.names, ~kept),
        notes=tuple(notes),
        score=rows[0][0],
        geometry=rows[0][1],
        radius=radius,
        radii=table,
        stopped_by=None if len(names) == linked else run.stopped_by or "work",
        nodes=pd.DataFrame(columns, index=name_index(names)),
    )


def _signs(sizes: Offsets, strengths: Floats, radius: int) -> Offsets:
    reach = (sizes - 1) * (1 + _TOLERANCE)
    exponential = reach >= strengths * (2.0 ** min(radius, 500) - 1)
    linear = reach >= strengths * (radius * (radius + 1) / 2)
    return np.where(exponential, -1, np.where(linear, 0, 1))


def _geometry(signs: Offsets, sizes: Offsets) -> str:
    shrinking, flat, growing = (int(sizes[signs == sign].sum()) for sign in (1, 0, -1))
    if flat >= max(shrinking, growing) or shrinking == growing:
        return "euclidean"
    return "spherical" if shrinking > growing else "hyperbolic"
