"""A weighted sample of the pairs that are no edges, and the neighbors that pairs share."""

from typing import NamedTuple

import numpy as np

from geomlens.core.arrays import Flags, Floats, Indices, Offsets
from geomlens.core.data import Adjacency, Graph, adjacency
from geomlens.core.kernel import kernel
from geomlens.core.rows import pair_keys
from geomlens.io.links import Network


class NonEdges(NamedTuple):
    """Oriented pairs of places, of which each stands for `weights` pairs."""

    first: Indices
    second: Indices
    weights: Floats


def sample_non_edges(
    seen: Graph, whole: Network, order: Indices, count: int, rng: np.random.Generator
) -> NonEdges:
    """About `count` pairs that could be links of the `whole` and are none, among nodes in `seen`.

    Nearly all non-edges are easy to tell from edges, so a uniform sample would miss the few that
    decide the precision. Equal numbers are drawn uniformly, by the product of degrees, by resource
    allocation, and by nearness in `order`. Each is weighted by the inverse of its chance.
    """
    links, size = adjacency(seen), len(seen)
    degrees = np.diff(links.starts)
    places = order[linked_places(seen, whole)[order]]
    active, slots = len(places), len(links.neighbors)
    left, right = places, places
    if whole.right is not None:
        left, right = places[~whole.right[places]], places[whole.right[places]]
    # Without two sets, each pair is met in both orders.
    orders = 2 if whole.right is None else 1
    draws = count // (2 * orders)
    exhaustive = len(left) * len(right) <= orders * count
    if exhaustive:
        ends = np.array([left.repeat(len(right)), np.tile(right, len(left))])
    else:
        middles = links.neighbors[rng.integers(slots, size=draws)]
        forks = links.starts[middles] + rng.integers(degrees[middles], size=(2, draws))
        starts, gaps = rng.integers(active, size=draws), active ** rng.random(draws)
        ends = np.hstack(
            [
                np.array([rng.choice(left, draws), rng.choice(right, draws)]),
                links.neighbors[rng.integers(slots, size=(2, draws))],
                links.neighbors[forks],
                places[np.array([starts, (starts + gaps.astype(np.int64)) % active])],
            ]
        )
    keys = np.sort(pair_keys(ends[0], ends[1], size))
    first, second = whole.oriented(*np.divmod(keys[np.diff(keys, prepend=-1) > 0], size))
    free = whole.allows(first, second) & ~whole.has(first, second)
    first, second = first[free], second[free]
    if exhaustive:
        return NonEdges(first, second, np.ones(len(first)))
    position = np.zeros(size)
    position[places] = np.arange(active)
    gap = np.abs(position[first] - position[second])
    chances = (
        orders / (len(left) * len(right))
        + 2 * (degrees[first] / slots) * (degrees[second] / slots)
        + 2 * resource_allocation(seen, first, second) / slots
        + (np.log1p(1 / gap) + np.log1p(1 / (active - gap))) / (active * np.log(active))
    )
    return NonEdges(first, second, -1 / np.expm1(-draws * chances))


def linked_places(seen: Graph, whole: Network) -> Flags:
    """The places of the nodes that have an edge in `seen`, in either direction."""
    degrees = np.diff(adjacency(seen).starts).reshape(-1, len(whole.names))
    return np.tile(degrees.any(axis=0), len(degrees))


def resource_allocation(graph: Graph, first: Indices, second: Indices) -> Floats:
    """For each pair, the sum of 1 / degree over the neighbors that its ends share."""
    links = adjacency(graph)
    degrees = np.diff(links.starts)
    # Each node's neighbors are marked once, and only the shorter list of a pair is read.
    swap = degrees[first] < degrees[second]
    larger, smaller = np.where(swap, second, first), np.where(swap, first, second)
    scores = np.empty(len(first))
    _fill_allocation(links, larger, smaller, np.argsort(larger, kind="stable"), scores)
    # The order of a sum must not break a tie.
    return scores.astype(np.float32).astype(np.float64)


@kernel
def _fill_allocation(
    links: Adjacency, larger: Indices, smaller: Indices, order: Offsets, scores: Floats
) -> None:
    starts, neighbors = links.starts, links.neighbors
    marks, marked = np.full(len(starts) - 1, -1, np.int32), -1
    for pair in order:
        if larger[pair] != marked:
            marked = larger[pair]
            for slot in range(starts[marked], starts[marked + 1]):
                marks[neighbors[slot]] = marked
        total = 0.0
        for slot in range(starts[smaller[pair]], starts[smaller[pair] + 1]):
            shared = neighbors[slot]
            if marks[shared] == marked:
                total += 1 / (starts[shared + 1] - starts[shared])
        scores[pair] = total
