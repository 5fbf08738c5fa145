"""Kernels of the exact search for Gromov's delta, after Borassi, Coudert, Crescenzi and Marino.

Pairs come in order of falling distance, and each is matched with earlier ones. For two pairs xy and
vw, the gap is d(x, y) + d(v, w) minus the larger of the other two sums.
"""

from typing import NamedTuple

import numpy as np

from geomlens.core.arrays import Flags, Floats, Indices, Offsets
from geomlens.core.data import Adjacency
from geomlens.core.kernel import kernel
from geomlens.paths.all_distances import Table

#: Lane k takes the pairs k, k + 16, and so on.
LANES = 16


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


class Stint(NamedTuple):
    """A lane's next pair, the least gap worth finding, how much better the next must be, a cap."""

    rank: int
    need: float
    step: float
    most_work: float


def list_pairs(table: Table, ends: Indices, center: int) -> SortedPairs:
    apart = table[ends[:, 0], ends[:, 1]]
    order = np.argsort(-apart, kind="stable")
    ends, apart = ends[order], apart[order]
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
            mates[free[point]], ranks[free[point]] = ends[rank, 1 - side], rank
            free[point] += 1


@kernel
def mark_dead_ends(
    graph: Adjacency, steps: Table, table: Table, first: int, last: int, dead_end: Flags
) -> None:
    """Clear ``dead_end[x, y]`` where a shortest path from y goes on past x, by one of `steps`.

    Moving x on along that path never narrows a gap, so only pairs of dead ends need a search.
    """
    for node in range(first, last):
        here, flags = table[node], dead_end[node]
        for slot in range(graph.starts[node], graph.starts[node + 1]):
            there, step = table[graph.neighbors[slot]], steps[graph.edges[slot]]
            for other in range(len(here)):
                flags[other] &= there[other] - here[other] < step


def search_lane(pairs: SortedPairs, stint: Stint) -> tuple[int, float, tuple[int, ...], float]:
    """The lane's next pair, the widest gap found with its points (or 0), and the work done."""
    points = len(pairs.table)
    fit = np.zeros(points + -points % 8, np.bool_)
    bar, witness = np.array([stint.need], pairs.table.dtype), np.zeros(4, np.int64)
    rank, gap, work = _search(pairs, stint, bar, fit, fit.view(np.int64), witness)
    return rank, float(gap), tuple(witness.tolist()), work


@kernel
def _search(
    pairs: SortedPairs, stint: Stint, bar: Floats, fit: Flags, eights: Offsets, witness: Offsets
) -> tuple[int, float, float]:
    """`bar` holds the least gap worth finding, in the table's type so that tests vectorize."""
    table, ends, all_apart, starts, mates, ranks, debut, reach, center = pairs
    listed, from_center = np.empty(len(fit) + 1, np.uint32), table[center]
    rank, best, work = stint.rank, 0.0, 0.0
    while rank < len(ends) and all_apart[rank] >= bar[0] and work < stint.most_work:
        from_x, from_y, apart = table[ends[rank, 0]], table[ends[rank, 1]], all_apart[rank]
        need, now = bar[0], np.int32(rank)
        # Each test is a bound on the gap that the triangle inequality gives for any mate of v.
        for v in range(len(from_x)):
            a, b = from_x[v], from_y[v]
            near, far = (a if a < b else b), (b if a < b else a)
            spare = reach[v] + apart - far
            fit[v] = (
                (debut[v] < now)
                & (near + near >= need)
                & (apart - far + near >= need)
                & (spare + spare >= need + need + need)
                & (spare + reach[v] - near >= need + need)
            )
        count = 0
        for eight in range(len(eights)):
            if eights[eight]:
                for v in range(8 * eight, 8 * eight + 8):
                    listed[count] = v
                    count += fit[np.uint32(v)]
        work += 200 + len(from_x) + 4 * count
        for place in range(count):
            v = listed[place]
            a, b, from_v = from_x[v], from_y[v], table[v]
            # One point of the other pair must be this far from the center.
            if apart + from_center[v] + from_center[v] - a - b < need:
                continue
            widest, partner = need - need, np.uint32(0)
            if count < starts[v + 1] - starts[v]:
                work += 20 + 2 * count
                for other in range(count):
                    w = listed[other]
                    gap = apart + from_v[w] - max(a + from_y[w], b + from_x[w])
                    if gap > widest and gap >= need:
                        widest, partner = gap, w
            else:
                slot = starts[v]
                while slot < starts[v + 1] and ranks[slot] < rank:
                    w, slot = np.uint32(mates[slot]), slot + 1
                    gap = apart + all_apart[ranks[slot - 1]] - max(a + from_y[w], b + from_x[w])
                    if gap > widest and gap >= need:
                        widest, partner = gap, w
                work += 20 + 3 * (slot - starts[v])
            if widest >= need:
                witness[0], witness[1] = ends[rank, 0], ends[rank, 1]
                witness[2], witness[3], best = v, partner, widest
                bar[0] = widest + stint.step
                need = bar[0]
        rank += LANES
    return rank, best, work
