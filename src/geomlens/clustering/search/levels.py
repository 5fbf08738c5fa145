"""A signed graph as the search sees it, and the smaller graphs made by contracting groups."""

import math
from typing import NamedTuple

import numpy as np

from geomlens.clustering.instance import Instance, Tags
from geomlens.core.arrays import Floats, Indices, Offsets
from geomlens.core.kernel import kernel
from geomlens.core.signed import SignedGraph, typical_weight

# Multiples of one power of two add up without rounding while they stay below 2**53 of it.
_EXACT_BITS = 50
# Heavier pairs count as this heavy while searching, so that they do not round the others away.
_HEAVIEST = 2.0**30


class Level(NamedTuple):
    """Node v stands for ``sizes[v]`` nodes of the input, and has slots ``starts[v]:starts[v + 1]``.

    Putting two nodes together gains the weight between them, less `penalty` times both sizes. So
    unlisted pairs need no slot: each pair pays the penalty, and a listed one gets it back.
    Nodes that share one of their `tags` may not be put together.
    """

    starts: Offsets
    neighbors: Indices
    weights: Floats
    sizes: Floats
    penalty: float
    tags: Tags


def relative_scores(signed: SignedGraph) -> Floats:
    """The scores and then the unlisted one, in typical weights."""
    unit = typical_weight(signed)
    scores: Floats = np.append(signed.scores, signed.unlisted)
    return np.asarray(scores.clip(-_HEAVIEST * unit, _HEAVIEST * unit) / unit, np.float64)


def finest_level(instance: Instance) -> Level:
    """The input in units of its typical weight, rounded so that every sum is exact.

    Ties are then true ties, no search can cycle on rounding errors, and the unit does not matter.
    """
    scores = relative_scores(instance)
    total = np.abs(scores).sum() - scores[-1] * instance.sizes.sum() ** 2
    step = 2.0 ** (math.frexp(total)[1] - _EXACT_BITS)
    mantissas, exponents = np.frexp(scores)
    scores = np.rint(np.ldexp(mantissas.astype(np.float32).astype(float), exponents) / step) * step
    starts, neighbors, edges = instance.links
    weights = (scores[:-1] - scores[-1] * instance.spans)[edges]
    return Level(starts, neighbors, weights, instance.sizes, float(-scores[-1]), instance.tags)


@kernel
def worth(level: Level, labels: Indices) -> float:
    """What the clustering saves over leaving every node alone. Labels are below the node count."""
    starts, neighbors, weights, sizes, penalty, _ = level
    volumes = np.zeros(len(labels))
    total = 0.0
    for node in range(len(labels)):
        for slot in range(starts[node], starts[node + 1]):
            total += 0.5 * weights[slot] * (labels[neighbors[slot]] == labels[node])
        total -= penalty * sizes[node] * volumes[labels[node]]
        volumes[labels[node]] += sizes[node]
    return total


@kernel
def renumber(labels: Indices) -> int:
    """Number the clusters from 0 by first appearance, in place, and return how many there are."""
    numbers = np.zeros(2 * len(labels), np.int32)
    count = 0
    for node in range(len(labels)):
        if numbers[labels[node]] == 0:
            count += 1
            numbers[labels[node]] = count
        labels[node] = numbers[labels[node]] - 1
    return count


@kernel
def tight_groups(level: Level, labels: Indices, order: Offsets) -> Indices:
    """Small groups within the clusters: each lone node joins the group that attracts it most."""
    starts, neighbors, weights, sizes, penalty, _ = level
    groups, volumes = np.empty(len(labels), np.int32), np.empty(len(labels))
    for node in range(len(labels)):
        groups[node], volumes[node] = node, sizes[node]
    pull = np.zeros(len(labels))
    for node in order:
        if volumes[node] != sizes[node]:
            continue
        for slot in range(starts[node], starts[node + 1]):
            pull[groups[neighbors[slot]]] += weights[slot]
        best, most = node, 0.0
        for slot in range(starts[node], starts[node + 1]):
            group = groups[neighbors[slot]]
            gain = pull[group] - penalty * sizes[node] * volumes[group]
            pull[group] = 0.0
            if gain > most and labels[group] == labels[node]:
                best, most = group, gain
        groups[node] = best
        volumes[node] = 0.0
        volumes[best] += sizes[node]
    return groups


@kernel
def agreed_groups(level: Level, first: Indices, second: Indices) -> Indices:
    """The groups that positive weights connect, and that both clusterings keep together."""
    starts, neighbors, weights, _, _, _ = level
    groups, stack = np.empty(len(first), np.int32), np.empty(len(first), np.int32)
    groups[:] = -1
    for root in range(len(first)):
        if groups[root] >= 0:
            continue
        groups[root], stack[0], height = root, root, 1
        while height:
            height -= 1
            node = stack[height]
            for slot in range(starts[node], starts[node + 1]):
                other = neighbors[slot]
                agreed = first[other] == first[root] and second[other] == second[root]
                if groups[other] < 0 and agreed and weights[slot] > 0:
                    groups[other], stack[height] = root, other
                    height += 1
    return groups


@kernel
def contract(level: Level, groups: Indices, count: int) -> Level:
    """The level with one node for each of `count` groups."""
    starts, neighbors, weights, sizes, penalty, tags = level
    # Linked lists of each group's members, with nodes counted from 1.
    heads, following = np.zeros(count, np.int32), np.empty(len(groups), np.int32)
    new_sizes = np.zeros(count)
    for node in range(len(groups)):
        following[node], heads[groups[node]] = heads[groups[node]], node + 1
        new_sizes[groups[node]] += sizes[node]
    new_starts, ends = np.zeros(count + 1, np.int64), np.zeros(count, np.int64)
    new_neighbors, new_weights = np.empty(len(neighbors), np.int32), np.empty(len(neighbors))
    new_tags = Tags(np.zeros(count + 1, np.int64), np.empty(len(tags.values), np.int32))
    used = tagged = 0
    for group in range(count):
        node = heads[group] - 1
        while node >= 0:
            for slot in range(starts[node], starts[node + 1]):
                other = groups[neighbors[slot]]
                if other == group:
                    continue
                if ends[other] <= new_starts[group]:
                    new_neighbors[used], new_weights[used] = other, 0.0
                    used += 1
                    ends[other] = used
                new_weights[ends[other] - 1] += weights[slot]
            for entry in range(tags.starts[node], tags.starts[node + 1]):
                new_tags.values[tagged] = tags.values[entry]
                tagged += 1
            node = following[node] - 1
        new_starts[group + 1], new_tags.starts[group + 1] = used, tagged
    new_neighbors, new_weights = new_neighbors[:used].copy(), new_weights[:used].copy()
    return Level(new_starts, new_neighbors, new_weights, new_sizes, penalty, new_tags)
