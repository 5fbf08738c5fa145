"""Points whose whole row is off, as after a wrong unit."""

import math
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from geomlens.core.arrays import Flags, Floats
from geomlens.outliers.entries import Entries, Singles, sample_of
from geomlens.outliers.noise import log_ratios
from geomlens.outliers.placing import row_medians
from geomlens.outliers.predictor import Predictor
from geomlens.outliers.triangles import Slack, bounds_in, measure_slack
from geomlens.runtime.run import Run, row_blocks

# A row's median error, in multiples of the usual row's: one that fits, and one far from it.
_USUAL, _FAR = 2.0, 5.0
_USUAL_SHARE, _LEAST_ERROR, _LEAST_ODD_ERROR = 0.75, 4e-4, 0.004
# The most error of a row that a factor mends, and the least of one that fits nowhere.
_MENDED_ERROR, _HOPELESS_ERROR = 0.12, 0.2
# Shares of a row's triangles: what a factor must mend, and what a hopeless row breaks.
_MENDED, _BROKEN = 0.02, 0.1
# A row this many times longer or shorter than others is looked at even if it fits.
_OUTSIZED = 3.0
# Data that breaks triangles by more, as squared distances do, has many rows that seem off.
_MOST_STRETCH = 1.45
# A factor is stated if one that is off by the first ratio leaves the second times the error.
_SHARP_WITHIN, _SHARP_RISE = 1.15, 1.4
#: With fewer points, a model can fit most entries by chance, so its word alone is not taken.
MANY_POINTS = 24
_FEWEST_ENTRIES, _MOST_ROWS = 6, 50
_LEAST_FACTOR, _SEARCHED_FACTOR, _ZOOMS = 1.02, 4.0, 5


class _Scaling(NamedTuple):
    """The divisor with which a row fits best, and its median errors without and with that."""

    factor: float
    before: float
    after: float
    is_sharp: bool


def row_sizes(matrix: Singles) -> Singles:
    """The median size of each row's known values."""
    parts = [row_medians(np.abs(matrix[block])) for block in row_blocks(*matrix.shape)]
    return np.concatenate(parts).astype(np.float32)


def suspect_rows(
    entries: Entries, trusted: Flags, predicted: Singles, predictor: Predictor, run: Run
) -> dict[int, float]:
    """For each such point, how many times too long its row is, or NaN if no one factor mends it.

    A row that merely fits badly is not enough, since its point may lie off the fitted space. One
    factor must make it fit or mend its triangles, or else it must break many triangles.
    """
    ratios, known = log_ratios(entries.given, predicted), entries.per_point()
    errors = row_sizes(entries.matrix(~np.isnan(ratios), ratios))
    usual = max(float(np.quantile(errors[errors < np.inf], _USUAL_SHARE)), _LEAST_ERROR)
    # A short row can be mostly wrong by chance.
    enough = np.clip(entries.points // 2, _FEWEST_ENTRIES, MANY_POINTS)
    lengths = row_sizes(entries.matrix(entries.given > 0))
    is_outsized = np.abs(np.log(lengths / np.median(lengths))) > math.log(_OUTSIZED)
    is_lost = 2 * entries.per_point(trusted) < known
    is_odd = (errors > max(_USUAL * usual, _LEAST_ODD_ERROR)) | is_lost | is_outsized
    if not len(odd := np.flatnonzero(is_odd & (known >= enough))):
        return {}
    matrix, found = entries.matrix(trusted), {}
    stretch = measure_slack(entries, trusted, partial(bounds_in, matrix, run)).stretch
    slack = Slack(max(math.sqrt(stretch), _LEAST_FACTOR), 2 * entries.rounding)
    others = (_row(entries, point) for point in sample_of(entries.points, 9).tolist())
    common = float(np.median([_broken_share(row, 1.0, matrix, slack, run) for row in others]))
    for point in odd[np.argsort(-errors[odd], kind="stable")][:_MOST_ROWS].tolist():
        if run.expired:
            break
        row = _row(entries, point)
        broken = _broken_share(row, 1.0, matrix, slack, run)
        if errors[point] <= _USUAL * usual and broken < common + _MENDED:
            continue
        factor, before, after, is_sharp = _best_scaling(row, _typical(entries), predictor, run)
        left = max(_broken_share(row, factor, matrix, slack, run), common)
        mends = broken - left > max(_MENDED, left / 2)
        is_far = entries.points >= MANY_POINTS and before > _FAR * usual
        is_scaled = is_far and after <= min(_USUAL * usual, before / _FAR)
        is_scaled |= mends and after < min(0.7 * before, _MENDED_ERROR) and stretch < _MOST_STRETCH
        is_hopeless = is_far and min(before, errors[point]) > _HOPELESS_ERROR
        is_hopeless &= broken > _BROKEN + common and stretch < _MOST_STRETCH
        if is_scaled and abs(math.log(factor)) > max(math.log(_LEAST_FACTOR), 2 * after):
            found[point] = factor if is_sharp else math.nan
        elif is_hopeless or (is_outsized[point] and broken > 2 * (_BROKEN + common)):
            found[point] = factor if is_sharp and after <= _USUAL * usual else math.nan
    return found


def scaled_row(entries: Entries, trusted: Flags, run: Run) -> dict[int, float]:
    """Without a model: the one point, if any, at which a factor mends every broken triangle."""
    point = int(entries.per_point(~trusted).argmax())
    row = _row(entries, point)
    if len(row) < _FEWEST_ENTRIES or (~trusted).sum() > len(row) or not np.median(row.given) > 0:
        return {}
    others = (entries.first != point) & (entries.second != point) & (entries.given >= 0)
    matrix = entries.matrix(others)
    slack = measure_slack(entries, others, partial(bounds_in, matrix, run))
    if slack.stretch > _LEAST_FACTOR**5:
        return {}
    slack = Slack(slack.stretch * _LEAST_FACTOR, 2 * entries.rounding)
    # One or two wrong entries break fewer triangles than there are points, twice over.
    if _broken_share(row, 1.0, matrix, slack, run) * len(row) / 2 <= 1:
        return {}
    reach = np.geomspace(1 / _SEARCHED_FACTOR, _SEARCHED_FACTOR, 201)
    tried = (np.median(row.given) / _typical(entries) * reach).tolist()
    sound = [each for each in tried if not _broken_share(row, each, matrix, slack, run)]
    if not sound:
        return {}
    is_narrow = sound[-1] < _LEAST_FACTOR**10 * sound[0]
    return {point: math.sqrt(sound[0] * sound[-1]) if is_narrow else math.nan}


def _typical(entries: Entries) -> float:
    return max(float(np.median(entries.given[sample_of(len(entries))])), 1e-9)


def _row(entries: Entries, point: int) -> Entries:
    row = entries.take((entries.first == point) | (entries.second == point))
    others = row.first + row.second - np.int32(point)
    return replace(row, first=np.full_like(others, point), second=others)


def _best_scaling(row: Entries, typical: float, predictor: Predictor, run: Run) -> _Scaling:
    def errors(logs: Floats) -> tuple[Floats, Floats]:
        """The medians, and the means of the better entries, which are smoother in the factor."""
        sizes = np.sort(np.abs(predictor.row_ratios(row, np.exp(logs), run)), axis=1)
        kept = max(int(_USUAL_SHARE * np.isfinite(sizes).sum(axis=1).max()), 1)
        return row_medians(sizes), np.nan_to_num(sizes[:, :kept], nan=1.0).mean(axis=1)

    if not (length := float(np.median(row.given))) > 0:
        return _Scaling(1.0, math.inf, math.inf, False)
    best, reach, count = math.log(typical / length), math.log(_SEARCHED_FACTOR), 25
    for _ in range(_ZOOMS):
        tried = best + np.linspace(-reach, reach, count)
        best, reach, count = tried[errors(tried)[1].argmin()], 2 * reach / (count - 1), 9
    aside = math.log(_SHARP_WITHIN)
    medians, means = errors(np.array([0.0, best, best - aside, best + aside]))
    is_sharp = bool(means[2:].min() > _SHARP_RISE * means[1])
    return _Scaling(math.exp(-best), float(medians[0]), float(medians[1]), is_sharp)


def _broken_share(row: Entries, factor: float, matrix: Singles, slack: Slack, run: Run) -> float:
    """The share of a point's triangles that are broken, with its row divided by `factor`."""
    if not len(row):
        return 0.0
    row, own = replace(row, given=row.given / np.float32(factor)), matrix[row.first[0]]
    kept = own.copy()
    own[row.second] = row.given
    found = bounds_in(matrix, run, row, slack)
    own[:] = kept
    return float((found.too_long + found.too_short).sum() / max(found.triangles.sum(), 1))
