"""For one owner of edges: which of its columns lie within one hop of a node, and within two."""

from typing import NamedTuple

import numpy as np

from geomlens.core.arrays import Indices, Offsets
from geomlens.core.bits import WORD
from geomlens.core.data import Adjacency
from geomlens.core.kernel import inlined_kernel, kernel
from geomlens.paths.bit_masks import LINE, or_line

# Up to 8 MB of the columns within two hops are kept for the owner's later edges.
_MOST_KEPT_WORDS = 2**20


class Near(NamedTuple):
    """Each node has a linked list, from `first`, of lines of bits: the columns next to it.

    Entry 0 is empty and ends every list. An entry's `bits` belong at its `word` of a whole row.
    A node's columns within two hops are in row ``row_of[node]`` of `kept`, unless that is 0.
    `node_of` gives each row's node, after the number of the first row that is free.
    """

    first: Indices
    following: Indices
    word: Indices
    bits: Offsets
    row_of: Indices
    node_of: Indices
    kept: Offsets


@kernel
def mark_near(graph: Adjacency, members: Indices, senders: int, marks: Indices) -> Near:
    """The lists, for up to so many senders. `marks` has two rows of zeros until `unmark_near`."""
    starts, neighbors, _ = graph
    room = 1
    for member in members:
        room += starts[member + 1] - starts[member]
    words = -(-len(members) // (LINE * WORD)) * LINE
    rows = min(senders, _MOST_KEPT_WORDS // words) + 2
    first = marks[0]
    following = np.empty(room, np.int32)
    word = np.empty(room, np.int32)
    bits = np.empty((room, LINE), np.int64)
    following[0] = word[0] = 0
    for place in range(LINE):
        bits[0, place] = 0
    entries = 1
    for column in range(len(members)):
        line = column // (LINE * WORD) * LINE
        for slot in range(starts[members[column]], starts[members[column] + 1]):
            node = np.uint32(neighbors[slot])
            entry = np.uint32(first[node])
            if not entry or word[entry] != line:
                following[entries] = entry
                entry = first[node] = np.uint32(entries)
                entries += 1
                word[entry] = line
                for place in range(LINE):
                    bits[entry, place] = 0
            bits[entry, column // WORD - line] |= 1 << (column % WORD)
    node_of = np.empty(rows, np.int32)
    node_of[0] = 1
    return Near(first, following, word, bits, marks[1], node_of, np.empty((rows, words), np.int64))


@kernel
def unmark_near(graph: Adjacency, members: Indices, near: Near) -> None:
    for member in members:
        for slot in range(graph.starts[member], graph.starts[member + 1]):
            near.first[np.uint32(graph.neighbors[slot])] = 0
    for row in range(1, near.node_of[0]):
        near.row_of[near.node_of[row]] = 0


@inlined_kernel
def add_next_to(near: Near, node: int, rows: Offsets, row: int) -> None:
    """Add the columns next to a node to a row of bits."""
    entry = np.uint32(near.first[np.uint32(node)])
    # Adding the empty entry is quicker than a branch that cannot be predicted.
    while True:
        or_line(rows, row, near.word[entry], near.bits, entry)
        entry = np.uint32(near.following[entry])
        if not entry:
            break


@inlined_kernel
def row_within_two(graph: Adjacency, near: Near, node: int) -> int:
    """The row of `kept` with the columns that a path of two edges reaches."""
    row = near.row_of[node]
    if not row:
        row = near.node_of[0]
        if row + 1 < len(near.node_of):
            near.node_of[0] += 1
            near.node_of[row] = node
            near.row_of[node] = row
        for word in range(near.kept.shape[1]):
            near.kept[row, word] = 0
        for slot in range(np.uint64(graph.starts[node]), np.uint64(graph.starts[node + 1])):
            add_next_to(near, graph.neighbors[slot], near.kept, row)
    return int(row)
