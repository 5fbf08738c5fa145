"""Starting layouts from eigenvectors: classical scaling, and its forms for S and H."""

import math
from functools import lru_cache

import numpy as np

from geomlens.core.arrays import Floats
from geomlens.core.kernel import kernel
from geomlens.fitting.eigen import fill_eigenpairs
from geomlens.spaces.layouts import Layout, Shape, layout_distances, model_unit

_SEARCHED_POINTS = 60
_SEARCH_FACTOR = 1.5
_SEARCH_STEPS = 12
_SEARCH_TOLERANCE = 1e-6


@kernel
def flat_gram(distances: Floats) -> Floats:
    """The inner products about their mean that points with these flat distances would have."""
    size = len(distances)
    means, gram = np.zeros(size), np.empty((size, size))
    for i in range(size):
        for j in range(size):
            means[j] += distances[i, j] ** 2 / size
    overall = _mean(means)
    for i in range(size):
        for j in range(size):
            gram[i, j] = (means[i] + means[j] - overall - distances[i, j] ** 2) / 2
    return gram


def spectral_layout(distances: Floats, dim: int, curvature: float) -> Layout:
    """A layout that is exact where the distances fit this space, with its main axes first."""
    distances = np.ascontiguousarray(distances, np.float64)
    normal = _nudge(len(distances), dim).copy()
    _add_layout(distances, float(curvature), model_unit(curvature), normal)
    return Layout(normal, Shape((dim,), (curvature,)))


@lru_cache(16)
def _nudge(size: int, dim: int) -> Floats:
    """Points that start in one place have no direction in which to part."""
    return np.random.default_rng(0).normal(scale=1e-9, size=(dim, size)).T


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


@kernel
def _add_layout(distances: Floats, curvature: float, unit: float, normal: Floats) -> None:
    size, dim = normal.shape
    times, first = np.ones(size), int(curvature > 0)
    gram = _curved_gram(distances, curvature, unit, times) if curvature else flat_gram(distances)
    axes = _factor(gram, first + dim)
    for point in range(size):
        stretch = 1.0
        if curvature:
            square = 0.0
            for axis in range(dim):
                square += axes[first + axis, point] ** 2
            across = math.sqrt(square)
            reach = math.atan2(across, axes[0, point]) if first else math.acosh(times[point])
            stretch = unit * reach / across if across else 0.0
            if first and not across:
                # Every direction leads to the point opposite the origin.
                normal[point, 0] += unit * reach
        for axis in range(dim):
            normal[point, axis] += stretch * axes[first + axis, point]


@kernel
def _curved_gram(distances: Floats, curvature: float, unit: float, times: Floats) -> Floats:
    """The inner products of the points. In H, `times` gets the time coordinates."""
    size = len(distances)
    gram, means = np.empty((size, size)), np.zeros(size)
    for i in range(size):
        for j in range(i, size):
            arc = distances[i, j] / unit
            product = math.cos(min(arc, math.pi)) if curvature > 0 else math.cosh(min(arc, 200.0))
            gram[i, j] = gram[j, i] = product
    if curvature < 0:
        # Dividing by the time coordinates leaves the inner products of the Klein model, where
        # the few farthest points cannot take over the eigenvectors.
        for i in range(size):
            means[i] = _mean(gram[i])
        overall = _mean(means)
        for i in range(size):
            times[i] = max(means[i] / math.sqrt(overall), 1.0)
        for i in range(size):
            for j in range(size):
                gram[i, j] = 1 - gram[i, j] / (times[i] * times[j])
    return gram


@kernel
def _factor(gram: Floats, count: int) -> Floats:
    """The coordinates, an axis to a row, of the points with the nearest inner products."""
    values, axes = np.empty(min(count, len(gram))), np.zeros((count, len(gram)))
    fill_eigenpairs(gram, values, axes)
    for axis in range(len(values)):
        # A cap must surround the origin, and not the point opposite it.
        length = math.copysign(math.sqrt(max(values[axis], 0.0)), _mean(axes[axis]))
        for point in range(len(gram)):
            axes[axis, point] *= length
    return axes


@kernel
def _mean(values: Floats) -> float:
    total = 0.0
    for value in values:
        total += value
    return total / len(values)
