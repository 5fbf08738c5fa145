"""The two shapes of a fitted tree: binary while it is worked on, and tidy when it is returned.

The first nodes of either are the points. In the binary shape each is a tip, and every other node
has two children, so that each point has an edge of its own and any subtree can be moved.
"""

from collections import deque

import numpy as np

from geomlens.core.arrays import Indices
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
    parents, lengths = np.full(2 * points - 1, NO_PARENT, np.int32), np.zeros(2 * points - 1)
    # For each old node, the finished subtrees that hang from it.
    waiting = [deque([node] if node < points else []) for node in range(len(neat.parents))]
    made = points
    for node in top_down(neat)[::-1].tolist():
        subtrees = waiting[node]
        while len(subtrees) > 1:
            parents[subtrees.popleft()] = parents[subtrees.popleft()] = made
            subtrees.append(made)
            made += 1
        lengths[subtrees[0]] += neat.lengths[node]
        if neat.parents[node] != NO_PARENT:
            waiting[neat.parents[node]].append(subtrees[0])
    return Branches(parents, lengths)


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
    parents = branches.parents.tolist()
    counts = [1] * points + [0] * (len(parents) - points)
    for node in top_down(branches)[:0:-1].tolist():
        counts[parents[node]] += counts[node]
    return np.array(counts, np.int32)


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
