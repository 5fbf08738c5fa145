"""The two steps of the search: a multilevel cycle, and the recombination of two clusterings."""

import numpy as np

from geomlens.clustering.search.levels import (
    Level,
    agreed_groups,
    contract,
    renumber,
    tight_groups,
    worth,
)
from geomlens.clustering.search.moves import anneal, clusters_of, escape
from geomlens.core.arrays import Floats, Indices
from geomlens.runtime.run import Run

#: Two sweeps that take no losing move, and so only cross plateaus.
COLD = np.zeros(2)
_LEAST_SHRINKING = 0.95
# Kernighan-Lin chains may visit this many times a level's slots, and this many besides.
_CHAIN_PASSES, _CHAIN_SLOTS = 4, 100_000
# The range of first temperatures, in typical weights.
_HEAT = (0.4, 6.0)
_FEWEST_SWEEPS, _TRY_SWEEPS = 10, 40
# Groups are heavier than nodes, and need more heat to move.
_TRY_HEAT = 2.0
# A recombination anneals once for each factor of this size by which it has shrunk the level.
_SHRINKING_PER_TRY, _MOST_TRIES = 6, 6
# A cycle on a level without slots still takes about as long as this many would.
_OVERHEAD_SLOTS = 1000


def v_cycle(
    level: Level,
    start: Indices,
    rng: np.random.Generator,
    run: Run,
    temperatures: Floats = COLD,
) -> Indices:
    """Anneal, do the same with groups as nodes, and then polish with Kernighan-Lin chains.

    Groups grow from level to level until they are whole clusters, whose moves are merges. Without
    heat, the result is no worse than the start. It is cut short if the time of `run` is up.
    """
    labels = start.copy()
    _settle(level, labels, rng, run, temperatures, chains=False)
    if run.expired:
        return labels
    groups = tight_groups(level, labels, rng.permutation(len(labels)))
    count = renumber(groups)
    if count < _LEAST_SHRINKING * len(labels):
        labels = v_cycle(*_contracted(level, groups, count, labels), rng, run)[groups]
    _settle(level, labels, rng, run, COLD, chains=True)
    return labels


def recombine(
    level: Level, start: Indices, other: Indices, rng: np.random.Generator, run: Run
) -> Indices:
    """Improve `start` by a search in which what both clusterings keep together stays together.

    The more they agree, the smaller that search is, and the more annealing it can afford.
    """
    if run.expired:
        return start
    groups = agreed_groups(level, start, other)
    coarse, labels = _contracted(level, groups, renumber(groups), start)
    labels = v_cycle(coarse, labels, rng, run)
    shrinking = len(level.neighbors) // (len(coarse.neighbors) + _OVERHEAD_SLOTS)
    for _ in range(min(shrinking // _SHRINKING_PER_TRY, _MOST_TRIES)):
        tried = v_cycle(coarse, labels, rng, run, _TRY_HEAT * cooling(rng, _TRY_SWEEPS))
        if worth(coarse, tried) >= worth(coarse, labels):
            labels = tried
    labels = labels[groups]
    _settle(level, labels, rng, run, COLD, chains=False)
    return labels


def cooling(rng: np.random.Generator, most_sweeps: int) -> Floats:
    """Falling temperatures, of random number and height, since inputs differ in which help."""
    ranges = (_FEWEST_SWEEPS, most_sweeps), _HEAT
    sweeps, heat = (low * (high / low) ** rng.random() for low, high in ranges)
    return np.asarray(heat * np.linspace(1, 0, round(sweeps)) ** 2)


def _contracted(
    level: Level, groups: Indices, count: int, labels: Indices
) -> tuple[Level, Indices]:
    """The level of the groups, each of which lies within one cluster, and their labels."""
    coarse_labels = np.empty(count, np.int32)
    coarse_labels[groups] = labels
    return contract(level, groups, count), coarse_labels


def _settle(
    level: Level,
    labels: Indices,
    rng: np.random.Generator,
    run: Run,
    temperatures: Floats,
    *,
    chains: bool,
) -> None:
    """Move nodes in place. Labels run from 0 without gaps, before and after."""
    clusters, order = clusters_of(level, labels, rng), rng.permutation(len(labels))
    anneal(level, clusters, order, temperatures, run)
    if chains and not run.expired:
        escape(level, clusters, order, _CHAIN_PASSES * len(level.neighbors) + _CHAIN_SLOTS)
    renumber(labels)
