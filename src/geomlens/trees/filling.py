"""The whole matrix that a tree is started from, with guesses for the unknown distances."""

from dataclasses import replace

import numpy as np

from geomlens.core.arrays import Floats, Indices
from geomlens.core.data import Distances
from geomlens.distances.tree_paths import Branches, tree_rows, walk_of
from geomlens.distances.view import DistanceView
from geomlens.runtime.limits import refuse_large_matrix
from geomlens.runtime.run import Run, blocks, row_blocks
from geomlens.trees.effort import without_matrix

_STOPS = 24
_STRIP = 64


def whole_matrix(view: DistanceView, run: Run) -> Floats | None:
    """The given matrix if it is complete, and else a new one. None if the time runs out."""
    if isinstance(view.data, Distances) and not view.has_gaps:
        return np.ascontiguousarray(view.data.matrix)
    refuse_large_matrix(len(view), without_matrix())
    rows = np.arange(len(view), dtype=np.int32)
    if isinstance(view.data, Distances):
        matrix = replace(view, paths=None).rows(rows, run)
        if not _bridge_gaps(matrix, view.data.matrix, run):
            return None
        rows = rows[np.isnan(matrix).any(axis=1)]
    else:
        matrix = np.empty((len(view), len(view)))
    if len(rows) and not fill_by_paths(matrix, rows, view, run):
        return None
    if view.has_gaps:
        symmetrize(matrix)
    return matrix


def fill_by_paths(matrix: Floats, rows: Indices, view: DistanceView, run: Run) -> bool:
    """Put these rows of the view in the matrix, and say whether the time was enough."""
    done = 0
    for block in view.timely_rows(len(rows), run):
        matrix[rows[block]] = view.rows(rows[block], run)
        done = block.stop
    return done == len(rows)


def symmetrize(matrix: Floats) -> None:
    """Give each pair the shorter of its two directions."""
    for block in blocks(len(matrix), _STRIP):
        above = matrix[block, block.start :]
        below = matrix[block.start :, block].T
        above[:] = below[:] = np.minimum(above, below)


def _bridge_gaps(matrix: Floats, known: Floats, run: Run) -> bool:
    """Fill gaps by detours through a near point, since shortest paths would take cubic time."""
    stops = min(_STOPS, len(known) - 1)
    for point in np.flatnonzero(np.isnan(matrix).any(axis=1)).tolist():
        if run.overdue:
            return False
        near = np.argpartition(known[point], stops)[: stops + 1]
        gaps = np.flatnonzero(np.isnan(matrix[point]))
        detours = known[point, near, None] + known[np.ix_(near, gaps)]
        matrix[point, gaps] = np.fmin.reduce(detours, axis=0)
    return True


def fill_from_tree(matrix: Floats, known: Floats, tree: Branches) -> None:
    """Put the tree's path lengths where no distance is `known`."""
    walk = walk_of(tree)
    points = np.flatnonzero(np.isnan(known).any(axis=1)).astype(np.int32)
    for block in row_blocks(len(points), len(known)):
        rows = points[block]
        paths = tree_rows(walk, rows, len(known))
        matrix[rows] = np.where(np.isnan(known[rows]), paths, known[rows])
