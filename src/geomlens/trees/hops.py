"""The hops from one node to a few others, without a search of the whole graph."""

import numpy as np

from geomlens.core.arrays import Floats, Indices
from geomlens.core.data import Adjacency
from geomlens.core.kernel import kernel
from geomlens.paths.frontier import Frontier

# Searches from the targets are tried where the next level has this many links for each of them.
_LINKS_PER_TARGET = 64


@kernel
def hops_to(
    links: Adjacency, source: np.int32, targets: Indices, search: Frontier, out: Floats
) -> int:
    """Put each target's hops in `out`, and return the number of links that were scanned.

    A ball grows around the source. In a small world its last levels hold most of the graph, so
    before each level the targets may spend half of its cost on searching toward the ball.
    """
    starts, neighbors, _ = links
    hops, queue = search.distance, search.reached
    hops[source] = 0.0
    queue[0] = source
    head, tail = 0, 1
    done = work = 0
    while True:
        cost = 0
        for at in range(head, tail):
            cost += starts[queue[at] + 1] - starts[queue[at]]
        budget = cost // 2 if cost > _LINKS_PER_TARGET * (len(targets) - done) else 0
        while done < len(targets):
            out[done] = hops[targets[done]]
            if out[done] == np.inf and budget > 0:
                out[done], scanned = _toward_ball(links, targets[done], search, budget)
                budget -= scanned
                work += scanned
            if out[done] == np.inf:
                break
            done += 1
        if done == len(targets) or head == tail:
            break
        work += cost
        level = range(head, tail)
        head = tail
        for at in level:
            node = np.uint32(queue[at])
            for slot in range(starts[node], starts[node + 1]):
                neighbor = np.uint32(neighbors[slot])
                if hops[neighbor] == np.inf:
                    hops[neighbor] = hops[node] + 1.0
                    queue[tail] = neighbor
                    tail += 1
    for at in range(tail):
        hops[queue[at]] = np.inf
    return work


@kernel
def _toward_ball(
    links: Adjacency, target: np.int32, search: Frontier, budget: int
) -> tuple[float, int]:
    """The hops by way of the ball's rim, or infinity past the budget, and the links scanned."""
    starts, neighbors, _ = links
    ball, hops, queue = search.distance, search.backward.distance, search.backward.reached
    hops[target] = 0.0
    queue[0] = target
    head, tail = 0, 1
    found = np.inf
    scanned = 0
    while head < tail and scanned < budget and found == np.inf:
        node = np.uint32(queue[head])
        head += 1
        for slot in range(starts[node], starts[node + 1]):
            neighbor = np.uint32(neighbors[slot])
            scanned += 1
            if ball[neighbor] < np.inf:
                found = hops[node] + 1.0 + ball[neighbor]
                break
            if hops[neighbor] == np.inf:
                hops[neighbor] = hops[node] + 1.0
                queue[tail] = neighbor
                tail += 1
    for at in range(tail):
        hops[queue[at]] = np.inf
    return found, scanned
