"""Cuts from odd numbers of conflicts, which close most of the linear program's gap.

A clustering's errors are whole numbers. If k conflicts hold a pair a times, the sum of a·e over all
pairs is at least k. For odd k, halve this and round up: the sum of ⌈a/2⌉·e is at least (k + 1) / 2.

Such a cut is violated if the conflicts are tight, and hold each pair that has an error an even
number of times. So take pairs as nodes, let a conflict link two of its pairs, and look for odd
cycles. See Caprara and Fischetti, "{0, 1/2}-Chvátal-Gomory Cuts" (1996).
"""

import numpy as np

from geomlens.clustering.relaxation.conflict_paths import (
    Frontiers,
    Links,
    links_of,
    new_frontiers,
    shortest_between,
    trace,
    wide,
)
from geomlens.clustering.relaxation.conflicts import Conflicts, with_room
from geomlens.core.arrays import Floats, Indices, Offsets
from geomlens.core.kernel import kernel
from geomlens.solver.rows import Rows

# A cycle of length d gives a cut that is violated by (1 - d) / 2.
_LONGEST_CYCLE = 0.9
# Each link counts this much longer, so that short cuts win, and this much more for each cut on it.
_HOP, _WEAR = 0.02, 0.1
_LEAST_ERROR = 0.1
_MOST_WORK = 2000


def odd_cycle_cuts(rows: Rows, errors: Floats, turn: int) -> tuple[Conflicts, int]:
    """Cuts that the `errors` violate, made of the conflicts among the `rows`, and the work."""
    first, second, lengths, owners = _links(rows, errors)
    pairs, ends = np.unique(np.append(first, second), return_inverse=True)
    first, second = ends.astype(np.int32).reshape(2, -1)
    # Each pair has two nodes, and each link changes sides. So a way to the other side is odd.
    tails, heads = np.append(2 * first, 2 * first + 1), np.append(2 * second + 1, 2 * second)
    lengths = np.tile(lengths, 2)
    links = links_of(2 * len(pairs), tails, heads, lengths, np.argsort(lengths, kind="stable"))
    order = np.random.default_rng(turn).permutation(len(pairs))
    return _cuts(links, owners, rows, order, len(errors), new_frontiers(links))


@kernel
def _links(rows: Rows, errors: Floats) -> tuple[Indices, Indices, Floats, Indices]:
    """Two pairs of a conflict, the length of their link, and that row.

    The length is the row's slack, and the errors of its other pairs, which may be left odd.
    """
    keys, starts, columns = rows
    first = []
    second = []
    lengths = []
    owners = []
    for row in range(len(keys)):
        if keys[row] < 0:
            continue
        total = 0.0
        for entry in range(starts[row], starts[row + 1]):
            total += errors[columns[entry]]
        for entry in range(starts[row], starts[row + 1]):
            one = columns[entry]
            if errors[one] < _LEAST_ERROR:
                continue
            for earlier in range(starts[row], entry):
                other = columns[earlier]
                length = max(total - 1, 0.0) + total - errors[one] - errors[other] + _HOP
                if errors[other] >= _LEAST_ERROR and length < _LONGEST_CYCLE / 2:
                    first.append(one)
                    second.append(other)
                    lengths.append(length)
                    owners.append(np.int32(row))
    return np.array(first), np.array(second), np.array(lengths), np.array(owners)


@kernel
def _cuts(
    links: Links, owners: Indices, rows: Rows, order: Offsets, pairs: int, search: Frontiers
) -> tuple[Conflicts, int]:
    codes, sizes = np.empty(len(order), np.int64), np.empty(len(order), np.int32)
    columns, cycle = np.empty(pairs, np.int32), np.empty(4 * len(order), np.int32)
    wear, times = np.zeros(2 * len(owners)), np.zeros(pairs, np.int32)
    count = entries = work = 0
    for pair in order:
        start, end = 2 * pair, 2 * pair + 1
        limit, allowance = _LONGEST_CYCLE, wide(_MOST_WORK)
        _, meeting, cost = shortest_between(links, wear, start, end, limit, allowance, search)
        work += cost
        if meeting < 0:
            continue
        length, first = trace(search, start, meeting, end, cycle, wide(0)), entries
        for link in cycle[:length] % len(owners):
            wear[link] += _WEAR
            wear[link + len(owners)] += _WEAR
            for entry in range(rows.starts[owners[link]], rows.starts[owners[link] + 1]):
                times[rows.columns[entry]] += 1
        for link in cycle[:length] % len(owners):
            for entry in range(rows.starts[owners[link]], rows.starts[owners[link] + 1]):
                held = rows.columns[entry]
                repeats, times[held] = (times[held] + 1) // 2, 0
                columns = with_room(columns, entries + repeats)
                columns[entries : entries + repeats] = held
                entries += repeats
        codes[count], sizes[count] = -((length + 1) // 2), entries - first
        count += 1
    return Conflicts(codes[:count], sizes[:count], columns[:entries].copy()), work
