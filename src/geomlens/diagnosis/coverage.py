"""How the points cover the sphere that fits them. Two kinds of flat data also fit a sphere."""

from collections.abc import Iterable
from math import comb, sqrt

import numpy as np

from geomlens.core.arrays import Floats
from geomlens.core.data import Graph, adjacency
from geomlens.distances.view import DistanceView
from geomlens.fitting.landmarks import Landmarks
from geomlens.runtime.run import Run, row_blocks

_WHOLE_ROWS = 64
# With fewer points for each term, some quadratic equation holds by chance.
_POINTS_PER_TERM = 3


def unevenness(view: DistanceView, graph: Graph, pool: Landmarks, run: Run) -> float:
    """How much the nodes' mean hop counts to all others vary, beyond what their degrees explain.

    On a whole sphere no point is more central than another. Hops lengthen where points are sparse,
    which bends a flat cloud into a lopsided sphere.
    """
    # Whole rows, since means over the pool alone vary as much by chance.
    nodes = pool.nodes[:_WHOLE_ROWS]
    parts = row_blocks(len(nodes), len(view))
    means = np.concatenate([view.rows(nodes[part], run).mean(axis=1) for part in parts])
    design = np.vander(np.log(np.diff(adjacency(graph).starts)[nodes]), 2)
    residuals = means - design @ np.linalg.lstsq(design, means, rcond=None)[0]
    return float(residuals.std() / means.mean())


def thicknesses(vectors: Floats, dims: Iterable[int]) -> dict[int, float]:
    """For each dimension, about 1 if the points fill such a sphere, and near 0 for a flat torus.

    On the principal axes, which are these `vectors`, points on a sphere satisfy one quadratic
    equation. Those on a flat torus satisfy one for each of its circles. So this is the variance of
    the second steadiest quadratic form. Dimensions with too few points to tell are left out.
    """
    size = vectors.shape[1]
    dims = [dim for dim in dims if dim > 1 and _POINTS_PER_TERM * comb(dim + 2, 2) <= size]
    axes = vectors * sqrt(size)

    def thickness(dim: int) -> float:
        first, second = np.triu_indices(dim + 1)
        terms = axes[first] * axes[second] * np.where(first == second, 1.0, sqrt(2))[:, None]
        return float(np.linalg.eigvalsh(np.cov(terms))[1])

    return {dim: thickness(dim) for dim in dims}
