"""Which of the entries that a model doubts are accused."""

import math

import numpy as np

from geomlens.core.arrays import Flags, Offsets
from geomlens.outliers.entries import Entries, Singles, sample_of
from geomlens.outliers.findings import Findings, Predictor
from geomlens.outliers.noise import log_ratios, measure_noise, own_cut
from geomlens.outliers.quartets import nearest_in
from geomlens.outliers.settings import SETTINGS
from geomlens.outliers.triangles import (
    WITNESSES,
    Slack,
    all_triangles,
    excesses,
    measure_slack,
    some_triangles,
)
from geomlens.runtime.run import Run

# An excess this far past the least one needs no closer look.
_SURE_EXCESS = 0.3


def judge(
    entries: Entries,
    trusted: Flags,
    model: Predictor,
    predicted: Singles,
    faulty: list[int],
    run: Run,
) -> Findings:
    """Accuse those entries that are not `trusted`, and stand apart from the noise.

    An entry breaks its triangles far more than sound ones do. Or it breaks them a little, and is
    far from its prediction. Or the model alone rejects it, in a way that looks like a typo.
    """
    suspects = doubted = np.flatnonzero(~trusted)
    if len(doubted):
        asked = entries.take(doubted)
        noise = measure_noise(entries, predicted)
        scores = noise.scores(entries.given, predicted)
        broken, excess, least = _triangle_evidence(entries, trusted, asked, run)
        # The entries of a point that is off are off by all amounts, and would hide every cut.
        sizes = np.abs(scores) * ~entries.touching(faulty)
        guilty = asked.touching(faulty)
        # A few errors of all sizes can pass for a tail of noise, but no noise reaches this far.
        glaring = SETTINGS.glaring * max(least, _SURE_EXCESS)
        is_gross = excess > min(own_cut(excess[~guilty], least), glaring)
        # Noise of one size at all lengths breaks the smallest triangles many times over.
        floor = SETTINGS.noise_floor * noise.least_error if model.method == "space" else 0
        guilty |= is_gross & ~(np.abs(asked.given - predicted[doubted]) < floor)
        if not guilty.all() and not run.expired:
            firm = np.zeros(len(doubted), np.float32)
            firm[~guilty] = np.abs(model.firm_scores(asked.take(~guilty), noise, run))
            firm = np.minimum(firm, sizes[doubted])
            guilty |= broken & (firm > own_cut(sizes, SETTINGS.low_cut))
            rejected = ~guilty & (firm > own_cut(sizes, SETTINGS.high_cut))
            errors = np.abs(log_ratios(asked.given, predicted[doubted]))
            if rejected.any() and _are_few(entries, errors[rejected], errors[guilty]):
                places = doubted[rejected]
                guilty[rejected] = _like_typos(entries, trusted, predicted, scores, places)
        order = np.lexsort((-excess[guilty], -np.abs(scores[doubted[guilty]])))
        suspects = doubted[guilty][order]
        trusted = trusted.copy()
        trusted[doubted[~guilty & ~broken]] = True
    deviation = _deviation(entries, predicted, suspects)
    return Findings(entries, all_triangles, suspects, trusted, deviation, model)


def _triangle_evidence(
    entries: Entries, trusted: Flags, asked: Entries, run: Run
) -> tuple[Flags, Singles, float]:
    """Which break triangles more than trusted ones, their excess, and the least that convicts."""
    witnesses = all_triangles(entries, trusted, run)
    stretch = measure_slack(entries, trusted, witnesses).stretch
    least = max(SETTINGS.beyond_slack * math.log(stretch), math.log(SETTINGS.gross))
    # Most errors break so many triangles that a sample of them is proof enough.
    excess = excesses(asked, some_triangles(entries, trusted, run), least / 2)
    unsure = excess < _SURE_EXCESS + least
    excess[unsure] = excesses(asked.take(unsure), witnesses, least / 2)
    broken = ~unsure
    slack = Slack(stretch**2, 2 * entries.rounding)
    broken[unsure] = witnesses(asked.take(unsure), slack).against >= WITNESSES
    return broken, excess, least


def _are_few(entries: Entries, rejected: Singles, convicted: Singles) -> bool:
    """Typos of this size would often break a triangle. If few do, these are taken for noise."""
    alike = np.count_nonzero(convicted <= 1.5 * np.median(rejected))
    most = max(SETTINGS.rare * len(entries), 3) + SETTINGS.per_convicted * alike
    return bool(entries.points >= SETTINGS.many_points and len(rejected) <= most)


def _like_typos(
    entries: Entries, trusted: Flags, predicted: Singles, scores: Singles, places: Offsets
) -> Flags:
    """Which of these entries are off while those to the neighbors of their ends are not.

    Where the model is at fault, as for ways around a lake, neighbors err together.
    """
    neighbors = nearest_in(entries.matrix(trusted), 32)
    matrix = entries.matrix(~np.isnan(predicted), scores)
    own = scores[places, None]
    shared = np.zeros(len(places), np.bool_)
    ends = entries.first[places], entries.second[places]
    for end, other in (ends, ends[::-1]):
        beside = matrix[end[:, None], neighbors[other]] * np.sign(own)
        is_near = np.cumsum(~np.isnan(beside), axis=1) <= SETTINGS.neighbors
        alike = is_near & (beside > np.minimum(np.abs(own) / 3, SETTINGS.high_cut))
        shared |= 2 * alike.sum(axis=1) > SETTINGS.neighbors
    # Close points can be apart along axes that the fit left out, as longer entries hardly show.
    shortest = np.nanquantile(predicted[sample_of(len(entries))], SETTINGS.short_share)
    is_hidden = np.maximum(predicted[places], entries.given[places]) <= shortest
    is_hidden &= log_ratios(entries.given[places], predicted[places]) > -SETTINGS.rough
    return np.asarray(~(shared | is_hidden))


def _deviation(entries: Entries, predicted: Singles, suspects: Offsets) -> float:
    """The root mean square log ratio, with the worst hundredth held to the next one's size."""
    places = sample_of(len(entries))
    places = places[~np.isnan(predicted[places]) & ~np.isin(places, suspects)]
    errors = np.append(np.abs(log_ratios(entries.given[places], predicted[places])), 0.0)
    return float(np.sqrt(np.mean(errors.clip(max=np.quantile(errors, 0.99)) ** 2)))
