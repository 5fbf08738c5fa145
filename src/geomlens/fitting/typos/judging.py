"""Which of the entries that a model doubts are accused."""

import math

import numpy as np

from geomlens.core.arrays import Flags, Offsets
from geomlens.fitting.typos.entries import Entries, Singles, sample_of
from geomlens.fitting.typos.findings import Findings
from geomlens.fitting.typos.noise import CUT, LOW_CUT, log_ratios, measure_noise, own_cut
from geomlens.fitting.typos.predictor import Predictor
from geomlens.fitting.typos.quartets import nearest_in
from geomlens.fitting.typos.rows import MANY_POINTS, row_sizes
from geomlens.fitting.typos.triangles import (
    GROSS,
    WITNESSES,
    Slack,
    all_triangles,
    excesses,
    measure_slack,
    some_triangles,
)
from geomlens.runtime.run import Run

# A model with a larger spread than this accuses only entries that break triangles.
_PRECISE = 0.05
_BEYOND_SLACK, _SURE_EXCESS = 1.6, 0.3


def judge(
    entries: Entries,
    judged: Flags,
    trusted: Flags,
    predictor: Predictor,
    predicted: Singles,
    run: Run,
) -> Findings:
    """Accuse those of the `judged` entries that stand apart from the noise in one of three ways.

    An entry breaks its triangles far more than sound ones do, and the model does not vouch for it.
    Or it breaks them a little, and is far from its prediction. Or a precise model alone rejects it.
    """
    noise, unpredicted = measure_noise(entries, predicted), np.isnan(predicted)
    scores = noise.scores(entries.given, predicted)
    matrix = entries.matrix(judged & ~unpredicted, scores)
    # Some points are measured worse than others. The median score of normal noise is 0.41.
    rows = row_sizes(matrix)
    rows = np.maximum(rows / max(0.6, 1.3 * float(np.median(rows))), 1)
    rows[np.isinf(rows)] = 1
    allowances = rows[entries.first] * rows[entries.second]
    sizes = np.abs(scores) / allowances * judged
    negative = entries.given < 0
    trusted = trusted & judged & ~negative

    doubted = np.flatnonzero(~trusted & judged & ~negative)
    suspects = doubted
    if len(doubted):
        asked, witnesses = entries.take(doubted), all_triangles(entries, trusted, run)
        slack = Slack(measure_slack(entries, trusted, witnesses).stretch, 2 * entries.rounding)
        least = max(_BEYOND_SLACK * math.log(slack.stretch), math.log(GROSS))
        # Most errors break so many triangles that a sample of them is proof enough.
        excess = excesses(asked, some_triangles(entries, trusted, run), least / 2)
        unsure = excess < _SURE_EXCESS + least
        excess[unsure] = excesses(asked.take(unsure), witnesses, least / 2)
        guilty = excess > own_cut(excess, least)
        if predictor.method == "space":
            # Noise of one size at all lengths breaks the smallest triangles many times over.
            guilty &= ~(np.abs(asked.given - predicted[doubted]) < 2 * noise.least_error)
        broken = witnesses(asked, slack._replace(stretch=slack.stretch**2)).against >= WITNESSES
        del witnesses
        if not guilty.all() and not run.expired:
            firm = np.zeros(len(doubted), np.float32)
            firm[~guilty] = np.abs(predictor.firm_scores(asked.take(~guilty), noise, run))
            firm = np.minimum(firm / allowances[doubted], sizes[doubted])

            def cut(least: float) -> float:
                # The errors that are found already would make any tail of noise look thin.
                return own_cut(np.delete(sizes, doubted[guilty]), least)

            guilty |= broken & (firm > cut(LOW_CUT))
            if np.median(noise.spreads) <= _PRECISE and entries.points >= MANY_POINTS:
                rest = ~guilty & (firm > cut(CUT))
                guilty[rest] = _isolated(entries, doubted[rest], trusted, scores, matrix)
        trusted[doubted[~guilty & ~broken]] = True
        suspects = doubted[guilty][np.lexsort((-excess[guilty], -sizes[doubted[guilty]]))]
    suspects = np.append(np.flatnonzero(negative), suspects)
    judged = judged & ~unpredicted
    judged[suspects] = False
    deviation = _deviation(entries, predicted, judged)
    return Findings(entries, all_triangles, suspects, trusted, deviation, predictor)


def _deviation(entries: Entries, predicted: Singles, counted: Flags) -> float:
    """The root mean square log ratio, with the worst hundredth held to the next one's size."""
    places = sample_of(len(entries))
    places = places[counted[places]]
    errors = np.append(np.abs(log_ratios(entries.given[places], predicted[places])), 0.0)
    return float(np.sqrt(np.mean(errors.clip(max=np.quantile(errors, 0.99)) ** 2)))


def _isolated(
    entries: Entries, places: Offsets, trusted: Flags, scores: Singles, matrix: Singles
) -> Flags:
    """Which of these entries are off while those to the neighbors of their ends are not.

    Where the model is at fault, as for ways around a lake, neighbors err together. If many do, the
    model is not believed anywhere.
    """
    if not len(places):
        return np.zeros(0, np.bool_)
    neighbors = nearest_in(entries.matrix(trusted), 32)
    shared, seen = np.zeros((2, len(places)), np.bool_), np.zeros(len(places), np.int64)
    ends = entries.first[places], entries.second[places]
    for side, (end, other) in enumerate((ends, ends[::-1])):
        beside = matrix[end[:, None], neighbors[other]] * np.sign(scores[places, None])
        known = ~np.isnan(beside) & (neighbors[other] != end[:, None])
        known &= known.cumsum(axis=1) <= 3
        least = np.minimum(np.abs(scores[places, None]) / 3, CUT)
        shared[side] = (known & (beside > least)).sum(axis=1) >= 2
        seen += known.sum(axis=1)
    alone: Flags = ~shared.any(axis=0) & (seen == 6)
    return alone if 3 * alone.sum() >= 2 * len(alone) else np.zeros_like(alone)
