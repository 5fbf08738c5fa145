"""Balanced minimum evolution: nearest neighbor interchanges that shorten a tree.

The balanced average between two subtrees weighs the two halves of each alike, whatever their sizes.
A tree's length, and what any interchange would save, follow from the averages between neighboring
subtrees. One pass over the matrix finds all of those, so each round makes many interchanges, and no
table of averages is kept.
"""

from typing import NamedTuple

import numpy as np

from geomlens.core.arrays import Floats, Indices
from geomlens.core.kernel import kernel
from geomlens.distances.tree_paths import NO_PARENT, Branches, edges_of, rooted, top_down
from geomlens.runtime.run import Run
from geomlens.trees.shapes import siblings_of, unrooted

# A saving below this share of the averages is rounding.
_ROUNDING = 1e-12


class _Averages(NamedTuple):
    """From each node's subtree to its `sibling`, its `uncle`, and all `outside` its parent."""

    sibling: Floats
    uncle: Floats
    outside: Floats


class _Balanced(NamedTuple):
    """A tree with balanced edge lengths, and what is saved if a node and its uncle trade places."""

    tree: Branches
    savings: Floats

    @property
    def length(self) -> float:
        return float(self.tree.lengths.sum())


def minimum_evolution(start: Branches, matrix: Floats, run: Run) -> Branches:
    """Shorten a tree of the binary shape until no interchange does, or the time runs out.

    The edges get their balanced lengths, or zero where those are negative.
    """
    if len(matrix) <= 3:
        return start
    # With a tip beside the root, every inner edge joins a node to its parent.
    parents = np.append(rooted(*edges_of(unrooted(start)), 0).parents, np.int32(NO_PARENT))
    parents[parents == 0] = parents[0] = len(parents) - 1
    best = _balanced(parents, matrix)
    most = len(parents)
    with run.task("Shortening the tree"):
        while most and (movers := np.flatnonzero(best.savings > 0)).size and not run.expired:
            movers = movers[np.argsort(-best.savings[movers], kind="stable")[:most]]
            found = _balanced(_interchanged(best.tree.parents, movers.tolist()), matrix)
            # Each interchange shifts the savings of the others a little. One alone cannot fail.
            if found.length < best.length:
                best = found
                most = len(parents)
            else:
                most = len(movers) // 2
    return Branches(best.tree.parents, best.tree.lengths.clip(0.0))


def _interchanged(parents: Indices, movers: list[int]) -> Indices:
    """Let each mover in turn trade places with its uncle, unless an earlier one was next to it."""
    siblings = siblings_of(parents)
    changed = parents.copy()
    taken: set[int] = set()
    for mover in movers:
        lower = int(parents[mover])
        upper = int(parents[lower])
        if lower not in taken and upper not in taken:
            taken |= {lower, upper}
            changed[mover] = upper
            changed[siblings[lower]] = lower
    return changed


def _balanced(parents: Indices, matrix: Floats) -> _Balanced:
    root = len(parents) - 1
    siblings = siblings_of(parents)
    averages = _Averages(*np.zeros((3, len(parents))))
    _fill_averages(
        matrix, parents, siblings, top_down(Branches(parents, np.zeros(len(parents)))), averages
    )
    sibling, uncle, outside = averages
    # The two subtrees at an edge's lower end are this far apart. At a tip there are none.
    below = np.zeros(len(parents))
    below[parents[:root]] = sibling[:root]
    lengths = (sibling + outside - below - outside[siblings]) / 2
    top = siblings[0]
    lengths[[top, root]] = 0.0
    lengths[0] = sibling[0] - below[top] / 2
    now = sibling + outside[siblings[parents]]
    traded = uncle[siblings] + 2 * outside - uncle
    savings = (now * (1 - _ROUNDING) - traded) / 4
    savings[np.isin(parents, [top, root, NO_PARENT])] = 0.0
    return _Balanced(Branches(parents, lengths), savings)


@kernel
def _fill_averages(
    matrix: Floats, parents: Indices, siblings: Indices, order: Indices, averages: _Averages
) -> None:
    """Find each subtree's row of averages to the points, and from that those within its sibling."""
    points = len(matrix)
    root = order[0]
    listed, place, size = _depth_first(parents, siblings, order)
    # The larger child is finished first, so few rows wait at any time.
    waiting = np.empty((int(np.log2(points)) + 2, points))
    height = 0
    average = np.empty(len(parents))
    share = np.empty(len(parents))
    for at in range(len(listed) - 1, 0, -1):
        node = listed[at]
        height += 1 if node < points else -1
        row = waiting[height - 1]
        if node < points:
            for column in range(points):
                row[column] = matrix[np.uint32(node), column]
        else:
            other = waiting[height]
            for column in range(points):
                row[column] = (row[column] + other[column]) / 2
        sibling = siblings[node]
        inside = listed[place[sibling] : place[sibling] + size[sibling]]
        # The node is half of what lies outside its sibling, or all of it at the root.
        share[sibling] = 2.0 if parents[node] == root else 1.0
        for lower in inside[1:]:
            share[lower] = share[parents[lower]] / 2
        for turn in range(len(inside) - 1, -1, -1):
            lower = inside[turn]
            if lower < points:
                average[lower] = row[lower]
            else:
                child = inside[turn + 1]
                average[lower] = (average[child] + average[siblings[child]]) / 2
            if turn:
                averages.outside[lower] += share[lower] * average[lower]
            if parents[lower] == sibling:
                averages.uncle[lower] = average[lower]
        averages.sibling[sibling] = average[sibling]


@kernel
def _depth_first(
    parents: Indices, siblings: Indices, order: Indices
) -> tuple[Indices, Indices, Indices]:
    """The nodes in preorder with the smaller child first, and each one's place and size."""
    size = np.ones(len(parents), np.int32)
    for at in range(len(order) - 1, 0, -1):
        size[parents[order[at]]] += size[order[at]]
    listed = order.copy()
    place = np.zeros(len(parents), np.int32)
    for node in order[1:]:
        sibling = siblings[node]
        is_second = (size[node], node) > (size[sibling], sibling)
        place[node] = place[parents[node]] + 1 + (size[sibling] if is_second else 0)
        listed[place[node]] = node
    return listed, place, size
