"""Fits that keep neighborhoods: by the ranking loss or t-SNE alone, or beside the distortion."""

import math
from collections.abc import Callable

import numpy as np

from geomlens.core.arrays import Floats, Indices
from geomlens.core.data import Distances, Graph, adjacency, entries_of
from geomlens.distances.neighbors import as_graph
from geomlens.distances.row_errors import row_errors
from geomlens.distances.view import DistanceView
from geomlens.embedding.maps import PivotRows, draw_map
from geomlens.fitting.anneal import Nudge
from geomlens.fitting.losses.ranking import Contest, Lists, Ranking, Rules
from geomlens.fitting.steppers import Momentum
from geomlens.paths.graphs import graph_of_pairs
from geomlens.runtime.run import Run
from geomlens.spaces.layouts import Layout, Shape, from_model, model_rows, rescaled, to_model

_RULES = Rules(most_wanted=8, most_rivals=16, walks=3, slightest=0.005)
_MOST_FITTED_TWICE = 1000
_EPOCHS, _LEAST_EPOCHS, _MOST_VISITS = 300, 60, 3e7
# Alone, the ranking loss has a temperature of 1, and the layout finds its own scale.
_FIRST_RATE, _LAST_RATE, _LONGEST_STEP, _MOMENTUM = 6.0, 0.02, 4.0, 0.8
_FIRST_EDGE, _MOST_FIRST_EDGE, _LEAST_SPHERE = 4.0, 40.0, 60.0
_MOST_RADII_PER_EDGE = 1.0
# Beside the distortion it has this weight, and an edge is this many temperatures long.
_WEIGHT, _SHARPNESS, _LONGEST_NUDGE = 0.007, 16.0, 2.0
#: Above this rate, annealing shakes off any order among neighbors.
SETTLING_RATE = 0.3


def _ranker(
    graph: Graph,
    shape: Shape,
    temperatures: Floats,
    momentum: float,
    rng: np.random.Generator,
    run: Run,
) -> Callable[[Floats, float, float], None]:
    """A step on the ranking loss, from the points, the rate and its limit in temperatures."""
    links = Lists(*adjacency(graph)[:2])
    # One intruder costs a node with many neighbors less precision.
    allowances = np.sqrt(np.diff(links.starts))
    loss = Ranking(Contest(links, links, temperatures, allowances, _RULES), shape.model, rng, run)
    stepper = Momentum(len(graph), shape.model, momentum)

    def step(points: Floats, rate: float, longest: float) -> None:
        gradients, loads = loss.gradients(points)
        # Dividing by the load keeps a hub, on which many nodes pull at once, from overshooting.
        rates = rate / (1 + rate * loads / (longest * temperatures))
        stepper.step(points, gradients, rates, math.inf)

    return step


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
    step = _ranker(graph, shape, edges / _SHARPNESS, 0.0, rng, run)
    # Annealing moves a point by a twentieth of its rate for each pair and unit of slope.
    strength = _WEIGHT * _SHARPNESS / float(edges.mean()) / 20

    def nudge(points: Floats, rate: float, pairs: float) -> None:
        if rate <= SETTLING_RATE:
            step(points, strength * rate * pairs, _LONGEST_NUDGE)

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
    step = _ranker(graph, shape, np.ones(len(graph)), _MOMENTUM, rng, run)
    rates = _FIRST_RATE * np.linspace(1, 0, epochs_for(len(graph))) ** 2 + _LAST_RATE
    with run.task(f"Ranking neighbors in {start.name}") as update:
        for epoch, rate in enumerate(rates.tolist()):
            if run.expired:
                break
            step(points, rate, _LONGEST_STEP)
            update((epoch + 1) / len(rates))
    return from_model(points, shape)


def _mean_lengths(graph: Graph) -> Floats:
    """The mean length of each node's edges, kept clear of zero."""
    assert graph.lengths is not None
    links = adjacency(graph)
    means = np.add.reduceat(graph.lengths[links.edges], links.starts[:-1]) / np.diff(links.starts)
    kept: Floats = np.maximum(means, 1e-3 * (means.mean() or 1.0))
    return kept
