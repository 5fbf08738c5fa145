"""Hiding pairs from a fit, so that it can be scored on pairs that it never saw."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from geomlens.core.arrays import Floats, Offsets
from geomlens.fitting.landmarks import Landmarks
from geomlens.fitting.star import star_reach
from geomlens.spaces.layouts import Layout, layout_distances

# One pair in this many is hidden at a time.
_FOLDS = 8
_ENOUGH_HIDDEN = 2000


class Split(NamedTuple):
    """Landmarks that are `shown` without some pairs, whose distances are the `truth`.

    Nothing in `shown` depends on the truth: guesses stand in for it, since spectral starts need a
    full matrix. `star` holds the star model's predictions.
    """

    shown: Landmarks
    first: Offsets
    second: Offsets
    truth: Floats
    star: Floats

    def predicted(self, layout: Layout) -> Floats:
        return np.asarray(layout_distances(layout)[self.first, self.second])

    def filled(self, guesses: Floats) -> Floats:
        """The shown distances, with these guesses for the hidden pairs."""
        distances = self.shown.distances.copy()
        distances[self.first, self.second] = distances[self.second, self.first] = guesses
        return distances


def fold_count(landmarks: Landmarks) -> int:
    """How many splits hide enough pairs for a steady estimate."""
    hidden = max(landmarks.known.sum() / 2 / _FOLDS, 1)
    return min(math.ceil(_ENOUGH_HIDDEN / hidden), _FOLDS)


def splits_of(landmarks: Landmarks, count: int, rng: np.random.Generator) -> list[Split]:
    """Up to 8 splits that hide different pairs. A few points have no pair to spare."""
    first, second = np.nonzero(np.triu(landmarks.known))
    order = rng.permutation(len(first))
    folds = order[: len(order) // _FOLDS * _FOLDS].reshape(_FOLDS, -1)[:count]
    return [_hide(landmarks, first[fold], second[fold]) for fold in folds]


def _hide(landmarks: Landmarks, first: Offsets, second: Offsets) -> Split:
    known = landmarks.known.copy()
    known[first, second] = known[second, first] = False
    reach = star_reach(landmarks.distances, known)
    star = reach[first] + reach[second]
    # The star model's guess, within the bounds that the shown triangles set.
    both = known[first] & known[second]
    left, right = landmarks.distances[first], landmarks.distances[second]
    low = np.abs(left - right).max(axis=1, where=both, initial=0.0)
    high = (left + right).min(axis=1, where=both, initial=np.inf)
    split = Split(landmarks, first, second, landmarks.distances[first, second], star)
    guessed = split.filled(np.median([low, star, high], axis=0))
    return split._replace(shown=replace(landmarks, distances=guessed, known=known))
