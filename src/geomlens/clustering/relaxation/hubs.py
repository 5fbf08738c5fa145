"""Hubs in the relaxation, where unlisted pairs are negative.

Conflicts show only half of what a hub must lose, and there is one for each two of its neighbors.
But in some best clustering every node would lose by leaving its cluster, which limits the size of a
cluster that it can be in. So a hub keeps only a few neighbors, and its spokes get a price, as the
stars of a tag do.
"""

from dataclasses import replace

import numpy as np

from geomlens.clustering.instance import Instance, ranks_within, strengths_of, sums
from geomlens.core.arrays import Floats

# A price gives up the worth of the spokes that may be kept. It must take this many times as much.
_LEAST_RETURN = 20
_MARGIN = 1e-13


def without_hubs(instance: Instance) -> tuple[Instance, Floats]:
    """Scores under which a best clustering costs less by at least the bounds, which are by node."""
    nodes, scores, penalty = len(instance), instance.scores, -instance.unlisted
    if not penalty:
        return instance, np.zeros(nodes)
    # A node's listed pairs must outweigh the penalty for the other records of its cluster.
    support = strengths_of(instance, (scores + penalty * instance.spans).clip(min=0))
    most_others = instance.sizes - 1 + support / (penalty * instance.sizes) * (1 + _MARGIN)
    spokes = np.flatnonzero(scores > 0)
    ends = np.array([instance.sources[spokes], instance.targets[spokes]])
    degrees = np.bincount(ends.ravel(), minlength=nodes)
    hubs, leaves = np.where(degrees[ends[0]] >= degrees[ends[1]], ends, ends[::-1])
    # To keep k neighbors, a hub needs k that can each stand k other records.
    kept = sums(hubs, ranks_within(hubs, most_others[leaves]) + 1 < most_others[leaves], nodes)
    prices = sums(hubs, scores[spokes] * (ranks_within(hubs, scores[spokes]) == kept[hubs]), nodes)
    taken = np.minimum(scores[spokes], prices[hubs])
    totals = sums(hubs, taken, nodes)
    priced = totals > _LEAST_RETURN * kept * prices
    if not priced.any():
        return instance, np.zeros(nodes)
    scores = scores.copy()
    scores[spokes] -= taken * priced[hubs]
    bounds = totals * (1 - degrees * _MARGIN) - kept * prices
    return replace(instance, scores=scores), bounds * priced
