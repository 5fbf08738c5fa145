"""The cost of transport across edges that have lengths.

A block of close edges shares one table of the distances between its neighborhoods.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from geomlens.core.arrays import Flags, Floats, Indices, Offsets
from geomlens.core.data import Adjacency, Graph
from geomlens.core.kernel import kernel
from geomlens.core.options import reading_option
from geomlens.curvature.calls import measuring_call
from geomlens.curvature.ricci.masses import Moves, net_masses, number_columns
from geomlens.curvature.ricci.transport import least_cost
from geomlens.paths.all_distances import all_distances, table_work
from geomlens.paths.dijkstra import clear, explore_both_ways
from geomlens.paths.frontier import Frontier, new_search
from geomlens.runtime.limits import refuse_unfit, refuse_unfit_on_threads
from geomlens.runtime.run import blocks
from geomlens.runtime.work_budget import BLOCK_WORK, Effort, cut_by_work

_EDGES_PER_BLOCK = 4096
_MOST_ENTRIES = 2**22
# All distances between this many nodes take 200 MB.
_MOST_TABLED_NODES = 5000
_PROBES = 16


def _count_hops() -> str:
    hops = reading_option("weights", "ignore")
    return f"Give {hops} to count hops, or use {measuring_call('forman')}."


class Roads(NamedTuple):
    """What the blocks share. `table` holds all distances, or is empty."""

    moves: Moves
    lengths: Floats
    table: Floats


def plan_by_length(graph: Graph, moves: Moves, effort: Effort) -> tuple[Roads, list[slice]] | None:
    """What the blocks share, and the blocks. None where they would take too much."""
    assert graph.lengths is not None
    degrees = np.diff(moves.links.starts)
    columns, rows = degrees[moves.owners], degrees[moves.others]
    solving = 3000 + columns * rows * (130 + rows / 2)
    if not effort.take(solving.sum()):
        return None
    # Threads may meet the edges between the largest hubs at the same time.
    tables = np.sort(rows * (28.0 * columns + 18 * rows))[-effort.run.threads :]
    refuse_unfit_on_threads(
        lambda threads: tables[-threads:].sum(),
        effort.run.threads,
        f"Ollivier curvature with lengths, between nodes of up to {degrees.max():,} neighbors,",
        fix=_count_hops(),
    )
    roads = Roads(moves, graph.lengths, np.empty((0, 0)))

    # Where a few hops reach most of a small graph, one table for all blocks is cheaper.
    tabling = table_work(graph) if len(graph) <= _MOST_TABLED_NODES else np.inf
    planned, searching = [], 0.0
    for block, work in _local_blocks(roads, solving):
        planned.append(block)
        searching += work
        if searching > min(tabling, effort.left) or effort.run.expired:
            break
    else:
        effort.left -= searching
        return roads, planned
    if not effort.take(tabling):
        return None
    title = f"Ollivier curvature of {len(graph):,} nodes with lengths"
    refuse_unfit(8 * len(graph) ** 2 + tables.sum(), title, fix=_count_hops())
    table = all_distances(graph, effort.run)
    if table is None:
        return None
    return roads._replace(table=table), cut_by_work(solving, 1e6, effort.run.width)


def _local_blocks(roads: Roads, solving: Floats) -> Iterator[tuple[slice, float]]:
    """Blocks whose tables are small and quick, each with the work of its searches."""
    each = _search_work(roads)
    waiting = blocks(len(solving), _EDGES_PER_BLOCK)[::-1]
    while waiting:
        block = waiting.pop()
        fewer, more = sorted(map(len, _sides(roads.moves, block)))
        work = fewer * each
        fits = fewer * more <= _MOST_ENTRIES and work + solving[block].sum() <= 3 * BLOCK_WORK
        if fits or block.stop - block.start == 1:
            yield block, work
        else:
            middle = (block.start + block.stop) // 2
            waiting += [slice(middle, block.stop), slice(block.start, middle)]


def _search_work(roads: Roads) -> float:
    """About the work of one search, from a few that look for the nodes within two hops."""
    links, others = roads.moves.links, roads.moves.others
    search, degrees, work = new_search(links), np.diff(links.starts), 0.0
    for edge in np.linspace(0, len(others) - 1, _PROBES).astype(np.int64):
        near = _around(links, _around(links, roads.moves.owners[edge : edge + 1]))
        search.wanted_by[near] = others[edge]
        count = explore_both_ways(
            links, roads.lengths, others[edge], np.inf, near, len(near), search
        )
        work += 80 * count + 4 * int(degrees[search.reached[:count]].sum())
        clear(search, count)
    return work / _PROBES


def _sides(moves: Moves, edges: slice) -> tuple[Indices, Indices]:
    """The nodes within a hop of these edges' owners, and of their other ends."""
    return _around(moves.links, moves.owners[edges]), _around(moves.links, moves.others[edges])


def _around(links: Adjacency, ends: Indices) -> Indices:
    return np.unique(_neighborhoods(links, np.unique(ends))[1])


def _neighborhoods(links: Adjacency, ends: Indices) -> tuple[Offsets, Indices]:
    """Each end, and each of its neighbors, beside the end's place."""
    firsts, places = links.starts[ends], np.arange(len(ends))
    counts = links.starts[ends + 1] - firsts
    slots = np.repeat(firsts - np.cumsum(counts) + counts, counts) + np.arange(counts.sum())
    return np.append(places, np.repeat(places, counts)), np.append(ends, links.neighbors[slots])


def _needed_pairs(
    links: Adjacency, ends: list[Indices], sides: list[Indices]
) -> tuple[Offsets, Indices]:
    """Which nodes of the second side each of the first has across some edge, as sparse rows."""
    distinct, numbers = zip(*(np.unique(each, return_inverse=True) for each in ends), strict=True)

    def marked(rows: Offsets, columns: Offsets) -> "csr_array[np.bool_]":
        return csr_array((np.ones(len(rows), np.bool_), (rows, columns)))

    near, far = (
        marked(places, np.searchsorted(side, members))
        for side, (places, members) in zip(
            sides, (_neighborhoods(links, each) for each in distinct), strict=True
        )
    )
    needed = near.T.tocsr() @ (marked(*numbers) @ far)
    return needed.indptr.astype(np.int64), needed.indices.astype(np.int32)


def length_costs(roads: Roads, edges: slice, halt: Flags) -> Floats:
    """The cost of transport, and the distance between the ends, for each of these edges."""
    moves, table = roads.moves, roads.table
    nodes = len(moves.degrees)
    # A pair's entry in the flat table is at the sum of its two nodes' offsets.
    offsets = np.empty((2, nodes), np.int64)
    if table.size:
        offsets[:] = np.arange(nodes) * np.array([[nodes], [1]])
    else:
        sides = _sides(moves, edges)
        fewer = int(len(sides[1]) < len(sides[0]))
        sources, targets = sides[fewer], sides[1 - fewer]
        table = np.empty((len(sources), len(targets)))
        ends = moves.owners[edges], moves.others[edges]
        needed = _needed_pairs(moves.links, [ends[fewer], ends[1 - fewer]], [sources, targets])
        search = new_search(moves.links)
        _fill_table(moves.links, roads.lengths, sources, targets, *needed, search, table)
        offsets[fewer, sources] = np.arange(len(sources)) * len(targets)
        offsets[1 - fewer, targets] = np.arange(len(targets))
    found = np.empty((2, edges.stop - edges.start))
    found[1] = table.ravel()[offsets[0, moves.owners[edges]] + offsets[1, moves.others[edges]]]
    column_of = np.zeros(nodes, np.int32)
    _fill_costs(moves, edges.start, table.ravel(), offsets, column_of, halt, found[0])
    return found


@kernel
def _fill_table(
    graph: Adjacency,
    lengths: Floats,
    sources: Indices,
    targets: Indices,
    starts: Offsets,
    columns: Indices,
    search: Frontier,
    table: Floats,
) -> None:
    """Fill the columns that each row needs, so that its search ends at the farthest of them."""
    wanted = np.empty(len(targets), np.int32)
    for row in range(len(sources)):
        source, needed = sources[row], columns[starts[row] : starts[row + 1]]
        for place in range(len(needed)):
            wanted[place] = targets[needed[place]]
            search.wanted_by[wanted[place]] = source
        among = wanted[: len(needed)]
        count = explore_both_ways(graph, lengths, source, np.inf, among, len(among), search)
        for place in range(len(needed)):
            table[row, needed[place]] = search.distance[among[place]]
        clear(search, count)


@kernel
def _fill_costs(
    moves: Moves,
    first_edge: int,
    table: Floats,
    offsets: Offsets,
    column_of: Indices,
    halt: Flags,
    found: Floats,
) -> None:
    nodes = len(column_of)
    members, senders = np.empty(nodes, np.int32), np.empty(nodes, np.int32)
    demand, supply = np.empty(nodes), np.empty(nodes)
    of_takers, of_senders = np.empty(nodes, np.int64), np.empty(nodes, np.int64)
    for edge in range(first_edge, first_edge + len(found)):
        columns = number_columns(moves.links, moves.owners[edge], members, column_of)
        rows, whole = net_masses(moves, edge, members, column_of, demand[:columns], senders, supply)
        takers = 0
        for column in range(columns):
            if demand[column] > 0:
                demand[takers], of_takers[takers] = demand[column], offsets[0, members[column]]
                takers += 1
        for row in range(rows):
            of_senders[row] = offsets[1, senders[row]]
        masses, of_items, room, of_bins = demand[:takers], of_takers, supply[:rows], of_senders
        if rows > takers:
            masses, of_items, room, of_bins = room, of_bins, masses, of_items
        costs = np.empty((len(masses), len(room)))
        for item in range(len(masses)):
            for place in range(len(room)):
                costs[item, place] = table[of_items[item] + of_bins[place]]
        found[edge - first_edge] = least_cost(costs, masses, room, halt) / whole
