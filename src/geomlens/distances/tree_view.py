"""A tree of any size as a source of distances."""

from dataclasses import dataclass, replace

import numpy as np

from geomlens.core.arrays import Floats, Indices
from geomlens.core.errors import InputError
from geomlens.core.kernel import kernel
from geomlens.distances.tree import Tree, branches_of, point_rows
from geomlens.distances.tree_paths import Branches, edges_of, top_down
from geomlens.distances.view import DistanceView
from geomlens.paths.graphs import graph_of_pairs
from geomlens.runtime.run import Run


@dataclass(frozen=True, eq=False)
class _TreeView(DistanceView):
    tree: Tree

    def known_rows(self, sources: Indices, run: Run) -> Floats:
        return point_rows(self.tree, sources)


def view_tree(tree: Tree) -> DistanceView:
    """Path lengths. Two points are neighbors where an edge joins nodes that are nearest to each."""
    clipped = without_negative_lengths(tree)
    if not point_rows(clipped, np.zeros(1, np.int32)).any():
        raise InputError("The tree has no two points with a distance between them.")
    branches = branches_of(clipped)
    owners = _nearest_points(branches, top_down(branches), len(tree))
    upper, lower, lengths = edges_of(branches)
    apart = owners[upper] != owners[lower]
    # The links' lengths only say whether the tree counts hops.
    is_plain = len(tree) == len(tree.parents) and (lengths == 1).all()
    ends = owners[upper[apart]], owners[lower[apart]]
    neighbors = graph_of_pairs(tree.names, *ends, None if is_plain else lengths[apart])
    return _TreeView(neighbors, None, (), tree.notes, tree)


def without_negative_lengths(tree: Tree) -> Tree:
    return replace(tree, lengths=tree.lengths.clip(0.0))


@kernel
def _nearest_points(tree: Branches, order: Indices, points: int) -> Indices:
    parents, lengths = tree
    nearest = np.empty(len(parents), np.int32)
    distance = np.empty(len(parents))
    for node in range(len(parents)):
        nearest[node] = node
        distance[node] = 0.0 if node < points else np.inf
    # First up every edge, and then down.
    for turn in range(1 - len(order), len(order)):
        node = order[abs(turn)]
        start, end = (node, parents[node]) if turn < 0 else (parents[node], node)
        if turn and distance[start] + lengths[node] < distance[end]:
            distance[end] = distance[start] + lengths[node]
            nearest[end] = nearest[start]
    return nearest
