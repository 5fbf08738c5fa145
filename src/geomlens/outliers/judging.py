"""Which of the entries that a model doubts are accused."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from geomlens.core.arrays import Flags, Offsets
from geomlens.outliers.entries import Entries, Singles, sample_of
from geomlens.outliers.findings import Findings
from geomlens.outliers.noise import CUT, LOW_CUT, Noise, log_ratios, measure_noise, own_cut
from geomlens.outliers.predictor import Predictor
from geomlens.outliers.quartets import nearest_in
from geomlens.outliers.rows import MANY_POINTS, row_sizes
from geomlens.outliers.triangles import (
    GROSS,
    WITNESSES,
    Slack,
    Witnesses,
    all_triangles,
    excesses,
    measure_slack,
    some_triangles,
)
from geomlens.runtime.run import Run

# A model with a larger spread than this accuses only entries that break triangles.
_PRECISE = 0.05
# The least excess of a suspect, in multiples of the trusted entries', and what makes one sure.
_BEYOND_SLACK, _SURE_EXCESS, _GLARING = 1.6, 0.3, 2.0
# A row is noisy past this median score (0.41 for normal noise), and this many times the usual one.
_NOISY_SCORE, _NOISY_ROW = 0.6, 1.3
# An entry is compared with those to this many neighbors of each end, sought among more.
_NEIGHBORS, _SOUGHT = 3, 32
# Normal noise has about this share of its scores between the first number and the low cut.
_TAIL, _LIGHT = 2.0, 0.001
# Fewer entries than this cannot show that the model is at fault.
_PATTERN = 3
# The model alone may reject this many for each that triangles convict, and this share of all.
_PER_CONVICTED, _RARE = 3, 0.003
_SHORT_SHARE, _TRIALS = 0.25, 2000


def judge(
    entries: Entries,
    judged: Flags,
    trusted: Flags,
    predictor: Predictor,
    predicted: Singles,
    run: Run,
) -> Findings:
    """Accuse those of the `judged` entries that are not `trusted`, and stand apart from the noise.

    An entry breaks its triangles far more than sound ones do. Or it breaks them a little, and is
    far from its prediction. Or a precise model alone rejects it.
    """
    negative = entries.given < 0
    judged, trusted = judged & ~negative, trusted & judged & ~negative
    suspects = doubted = np.flatnonzero(judged & ~trusted)
    if len(doubted):
        noise = measure_noise(entries, predicted)
        case = _Case(entries, judged, trusted, doubted, predictor, predicted, noise, run)
        guilty = case.breaks_triangles_grossly()
        if not guilty.all() and not run.expired:
            firm = case.firm_sizes(~guilty)
            guilty |= case.broken & (firm > case.cut(guilty, LOW_CUT))
            guilty |= case.rejected_by_model(guilty, firm)
        suspects = doubted[guilty][np.lexsort((-case.excess[guilty], -case.sizes[doubted[guilty]]))]
        trusted[doubted[~guilty & ~case.broken]] = True
    judged &= ~np.isnan(predicted)
    judged[suspects] = False
    suspects = np.append(np.flatnonzero(negative), suspects)
    deviation = _deviation(entries, predicted, judged)
    return Findings(entries, all_triangles, suspects, trusted, deviation, predictor)


@dataclass(frozen=True, eq=False)
class _Case:
    """The evidence on the `doubted` entries. Arrays of flags have one for each of those."""

    entries: Entries
    judged: Flags
    trusted: Flags
    doubted: Offsets
    predictor: Predictor
    predicted: Singles
    noise: Noise
    run: Run

    @cached_property
    def asked(self) -> Entries:
        return self.entries.take(self.doubted)

    @cached_property
    def scores(self) -> Singles:
        return self.noise.scores(self.entries.given, self.predicted)

    @cached_property
    def allowances(self) -> Singles:
        """How many times noisier than usual each point is."""
        rows = row_sizes(self._score_matrix())
        rows[np.isinf(rows)] = 0
        rows /= max(_NOISY_SCORE, _NOISY_ROW * float(np.median(rows)))
        return rows.clip(min=1)

    @cached_property
    def sizes(self) -> Singles:
        """Every entry's score, less what the noise of its two points explains."""
        return self._allowed(self.scores, self.entries) * self.judged

    @cached_property
    def witnesses(self) -> Witnesses:
        return all_triangles(self.entries, self.trusted, self.run)

    @cached_property
    def log_stretch(self) -> float:
        return math.log(measure_slack(self.entries, self.trusted, self.witnesses).stretch)

    @cached_property
    def least_excess(self) -> float:
        return max(_BEYOND_SLACK * self.log_stretch, math.log(GROSS))

    @cached_property
    def excess(self) -> Singles:
        # Most errors break so many triangles that a sample of them is proof enough.
        some = some_triangles(self.entries, self.trusted, self.run)
        excess = excesses(self.asked, some, self.least_excess / 2)
        unsure = excess < _SURE_EXCESS + self.least_excess
        excess[unsure] = excesses(self.asked.take(unsure), self.witnesses, self.least_excess / 2)
        return excess

    @cached_property
    def broken(self) -> Flags:
        return self._break_triangles(self.asked)

    def breaks_triangles_grossly(self) -> Flags:
        # A few errors of all sizes can pass for a tail of noise, but no noise reaches this far.
        glaring = _GLARING * max(self.least_excess, _SURE_EXCESS)
        guilty = self.excess > min(own_cut(self.excess, self.least_excess), glaring)
        if self.predictor.method == "space":
            # Noise of one size at all lengths breaks the smallest triangles many times over.
            errors = np.abs(self.asked.given - self.predicted[self.doubted])
            guilty &= ~(errors < 2 * self.noise.least_error)
        return guilty

    def firm_sizes(self, open_: Flags) -> Singles:
        """As `sizes`, but smaller where the prediction is in doubt, and 0 outside `open_`."""
        firm, asked = np.zeros(len(open_), np.float32), self.asked.take(open_)
        firm[open_] = self._allowed(self.predictor.firm_scores(asked, self.noise, self.run), asked)
        return np.minimum(firm, self.sizes[self.doubted])

    def cut(self, guilty: Flags, least: float) -> float:
        """The errors that are found already would make a heavy tail of noise look thin."""
        is_light = np.mean((self.sizes > _TAIL) & (self.sizes <= LOW_CUT)) < _LIGHT
        return own_cut(
            self.sizes if is_light else np.delete(self.sizes, self.doubted[guilty]), least
        )

    def rejected_by_model(self, guilty: Flags, firm: Singles) -> Flags:
        """The model's word alone counts only if what it rejects looks like errors."""
        rejected = np.zeros(len(guilty), np.bool_)
        if np.median(self.noise.spreads) <= _PRECISE and self.entries.points >= MANY_POINTS:
            rejected = ~guilty & (firm > self.cut(guilty, CUT))
        most = _PER_CONVICTED * int(guilty.sum()) + max(_RARE * len(self.entries), _PATTERN)
        if rejected.sum() > most or (
            rejected.sum() >= _PATTERN and self._too_few_break_triangles(guilty, rejected)
        ):
            rejected[:] = False
        if rejected.sum() >= _PATTERN:
            rejected &= ~self._crowding_the_short(guilty | rejected)
        if rejected.any():
            rejected[rejected] = self._isolated(self.doubted[rejected])
        return rejected

    def _too_few_break_triangles(self, guilty: Flags, rejected: Flags) -> bool:
        """Whether errors of these sizes, put on random entries, would break far more triangles."""
        outliers = self.doubted[(guilty | rejected) & (self.predicted[self.doubted] > 0)]
        ratios = self.entries.given[outliers] / self.predicted[outliers]
        places = sample_of(len(self.entries), _TRIALS)
        trials = self.entries.take(places[self.trusted[places]])
        if not len(ratios):
            return True
        given = trials.given * np.random.default_rng(0).choice(ratios, len(trials))
        unseen = len(outliers) * (1 - self._break_triangles(replace(trials, given=given)).mean())
        return bool((rejected & ~self.broken).sum() > 2 * unseen + 3 * math.sqrt(unseen) + 1)

    def _crowding_the_short(self, outliers: Flags) -> Flags:
        """The short entries, if outliers are far too common there. Typos do not go by length."""
        limit = np.nanquantile(self.predicted[sample_of(len(self.entries))], _SHORT_SHARE)
        short: Flags = self.predicted[self.doubted] <= limit
        expected = _SHORT_SHARE * int(outliers.sum())
        most = expected + 3 * math.sqrt((1 - _SHORT_SHARE) * expected) - 0.5
        return short if (outliers & short).sum() > most else np.zeros_like(short)

    def _isolated(self, places: Offsets) -> Flags:
        """Which of these entries are off while those to the neighbors of their ends are not.

        Where the model is at fault, as for ways around a lake, neighbors err together. If many do,
        the model is not believed anywhere.
        """
        neighbors = nearest_in(self.entries.matrix(self.trusted), _SOUGHT)
        matrix, scores = self._score_matrix(), self.scores[places, None]
        shared, unseen = np.zeros((2, len(places)), np.bool_)
        ends = self.entries.first[places], self.entries.second[places]
        for end, other in (ends, ends[::-1]):
            beside = matrix[end[:, None], neighbors[other]] * np.sign(scores)
            known = ~np.isnan(beside)
            known &= known.cumsum(axis=1) <= _NEIGHBORS
            alike = known & (beside > np.minimum(np.abs(scores) / 3, CUT))
            shared |= 2 * alike.sum(axis=1) > _NEIGHBORS
            unseen |= known.sum(axis=1) < _NEIGHBORS
        is_pattern = shared.sum() >= max(len(places) / 3, _PATTERN)
        return np.asarray(~(shared | unseen | is_pattern))

    def _break_triangles(self, asked: Entries) -> Flags:
        slack = Slack(math.exp(2 * self.log_stretch), 2 * self.entries.rounding)
        return self.witnesses(asked, slack).against >= WITNESSES

    def _allowed(self, scores: Singles, of: Entries) -> Singles:
        return np.asarray(np.abs(scores) / self.allowances[of.first] / self.allowances[of.second])

    def _score_matrix(self) -> Singles:
        return self.entries.matrix(self.judged & ~np.isnan(self.predicted), self.scores)


def _deviation(entries: Entries, predicted: Singles, counted: Flags) -> float:
    """The root mean square log ratio, with the worst hundredth held to the next one's size."""
    places = sample_of(len(entries))
    places = places[counted[places]]
    errors = np.append(np.abs(log_ratios(entries.given[places], predicted[places])), 0.0)
    return float(np.sqrt(np.mean(errors.clip(max=np.quantile(errors, 0.99)) ** 2)))
