"""Splitting where no positive pair connects, and settling the components that are easy."""

from dataclasses import replace

import numpy as np

from geomlens.clustering.cost import TOLERANCE
from geomlens.clustering.exact.russian_dolls import solve_blocks
from geomlens.clustering.search.levels import relative_scores
from geomlens.core.arrays import Flags, Indices
from geomlens.core.data import Graph
from geomlens.core.signed import SignedGraph
from geomlens.paths.graphs import chosen, component_labels
from geomlens.runtime.run import Run

_MOST_EXACT_NODES = 64
# Branch and bound may take this many steps for each entry of a component's matrix. Those that it
# leaves open share some more in a second attempt. A step takes about a nanosecond.
_STEPS_PER_ENTRY, _SHARED_STEPS = 5_000, 400_000_000
_ENTRIES_PER_BATCH = 2**16


def connected_parts(signed: SignedGraph, labels: Indices) -> Indices:
    """Split each cluster where no positive pair connects it, which never raises the cost."""
    kept = (signed.scores > 0) & (labels[signed.sources] == labels[signed.targets])
    return component_labels(
        Graph(names=signed.names, sources=signed.sources[kept], targets=signed.targets[kept])
    )


def within_components(signed: SignedGraph, components: Indices, kept: Flags) -> SignedGraph:
    """The `kept` nodes, with the pairs inside their components that can cost something."""
    pairs = kept[signed.sources] & (components[signed.sources] == components[signed.targets])
    pairs &= signed.scores != signed.unlisted
    number = (np.cumsum(kept) - 1).astype(np.int32)
    return replace(
        signed,
        names=chosen(signed.names, kept),
        sources=number[signed.sources[pairs]],
        targets=number[signed.targets[pairs]],
        scores=signed.scores[pairs],
        constant=0.0,
    )


def settle(signed: SignedGraph, components: Indices, run: Run) -> tuple[Indices, Flags]:
    """Labels within each component, and the nodes of the components in which they are optimal."""
    sizes = np.bincount(components)
    owners = components[signed.sources]
    inside = owners == components[signed.targets]
    conflicted = np.bincount(owners[inside & (signed.scores < 0)], minlength=len(sizes)) > 0
    if signed.unlisted < 0:
        conflicted |= np.bincount(owners[inside], minlength=len(sizes)) < sizes * (sizes - 1) // 2
    labels, settled = np.zeros(len(signed), np.int32), ~conflicted[components]
    for shared_steps in (0, _SHARED_STEPS):
        small = ~settled & (sizes <= _MOST_EXACT_NODES)[components]
        if small.any():
            numbers = np.unique(components[small], return_inverse=True)[1].astype(np.int32)
            part = within_components(signed, components, small)
            labels[small], settled[small] = _solve_exactly(part, numbers, shared_steps, run)
    return labels, settled


def _solve_exactly(
    signed: SignedGraph, components: Indices, shared_steps: int, run: Run
) -> tuple[Indices, Flags]:
    sizes = np.bincount(components)
    starts, corners = (np.append(0, np.cumsum(counts)) for counts in (sizes, sizes**2))
    # Placing the heaviest nodes first prunes most. Single precision keeps ties in any unit.
    weights = np.tile(np.abs(relative_scores(signed)[:-1]), 2)
    strengths = np.bincount(np.append(signed.sources, signed.targets), weights)
    ranks = np.argsort(np.lexsort((-strengths.astype(np.float32), components)))
    places = ranks - starts[components]
    rows, columns = np.sort([places[signed.sources], places[signed.targets]], axis=0)
    owners = components[signed.sources]
    by_owner = np.argsort(owners, kind="stable")
    entries = (corners[owners] + rows * sizes[owners] + columns)[by_owner]
    first_pairs = np.append(0, np.cumsum(np.bincount(owners)))
    allowances = _STEPS_PER_ENTRY * sizes**2 + shared_steps // len(sizes)
    labels, solved = np.zeros(len(signed), np.int32), np.zeros(len(sizes), np.bool_)

    def solve(batch: slice) -> None:
        if run.expired:
            return
        pairs = slice(first_pairs[batch.start], first_pairs[batch.stop])
        matrices = np.full(corners[batch.stop] - corners[batch.start], float(signed.unlisted))
        matrices[entries[pairs] - corners[batch.start]] = signed.scores[by_owner[pairs]]
        nodes = starts[batch.start : batch.stop + 1]
        solve_blocks(matrices, nodes, allowances[batch], TOLERANCE, labels, solved[batch])

    _, cuts = np.unique(corners[:-1] // _ENTRIES_PER_BATCH, return_index=True)
    run.each("Solving small components", solve, map(slice, cuts, [*cuts[1:], len(sizes)]))
    return labels[ranks], solved[components]
