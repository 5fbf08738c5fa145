"""A graph taken apart at the nodes whose removal would disconnect it."""

from typing import NamedTuple

import numpy as np

from geomlens.core.arrays import Indices, Offsets
from geomlens.core.data import Adjacency, Graph, adjacency
from geomlens.core.kernel import kernel


class Pieces(NamedTuple):
    """The biconnected components side by side, each with its own copy of a node that they share.

    `graph` has the input's edges in their order, and no names. Piece p has its nodes
    ``starts[p]:starts[p + 1]``, and `origin` gives each one's number in the input. No shortest path
    leaves a piece to come back, so its distances are those of the input.
    """

    graph: Graph
    origin: Indices
    starts: Offsets


def split_at_cuts(graph: Graph) -> Pieces:
    rank, piece, heads = _label_pieces(adjacency(graph))
    of_edge = piece[
        np.where(rank[graph.sources] > rank[graph.targets], graph.sources, graph.targets)
    ]
    # A node is a member of the piece by which the search came to it, and heads its other pieces.
    members = np.flatnonzero(piece >= 0)
    of_copy = np.concatenate([np.arange(len(heads)), piece[members]])
    order = np.argsort(of_copy, kind="stable")
    origin = np.concatenate([heads, members])[order].astype(np.int32)
    starts = np.searchsorted(of_copy[order], np.arange(len(heads) + 1))
    is_member = order >= len(heads)
    copy = np.zeros(len(graph), np.int64)
    copy[origin[is_member]] = np.flatnonzero(is_member)
    first, second = (
        np.where(piece[ends] == of_edge, copy[ends], starts[of_edge]).astype(np.int32)
        for ends in (graph.sources, graph.targets)
    )
    apart = Graph(
        names=(None,) * len(origin),
        sources=np.minimum(first, second),
        targets=np.maximum(first, second),
        lengths=graph.lengths,
    )
    return Pieces(apart, origin, starts)


@kernel
def _label_pieces(graph: Adjacency) -> tuple[Indices, Indices, Indices]:
    """Hopcroft and Tarjan's search: each node's rank and piece, and each piece's first node."""
    nodes = len(graph.starts) - 1
    rank, piece = np.empty(nodes, np.int32), np.empty(nodes, np.int32)
    low, parent = np.empty(nodes, np.int32), np.empty(nodes, np.int32)
    order, heads = np.empty(nodes, np.int32), np.empty(nodes, np.int32)
    slot = np.empty(nodes, np.int64)
    for node in range(nodes):
        rank[node], piece[node], parent[node], slot[node] = -1, -1, -1, graph.starts[node]
    count = 0
    for root in range(nodes):
        node = root if rank[root] < 0 else -1
        while node >= 0:
            if rank[node] < 0:
                rank[node], low[node], order[count] = count, count, node
                count += 1
            if slot[node] < graph.starts[node + 1]:
                neighbor = graph.neighbors[slot[node]]
                slot[node] += 1
                if rank[neighbor] < 0:
                    parent[neighbor], node = node, neighbor
                else:
                    low[node] = min(low[node], rank[neighbor])
            else:
                child, node = node, parent[node]
                if node >= 0:
                    low[node] = min(low[node], low[child])
    pieces = 0
    for place in range(nodes):
        node = order[place]
        if parent[node] >= 0:
            piece[node] = piece[parent[node]]
            if low[node] >= rank[parent[node]]:
                piece[node], heads[pieces] = pieces, parent[node]
                pieces += 1
    return rank, piece, heads[:pieces]
