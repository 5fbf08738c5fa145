"""Weber's 3-regular score: geometry from how fast neighborhoods grow."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from geomlens.core.arrays import Floats, Offsets
from geomlens.core.data import Graph, adjacency, counted, name_index
from geomlens.core.dijkstra import new_search
from geomlens.core.errors import InputError, warned, whole_number
from geomlens.core.graphs import chosen, node_blocks, subgraph
from geomlens.core.neighbors import as_graph, resolve_points
from geomlens.core.result import BULK, Result, figure
from geomlens.core.run import Run
from geomlens.core.view import refuse_negative
from geomlens.geometry.growth_balls import count_by_hops, count_by_length
from geomlens.io import Source, load

_CLASSES = np.array(["exponential", "linear", "sublinear"])
_TOLERANCE = 1e-9
# Past this share of the graph, a ball's size says more about the graph's size than its growth.
_FULL_BALL = 0.25


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class GrowthScore(Result):
    """The 3-regular `score` at one `radius`, and the `geometry` that it suggests.

    `nodes` gives each node's ``ball_size`` and growth ``class``: exponential, linear or sublinear.
    """

    score: float
    geometry: str
    radius: int
    nodes: pd.DataFrame = field(metadata=BULK)

    def __str__(self) -> str:
        return f"Growth score {figure(self.score)} at radius {self.radius}: {self.geometry}."


def growth_score(
    graph: Source, *, radius: int = 3, threads: int | None = None, progress: bool = False
) -> GrowthScore:
    """Classify how each node's neighborhood grows, and sum the classes into one signed score.

    A node of degree k with n nodes within `radius` R, itself included, grows exponentially (-1) if
    n - 1 >= k (2^R - 1), else linearly (0) if n - 1 >= k R (R + 1) / 2, else sublinearly (+1). The
    score sums class times n, over the number of edges in the graph's 3-regular form. It follows
    dimension as much as curvature, so use `diagnose` to choose a geometry.

    Lengths are divided by their mean, and k is their sum at the node. A distance matrix joins each
    point to its nearest 5%. Isolated nodes are left out. The cost is one bounded search per node.

    Reference: M. Weber, "Neighborhood Growth Determines Geometric Priors for Relational
    Representation Learning", 2020.
    """
    radius = whole_number("radius", radius, least=3)
    with Run(threads=threads, progress=progress) as run:
        data = resolve_points(load(graph), run)
        refuse_negative(data)
        result = score_growth(replace(as_graph(data, run), notes=()), run, radius=radius)
    return replace(result, notes=(*data.notes, *map(warned, result.notes)))


def score_growth(graph: Graph, run: Run, *, radius: int = 3) -> GrowthScore:
    """The score of a graph. Its notes are its own, and none is issued as a warning."""
    if not len(graph.sources):
        raise InputError("The graph has no edges, so it has no neighborhoods to measure.")
    notes = []
    linked = np.diff(adjacency(graph).starts) > 0
    left_out = chosen(graph.names, ~linked)
    if left_out:
        graph = subgraph(graph, linked)
        notes.append(f"The growth score leaves out {counted(len(left_out), 'isolated node')}.")
    degrees = np.diff(adjacency(graph).starts)
    lengths, strengths = None, degrees.astype(np.float64)
    if graph.lengths is not None:
        if not graph.lengths.any():
            raise InputError("Every edge has length zero. Use --weights ignore to count hops.")
        lengths = graph.lengths / graph.lengths.mean()
        ends = np.concatenate([graph.sources, graph.targets])
        strengths = np.asarray(np.bincount(ends, np.tile(lengths, 2)), np.float64)
    sizes = _ball_sizes(graph, lengths, radius, run)

    reach = (sizes - 1) * (1 + _TOLERANCE)
    exponential = reach >= strengths * (2.0 ** min(radius, 500) - 1)
    linear = reach >= strengths * (radius * (radius + 1) / 2)
    signs = np.where(exponential, -1, np.where(linear, 0, 1))
    shrinking, flat, growing = (int(sizes[signs == sign].sum()) for sign in (1, 0, -1))
    geometry = "spherical" if shrinking > growing else "hyperbolic"
    if flat >= max(shrinking, growing) or shrinking == growing:
        geometry = "euclidean"
    if (filled := sizes.mean() / len(graph)) > _FULL_BALL:
        notes.append(
            f"Balls of radius {radius} hold {filled:.0%} of the graph on average, "
            "so the growth score means little."
        )
    table = {"ball_size": sizes, "class": _CLASSES[signs + 1]}
    return GrowthScore(
        names=graph.names,
        left_out=left_out,
        notes=tuple(notes),
        score=(shrinking - growing) / _regular_edges(degrees),
        geometry=geometry,
        radius=radius,
        nodes=pd.DataFrame(table, index=name_index(graph.names)),
    )


def _regular_edges(degrees: Offsets) -> float:
    """The number of edges once every node is replaced by a gadget of degree-3 nodes."""
    gadgets = np.select([degrees == 1, degrees == 2, degrees == 3], [5, 4, 1], degrees)
    return 1.5 * int(gadgets.sum())


def _ball_sizes(graph: Graph, lengths: Floats | None, radius: int, run: Run) -> Offsets:
    links, sizes = adjacency(graph), np.empty(len(graph), np.int64)

    def count(nodes: slice) -> None:
        if lengths is None:
            count_by_hops(links, radius, nodes.start, sizes[nodes])
        else:
            limit = radius * (1 + _TOLERANCE)
            count_by_length(links, lengths, limit, nodes.start, new_search(links), sizes[nodes])

    run.each("Measuring neighborhood growth", count, node_blocks(graph))
    return sizes
