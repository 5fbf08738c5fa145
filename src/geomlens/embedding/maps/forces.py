"""Kernels for the forces of t-SNE on a plane, a sphere or a hyperbolic plane.

A point is a row (t, x, y), in units of the kernel's width. The squared chord between two points
is ``dx² + dy² + sign * dt²``, and their affinity is 1 / (1 + chord²). That is one quadratic form in
all three geometries, so a cell of far points acts like its mean, as in Barnes and Hut's method.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from geomlens.core.arrays import Floats, Indices, Offsets, Singles
from geomlens.core.data import Adjacency
from geomlens.core.kernel import inlined_kernel, kernel
from geomlens.core.lanes import entry, every_lane, fused, loader, store

LEAF = 16
_load = loader(LEAF)
# A cell is far from a leaf beyond these multiples of their root-mean-square radii.
_CELL_RADII, _LEAF_RADII = 3.0, 2.0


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
    for cell in range(len(firsts) - 1, 0, -1):
        leaf, size = 2 * cell >= len(firsts), lasts[cell] - firsts[cell]
        for axis in range(4):
            summaries[cell, axis] = 0.0
        for part in range(size if leaf else 2):
            source, row = (
                (points, order[firsts[cell] + part]) if leaf else (summaries, 2 * cell + part)
            )
            share = 1 / size if leaf else (lasts[row] - firsts[row]) / size
            for axis in range(3):
                summaries[cell, axis] += share * source[row, axis]
        for part in range(size if leaf else 2):
            source, row = (
                (points, order[firsts[cell] + part]) if leaf else (summaries, 2 * cell + part)
            )
            share = 1 / size if leaf else (lasts[row] - firsts[row]) / size
            spread = _square(sign, source, row, summaries, cell) + (0.0 if leaf else source[row, 3])
            summaries[cell, 3] += share * spread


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


class Springs(NamedTuple):
    """Each point's `distances` to some `pivots`, a row for each, and the springs' `stiffness`."""

    pivots: Indices
    distances: Singles
    stiffness: float


@kernel
def attract(
    points: Floats,
    sign: float,
    radius: float,
    graph: Adjacency,
    weights: Floats,
    springs: Springs,
    first: int,
    last: int,
    out: Floats,
) -> None:
    """For these points: the pulls of the springs, and of neighbors with these `weights`."""
    for point in range(first, last):
        along_t = along_x = along_y = 0.0
        degree = graph.starts[point + 1] - graph.starts[point]
        for turn in range(degree + len(springs.pivots)):
            slot = graph.starts[point] + turn
            near = turn < degree
            other: Any = np.int64(graph.neighbors[slot] if near else springs.pivots[turn - degree])
            square = _square(sign, points, point, points, other)
            if near:
                strength = weights[slot] / (1 + square)
            else:
                sine = math.sqrt(abs(square)) / (2 * radius)
                half = (
                    sine
                    if sign == 0
                    else math.asinh(sine)
                    if sign < 0
                    else math.asin(min(sine, 1.0))
                )
                error = 2 * radius * half - springs.distances[turn - degree, point]
                # The difference of coordinates has a tangent part of this length.
                tangent = 2 * radius * sine * math.sqrt(max(1 - sign * sine * sine, 1e-4))
                strength = springs.stiffness * error / tangent
                strength = strength if abs(strength) < math.inf else 0.0
            along_t += strength * (entry(points, other, 0) - entry(points, point, 0))
            along_x += strength * (entry(points, other, 1) - entry(points, point, 1))
            along_y += strength * (entry(points, other, 2) - entry(points, point, 2))
        out[point, 0], out[point, 1], out[point, 2] = along_t, along_x, along_y
