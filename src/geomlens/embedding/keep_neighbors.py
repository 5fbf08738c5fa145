"""Fits that keep neighborhoods, either alone or beside the distortion."""

import math
from collections.abc import Callable

import numpy as np

from geomlens.core.arrays import Floats, Indices
from geomlens.core.data import Distances, Graph, adjacency, entries_of
from geomlens.distances.neighbors import NeighborGraph, as_graph
from geomlens.distances.row_errors import row_errors
from geomlens.distances.view import DistanceView
from geomlens.embedding.likelihood.fit import fit_links, start_columns
from geomlens.embedding.likelihood.start import start_vectors
from geomlens.embedding.maps import PivotRows, draw_map
from geomlens.embedding.sharpening import sharpened
from geomlens.fitting.anneal import Nudge
from geomlens.fitting.losses.ranking import Contest, Lists, Ranking, Rules
from geomlens.fitting.steppers import Momentum
from geomlens.paths.graphs import graph_of_pairs
from geomlens.runtime.pacing import paced
from geomlens.runtime.run import Run
from geomlens.spaces.layouts import Layout, Shape, from_model, model_rows, rescaled, to_model
from geomlens.spaces.spaces import HYPERBOLIC, Space, space_name

_RULES = Rules(most_wanted=8, most_rivals=16, walks=3, slightest=0.005)
_MOST_FITTED_TWICE = 1000
# Beyond this mean average precision, no other fit is tried.
_AS_GOOD_AS_PERFECT = 0.9995
# The epochs of sharpening, as a share of those of ranking.
_SHARPENING = 0.4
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
    given = rows.distances.astype(np.float64)

    def precision(layout: Layout) -> float:
        points = to_model(layout)
        fitted = model_rows(points[rows.pivots], points, layout.shape)
        return float(row_errors(rows.pivots, given, fitted, adjacency(graph)).precisions.mean())

    best, highest = start, precision(start)
    fits = _fits(view, graph, start, rows, rng, run)
    for at, fit in enumerate(fits):
        if highest > _AS_GOOD_AS_PERFECT or run.overdue:
            break
        with run.share_of_time(1 / (len(fits) - at)):
            layout = fit(best)
        if (reached := precision(layout)) > highest:
            best, highest = layout, reached
    return best


def _fits(
    view: DistanceView,
    graph: Graph,
    start: Layout,
    rows: PivotRows,
    rng: np.random.Generator,
    run: Run,
) -> list[Callable[[Layout], Layout]]:
    """The fits that are worth their time on such data, in turn. Each gets the best so far."""
    is_network = not isinstance(view.data, Distances | NeighborGraph)
    is_plane = start.shape.dims == (2,) and not start.shape.normed
    # Lengths tell a map which neighbors matter most, and on many points it beats the ranking loss.
    is_mapped = is_plane and len(entries_of(view.data)) > 0
    is_ranked = not is_mapped or len(view) <= _MOST_FITTED_TWICE
    hyperbolic = [factor.dim for factor in start.space if factor.sign == HYPERBOLIC]
    epochs = round(_SHARPENING * epochs_for(len(graph)))
    fits: list[tuple[bool, Callable[[Layout], Layout]]] = [
        (is_ranked, lambda _: rank_neighbors(graph, start, rng, run)),
        (is_mapped, lambda _: draw_map(graph, start, rows, rng, run)),
        # Only a radius can set a hub apart, and H1 has none.
        (
            is_network and min(hyperbolic, default=0) > 1,
            lambda _: _likeliest(graph, start.space, rng, run),
        ),
        (is_ranked or is_network, lambda best: sharpened(graph, best, epochs, rng, run)),
    ]
    return [fit for is_worthwhile, fit in fits if is_worthwhile]


def _likeliest(graph: Graph, space: Space, rng: np.random.Generator, run: Run) -> Layout:
    """The fit to links, which has the hubs in the middle. No descent from distances finds that."""
    with run.task(f"Placing the hubs in {space_name(space)}") as update:
        with run.share_of_time(0.4):
            vectors = start_vectors(graph, start_columns([space]), rng, run)
        points, shape, _ = fit_links(graph, space, vectors, rng, run, update)
    return from_model(points, shape)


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
        for epoch in paced(len(rates), run):
            step(points, float(rates[epoch]), _LONGEST_STEP)
            update((epoch + 1) / len(rates))
    return from_model(points, shape)


def _mean_lengths(graph: Graph) -> Floats:
    """The mean length of each node's edges, kept clear of zero."""
    assert graph.lengths is not None
    links = adjacency(graph)
    means = np.add.reduceat(graph.lengths[links.edges], links.starts[:-1]) / np.diff(links.starts)
    kept: Floats = np.maximum(means, 1e-3 * (means.mean() or 1.0))
    return kept
