"""Neighbor joining, exact, without looking at most pairs.

Each step joins the pair with the least ``d[i, j] - u[i] - u[j]``, where u is a row's sum over two
less than the number of rows. A row remembers the least ``d[i, j] - u[j]`` of its last scan. That
can since have fallen by no more than the largest rises of u, so most rows are ruled out unseen.
"""

from typing import NamedTuple

import numpy as np

from geomlens.core.arrays import Floats, Indices
from geomlens.core.kernel import kernel
from geomlens.distances.tree_paths import NO_PARENT, Branches
from geomlens.runtime.run import Run

_JOINS_PER_CALL = 32


class _Rows(NamedTuple):
    """The subtrees that are not yet joined, in the leading rows of each array."""

    matrix: Floats
    sums: Floats
    floors: Floats
    nodes: Indices


def neighbor_joining(matrix: Floats, run: Run) -> Branches | None:
    """The binary tree, with negative lengths set to zero, or None if the time runs out."""
    points = len(matrix)
    tree = Branches(np.full(2 * points - 1, NO_PARENT, np.int32), np.zeros(2 * points - 1))
    nodes = np.arange(points, dtype=np.int32)
    rows = _Rows(matrix.copy(order="C"), matrix.sum(axis=1), np.full(points, -np.inf), nodes)
    with run.task("Joining neighbors") as update:
        for count in range(points, 2, -_JOINS_PER_CALL):
            if run.expired:
                return None
            _join(rows, count, max(count - _JOINS_PER_CALL, 2), tree)
            update(1 - (count / points) ** 2)
    tree.parents[nodes[:2]], tree.lengths[nodes[:2]] = 2 * points - 2, rows.matrix[0, 1] / 2
    return Branches(tree.parents, tree.lengths.clip(0.0))


@kernel
def _join(rows: _Rows, first_count: int, last_count: int, tree: Branches) -> None:
    """Join pairs until `last_count` rows are left."""
    matrix, sums, floors, nodes = rows
    u = np.empty(first_count)
    for count in range(first_count, last_count, -1):
        for row in range(count):
            u[row] = sums[row] / (count - 2)
        low, high = _closest_pair(matrix, u[:count], floors)
        apart, joined, last = matrix[low, high], 2 * len(matrix) - count, count - 1
        tree.parents[nodes[low]] = tree.parents[nodes[high]] = joined
        tree.lengths[nodes[low]] = (apart + u[low] - u[high]) / 2
        tree.lengths[nodes[high]] = (apart + u[high] - u[low]) / 2
        total, rise = 0.0, -np.inf
        for row in range(count):
            if row != low and row != high:
                distance = (matrix[low, row] + matrix[high, row] - apart) / 2
                sums[row] -= distance + apart
                matrix[low, row] = matrix[row, low] = distance
                total += distance
                rise = max(rise, sums[row] / max(count - 3, 1) - u[row])
        for row in range(count):
            floors[row] -= rise
        # The old rows' floors need not cover the new one, since its own scan does.
        sums[low], floors[low], nodes[low] = total, -np.inf, joined
        for row in range(last):
            matrix[high, row] = matrix[row, high] = matrix[last, row] if row != high else 0.0
        sums[high], floors[high], nodes[high] = sums[last], floors[last], nodes[last]


@kernel
def _closest_pair(matrix: Floats, u: Floats, floors: Floats) -> tuple[int, int]:
    likeliest, least = 0, np.inf
    for row in range(len(u)):
        if -np.inf < floors[row] - u[row] < least:
            likeliest, least = row, floors[row] - u[row]
    best, first, second = np.inf, 0, 1
    # Starting with the likeliest row rules out the most others.
    for turn in range(-1, len(u)):
        row = likeliest if turn < 0 else turn
        if floors[row] - u[row] >= best:
            continue
        entries, floor, partner = matrix[row], np.inf, 0
        for column in range(len(u)):
            if entries[column] - u[column] < floor and column != row:
                floor, partner = entries[column] - u[column], column
        floors[row] = floor
        if floor - u[row] < best:
            best, first, second = floor - u[row], row, partner
    return min(first, second), max(first, second)
