"""Flat and curved least-squares fits of one draw of landmarks, in ever more dimensions."""

import math
from typing import NamedTuple

import numpy as np

from geomlens.fitting.landmarks import Landmarks, minimize_stress
from geomlens.fitting.search import MOST_CURVATURE, NEGLIGIBLE, polish
from geomlens.fitting.spectral import spectral_layout, spectral_restart
from geomlens.fitting.stress import Stress
from geomlens.runtime.run import Run
from geomlens.spaces.layouts import Layout
from geomlens.spaces.spaces import FLAT, Factor

_DIMENSIONS = (1, 2, 3, 4, 5, 6, 8, 11, 16, 23, 32, 45, 64)
MOST_DIMENSIONS = _DIMENSIONS[-1]
_MOST_CURVED_DIMENSIONS = 23
# A closed sphere and a strongly curved H are valleys that a flat start does not lead to.
_START_CURVATURES = (2.4, -8.0, -100.0)
# The angle between two points that are farther out than 30 radii is lost to rounding.
_MOST_RADII_ACROSS = 60.0
_SCOUTING_STEPS, _STEPS = 10, 100
# In few dimensions, a fit that is nearly right may be a tangled form of one that is exact.
_MOST_TANGLED_DIMENSIONS, _RETRIED_ERROR = 3, 0.04
_LEVEL = 0.97
_LEAST_SPARE_PAIRS = 10
# From this dimension up, and on data this precise, up to this many may hide behind the curvature.
_LEAST_HIDING, _PRECISE, _MOST_HIDDEN = 5, 0.03, 4
_REAL_GAIN, _CLIFF = 0.04, 3.0


class Rung(NamedTuple):
    """The errors in one dimension, in units of the mean distance, and the best curvature."""

    dim: int
    flat_error: float
    error: float
    curvature: float


def lowest_curvature(landmarks: Landmarks) -> float:
    return -((_MOST_RADII_ACROSS / float(landmarks.distances.max(initial=1.0))) ** 2)


def climb(landmarks: Landmarks, run: Run) -> list[Rung]:
    """Add dimensions until the error is negligible or level, or too few pairs are left over."""
    size, pairs = len(landmarks), int(landmarks.known.sum()) // 2
    rungs = [_fit_rung(landmarks, 1, run)]
    for dim in _DIMENSIONS[1:]:
        errors = [rung.error for rung in rungs]
        level = len(errors) > 2 and errors[-1] > _LEVEL * errors[-3]
        crowded = dim > 2 and pairs - _unknowns(size, dim) < min(size - 3, _LEAST_SPARE_PAIRS)
        if errors[-1] <= NEGLIGIBLE or level or crowded or dim >= size:
            break
        rungs.append(_fit_rung(landmarks, dim, run))
    return rungs


def settle_dimension(landmarks: Landmarks, space: Factor, run: Run) -> int:
    """The least dimension above the rung below this space's that fits about as well as it does."""

    def error(dim: int) -> float:
        rung = _fit_rung(landmarks, dim, run)
        return rung.flat_error if space.sign == FLAT else rung.error

    too_few = max((dim for dim in _DIMENSIONS if dim < space.dim), default=0)
    enough = space.dim
    if enough - too_few == 1:
        return enough
    allowed = 1.1 * error(enough)
    while enough - too_few > 1:
        middle = (too_few + enough) // 2
        too_few, enough = (too_few, middle) if error(middle) <= allowed else (middle, enough)
    return enough


def hidden_dimension(pool: Landmarks, fitted: Layout, run: Run) -> int | None:
    """A dimension a little above a hyperbolic fit's, after which the gains stop all at once.

    Far out in H, too strong a curvature makes up so well for the last few dimensions that none of
    them brings a sharp drop. A tree's gains fade slowly instead.
    """
    size, layout, gain = len(pool), fitted, 0.0
    if fitted.dim < _LEAST_HIDING or not NEGLIGIBLE < pool.distortion(fitted) < _PRECISE:
        return None

    def error(layout: Layout) -> float:
        spare = max(1 - _unknowns(size, layout.dim) / (pool.known.sum() / 2), 1e-3)
        return pool.distortion(layout) / math.sqrt(spare)

    for dim in range(fitted.dim + 1, min(fitted.dim + _MOST_HIDDEN + 2, size // 4)):
        start = spectral_layout(pool.distances, dim, layout.curvature)
        wider = polish(pool, start, lowest_curvature(pool), run, steps=40)
        before, gain = gain, 1 - error(wider) / error(layout)
        if gain < _REAL_GAIN:
            return layout.dim if before > max(_CLIFF * abs(gain), _REAL_GAIN) else None
        layout = wider
    return None


def _fit_rung(landmarks: Landmarks, dim: int, run: Run) -> Rung:
    stress = Stress(landmarks.distances, landmarks.known.astype(np.float64))
    # A hyperbolic line is a flat one.
    bounds = lowest_curvature(landmarks) if dim > 1 else 0.0, MOST_CURVATURE
    # More dimensions always fit better, so the error is shared among the pairs that are left over.
    spare = max(landmarks.known.sum() / 2 - _unknowns(len(landmarks), dim), 1)

    def error(value: float) -> float:
        return max(math.sqrt(value / spare), NEGLIGIBLE)

    def freed(start: Layout, steps: int) -> tuple[Layout, float]:
        return minimize_stress(stress, start, [bounds], run, steps=steps)

    start = spectral_layout(landmarks.distances, dim, 0.0)
    flat, flat_value = minimize_stress(stress, start, [(0.0, 0.0)], run, steps=_STEPS)
    if error(flat_value) <= NEGLIGIBLE or dim > min(len(landmarks) / 2, _MOST_CURVED_DIMENSIONS):
        return Rung(dim, error(flat_value), error(flat_value), 0.0)
    starts = [spectral_layout(landmarks.distances, dim, each) for each in _START_CURVATURES]
    scouted = min((freed(each, _SCOUTING_STEPS) for each in starts), key=lambda fit: fit[1])[0]
    best, value = min((freed(each, _STEPS) for each in (flat, scouted)), key=lambda fit: fit[1])
    if dim <= _MOST_TANGLED_DIMENSIONS and best.curvature != 0 and error(value) < _RETRIED_ERROR:
        restart, restart_value = freed(spectral_restart(landmarks.distances, best), _STEPS)
        if restart_value < value:
            best, value = restart, restart_value
    return Rung(dim, error(flat_value), error(value), best.curvature)


def _unknowns(size: int, dim: int) -> int:
    """The coordinates of a layout, less those that an isometry can set."""
    return size * dim - dim * (dim + 1) // 2
