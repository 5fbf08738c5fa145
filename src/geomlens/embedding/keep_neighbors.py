"""Fits that keep neighborhoods: by the ranking loss or t-SNE alone, or beside the distortion."""

import numpy as np

from geomlens.core.arrays import Floats, Indices
from geomlens.core.data import Distances, Graph, adjacency, entries_of
from geomlens.distances.neighbors import as_graph
from geomlens.distances.row_errors import row_errors
from geomlens.distances.view import DistanceView
from geomlens.embedding.maps.tsne import PivotRows, draw_map
from geomlens.embedding.ranking import POOL, SLOTS, Pulls, StepSizes, apply_pulls, record_pulls
from geomlens.fitting.anneal import Nudge
from geomlens.paths.graphs import graph_of_pairs
from geomlens.runtime.run import Run, blocks
from geomlens.spaces.layouts import Layout, Shape, from_model, model_rows, rescaled, to_model

_LEAST_NODES_PER_TASK, _MOST_FITTED_TWICE = 500, 1000
_EPOCHS, _LEAST_EPOCHS, _MOST_VISITS = 300, 60, 3e7
# Alone, the ranking loss has a temperature of 1, and the layout finds its own scale.
_FIRST_RATE, _LAST_RATE, _LONGEST_STEP, _MOMENTUM = 6.0, 0.02, 4.0, 0.8
_FIRST_EDGE, _MOST_FIRST_EDGE, _LEAST_SPHERE = 4.0, 40.0, 60.0
_MOST_RADII_PER_EDGE = 1.0
# Beside the distortion it has this weight, and an edge is this many temperatures long.
_WEIGHT, _SHARPNESS, _LONGEST_NUDGE = 0.007, 16.0, 2.0
#: Above this rate, annealing shakes off any order among neighbors.
SETTLING_RATE = 0.3


class _Ranker:
    """Descent on the ranking loss of a graph, whose softmax at each node has a temperature."""

    def __init__(
        self, graph: Graph, shape: Shape, temperatures: Floats, rng: np.random.Generator, run: Run
    ) -> None:
        size = len(graph)
        self._links, self._model, self._temperatures = adjacency(graph), shape.model, temperatures
        self._rng, self._run = rng, run
        self._pools = rng.integers(size, size=(size, POOL), dtype=np.int32)
        self._next_pools = np.empty_like(self._pools)
        self._pulls = Pulls(
            np.empty(size, np.int32),
            np.empty((size, SLOTS), np.int32),
            np.empty((size, SLOTS), np.float32),
            np.empty((size, SLOTS, len(shape.dims)), np.float32),
        )
        self._velocities = np.zeros((size, self._model.starts[-1]))
        self._parts = blocks(size, max(-(-size // run.threads), _LEAST_NODES_PER_TASK))

    def step(self, points: Floats, step: StepSizes) -> Floats:
        """The model coordinates after one epoch."""
        seed, moved = self._rng.integers(2**63, dtype=np.uint64), np.empty_like(points)
        model, temperatures, pulls = self._model, self._temperatures, self._pulls
        pools = self._pools, self._next_pools

        def record(part: slice) -> None:
            nodes = part.start, part.stop
            record_pulls(points, model, self._links, temperatures, *pools, pulls, *nodes, seed)

        def apply(part: slice) -> None:
            nodes = part.start, part.stop
            apply_pulls(points, model, temperatures, pulls, step, self._velocities, moved, *nodes)

        self._run.map(record, self._parts)
        self._run.map(apply, self._parts)
        self._next_pools, self._pools = pools
        return moved


def epochs_for(size: int) -> int:
    return int(np.clip(_MOST_VISITS / size, _LEAST_EPOCHS, _EPOCHS))


def neighbor_graph(view: DistanceView, order: Indices, scale: float, run: Run) -> Graph:
    """The graph whose neighborhoods are kept, with nodes in this order and lengths in this unit."""
    graph, place = as_graph(view.data, run), np.argsort(order)
    if isinstance(view.data, Distances):
        lengths = view.data.matrix[graph.sources, graph.targets]
    else:
        lengths = np.ones(len(graph.sources)) if graph.lengths is None else graph.lengths
    # The names are only counted.
    return graph_of_pairs(graph.names, place[graph.sources], place[graph.targets], lengths / scale)


def ranking_nudge(graph: Graph, shape: Shape, rng: np.random.Generator, run: Run) -> Nudge:
    """The force that adds the mean ranking loss, times `_WEIGHT`, to the distortion."""
    edges = _mean_lengths(graph)
    ranker = _Ranker(graph, shape, edges / _SHARPNESS, rng, run)
    # Annealing moves a point by a twentieth of its rate for each pair and unit of slope.
    strength = _WEIGHT * _SHARPNESS / float(edges.mean()) / 20

    def nudge(points: Floats, rate: float, pairs: float) -> Floats:
        if rate > SETTLING_RATE:
            return points
        return ranker.step(points, StepSizes(strength * rate * pairs, _LONGEST_NUDGE, 0.0))

    return nudge


def fit_neighbors(
    view: DistanceView,
    start: Layout,
    scale: float,
    rows: PivotRows,
    rng: np.random.Generator,
    run: Run,
) -> Layout:
    """The layout that keeps neighbors nearest, in an arbitrary unit. That of `start` is `scale`."""
    graph = neighbor_graph(view, np.arange(len(view), dtype=np.int32), scale, run)
    if start.shape.dims != (2,) or start.shape.normed:
        return rank_neighbors(graph, start, rng, run)
    layouts = []
    # The ranking loss does better on trees and the like, and is quick on small data.
    if len(view) <= _MOST_FITTED_TWICE or not len(entries_of(view.data)):
        with run.share_of_time(0.5):
            layouts.append(rank_neighbors(graph, start, rng, run))
    layouts += [draw_map(graph, start, rows, rng, run), start]
    given = rows.distances.astype(np.float64)

    def precision(layout: Layout) -> float:
        points = to_model(layout)
        fitted = model_rows(points[rows.pivots], points, layout.shape)
        return float(row_errors(rows.pivots, given, fitted, adjacency(graph)).precisions.mean())

    return max(layouts, key=precision)


def rank_neighbors(graph: Graph, start: Layout, rng: np.random.Generator, run: Run) -> Layout:
    """Minimize the ranking loss alone. The unit of the result is arbitrary."""
    edge, bends = float(_mean_lengths(graph).mean()), start.shape.curvatures
    # A hub makes all distances short and the best curvature strong, which leaves no room to move.
    curvatures = (max(each, -((_MOST_RADII_PER_EDGE / edge) ** 2)) for each in bends)
    start = start._replace(shape=start.shape._replace(curvatures=tuple(curvatures)))
    # A sphere cannot grow when the layout needs more room, which any other factor would give.
    tightest = max(bends) if min(bends) > 0 else 0.0
    growth = np.clip(_LEAST_SPHERE * tightest**0.5, _FIRST_EDGE / edge, _MOST_FIRST_EDGE / edge)
    points, shape = rescaled(to_model(start), start.shape, float(growth))
    ranker = _Ranker(graph, shape, np.ones(len(graph)), rng, run)
    rates = _FIRST_RATE * np.linspace(1, 0, epochs_for(len(graph))) ** 2 + _LAST_RATE
    with run.task(f"Ranking neighbors in {start.name}") as update:
        for epoch, rate in enumerate(rates.tolist()):
            if run.expired:
                break
            points = ranker.step(points, StepSizes(rate, _LONGEST_STEP, _MOMENTUM))
            update((epoch + 1) / len(rates))
    return from_model(points, shape)


def _mean_lengths(graph: Graph) -> Floats:
    """The mean length of each node's edges, kept clear of zero."""
    assert graph.lengths is not None
    links = adjacency(graph)
    means = np.add.reduceat(graph.lengths[links.edges], links.starts[:-1]) / np.diff(links.starts)
    kept: Floats = np.maximum(means, 1e-3 * (means.mean() or 1.0))
    return kept
