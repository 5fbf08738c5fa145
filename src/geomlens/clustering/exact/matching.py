"""Components of two groups, whose best clustering is a matching of greatest weight.

This is the Hungarian method with one Dijkstra search for each node of the first group. SciPy's
sparse solver takes quadratic time on large components, and cannot be stopped.
"""

import numpy as np

from geomlens.clustering.cost import TOLERANCE
from geomlens.clustering.instance import Instance, sums
from geomlens.core.arrays import Flags, Floats, Indices, Offsets
from geomlens.core.data import Adjacency, Graph, adjacency
from geomlens.core.kernel import kernel
from geomlens.paths.heap import drop_first, push
from geomlens.runtime.run import Run

_SLOTS_PER_CALL = 5_000_000
_PRICE_MARGIN = 8 * float(np.finfo(np.float64).eps)


def two_groups(instance: Instance, components: Indices) -> tuple[Flags, Flags]:
    """The nodes of components with only two different first tags, and those with the lower one."""
    starts, values = instance.tags
    first = np.where(np.diff(starts) > 0, np.append(values, -1)[starts[:-1]], -1)
    low, high = np.full(len(first), first.max()), np.full(len(first), -1)
    np.minimum.at(low, components, first)
    np.maximum.at(high, components, first)
    third = (first < 0) | ((first != low[components]) & (first != high[components]))
    return (sums(components, third) == 0)[components], first == low[components]


def match(instance: Instance, components: Indices, left: Flags, run: Run) -> tuple[Indices, Flags]:
    """Labels, and the nodes of the components in which the dual prices prove them optimal.

    Every listed pair joins a `left` node and another.
    """
    alike = instance.scores > 0
    sources, targets = instance.sources[alike], instance.targets[alike]
    links = adjacency(Graph(names=instance.names, sources=sources, targets=targets))
    scores = instance.scores[alike]
    prices, mates = np.zeros(len(left)), np.full(len(left), -1, np.int32)
    np.maximum.at(prices, np.where(left[sources], sources, targets), scores)
    # A fixed shuffle, since searches in the order of a sorted file would run its whole length.
    waiting, done = np.random.default_rng(0).permutation(np.flatnonzero(left)), 0
    weights = scores[links.edges]
    with run.task("Matching two groups") as update:
        while done < len(waiting) and not run.expired:
            done += _augment(links, weights, waiting[done:], prices, mates)
            update(done / len(waiting))
    # The prices exceed the matching's weight by their slack on matched pairs, and by their sum on
    # unmatched nodes. If rounding has left a pair's prices below its score, that counts too.
    matched, slack = mates[sources] == targets, prices[sources] + prices[targets] - scores
    gaps = sums(sources, np.abs(slack) * (matched | (slack < 0)), len(left))
    gaps = gaps + np.abs(prices) * ((mates < 0) | (prices < 0)) + _PRICE_MARGIN * prices
    costs = sums(sources, scores * ~matched, len(left))
    gaps, costs = (sums(components, values) for values in (gaps, costs))
    labels = np.where(left | (mates < 0), np.arange(len(left)), mates).astype(np.int32)
    return labels, (gaps <= TOLERANCE * costs)[components]


@kernel
def _augment(
    links: Adjacency, weights: Floats, waiting: Offsets, prices: Floats, mates: Indices
) -> int:
    """Take in the `waiting` left nodes for a while, and return how many.

    The two prices of a pair sum to at least its weight, and to just that if it is matched. A search
    ends at an unmatched right node, or at a left node whose price has fallen to zero.
    """
    starts, neighbors, _ = links
    distance, parent = np.full(len(prices), np.inf), np.empty(len(prices), np.int32)
    reached = np.empty(len(prices), np.int32)
    keys, heap = np.empty(len(neighbors) + 1), np.empty(len(neighbors) + 1, np.int32)
    work = done = 0
    while done < len(waiting) and work < _SLOTS_PER_CALL:
        root = np.int32(waiting[done])
        done += 1
        node, key, size, count = root, 0.0, 0, 0
        # The search is to end at `shortest`, on the right node `last`, or at the root if it is -1.
        shortest, last = prices[root], np.int32(-1)
        while True:
            work += starts[node + 1] - starts[node] + 1
            for slot in range(starts[node], starts[node + 1]):
                other = neighbors[slot]
                length = key + max(prices[node] + prices[other] - weights[slot], 0.0)
                if length < distance[other] and length < shortest:
                    if distance[other] == np.inf:
                        reached[count] = other
                        count += 1
                    distance[other], parent[other] = length, node
                    end = length if mates[other] < 0 else length + prices[mates[other]]
                    if end < shortest:
                        shortest, last = end, other
                    push(keys, heap, size, length, other)
                    size += 1
            while size and keys[0] > distance[heap[0]]:
                drop_first(keys, heap, size)
                size -= 1
            if not size or keys[0] >= shortest:
                break
            key, node = keys[0], mates[heap[0]]
            drop_first(keys, heap, size)
            size -= 1
        prices[root] -= shortest
        for other in reached[:count]:
            if distance[other] < shortest:
                prices[other] += shortest - distance[other]
                prices[mates[other]] = max(prices[mates[other]] - (shortest - distance[other]), 0.0)
            distance[other] = np.inf
        if last >= 0 and mates[last] >= 0:
            mates[mates[last]] = -1
        while last >= 0:
            node = parent[last]
            onward = mates[node]
            mates[node], mates[last] = last, node
            last = onward
    return done
