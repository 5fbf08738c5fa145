"""Cuts from halving sums of rows, which close most of the linear program's gap.

A clustering's errors are whole numbers. If some rows together say that the sum of a·e is at least
an odd number k, then the sum of ⌈a/2⌉·e is at least (k + 1) / 2. This cut is violated by half of
what is left of 1 after the rows' slack, and after the errors of the pairs whose a is odd.

So the search is Gaussian elimination modulo 2 on the pairs that have an error. See Koster, Zymolka
and Kutschka, "Algorithms to Separate {0, 1/2}-Chvátal-Gomory Cuts", Algorithmica 55 (2009).
"""

from typing import NamedTuple

import numpy as np

from geomlens.clustering.relaxation.conflicts import Conflicts, with_room
from geomlens.core.arrays import Flags, Floats, Indices, Offsets
from geomlens.core.kernel import inlined_kernel, kernel
from geomlens.solver.rows import Rows

# A sum is given up once it has lost this much of 1.
_MOST_LOSS = 0.95
# A sum holds at most this many rows, and this many odd pairs.
_WIDTH = 32
# Smaller errors are lost, and not eliminated.
_LEAST_ERROR = 0.02
# Large errors are eliminated first, give or take this much, so that each search finds other cuts.
_SHUFFLE = 0.4
# In the choice of a pivot, each entry and each odd pair count as this much loss.
_LOSS_PER_ENTRY, _LOSS_PER_ODD_PAIR = 0.002, 0.02
_MOST_CUTS = 1000
_NONE_LEFT = 2**31 - 1


class _Sets(NamedTuple):
    """Set s is ``members[s, :sizes[s]]``, in rising order."""

    members: Indices
    sizes: Indices


class _Sums(NamedTuple):
    """Sums of `rows`, each with its `odd_pairs` by their place in the order of elimination.

    Sums with the same first odd pair form a list, from `first` by `following`. -1 closes a list.
    """

    rows: _Sets
    odd_pairs: _Sets
    odd_need: Flags
    loss: Floats
    entries: Floats
    first: Indices
    following: Indices


def half_cuts(rows: Rows, needs: Floats, errors: Floats, seed: int) -> Conflicts:
    """Cuts that the `errors` violate. The errors of each row must sum to its entry of `needs`."""
    order = np.flatnonzero(errors > _LEAST_ERROR)
    order = order[
        np.argsort(_SHUFFLE * np.random.default_rng(seed).random(len(order)) - errors[order])
    ]
    places = np.full(len(errors), -1, np.int32)
    places[order] = np.arange(len(order))
    count = len(needs)
    sums = _Sums(
        rows=_Sets(np.empty((count, _WIDTH), np.int32), np.ones(count, np.int32)),
        odd_pairs=_Sets(np.empty((count, _WIDTH), np.int32), np.zeros(count, np.int32)),
        odd_need=needs % 2 == 1,
        loss=np.zeros(count),
        entries=np.diff(rows.starts).astype(np.float64),
        first=np.full(len(order), -1, np.int32),
        following=np.empty(count, np.int32),
    )
    _start(sums, rows, needs, errors, places)
    violations = _eliminate(sums, errors[order])
    found = np.flatnonzero(violations)
    deepest = found[np.argsort(-violations[found] / np.sqrt(sums.entries[found]))[:_MOST_CUTS]]
    return _halved(sums.rows, deepest, rows, needs, len(errors))


@kernel
def _start(sums: _Sums, rows: Rows, needs: Floats, errors: Floats, places: Indices) -> None:
    """Make each row that is nearly tight a sum of its own."""
    _, starts, columns = rows
    odd, sizes = sums.odd_pairs
    for row in range(len(needs)):
        slack, lost, size, times = -needs[row], 0.0, 0, 0
        for entry in range(starts[row], starts[row + 1]):
            pair = columns[entry]
            slack += errors[pair]
            times += 1
            if entry + 1 < starts[row + 1] and columns[entry + 1] == pair:
                continue
            if times % 2 and places[pair] >= 0 and size < _WIDTH:
                hole = size
                while hole and odd[row, hole - 1] > places[pair]:
                    odd[row, hole] = odd[row, hole - 1]
                    hole -= 1
                odd[row, hole] = places[pair]
                size += 1
            elif times % 2:
                lost += errors[pair]
            times = 0
        sums.loss[row] = max(slack, 0.0) + lost
        if size > 1 and sums.loss[row] < _MOST_LOSS / 2:
            sums.rows.members[row, 0], sizes[row] = row, size
            _file(sums, row)


@kernel
def _eliminate(sums: _Sums, errors: Floats) -> Floats:
    """Add rows to each other, and return twice the violation of each sum that has become a cut."""
    rows, odd, odd_need, loss, entries, first, following = sums
    violations, scratch = np.zeros(len(loss)), np.empty(2 * _WIDTH, np.int32)
    for place in range(len(errors)):
        pivot, least, row = -1, np.inf, int(np.int64(first[place]))
        while row >= 0:
            burden = (
                loss[row] + _LOSS_PER_ENTRY * entries[row] + _LOSS_PER_ODD_PAIR * odd.sizes[row]
            )
            if burden < least:
                pivot, least = row, burden
            row = int(np.int64(following[row]))
        onward = int(np.int64(first[place]))
        while onward >= 0:
            row, onward = onward, int(np.int64(following[onward]))
            if row == pivot or loss[row] + loss[pivot] >= _MOST_LOSS:
                continue
            if not (_toggle(odd, row, pivot, scratch) and _toggle(rows, row, pivot, scratch)):
                continue
            loss[row] += loss[pivot]
            entries[row] += entries[pivot]
            odd_need[row] ^= odd_need[pivot]
            whole_loss = loss[row]
            for entry in range(odd.sizes[row]):
                whole_loss += errors[odd.members[row, entry]]
            if odd_need[row] and whole_loss < _MOST_LOSS:
                violations[row] = 1 - whole_loss
            elif odd.sizes[row]:
                _file(sums, row)
        # The pivot goes on with this pair left odd.
        if pivot >= 0 and odd.sizes[pivot] > 1 and loss[pivot] + errors[place] < _MOST_LOSS:
            loss[pivot] += errors[place]
            odd.sizes[pivot] -= 1
            for entry in range(odd.sizes[pivot]):
                odd.members[pivot, entry] = odd.members[pivot, entry + 1]
            _file(sums, pivot)
    return violations


@inlined_kernel
def _file(sums: _Sums, row: int) -> None:
    place = sums.odd_pairs.members[row, 0]
    sums.following[row], sums.first[place] = sums.first[place], row


@inlined_kernel
def _toggle(sets: _Sets, changed: int, other: int, scratch: Indices) -> bool:
    """Make a set its symmetric difference with another, unless that would be too large."""
    members, sizes = sets
    left = right = size = 0
    while left < sizes[changed] or right < sizes[other]:
        one = members[changed, left] if left < sizes[changed] else _NONE_LEFT
        another = members[other, right] if right < sizes[other] else _NONE_LEFT
        scratch[size] = min(one, another)
        size += one != another
        left += one <= another
        right += another <= one
    if size > _WIDTH:
        return False
    for entry in range(size):
        members[changed, entry] = scratch[entry]
    sizes[changed] = size
    return True


@kernel
def _halved(sets: _Sets, chosen: Offsets, rows: Rows, needs: Floats, pairs: int) -> Conflicts:
    """The cut of each chosen set of rows, which is valid whatever the set is."""
    codes, sizes = np.empty(len(chosen), np.int64), np.empty(len(chosen), np.int32)
    columns, times, entries = np.empty(pairs, np.int32), np.zeros(pairs, np.int32), 0
    for cut in range(len(chosen)):
        members = sets.members[chosen[cut], : sets.sizes[chosen[cut]]]
        need, first = 0, entries
        for row in members:
            need += int(needs[row])
            for pair in rows.columns[rows.starts[row] : rows.starts[row + 1]]:
                times[pair] += 1
        for row in members:
            for pair in rows.columns[rows.starts[row] : rows.starts[row + 1]]:
                repeats, times[pair] = (times[pair] + 1) // 2, 0
                if entries + repeats > len(columns):
                    columns = with_room(columns, entries + repeats)
                for _ in range(repeats):
                    columns[entries] = pair
                    entries += 1
        codes[cut], sizes[cut] = -((need + 1) // 2), entries - first
    return Conflicts(codes, sizes, columns[:entries].copy())
