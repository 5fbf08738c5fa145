"""Neighbor joining, exact, without looking at most pairs.

Each step joins the pair with the least ``d[i, j] - u[i] - u[j]``, where u is a row's sum over two
less than the number of rows. A row remembers the least ``d[i, j] - u[j]`` of its last scan. That
can since have fallen by no more than the largest rises of u, so most rows are ruled out unseen.

A pair's distance is kept only in the row of its younger subtree. So a join writes one new row and
no column, and the given matrix is neither changed nor copied.
"""

from typing import NamedTuple

import numpy as np

from geomlens.core.arrays import Floats, Indices
from geomlens.core.dot import sum_to
from geomlens.core.kernel import inlined_kernel, kernel
from geomlens.core.lanes import Lanes, as_bits, at_least, at_most, every_lane, loader, store, where
from geomlens.distances.tree_paths import NO_PARENT, Branches
from geomlens.runtime.run import Run

#: The new rows at their most, and the first matrix of the subtrees that are left.
BYTES_PER_PAIR = 5
_LANES = 16
_load = loader(_LANES)
_ENTRIES_PER_CALL = 2**27
# The subtrees get a smaller matrix when this share of them is left.
_LEAST_LEFT = 1 / 3
_SUM, _U, _FLOOR, _AGE = range(4)


class _Subtrees(NamedTuple):
    """Each subtree that is not yet joined has a column, and is the tree's node `nodes[column]`.

    One of age 0 has its row in the `matrix`. A later one has the row of `joined` whose entry in
    `owners` is its column. `columns` has each one's sum, u, floor and age, as rows that fill whole
    vectors. A column that is out of use has the sum -inf and the floor inf.
    """

    matrix: Floats
    joined: Floats
    owners: Indices
    rows: Indices
    nodes: Indices
    columns: Floats


def neighbor_joining(matrix: Floats, run: Run) -> Branches | None:
    """The binary tree, with negative lengths set to zero, or None if the time runs out."""
    points = len(matrix)
    tree = Branches(np.full(2 * points - 1, NO_PARENT, np.int32), np.zeros(2 * points - 1))
    nodes = np.arange(points, dtype=np.int32)
    with run.task("Joining neighbors") as update:
        while len(matrix) > 2:
            subtrees = _subtrees(matrix, nodes)
            left = max(int(_LEAST_LEFT * len(matrix)), 2)
            joins = max(_ENTRIES_PER_CALL // matrix.size, 8)
            for count in range(len(matrix), left, -joins):
                if run.expired:
                    return None
                _join(subtrees, count, max(count - joins, left), tree)
                update(1 - (count / points) ** 2)
            kept = np.flatnonzero(subtrees.columns[_SUM] > -np.inf).astype(np.int32)
            matrix = _among(subtrees, kept)
            nodes = nodes[kept]
            del subtrees
    tree.parents[nodes] = 2 * points - 2
    tree.lengths[nodes] = matrix[0, 1] / 2
    return Branches(tree.parents, tree.lengths.clip(0.0))


def _subtrees(matrix: Floats, nodes: Indices) -> _Subtrees:
    size = len(matrix)
    columns = np.zeros((4, -(-size // _LANES) * _LANES))
    columns[_SUM] = -np.inf
    columns[_SUM, :size] = matrix.sum(axis=1)
    columns[_FLOOR, :size] = -np.inf
    columns[_FLOOR, size:] = np.inf
    # Only the rows that get used take memory.
    joined = np.empty((size // 2, size))
    unset = np.full(size, -1, np.int32)
    return _Subtrees(matrix, joined, unset[: len(joined)].copy(), unset, nodes, columns)


@kernel
def _join(subtrees: _Subtrees, first_count: int, last_count: int, tree: Branches) -> None:
    """Join pairs until `last_count` subtrees are left."""
    matrix, joined, owners, rows, nodes, columns = subtrees
    sums, u, floors, ages = columns[_SUM], columns[_U], columns[_FLOOR], columns[_AGE]
    pair = np.zeros((2, len(sums)))
    spare = np.empty((1, _LANES))
    for count in range(first_count, last_count, -1):
        for at in range(0, len(sums), _LANES):
            store(columns, _U, at, _load(columns, _SUM, at) * (1 / (count - 2)))
        first = _closest_row(subtrees, spare)
        _whole_row(subtrees, first, pair[0])
        pair[0, first] = np.inf
        second = _least_column(pair, columns, spare)
        _whole_row(subtrees, second, pair[1])
        apart = pair[0, second]
        node = len(tree.parents) + 1 - count
        tree.parents[nodes[first]] = tree.parents[nodes[second]] = node
        tree.lengths[nodes[first]] = (apart + u[first] - u[second]) / 2
        tree.lengths[nodes[second]] = (apart + u[second] - u[first]) / 2
        for column in (first, second):
            sums[column] = -np.inf
            floors[column] = np.inf
            if rows[column] >= 0:
                owners[rows[column]] = -1
        rises = every_lane(_load(pair, 0, 0), -np.inf)
        for at in range(0, len(sums), _LANES):
            before = _load(columns, _SUM, at)
            distances = (_load(pair, 0, at) + _load(pair, 1, at) - apart) * 0.5
            distances = where(before > -np.inf, distances, 0.0)
            after = before - (distances + apart)
            store(pair, 0, at, distances)
            store(columns, _SUM, at, after)
            rises = at_least(rises, after * (1 / max(count - 3, 1)) - _load(columns, _U, at))
        rise = -_least(0.0 - rises, spare)
        for column in range(len(floors)):
            floors[column] -= rise
        row = 0
        while owners[row] >= 0:
            row += 1
        for column in range(len(matrix)):
            joined[row, column] = pair[0, column]
        owners[row] = first
        rows[first] = row
        nodes[first] = ages[first] = node
        sums[first] = sum_to(len(sums), pair[0])
        floors[first] = -np.inf


@kernel
def _closest_row(subtrees: _Subtrees, spare: Floats) -> int:
    """The younger subtree of the pair to join."""
    columns = subtrees.columns
    u, floors = columns[_U], columns[_FLOOR]
    # Starting with the likeliest row rules out the most others.
    first = _least_column(columns[_FLOOR:], columns, spare)
    best = _scan(subtrees, first, spare)
    for at in range(0, len(u), _LANES):
        if as_bits(_load(columns, _FLOOR, at) - _load(columns, _U, at) < best):
            for row in range(at, at + _LANES):
                if floors[row] - u[row] < best:
                    value = _scan(subtrees, row, spare)
                    first = row if value < best else first
                    best = min(best, value)
    return first


@kernel
def _scan(subtrees: _Subtrees, column: int, spare: Floats) -> float:
    """Renew a subtree's floor, and return its least criterion with an older one."""
    columns = subtrees.columns
    age = columns[_AGE, column]
    table = subtrees.joined if age else subtrees.matrix
    row = subtrees.rows[column] if age else column
    # Of the rows of the matrix, the earlier ones count as older.
    end = table.shape[1] if age else column
    age = max(age, 1.0)
    lows = every_lane(_load(columns, _U, 0), np.inf)
    for at in range(0, end - end % _LANES, _LANES):
        values = _load(table, row, at) - _load(columns, _U, at)
        lows = at_most(lows, where(_load(columns, _AGE, at) < age, values, np.inf))
    floor = _least(lows, spare)
    for at in range(end - end % _LANES, end):
        if columns[_AGE, at] < age:
            floor = min(floor, table[row, at] - columns[_U, at])
    columns[_FLOOR, column] = floor
    return float(floor - columns[_U, column])


@kernel
def _least_column(values: Floats, columns: Floats, spare: Floats) -> int:
    """Where the first row of `values`, less u, is least."""
    lows = every_lane(_load(values, 0, 0), np.inf)
    for at in range(0, values.shape[1], _LANES):
        lows = at_most(lows, _load(values, 0, at) - _load(columns, _U, at))
    least = _least(lows, spare)
    at = 0
    while as_bits(_load(values, 0, at) - _load(columns, _U, at) > least) == 2**_LANES - 1:
        at += _LANES
    while values[0, at] - columns[_U, at] > least:
        at += 1
    return at


@inlined_kernel
def _least(lanes: Lanes, spare: Floats) -> float:
    store(spare, 0, 0, lanes)
    least = np.inf
    for lane in range(_LANES):
        least = min(least, spare[0, lane])
    return least


@kernel
def _whole_row(subtrees: _Subtrees, column: int, out: Floats) -> None:
    """A subtree's distances to the others, with those that younger ones hold."""
    ages = subtrees.columns[_AGE]
    own = subtrees.joined[subtrees.rows[column]] if ages[column] else subtrees.matrix[column]
    for other in range(len(own)):
        out[other] = own[other]
    for row, other in enumerate(subtrees.owners):
        if other >= 0 and ages[other] > ages[column]:
            out[other] = subtrees.joined[row, column]
    out[column] = 0.0


@kernel
def _among(subtrees: _Subtrees, kept: Indices) -> Floats:
    matrix = np.empty((len(kept), len(kept)))
    whole = np.empty(len(subtrees.matrix))
    for row in range(len(kept)):
        _whole_row(subtrees, int(kept[row]), whole)
        for column in range(len(kept)):
            matrix[row, column] = whole[kept[column]]
    return matrix
