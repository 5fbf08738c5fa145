"""The best clustering of a small component, by branch and bound.

A Russian doll search solves the last node alone, then the last two, and so on. Each optimum bounds
what the nodes that are not yet placed can gain among themselves in the searches that follow.
"""

import numpy as np

from geomlens.core.arrays import Flags, Floats, Indices, Offsets
from geomlens.core.kernel import kernel

# Gains closer than this share of the positive weight are ties that rounding has split.
_ROUNDING = 1e-14


@kernel
def solve_blocks(
    scores: Floats,
    starts: Offsets,
    allowances: Offsets,
    tolerance: float,
    labels: Indices,
    solved: Flags,
) -> None:
    """Solve each of the square matrices that follow one another in `scores`, if its work allows.

    Matrix b is for the nodes ``starts[b]:starts[b + 1]`` of `labels`.
    """
    corner = 0
    for block in range(len(solved)):
        size = starts[block + 1] - starts[block]
        matrix = scores[corner : corner + size * size]
        best = labels[starts[block] : starts[block + 1]]
        solved[block] = _solve(matrix, best, allowances[block], tolerance)
        corner += size * size


@kernel
def _solve(scores: Floats, best: Indices, allowance: int, tolerance: float) -> bool:
    """Maximize the score inside clusters. Minus infinity keeps a pair apart."""
    size = len(best)
    positive = 0.0
    for score in scores:
        positive += max(score, 0.0) / 2
    margin = _ROUNDING * positive
    optima = np.zeros(size + 1)
    # pull[v, c] is node v's score with the placed nodes of cluster c.
    pull, undo = np.zeros((size, size + 1)), np.zeros((size, size + 1))
    # Before node v is placed, `opened[v]` clusters exist and have `gained[v]`.
    opened, gained = np.zeros(size + 1, np.int64), np.zeros(size + 1)
    chosen = np.zeros(size + 1, np.int64)
    for first in range(size - 1, -1, -1):
        record = optima[first + 1] + _insert(scores, best, first, margin)
        node = first
        opened[node], gained[node], chosen[node] = 0, 0.0, -1
        while node >= first:
            if chosen[node] >= 0:
                for later in range(node + 1, size):
                    pull[later, chosen[node]] = undo[node, later]
            chosen[node] += 1
            label = chosen[node]
            if label > opened[node]:
                node -= 1
                continue
            count = max(opened[node], label + 1)
            gain = gained[node] + pull[node, label]
            bound = gain + optima[node + 1]
            for later in range(node + 1, size):
                undo[node, later] = pull[later, label]
                pull[later, label] += scores[node * size + later]
                most = 0.0
                for cluster in range(count):
                    most = max(most, pull[later, cluster])
                bound += most
            allowance -= (size - node) * (count + 2)
            if allowance < 0:
                return False
            if bound <= record + margin:
                continue
            if node + 1 < size:
                node += 1
                opened[node], gained[node], chosen[node] = count, gain, -1
            else:
                record = gain
                for placed in range(first, size):
                    best[placed] = chosen[placed]
        optima[first] = record
    # Beside a huge score, rounding could hide a real gain, and then nothing is proved.
    return bool(size * margin <= tolerance * (positive - optima[0]))


@kernel
def _insert(scores: Floats, labels: Indices, node: int, margin: float) -> float:
    """Put a node in the best cluster of the nodes after it, or in a new one. Returns the gain."""
    size = len(labels)
    pull = np.zeros(size)
    labels[node], most = 0, 0.0
    for later in range(node + 1, size):
        pull[labels[later]] += scores[node * size + later]
        labels[node] = max(labels[node], labels[later] + 1)
    for cluster in range(size):
        if pull[cluster] > most + margin:
            labels[node], most = cluster, pull[cluster]
    return most
