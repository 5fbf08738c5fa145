"""Choosing the root of a fitted tree."""

from collections.abc import Hashable
from dataclasses import replace

import numpy as np

from geomlens.core.data import Names
from geomlens.core.errors import InputError
from geomlens.core.options import option
from geomlens.distances.tree import Tree, branches_of
from geomlens.distances.tree_paths import Branches, distances_from, edges_of, rooted, walk_of

MIDPOINT = "midpoint"
# A midpoint within this share of the longest path from a branch point is that branch point.
_ROUNDING = 1e-12


def find_outgroup(names: Names, root: Hashable) -> int | None:
    """The point that `root` names, also by its text, or None for the midpoint."""
    if root == MIDPOINT:
        return None
    for spelled in (names, tuple(map(str, names))):
        for wanted in (root, str(root)):
            if wanted in spelled:
                return spelled.index(wanted)
    raise InputError(
        f"{option('root')} must be {MIDPOINT} or the name of an outgroup, but no point that is "
        f"connected to the others is named {root!r}."
    )


def with_root(tree: Tree, outgroup: int | None) -> Tree:
    """The same paths, hung from the middle of the longest one or of the outgroup's edge."""
    if outgroup is None:
        branches, lower, above = _midpoint(tree)
    else:
        branches = rooted(*edges_of(branches_of(tree)), outgroup)
        children = np.flatnonzero(branches.parents == outgroup)
        if len(children) > 1:
            return replace(tree, parents=branches.parents, lengths=branches.lengths)
        lower, above = int(children[0]), float(branches.lengths[children[0]]) / 2
    if outgroup is None and above == 0:
        root = lower
    else:
        root = len(branches.parents)
        parents = np.append(branches.parents, branches.parents[lower])
        lengths = np.append(branches.lengths, branches.lengths[lower] - above)
        parents[lower], lengths[lower] = root, above
        branches = Branches(parents, lengths)
    parents, lengths = rooted(*edges_of(branches), root)
    return replace(tree, parents=parents, lengths=lengths)


def _midpoint(tree: Tree) -> tuple[Branches, int, float]:
    """The tree hung from an end of the longest path, and how far above which node its middle is."""
    end = int(distances_from(walk_of(branches_of(tree)), 0)[: len(tree)].argmax())
    branches = rooted(*edges_of(branches_of(tree)), end)
    depths = distances_from(walk_of(branches), end)
    node = int(depths[: len(tree)].argmax())
    half = float(depths[node]) / 2
    while depths[branches.parents[node]] >= half * (1 - _ROUNDING):
        node = int(branches.parents[node])
    above = float(depths[node]) - half
    return branches, node, above if above > _ROUNDING * half else 0.0
