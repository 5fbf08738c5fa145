"""Balanced minimum evolution, by scikit-bio."""

from importlib import import_module
from typing import Any

import numpy as np

from geomlens.core.arrays import Floats
from geomlens.core.errors import InputError
from geomlens.core.options import option
from geomlens.distances.tree_paths import NO_PARENT, Branches
from geomlens.runtime.run import Run
from geomlens.trees.joining import neighbor_joining

#: The averages between all subtrees, and scikit-bio's copies of the matrix.
BYTES_PER_PAIR = 60


def scikit_bio() -> Any:
    try:
        return import_module("skbio")
    except ImportError as error:
        raise InputError(
            f"{option('method', 'bme')} needs scikit-bio (in the extra geomlens[phylo]), which "
            f"cannot be loaded ({error}). Run: pip install scikit-bio"
        ) from None


def balanced_minimum_evolution(matrix: Floats, run: Run) -> Branches | None:
    """Greedy insertion, then nearest neighbor interchanges. None if there is no time to start.

    The tree has the binary shape, with negative lengths set to zero.
    """
    points = len(matrix)
    if points <= 3:
        return neighbor_joining(matrix, run)
    if run.expired:
        return None
    skbio = scikit_bio()
    # Shortest paths are summed in one order for each direction, and only equal ones are taken.
    given = skbio.DistanceMatrix(np.minimum(matrix, matrix.T), list(map(str, range(points))))
    with run.task("Minimizing the tree's length"):
        found = skbio.tree.bme(given, **({"parallel": False} if run.threads == 1 else {}))
        if not run.expired:
            found = skbio.tree.nni(found, given)
    return _branches(found, points)


def _branches(root: Any, points: int) -> Branches:
    """The root has three children. A new one above it takes the first."""
    tree = Branches(np.full(2 * points - 1, NO_PARENT, np.int32), np.zeros(2 * points - 1))
    numbers = {id(node): points + at for at, node in enumerate(root.non_tips(include_self=True))}
    for node in root.preorder(include_self=False):
        number = int(node.name) if node.is_tip() else numbers[id(node)]
        parent = 2 * points - 2 if node is root.children[0] else numbers[id(node.parent)]
        tree.parents[number], tree.lengths[number] = parent, node.length
    tree.parents[numbers[id(root)]] = 2 * points - 2
    return tree
