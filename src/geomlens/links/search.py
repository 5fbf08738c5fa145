"""Finding the pairs that are worth scoring, without looking at all pairs of a large graph."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from geomlens.core.arrays import Floats, Indices, Offsets
from geomlens.core.data import Adjacency, Graph, adjacency
from geomlens.core.kernel import kernel
from geomlens.core.rows import pair_keys
from geomlens.embedding.likelihood.fit import LinkFit
from geomlens.fitting.losses.partners import spatial_order
from geomlens.io.links import Network
from geomlens.runtime.run import Run, blocks
from geomlens.spaces.layouts import directions

# Three-step paths are followed through at most this many of the nodes that are most like an end.
_MOST_ALIKE = 64
# Every distance is measured up to 4,096 places. Beyond, about this many are.
_NEAR_PAIRS, _LEAST_REACH = 2**23, 64
_PAIRS_PER_STEP, _TASKS = 2**17, 8


class ScoredPairs(NamedTuple):
    first: Indices
    second: Indices
    scores: Floats

    def take(self, kept: Offsets) -> "ScoredPairs":
        return ScoredPairs(self.first[kept], self.second[kept], self.scores[kept])

    def least(self, count: int, otherwise: float) -> float:
        """The score to beat, if there are `count` pairs already."""
        return float(self.scores.min()) if len(self.scores) >= count else otherwise

    def best(self, count: int) -> "ScoredPairs":
        """The `count` highest scores, in their order here. Of equal ones, the earlier are kept."""
        if len(self.scores) <= count:
            return self
        least = np.partition(self.scores, -count)[-count]
        kept = self.scores > least
        kept[np.flatnonzero(self.scores == least)[: count - kept.sum()]] = True
        return self.take(np.flatnonzero(kept))


NO_PAIRS = ScoredPairs(np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0))


def best_of(parts: Iterable[ScoredPairs], count: int) -> ScoredPairs:
    return ScoredPairs(*map(np.concatenate, zip(NO_PAIRS, *parts, strict=True))).best(count)


def distinct_non_edges(network: Network, parts: Iterable[ScoredPairs]) -> tuple[Indices, Indices]:
    """Each of these pairs once, if it could be a link and is none."""
    size = len(network.graph)
    keys = np.sort(np.concatenate([pair_keys(part.first, part.second, size) for part in parts]))
    first, second = network.oriented(*np.divmod(keys[np.diff(keys, prepend=-1) > 0], size))
    free = network.allows(first, second) & ~network.has(first, second)
    return first[free], second[free]


def well_connected(network: Network, count: int, run: Run) -> list[ScoredPairs]:
    """The pairs that are joined best by two steps, by three, and by an arc the other way."""
    found = [_best_paths(network.graph, 3, count, run)]
    if network.directed:
        back = network.nodes(network.graph.targets), network.graph.sources + network.offset
        found.append(ScoredPairs(*back, np.ones(len(back[0]))))
    if network.second_set is None:
        plain = network.undirected() if network.directed else network
        first, second, scores = _best_paths(plain.graph, 2, count, run)
        found.append(ScoredPairs(first, second + network.offset, scores))
        found.append(ScoredPairs(second, first + network.offset, scores))
    return found


def near(
    network: Network, fit: LinkFit, count: int, rng: np.random.Generator, run: Run
) -> ScoredPairs:
    """The nearest non-edges among the pairs with a hub, or close in an order of the directions."""
    size, degrees = len(network.graph), np.diff(adjacency(network.graph).starts)
    reach = min(max((_NEAR_PAIRS + 4 * count) // size, _LEAST_REACH), size // 2)
    parts = fit.shape.parts(fit.points)
    places = [directions(part[:, 1:]) if bend < 0 else part for part, bend in parts]
    order = spatial_order(np.hstack(places).astype(np.float32), rng)
    hubs = np.argsort(-degrees, kind="stable")[: _LEAST_REACH // 2 if reach < size // 2 else 0]

    def search(task: slice) -> ScoredPairs:
        best = NO_PAIRS
        for block in blocks(task.stop - task.start, _PAIRS_PER_STEP // reach + 1):
            rows = task.start + np.arange(block.start, block.stop)
            following = order[(rows[:, None] + np.arange(1, reach + 1)) % size]
            second = np.hstack([following, np.tile(hubs.astype(np.int32), (len(rows), 1))])
            first, second = order[rows].repeat(second.shape[1]), second.ravel()
            pairs = ScoredPairs(first, second, fit.logits(first, second))
            pairs = pairs.take(np.flatnonzero(pairs.scores > best.least(count, -np.inf)))
            free = network.allows(*pairs[:2]) & ~network.has(*pairs[:2])
            best = best_of([best, pairs.take(np.flatnonzero(free))], count)
            if run.expired:
                break
        return best

    return best_of(run.map(search, blocks(size, size // _TASKS + 1)), count)


def all_pairs(network: Network) -> ScoredPairs:
    """Every pair of places that could be a link, unscored."""
    if network.second_set is None:
        first, second = np.triu_indices(len(network.names), 1)
    else:
        left, right = np.flatnonzero(~network.second_set), np.flatnonzero(network.second_set)
        first, second = left.repeat(len(right)), np.tile(right, len(left))
    if network.directed:
        first, second = np.append(first, second), np.append(second, first) + network.offset
    return ScoredPairs(first.astype(np.int32), second.astype(np.int32), np.zeros(len(first)))


def _best_paths(graph: Graph, steps: int, count: int, run: Run) -> ScoredPairs:
    links, size = adjacency(graph), len(graph)

    def search(nodes: Indices) -> ScoredPairs:
        best, room = NO_PAIRS, size + _PAIRS_PER_STEP
        listed = ScoredPairs(np.empty(room, np.int32), np.empty(room, np.int32), np.empty(room))
        while len(nodes):
            done, pairs = _list_paths(links, steps, nodes, best.least(count, 0.0), listed)
            best, nodes = best_of([best, listed.take(np.arange(pairs))], count), nodes[done:]
            if run.expired:
                break
        return best

    # Nodes of high degree go first, so that a search that is cut short has the best chances.
    nodes = np.argsort(-np.diff(links.starts), kind="stable").astype(np.int32)
    tasks = min(_TASKS, size // 1024 + 1)
    return best_of(run.map(search, [nodes[task::tasks].copy() for task in range(tasks)]), count)


@kernel
def _list_paths(
    links: Adjacency, steps: int, nodes: Indices, least: float, listed: ScoredPairs
) -> tuple[int, int]:
    """List the non-edges of these nodes that score above the `least`.

    Two steps score by resource allocation. Three steps score by the cosines between the node and
    the neighbors of the other end. Returns how many nodes and pairs there was room for.
    """
    starts, neighbors, size = links.starts, links.neighbors, len(links.starts) - 1
    scores, reached = np.zeros(size), np.empty(size + 1, np.int32)
    alike, likeness = np.empty(size, np.int32), np.empty(size)
    done, pairs = 0, 0
    while done < len(nodes) and pairs + size <= len(listed.first):
        node, count = nodes[done], 0
        for slot in range(starts[node], starts[node + 1]):
            middle = neighbors[slot]
            share = 1 / (starts[middle + 1] - starts[middle]) if steps == 2 else 1.0
            count = _spread(links, middle, share, scores, reached, count)
        if steps == 3:
            degree, scores[node] = starts[node + 1] - starts[node], 0.0
            for at in range(count):
                other = alike[at] = reached[at]
                likeness[at] = scores[other] ** 2 / degree / (starts[other + 1] - starts[other])
                scores[other] = 0.0
            kept, count = _keep_highest(alike, likeness, count), 0
            for at in range(kept):
                count = _spread(links, alike[at], likeness[at] + 1e-12, scores, reached, count)
        for slot in range(starts[node], starts[node + 1]):
            scores[neighbors[slot]] = 0.0
        for at in range(count):
            other = reached[at]
            # Two steps score the same from both ends.
            if scores[other] > least and (other > node or (steps == 3 and other != node)):
                listed.first[pairs], listed.second[pairs] = node, other
                listed.scores[pairs] = scores[other]
                pairs += 1
            scores[other] = 0.0
        done += 1
    return done, pairs


@kernel
def _spread(
    links: Adjacency, node: int, share: float, scores: Floats, reached: Indices, count: int
) -> int:
    """Add the share to each neighbor's score, and return how many nodes are then `reached`."""
    for slot in range(links.starts[node], links.starts[node + 1]):
        other = reached[count] = links.neighbors[slot]
        count += scores[other] == 0
        scores[other] += share
    return count


@kernel
def _keep_highest(nodes: Indices, scores: Floats, count: int) -> int:
    """Drop those below the mean until few are left, and return their count."""
    while count > _MOST_ALIKE:
        mean, kept = 0.0, 0
        for at in range(count):
            mean += scores[at] / count
        for at in range(count):
            if scores[at] >= mean:
                nodes[kept], scores[kept] = nodes[at], scores[at]
                kept += 1
        count = kept if 0 < kept < count else _MOST_ALIKE
    return count
