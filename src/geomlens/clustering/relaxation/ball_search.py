"""The kernel that searches for violated conflicts among all pairs, one node at a time."""

import numpy as np

from geomlens.clustering.relaxation.conflict_paths import Frontiers, Links, wide
from geomlens.clustering.relaxation.conflicts import UNLISTED, Conflicts, scrambled, with_room
from geomlens.core.arrays import Floats, Offsets
from geomlens.core.data import Adjacency
from geomlens.core.kernel import kernel
from geomlens.paths.heap import drop_first, push

# A row may give up this share of its violation to end on another link.
_DETOUR = 0.9
# The cost of reaching a node, in links scanned.
_LINKS_PER_NODE = 40


@kernel
def search_balls(
    links: Links,
    known: tuple[Adjacency, Adjacency],
    unlike_x: Floats,
    sources: tuple[int, int],
    quotas: Offsets,
    least: float,
    turn: int,
    finish: bool,
    search: Frontiers,
    shortest: Floats,
) -> tuple[Conflicts, Floats, int]:
    """Find the nodes within distance 1 of each source, and close the pairs that are violated.

    `known` has the variables of the listed pairs, for which `shortest` is filled in, and those of
    unlisted ones. A pair's two ends take turns at closing it. Unless told to `finish`, a source's
    search ends at its quota of rows. Returns the rows, four totals and the work. The totals are the
    largest violation, the unlisted pairs' errors and squared errors, and the quotas filled.
    """
    starts, neighbors, edges, lengths = links
    distance, arrival, parent = search.distance[0], search.arrival[0], search.parent[0]
    reached, keys, heap = search.reached[0], search.heap_keys[0], search.heap_nodes[0]
    nodes, listed = len(distance), known[0]
    variable = np.full(nodes, UNLISTED, np.int32)
    most = quotas[sources[0] : sources[1]].sum()
    codes, sizes = np.empty(most, np.int64), np.empty(most, np.int32)
    columns = np.empty(nodes + 4 * most, np.int32)
    violation = errors = squares = filled = 0.0
    rows = entries = work = 0
    for source in range(sources[0], sources[1]):
        for pairs in known:
            for place in range(pairs.starts[source], pairs.starts[source + 1]):
                variable[pairs.neighbors[place]] = pairs.edges[place]
        distance[source], reached[0], keys[0], heap[0] = 0.0, source, 0.0, source
        count, size, last_row = 1, 1, rows + quotas[source]
        while size and (finish or rows < last_row):
            key, node = keys[0], wide(heap[0])
            size -= 1
            drop_first(keys, heap, size + 1)
            if key > distance[node]:
                continue
            pair = variable[node]
            if node > source and not 0 <= pair < len(shortest):
                errors += 1 - key
                squares += (1 - key) ** 2
            excess = (unlike_x[pair] if pair != UNLISTED else 1.0 * (node != source)) - key
            violation = max(violation, excess)
            if excess > least and rows < last_row and (node > source) == (node + source + turn) % 2:
                if entries + count > len(columns):
                    columns = with_room(columns, entries + count)
                slot = _last_link(links, distance, node, _DETOUR * excess, source * 4099 + turn)
                step = parent[node] if slot < 0 else neighbors[slot]
                first, columns[entries] = entries, pair
                columns[entries + 1] = arrival[node] if slot < 0 else edges[slot]
                entries += 2
                while step != source:
                    columns[entries], step = arrival[step], parent[step]
                    entries += 1
                codes[rows] = min(source, node) * nodes + max(source, node)
                sizes[rows] = entries - first
                rows += 1
            link, end = np.uint64(starts[node]), np.uint64(starts[node + 1])
            while link < end and key + lengths[link] < 1:
                length, neighbor = key + lengths[link], np.uint32(neighbors[link])
                if length < distance[neighbor]:
                    if distance[neighbor] == np.inf:
                        reached[count] = neighbor
                        count += 1
                    distance[neighbor] = length
                    arrival[neighbor], parent[neighbor] = edges[link], node
                    push(keys, heap, size, length, wide(neighbor))
                    size += 1
                link += np.uint64(1)
            work += wide(link) - starts[node] + _LINKS_PER_NODE
        filled += rows == last_row
        for place in range(listed.starts[source], listed.starts[source + 1]):
            if listed.neighbors[place] > source:
                shortest[listed.edges[place]] = min(distance[listed.neighbors[place]], 1.0)
        for pairs in known:
            for place in range(pairs.starts[source], pairs.starts[source + 1]):
                variable[pairs.neighbors[place]] = UNLISTED
        for place in range(count):
            distance[reached[place]] = np.inf
    found = Conflicts(codes[:rows].copy(), sizes[:rows].copy(), columns[:entries].copy())
    return found, np.array([violation, errors, squares, filled]), work


@kernel
def _last_link(links: Links, distance: Floats, node: int, detour: float, salt: int) -> int:
    """The slot of a random link from a nearer node that adds less than `detour`, or -1.

    Where a node has many links into a tight group, all shortest paths take the same one. Rows on
    those paths alone would lengthen one link a round.
    """
    longest, chosen, best_draw = distance[node] + detour, -1, -1
    for slot in range(links.starts[node], links.starts[node + 1]):
        if links.lengths[slot] >= longest:
            break
        before = distance[links.neighbors[slot]]
        if before < distance[node] and before + links.lengths[slot] < longest:
            draw = (scrambled((salt << 24) + slot) >> 32) & 0xFFFFFFFF
            if draw > best_draw:
                chosen, best_draw = slot, draw
    return chosen
