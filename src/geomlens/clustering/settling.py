"""Splitting where no positive pair connects, and settling the components that are easy."""

import numpy as np

from geomlens.clustering.cost import TOLERANCE
from geomlens.clustering.exact.matching import match, two_groups
from geomlens.clustering.exact.russian_dolls import solve_blocks
from geomlens.clustering.instance import (
    Instance,
    contested,
    score_matrices,
    within_components,
)
from geomlens.clustering.search.levels import relative_scores
from geomlens.core.arrays import Flags, Indices, Offsets
from geomlens.core.signed import SignedGraph
from geomlens.paths.graphs import pair_components
from geomlens.runtime.run import Run

_MOST_EXACT_NODES = 64
# Branch and bound may take this many steps for each entry of a component's matrix, and its part of
# the shared ones. A step takes about a nanosecond.
_STEPS_PER_ENTRY, _SHARED_STEPS = 3_000, 20_000_000
_ENTRIES_PER_BATCH = 2**16


def connected_parts(signed: SignedGraph, labels: Indices) -> Indices:
    """Split each cluster where no positive pair connects it, which never raises the cost."""
    kept = (signed.scores > 0) & (labels[signed.sources] == labels[signed.targets])
    return pair_components(len(signed), signed.sources[kept], signed.targets[kept])


def renumbered(components: Indices) -> Indices:
    """Numbers from 0 without gaps, in the same order."""
    return np.unique(components, return_inverse=True)[1].astype(np.int32)


def blocks_of(components: Indices, order: Offsets) -> tuple[Offsets, Offsets]:
    """For nodes in `order` of their components: where each of these starts, and each node's row."""
    starts = np.append(0, np.cumsum(np.bincount(components)))
    return starts, np.argsort(order) - starts[components]


def settle(instance: Instance, components: Indices, run: Run) -> tuple[Indices, Flags]:
    """Labels within each component, and the nodes of the components in which they are optimal."""
    sizes = np.bincount(components)
    owners = components[instance.sources]
    inside = owners == components[instance.targets]
    conflicted = np.bincount(owners[inside & (instance.scores < 0)], minlength=len(sizes)) > 0
    conflicted[components[instance.tags.owners[contested(instance.tags, components)]]] = True
    if instance.unlisted < 0:
        conflicted |= np.bincount(owners[inside], minlength=len(sizes)) < sizes * (sizes - 1) // 2
    labels, settled = np.zeros(len(instance), np.int32), ~conflicted[components]
    paired, left = two_groups(instance, components)
    if (paired := paired & ~settled).any():
        part = within_components(instance, components, paired)
        labels[paired], settled[paired] = match(part, components[paired], left[paired], run)
    if (small := ~settled & (sizes <= _MOST_EXACT_NODES)[components]).any():
        part = within_components(instance, components, small)
        labels[small], settled[small] = _solve_exactly(part, renumbered(components[small]), run)
    return labels, settled


def _solve_exactly(instance: Instance, components: Indices, run: Run) -> tuple[Indices, Flags]:
    # Placing the heaviest nodes first prunes most. Single precision keeps ties in any unit.
    weights = np.tile(np.abs(relative_scores(instance)[:-1]), 2)
    strengths = np.bincount(np.append(instance.sources, instance.targets), weights)
    order = np.lexsort((-strengths.astype(np.float32), components))
    starts, places = blocks_of(components, order)
    entries = np.diff(starts) ** 2
    allowances = _STEPS_PER_ENTRY * entries + _SHARED_STEPS // len(entries)
    labels, solved = np.zeros(len(instance), np.int32), np.zeros(len(entries), np.bool_)

    def solve(batch: slice) -> None:
        if not run.expired:
            nodes = starts[batch.start : batch.stop + 1]
            matrices = score_matrices(instance, order, nodes, places)
            solve_blocks(matrices, nodes, allowances[batch], TOLERANCE, labels, solved[batch])

    _, cuts = np.unique((np.cumsum(entries) - entries) // _ENTRIES_PER_BATCH, return_index=True)
    run.each("Solving small components", solve, map(slice, cuts, [*cuts[1:], len(entries)]))
    return labels[starts[components] + places], solved[components]
