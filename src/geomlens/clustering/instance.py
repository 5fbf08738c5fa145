"""The problem as the solvers see it: scores between nodes that have sizes and tags.

Records that must be together are one node. All other constraints become tags, of which no cluster
may hold one twice: a group of `one_per` is a tag on its records, and so is an `apart` pair. That
takes one entry for each record of a group, where forbidden pairs would take its square.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from geomlens.core.arrays import Flags, Floats, Indices, Offsets
from geomlens.core.data import Adjacency, adjacency
from geomlens.core.kernel import inlined_kernel, kernel
from geomlens.core.signed import SignedGraph
from geomlens.paths.graphs import chosen


class Tags(NamedTuple):
    """Node v has the tags ``values[starts[v]:starts[v + 1]]``."""

    starts: Offsets
    values: Indices

    @property
    def owners(self) -> Offsets:
        """The node of each entry."""
        return np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts))


def sums(places: NDArray[np.integer], values: NDArray[Any], least: int = 0) -> Floats:
    """The sum of the values at each place, of which there are at `least` so many."""
    return np.bincount(places, values, least).astype(np.float64, copy=False)


def strengths_of(signed: SignedGraph, weights: Floats) -> Floats:
    """Each node's sum of the weights of its pairs."""
    return sums(signed.sources, weights, len(signed)) + sums(signed.targets, weights, len(signed))


def ranks_within(owners: Indices, weights: Floats) -> Offsets:
    """For each entry, how many of the same owner go before it, with the heaviest first."""
    order = np.lexsort((-weights, owners))
    ranks = np.empty(len(order), np.int64)
    ranks[order] = np.arange(len(order)) - np.searchsorted(owners[order], owners[order])
    return ranks


def tags_of(nodes: int, owners: NDArray[Any], values: NDArray[Any]) -> Tags:
    """Each node's tags in rising order, from a list of entries."""
    starts = np.append(0, np.cumsum(np.bincount(owners, minlength=nodes)))
    return Tags(starts, values[np.lexsort((values, owners))].astype(np.int32))


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Instance(SignedGraph):
    """Node v stands for ``sizes[v]`` records, so an unlisted pair scores `unlisted` times both.

    No listed pair has a tag in common.
    """

    sizes: Floats
    tags: Tags

    @cached_property
    def links(self) -> Adjacency:
        return adjacency(self.pairs)

    @property
    def spans(self) -> Floats:
        """How many pairs of records each listed pair stands for."""
        return self.sizes[self.sources] * self.sizes[self.targets]


def unconstrained(signed: SignedGraph) -> Instance:
    return Instance(
        names=signed.names,
        sources=signed.sources,
        targets=signed.targets,
        scores=signed.scores,
        unlisted=signed.unlisted,
        constant=signed.constant,
        sizes=np.ones(len(signed)),
        tags=Tags(np.zeros(len(signed) + 1, np.int64), np.empty(0, np.int32)),
    )


def within_components(instance: Instance, components: Indices, kept: Flags) -> Instance:
    """The `kept` nodes, with the pairs inside their components that can cost something."""
    sources, targets = instance.sources, instance.targets
    pairs = kept[sources] & (components[sources] == components[targets])
    pairs &= instance.scores != instance.unlisted * instance.spans
    number = (np.cumsum(kept) - 1).astype(np.int32)
    owners = instance.tags.owners
    live = kept[owners] & contested(instance.tags, components)
    return replace(
        instance,
        names=chosen(instance.names, kept),
        sources=number[sources[pairs]],
        targets=number[targets[pairs]],
        scores=instance.scores[pairs],
        constant=0.0,
        sizes=instance.sizes[kept],
        tags=tags_of(int(kept.sum()), number[owners[live]], instance.tags.values[live]),
    )


def splitter(instance: Instance, components: Indices) -> Callable[[int], tuple[Offsets, Instance]]:
    """A function that gives a component's nodes and its instance, in time that follows its size.

    No pair may leave a component.
    """
    owners = instance.tags.owners
    lists = []
    for keys in (components, components[instance.sources], components[owners]):
        starts = np.append(0, np.cumsum(np.bincount(keys, minlength=components.max() + 1)))
        lists.append((np.argsort(keys, kind="stable"), starts))

    def part(component: int) -> tuple[Offsets, Instance]:
        nodes, pairs, entries = (order[at[component] : at[component + 1]] for order, at in lists)
        return nodes, replace(
            instance,
            names=tuple(range(len(nodes))),
            sources=np.searchsorted(nodes, instance.sources[pairs]).astype(np.int32),
            targets=np.searchsorted(nodes, instance.targets[pairs]).astype(np.int32),
            scores=instance.scores[pairs],
            sizes=instance.sizes[nodes],
            tags=tags_of(
                len(nodes), np.searchsorted(nodes, owners[entries]), instance.tags.values[entries]
            ),
        )

    return part


def contested(tags: Tags, labels: Indices) -> Flags:
    """For each entry, whether another node of the same label has that tag."""
    codes = (labels[tags.owners].astype(np.int64) << 32) + tags.values
    _, places, counts = np.unique(codes, return_inverse=True, return_counts=True)
    return np.asarray(counts[places] > 1)


@inlined_kernel
def clash(tags: Tags, one: int, other: int) -> bool:
    """Whether two nodes have a tag in common."""
    starts, values = tags
    left, right = starts[one], starts[other]
    while left < starts[one + 1] and right < starts[other + 1]:
        if values[left] == values[right]:
            return True
        if values[left] < values[right]:
            left += 1
        else:
            right += 1
    return False


@kernel
def clashes(tags: Tags, first: Indices, second: Indices) -> Flags:
    found = np.empty(len(first), np.bool_)
    for pair in range(len(first)):
        found[pair] = clash(tags, first[pair], second[pair])
    return found


def score_matrices(instance: Instance, nodes: Offsets, starts: Offsets, places: Offsets) -> Floats:
    """One square matrix after another, for the components ``nodes[starts[c]:starts[c + 1]]``.

    `places` has each node's row in its matrix. No pair may leave a component. A pair that must
    stay apart scores minus infinity.
    """
    matrices = np.empty(int((np.diff(starts) ** 2).sum()))
    scores = instance.scores, instance.sizes, instance.unlisted
    _fill(instance.links, scores, instance.tags, nodes, starts, places, matrices)
    return matrices


def score_matrix(instance: Instance) -> Floats:
    nodes = np.arange(size := len(instance))
    return score_matrices(instance, nodes, np.array([0, size]), nodes).reshape(size, size)


@kernel
def _fill(
    links: Adjacency,
    scores: tuple[Floats, Floats, float],
    tags: Tags,
    nodes: Offsets,
    starts: Offsets,
    places: Offsets,
    matrices: Floats,
) -> None:
    listed, sizes, unlisted = scores
    row = 0
    for component in range(len(starts) - 1):
        members = nodes[starts[component] : starts[component + 1]]
        for node in members:
            for other in members:
                score = -np.inf if clash(tags, node, other) else unlisted
                matrices[row + places[other]] = score * sizes[node] * sizes[other]
            for slot in range(links.starts[node], links.starts[node + 1]):
                matrices[row + places[links.neighbors[slot]]] = listed[links.edges[slot]]
            matrices[row + places[node]] = 0.0
            row += len(members)
