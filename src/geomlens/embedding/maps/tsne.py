"""t-SNE in E2, S2 and H2. It starts from a layout of the distances, and springs keep that shape.

References
----------
L. van der Maaten, "Accelerating t-SNE using tree-based algorithms", JMLR 15 (2014).
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from geomlens.core.arrays import Floats, Indices, Singles
from geomlens.core.data import Graph, adjacency
from geomlens.embedding.maps.forces import LEAF, Cells, Springs, attract, repel, summarize
from geomlens.runtime.run import Run, blocks
from geomlens.spaces.layouts import Layout, Shape, from_model, model_unit, to_model

_STEPS, _EARLY_STEPS, _STEPS_PER_TREE = 600, 120, 10
_EXAGGERATION, _MOMENTUM = 6.0, 0.85
# In widths of the kernel, and in radii.
_LONGEST_STEP, _LONGEST_ARC = 4.0, 0.3
# Left alone, a map of n points has about this mean distance, times the square root of n.
_MEAN_DISTANCE = 0.8
_STIFFNESS, _PIVOTS_PER_STEP = 15.0, 2
# In mean distances. Under stronger curvature, groups no longer feel each other.
_LEAST_HYPERBOLIC_RADIUS = 0.2
# The affinity falls by half at this rank among a point's neighbors.
_HALF_RANK = 12.0
_LEAVES_PER_TASK, _POINTS_PER_TASK = 128, 2048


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
    # Points in one place would never part.
    normal = extent * rng.normal(start.normal, 1e-4)
    drawing = _Map(graph, normal, float(np.sign(start.curvature)), radius, run)
    stiffness = _STIFFNESS / extent**2 / _PIVOTS_PER_STEP
    with run.task(f"Mapping neighbors in {start.name}") as update:
        for step in range(_STEPS):
            if run.expired:
                break
            if step % _STEPS_PER_TREE == 0:
                drawing.sort_into_cells()
            drawn = rng.integers(len(rows.pivots), size=_PIVOTS_PER_STEP)
            springs = Springs(rows.pivots[drawn], rows.distances[drawn] * extent, stiffness)
            drawing.step(springs, _EXAGGERATION ** min(max(2 - 2 * step / _EARLY_STEPS, 0), 1))
            update((step + 1) / _STEPS)
    return drawing.layout()


class _Map:
    """The points, as in `forces`, under gradient descent with momentum and a gain for each."""

    def __init__(self, graph: Graph, normal: Floats, sign: float, radius: float, run: Run) -> None:
        size, self._sign, self._radius, self._run = len(graph), sign, radius, run
        self._shape = Shape((2,), (sign / radius**2,))
        model = to_model(Layout(normal, self._shape))
        self._points = model * radius if sign else np.pad(model, ((0, 0), (1, 0)))
        self._links, self._weights = adjacency(graph), _affinities(graph)
        # A hub would overshoot at the rate that suits the others.
        loads = np.add.reduceat(self._weights, self._links.starts[:-1])
        self._rates, self._gains = 1 / np.maximum(loads, 1)[:, None], np.ones((size, 1))
        self._velocities = np.zeros((size, 3))

    def layout(self) -> Layout:
        model = self._points / self._radius if self._sign else self._points[:, 1:]
        return from_model(model, self._shape)

    def sort_into_cells(self) -> None:
        points = self._points
        # The Poincare disk keeps shapes, so its round cells are round in the hyperbolic plane too.
        self._cells = _cells(
            points[:, 1:] / (self._radius + points[:, :1]) if self._sign < 0 else points
        )

    def step(self, springs: Springs, exaggeration: float) -> None:
        points, sign, radius = self._points, self._sign, self._radius
        forces, velocities = self._forces(springs, exaggeration) * self._rates, self._velocities
        if sign:
            for vectors in forces, velocities:
                vectors -= points * (sign / radius**2 * self._inner(points, vectors))
        steady = self._inner(forces, velocities) > 0
        self._gains = np.where(steady, self._gains + 0.2, np.maximum(self._gains * 0.8, 0.05))
        velocities *= _MOMENTUM
        velocities += self._gains * forces
        longest = min(_LONGEST_STEP, _LONGEST_ARC * radius)
        speeds = np.sqrt(np.abs(self._inner(velocities, velocities)))
        velocities *= longest / np.maximum(speeds, longest)
        points += velocities
        if sign > 0:
            points *= radius / np.sqrt(self._inner(points, points))
        elif sign < 0:
            points[:, 0] = np.sqrt(radius**2 + points[:, 1] ** 2 + points[:, 2] ** 2)

    def _forces(self, springs: Springs, exaggeration: float) -> Floats:
        points, sign, cells, size = self._points, self._sign, self._cells, len(self._points)
        pulls, pushes, leaves = np.empty((size, 3)), np.empty((size, 4)), len(cells.firsts) // 2
        summarize(points, sign, cells)
        pulling = partial(attract, points, sign, self._radius, self._links, self._weights, springs)
        tasks = [
            partial(repel, points, sign, cells, leaves + part.start, leaves + part.stop, pushes)
            for part in blocks(leaves, _LEAVES_PER_TASK)
        ]
        tasks += [
            partial(pulling, at.start, at.stop, pulls) for at in blocks(size, _POINTS_PER_TASK)
        ]
        self._run.map(lambda task: task(), tasks)
        forces: Floats = pulls + pushes[:, :3] * (size / pushes[:, 3].sum() / exaggeration)
        return forces

    def _inner(self, left: Floats, right: Floats) -> Floats:
        t, x, y = (left * right).T
        inner: Floats = self._sign * t + x + y
        return inner[:, None]


def _affinities(graph: Graph) -> Floats:
    """A symmetric weight for each slot of the adjacency, with a mean sum of 1 for each node."""
    assert graph.lengths is not None
    links = adjacency(graph)
    owners, lengths = (
        np.repeat(np.arange(len(graph)), np.diff(links.starts)),
        graph.lengths[links.edges],
    )
    order = np.lexsort((lengths, owners))
    # Neighbors at the same distance share the best of their ranks.
    fresh = (np.diff(lengths[order], prepend=-1) != 0) | (np.diff(owners, prepend=-1) != 0)
    ranks = np.empty(len(order))
    ranks[order] = (
        np.maximum.accumulate(np.where(fresh, np.arange(len(order)), 0)) - links.starts[owners]
    )
    shares = 1 / (1 + (ranks / _HALF_RANK) ** 4)
    shares /= np.add.reduceat(shares, links.starts[:-1])[owners]
    return np.bincount(links.edges, shares)[links.edges] / 2


def _cells(places: Floats) -> Cells:
    """Halve the points again and again, across the longest side of each part."""
    from scipy.spatial import KDTree

    levels = [np.array([0, len(places)])]
    while np.diff(bounds := levels[-1]).max() > LEAF:
        middles = bounds[:-1] + np.diff(bounds) // 2
        levels.append(np.sort(np.concatenate([bounds, middles])))
    firsts = np.concatenate([[0], *(bounds[:-1] for bounds in levels)])
    lasts = np.concatenate([[0], *(bounds[1:] for bounds in levels)])
    # The k-d tree splits at the same medians.
    order = KDTree(places, leafsize=LEAF // 2).indices.astype(np.int64)
    return Cells(order, firsts, lasts, np.zeros((len(firsts), 4)))
