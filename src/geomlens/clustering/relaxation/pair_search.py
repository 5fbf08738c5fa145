"""The exact search for the violated conflicts of listed pairs, one pair at a time."""

from typing import NamedTuple

import numpy as np

from geomlens.clustering.relaxation.conflict_paths import (
    Frontiers,
    Links,
    fewest_hops_between,
    shortest_between,
    trace,
    wide,
)
from geomlens.clustering.relaxation.conflicts import Conflicts, with_room
from geomlens.core.arrays import Floats, Indices, Offsets
from geomlens.core.kernel import kernel

_ANY_WORK = 2**62


class Groups(NamedTuple):
    """Each node's `group` of nodes at distance zero, and the links between and within groups."""

    group: Indices
    between: Links
    within: Links
    weights: Floats
    no_extra: Floats  # Zero for each pair.


@kernel
def search_pairs(
    groups: Groups,
    ends: tuple[Indices, Indices],
    pairs: Offsets,
    x: Floats,
    least: float,
    searches: tuple[Frontiers, Frontiers],
    shortest: Floats,
) -> tuple[Conflicts, int]:
    """Fill in `shortest` for these pairs, and close those that it undercuts by more than `least`.

    Distances are found between groups, once for a run of pairs with the same two groups. Only a
    violated pair's path is then led through the links within them.
    """
    group, between, within, weights, no_extra = groups
    nodes, (outer, inner) = len(group), searches
    codes, sizes = np.empty(len(pairs), np.int64), np.empty(len(pairs), np.int32)
    columns, crossings = np.empty(nodes, np.int32), np.empty(nodes, np.int32)
    rows = entries = work = steps = 0
    known, distance = (-1, -1), 0.0
    for pair in pairs:
        start, end = wide(ends[0][pair]), wide(ends[1][pair])
        code = start * nodes + end
        if group[start] > group[end]:
            start, end = end, start
        low, high = wide(group[start]), wide(group[end])
        if (low, high) != known:
            known, distance, steps = (low, high), 0.0, 0
            if low != high:
                distance, meeting, cost = shortest_between(
                    between, no_extra, low, high, 1.0, wide(_ANY_WORK), outer
                )
                work += cost
                if meeting >= 0:
                    steps = trace(outer, low, meeting, high, crossings, wide(0))
        shortest[pair] = distance
        if x[pair] - distance <= least:
            continue
        columns = with_room(columns, entries + nodes)
        first, here = entries, start
        columns[entries] = pair
        entries += 1
        for step in range(steps + 1):
            leave = arrive = end
            if step < steps:
                leave, arrive = ends[0][crossings[step]], ends[1][crossings[step]]
                if group[leave] != group[here]:
                    leave, arrive = arrive, leave
            if leave != here:
                meeting, cost, _ = fewest_hops_between(
                    within, weights, group, here, leave, nodes, inner
                )
                entries = trace(inner, here, meeting, leave, columns, entries)
                work += cost
            if step < steps:
                columns[entries], here = crossings[step], arrive
                entries += 1
        codes[rows], sizes[rows] = code, entries - first
        rows += 1
    return Conflicts(codes[:rows], sizes[:rows], columns[:entries].copy()), work
