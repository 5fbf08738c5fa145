"""Trees as arrays of parents, and the distances along their paths. Nothing here recurses."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import breadth_first_order, connected_components

from geomlens.core.arrays import Flags, Floats, Indices
from geomlens.core.kernel import kernel

NO_PARENT = -1


class Branches(NamedTuple):
    """Each node's parent, and the length of the edge to it. The root's length is zero."""

    parents: Indices
    lengths: Floats


class Walk(NamedTuple):
    """A tree renumbered so that parents come before their children, and each node's new `place`."""

    parents: Indices
    lengths: Floats
    place: Indices


def rooted(first: Indices, second: Indices, lengths: Floats, root: int) -> Branches:
    """The tree with these edges, hung from `root`."""
    parents = _search(first, second, root)[1].astype(np.int32)
    parents[root] = NO_PARENT
    to_parent = np.zeros(len(parents))
    to_parent[np.where(parents[first] == second, first, second)] = lengths
    return Branches(parents, to_parent)


def edges_of(branches: Branches) -> tuple[Indices, Indices, Floats]:
    """The parent, the child and the length of every edge."""
    children = np.flatnonzero(branches.parents != NO_PARENT).astype(np.int32)
    return branches.parents[children], children, branches.lengths[children]


def contracted(branches: Branches, short: Flags) -> tuple[tuple[Indices, Indices, Floats], Indices]:
    """The edges left when each `short` node merges with its parent, and every node's new number.

    Merged nodes are numbered in the order of their lowest members.
    """
    upper, lower, lengths = edges_of(branches)
    gone = short[lower]
    links = coo_array((np.ones(gone.sum()), (upper[gone], lower[gone])), (len(short), len(short)))
    merged = connected_components(links, directed=False)[1]
    return (merged[upper[~gone]], merged[lower[~gone]], lengths[~gone]), merged


def top_down(branches: Branches) -> Indices:
    """The nodes, with every parent before its children."""
    parents, children, _ = edges_of(branches)
    return _search(parents, children, int(branches.parents.argmin()))[0].astype(np.int32)


def walk_of(branches: Branches) -> Walk:
    order = top_down(branches)
    place = np.empty(len(order), np.int32)
    place[order] = np.arange(len(order))
    parents = place[branches.parents[order]]
    parents[0] = NO_PARENT
    return Walk(parents, branches.lengths[order], place)


def _search(first: Indices, second: Indices, root: int) -> tuple[Indices, Indices]:
    size = len(first) + 1
    links = coo_array((np.ones(size - 1), (first, second)), shape=(size, size))
    return breadth_first_order(links.tocsr(), root, directed=False)


def tree_rows(walk: Walk, sources: Indices, nodes: int) -> Floats:
    """The distances from each source to the first `nodes` nodes."""
    rows = np.empty((len(sources), nodes))
    _fill_rows(walk, np.ascontiguousarray(sources, np.int32), rows)
    return rows


def distances_from(walk: Walk, node: int) -> Floats:
    """The distances from one node to all."""
    row: Floats = tree_rows(walk, np.array([node], np.int32), len(walk.place))[0]
    return row


@kernel
def _fill_rows(walk: Walk, sources: Indices, rows: Floats) -> None:
    parents, lengths, place = walk
    distance, above = np.empty(len(parents)), np.full(len(parents), -1, np.int32)
    for row in range(len(sources)):
        # Sums along the path keep short distances exact, where differences of depths would not.
        node, climbed = place[sources[row]], 0.0
        while node != NO_PARENT:
            distance[node], above[node] = climbed, row
            climbed += lengths[node]
            node = parents[node]
        for lower in range(len(parents)):
            if above[lower] != row:
                distance[lower] = distance[np.uint32(parents[lower])] + lengths[lower]
        for column in range(rows.shape[1]):
            rows[row, column] = distance[np.uint32(place[column])]
