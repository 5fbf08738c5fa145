"""t-SNE in E2, S2 and H2. It starts from a layout of the distances, and springs keep that shape.

References
----------
L. van der Maaten, "Accelerating t-SNE using tree-based algorithms", JMLR 15 (2014).
"""

import math
from typing import NamedTuple

import numpy as np

from geomlens.core.arrays import Floats, Indices, Singles
from geomlens.core.data import Graph, adjacency
from geomlens.fitting.losses.tsne import cells_of, tsne_gradients
from geomlens.fitting.steppers import Momentum
from geomlens.runtime.pacing import paced
from geomlens.runtime.run import Run
from geomlens.spaces.gradients import pair_gradients
from geomlens.spaces.layouts import Layout, Shape, from_model, model_unit, pair_distances, to_model

_STEPS, _EARLY_STEPS, _STEPS_PER_TREE = 700, 120, 10
_EXAGGERATION, _MOMENTUM, _GAIN = 6.0, 0.85, 0.2
# In widths of the kernel.
_LONGEST_STEP = 4.0
# Left alone, a map of n points has about this mean distance, times the square root of n.
_MEAN_DISTANCE = 0.8
_STIFFNESS, _PIVOTS_PER_STEP = 15.0, 2
# In mean distances. Under stronger curvature, groups no longer feel each other.
_LEAST_HYPERBOLIC_RADIUS = 0.2
# The affinity falls by half at this rank among a point's neighbors.
_HALF_RANK = 12.0


class PivotRows(NamedTuple):
    """The `distances` from some random `pivots` to all points, NaN where unknown."""

    pivots: Indices
    distances: Singles


def draw_map(
    graph: Graph, start: Layout, rows: PivotRows, rng: np.random.Generator, run: Run
) -> Layout:
    """Move a layout until neighbors are near. The unit of the result is arbitrary.

    `start` and `rows` have a mean distance of about 1.
    """
    extent = _MEAN_DISTANCE * math.sqrt(len(graph))
    radius = extent * model_unit(start.curvature)
    if start.curvature < 0:
        radius = max(radius, _LEAST_HYPERBOLIC_RADIUS * extent)
    shape = Shape((2,), (float(np.sign(start.curvature)) / radius**2,))
    # Points in one place would never part.
    points = to_model(Layout(extent * rng.normal(start.normal, 1e-4), shape))
    links, weights = adjacency(graph), _affinities(graph)
    # A hub would overshoot at the rate that suits the others.
    rates = 1 / np.maximum(np.add.reduceat(weights, links.starts[:-1]), 1)
    stepper = Momentum(len(graph), shape.model, _MOMENTUM, _GAIN)
    others = np.tile(np.arange(len(graph), dtype=np.int32), _PIVOTS_PER_STEP)
    pivots = np.arange(_PIVOTS_PER_STEP, dtype=np.int32).repeat(len(graph)) + len(graph)
    with run.task(f"Mapping neighbors in {start.name}") as update:
        for turn, step in enumerate(paced(_STEPS, run)):
            if turn % _STEPS_PER_TREE == 0:
                cells = cells_of(points, shape)
            exaggeration = _EXAGGERATION ** min(max(2 - 2 * step / _EARLY_STEPS, 0), 1)
            gradients = tsne_gradients(points, shape, cells, links, weights, exaggeration, run)
            drawn = rng.integers(len(rows.pivots), size=_PIVOTS_PER_STEP)
            # Springs move the points, and not the pivots that they hang from.
            ends = np.vstack([points, points[rows.pivots[drawn]]])
            errors = (
                pair_distances(ends, shape, pivots, others) - extent * rows.distances[drawn].ravel()
            )
            slopes = np.nan_to_num(errors) * (_STIFFNESS / extent**2 / _PIVOTS_PER_STEP)
            gradients += pair_gradients(shape.model, ends, pivots, others, slopes)[0][: len(graph)]
            stepper.step(points, gradients, rates, _LONGEST_STEP)
            update((step + 1) / _STEPS)
    return from_model(points, shape)


def _affinities(graph: Graph) -> Floats:
    """A symmetric weight for each slot of the adjacency, with a mean sum of 1 for each node."""
    assert graph.lengths is not None
    links = adjacency(graph)
    owners, lengths = (
        np.repeat(np.arange(len(graph)), np.diff(links.starts)),
        graph.lengths[links.edges],
    )
    # Two sorts of one key each are several times quicker than one of two keys.
    places = np.empty(len(graph.lengths), np.int64)
    places[np.argsort(graph.lengths)] = np.arange(len(places))
    order = np.argsort(owners * len(places) + places[links.edges])
    # Neighbors at the same distance share the best of their ranks.
    fresh = (np.diff(lengths[order], prepend=-1) != 0) | (np.diff(owners, prepend=-1) != 0)
    ranks = np.empty(len(order))
    ranks[order] = (
        np.maximum.accumulate(np.where(fresh, np.arange(len(order)), 0)) - links.starts[owners]
    )
    shares = 1 / (1 + (ranks / _HALF_RANK) ** 4)
    shares /= np.add.reduceat(shares, links.starts[:-1])[owners]
    return np.bincount(links.edges, shares)[links.edges] / 2
