"""Deciding pairs whose other choice would cost too much, and merging the nodes that they join."""

import numpy as np

from geomlens.core.arrays import Flags, Floats, Indices
from geomlens.core.kernel import kernel

# Costs are counted in integers, whose sums vectorize. This one stands for the whole gap.
_GAP = 1 << 16


@kernel
def forced_pairs(reduced: Floats, gap: float) -> tuple[Flags, Flags]:
    """The pairs that are together, and those that are apart, wherever the cost is below `gap`.

    Splitting u and v also cuts one of their two positive pairs with each third node. Joining them
    gets one pair wrong at each third node that one attracts and the other repels.
    """
    size = len(reduced)
    alike, unlike = np.empty((size, size), np.int32), np.empty((size, size), np.int32)
    strengths = np.zeros(size, np.int64)
    for u in range(size):
        for v in range(size):
            # Rounded toward zero, so that no cost is overstated.
            alike[u, v] = min(max(reduced[u, v] / gap, 0.0), 2.0) * _GAP
            unlike[u, v] = min(max(-reduced[u, v] / gap, 0.0), 2.0) * _GAP
            strengths[u] += alike[u, v]
    together, apart = np.zeros((size, size), np.bool_), np.zeros((size, size), np.bool_)
    for u in range(size):
        for v in range(u):
            if reduced[u, v] == -np.inf or strengths[u] + strengths[v] + unlike[u, v] <= _GAP:
                continue
            split, joined = alike[u, v], unlike[u, v]
            for w in range(size):
                split = np.int32(split + min(alike[u, w], alike[v, w]))
                opposed = min(alike[u, w], unlike[v, w]) + min(unlike[u, w], alike[v, w])
                joined = np.int32(joined + opposed)
            together[u, v] = together[v, u] = split > _GAP
            apart[u, v] = apart[v, u] = joined > _GAP
    return together, apart


@kernel
def groups_of(scores: Floats, together: Flags, apart: Flags) -> Indices:
    """The components of the pairs that are `together`, numbered from 0.

    A node that stays single, and that nothing attracts, is best alone and gets -1.
    """
    size = len(scores)
    groups, stack = np.empty(size, np.int32), np.empty(size, np.int32)
    groups[:] = -1
    count = 0
    for root in range(size):
        attracted = False
        for other in range(size):
            attracted |= together[root, other]
            attracted |= scores[root, other] > 0 and not apart[root, other]
        if groups[root] >= 0 or not attracted:
            continue
        groups[root], stack[0], height = count, root, 1
        while height:
            height -= 1
            node = stack[height]
            for other in range(size):
                if together[node, other] and groups[other] < 0:
                    groups[other], stack[height] = count, other
                    height += 1
        count += 1
    return groups


@kernel
def merged(
    scores: Floats, z: Floats, groups: Indices, count: int, apart: Flags
) -> tuple[Floats, Floats, float]:
    """The scores and the mean z between groups, and the cost that merging has made unavoidable.

    That cost is infinite if a group holds a pair that must stay apart.
    """
    alike, unlike = np.zeros((count, count)), np.zeros((count, count))
    new_z, sizes, cost = np.zeros((count, count)), np.zeros(count), 0.0
    for u in range(len(scores)):
        if groups[u] >= 0:
            sizes[groups[u]] += 1
        for v in range(u):
            low, high = min(groups[u], groups[v]), max(groups[u], groups[v])
            against = np.inf if apart[u, v] else max(-scores[u, v], 0.0)
            if low < 0:
                cost += max(scores[u, v], 0.0)
            elif low == high:
                cost += against
            else:
                alike[low, high] += max(scores[u, v], 0.0)
                unlike[low, high] += against
                new_z[low, high] += z[u, v]
    for high in range(count):
        for low in range(high):
            cost += min(alike[low, high], unlike[low, high])
            alike[low, high] = alike[high, low] = alike[low, high] - unlike[low, high]
            mean = new_z[low, high] / (sizes[low] * sizes[high]) * (unlike[low, high] < np.inf)
            new_z[low, high] = new_z[high, low] = mean
    return alike, new_z, cost
