"""Finding the wrong entries of a matrix: triangles bound each entry, and a model predicts it."""

import math
from dataclasses import replace

import numpy as np

from geomlens.core.arrays import Flags
from geomlens.core.data import Distances, Graph
from geomlens.outliers.alone import found_alone, judge_by_triangles
from geomlens.outliers.entries import Entries, Singles, sample_of
from geomlens.outliers.findings import Findings
from geomlens.outliers.judging import judge
from geomlens.outliers.noise import LOW_CUT, log_ratios, measure_noise
from geomlens.outliers.predictor import Predictor
from geomlens.outliers.quartets import Quartets
from geomlens.outliers.rows import scaled_row, suspect_rows
from geomlens.outliers.space import fit_space
from geomlens.outliers.triangles import all_triangles, peel, some_triangles
from geomlens.runtime.run import Run

_FEWEST_POINTS, _LEAST_TRUSTED = 9, 0.35
# A model must leave at most this share of the error of calling all distances equal.
_STRUCTURE = 0.65
_ERROR_CAP = 0.3
# Quartets are not tried beside a space with less error than this, and must beat it by a tenth.
_EXACT, _QUARTET_GAIN = 1e-3, 0.9
_SETTLED, _MOST_ROUNDS, _ENTRIES_IN_ROUNDS = 0.02, 4, 2.5e7
_CLOSE, _ROUGH = math.log(1.25), math.log(1.8)


def find_typos(entries: Entries, run: Run, trusted: Flags | None = None) -> Findings:
    """`trusted` are the entries that `peel` leaves, if they are at hand."""
    with run.task("Looking for wrong entries") as update:
        with run.share_of_time(0.6):
            trusted = peel(entries, some_triangles, run) if trusted is None else trusted
            update(0.2)
            predictor = _best_predictor(entries, trusted, run)
        if predictor is None:
            return _without_model(entries, trusted, run)
        update(0.4)
        with run.share_of_time(0.5):
            predictor, predicted, trusted = _settle(entries, predictor, trusted, run)
        update(0.7)
        judged = np.ones(len(entries), np.bool_)
        if factors := suspect_rows(entries, trusted, predicted, predictor, run):
            entries, hopeless = _rescaled(entries, factors)
            trusted = peel(entries, some_triangles, run) & ~hopeless
            predictor = _best_predictor(entries, trusted, run) or predictor
            predictor, predicted, trusted = _settle(entries, predictor, trusted, run)
            judged = ~hopeless
        return replace(judge(entries, judged, trusted, predictor, predicted, run), factors=factors)


def search_bytes(data: Graph | Distances) -> float:
    """Some matrices in single precision, the mended one, and the lists of entries."""
    if isinstance(data, Graph):
        return 20 * len(data) ** 2 + 70 * len(data.sources)
    return 20 * len(data) ** 2 + 35 * int(np.count_nonzero(~np.isnan(data.matrix)))


def _without_model(entries: Entries, trusted: Flags, run: Run) -> Findings:
    if trusted.all() or run.expired or not (factors := scaled_row(entries, trusted, run)):
        return judge_by_triangles(entries, all_triangles, trusted, run)
    entries, hopeless = _rescaled(entries, factors)
    found = found_alone(entries, all_triangles, np.zeros(0, np.int64), ~hopeless, run)
    return replace(found, factors=factors)


def _best_predictor(entries: Entries, trusted: Flags, run: Run) -> Predictor | None:
    if entries.points < _FEWEST_POINTS or trusted.mean() < _LEAST_TRUSTED or run.expired:
        return None
    places = sample_of(len(entries), 10_000)
    some = entries.take(places[trusted[places]])

    def error(predicted: Singles) -> float:
        sizes = np.nan_to_num(np.abs(log_ratios(some.given, predicted)), nan=_ERROR_CAP)
        return float(sizes.clip(max=_ERROR_CAP).mean())

    best: Predictor | None = fit_space(entries, trusted, run)
    least = best.optimism * error(best.predict(some, run)) if best else math.inf
    exact = max(_EXACT, entries.rounding / 2)
    if least > exact and not run.expired:
        if best:
            # One wrong entry can make a far point a neighbor, which even a rough space sees.
            errors = np.abs(log_ratios(entries.given, best.predict(entries, run)))
            trusted = trusted & ~(errors > _ROUGH)
        quartets = Quartets.among(entries, trusted)
        if (rival := error(quartets.predict(some, run))) < _QUARTET_GAIN * least:
            best, least = quartets, rival
    return best if least < _STRUCTURE * error(np.median(some.given, keepdims=True)) else None


def _settle(
    entries: Entries, predictor: Predictor, trusted: Flags, run: Run
) -> tuple[Predictor, Singles, Flags]:
    """Trust the entries that the model predicts, and fit it to those, until little changes."""
    predicted, consistent = predictor.predict(entries, run), trusted
    rounds = int(np.clip(_ENTRIES_IN_ROUNDS / len(entries), 1, _MOST_ROUNDS))
    for turn in range(rounds + 1):
        noise = measure_noise(entries, predicted)
        before, trusted = trusted, np.abs(noise.scores(entries.given, predicted)) <= LOW_CUT
        # Where the noise is wide, an entry that broke triangles must do better than be within it.
        errors = np.abs(log_ratios(entries.given, predicted))
        trusted &= consistent | (errors < _CLOSE)
        settled = np.count_nonzero(before != trusted) <= _SETTLED * np.count_nonzero(~trusted)
        if run.expired or turn == rounds or (turn and settled):
            break
        # Medians bear errors that a fit would not, and need the nearest neighbors above all.
        borne = consistent & (errors < _ROUGH) & isinstance(predictor, Quartets)
        predictor = predictor.refitted(entries, trusted | borne, noise, run)
        predicted = predictor.predict(entries, run)
    return predictor, predicted, trusted


def _rescaled(entries: Entries, factors: dict[int, float]) -> tuple[Entries, Flags]:
    """With each row divided by its factor, and which entries are in rows that have none."""
    divisors = np.ones(entries.points, np.float32)
    divisors[list(factors)] = list(factors.values())
    first, second = divisors[entries.first], divisors[entries.second]
    # Between two points in the same wrong unit, the entry is in that unit once.
    divisors, hopeless = np.where(first == 1, second, first), np.isnan(first + second)
    divisors[hopeless] = 1
    return replace(entries, given=np.asarray(entries.given / divisors)), hopeless
