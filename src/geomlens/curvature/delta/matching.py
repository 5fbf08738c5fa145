"""Kernels of the exact search for Gromov's delta, after Borassi, Coudert, Crescenzi and Marino.

Each pair xy is matched with the earlier pairs vw, which are no shorter. Their gap is d(x, y) +
d(v, w) minus the larger of the other two sums. Below, a and b are the distances from x and from y.

A gap is at most the length of the shorter pair. It is that long only if this pair lies on shortest
paths between the ends of the other, and odd only if the other is longer. So with hops, xy is also
matched with all points that lie between x and y, and the search ends one hop sooner for an odd gap.
In a small world, that hop holds nearly all of the pairs.
"""

from typing import NamedTuple

import numpy as np

from geomlens.core.arrays import Indices, Offsets
from geomlens.core.bits import WORD, lowest_bit
from geomlens.core.kernel import inlined_kernel, kernel
from geomlens.curvature.delta.pairs import SortedPairs
from geomlens.paths.all_distances import Table
from geomlens.paths.bit_masks import bit_count, bits_where

#: The lanes take turns, with some consecutive pairs each.
LANES = 16
_PAIRS_PER_TURN = 64

# Sets of points, for one pair xy. Both v and w must be FIT, or both BETWEEN. One of them must be
# OUTER, that is far from the center for its distance from x and y, and one of an earlier pair NEAR.
_FIT, _BETWEEN, _OUTER, _NEAR = range(4)


class Stint(NamedTuple):
    """A lane's next pair, the least gap worth finding, how much better the next must be, a cap."""

    rank: int
    need: float
    step: float
    most_work: float


class Scratch(NamedTuple):
    """`reach` is that of the pairs so far. Bit k of a point's `flags` puts it in ``sets[k]``."""

    reach: Table
    flags: Table
    sets: Offsets
    listed: Indices
    witness: Offsets


def first_ranks(first: int) -> list[int]:
    """Where each lane starts, in a search from this rank on."""
    turn = first // _PAIRS_PER_TURN
    return [max(first, (turn + lane) * _PAIRS_PER_TURN) for lane in range(LANES)]


def search_lane(pairs: SortedPairs, stint: Stint) -> tuple[int, float, tuple[int, ...], float]:
    """The lane's next pair, the widest gap found with its points (or 0), and the work done."""
    words = -(-len(pairs.table) // WORD)
    scratch = Scratch(
        reach=pairs.reach * (pairs.debut < stint.rank),
        flags=np.zeros(words * WORD, np.uint8),
        sets=np.empty((4, words), np.int64),
        listed=np.empty(len(pairs.table), np.uint32),
        witness=np.zeros(4, np.int64),
    )
    rank, gap, work = _search(pairs, stint, pairs.table.dtype.kind == "i", scratch)
    return rank, gap, tuple(scratch.witness.tolist()), work


@kernel
def _search(
    pairs: SortedPairs, stint: Stint, hops: bool, scratch: Scratch
) -> tuple[int, float, float]:
    table, ends, all_apart, starts, mates, ranks, _, reach, center = pairs
    sets, listed, witness = scratch.sets, scratch.listed, scratch.witness
    rank = stint.rank
    need = stint.need
    best = work = 0.0
    while rank < len(ends) and all_apart[rank] >= need and work < stint.most_work:
        x, y = ends[rank, 0], ends[rank, 1]
        from_x, from_y, apart = table[x], table[y], all_apart[rank]
        _flag_points(from_x, from_y, table[center], apart, need, hops, scratch)
        work += 200 + len(table) * table.itemsize / 14
        for kind in range(_BETWEEN + 1 if hops else _FIT + 1):
            members = outer = near = 0
            for word in range(sets.shape[1]):
                members += bit_count(sets[kind, word])
                outer += bit_count(sets[kind, word] & sets[_OUTER, word])
                near += bit_count(sets[kind, word] & sets[_NEAR, word])
            leading = _NEAR if kind == _FIT and near < outer else _OUTER
            is_listed = False
            for word in range(sets.shape[1] if outer else 0):
                while sets[kind, word] & sets[leading, word]:
                    v = WORD * word + lowest_bit(sets[kind, word] & sets[leading, word])
                    sets[kind, word] ^= 1 << (v % WORD)
                    from_v, a, b = table[v], from_x[v], from_y[v]
                    widest, partner = -np.inf, np.uint32(0)
                    slot = starts[v] + members
                    by_mates = kind == _FIT and (slot >= starts[v + 1] or ranks[slot] >= rank)
                    if by_mates:
                        slot = starts[v]
                        while slot < starts[v + 1] and ranks[slot] < rank:
                            w = np.uint32(mates[slot])
                            cross = max(a + from_y[w], b + from_x[w])
                            # The pair's own distance lies far away in memory.
                            if apart + reach[v] - cross >= need:
                                gap = apart + all_apart[ranks[slot]] - cross
                                if gap > widest:
                                    widest, partner = gap, w
                            slot += 1
                        work += 20 + 2 * (slot - starts[v])
                    else:
                        if not is_listed:
                            members = _list_bits(sets[kind], listed)
                            is_listed = True
                        for place in range(members):
                            w = listed[place]
                            gap = apart + from_v[w] - max(a + from_y[w], b + from_x[w])
                            if gap > widest:
                                widest, partner = gap, w
                    if widest >= need:
                        witness[0], witness[1], witness[2], witness[3] = x, y, v, partner
                        best = widest
                        need = widest + stint.step
                    if not by_mates:
                        # No point near v has a much wider gap than v has.
                        work += 40 + 5 * members
                        kept = 0
                        for place in range(members):
                            w = listed[kept] = listed[place]
                            stays = widest + from_v[w] + max(a - from_x[w], b - from_y[w]) >= need
                            sets[kind, w // WORD] &= ~(np.int64(not stays) << (w % WORD))
                            kept += stays
                        members = kept
        following = rank + 1
        if following % _PAIRS_PER_TURN == 0:
            following += (LANES - 1) * _PAIRS_PER_TURN
        for passed in range(rank, min(following, len(ends))):
            for side in range(2):
                scratch.reach[ends[passed, side]] = reach[ends[passed, side]]
        rank = following
    return rank, best, work


@kernel
def _flag_points(
    from_x: Table,
    from_y: Table,
    from_center: Table,
    apart: float,
    need: float,
    hops: bool,
    scratch: Scratch,
) -> None:
    """Each test is a bound on the gap that the triangle inequality gives for any partner of v."""
    reach, flags, sets = scratch.reach, scratch.flags, scratch.sets
    # Sums keep the table's type, so that a vector instruction takes as many as it can.
    narrow = from_x.dtype.type
    half = narrow(np.ceil(need / 2) if hops else need / 2)
    spare = narrow(apart - need)
    spare_of_one = narrow(spare - half)
    spare_of_both = narrow(spare - need)
    for v in range(len(from_x)):
        a, b = from_x[v], from_y[v]
        near = a if a < b else b
        far = b if a < b else a
        both = narrow(a + b)
        fit = (
            (near >= half)
            & (narrow(far - near) <= spare)
            & (narrow(far - reach[v]) <= spare_of_one)
            & (narrow(both - reach[v] - reach[v]) <= spare_of_both)
        )
        flags[v] = (
            fit << _FIT
            | ((near >= half) & (both == apart)) << _BETWEEN
            | (narrow(both - from_center[v] - from_center[v]) <= spare) << _OUTER
            | (narrow(both - reach[v]) <= spare) << _NEAR
        )
    for word in range(sets.shape[1]):
        for kind in range(4):
            sets[kind, word] = bits_where(flags, WORD * word, 1 << kind)


@inlined_kernel
def _list_bits(words: Offsets, listed: Indices) -> int:
    count = 0
    for word in range(len(words)):
        bits = words[word]
        while bits:
            listed[count] = WORD * word + lowest_bit(bits)
            bits ^= 1 << lowest_bit(bits)
            count += 1
    return count
