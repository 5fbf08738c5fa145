"""Packings of conflicts, which are what bounds the cost of a clustering from below.

Give each conflict a share, so that no pair's conflicts together get more than its weight. Every
clustering gets a pair of each conflict wrong, and so pays at least the sum of the shares. A cut
whose errors sum to k counts k times its share.
"""

from typing import NamedTuple

import numpy as np

from geomlens.clustering.relaxation.conflict_paths import (
    Frontiers,
    Links,
    fewest_hops_between,
    links_of,
    new_frontiers,
    trace,
    wide,
)
from geomlens.clustering.relaxation.conflicts import UNLISTED, Conflicts, PairVariables, with_room
from geomlens.core.arrays import Flags, Floats, Indices, Offsets
from geomlens.core.kernel import kernel
from geomlens.core.signed import SignedGraph
from geomlens.paths.graphs import pair_components
from geomlens.runtime.run import Run, blocks
from geomlens.solver.rows import Rows

_EPSILON = float(np.finfo(np.float64).eps)
_SHORT_PATHS = (2, 3, 4)
_PAIRS_PER_BLOCK, _NODES_PER_BLOCK = 2048, 64


class Packing(NamedTuple):
    """Rows with their shares, the weight that each listed pair has left, and the search's work."""

    rows: Rows
    shares: Floats
    spare: Floats
    work: int


def greedy_packing(pairs: PairVariables, labels: Indices, run: Run) -> Packing:
    """Give short conflicts all that they can take, until none is left or the time is up.

    Those in which the clustering `labels` gets just one pair wrong go first, since a packing that
    meets its cost has no others.
    """
    spare = np.abs(pairs.signed.scores)
    if pairs.signed.unlisted:
        parts = _pack_with_unlisted(pairs.signed, spare, run)
    else:
        parts = _pack_listed(pairs.signed, labels, spare, run)
    rows, order = pairs.rows_of([conflicts for conflicts, _, _ in parts])
    shares = np.concatenate([np.empty(0), *(shares for _, shares, _ in parts)])
    return Packing(rows, shares[order], spare, sum(work for _, _, work in parts))


def packed_shares(rows: Rows, multipliers: Floats, weights: Floats) -> Floats:
    """Shares that load no pair beyond its weight, from any multipliers from 0 up."""
    shares = _fit_shares(rows.starts, rows.columns, multipliers, weights)
    # Each sum has at most one term per entry, which limits its rounding error.
    return shares * (1 - 4 * _EPSILON * (len(rows.columns) + 1))


@kernel
def loads_of(starts: Indices, columns: Indices, shares: Floats, pairs: int) -> Floats:
    """The sum of the shares of each pair's rows."""
    load = np.zeros(pairs)
    for row in range(len(shares)):
        for entry in range(starts[row], starts[row + 1]):
            load[np.uint32(columns[np.uint32(entry)])] += shares[row]
    return load


def joined_by(signed: SignedGraph, edges: Flags | Offsets) -> Indices:
    """Each node's component in the graph of these listed pairs."""
    return pair_components(len(signed), signed.sources[edges], signed.targets[edges])


def _spare_links(signed: SignedGraph, spare: Floats) -> Links:
    edges = np.flatnonzero((signed.scores > 0) & (spare > 0))
    # Pairs with much to spare come first, and leave the others to conflicts that have no choice.
    edges = edges[np.argsort(-spare[edges], kind="stable")]
    return links_of(len(signed), signed.sources, signed.targets, spare, edges)


def _pack_listed(
    signed: SignedGraph, labels: Indices, spare: Floats, run: Run
) -> list[tuple[Conflicts, Floats, int]]:
    parts = []
    ends, any_hops = (signed.sources, signed.targets), len(signed)
    passes = [(hops, labels) for hops in (*_SHORT_PATHS, any_hops)]
    for hops, guide in (*passes, (any_hops, np.zeros_like(labels))):
        if run.expired:
            break
        links = _spare_links(signed, spare)
        search, component = new_frontiers(links), joined_by(signed, links.edges.astype(np.int64))
        unlike = np.flatnonzero((signed.scores < 0) & (spare > 0))
        for block in blocks(len(unlike), _PAIRS_PER_BLOCK):
            if run.expired:
                break
            pairs = unlike[block]
            parts.append(_pack_paths(links, ends, pairs, hops, spare, guide, component, search))
    return parts


def _pack_with_unlisted(
    signed: SignedGraph, spare: Floats, run: Run
) -> list[tuple[Conflicts, Floats, int]]:
    """Triangles suffice here, as the ends of any longer path of alike pairs have a score too."""
    links, parts = _spare_links(signed, spare), []
    own = np.searchsorted(signed.sources, np.arange(len(signed) + 1))
    listed = own, signed.targets, signed.scores
    for nodes in blocks(len(signed), max(_NODES_PER_BLOCK, len(signed) // 1024)):
        if run.expired:
            break
        parts.append(
            _pack_triangles(links, listed, -signed.unlisted, nodes.start, nodes.stop, spare)
        )
    return parts


@kernel
def _pack_paths(
    links: Links,
    ends: tuple[Indices, Indices],
    unlike: Offsets,
    most_hops: int,
    spare: Floats,
    labels: Indices,
    component: Indices,
    search: Frontiers,
) -> tuple[Conflicts, Floats, int]:
    nodes, fresh = len(component), component.max() + 1
    codes, sizes, shares = [], [], []
    columns, entries, work = np.empty(nodes, np.int32), 0, 0
    for pair in unlike:
        start, end = wide(ends[0][pair]), wide(ends[1][pair])
        while spare[pair] > 0 and component[start] == component[end]:
            meeting, steps, cut_off = fewest_hops_between(
                links, spare, labels, start, end, most_hops, search
            )
            work += steps
            if meeting < 0:
                # Naming the component spares every later pair the same fruitless search.
                cut_off *= labels[start] == labels[end]
                for place in range(cut_off):
                    component[search.reached[0, place]] = fresh
                fresh += cut_off > 0
                break
            columns = with_room(columns, entries + nodes)
            columns[entries] = pair
            first, entries = entries, trace(search, start, meeting, end, columns, entries + 1)
            share = spare[pair]
            for entry in range(first, entries):
                share = min(share, spare[columns[entry]])
            for entry in range(first, entries):
                spare[columns[entry]] -= share
            codes.append(start * nodes + end)
            sizes.append(np.int32(entries - first))
            shares.append(share)
    found = Conflicts(np.array(codes), np.array(sizes), columns[:entries].copy())
    return found, np.array(shares), work


@kernel
def _pack_triangles(
    links: Links,
    listed: tuple[Offsets, Indices, Floats],
    unlisted_weight: float,
    first: int,
    last: int,
    spare: Floats,
) -> tuple[Conflicts, Floats, int]:
    starts, neighbors, edges, _ = links
    own, targets, scores = listed
    nodes = len(starts) - 1
    # What the pair from the present source to each node can still take, and its variable.
    room, variable = np.zeros(nodes), np.empty(nodes, np.int32)
    known_to = np.full(nodes, -1, np.int32)
    codes: list[int] = []
    shares = []
    columns, work = np.empty(nodes, np.int32), 0
    for source in range(first, last):
        for pair in range(own[source], own[source + 1]):
            end = targets[pair]
            room[end], variable[end], known_to[end] = -scores[pair], pair, source
        for slot in range(starts[source], starts[source + 1]):
            middle, left = neighbors[slot], edges[slot]
            for onward in range(starts[middle], starts[middle + 1]):
                if spare[left] <= 0:
                    break
                end, right = neighbors[onward], edges[onward]
                work += 1
                if end <= source:
                    continue
                if known_to[end] != source:
                    room[end], variable[end], known_to[end] = unlisted_weight, UNLISTED, source
                if room[end] > 0 and spare[right] > 0:
                    share = min(room[end], spare[left], spare[right])
                    room[end] -= share
                    spare[left] -= share
                    spare[right] -= share
                    at = 3 * len(codes)
                    columns = with_room(columns, at + 3)
                    columns[at], columns[at + 1], columns[at + 2] = variable[end], left, right
                    codes.append(source * nodes + end)
                    shares.append(share)
    rows = len(codes)
    found = Conflicts(np.array(codes), np.full(rows, 3, np.int32), columns[: 3 * rows].copy())
    return found, np.array(shares), work


@kernel
def _fit_shares(starts: Indices, columns: Indices, multipliers: Floats, weights: Floats) -> Floats:
    """Scale each row by its most loaded pair, and hand out the weight that is left."""
    shares = multipliers.copy()
    load = loads_of(starts, columns, shares, len(weights))
    for pair in range(len(load)):
        load[pair] = weights[pair] / load[pair] if load[pair] > 0 else np.inf
    fit, load = load, np.zeros(len(weights))
    for row in range(len(shares)):
        if shares[row] > 0:
            factor = np.inf
            for entry in range(starts[row], starts[row + 1]):
                factor = min(factor, fit[np.uint32(columns[np.uint32(entry)])])
            shares[row] *= min(factor, 2.0)
            for entry in range(starts[row], starts[row + 1]):
                load[np.uint32(columns[np.uint32(entry)])] += shares[row]
    for row in range(len(shares)):
        more, times = np.inf, 0
        for entry in range(starts[row], starts[row + 1]):
            held = np.uint32(columns[np.uint32(entry)])
            times = times + 1 if entry > starts[row] and columns[entry - 1] == held else 1
            more = min(more, (weights[held] - load[held]) / times)
        if more > 0:
            for entry in range(starts[row], starts[row + 1]):
                load[np.uint32(columns[np.uint32(entry)])] += more
            shares[row] += more
    overload = 1.0
    for pair in range(len(load)):
        if load[pair] > overload * weights[pair]:
            overload = load[pair] / weights[pair]
    for row in range(len(shares)):
        shares[row] /= overload
    return shares
