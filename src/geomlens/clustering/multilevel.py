"""The two steps of the search: a multilevel cycle, and the recombination of two clusterings."""

import numpy as np

from geomlens.clustering.levels import Level, agreed_groups, contract, renumber, tight_groups
from geomlens.clustering.moves import anneal, clusters_of, escape
from geomlens.core.arrays import Floats, Indices

#: Two sweeps that take no losing move, and so only cross plateaus.
COLD = np.zeros(2)
_LEAST_SHRINKING = 0.95
# Kernighan-Lin chains may visit this many times a level's slots, and this many besides.
_CHAIN_PASSES, _CHAIN_SLOTS = 4, 100_000


def v_cycle(
    level: Level, start: Indices, rng: np.random.Generator, temperatures: Floats = COLD
) -> Indices:
    """Anneal, do the same with groups as nodes, and then polish with Kernighan-Lin chains.

    Groups grow from level to level until they are whole clusters, whose moves are merges. Without
    heat, the result is no worse than the start.
    """
    labels = start.copy()
    _settle(level, labels, rng, temperatures, chains=False)
    groups = tight_groups(level, labels, rng.permutation(len(labels)))
    count = renumber(groups)
    if count < _LEAST_SHRINKING * len(labels):
        labels = _cycle_on_groups(level, groups, count, labels, rng)
    _settle(level, labels, rng, COLD, chains=True)
    return labels


def recombine(level: Level, start: Indices, other: Indices, rng: np.random.Generator) -> Indices:
    """Improve `start` by a search in which what both clusterings keep together stays together."""
    groups = agreed_groups(level, start, other)
    labels = _cycle_on_groups(level, groups, renumber(groups), start, rng)
    _settle(level, labels, rng, COLD, chains=False)
    return labels


def _cycle_on_groups(
    level: Level, groups: Indices, count: int, labels: Indices, rng: np.random.Generator
) -> Indices:
    """A cold cycle on the contracted groups, each of which lies within one cluster."""
    coarse = np.empty(count, np.int32)
    coarse[groups] = labels
    return v_cycle(contract(level, groups, count), coarse, rng)[groups]


def _settle(
    level: Level, labels: Indices, rng: np.random.Generator, temperatures: Floats, *, chains: bool
) -> None:
    """Move nodes in place. Labels run from 0 without gaps, before and after."""
    clusters, order = clusters_of(level, labels, rng), rng.permutation(len(labels))
    anneal(level, clusters, order, temperatures)
    if chains:
        escape(level, clusters, order, _CHAIN_PASSES * len(level.neighbors) + _CHAIN_SLOTS)
    renumber(labels)
