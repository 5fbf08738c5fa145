"""What a clustering costs, and which costs are possible."""

import numpy as np

from geomlens.core.arrays import Indices
from geomlens.core.signed import SignedGraph

#: A bound within this share of the cost has met it.
TOLERANCE = 1e-6
_MOST_DIVISIONS = 1000
_SAMPLE = 32
_FINEST = 1e-12


def cost_of(signed: SignedGraph, labels: Indices) -> float:
    """The weight of the pairs that the labels get wrong, and the graph's constant."""
    together = labels[signed.sources] == labels[signed.targets]
    listed = np.abs(signed.scores[together != (signed.scores > 0)]).sum()
    sizes = np.bincount(labels)
    unlisted = (sizes * (sizes - 1) // 2).sum() - np.count_nonzero(together)
    return float(listed - signed.unlisted * unlisted + signed.constant)


def grain_of(signed: SignedGraph) -> float:
    """A number of which every score, and so every cost, is a whole multiple. 0 if none is found."""
    weights = np.unique(np.abs(np.append(signed.scores, signed.unlisted)))
    weights = weights[weights > 0]
    if weights[0] < _FINEST * weights[-1]:
        return 0.0
    grains = weights[0] / np.arange(1, _MOST_DIVISIONS + 1)
    for tested in (weights[:_SAMPLE], weights):
        multiples = tested / grains[:, np.newaxis]
        grains = grains[np.isclose(multiples, multiples.round(), 1e-12, 0).all(axis=1)][:1]
    return float(grains.sum())
