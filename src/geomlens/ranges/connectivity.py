"""The points that are joined to the main body by several separate paths.

In d dimensions, whatever hangs on d points or fewer has a mirror image that keeps every range
(Hendrickson, 1992). By Menger's theorem, the other points have d + 1 paths that share no point.
"""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import breadth_first_order

from geomlens.core.arrays import Flags, Indices
from geomlens.core.data import Adjacency
from geomlens.core.kernel import kernel
from geomlens.ranges.network import Network
from geomlens.ranges.patches import Grower

_MOST_CORES = 5


def joined_by(network: Network, paths: int, anchors: Flags) -> Flags:
    """The points with so many separate paths to the anchors, or else to the largest such body."""
    if anchors.any():
        return _spread(network, paths, np.flatnonzero(anchors).astype(np.int32), check_core=False)
    paths = min(paths, network.points - 1)
    best = np.zeros(network.points, np.bool_)
    untried = ~best
    for _ in range(_MOST_CORES):
        if untried.sum() <= best.sum():
            break
        seed = int(np.argmax(untried * (1 + network.degrees)))
        core = Grower(network).members(seed, paths)
        body = _spread(network, paths, core, check_core=True)
        untried &= ~body
        untried[core] = False
        best = body if body.sum() > best.sum() else best
    return best


def _spread(network: Network, paths: int, core: Indices, *, check_core: bool) -> Flags:
    # Outward from the core, a point's paths are short. An extra point stands for the whole core.
    hub = network.points
    ends = np.append(network.first, core), np.append(network.second, np.full(len(core), hub))
    graph = coo_array((np.ones(len(ends[0])), ends), shape=(hub + 1, hub + 1))
    order = breadth_first_order(graph.tocsr(), hub, directed=False, return_predecessors=False)
    order = order[1 + len(core) :]
    firm = np.zeros(network.points, np.bool_)
    firm[core] = True
    _join(network.links, np.append(order, core) if check_core else order, paths, firm)
    return firm


@kernel
def _join(links: Adjacency, order: Indices, paths: int, firm: Flags) -> None:
    """Make each point in turn firm if it has enough paths to firm points, by augmenting paths.

    A point has two states, 2p on the way in and 2p + 1 on the way out, so that one path can pass.
    """
    points = len(firm)
    loose = np.zeros(points, np.bool_)
    before = np.empty(points, np.int32)  # On a path from `used_by`, the point that leads here.
    used_by = np.full(points, -1, np.int32)
    parent = np.full(2 * points, -1, np.int32)
    queue = np.empty(2 * points, np.int32)
    for source in order:
        firm[source] = False
        for _ in range(paths):
            if loose[source]:
                break
            start = 2 * source + 1
            queue[0] = start
            parent[start] = start
            head = 0
            tail = 1
            end = -1
            while head < tail and end < 0:
                state = queue[head]
                head += 1
                point = state // 2
                used = used_by[point] == source
                if state % 2 == 0:
                    onward = 2 * (before[point] if used else point) + 1
                    if parent[onward] < 0:
                        parent[onward] = state
                        queue[tail] = onward
                        tail += 1
                    continue
                # The slot before the first stands for going back through the point itself.
                for slot in range(links.starts[point] - used, links.starts[point + 1]):
                    other = point if slot < links.starts[point] else links.neighbors[slot]
                    if other != source and parent[2 * other] < 0:
                        parent[2 * other] = state
                        queue[tail] = 2 * other
                        tail += 1
                        if firm[other] and used_by[other] != source:
                            end = 2 * other
                            break
            found = end >= 0
            while end >= 0:
                came_from = parent[end] // 2
                before[end // 2] = came_from
                used_by[end // 2] = source if came_from != end // 2 else -1
                end = -1 if came_from == source else parent[parent[end]]
            for place in range(tail):
                parent[queue[place]] = -1
                # All that a failed search has passed through lies behind the same cut.
                if not found and queue[place] % 2:
                    loose[queue[place] // 2] = True
        firm[source] = not loose[source]
