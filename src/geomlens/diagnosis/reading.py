"""Reading the best space off the held-out fits. Whether to believe it is for judge.py."""

import math
from collections import Counter
from itertools import combinations
from typing import NamedTuple

import numpy as np

from geomlens.core.arrays import Floats
from geomlens.diagnosis.dimensions import Ladder
from geomlens.diagnosis.measurements import Measurements
from geomlens.fitting.search import NEGLIGIBLE
from geomlens.spaces.spaces import FLAT, HYPERBOLIC, SPHERICAL, Factor

MOST_DIMENSIONS = 64
# A space that fewer of the halves give is an accident, and stays out of the ranges.
_RARE = 0.2
# Factors on `sharp_drop`, between which a drop is only just sharp, or only just not.
_ONLY_JUST = 0.96, 1.04


class Thresholds(NamedTuple):
    """Errors and curvatures are those of distances with a mean of 1."""

    # One fit beats another if its held-out squared errors are lower by this many standard errors.
    standard_errors: float = 2.0
    # A further dimension is needed if it divides the error by this.
    sharp_drop: float = 1.35
    # Errors of about this size are as good as none.
    slight_error: float = 0.01
    # One kind of fit settles the matter if it leaves this share of the other kind's least error.
    decisive: float = 0.5
    # A rival without curvature is as good if it errs by at most this factor more.
    as_good: float = 1.1
    # Hop counts on flat data fit curvatures from about -2 to 1.6, but gain little by them. So |K|
    # has to exceed this, times the share of the flat error that it leaves.
    strong_curvature: float = 2.25
    # Flat data passes this ratio of the four-point gaps at about five dimensions.
    tree_like: float = 0.55
    # The z of the structure that chance does not reach.
    beyond_chance: float = 3.0
    # The share explained by a good fit, and by one that no random graph reaches.
    good_fit: float = 0.8
    close_fit: float = 0.95
    # On a whole sphere, the nodes' mean distances to the others vary by less than this share.
    uneven: float = 0.03
    # The thickness of a flat torus of few points reaches 0.35. That of a sphere is seldom as low.
    thin: float = 0.4
    # With fewer points, a wrong space can predict the few hidden pairs by luck.
    least_points: int = 15
    # From this many dimensions, paths can hide negative curvature. From two more, a whole sphere.
    blurred_dimensions: int = 4


THRESHOLDS = Thresholds()


class Reading(NamedTuple):
    """A space, and the sign of another that the fits `contest` it with, if they are at odds."""

    space: Factor
    contest: int | None = None


def read_space(found: Measurements, limits: Thresholds = THRESHOLDS) -> Reading:
    """The sign of the curvature, and the dimension that it is read in."""
    reading = _read_fits(found, limits)
    if reading.space.sign != FLAT and found.span and reading.space.dim >= found.span:
        # The points lie in a flat space of no more dimensions.
        return Reading(Factor(FLAT, found.span), reading.space.sign)
    return reading


def _read_fits(found: Measurements, limits: Thresholds) -> Reading:
    """The curvature is read where the error stops falling sharply.

    With fewer dimensions, negative curvature stands in for the missing ones. With more, the spare
    ones absorb noise and push the curvature up.
    """
    ladder, rungs = found.ladder, found.ladder.rungs()
    if is_exactly_flat(found) or not ladder.star.size:
        return Reading(Factor(FLAT, found.flat_dimension or min(found.points - 1, 2)))
    scaled_dim, scaled_error = scaled_fit(found)
    if scaled_error < limits.decisive * best_error(ladder) and scaled_dim > ladder.dims[-1]:
        return Reading(Factor(FLAT, scaled_dim))
    at = _elbow(ladder.curved, ladder.star, limits)
    if rungs[at].curvature < 0 and found.tree_gap > limits.tree_like * found.star_gap:
        # Points in many flat dimensions are nearly equidistant, as the leaves of a star are.
        at = max(at, _as_good_as_any(ladder.curved, limits))
    dim, flat_error, error, curvature = rungs[at]
    space = Factor(SPHERICAL if curvature > 0 else HYPERBOLIC, dim)
    # This needs no paired test, whose standard error one far point can widen past any gain.
    if curvature and error < limits.decisive * min(rung.flat_error for rung in rungs):
        return Reading(space)
    gains = curvature != 0 and beats(ladder.curved[at], ladder.flat[at], limits)
    strong = gains and abs(curvature) * flat_error >= limits.strong_curvature * error
    # A sphere lies in one more flat dimension, so only H has to do better than that.
    if strong and (curvature > 0 or error < rungs[min(at + 1, len(rungs) - 1)].flat_error):
        return Reading(space)
    contest = space.sign if strong and found.flat_dimension is None else None
    if found.direct and found.flat_dimension is None:
        # Without a graph's zigzag, it comes down to the best fits of any dimension.
        best = _as_good_as_any(ladder.curved, limits)
        sign = int(np.sign(rungs[best].curvature))
        flat = min(ladder.flat, key=root_mean)
        contest = sign if sign and beats(ladder.curved[best], flat, limits) else None
        if contest and limits.as_good * rungs[best].error < root_mean(flat):
            return Reading(Factor(sign, rungs[best].dim), FLAT)
    dim = found.flat_dimension or ladder.dims[max(_elbow(ladder.flat, ladder.star, limits), at)]
    return Reading(Factor(FLAT, min(dim, MOST_DIMENSIONS)), contest)


def signs_of_draws(found: Measurements, limits: Thresholds = THRESHOLDS) -> list[int]:
    """The sign that each draw gives by itself."""
    ladders = (found.ladder.of_draws([draw]) for draw in range(found.ladder.draws))
    return [read_space(found._replace(ladder=ladder), limits).space.sign for ladder in ladders]


def likely_spaces(found: Measurements) -> set[Factor]:
    """The spaces that other seeds may read.

    Halves of the draws differ from the whole as two seeds do. But they share one pool of points,
    so a drop in error that is only just sharp, or only just not, is also read both ways.
    """
    halves = combinations(range(found.ladder.draws), found.ladder.draws // 2)
    ladders = (found.ladder.of_draws(half) for half in halves)
    tally = Counter(read_space(found._replace(ladder=ladder)).space for ladder in ladders)
    common = {space for space, count in tally.items() if count > _RARE * tally.total()}
    drops = (THRESHOLDS.sharp_drop * factor for factor in _ONLY_JUST)
    return common | {read_space(found, THRESHOLDS._replace(sharp_drop=d)).space for d in drops}


def center_share(found: Measurements) -> float:
    """The share of the distances' variance that the star model predicts on hidden pairs."""
    if not found.ladder.star.size or found.variance <= NEGLIGIBLE**2:
        return math.nan
    return 1 - float(found.ladder.star.mean()) / found.variance


def explained_share(squares: Floats, star: Floats) -> float:
    """The share of the star model's squared error that a fit removes. NaN without hidden pairs."""
    if root_mean(star) <= NEGLIGIBLE:
        return 0.0 if star.size else math.nan
    return 1 - (root_mean(squares) / root_mean(star)) ** 2


def is_exactly_flat(found: Measurements) -> bool:
    """Whether flat space holds the data in clearly fewer dimensions than any such points need."""
    return (found.flat_dimension or math.inf) <= min(0.7 * found.points, MOST_DIMENSIONS)


def scaled_fit(found: Measurements) -> tuple[int, float]:
    """The best dimension of classical scaling, and its error, by generalized cross-validation."""
    dims = np.arange(1, max(min(found.points // 3, MOST_DIMENSIONS), 1) + 1)
    errors = found.scaling_errors[: len(dims)] / (1 - dims / found.points) ** 2
    return int(dims[errors.argmin()]), float(errors.min())


def _elbow(squares: Floats, star: Floats, limits: Thresholds) -> int:
    """The rung after the last sharp drop in error, or the first from there that beats the star."""
    errors = np.hypot([root_mean(rung) for rung in squares], limits.slight_error)
    drops = np.minimum.accumulate(errors)[:-1] >= limits.sharp_drop * errors[1:]
    at = int(np.flatnonzero(np.append(True, drops))[-1])
    return next((on for on in range(at, len(squares)) if beats(squares[on], star, limits)), at)


def _as_good_as_any(squares: Floats, limits: Thresholds) -> int:
    best = min(squares, key=root_mean)
    return next(at for at, rung in enumerate(squares) if not beats(best, rung, limits))


def best_squares(ladder: Ladder) -> Floats:
    squares: list[Floats] = [*ladder.flat, *ladder.curved]
    return min(squares, key=root_mean)


def best_error(ladder: Ladder) -> float:
    return root_mean(best_squares(ladder))


def beats(squares: Floats, rival: Floats, limits: Thresholds) -> bool:
    """A paired test of two fits' squared errors on the same hidden pairs."""
    gains = rival - squares
    if gains.size < 2 or gains.mean() <= NEGLIGIBLE**2:
        return False
    return bool(gains.mean() > limits.standard_errors * gains.std(ddof=1) / math.sqrt(gains.size))


def root_mean(squares: Floats) -> float:
    return max(math.sqrt(squares.sum() / max(squares.size, 1)), NEGLIGIBLE)
