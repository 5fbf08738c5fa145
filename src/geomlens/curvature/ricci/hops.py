"""The cost of transport across edges where hops count.

Mass moves 1, 2 or 3 hops, so a plan saves 2, 1 or 0 against the worst. The best saving is the sum
of two maximum flows: one along single hops, and one along the arcs that still save something once
the first flow's minimum cut has been paid 1 (the decomposition theorem of Kao, Lam, Sung and Ting).
The first flow uses only such arcs, so the second goes on from it.
"""

import numpy as np

from geomlens.core.arrays import Floats, Indices, Offsets
from geomlens.core.data import Adjacency
from geomlens.core.kernel import kernel
from geomlens.curvature.ricci.masses import Moves, net_masses, number_columns
from geomlens.curvature.ricci.max_flow import new_flow, send_most, start_flow
from geomlens.curvature.ricci.near import add_next_to, mark_near, row_within_two, unmark_near

_PARCELS_PER_NODE = 3


def by_rising_degree(links: Adjacency) -> Adjacency:
    """The same lists, with the neighbors that have the least choice first.

    A flow that serves those first has little to take back.
    """
    moved = Adjacency(links.starts, np.empty_like(links.neighbors), np.empty_like(links.edges))
    _refile(links, np.argsort(np.diff(links.starts), kind="stable"), links.starts.copy(), moved)
    return moved


@kernel
def _refile(graph: Adjacency, order: Offsets, free: Offsets, moved: Adjacency) -> None:
    for node in order:
        for slot in range(graph.starts[node], graph.starts[node + 1]):
            neighbor = graph.neighbors[slot]
            moved.neighbors[free[neighbor]] = node
            moved.edges[free[neighbor]] = graph.edges[slot]
            free[neighbor] += 1


def hop_work(moves: Moves) -> Floats:
    """An estimate for each edge."""
    starts, neighbors, _ = moves.links
    degrees = np.diff(starts)
    two_hops = np.add.reduceat(degrees[neighbors], starts[:-1])
    columns, rows = degrees[moves.owners], degrees[moves.others]
    flows = 700 + 20 * columns + rows * (100 + columns / 4)
    work: Floats = flows + two_hops[moves.others] + 10 * two_hops[moves.owners] / columns
    return work


def hop_costs(moves: Moves, edges: slice) -> Floats:
    """The cost of transport, and the distance between the ends, for each of these edges."""
    found = np.ones((2, edges.stop - edges.start))
    _fill_costs(moves, edges.start, np.zeros((3, len(moves.degrees)), np.int32), found[0])
    return found


@kernel
def _fill_costs(moves: Moves, first_edge: int, marks: Indices, costs: Floats) -> None:
    start = 0
    while start < len(costs):
        stop = start + 1
        owner = moves.owners[first_edge + start]
        while stop < len(costs) and moves.owners[first_edge + stop] == owner:
            stop += 1
        parcels_per_node = int(np.int64(_PARCELS_PER_NODE))
        while not _owner_costs(
            moves, first_edge + start, parcels_per_node, marks, costs[start:stop]
        ):
            parcels_per_node *= 2
        start = stop


@kernel
def _owner_costs(
    moves: Moves, first_edge: int, parcels_per_node: int, marks: Indices, costs: Floats
) -> bool:
    """Fill in the costs of edges with one owner, and say whether there were enough parcels."""
    links = moves.links
    owner = moves.owners[first_edge]
    # A literal zero would compile the kernels that take these a second time.
    most_rows = all_rows = int(np.int64(0))
    for other in moves.others[first_edge : first_edge + len(costs)]:
        rows = links.starts[other + 1] - links.starts[other] + 1
        most_rows = max(most_rows, rows)
        all_rows += rows
    members = np.empty(links.starts[owner + 1] - links.starts[owner] + 1, np.int32)
    column_of = marks[2]
    columns = number_columns(links, owner, members, column_of)
    near = mark_near(links, members, all_rows, marks)
    flow, levels = new_flow(most_rows, columns, parcels_per_node * (most_rows + columns))
    senders = np.empty(most_rows, np.int32)
    arcs = np.empty((most_rows, near.kept.shape[1]), np.int64)
    demanding = np.empty(len(flow.wanting), np.int64)
    live = levels.unseen
    cost = 0.0
    for turn in range(len(costs)):
        edge = first_edge + turn
        rows, whole = net_masses(moves, edge, members, column_of, flow.short, senders, flow.left)
        start_flow(flow)
        for word in range(len(demanding)):
            demanding[word] = flow.wanting[word]
        cost = 0.0
        for row in range(rows):
            cost += 3 * flow.left[row]
            for word in range(len(demanding)):
                arcs[row, word] = 0
            add_next_to(near, senders[row], arcs, row)
        cost -= 2 * send_most(arcs, rows, demanding, flow, levels)
        if np.isnan(cost):
            break

        for row in range(rows):
            sender = senders[row]
            if levels.of_row[row] < 0:
                for word in range(len(live)):
                    arcs[row, word] &= live[word]
            elif column_of[sender] < columns and members[column_of[sender]] == sender:
                # Through the owner, it is within two hops of every column.
                for word in range(len(live)):
                    arcs[row, word] |= live[word]
            else:
                kept = row_within_two(links, near, sender)
                for word in range(len(live)):
                    arcs[row, word] |= near.kept[kept, word] & live[word]
        cost -= send_most(arcs, rows, demanding, flow, levels)
        if np.isnan(cost):
            break
        costs[turn] = cost / whole
    unmark_near(links, members, near)
    return not np.isnan(cost)
