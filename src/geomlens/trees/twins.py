"""Points that all but coincide, whose pairs a relative loss would weigh past what floats hold."""

import numpy as np

from geomlens.core.arrays import Floats, Indices
from geomlens.distances.check import TOLERANCE
from geomlens.distances.tree_paths import NO_PARENT, Branches


def first_twins(matrix: Floats) -> Indices:
    """For each point, the first one with the same distances up to rounding, which may be itself."""
    firsts, rounding = np.arange(len(matrix), dtype=np.int32), TOLERANCE * matrix.max() / 4
    nearest = (matrix <= rounding).argmax(axis=1)
    for point in np.flatnonzero(nearest < firsts).tolist():
        first = firsts[nearest[point]]
        if np.abs(matrix[point] - matrix[first]).max() <= 2 * rounding:
            firsts[point] = first
    return firsts


def with_twins(tree: Branches, firsts: Indices, matrix: Floats) -> Branches:
    """Given a tree on the first twins alone, hang the others from them."""
    points = np.arange(len(firsts))
    kept = np.flatnonzero(firsts == points)
    branch_points = len(tree.parents) - len(kept)
    number = np.concatenate([kept, len(firsts) + np.arange(branch_points), [NO_PARENT]])
    parents = np.append(firsts, np.zeros(branch_points, np.int32))
    lengths = np.append(matrix[points, firsts], np.zeros(branch_points))
    parents[number[:-1]], lengths[number[:-1]] = number[tree.parents], tree.lengths
    return Branches(parents, lengths)
