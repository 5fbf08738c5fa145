"""How many pairs at the top of a ranking are real, as judged from the hidden edges."""

import math
from typing import NamedTuple

import numpy as np

from geomlens.core.arrays import Floats
from geomlens.embedding.likelihood.held_out import PARTS, Fold

FIRST = 100
# The whole network predicts differently from one that lacks a tenth, by about these shares: more
# where hits are rare, and every edge counts.
_LEAST_ERROR = 0.1
_MOST_ERROR = 0.3
_STANDARD_ERRORS = 2.0


class Hits(NamedTuple):
    expected: float
    least: int
    most: int


def precision_at_top(folds: list[Fold], scores: list[Floats]) -> float:
    """The mean share of hidden edges among each fold's `FIRST` pairs."""
    shares = []
    for hidden, others in map(_passed, folds, scores):
        count = min(FIRST, hidden[-1] + others[-1])
        shares.append(np.interp(count, hidden + others, hidden) / count)
    return float(np.mean(shares))


def expected_hits(folds: list[Fold], scores: list[Floats], listed: int) -> Hits:
    """How many of the `listed` likeliest non-edges are links, if a tenth of all links is missing.

    The missing links stand among a fold's non-edges, and rank as its hidden edges do. So its first
    `listed` non-edges hold about as many of them as there are hidden edges down to that rank.
    Hidden edges that rank above every non-edge have no missing link beside them, and do not count.
    """
    passed = [
        np.interp(listed, others, hidden) - hidden[others == 0][-1]
        for hidden, others in map(_passed, folds, scores)
    ]
    # A tenth of all links is a ninth of the known ones.
    expected = min(float(np.mean(passed)) * PARTS / (PARTS - 1), listed)
    share = (expected + 1) / (listed + 2)
    # The list's own luck, the luck of the folds, and what sets the folds apart from the whole.
    variance = listed * share * (1 - share) + (expected + 1) * (1 + share) / len(folds)
    variance += (max(_LEAST_ERROR, _MOST_ERROR * (1 - share)) * expected) ** 2
    # A count is skewed, and its root is not.
    root = math.sqrt(expected + 1)
    margin = _STANDARD_ERRORS * math.sqrt(variance) / (2 * root)
    least, most = (max(root + side * margin, 1) ** 2 - 1 for side in (-1, 1))
    return Hits(expected, math.floor(least), min(math.ceil(most), listed))


def _passed(fold: Fold, scores: Floats) -> tuple[Floats, Floats]:
    """How many hidden edges and non-edges lie above each step down the ranking."""
    order = np.argsort(-scores)
    last_of_ties = np.append(np.diff(scores[order]) != 0, True)
    hidden, others = (
        np.append(0, np.cumsum((fold.weights * kind)[order])[last_of_ties])
        for kind in (fold.hidden, ~fold.hidden)
    )
    return hidden, others
