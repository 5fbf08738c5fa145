"""A tree of any size as a source of distances."""

from dataclasses import dataclass, replace

import numpy as np

from geomlens.core.arrays import Floats, Indices
from geomlens.core.errors import InputError
from geomlens.distances.tree import Tree, branches_of, point_rows
from geomlens.distances.tree_paths import edges_of, top_down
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
    owners = _nearest_points(clipped)
    upper, lower, lengths = edges_of(branches_of(clipped))
    apart = owners[upper] != owners[lower]
    # The links' lengths only say whether the tree counts hops.
    is_plain = len(tree) == len(tree.parents) and (lengths == 1).all()
    ends = owners[upper[apart]], owners[lower[apart]]
    neighbors = graph_of_pairs(tree.names, *ends, None if is_plain else lengths[apart])
    return _TreeView(neighbors, None, (), tree.notes, tree)


def without_negative_lengths(tree: Tree) -> Tree:
    return replace(tree, lengths=tree.lengths.clip(0.0))


def _nearest_points(tree: Tree) -> Indices:
    parents, lengths = tree.parents.tolist(), tree.lengths.tolist()
    nearest = [(0.0 if node < len(tree) else np.inf, node) for node in range(len(parents))]
    order = top_down(branches_of(tree))[1:].tolist()
    upward = ((node, parents[node], lengths[node]) for node in reversed(order))
    downward = ((parents[node], node, lengths[node]) for node in order)
    for start, end, length in (*upward, *downward):
        distance, point = nearest[start]
        if distance + length < nearest[end][0]:
            nearest[end] = distance + length, point
    return np.array([point for _, point in nearest], np.int32)
