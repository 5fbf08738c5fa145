"""Stars, and the wider family of inequalities that they belong to, on a dense matrix of pairs.

Let z be 1 for the pairs that a clustering joins, and give each node a whole number b. If the
numbers of a cluster sum to t, then t² ≥ t. Summed over the clusters, that is the cut

    -Σ_{i<j} b_i b_j z_ij  ≤  Σ_i (b_i² - b_i) / 2.

A star has b = -1 at its center and b = 1 at its leaves, and a triangle is a star with two leaves.
Several centers give the 2-partition inequalities of Grötschel and Wakabayashi. Merging two nodes
adds their numbers, so a cut and its multiplier survive every reduction.
"""

from typing import NamedTuple

import numpy as np

from geomlens.core.arrays import Floats, Indices
from geomlens.core.kernel import kernel

_MIX = 0x5851F42D4C957F2D


class Cuts(NamedTuple):
    """Cut r gives the numbers `b` to the `nodes`, both in ``starts[r]:starts[r + 1]``."""

    starts: Indices
    nodes: Indices
    b: Indices
    multipliers: Floats


def no_cuts() -> Cuts:
    return Cuts(np.zeros(1, np.int32), np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0))


def joined(first: Cuts, second: Cuts) -> Cuts:
    starts = np.concatenate([first.starts, first.starts[-1] + second.starts[1:]])
    nodes, b = np.append(first.nodes, second.nodes), np.append(first.b, second.b)
    return Cuts(starts, nodes, b, np.append(first.multipliers, second.multipliers))


@kernel
def renamed(cuts: Cuts, groups: Indices) -> Cuts:
    """The cuts that have a multiplier, each once, with every node replaced by its group.

    Nodes of group -1 are alone in their clusters, and drop out.
    """
    starts, nodes, b, multipliers = cuts
    new_starts, new_multipliers = np.zeros(len(starts), np.int32), np.empty(len(multipliers))
    new_nodes, new_b = np.empty(len(nodes), np.int32), np.empty(len(nodes), np.int32)
    totals, slots = np.zeros(len(groups), np.int32), 2
    while slots < 2 * len(starts):
        slots *= 2
    rows, digests = np.zeros(slots, np.int32), np.empty(len(starts), np.int64)
    count = 0
    for cut in range(len(multipliers)):
        if multipliers[cut] <= 0:
            continue
        for entry in range(starts[cut], starts[cut + 1]):
            if groups[nodes[entry]] >= 0:
                totals[groups[nodes[entry]]] += b[entry]
        end, digest = np.int64(new_starts[count]), 0
        for entry in range(starts[cut], starts[cut + 1]):
            group = groups[nodes[entry]]
            if group >= 0 and totals[group]:
                new_nodes[end], new_b[end] = group, totals[group]
                mixed = ((np.int64(group) << 20) + totals[group]) * _MIX
                digest += (mixed ^ (mixed >> 29)) * _MIX
                totals[group] = 0
                end += 1
        # The bounds 0 ≤ z ≤ 1 imply every cut on two nodes.
        if end - new_starts[count] < 3:
            continue
        slot = (digest >> 32) & (slots - 1)
        while rows[slot] and digests[rows[slot] - 1] != digest:
            slot = (slot + 1) & (slots - 1)
        if rows[slot]:
            # Any multipliers give a bound, so a collision of digests would do no harm.
            new_multipliers[rows[slot] - 1] += multipliers[cut]
        else:
            digests[count], new_multipliers[count] = digest, multipliers[cut]
            count += 1
            rows[slot], new_starts[count] = count, end
    used = new_starts[count]
    return Cuts(new_starts[: count + 1], new_nodes[:used], new_b[:used], new_multipliers[:count])
