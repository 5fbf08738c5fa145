"""The cost of transport across edges where hops count.

Mass moves 1, 2 or 3 hops, so a plan saves 2, 1 or 0 against the worst. The best saving is the sum
of two maximum flows: one along single hops, and one along the arcs that still save something once
the first flow's minimum cut has been paid 1 (the decomposition theorem of Kao, Lam, Sung and Ting).
"""

import numpy as np

from geomlens.core.arrays import Floats, Indices
from geomlens.core.bits import WORD
from geomlens.core.kernel import kernel
from geomlens.curvature.ricci.masses import Moves, net_masses, number_columns
from geomlens.curvature.ricci.max_flow import max_flow


def hop_work(moves: Moves) -> Floats:
    """An estimate for each edge."""
    starts, neighbors, _ = moves.links
    degrees = np.diff(starts)
    two_hops = np.add.reduceat(degrees[neighbors], starts[:-1])
    columns, rows = degrees[moves.owners], degrees[moves.others]
    flows = 1500 + 12 * columns + rows * (100 + columns)
    work: Floats = flows + 3.0 * two_hops[moves.others] + 10 * two_hops[moves.owners] / columns
    return work


def hop_costs(moves: Moves, edges: slice) -> Floats:
    """The cost of transport, and the distance between the ends, for each of these edges."""
    found = np.ones((2, edges.stop - edges.start))
    _fill_costs(moves, edges.start, np.zeros((2, len(moves.degrees)), np.int32), found[0])
    return found


@kernel
def _fill_costs(moves: Moves, first_edge: int, marks: Indices, costs: Floats) -> None:
    starts, neighbors, _ = moves.links
    nodes, slots = len(starts) - 1, len(neighbors)
    members, senders = np.empty(nodes, np.int32), np.empty(nodes, np.int32)
    all_demand, all_supply, stuck = np.empty(nodes), np.empty(nodes), np.empty(nodes, np.bool_)
    # Each node marked for the owner has a linked list of words: the columns next to it.
    column_of, marked_for, first = marks[0], marks[1], np.empty(nodes, np.int64)
    following, word_of = np.empty(slots, np.int64), np.empty(slots, np.int64)
    bits_of = np.empty(slots, np.int64)
    owner, columns = -1, 0
    for edge in range(first_edge, first_edge + len(costs)):
        if moves.owners[edge] != owner:
            owner, entries = moves.owners[edge], 0
            columns = number_columns(moves.links, owner, members, column_of)
            for column in range(columns):
                for slot in range(starts[members[column]], starts[members[column] + 1]):
                    node = neighbors[slot]
                    entry = first[node] if marked_for[node] == owner + 1 else -1
                    if entry < 0 or word_of[entry] != column >> 6:
                        following[entries], word_of[entries] = entry, column >> 6
                        bits_of[entries], first[node], marked_for[node] = 0, entries, owner + 1
                        entries += 1
                    bits_of[first[node]] |= 1 << (column & 63)
        demand, words = all_demand[:columns], (columns + WORD - 1) // WORD
        rows, whole = net_masses(moves, edge, members, column_of, demand, senders, all_supply)
        supply, arcs = all_supply[:rows], np.empty((rows, words), np.int64)
        live, cost = np.empty(words, np.int64), 0.0
        for row in range(rows):
            cost += 3 * supply[row]
            for word in range(words):
                arcs[row, word] = 0
            # Every sender is next to the edge's other end, or is that end, so it is marked.
            entry = first[senders[row]]
            while entry >= 0:
                arcs[row, word_of[entry]], entry = bits_of[entry], following[entry]

        for hops in range(1, 3):
            room, saved = 2 * (rows + columns), np.nan
            while np.isnan(saved):
                saved, room = max_flow(arcs, supply, demand, room, stuck, live), 2 * room
            cost -= saved
            for row in range(rows if hops == 1 else 0):
                sender, column = senders[row], column_of[senders[row]]
                is_member = column < columns and members[column] == sender
                for word in range(words):
                    if not stuck[row]:
                        arcs[row, word] &= live[word]
                    elif is_member:
                        # Through the owner, it is within two hops of every column.
                        arcs[row, word] |= live[word]
                if stuck[row] and not is_member:
                    for slot in range(starts[sender], starts[sender + 1]):
                        node = neighbors[slot]
                        entry = first[node] if marked_for[node] == owner + 1 else -1
                        while entry >= 0:
                            arcs[row, word_of[entry]] |= bits_of[entry] & live[word_of[entry]]
                            entry = following[entry]
        costs[edge - first_edge] = cost / whole
