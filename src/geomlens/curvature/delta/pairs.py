"""The pairs of points that the exact search for Gromov's delta goes through, longest first."""

from typing import NamedTuple

import numpy as np

from geomlens.core.arrays import Indices, Offsets
from geomlens.core.bits import WORD, lowest_bit
from geomlens.core.data import Adjacency
from geomlens.core.kernel import kernel
from geomlens.paths.all_distances import Table
from geomlens.paths.bit_masks import bits_where


class Metric(NamedTuple):
    """A `table` of distances, and the `links` of its graph if it has one.

    A distance that grows by ``steps[edge]`` along an edge has grown by the edge's whole length.
    """

    table: Table
    links: Adjacency
    steps: Table


class SortedPairs(NamedTuple):
    """A metric's `table`, and pairs of its points by falling distance.

    Point v is in the pairs ``ranks[starts[v]:starts[v + 1]]``, with these `mates`. The first of
    them has the rank ``debut[v]`` and the distance ``reach[v]``. The `center` may be any point.
    """

    table: Table
    ends: Indices
    apart: Table
    starts: Offsets
    mates: Indices
    ranks: Indices
    debut: Indices
    reach: Table
    center: int


def far_apart(metric: Metric, points: Indices, least: float, below: float) -> Indices:
    """The pairs of these points with earlier ones, from `least` to `below` apart, that matter.

    A pair does not if its shortest path goes on past either end, since moving that end on never
    narrows a gap.
    """
    size = len(metric.table)
    found = np.empty((int(points.sum(dtype=np.int64)), 2), np.int32)
    span = np.array([least, below], metric.table.dtype)
    count = _find_far_apart(metric, points, span, np.zeros(size + WORD, np.bool_), found)
    # The search then reads an earlier point's row once for all of these points.
    return found.take(np.argsort(found[:count, 1], kind="stable"), axis=0)


@kernel
def _find_far_apart(
    metric: Metric, points: Indices, span: Table, within: Table, found: Indices
) -> int:
    table, (starts, neighbors, edges), steps = metric
    least, below = span[0], span[1]
    count = 0
    for x in points:
        from_x = table[x]
        for y in range(x):
            within[y] = (from_x[y] >= least) & (from_x[y] < below)
        for first in range(0, x, WORD):
            bits = bits_where(within, first, 1)
            while bits:
                y = first + lowest_bit(bits)
                bits ^= 1 << (y - first)
                kept = y < x
                slot = starts[y]
                while kept and slot < starts[y + 1]:
                    kept = from_x[neighbors[slot]] - from_x[y] < steps[edges[slot]]
                    slot += 1
                slot = starts[x]
                while kept and slot < starts[x + 1]:
                    kept = table[neighbors[slot], y] - from_x[y] < steps[edges[slot]]
                    slot += 1
                if kept:
                    found[count, 0] = x
                    found[count, 1] = y
                    count += 1
    return count


def longest_first(table: Table, ends: Indices) -> Indices:
    ordered: Indices = ends.take(np.argsort(-table[ends[:, 0], ends[:, 1]], kind="stable"), axis=0)
    return ordered


def list_pairs(table: Table, ends: Indices, center: int) -> SortedPairs:
    """File pairs that are in order under their points."""
    apart = table[ends[:, 0], ends[:, 1]]
    starts = np.append(0, np.bincount(ends.ravel(), minlength=len(table)).cumsum())
    mates, ranks = np.zeros((2, ends.size + 1), np.int32)
    _file_mates(ends, starts.copy(), mates, ranks)
    firsts = ranks[starts[:-1]]
    debut = np.where(np.diff(starts) > 0, firsts, len(ends)).astype(np.int32)
    return SortedPairs(table, ends, apart, starts, mates, ranks, debut, apart[firsts], center)


@kernel
def _file_mates(ends: Indices, free: Offsets, mates: Indices, ranks: Indices) -> None:
    for rank in range(len(ends)):
        for side in range(2):
            point = ends[rank, side]
            mates[free[point]] = ends[rank, 1 - side]
            ranks[free[point]] = rank
            free[point] += 1
