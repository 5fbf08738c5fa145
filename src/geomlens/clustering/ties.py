"""Other clusterings that cost the same, among which the order of the input decides."""

from dataclasses import replace

import numpy as np

from geomlens.clustering.cost import costs_by_node
from geomlens.clustering.instance import Instance, strengths_of, sums, within_components
from geomlens.clustering.search.levels import finest_level
from geomlens.clustering.search.multilevel import v_cycle
from geomlens.clustering.settling import connected_parts, renumbered, settle
from geomlens.core.arrays import Flags, Floats, Indices
from geomlens.runtime.run import Run

# Costs that differ by less than this share are equal but for rounding.
_EQUAL = 1e-12
# Enough to survive the search's single precision, and too little to outweigh most real differences.
_HANDICAP = 1e-6


def tied_nodes(
    instance: Instance,
    components: Indices,
    labels: Indices,
    margins: Floats,
    proved: Flags,
    run: Run,
) -> Flags:
    """The nodes that some clustering of the same cost was found to place otherwise.

    A margin of zero shows a tie. A component that has none, and whose labels are `proved` optimal,
    is solved again with a small handicap on each choice that they make.
    """
    attraction = strengths_of(instance, instance.scores.clip(min=0))
    tied = np.abs(margins) < _EQUAL * attraction
    costs = sums(components, costs_by_node(instance, labels))
    doubted = proved & ((costs > 0) & (sums(components, tied) == 0))[components]
    if doubted.any() and not run.expired:
        part = within_components(instance, components, doubted)
        tied[doubted] = _moved(part, renumbered(components[doubted]), labels[doubted], run)
    return np.asarray(tied)


def _moved(instance: Instance, components: Indices, labels: Indices, run: Run) -> Flags:
    """The ends of the positive pairs that an equally good answer treats otherwise."""
    sources, targets, scores = instance.sources, instance.targets, instance.scores
    together = labels[sources] == labels[targets]
    handicaps = np.where(together, -_HANDICAP, _HANDICAP) * np.abs(scores)
    handicapped = replace(instance, scores=scores + handicaps)
    other, settled = settle(handicapped, components, run)
    if not settled.all():
        level = finest_level(within_components(handicapped, components, ~settled))
        start, rng = renumbered(labels[~settled]), np.random.default_rng(0)
        other[~settled] = v_cycle(level, start, rng, run)
    other = connected_parts(instance, other)
    cost, other_cost = (sums(components, costs_by_node(instance, each)) for each in (labels, other))
    equal = np.abs(other_cost - cost) <= _EQUAL * cost
    changed = (scores > 0) & (together != (other[sources] == other[targets]))
    return np.asarray((strengths_of(instance, changed * 1.0) > 0) & equal[components])
