"""What one draw of landmarks says about the geometry.

Curvature is read in the dimension where the error stops falling sharply. With fewer, negative
curvature stands in for the missing dimensions. With more, the spare ones absorb noise and hop
counts, which pushes the curvature upward. Curvatures are those of distances with a mean of 1, and
the thresholds are calibrated on generated data, not derived.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from geomlens.core.arrays import Floats
from geomlens.diagnosis.dimensions import MOST_DIMENSIONS, Rung, climb
from geomlens.fitting.landmarks import Landmarks
from geomlens.fitting.spectral import spectral_layout
from geomlens.runtime.run import Run
from geomlens.spaces.layouts import layout_distances
from geomlens.spaces.spaces import FLAT, HYPERBOLIC, SPHERICAL

# A drop is sharp when the error falls at least as fast as the dimension to this power.
_SHARP_POWER = 0.7
# Hop counts on flat data fit curvatures from about -2 to 1.8, but gain little by them. So the
# curvature has to exceed these, times the share of the flat error that it leaves.
_STRONG = {SPHERICAL: 2.25, HYPERBOLIC: 2.6}
_LEAST_GAIN = 0.98
_WHOLE_SPHERE = 2.3
# Flat fits of graphs with real curvature leave errors above this.
_PRECISE = 0.025
_SLIGHT = 0.01
# The four-point ratio of flat data passes this at about five dimensions.
_TREE_LIKE = 0.55
_ROOMY_DIMENSION = 8
_QUADRUPLES = 10_000
# On a whole sphere, the points' mean distances to the others vary by less than this share, and by
# this much over the root of their number through chance.
_UNEVEN, _CHANCE = 0.03, 0.35
# Neighbor graphs of flat and of hyperbolic space both fit a slightly negative K past these.
_HIDING_DIMENSION, _HIDING_ERROR = 4, 0.06


class Vote(NamedTuple):
    """The sign of the curvature, the dimension it was read in, and whether hops could fake it."""

    sign: int
    dim: int
    doubtful: bool = False
    rungs: tuple[Rung, ...] = ()


def cast_vote(landmarks: Landmarks, run: Run) -> Vote:
    rungs = climb(landmarks, run)
    return _read_rungs(rungs, landmarks)._replace(rungs=tuple(rungs))


def _read_rungs(rungs: list[Rung], landmarks: Landmarks) -> Vote:
    rung = _elbow(rungs)
    flat_error = min(each.flat_error for each in rungs)
    best = min(rungs, key=lambda each: each.error)
    if rung.curvature < 0 and four_point_ratio(landmarks.distances) > _TREE_LIKE:
        # Points in very many flat dimensions are nearly equidistant, as the leaves of a star are.
        if not _settles(rungs) and _roomiest_flat_error(landmarks) < 0.2 * best.error:
            return Vote(FLAT, min(len(landmarks) - 1, MOST_DIMENSIONS))
        roomy = (each for each in rungs if each.dim >= max(rung.dim, _ROOMY_DIMENSION))
        rung = next(roomy, rungs[-1])
    if best.error <= 0.5 * flat_error:
        return Vote(int(np.sign(best.curvature)), max(rung.dim, 2 if best.curvature < 0 else 1))
    if flat_error <= _PRECISE and best.error > 0.85 * flat_error:
        # Flat space explains nearly everything. Lines and tight clusters fit any curvature.
        # Further dimensions also absorb part of a single wrong entry, which is no reason for them.
        allowed = flat_error * (1.5 if flat_error < _SLIGHT else 1.1)
        return Vote(FLAT, next(each.dim for each in rungs if each.flat_error <= allowed))
    sign, left = int(np.sign(rung.curvature)), rung.error / rung.flat_error
    if sign != FLAT and left <= _LEAST_GAIN and abs(rung.curvature) >= _STRONG[sign] * left:
        return Vote(sign, rung.dim, doubtful=sign == SPHERICAL)
    flat_rungs = [each._replace(error=each.flat_error, curvature=0.0) for each in rungs]
    hidden = rung.dim >= _HIDING_DIMENSION and rung.error > _HIDING_ERROR
    return Vote(FLAT, _elbow(flat_rungs).dim, hidden and rung.curvature < 0)


def lopsided(landmarks: Landmarks) -> bool:
    """Whether some points are more central than others, as none are on a whole sphere.

    Hops lengthen where points are sparse, which bends a flat cloud into a lopsided sphere.
    """
    means = landmarks.distances.mean(axis=1)
    return bool(means.std() / means.mean() > np.hypot(_UNEVEN, _CHANCE / len(means) ** 0.5))


def _elbow(rungs: list[Rung]) -> Rung:
    """The rung at the foot of the last sharp drop."""
    elbow = rungs[0]
    for lower, upper in pairwise(rungs):
        # Even data without structure gains a little from a second dimension, unlike a line.
        needed = 1.3 if lower.dim == 1 else (upper.dim / lower.dim) ** _SHARP_POWER
        if lower.curvature >= _WHOLE_SPHERE:
            # One more dimension always improves a noisy sphere, which has no room for the noise.
            needed = max(needed, 1.3)
        if lower.error < _SLIGHT:
            # A tree's error shrinks with every dimension, long after it has ceased to matter.
            needed = max(needed, 3.0)
        if lower.error >= needed * upper.error:
            elbow = upper
    return elbow


def _settles(rungs: list[Rung]) -> bool:
    """Whether the curved fits gain from more than three dimensions, and then level off."""
    errors = [rung.error for rung in rungs if rung.curvature != 0 and rung.dim >= 3]
    return len(errors) > 3 and 0.8 * errors[-3] <= errors[-1] <= 0.6 * errors[0]


def four_point_ratio(distances: Floats) -> float:
    """0 for a tree, and near 1 for distances without structure.

    Four points pair off in three ways. This is the mean gap between the two largest sums of
    distances, over the mean gap between the two smallest.
    """
    corners = np.random.default_rng(0).integers(len(distances), size=(4, _QUADRUPLES))
    a, b, c, d = corners[:, (np.diff(np.sort(corners, axis=0), axis=0) > 0).all(axis=0)]
    sums = distances[[a, a, a], [b, c, d]] + distances[[c, b, b], [d, d, c]]
    lower_gap, upper_gap = np.diff(np.sort(sums, axis=0), axis=0).sum(axis=1)
    return float(upper_gap / max(lower_gap, 1e-5 * _QUADRUPLES))


def _roomiest_flat_error(landmarks: Landmarks) -> float:
    """The error of classical scaling with as many dimensions as it can use."""
    layout = spectral_layout(landmarks.distances, len(landmarks), 0.0)
    errors = (layout_distances(layout) - landmarks.distances)[landmarks.known]
    return float(np.sqrt(np.mean(errors**2)))
