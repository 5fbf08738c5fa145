"""Neighbor joining, exact, without looking at most pairs.

Each step joins the pair with the least ``d[i, j] - u[i] - u[j]``, where u is a row's sum over two
less than the number of rows. A row remembers the least ``d[i, j] - u[j]`` of its last scan. That
can since have fallen by no more than the largest rises of u, so most rows are ruled out unseen.

A pair's distance is kept only in the row of its younger subtree. So a join writes one row and no
column, which would miss the cache at every entry.
"""

from typing import NamedTuple

import numpy as np

from geomlens.core.arrays import Floats, Indices
from geomlens.core.kernel import kernel
from geomlens.core.lanes import at_most, entry, every_lane, loader, store, where
from geomlens.distances.tree_paths import NO_PARENT, Branches
from geomlens.runtime.run import Run

_JOINS_PER_CALL = 32
_LANES = 16
_load = loader(_LANES)
# The matrix is packed again when this share of its rows is left.
_LEAST_IN_USE = 0.7
_U, _AGE = range(2)


class _Rows(NamedTuple):
    """The subtrees that are not yet joined. A row without one has the node -1.

    `columns` holds each one's u and its node again, which is its age, as rows that a scan loads.
    """

    matrix: Floats
    sums: Floats
    floors: Floats
    nodes: Indices
    columns: Floats


def neighbor_joining(matrix: Floats, run: Run) -> Branches | None:
    """The binary tree, with negative lengths set to zero, or None if the time runs out."""
    points = len(matrix)
    tree = Branches(np.full(2 * points - 1, NO_PARENT, np.int32), np.zeros(2 * points - 1))
    nodes, space = np.arange(points, dtype=np.int32), np.empty(points * (points + _LANES))
    rows = _Rows(matrix, matrix.sum(axis=1), np.full(points, -np.inf), nodes, np.empty((2, 0)))
    rows = _packed(rows, space)
    with run.task("Joining neighbors") as update:
        for count in range(points, 2, -_JOINS_PER_CALL):
            if run.expired:
                return None
            if count < _LEAST_IN_USE * len(rows.nodes):
                rows = _packed(rows, space)
            _join(rows, count, max(count - _JOINS_PER_CALL, 2), tree)
            update(1 - (count / points) ** 2)
    older, younger = np.argsort(rows.nodes)[-2:]
    ends = rows.nodes[[older, younger]]
    tree.parents[ends], tree.lengths[ends] = 2 * points - 2, rows.matrix[younger, older] / 2
    return Branches(tree.parents, tree.lengths.clip(0.0))


def _packed(rows: _Rows, space: Floats) -> _Rows:
    """The rows that are in use, in `space`, which may hold the old ones."""
    kept = np.flatnonzero(rows.nodes >= 0)
    width = -(-len(kept) // _LANES) * _LANES
    matrix, columns = space[: len(kept) * width].reshape(-1, width), np.full((2, width), np.inf)
    padded = np.resize(kept, width)
    for row, old in enumerate(kept.tolist()):
        matrix[row] = rows.matrix[old].take(padded)
    columns[_AGE, : len(kept)] = rows.nodes[kept]
    return _Rows(matrix, rows.sums[kept], rows.floors[kept], rows.nodes[kept], columns)


@kernel
def _join(rows: _Rows, first_count: int, last_count: int, tree: Branches) -> None:
    """Join pairs until `last_count` subtrees are left."""
    matrix, sums, floors, nodes, columns = rows
    u, least, leaves = columns[_U], np.empty((1, _LANES)), (len(tree.parents) + 1) // 2
    for count in range(first_count, last_count, -1):
        for row in range(len(nodes)):
            u[row] = sums[row] / (count - 2)
        younger, older = _closest_pair(rows, leaves, least)
        apart, joined = matrix[younger, older], len(tree.parents) + 1 - count
        tree.parents[nodes[younger]] = tree.parents[nodes[older]] = joined
        tree.lengths[nodes[younger]] = (apart + u[younger] - u[older]) / 2
        tree.lengths[nodes[older]] = (apart + u[older] - u[younger]) / 2
        first_age, second_age, total, rise = nodes[younger], nodes[older], 0.0, -np.inf
        nodes[younger] = nodes[older] = -1
        # Among the leaves, both rows of a pair still hold its distance.
        first_age, second_age = max(first_age, leaves - 1), max(second_age, leaves - 1)
        for row in range(len(nodes)):
            if nodes[row] >= 0:
                first = (
                    entry(matrix, row, younger) if nodes[row] > first_age else matrix[younger, row]
                )
                second = (
                    entry(matrix, row, older) if nodes[row] > second_age else matrix[older, row]
                )
                matrix[younger, row] = distance = (first + second - apart) / 2
                sums[row] -= distance + apart
                total += distance
                rise = max(rise, sums[row] / max(count - 3, 1) - u[row])
        for row in range(len(nodes)):
            floors[row] -= rise
        sums[younger], floors[younger], nodes[younger] = total, -np.inf, joined
        columns[_AGE, younger], columns[_AGE, older], floors[older] = joined, np.inf, np.inf


@kernel
def _closest_pair(rows: _Rows, leaves: int, least: Floats) -> tuple[int, int]:
    """The rows of the pair to join, the younger first. `least` is room for one vector."""
    matrix, _, floors, nodes, columns = rows
    u, likeliest, bound = columns[_U], 0, np.inf
    for row in range(len(nodes)):
        if -np.inf < floors[row] - u[row] < bound:
            likeliest, bound = row, floors[row] - u[row]
    best, first = np.inf, 0
    # Starting with the likeliest row rules out the most others.
    for turn in range(-1, len(nodes)):
        row = likeliest if turn < 0 else turn
        if floors[row] - u[row] >= best or nodes[row] < 0:
            continue
        lows = every_lane(_load(columns, _U, 0), np.inf)
        # Leaves stay in order, so one has no older subtree to its right.
        for at in range(0, row if nodes[row] < leaves else len(nodes), _LANES):
            values = _load(matrix, row, at) - _load(columns, _U, at)
            lows = at_most(lows, where(_load(columns, _AGE, at) < nodes[row], values, np.inf))
        store(least, 0, 0, lows)
        floor = np.inf
        for lane in range(_LANES):
            floor = min(floor, least[0, lane])
        floors[row] = floor
        if floor - u[row] < best:
            best, first = floor - u[row], row
    second, value = 0, np.inf
    for column in range(len(nodes)):
        if 0 <= nodes[column] < nodes[first] and matrix[first, column] - u[column] < value:
            second, value = column, matrix[first, column] - u[column]
    return first, second
