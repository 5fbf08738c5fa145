"""The rules that turn measurements into a verdict.

benchmarks/verdict.py scores them on generated data. It also switches off each of the `Thresholds`
and each reason for doubt in turn, to show which verdicts then go wrong.
"""

import math
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import combinations
from typing import Literal, NamedTuple, TypeAlias, get_args

import numpy as np

from geomlens.core.arrays import Floats
from geomlens.curvature.chance.nulls import GAUSSIAN
from geomlens.diagnosis.controls import Chance
from geomlens.diagnosis.dimensions import Ladder
from geomlens.diagnosis.measurements import Measurements
from geomlens.fitting.search import NEGLIGIBLE
from geomlens.spaces.spaces import FLAT, HYPERBOLIC, SIGNS, SPHERICAL, Factor

Evidence: TypeAlias = Literal["none", "weak", "strong"]
#: Why the evidence is not strong. The first three make it none.
Reason: TypeAlias = Literal[
    "star",
    "center",
    "chance",
    "few",
    "components",
    "span",
    "groups",
    "poor",
    "ordinary",
    "flat",
    "link",
    "slight",
    "dimensions",
    "short",
    "uneven",
    "thin",
    "split",
    "rival",
    "product",
    "stopped",
]
MOST_DIMENSIONS = 64
# A space that fewer of the halves give is an accident, and stays out of the ranges.
_RARE = 0.2
# Factors on `sharp_drop`, between which a drop is only just sharp, or only just not.
_ONLY_JUST = 0.96, 1.04
#: A flat fit with less than this times the distortion of a curved one is as good.
AS_GOOD = 1.05


class Thresholds(NamedTuple):
    """Errors and curvatures are those of distances with a mean of 1."""

    # One fit beats another if its held-out squared errors are lower by this many standard errors.
    standard_errors: float = 2.0
    # A further dimension is needed if it divides the error by this.
    sharp_drop: float = 1.35
    # A tree's error falls with every dimension, so drops count only down to about this error.
    slight_error: float = 0.01
    # One kind of fit settles the matter if it leaves this share of the other kind's least error.
    decisive: float = 0.5
    # Hop counts on flat data fit curvatures from about -2 to 1.6, but gain little by them. So |K|
    # has to exceed this, times the share of the flat error that it leaves.
    strong_curvature: float = 2.25
    # Flat data passes this ratio of the four-point gaps at about five dimensions.
    tree_like: float = 0.55
    # The same ratio, below which the data is a tree, and the error of a fit that is as good.
    nearly_exact: float = 0.005
    # The z of the structure that chance does not reach.
    beyond_chance: float = 3.0
    # The share explained by a good fit, and by one so good that the controls do not matter.
    good_fit: float = 0.8
    close_fit: float = 0.95
    # The share of draws that must agree.
    least_agreement: float = 0.75
    # On a whole sphere, the nodes' mean distances to the others vary by less than this share.
    uneven: float = 0.033
    # The thickness of a flat torus is at most about 0.1, and that of a sphere at least 0.4.
    thin: float = 0.2
    # With fewer points, a wrong space can predict the few hidden pairs by luck.
    least_points: int = 15
    # From this many dimensions, paths show only a trace of negative curvature. From two more, they
    # can hide a whole sphere.
    blurred_dimensions: int = 4


THRESHOLDS = Thresholds()


class Reading(NamedTuple):
    """A space, and the reason for doubt if the fits that it was read from are at odds."""

    space: Factor
    doubt: Reason | None = None


class Verdict(NamedTuple):
    space: Factor
    evidence: Evidence
    reason: Reason | None
    agreement: float
    explained: float


def judge(
    found: Measurements,
    chance: Chance,
    limits: Thresholds = THRESHOLDS,
    ignored: Collection[Reason] = (),
) -> Verdict:
    """The verdict, with the first reason why its evidence is not strong."""
    ladder, reading = found.ladder, read_space(found, limits)
    space = reading.space
    alone = (found._replace(ladder=ladder.of_draws([draw])) for draw in range(ladder.draws))
    agreement = float(np.mean([read_space(one, limits).space.sign == space.sign for one in alone]))
    explained = explained_share(_best_squares(ladder), ladder.star)
    reasons = {"few": found.points < limits.least_points}
    if not _is_exact(found, chance, space, explained, limits):
        reasons = {
            **_against_structure(found, chance, explained, limits),
            **reasons,
            "groups": found.grouped,
            **_against_fit(found, chance, explained, limits),
            **_against_curvature(found, reading, limits),
            "split": agreement < limits.least_agreement,
        }
    held = (name for name in get_args(Reason) if reasons.get(name) and name not in ignored)
    if (reason := next(held, None)) not in ("star", "center", "chance"):
        return Verdict(space, "weak" if reason else "strong", reason, agreement, explained)
    if found.flat_dimension is not None:
        space, agreement = Factor(FLAT, min(found.flat_dimension, MOST_DIMENSIONS)), 1.0
    return Verdict(space, "none", reason, agreement, explained)


def _is_exact(
    found: Measurements, chance: Chance, space: Factor, explained: float, limits: Thresholds
) -> bool:
    """Whether the distances are those of a tree or of flat points, which needs no further test."""
    if space.sign == HYPERBOLIC:
        return max(found.tree_gap, NEGLIGIBLE) < limits.nearly_exact * found.star_gap
    # Any table of points is flat in as many dimensions as it has columns.
    return _exactly_flat(found) and (chance.words != GAUSSIAN or explained >= limits.good_fit)


def _against_structure(
    found: Measurements, chance: Chance, explained: float, limits: Thresholds
) -> dict[str, bool]:
    best, good = _best_squares(found.ladder), explained >= limits.good_fit
    # A Gaussian cloud has a geometry of its own, where a random graph has none.
    like_a_cloud = good and chance.words == GAUSSIAN
    center = found.rivals.center.sum() if found.rivals and found.direct else math.inf
    return {
        "star": not (good or _beats(best, found.ladder.star, limits)),
        "center": center < best.sum(),
        "chance": not (_is_unusual(chance, explained, limits) or like_a_cloud),
    }


def _against_fit(
    found: Measurements, chance: Chance, explained: float, limits: Thresholds
) -> dict[str, bool]:
    # No fit can predict how a distance rounds to whole hops.
    rounding = found.hop**2 / 12
    left = _root_mean(_best_squares(found.ladder)) ** 2 - rounding
    return {
        "poor": left > (1 - limits.good_fit) * (_root_mean(found.ladder.star) ** 2 - rounding),
        "ordinary": not _is_unusual(chance, explained, limits),
    }


def _is_unusual(chance: Chance, explained: float, limits: Thresholds) -> bool:
    return chance.z >= limits.beyond_chance or explained >= limits.close_fit


def _against_curvature(
    found: Measurements, reading: Reading, limits: Thresholds
) -> dict[str, bool]:
    (space, doubt), ladder = reading, found.ladder
    reasons = {str(doubt): True} if doubt else {}
    if space.sign == FLAT:
        return reasons | {"short": _may_hide_curvature(found, space.dim, limits)}
    error = _root_mean(_best_squares(ladder))
    exactly = found.flat_dimension is not None and error > limits.nearly_exact
    nearly = found.scaling_errors[: found.points // 2].min() < limits.decisive * error
    reasons["flat"] = bool(exactly or nearly)
    reasons["uneven"] = space.sign == SPHERICAL and found.unevenness > limits.uneven
    # No torus fits a sphere closely, but a few tight clusters on a sphere are thin too.
    is_loose = space.sign == SPHERICAL and error > 2 * limits.slight_error
    reasons["thin"] = is_loose and found.thicknesses.get(space.dim, math.inf) < limits.thin
    if found.rivals is not None and space.sign == HYPERBOLIC:
        linked = min(found.rivals.link[: space.dim + 1], key=_root_mean)
        curved = ladder.curved[ladder.dims.index(space.dim)]
        # Paths between two clouds of points share a neck, which gives H a slight edge by itself.
        narrow = found.of_points and _root_mean(linked) < limits.sharp_drop * _root_mean(curved)
        reasons["link"] = narrow or not _beats(curved, linked, limits)
    return reasons


def _may_hide_curvature(found: Measurements, dim: int, limits: Thresholds) -> bool:
    """Whether paths that look flat take too few steps to be trusted."""
    if found.direct or found.flat_dimension is not None or dim < limits.blurred_dimensions:
        return False
    leans_negative = any(rung.dim == dim and rung.curvature < 0 for rung in found.ladder.rungs())
    return leans_negative or dim >= limits.blurred_dimensions + 2


def is_too_slight(found: Measurements, distortions: Sequence[float]) -> bool:
    """Whether a slight curvature gains nothing in the closer fits, one for each of `SIGNS`."""
    space, doubt = read_space(found)
    own, flat = (distortions[SIGNS.index(sign)] for sign in (space.sign, FLAT))
    return doubt == "slight" and flat < AS_GOOD * own


def checked_against(verdict: Verdict, distortions: Sequence[float], *, cut_short: bool) -> Verdict:
    """The verdict after the closer fits in each of `SIGNS`, and of a product if one is named."""
    own, evidence = distortions[SIGNS.index(verdict.space.sign)], verdict.evidence
    if cut_short:
        return verdict._replace(evidence="none" if evidence == "none" else "weak", reason="stopped")
    if evidence != "none" and len(distortions) > len(SIGNS):
        return verdict._replace(evidence="weak", reason="product")
    if evidence == "strong" and verdict.space.sign != FLAT and min(distortions) < own:
        return verdict._replace(evidence="weak", reason="rival")
    return verdict


def read_space(found: Measurements, limits: Thresholds = THRESHOLDS) -> Reading:
    """The sign of the curvature, and the dimension that it is read in.

    That is where the error stops falling sharply. With fewer dimensions, negative curvature stands
    in for the missing ones. With more, the spare ones absorb noise and push the curvature up.
    """
    reading = _read_fits(found, limits)
    if reading.space.sign != FLAT and found.span and reading.space.dim >= found.span:
        return Reading(Factor(FLAT, found.span), "span")
    return reading


def _read_fits(found: Measurements, limits: Thresholds) -> Reading:
    ladder, rungs = found.ladder, found.ladder.rungs()
    least = min(min(rung.error, rung.flat_error) for rung in rungs)
    scaled_dim, scaled_error = _scaled_fit(found)
    if _exactly_flat(found) or not ladder.star.size:
        return Reading(Factor(FLAT, found.flat_dimension or min(found.points - 1, 2)))
    if scaled_error < limits.decisive * least and scaled_dim > ladder.dims[-1]:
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
    gains = curvature != 0 and _beats(ladder.curved[at], ladder.flat[at], limits)
    strong = gains and abs(curvature) * flat_error >= limits.strong_curvature * error
    # A sphere lies in one more flat dimension, so only H has to do better than that.
    if strong and (curvature > 0 or error < rungs[min(at + 1, len(rungs) - 1)].flat_error):
        return Reading(space)
    if found.direct and found.flat_dimension is None:
        # Without a graph's zigzag, a slight gain over every flat fit is more likely to be real.
        best = _as_good_as_any(ladder.curved, limits)
        curvature = rungs[best].curvature
        if curvature and _beats(ladder.curved[best], min(ladder.flat, key=_root_mean), limits):
            sign = SPHERICAL if curvature > 0 else HYPERBOLIC
            return Reading(Factor(sign, rungs[best].dim), "slight")
    contested = strong and found.flat_dimension is None
    dim = found.flat_dimension or ladder.dims[max(_elbow(ladder.flat, ladder.star, limits), at)]
    return Reading(Factor(FLAT, min(dim, MOST_DIMENSIONS)), "dimensions" if contested else None)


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
    if _root_mean(star) <= NEGLIGIBLE:
        return 0.0 if star.size else math.nan
    return 1 - (_root_mean(squares) / _root_mean(star)) ** 2


def _exactly_flat(found: Measurements) -> bool:
    """Whether flat space holds the data in far fewer dimensions than any such points need."""
    return (found.flat_dimension or math.inf) <= min(found.points / 2, MOST_DIMENSIONS)


def _scaled_fit(found: Measurements) -> tuple[int, float]:
    """The best dimension of classical scaling, and its error, by generalized cross-validation."""
    dims = np.arange(1, max(min(found.points // 3, MOST_DIMENSIONS), 1) + 1)
    errors = found.scaling_errors[: len(dims)] / (1 - dims / found.points) ** 2
    return int(dims[errors.argmin()]), float(errors.min())


def _elbow(squares: Floats, star: Floats, limits: Thresholds) -> int:
    """The rung after the last sharp drop in error, or the first from there that beats the star."""
    errors = np.hypot([_root_mean(rung) for rung in squares], limits.slight_error)
    drops = np.minimum.accumulate(errors)[:-1] >= limits.sharp_drop * errors[1:]
    at = int(np.flatnonzero(np.append(True, drops))[-1])
    return next((on for on in range(at, len(squares)) if _beats(squares[on], star, limits)), at)


def _as_good_as_any(squares: Floats, limits: Thresholds) -> int:
    best = min(squares, key=_root_mean)
    return next(at for at, rung in enumerate(squares) if not _beats(best, rung, limits))


def _best_squares(ladder: Ladder) -> Floats:
    squares: list[Floats] = [*ladder.flat, *ladder.curved]
    return min(squares, key=_root_mean)


def _beats(squares: Floats, rival: Floats, limits: Thresholds) -> bool:
    """A paired test of two fits' squared errors on the same hidden pairs."""
    gains = rival - squares
    if gains.size < 2 or gains.mean() <= NEGLIGIBLE**2:
        return False
    return bool(gains.mean() > limits.standard_errors * gains.std(ddof=1) / math.sqrt(gains.size))


def _root_mean(squares: Floats) -> float:
    return max(math.sqrt(squares.sum() / max(squares.size, 1)), NEGLIGIBLE)
