"""The two shapes of a fitted tree: binary while it is worked on, and tidy when it is returned.

The first nodes of either are the points. In the binary shape each is a tip, and every other node
has two children, so that each point has an edge of its own and any subtree can be moved.
"""

import numpy as np

from geomlens.core.arrays import Indices
from geomlens.core.kernel import kernel
from geomlens.distances.tree_paths import (
    NO_PARENT,
    Branches,
    contracted,
    distances_from,
    edges_of,
    rooted,
    top_down,
    walk_of,
)

# Edges below this share of the tree's height are rounding.
_ROUNDING = 1e-13


def tidy(branches: Branches, points: int) -> Branches:
    """The same distances with no needless branch point, hung from the centroid."""
    straight = _without_bends(rooted(*edges_of(branches), 0), points)
    height = distances_from(walk_of(straight), 0).max()
    (upper, lower, lengths), merged = contracted(straight, straight.lengths <= _ROUNDING * height)
    # Of points that merged, the first takes the node, and the others hang from it.
    firsts = np.unique(merged[:points], return_index=True)[1]
    number = np.append(firsts, points + np.arange(len(upper) + 1 - len(firsts))).astype(np.int32)
    twins = np.setdiff1d(np.arange(points), firsts).astype(np.int32)
    edges = (
        np.append(number[upper], number[merged[twins]]),
        np.append(number[lower], twins),
        np.append(lengths, np.zeros(len(twins))),
    )
    return rooted(*edges, _centroid(rooted(*edges, 0), points))


def binary(branches: Branches, points: int) -> Branches:
    """The same distances in the binary shape, whose root lies beside the centroid."""
    return resolved(tidy(branches, points), points)


def resolved(neat: Branches, points: int) -> Branches:
    """The binary shape of a tree whose tips are all points. New edges have length zero."""
    tree = Branches(np.full(2 * points - 1, NO_PARENT, np.int32), np.zeros(2 * points - 1))
    _pair_up(neat, top_down(neat), tree)
    return tree


@kernel
def _pair_up(neat: Branches, order: Indices, tree: Branches) -> None:
    """Join the subtrees at each old node in pairs, the oldest first, so depths stay small."""
    points = (len(tree.parents) + 1) // 2
    made = points
    # Each old node has a queue of the finished subtrees that hang from it, as a linked list.
    first = np.full(len(order), -1, np.int32)
    for point in range(points):
        first[point] = point
    last = first.copy()
    following = np.zeros(len(tree.parents), np.int32)
    for at in range(len(order) - 1, -1, -1):
        node = order[at]
        head = first[node]
        while head != last[node]:
            tree.parents[head] = tree.parents[following[head]] = made
            following[last[node]] = made
            last[node] = made
            head = following[following[head]]
            made += 1
        tree.lengths[head] += neat.lengths[node]
        upper = neat.parents[node]
        if upper != NO_PARENT:
            if first[upper] < 0:
                first[upper] = head
            else:
                following[last[upper]] = head
            last[upper] = head


def unrooted(branches: Branches) -> Branches:
    """The binary shape with one edge in place of the two at its root, which is its last node."""
    parents, lengths = branches.parents[:-1].copy(), branches.lengths[:-1].copy()
    lower, upper = np.flatnonzero(parents == len(parents))
    parents[lower], lengths[lower] = upper, lengths[lower] + lengths[upper]
    parents[upper], lengths[upper] = NO_PARENT, 0.0
    return Branches(parents, lengths)


def centered(branches: Branches) -> Branches:
    """As `unrooted`, but hung from the centroid."""
    whole = unrooted(branches)
    points = len(whole.parents) // 2 + 1
    return rooted(*edges_of(whole), _centroid(whole, points))


def siblings_of(parents: Indices) -> Indices:
    """In the binary shape. The root's entry means nothing."""
    pairs = np.argsort(parents, kind="stable")[1:].reshape(-1, 2)
    siblings = np.zeros(len(parents), np.int32)
    siblings[pairs] = pairs[:, ::-1]
    return siblings


def points_below(branches: Branches, points: int) -> Indices:
    """The number of points in each node's subtree."""
    counts = (np.arange(len(branches.parents)) < points).astype(np.int32)
    _add_upward(branches.parents, top_down(branches), counts)
    return counts


@kernel
def _add_upward(parents: Indices, order: Indices, counts: Indices) -> None:
    for at in range(len(order) - 1, 0, -1):
        counts[parents[order[at]]] += counts[order[at]]


def _centroid(branches: Branches, points: int) -> int:
    counts = points_below(branches, points)
    return int(np.where(2 * counts > points, counts, points + 1).argmin())


def _without_bends(branches: Branches, points: int) -> Branches:
    """Give the edge above each branch point with only one child to that child."""
    parents, lengths = branches.parents, branches.lengths.copy()
    order = top_down(branches)[1:]
    bends = np.bincount(parents[order], minlength=len(parents)) == 1
    bends[:points] = False
    for child in order[bends[parents[order]]].tolist():
        lengths[child] += lengths[parents[child]]
        lengths[parents[child]] = 0.0
    return Branches(parents, lengths)
