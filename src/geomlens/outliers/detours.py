"""What the triangles and short cycles of a sparse graph say about its edges."""

from functools import partial
from typing import NamedTuple

import numpy as np

from geomlens.core.arrays import Flags, Floats, Indices
from geomlens.core.data import Adjacency, Graph, adjacency
from geomlens.core.kernel import kernel
from geomlens.outliers.entries import Entries, Singles
from geomlens.outliers.triangles import WITNESSES, Bounds, Slack, Witnesses
from geomlens.paths.dijkstra import clear
from geomlens.paths.frontier import Frontier, go_on, new_search, start
from geomlens.runtime.run import Run, blocks

# A search for a detour reads at most this many edges.
_BUDGET = 2000.0
_LEAST_BLOCK = 2**12
_MOST_BLOCKS = 64


class _Network(NamedTuple):
    """Edge e joins a node to ``node ^ ends[e]``."""

    links: Adjacency
    ends: Indices


def short_cycles(entries: Entries, trusted: Flags, run: Run) -> Witnesses:
    """For an edge that is in fewer than two triangles, longer detours stand in for them."""
    kept = entries.take(trusted)
    # Of a pair that is listed more than once, one will do.
    kept = kept.take(
        np.diff(kept.first.astype(np.int64) * kept.points + kept.second, append=-1) != 0
    )
    graph = Graph(names=tuple(range(kept.points)), sources=kept.first, targets=kept.second)
    network = _Network(adjacency(graph), kept.first ^ kept.second)
    return partial(_bounds, network, kept.given.astype(np.float64), run)


def _bounds(network: _Network, lengths: Floats, run: Run, asked: Entries, slack: Slack) -> Bounds:
    degrees = np.diff(network.links.starts)
    swapped = degrees[asked.first] < degrees[asked.second]
    hubs = np.where(swapped, asked.second, asked.first)
    order = np.argsort(hubs, kind="stable")
    found = Bounds.empty(len(asked))
    settings = float(slack.stretch), float(slack.shift)

    def fill(block: slice) -> None:
        if block.start and run.expired:
            return
        places = order[block]
        ends = hubs[places], (asked.first ^ asked.second ^ hubs)[places]
        scratch = lengths.copy(), new_search(network.links)
        _scan(network, *scratch, *ends, asked.given[places], settings, found.part(block))

    run.map(fill, blocks(len(asked), max(len(lengths) // _MOST_BLOCKS, _LEAST_BLOCK)))
    back = np.argsort(order)
    return Bounds._make(column[back] for column in found)


@kernel
def _scan(
    network: _Network,
    lengths: Floats,
    search: Frontier,
    hubs: Indices,
    others: Indices,
    given: Singles,
    slack: tuple[float, float],
    found: Bounds,
) -> None:
    """Pairs are sorted by their end with more edges, whose neighbors are marked once."""
    (starts, neighbors, edges), (stretch, shift) = network.links, slack
    marked_by, edge_to = np.full(len(starts), -1, np.int32), np.empty(len(starts), np.int32)
    blocked, kept = np.empty(len(starts), np.int32), np.empty(len(starts))
    for pair in range(len(hubs)):
        hub, other, side = hubs[pair], others[pair], given[pair]
        if pair == 0 or hubs[pair - 1] != hub:
            for slot in range(starts[hub], starts[hub + 1]):
                marked_by[neighbors[slot]], edge_to[neighbors[slot]] = hub, edges[slot]
        for slot in range(starts[other], starts[other + 1]):
            if marked_by[neighbors[slot]] == hub:
                a, b = lengths[edges[slot]], lengths[edge_to[neighbors[slot]]]
                top, bottom = (a + b) * stretch + shift, (max(a, b) - shift) / stretch - min(a, b)
                found.low[pair] = max(found.low[pair], bottom)
                found.high[pair] = min(found.high[pair], top)
                found.too_long[pair] += side > top
                found.too_short[pair] += side < bottom
                found.triangles[pair] += 1
        if found.triangles[pair] >= WITNESSES:
            continue

        # Two detours that share no edge cannot both be too short through one wrong edge.
        count = detours = 0
        if marked_by[other] == hub:
            blocked[0], kept[0], count = edge_to[other], lengths[edge_to[other]], 1
            lengths[blocked[0]] = np.inf
        limit = (side - shift) / stretch if side > 0 else np.inf
        while detours < WITNESSES:
            search.wanted_by[hub], one = other, start(search, other)
            reached, _, _ = go_on(
                network.links, lengths, other, limit, one, search, one, one, _BUDGET
            )
            length, node = search.distance[hub], hub
            search.wanted_by[hub] = -1
            clear(search, reached)
            if length == np.inf:
                break
            detours += 1
            found.high[pair] = min(found.high[pair], length * stretch + shift)
            while detours < WITNESSES and node != other:
                edge = search.arrival[node]
                blocked[count], kept[count], lengths[edge] = edge, lengths[edge], np.inf
                count, node = count + 1, node ^ network.ends[edge]
        for place in range(count):
            lengths[blocked[place]] = kept[place]
        found.too_long[pair], found.triangles[pair] = max(found.too_long[pair], detours), WITNESSES
