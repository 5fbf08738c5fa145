"""The model in which a distance depends on nothing but the groups of its ends, and on a_i + a_j.

SciPy's linkage would do for the groups, but takes longer to import than a small verdict's rivals
take to fit.
"""

import numpy as np

from geomlens.core.arrays import Flags, Floats, Offsets
from geomlens.core.kernel import kernel


@kernel
def ward_groups(squares: Floats, most: int) -> Offsets:
    """Ward's clustering of squared distances. Row k numbers the groups where k + 1 are left.

    A constant that is added to all the squares changes no merge.
    """
    size = len(squares)
    costs, members, groups = squares.copy(), np.ones(size), np.arange(size)
    nested = np.zeros((most, size), np.int64)
    for left in range(size, 1, -1):
        # With fewer points than groups, each is one of its own.
        for count in range(left, most + 1 if left == size else min(left, most) + 1):
            for point in range(size):
                nested[count - 1, point] = groups[point]
        least, kept, merged = np.inf, 0, 1
        for j in range(left):
            for i in range(j):
                if costs[j, i] < least:
                    least, kept, merged = costs[j, i], i, j
        for other in range(left):
            # The formula of Lance and Williams.
            cost = (members[kept] + members[other]) * costs[kept, other] - members[other] * least
            cost += (members[merged] + members[other]) * costs[merged, other]
            cost /= members[kept] + members[merged] + members[other]
            costs[kept, other] = costs[other, kept] = cost
        members[kept] += members[merged]
        # The last group takes the number that has become free.
        last = left - 1
        members[merged] = members[last]
        for other in range(left):
            costs[merged, other] = costs[other, merged] = costs[last, other]
        for point in range(size):
            if groups[point] == merged:
                groups[point] = kept
            elif groups[point] == last:
                groups[point] = merged
    return nested


@kernel
def fit_groups(values: Floats, known: Flags, groups: Offsets, count: int, sweeps: int) -> Floats:
    """Fit the known values by turns with a number for each pair of groups, and with a_i + a_j."""
    size = len(values)
    levels, reach = np.zeros((count, count)), np.zeros(size)
    for _ in range(sweeps):
        sums, pairs = np.zeros((count, count)), np.zeros((count, count))
        for i in range(size):
            for j in range(size):
                if known[i, j]:
                    sums[groups[i], groups[j]] += values[i, j] - reach[i] - reach[j]
                    pairs[groups[i], groups[j]] += 1
        for a in range(count):
            for b in range(count):
                levels[a, b] = sums[a, b] / max(pairs[a, b], 1.0)
        earlier = reach.copy()
        for i in range(size):
            left, partners = 0.0, 0
            for j in range(size):
                if known[i, j]:
                    left += values[i, j] - levels[groups[i], groups[j]] - earlier[i] - earlier[j]
                    partners += 1
            reach[i] += left / max(partners, 1)
    fitted = np.empty((size, size))
    for i in range(size):
        for j in range(size):
            fitted[i, j] = levels[groups[i], groups[j]] + reach[i] + reach[j]
    return fitted
