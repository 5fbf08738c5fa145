"""Null models: for each kind of data, how to draw data of the same size that has no structure."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from geomlens.core.arrays import Flags, Floats
from geomlens.core.data import Data, Distances, Graph, Points
from geomlens.curvature.chance.rewiring import rewired
from geomlens.distances.neighbors import resolve_points
from geomlens.distances.view import DistanceView, known_pairs, submatrix
from geomlens.fitting.star import star_reach, star_residuals
from geomlens.paths.graphs import component_labels, graph_of_pairs, subgraph
from geomlens.runtime.run import Run

REWIRED, SHUFFLED = "random graphs with the same degrees", "shuffled matrices"
GAUSSIAN = "Gaussian clouds with the same spread in each direction"
# Other metrics depend on the axes, or on values that are counts or marks.
_GAUSSIAN_METRICS = ("euclidean", "sqeuclidean", "cosine", "correlation")
_ROUNDING = 1e-6
_MOST_BANDS = 8
# A matrix passes for a graph's shortest paths if it needs no more neighbors than this for a point.
_MOST_NEIGHBORS, _MOST_NEIGHBOR_SHARE = 50, 0.25


class Null(NamedTuple):
    """How to `draw` a control, and what controls are called in `words`."""

    draw: Callable[[np.random.Generator, Run], Data]
    words: str


def null_of(data: Data, run: Run) -> Null:
    if isinstance(data, Graph):
        return Null(partial(rewired, data), REWIRED)
    if isinstance(data, Distances):
        if graph := underlying_graph(data, run):
            return Null(partial(_paths_of_rewired, graph), REWIRED)
        return Null(partial(_shuffled_matrix, data), SHUFFLED)
    if data.metric not in _GAUSSIAN_METRICS:
        return Null(partial(_shuffled_columns, data), "points with each column shuffled")
    center = data.coordinates.mean(axis=0)
    _, singular, axes = np.linalg.svd(data.coordinates - center, full_matrices=False)
    rank = len(data) - 1
    draw = partial(_gaussian, data, center, singular[:rank], axes[:rank])
    return Null(draw, GAUSSIAN)


def largest_part(data: Data, run: Run) -> DistanceView:
    """A control's `view_distances`, without the warnings that are meant for a user's data."""
    resolved = resolve_points(data, run)
    paths = resolved if isinstance(resolved, Graph) else known_pairs(resolved)
    if paths is not None and (labels := component_labels(paths)).any():
        kept = labels == np.bincount(labels).argmax()
        paths = subgraph(paths, kept)
        resolved = paths if isinstance(resolved, Graph) else submatrix(resolved, kept)
    return DistanceView(resolved, paths, (), ())


def shuffled(distances: Floats, known: Flags, rng: np.random.Generator) -> Floats:
    """The star model of the known distances, plus its residuals in random order.

    Noise often grows with distance from the center, so a residual moves only among pairs whose
    points are about as far out as its own.
    """
    size, residuals = len(distances), star_residuals(distances, known)
    count = min(math.isqrt(size // 3) + 1, _MOST_BANDS)
    bands = np.argsort(np.argsort(star_reach(distances, known))) * count // size
    first, second = np.nonzero(np.triu(known))
    ends = bands[first], bands[second]
    cells = (np.minimum(*ends) * count + np.maximum(*ends)).astype(np.int8)
    mixed = rng.permutation(len(cells))
    source, target = (
        mixed[np.argsort(cells[mixed], kind="stable")],
        np.argsort(cells, kind="stable"),
    )
    moved = np.zeros_like(residuals)
    moved[first[target], second[target]] = residuals[first[source], second[source]]
    return distances - residuals + moved + moved.T


def underlying_graph(data: Distances, run: Run) -> Graph | None:
    """The sparse graph whose shortest paths a complete matrix holds, if there is one.

    Paths share their edges, which is structure to a shuffle even where the graph is random. A
    point's neighbors are found nearest first: each accounts for all the points beyond it.
    """
    matrix, size = data.matrix, len(data)
    most, edges = min(_MOST_NEIGHBORS, _MOST_NEIGHBOR_SHARE * size), list[tuple[int, int]]()
    for point, row in enumerate(matrix):
        left = row.copy()
        left[point] = np.inf
        while left[nearest := int(left.argmin())] != np.inf:
            slack = row[nearest] + matrix[nearest] - row
            # Hubs may have many neighbors, as long as the others have few.
            crowded = len(edges) > most * point + min(size, most * size / 10)
            if crowded or not (slack >= -_ROUNDING * row).all() or run.expired:
                return None
            edges.append((point, nearest))
            left[(slack <= _ROUNDING * row) & (row[nearest] > 0)] = left[nearest] = np.inf
    first, second = np.array(edges).T
    if len(edges) > most * size:
        return None
    return graph_of_pairs(data.names, first, second, matrix[first, second])


def _paths_of_rewired(graph: Graph, rng: np.random.Generator, run: Run) -> Distances:
    view = largest_part(rewired(graph, rng, run), run)
    matrix = view.between(np.arange(len(view), dtype=np.int32), run)
    return Distances(names=view.names, matrix=matrix)


def _shuffled_matrix(data: Distances, rng: np.random.Generator, run: Run) -> Distances:
    known = ~np.isnan(data.matrix) & ~np.eye(len(data), dtype=np.bool_)
    matrix = shuffled(data.matrix, known, rng).clip(0)
    return Distances(names=data.names, matrix=np.minimum(matrix, matrix.T))


def _gaussian(
    points: Points,
    center: Floats,
    singular: Floats,
    axes: Floats,
    rng: np.random.Generator,
    run: Run,
) -> Points:
    normal = rng.normal(size=(len(points), len(singular)))
    # Without the QR step, the draw would spread the spectrum by chance a second time.
    cloud = np.linalg.qr(normal - normal.mean(axis=0))[0] * singular
    if points.metric != "euclidean":
        cloud = center + cloud @ axes
    return replace(points, coordinates=cloud, columns=None, notes=())


def _shuffled_columns(points: Points, rng: np.random.Generator, run: Run) -> Points:
    return replace(points, coordinates=rng.permuted(points.coordinates, axis=0), notes=())
