"""Points that are at fault: those that hold many suspects, and those in a wrong unit."""

import math
from dataclasses import replace
from functools import partial

import numpy as np
import scipy

from geomlens.core.arrays import Flags, Floats, Offsets
from geomlens.outliers.entries import Entries, Singles, row_medians, sample_of
from geomlens.outliers.findings import Predictor
from geomlens.outliers.noise import log_ratios
from geomlens.outliers.settings import SETTINGS
from geomlens.outliers.triangles import Bounds, Slack, bounds_in, measure_slack
from geomlens.runtime.run import Run

_LEAST_FACTOR = 1.02
_LEAST_ERROR = 0.002
_MOST_ROWS = 50


def holders(entries: Entries, suspects: Offsets) -> list[int]:
    """The points that hold far more of the suspects than chance would give them, worst first."""
    named: list[int] = []
    known = entries.per_point()
    left = entries.take(suspects)
    while (counts := left.per_point()).max() >= 3:
        rates = (len(left) - counts + 1) / (len(entries) - known + 1)
        chances = np.where(counts >= 3, scipy.special.bdtrc(counts - 1, known, rates), 1.0)
        point = int(np.lexsort((-counts, chances))[0])
        if chances[point] * entries.points >= SETTINGS.holder_chance:
            break
        named.append(point)
        left = left.take(~left.touching([point]))
    return named


def row_factors(
    entries: Entries, trusted: Flags, predicted: Singles, model: Predictor, run: Run
) -> dict[int, float]:
    """For each point whose whole row is off, how many times too long that is, or NaN.

    A row that merely fits badly is not enough, since its point may lie off the fitted space. One
    factor must make it fit or mend its triangles, or else it must break many triangles.
    """
    errors = row_medians(entries.matrix(~np.isnan(predicted), log_ratios(entries.given, predicted)))
    usual = max(float(np.quantile(errors[errors < np.inf], 0.75)), _LEAST_ERROR / 5)
    fitting = SETTINGS.usual_row * usual
    # A row that is far longer than the others can pass for that of a far point.
    lengths = row_medians(entries.matrix(entries.given > 0))
    lengths /= np.median(lengths[lengths < np.inf])
    is_outsized = np.abs(np.log(lengths)) > math.log(3)
    is_odd = (errors > max(fitting, 2 * _LEAST_ERROR)) | is_outsized
    # A short row can be mostly wrong by chance.
    is_odd &= entries.per_point() >= np.clip(entries.points // 2, 6, SETTINGS.many_points)
    if not len(odd := np.flatnonzero(is_odd)):
        return {}
    matrix = entries.matrix(trusted)
    stretch = measure_slack(entries, trusted, partial(bounds_in, matrix, run)).stretch
    slack = Slack(max(math.sqrt(stretch), _LEAST_FACTOR), 2 * entries.rounding)

    def triangles_of(row: Entries, factor: float = 1.0) -> Bounds:
        """The triangles at a point, with its row divided by `factor`."""
        row = replace(row, given=row.given / np.float32(factor))
        own = matrix[row.first[0]]
        kept = own.copy()
        own[:] = np.nan
        own[row.second] = row.given
        found = bounds_in(matrix, run, row, slack)
        own[:] = kept
        return found

    others = (_row(entries, point) for point in sample_of(entries.points, 9))
    common = np.median([triangles_of(row).broken_share for row in others if len(row)] or 0.0)
    factors = {}
    for point in odd[np.argsort(-errors[odd], kind="stable")][:_MOST_ROWS].tolist():
        row = _row(entries, point)
        found = triangles_of(row)
        broken = found.broken_share
        if run.expired or (errors[point] <= fitting and broken < common + SETTINGS.mended_share):
            continue
        factor = _best_factor(row, lengths[point], model, run)
        ratios = model.row_ratios(row, np.array([factor, 1, 1 / 1.15, 1.15]) / factor, run)
        before, after = row_medians(ratios[:2])
        is_far = entries.points >= SETTINGS.many_points and before > SETTINGS.far_row * usual
        fits = is_far and after <= min(fitting, before / SETTINGS.far_row)
        left = max(triangles_of(row, factor).broken_share, common)
        is_telling = stretch < SETTINGS.most_stretch or is_outsized[point]
        mends = is_telling and broken - left > max(SETTINGS.mended_share, left / 2)
        mends &= after < min(0.7 * before, SETTINGS.mended_error)
        if (fits or mends) and abs(math.log(factor)) > max(math.log(_LEAST_FACTOR), 2 * after):
            least, *beside = _misfits(ratios[1:])
            factors[point] = factor if min(beside) > SETTINGS.sharp_rise * least else math.nan
        elif is_far and is_telling:
            # A point off the fitted space may have some typos, but not in all parts of its row.
            better = row.take(np.argsort(found.against, kind="stable")[: int(0.9 * len(row))])
            if triangles_of(better).broken_share > SETTINGS.faulty_share + 2 * common:
                factors[point] = math.nan
    return factors


def divisors(entries: Entries, factors: dict[int, float]) -> Floats:
    """Each entry's factor. Between two points in one wrong unit, it is in that unit once."""
    of_point = np.ones(entries.points)
    of_point[list(factors)] = np.nan_to_num(list(factors.values()), nan=1.0)
    first = of_point[entries.first]
    return np.where(first == 1, of_point[entries.second], first)


def _row(entries: Entries, point: int) -> Entries:
    row = entries.take((entries.first == point) | (entries.second == point))
    others = row.first + row.second - np.int32(point)
    return replace(row, first=np.full_like(others, point), second=others)


def _best_factor(row: Entries, guess: float, model: Predictor, run: Run) -> float:
    """The divisor with which a row fits best."""
    best = guess if 0 < guess < math.inf else 1.0
    reach = 4.0
    for count in (25, 9, 9, 9, 9):
        tried = best * np.geomspace(1 / reach, reach, count)
        best = tried[_misfits(model.row_ratios(row, 1 / tried, run)).argmin()]
        reach **= 2 / (count - 1)
    return float(best)


def _misfits(ratios: Floats) -> Floats:
    """The mean of each row's better entries, which is smoother in a factor than their median."""
    sizes = np.sort(np.abs(ratios), axis=1)
    kept = max(int(0.75 * np.isfinite(sizes).sum(axis=1).max()), 1)
    return np.asarray(np.nan_to_num(sizes[:, :kept], nan=1.0).mean(axis=1))
