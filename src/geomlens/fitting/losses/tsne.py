"""The gradient of t-SNE's divergence on a plane, a sphere or a hyperbolic plane.

This loss alone is one of chords, and not of distances. A point is a row (t, x, y), the squared
chord between two is ``dx² + dy² + sign * dt²``, and their affinity is 1 / (1 + chord²). That is one
quadratic form in all three geometries, so a cell of far points acts like its mean, as in Barnes and
Hut's method. Without that, a step would take quadratic time.
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from geomlens.core.arrays import Floats, Offsets
from geomlens.core.data import Adjacency
from geomlens.core.kernel import inlined_kernel, kernel
from geomlens.core.lanes import entry, every_lane, fused, loader, store
from geomlens.runtime.run import Run, blocks
from geomlens.spaces.layouts import Shape

LEAF = 16
_load = loader(LEAF)
# A cell is far from a leaf beyond these multiples of their root-mean-square radii.
_CELL_RADII, _LEAF_RADII = 3.0, 2.0
_LEAVES_PER_TASK, _POINTS_PER_TASK = 128, 2048


class Cells(NamedTuple):
    """A binary tree on points in `order`. The children of cell c are 2 c and 2 c + 1.

    A cell holds the places from ``firsts[c]`` to before ``lasts[c]``. Its row of `summaries` is
    the mean (t, x, y) and the mean squared chord to that. Cell 1 is the root.
    """

    order: Offsets
    firsts: Offsets
    lasts: Offsets
    summaries: Floats


@inlined_kernel
def _square(sign: float, left: Floats, first: int, right: Floats, second: int) -> float:
    """The squared chord between two rows."""
    dt = entry(left, first, 0) - entry(right, second, 0)
    dx = entry(left, first, 1) - entry(right, second, 1)
    dy = entry(left, first, 2) - entry(right, second, 2)
    return float(dx * dx + dy * dy + sign * dt * dt)


@kernel
def summarize(points: Floats, sign: float, cells: Cells) -> None:
    order, firsts, lasts, summaries = cells
    for cell in range(1, len(firsts)):
        t = x = y = spread = 0.0
        size = lasts[cell] - firsts[cell]
        for place in range(firsts[cell], lasts[cell]):
            t += entry(points, order[place], 0)
            x += entry(points, order[place], 1)
            y += entry(points, order[place], 2)
        summaries[cell, 0], summaries[cell, 1], summaries[cell, 2] = t / size, x / size, y / size
        for place in range(firsts[cell], lasts[cell]):
            spread += _square(sign, points, order[place], summaries, cell)
        summaries[cell, 3] = spread / size


@kernel
def repel(points: Floats, sign: float, cells: Cells, first: int, last: int, out: Floats) -> None:
    """For the points of these leaves: the sums of affinity² times difference, and of affinity."""
    order, firsts, lasts, summaries = cells
    own, sums = np.zeros((3, LEAF)), np.zeros((4, LEAF))
    for leaf in range(first, last):
        for lane in range(lasts[leaf] - firsts[leaf]):
            for axis in range(3):
                own[axis, lane] = points[order[firsts[leaf] + lane], axis]
        t, x, y = _load(own, 0, 0), _load(own, 1, 0), _load(own, 2, 0)
        along_t = along_x = along_y = total = every_lane(t, 0)
        margin, cell = _LEAF_RADII * math.sqrt(abs(summaries[leaf, 3])), 1
        while cell:
            reach = margin + _CELL_RADII * math.sqrt(abs(entry(summaries, cell, 3)))
            far = _square(sign, summaries, leaf, summaries, cell) > reach * reach
            if not far and 2 * cell < len(firsts):
                cell *= 2
                continue
            size = lasts[cell] - firsts[cell]
            for part in range(1 if far else size):
                row = cell if far else order[firsts[cell] + part]
                dt = t - (entry(summaries, row, 0) if far else entry(points, row, 0))
                dx = x - (entry(summaries, row, 1) if far else entry(points, row, 1))
                dy = y - (entry(summaries, row, 2) if far else entry(points, row, 2))
                affinity = 1 / fused(dx, dx, fused(dy, dy, fused(sign * dt, dt, 1)))
                weighted = affinity * (size if far else 1)
                total += weighted
                weighted *= affinity
                along_t = fused(weighted, dt, along_t)
                along_x, along_y = fused(weighted, dx, along_x), fused(weighted, dy, along_y)
            # On to the next sibling, of this cell or of the nearest ancestor that has one.
            while cell & 1:
                cell >>= 1
            cell += cell > 0
        store(sums, 0, 0, along_t)
        store(sums, 1, 0, along_x)
        store(sums, 2, 0, along_y)
        # Each point has met itself.
        store(sums, 3, 0, total - 1)
        for lane in range(lasts[leaf] - firsts[leaf]):
            for axis in range(4):
                out[order[firsts[leaf] + lane], axis] = sums[axis, lane]


@kernel
def attract(
    points: Floats,
    sign: float,
    graph: Adjacency,
    weights: Floats,
    first: int,
    last: int,
    out: Floats,
) -> None:
    """For these points: the sums of weight times affinity times difference, over the neighbors."""
    for point in range(first, last):
        along_t = along_x = along_y = 0.0
        for slot in range(graph.starts[point], graph.starts[point + 1]):
            other = graph.neighbors[slot]
            strength = weights[slot] / (1 + _square(sign, points, point, points, other))
            along_t += strength * (entry(points, point, 0) - entry(points, other, 0))
            along_x += strength * (entry(points, point, 1) - entry(points, other, 1))
            along_y += strength * (entry(points, point, 2) - entry(points, other, 2))
        out[point, 0], out[point, 1], out[point, 2] = along_t, along_x, along_y


def cells_of(points: Floats, shape: Shape) -> Cells:
    """Halve the points again and again, across the longest side of each part."""
    from scipy.spatial import KDTree

    levels = [np.array([0, len(points)])]
    while np.diff(bounds := levels[-1]).max() > LEAF:
        middles = bounds[:-1] + np.diff(bounds) // 2
        levels.append(np.sort(np.concatenate([bounds, middles])))
    firsts = np.concatenate([[0], *(bounds[:-1] for bounds in levels)])
    lasts = np.concatenate([[0], *(bounds[1:] for bounds in levels)])
    # The Poincaré disk keeps shapes, so its round cells are round in the hyperbolic plane too.
    places = points[:, 1:] / (1 + points[:, :1]) if shape.curvatures[0] < 0 else points
    # The k-d tree splits at the same medians.
    order = KDTree(places, leafsize=LEAF // 2).indices.astype(np.int64)
    return Cells(order, firsts, lasts, np.zeros((len(firsts), 4)))


def tsne_gradients(
    points: Floats,
    shape: Shape,
    cells: Cells,
    links: Adjacency,
    weights: Floats,
    exaggeration: float,
    run: Run,
) -> Floats:
    """The summed gradients of the divergence, times a quarter of the number of points."""
    size, leaves = len(points), len(cells.firsts) // 2
    sign = float(shape.model.signs[0])
    rows = points * shape.model.units if sign else np.column_stack([np.zeros(size), points])
    pulls, pushes = np.empty((size, 3)), np.empty((size, 4))
    summarize(rows, sign, cells)
    tasks = [
        partial(repel, rows, sign, cells, leaves + part.start, leaves + part.stop, pushes)
        for part in blocks(leaves, _LEAVES_PER_TASK)
    ]
    tasks += [
        partial(attract, rows, sign, links, weights, part.start, part.stop, pulls)
        for part in blocks(size, _POINTS_PER_TASK)
    ]
    run.map(lambda task: task(), tasks)
    sums: Floats = pulls - pushes[:, :3] * (size / pushes[:, 3].sum() / exaggeration)
    if not sign:
        return sums[:, 1:].copy()
    # The part that leaves the space, which `add_gradients` would have summed pair by pair.
    sums[:, 0] += (sums * points) @ [1, sign, sign]
    return sums
