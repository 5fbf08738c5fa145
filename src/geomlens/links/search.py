"""Finding the likeliest missing edges without scoring all pairs of a large graph."""

from typing import NamedTuple

import numpy as np

from geomlens.core.arrays import Flags, Floats, Indices
from geomlens.core.data import Adjacency, adjacency
from geomlens.core.kernel import kernel
from geomlens.fitting.losses.partners import spatial_order
from geomlens.links.blend import Blend, Clues
from geomlens.runtime.run import Run, blocks
from geomlens.spaces.layouts import directions

# Every pair is scored up to 4,096 nodes. Beyond, about this many are scored for their nearness.
_NEAR_PAIRS, _LEAST_REACH = 2**23, 64
_LEAST_FORKS, _FORKS_PER_EDGE = 2**26, 100
_PAIRS_PER_STEP, _TASKS = 2**16, 128
_SPARE_LINKS = 10_000


class Candidates(NamedTuple):
    """Which pairs are scored.

    They are those within `reach` of each other in the `order`, those with one of the `hubs`, and
    those that share a neighbor whose degree is at most `widest`.
    """

    order: Indices
    place: Indices
    reach: int
    hubs: Indices
    is_hub: Flags
    widest: int


class ScoredPairs(NamedTuple):
    first: Indices
    second: Indices
    logits: Floats

    def best(self, count: int) -> "ScoredPairs":
        """The likeliest first, and ties in the order of the nodes."""
        kept = np.arange(len(self.logits))
        if len(kept) > count:
            kept = np.flatnonzero(self.logits >= np.partition(self.logits, -count)[-count])
        kept = kept[np.lexsort((self.second[kept], self.first[kept], -self.logits[kept]))[:count]]
        return ScoredPairs(self.first[kept], self.second[kept], self.logits[kept])


def likeliest_bytes(size: int, top: int, threads: int) -> float:
    return threads * 220 * (size + _PAIRS_PER_STEP) + 60 * (2 * threads + 2) * _shortlist(top)


def _shortlist(top: int) -> int:
    return 2 * top + _SPARE_LINKS


def likeliest(
    clues: Clues, blend: Blend, top: int, rng: np.random.Generator, run: Run
) -> tuple[ScoredPairs, bool]:
    """The `top` non-edges, and whether all pairs were candidates."""
    links, size = adjacency(clues.graph), len(clues.graph)
    candidates = _candidates(clues, top, rng)
    count = top if candidates.widest >= np.diff(links.starts).max() else _shortlist(top)
    best = nothing = ScoredPairs(np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0))

    def search(nodes: Indices) -> ScoredPairs:
        found, room = nothing, size + _PAIRS_PER_STEP
        first, second, scores = np.empty(room, np.int32), np.empty(room, np.int32), np.empty(room)
        while len(nodes):
            done, pairs = _list_pairs(links, candidates, nodes, first, second, scores)
            ends, nodes = (first[:pairs], second[:pairs]), nodes[done:]
            logits = blend.logits(clues.on(*ends, scores[:pairs]))
            found = _joined([found, ScoredPairs(*ends, logits).best(count)]).best(count)
            if run.expired:
                break
        return found

    # Nodes of high degree go first, so that a search that is cut short has the best chances.
    nodes = np.argsort(-np.diff(links.starts), kind="stable").astype(np.int32)
    parts = [nodes[part] for part in blocks(size, max(size // _TASKS, 256))]
    with run.task("Searching for links") as update:
        for step in blocks(len(parts), 2 * run.threads):
            best = _joined([best, *run.map(search, parts[step])]).best(count)
            update(step.stop / len(parts))
            if run.expired and len(best.logits) >= top:
                break
    # So far, resource allocation has lacked the small shares of the widest hubs.
    exact = best._replace(logits=blend.logits(clues.on(best.first, best.second)))
    return exact.best(top), candidates.reach >= size - 1 and count == top


def _joined(parts: list[ScoredPairs]) -> ScoredPairs:
    return ScoredPairs(*map(np.concatenate, zip(*parts, strict=True)))


def _candidates(clues: Clues, top: int, rng: np.random.Generator) -> Candidates:
    graph, size = clues.graph, len(clues.graph)
    degrees = np.diff(adjacency(graph).starts)
    by_degree = np.argsort(-degrees, kind="stable").astype(np.int32)
    reach = min(max(2 * (_NEAR_PAIRS + 4 * top) // size, _LEAST_REACH), size)
    order = by_degree
    if clues.fit and reach < size:
        parts = clues.fit.shape.parts(clues.fit.points)
        places = [directions(part[:, 1:]) if bend < 0 else part for part, bend in parts]
        order = spatial_order(np.hstack(places).astype(np.float32), rng)
    hubs, is_hub = by_degree[: reach // 4], np.zeros(size, np.bool_)
    is_hub[hubs] = True
    rising = np.sort(degrees)
    beyond = np.cumsum(rising**2) > max(_LEAST_FORKS, _FORKS_PER_EDGE * len(graph.sources))
    widest = rising[beyond.argmax()] - 1 if beyond.any() else rising[-1]
    return Candidates(order, np.argsort(order).astype(np.int32), reach, hubs, is_hub, int(widest))


@kernel
def _list_pairs(
    links: Adjacency,
    candidates: Candidates,
    nodes: Indices,
    first: Indices,
    second: Indices,
    allocation: Floats,
) -> tuple[int, int]:
    """List each node's candidates of a higher number, with their resource allocation.

    Returns how many nodes and pairs there was room for.
    """
    starts, neighbors, size = links.starts, links.neighbors, len(candidates.order)
    # For each other node: the last node that met it, and its row in the lists or -1 for an edge.
    met, rows = np.full(size, -1, np.int32), np.empty(size, np.int32)
    done, count = 0, 0
    while done < len(nodes) and count + size <= len(first):
        node = nodes[done]
        for slot in range(starts[node], starts[node + 1]):
            met[neighbors[slot]], rows[neighbors[slot]] = node, -1
        for slot in range(starts[node], starts[node + 1]):
            middle = neighbors[slot]
            degree = starts[middle + 1] - starts[middle]
            for far in range(
                starts[middle], starts[middle] + degree * (degree <= candidates.widest)
            ):
                other = neighbors[far]
                if other > node and met[other] != node:
                    met[other], rows[other] = node, count
                    first[count], second[count], allocation[count] = node, other, 0.0
                    count += 1
                if other > node and rows[other] >= 0:
                    allocation[rows[other]] += 1 / degree
        reach = size if candidates.is_hub[node] else candidates.reach
        low = max(candidates.place[node] - reach, 0)
        high = min(candidates.place[node] + reach + 1, size)
        for at in range(low, high + len(candidates.hubs)):
            other = candidates.order[at] if at < high else candidates.hubs[at - high]
            if other > node and met[other] != node:
                met[other] = node
                first[count], second[count], allocation[count] = node, other, 0.0
                count += 1
        done += 1
    return done, count
