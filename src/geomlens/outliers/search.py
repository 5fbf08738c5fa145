"""Finding the wrong entries: triangles bound each entry, and a model predicts it."""

import math
from dataclasses import replace

import numpy as np

from geomlens.core.arrays import Flags
from geomlens.core.data import Distances, Graph, entries_of
from geomlens.outliers.alone import judge_by_triangles
from geomlens.outliers.detours import short_cycles
from geomlens.outliers.entries import Entries, Singles, sample_of
from geomlens.outliers.findings import Findings, Predictor
from geomlens.outliers.judging import judge
from geomlens.outliers.noise import log_ratios, measure_noise
from geomlens.outliers.parts import searched_apart, split
from geomlens.outliers.points import divisors, row_factors
from geomlens.outliers.quartets import Quartets
from geomlens.outliers.settings import SETTINGS
from geomlens.outliers.space import fit_space, is_modelled
from geomlens.outliers.triangles import Triangles, all_triangles, gross_slack, peel, some_triangles
from geomlens.runtime.limits import graph_bytes
from geomlens.runtime.run import Run

_ERROR_CAP = 0.3
_MOST_ROUNDS = 4
_ENTRIES_IN_ROUNDS = 2.5e7
_SECONDS_PER_CELL, _SECONDS_PER_EDGE = 1.8e-7, 1.8e-6


def find_typos(entries: Entries, run: Run, peeled: Flags | None = None) -> Findings:
    """`peeled` are the entries that `peel` leaves, if they are at hand.

    Codes for "unknown" agree with each other, so the search takes them as gaps.
    """
    with run.task("Looking for wrong entries"):
        is_code = _codes(entries, run)
        parts = split(entries, ~is_code)
        if len(parts) == 1 and parts[0].all() and entries.per_point().all():
            return _search(entries, run, peeled)
        triangles = short_cycles if _is_sparse(entries) else all_triangles
        codes = np.flatnonzero(is_code)
        whole = Findings(entries, triangles, codes[:0], np.zeros_like(is_code), None, codes=codes)
        return searched_apart(whole, parts, lambda part: _search(part, run))


def search_bytes(data: Graph | Distances) -> float:
    """Some matrices in single precision, the mended one, and the lists of entries."""
    if isinstance(data, Distances):
        return 55 * data.matrix.size + (0 if data.rows is None else 100 * len(data.rows.first))
    matrices = 20 * len(data) ** 2 if is_modelled(len(data), len(data.sources)) else 0
    return graph_bytes(data, 200, 320) + matrices


def least_search_seconds(data: Graph | Distances) -> float:
    """The passes over the entries that no search can do without, and a first look at triangles."""
    per_entry = _SECONDS_PER_CELL if isinstance(data, Distances) else _SECONDS_PER_EDGE
    return per_entry * entries_of(data).size


def _is_sparse(entries: Entries) -> bool:
    """Whether triangles are so few that longer cycles must count too."""
    return 8 * len(entries) < entries.points**2


def _codes(entries: Entries, run: Run) -> Flags:
    """Negative entries, and those of a common value that the other values contradict."""
    is_code = entries.given < 0
    values, counts = np.unique(entries.given[sample_of(len(entries))], return_counts=True)
    is_tried = (values == 0) | (values == values[-1]) | (values == values[counts.argmax()])
    triangles: Triangles = short_cycles if _is_sparse(entries) else some_triangles
    for value in values[is_tried & (values >= 0) & (counts >= 3 + counts.sum() / 200)][::-1]:
        has_value = entries.given == value
        rest = ~has_value & ~is_code
        sound = triangles(entries, rest, run)
        # Two zeros contradict any third side, where two large values allow every one.
        witnesses = sound if value else triangles(entries, ~is_code, run)
        own = witnesses(entries.sample(has_value, 20_000), gross_slack(entries)).broken_share
        others = sound(entries.sample(rest, 20_000), gross_slack(entries)).broken_share
        is_apart = 0 < SETTINGS.code_apart * entries.given.max(where=rest, initial=0) < value
        if is_apart or own > max(SETTINGS.code_broken, SETTINGS.code_contrast * others):
            is_code |= has_value
    return is_code


def _search(entries: Entries, run: Run, peeled: Flags | None = None) -> Findings:
    """The one place where a way to judge the entries is chosen."""
    is_sparse = _is_sparse(entries)
    if not is_sparse or is_modelled(entries.points, len(entries)):
        with run.share_of_time(0.6):
            trusted = peel(entries, some_triangles, run) if peeled is None else peeled
            model = _best_model(entries, trusted, run)
        if model:
            return _judge_by_model(entries, trusted, model, run)
        if not is_sparse:
            return judge_by_triangles(entries, all_triangles, trusted, run)
    return judge_by_triangles(entries, short_cycles, peel(entries, short_cycles, run), run)


def _judge_by_model(entries: Entries, trusted: Flags, model: Predictor, run: Run) -> Findings:
    with run.share_of_time(0.5):
        model, predicted, trusted = _settle(entries, model, trusted, run)
    factors = row_factors(entries, trusted, predicted, model, run)
    faulty = [point for point, factor in factors.items() if math.isnan(factor)]
    if len(factors) > len(faulty):
        given = entries.given / divisors(entries, factors)
        entries = replace(entries, given=given.astype(np.float32))
        trusted = peel(entries, some_triangles, run)
        model = _best_model(entries, trusted, run) or model
        model, predicted, trusted = _settle(entries, model, trusted, run)
    return replace(judge(entries, trusted, model, predicted, faulty, run), factors=factors)


def _best_model(entries: Entries, trusted: Flags, run: Run) -> Predictor | None:
    if entries.points < SETTINGS.fewest_points or trusted.mean() < 0.35 or run.expired:
        return None
    some = entries.sample(trusted, 10_000)

    def error(predicted: Singles) -> float:
        sizes = np.nan_to_num(np.abs(log_ratios(some.given, predicted)), nan=_ERROR_CAP)
        return float(sizes.clip(max=_ERROR_CAP).mean())

    space = fit_space(entries, trusted, run)
    best: Predictor | None = space
    least = space.optimism * error(space.predict(some, run)) if space else math.inf
    if least > max(1e-3, entries.rounding / 2) and not run.expired:
        if space:
            # One wrong entry can make a far point a neighbor, which even a rough space sees.
            errors = np.abs(log_ratios(entries.given, space.predict(entries, run)))
            trusted = trusted & ~(errors > SETTINGS.rough)
        quartets = Quartets.among(entries, trusted)
        predicted = quartets.predict(some, run)
        # A hyperbolic space can fit a tree closely, but makes up the distances within its branches.
        noise = measure_noise(some, predicted)
        is_tree = np.median(noise.spreads) < 0.05 and quartets.is_tree(noise)
        if error(predicted) < (SETTINGS.tree_preference if is_tree else SETTINGS.gain) * least:
            best, least = quartets, error(predicted)
    equal = np.median(some.given, keepdims=True)
    return best if least < SETTINGS.unexplained * error(equal) else None


def _settle(
    entries: Entries, model: Predictor, consistent: Flags, run: Run
) -> tuple[Predictor, Singles, Flags]:
    """Trust the entries that the model predicts, and fit it to those, until little changes."""
    trusted = consistent
    rounds = int(np.clip(_ENTRIES_IN_ROUNDS / len(entries), 1, _MOST_ROUNDS))
    for turn in range(rounds + 1):
        predicted = model.predict(entries, run)
        noise = measure_noise(entries, predicted)
        before = trusted
        trusted = np.abs(noise.scores(entries.given, predicted)) <= SETTINGS.low_cut
        # Where the noise is wide, an entry that broke triangles must do better than be within it.
        errors = np.abs(log_ratios(entries.given, predicted))
        trusted &= consistent | (errors < SETTINGS.close)
        settled = np.count_nonzero(before != trusted) <= 0.02 * np.count_nonzero(~trusted)
        if run.expired or turn == rounds or (turn and settled):
            break
        # Medians bear errors that a fit would not, and need the nearest neighbors above all.
        borne = consistent & (errors < SETTINGS.rough) & isinstance(model, Quartets)
        model = model.refitted(entries, trusted | borne, noise, run)
    return model, predicted, trusted
