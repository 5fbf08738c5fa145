"""How near the distances are to those of flat points, or of a tree, in any dimension."""

import numpy as np

from geomlens.core.arrays import Floats, Indices
from geomlens.core.data import Distances, Graph, adjacency
from geomlens.distances.view import DistanceView, PointView
from geomlens.fitting.eigen import leading_eigenpairs
from geomlens.fitting.landmarks import Landmarks
from geomlens.fitting.spectral import flat_gram
from geomlens.runtime.limits import fits
from geomlens.runtime.run import Run, row_blocks

# Distances count as exact if they are so to about six digits.
_ROUNDING = 1e-5
_MOST_DECOMPOSED = 2000
_MOST_SCALED_DIMENSIONS, _SAMPLED = 100, 10_000


def flat_dimension(
    view: DistanceView, pool: Landmarks, run: Run, span: int | None = None
) -> int | None:
    """The fewest Euclidean dimensions that hold every distance exactly, if any do.

    By Schoenberg's theorem, that is the rank of the doubly centered squares, where these have no
    negative eigenvalue. A large matrix is checked against coordinates that some of its rows give.
    Points under a flat metric have the dimensions that they `span`.
    """
    rank = None if view.has_gaps else _rank(pool.distances)
    if rank is None or len(pool) == len(view):
        return rank
    if isinstance(view, PointView) and view.is_flat:
        return span
    if isinstance(view.data, Graph) and len(view) > _MOST_DECOMPOSED:
        is_path = np.diff(adjacency(view.data).starts).max() <= 2
        return rank if is_path else None
    if isinstance(view.data, Distances) and _spans(pool.nodes, rank, view.data.matrix, run):
        return rank
    nodes = np.linspace(0, len(view) - 1, min(len(view), _MOST_DECOMPOSED)).astype(np.int32)
    if run.expired or not fits(40 * len(nodes) ** 2):
        return None
    rank = _rank(view.between(nodes, run) / pool.scale)
    if rank is None or len(nodes) == len(view):
        return rank
    assert isinstance(view.data, Distances)
    return rank if _spans(nodes, rank, view.data.matrix, run) else None


def _rank(distances: Floats) -> int | None:
    values = np.linalg.eigvalsh(flat_gram(distances))
    rounding = _ROUNDING * np.sqrt(len(distances) * np.mean(distances**4))
    return None if values[0] < -rounding else int((values > rounding).sum())


def _spans(nodes: Indices, rank: int, matrix: Floats, run: Run) -> bool:
    """Whether placing all points by their distances to these nodes gives back the whole matrix."""
    if rank >= len(nodes) - 1 or not fits(32 * len(nodes) * len(matrix)):
        return False
    among = matrix[np.ix_(nodes, nodes)]
    scale = among.max()
    values, vectors = leading_eigenpairs(flat_gram(among / scale), rank)
    offsets = ((among / scale) ** 2).mean(axis=0) - (matrix[:, nodes] / scale) ** 2
    points = offsets @ (vectors.T / (2 * np.sqrt(values)))
    norms = (points**2).sum(axis=1)
    for rows in row_blocks(len(matrix), 4 * len(matrix)):
        squares = norms[rows, None] + norms - 2 * points[rows] @ points.T
        if run.expired or np.abs(squares - (matrix[rows] / scale) ** 2).max() > 10 * _ROUNDING:
            return False
    return True


def principal_axes(pool: Landmarks) -> tuple[Floats, Floats]:
    """The leading eigenvalues of classical scaling, and their unit vectors as rows."""
    return leading_eigenpairs(flat_gram(pool.distances), _MOST_SCALED_DIMENSIONS)


def scaling_errors(pool: Landmarks, values: Floats, vectors: Floats) -> Floats:
    """The root mean square error of classical scaling on 1, 2, 3, ... of the principal axes."""
    first, second = (ends[:_SAMPLED] for ends in np.nonzero(np.tril(pool.known)))
    gaps = (vectors[:, first] - vectors[:, second]) ** 2 * values.clip(0)[:, None]
    errors = np.sqrt(gaps.cumsum(axis=0)) - pool.distances[first, second]
    return np.asarray(np.sqrt((errors**2).mean(axis=1)))


def four_point_gaps(distances: Floats) -> tuple[float, float]:
    """The mean gaps between the two largest, and the two smallest, of four points' pair sums.

    The first is 0 in a tree, and both are in a star. Without structure they are about equal.
    """
    corners = np.random.default_rng(0).integers(len(distances), size=(4, _SAMPLED))
    a, b, c, d = corners[:, (np.diff(np.sort(corners, axis=0), axis=0) > 0).all(axis=0)]
    sums = distances[[a, a, a], [b, c, d]] + distances[[c, b, b], [d, d, c]]
    lower, upper = np.diff(np.sort(sums, axis=0), axis=0).sum(axis=1) / max(len(a), 1)
    return float(upper), float(lower)
