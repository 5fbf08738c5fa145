"""Starting layouts from eigenvectors: classical scaling, and its forms for S and H."""

import numpy as np
from scipy.optimize import minimize_scalar

from geomlens.core.arrays import Floats
from geomlens.fitting.householder import leading_eigenpairs
from geomlens.spaces.layouts import (
    Layout,
    Shape,
    directions,
    from_model,
    layout_distances,
    model_unit,
)

_SEARCHED_POINTS = 60
_SEARCH_FACTOR = 1.5


def flat_gram(distances: Floats) -> Floats:
    """The inner products about their mean that points with these flat distances would have."""
    squares = distances**2
    means = squares.mean(axis=0)
    gram: Floats = (means[:, None] + means - means.mean() - squares) / 2
    return gram


def spectral_layout(distances: Floats, dim: int, curvature: float) -> Layout:
    """A layout that is exact where the distances fit this space, with its main axes first."""
    arcs, shape = distances / model_unit(curvature), Shape((dim,), (curvature,))
    if curvature == 0:
        normal = _factor(flat_gram(distances), dim)
    elif curvature > 0:
        normal = from_model(_factor(np.cos(np.minimum(arcs, np.pi)), dim + 1), shape).normal
    else:
        # Dividing by the time coordinates leaves the inner products of the Klein model, where
        # the few farthest points cannot take over the eigenvectors.
        products = np.cosh(np.minimum(arcs, 200.0))
        time = np.maximum(products.mean(axis=0) / np.sqrt(products.mean()), 1.0)
        heading = directions(_factor(1 - products / np.outer(time, time), dim))
        normal = heading * np.arccosh(time)[:, None] * model_unit(curvature)
    # Points that start in one place have no direction in which to part.
    nudge = np.random.default_rng(0).normal(scale=1e-9, size=normal.shape[::-1]).T
    return Layout(normal + nudge, shape)


def spectral_restart(distances: Floats, fitted: Layout) -> Layout:
    """The spectral layout at the curvature, near that of a curved fit, where it errs least.

    Descent crawls far out in H, and cannot reorder points on a circle. Precise distances have one
    curvature at which the spectral layout needs neither.
    """
    dim = fitted.dim
    count = max(_SEARCHED_POINTS, 2 * dim)
    sample = distances[:count, :count]

    def error(factor: float) -> float:
        layout = spectral_layout(sample, dim, factor * fitted.curvature)
        return float(np.mean((layout_distances(layout) - sample) ** 2))

    bounds = 1 / _SEARCH_FACTOR, _SEARCH_FACTOR
    found = minimize_scalar(error, bounds=bounds, options={"xatol": 1e-6, "maxiter": 20})
    return spectral_layout(distances, dim, float(found.x) * fitted.curvature)


def _factor(gram: Floats, columns: int) -> Floats:
    """The points whose inner products are nearest to `gram`."""
    values, vectors = leading_eigenpairs(gram, columns)
    points = vectors.T * np.sqrt(np.maximum(values, 0.0))
    # A cap must surround the origin, and not the point opposite it.
    points = points * np.where(points.sum(axis=0) < 0, -1.0, 1.0)
    return np.pad(points, ((0, 0), (0, columns - points.shape[1])))
