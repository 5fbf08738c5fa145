"""What a clustering costs, and which costs are possible."""

from typing import TypeVar

import numpy as np

from geomlens.clustering.instance import Instance, sums
from geomlens.core.arrays import Floats, Indices
from geomlens.core.signed import SignedGraph

#: A bound within this share of the cost has met it.
TOLERANCE = 1e-6
_MOST_DIVISIONS = 1000
_SAMPLE = 32
_FINEST, _GRAIN_MARGIN = 1e-12, 1e-10

Bounds = TypeVar("Bounds", float, Floats)


def cost_of(instance: Instance, labels: Indices) -> float:
    """The weight of the pairs that the labels get wrong, and the constant."""
    return float(costs_by_node(instance, labels).sum() + instance.constant)


def costs_by_node(instance: Instance, labels: Indices) -> Floats:
    """The weight of the pairs that the labels get wrong, each counted at or between its ends."""
    sources, targets, sizes = instance.sources, instance.targets, instance.sizes
    together = labels[sources] == labels[targets]
    wrong = together != (instance.scores > 0)
    costs = sums(sources[wrong], np.abs(instance.scores[wrong]), len(labels))
    if instance.unlisted:
        unlisted = sizes * (sums(labels, sizes)[labels] - sizes)
        for ends in (sources, targets):
            unlisted -= sums(ends[together], instance.spans[together], len(labels))
        costs -= instance.unlisted * unlisted / 2
    return costs


def plain_costs(signed: SignedGraph) -> tuple[float, float]:
    """The costs with all nodes together, and with each alone."""
    unlisted = len(signed) * (len(signed) - 1) // 2 - len(signed.scores)
    together = -signed.scores.clip(max=0).sum() - signed.unlisted * unlisted
    return float(together + signed.constant), float(
        signed.scores.clip(min=0).sum() + signed.constant
    )


def rounded_up(bound: Bounds, grain: float) -> Bounds:
    """The least cost that a bound allows, where costs are multiples of a `grain` other than 0."""
    if not grain:
        return bound
    least: Bounds = np.maximum(bound, np.ceil(bound / grain * (1 - _GRAIN_MARGIN)) * grain)
    return least


def grain_of(scores: Floats, unlisted: float = 0.0) -> float:
    """A number of which every score, and so every cost, is a whole multiple. 0 if none is found."""
    weights = np.unique(np.abs(np.append(scores, unlisted)))
    weights = weights[weights > 0]
    if not len(weights) or weights[0] < _FINEST * weights[-1]:
        return 0.0
    grains = weights[0] / np.arange(1, _MOST_DIVISIONS + 1)
    for tested in (weights[:_SAMPLE], weights):
        multiples = tested / grains[:, np.newaxis]
        grains = grains[np.isclose(multiples, multiples.round(), 1e-12, 0).all(axis=1)][:1]
    return float(grains.sum())
