"""The rough search for violated conflicts, where unlisted pairs are unknown.

A pair is routed by a search from both ends. In a small world each such search is wide, and it is
faster to find all distances from the ends that pairs share.
"""

import math

import numpy as np

from geomlens.clustering.relaxation.conflict_paths import (
    Frontiers,
    Links,
    links_of,
    new_frontiers,
    shortest_between,
    trace,
    wide,
)
from geomlens.clustering.relaxation.conflicts import Conflicts, with_room
from geomlens.clustering.relaxation.many_sources import Roads, route_together, work_per_source
from geomlens.clustering.relaxation.traffic import (
    Routed,
    Traffic,
    limit_of,
    take_row,
    toll_of,
    tolls_of,
)
from geomlens.core.arrays import Floats, Offsets
from geomlens.core.kernel import kernel
from geomlens.core.signed import SignedGraph
from geomlens.runtime.run import Run, blocks

# Routing runs in this many independent lanes, whatever the number of threads.
_LANES = 2
_PAIRS_PER_BLOCK, _SAMPLED_PAIRS = 2048, 32
_QUICK_WORK = 100
# On a random graph, two searches meet after about the square root of its size.
_WORK_PER_ROOT = 20


def route(signed: SignedGraph, roads: Roads, traffic: Traffic, turn: int, run: Run) -> list[Routed]:
    """Route the unlike pairs that may be violated, in an order that changes with the `turn`."""
    nodes, (first, second) = len(signed), traffic.ends
    tolls = tolls_of(traffic)
    alike = np.flatnonzero((signed.scores > 0) & (tolls < 1))
    links = links_of(nodes, first, second, tolls, alike[np.argsort(tolls[alike])])
    unlike = np.flatnonzero((signed.scores < 0) & (traffic.x > traffic.least))
    counts = np.bincount(np.append(first[unlike], second[unlike]), minlength=nodes)
    sources = np.where(counts[first] >= counts[second], first, second)
    places = np.random.default_rng(turn).permutation(nodes)
    unlike = unlike[np.argsort(places[sources[unlike]], kind="stable")]
    most_work = int(_WORK_PER_ROOT * math.sqrt(len(links.edges))) + _QUICK_WORK

    def route_lane(lane: int) -> list[Routed]:
        own = traffic._replace(state=traffic.state.copy())
        search, routed = new_frontiers(links), []

        def alone(pairs: Offsets, allowance: int) -> Offsets:
            extra, unfinished = tolls_of(own) - tolls, [pairs[:0]]
            for block in blocks(len(pairs), _PAIRS_PER_BLOCK):
                if not run.expired:
                    part = _route_pairs(links, tolls, extra, own, pairs[block], allowance, search)
                    routed.append(part[0])
                    unfinished.append(part[1])
            return np.concatenate(unfinished)

        pairs = alone(unlike[places[sources[unlike]] % _LANES == lane], _QUICK_WORK)
        alone(pairs[:: len(pairs) // _SAMPLED_PAIRS + 1].copy(), most_work)
        if not len(pairs) or run.expired:
            return routed
        work_per_pair = routed[-1].work / min(len(pairs), _SAMPLED_PAIRS)
        pairs_per_source = np.bincount(sources[pairs])[sources[pairs]]
        shared = pairs_per_source * work_per_pair > work_per_source(roads, traffic)
        alone(pairs[~shared], most_work)
        return routed + route_together(roads, own, pairs[shared], sources[pairs[shared]], run)

    return [part for lane in run.map(route_lane, range(_LANES)) for part in lane]


@kernel
def _route_pairs(
    links: Links,
    tolls: Floats,
    extra: Floats,
    traffic: Traffic,
    pairs: Offsets,
    most_work: int,
    search: Frontiers,
) -> tuple[Routed, Offsets]:
    """Route each pair alone. Also returns the pairs for which `most_work` was not enough.

    The links have the lengths `tolls`, and `extra` holds how much each has risen since.
    """
    nodes = len(links.starts) - 1
    codes, sizes = np.empty(len(pairs), np.int64), np.empty(len(pairs), np.int32)
    columns, violations = np.empty(nodes, np.int32), np.empty(len(pairs))
    unfinished = np.empty(len(pairs), np.int64)
    rows = entries = work = left = 0
    for pair in pairs:
        start, end = wide(traffic.ends[0][pair]), wide(traffic.ends[1][pair])
        limit = limit_of(traffic, pair)
        _, meeting, cost = shortest_between(links, extra, start, end, limit, most_work, search)
        work += cost
        violations[rows] = 0.0
        if meeting >= 0:
            columns = with_room(columns, entries + nodes)
            columns[entries] = pair
            last = trace(search, start, meeting, end, columns, entries + 1)
            violations[rows] = take_row(traffic, columns[entries:last])
        if violations[rows]:
            for entry in range(entries + 1, last):
                edge = wide(columns[entry])
                extra[edge] = toll_of(traffic, edge) - tolls[edge]
            codes[rows], sizes[rows] = start * nodes + end, last - entries
            rows, entries = rows + 1, last
        elif cost >= most_work:
            unfinished[left] = pair
            left += 1
    conflicts = Conflicts(codes[:rows], sizes[:rows], columns[:entries].copy())
    return Routed(conflicts, violations[:rows], work), unfinished[:left]
