"""`Tree`: points joined by the edges of a tree, which may branch where there is no point."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from geomlens.core.arrays import Floats, Indices
from geomlens.core.data import Distances, Graph, Named, mirror_upper
from geomlens.core.errors import InputError, warned
from geomlens.core.wording import counted
from geomlens.distances.tree_paths import Branches, Walk, edges_of, rooted, tree_rows, walk_of
from geomlens.paths.graphs import component_labels, graph_of_pairs
from geomlens.runtime.limits import refuse_large_matrix

if TYPE_CHECKING:
    import networkx as nx

_ROUNDING = 1e-12


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Tree(Named):
    """A tree with edge lengths, as made by `read` or `fit_tree`.

    Node i is the point ``names[i]``, which may be a tip or an inner node. Nodes from
    ``len(names)`` on are branch points without a name. Node v hangs from ``parents[v]`` by an edge
    of ``lengths[v]``, and the root's parent is -1. With `tips`, its Newick text has every point at
    a tip. A tree that was read may have negative lengths, as neighbor joining can give.
    """

    kind: ClassVar[str] = "tree"

    parents: Indices
    lengths: Floats
    tips: bool = False

    @cached_property
    def _walk(self) -> Walk:
        return walk_of(branches_of(self))

    @cached_property
    def _numbers(self) -> dict[Hashable, int]:
        return {name: node for node, name in enumerate(self.names)}

    def distance(self, first: Hashable, second: Hashable) -> float:
        """The length of the path between two named points."""
        for name in (first, second):
            if name not in self._numbers:
                raise InputError(f"The tree has no point named {name!r}.")
        row = point_rows(self, np.array([self._numbers[first]], np.int32))[0]
        return float(row[self._numbers[second]])

    def pairwise(self) -> Floats:
        """The square matrix of path lengths between the points."""
        refuse_large_matrix(len(self), "Use a part of the tree.")
        matrix = point_rows(self, np.arange(len(self), dtype=np.int32))
        # The two directions of a path are summed in different orders.
        mirror_upper(matrix)
        return matrix

    def to_newick(self, *, tips: bool | None = None) -> str:
        """The tree as Newick text.

        A point that is an inner node is that node's label. With `tips` it hangs from the node by
        an edge of length zero instead, as phylogenetics programs expect. The default is the
        tree's own `tips`.
        """
        from geomlens.io.formats.newick import newick_of

        return newick_of(with_tips(self) if (self.tips if tips is None else tips) else self)

    def to_networkx(self) -> nx.Graph[Any]:
        """A graph whose edges have a `length`. Branch point v is the node ``("branch", v)``."""
        import networkx as nx

        nodes = [*self.names, *(("branch", v) for v in range(len(self), len(self.parents)))]
        graph: nx.Graph[Any] = nx.Graph()
        graph.add_nodes_from(nodes)
        edges = zip(*(column.tolist() for column in edges_of(branches_of(self))), strict=True)
        graph.add_weighted_edges_from(((nodes[a], nodes[b], c) for a, b, c in edges), "length")
        return graph

    def plot(self) -> Any:
        """The tree as a Plotly figure."""
        from geomlens.report.sections import main_figure

        return main_figure(self, None)

    def __str__(self) -> str:
        size = f"a tree of {counted(len(self), 'point')}"
        unnamed = len(self.parents) - len(self)
        return f"{size} and {counted(unnamed, 'branch point')}" if unnamed else size


def branches_of(tree: Tree) -> Branches:
    return Branches(tree.parents, tree.lengths)


def point_rows(tree: Tree, sources: Indices) -> Floats:
    """The path lengths from each source to every point."""
    return tree_rows(tree._walk, sources, len(tree))


def with_tips(tree: Tree) -> Tree:
    """The same tree, in which every point that had children hangs from a new branch point."""
    nodes = len(tree.parents)
    inner = np.unique(tree.parents[(tree.parents >= 0) & (tree.parents < len(tree))])
    # The last entry is where the root's parent, -1, looks itself up.
    stand_in = np.append(np.arange(nodes, dtype=np.int32), np.int32(-1))
    stand_in[inner] = nodes + np.arange(len(inner))
    parents = stand_in[np.append(tree.parents, tree.parents[inner])]
    lengths = np.append(tree.lengths, tree.lengths[inner])
    parents[inner], lengths[inner] = stand_in[inner], 0.0
    return replace(tree, parents=parents, lengths=lengths)


def is_tree(graph: Graph) -> bool:
    return len(graph.sources) == len(graph) - 1 and not component_labels(graph).any()


def tree_of_graph(graph: Graph) -> Tree:
    """A graph without cycles as a tree, in which a hop has length 1."""
    lengths = np.ones(len(graph.sources)) if graph.lengths is None else graph.lengths
    parents, lengths = rooted(graph.sources, graph.targets, lengths, 0)
    return Tree(names=graph.names, parents=parents, lengths=lengths, notes=graph.notes)


def has_negative_length(tree: Tree) -> bool:
    return bool(tree.lengths.min() < 0)


def flattened(tree: Tree) -> Graph | Distances:
    """The tree's own graph if every node is a point, and else the distances between its points."""
    if len(tree.parents) == len(tree) and not has_negative_length(tree):
        return replace(graph_of_pairs(tree.names, *edges_of(branches_of(tree))), notes=tree.notes)
    matrix = tree.pairwise()
    notes = tree.notes
    if has_negative_length(tree) and (lowest := matrix.min()) < -_ROUNDING * matrix.max():
        paths = counted(int(np.count_nonzero(matrix < 0)) // 2, "path")
        notes += (
            warned(
                f"No distance is negative, so {paths} of negative length, down to {lowest:g}, "
                "became zero. The other paths keep their lengths."
            ),
        )
    return Distances(names=tree.names, matrix=matrix.clip(0.0, out=matrix), notes=notes)
