"""Starting layouts from eigenvectors: classical scaling, and its forms for S and H."""

import numpy as np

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
_SEARCH_STEPS = 12
_SEARCH_TOLERANCE = 1e-6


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

    def residuals(factor: float) -> Floats:
        layout = spectral_layout(sample, dim, factor * fitted.curvature)
        return np.ravel(layout_distances(layout) - sample)

    def squared_error(factor: float) -> float:
        return float(tried[factor] @ tried[factor])

    # Gauss-Newton, with the secant through the two best trials for a derivative.
    tried = {factor: residuals(factor) for factor in (1.0, 1.01)}
    for _ in range(_SEARCH_STEPS):
        best, second = sorted(tried, key=squared_error)[:2]
        slope = (tried[second] - tried[best]) / (second - best)
        step = float(tried[best] @ slope / (slope @ slope or 1.0))
        factor = min(max(best - step, 1 / _SEARCH_FACTOR), _SEARCH_FACTOR)
        if min(abs(factor - earlier) for earlier in tried) < _SEARCH_TOLERANCE:
            break
        tried[factor] = residuals(factor)
    return spectral_layout(distances, dim, min(tried, key=squared_error) * fitted.curvature)


def _factor(gram: Floats, columns: int) -> Floats:
    """The points whose inner products are nearest to `gram`."""
    values, vectors = leading_eigenpairs(gram, columns)
    points = vectors.T * np.sqrt(np.maximum(values, 0.0))
    # A cap must surround the origin, and not the point opposite it.
    points = points * np.where(points.sum(axis=0) < 0, -1.0, 1.0)
    return np.pad(points, ((0, 0), (0, columns - points.shape[1])))
