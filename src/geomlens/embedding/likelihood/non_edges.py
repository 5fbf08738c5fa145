"""A weighted sample of the pairs that are no edges, and the neighbors that pairs share."""

from typing import NamedTuple

import numpy as np

from geomlens.core.arrays import Floats, Indices, Offsets
from geomlens.core.data import Adjacency, Graph, adjacency
from geomlens.core.kernel import kernel


class NonEdges(NamedTuple):
    """Pairs with first < second, of which each stands for `weights` pairs."""

    first: Indices
    second: Indices
    weights: Floats


def pair_keys(first: Indices | Offsets, second: Indices | Offsets, size: int) -> Offsets:
    """One number for each pair, whichever end comes first."""
    return np.asarray(np.minimum(first, second).astype(np.int64) * size + np.maximum(first, second))


def sample_non_edges(
    seen: Graph, whole: Graph, order: Indices, count: int, rng: np.random.Generator
) -> NonEdges:
    """About `count` pairs that are no edges of the `whole`, among nodes with an edge in `seen`.

    Nearly all non-edges are easy to tell from edges, so a uniform sample would miss the few that
    decide the precision. Equal numbers are drawn uniformly, by the product of degrees, by resource
    allocation, and by nearness in `order`. Each is weighted by the inverse of its chance.
    """
    links, size = adjacency(seen), len(seen)
    degrees = np.diff(links.starts)
    nodes = order[degrees[order] > 0]
    active, slots, draws = len(nodes), len(links.neighbors), count // 4
    exhaustive = active * (active - 1) // 2 <= count
    if exhaustive:
        ends = nodes[np.array(np.triu_indices(active, 1))]
    else:
        middles = links.neighbors[rng.integers(slots, size=draws)]
        forks = links.starts[middles] + rng.integers(degrees[middles], size=(2, draws))
        places, gaps = rng.integers(active, size=draws), active ** rng.random(draws)
        ends = np.hstack(
            [
                nodes[rng.integers(active, size=(2, draws))],
                links.neighbors[rng.integers(slots, size=(2, draws))],
                links.neighbors[forks],
                nodes[np.array([places, (places + gaps.astype(np.int64)) % active])],
            ]
        )
    keys = np.sort(pair_keys(ends[0], ends[1], size)[ends[0] != ends[1]])
    keys = keys[np.diff(keys, prepend=-1) > 0]
    keys = keys[~np.isin(keys, pair_keys(whole.sources, whole.targets, size), assume_unique=True)]
    first, second = (end.astype(np.int32) for end in np.divmod(keys, size))
    if exhaustive:
        return NonEdges(first, second, np.ones(len(keys)))
    place = np.zeros(size)
    place[nodes] = np.arange(active)
    gap = np.abs(place[first] - place[second])
    chances = (
        2 / active**2
        + 2 * (degrees[first] / slots) * (degrees[second] / slots)
        + 2 * resource_allocation(seen, first, second) / slots
        + (np.log1p(1 / gap) + np.log1p(1 / (active - gap))) / (active * np.log(active))
    )
    return NonEdges(first, second, -1 / np.expm1(-draws * chances))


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
