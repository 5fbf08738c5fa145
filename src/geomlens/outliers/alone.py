"""Judging entries by their triangles alone, where nothing predicts them."""

import math
from dataclasses import replace

import numpy as np

from geomlens.core.arrays import Flags, Offsets
from geomlens.outliers.entries import Entries
from geomlens.outliers.findings import Findings
from geomlens.outliers.noise import own_cut
from geomlens.outliers.triangles import (
    GROSS,
    WITNESSES,
    Slack,
    Triangles,
    excesses,
    measure_slack,
    peel,
)
from geomlens.runtime.run import Run

_MOST_DOUBTED = 0.4
# A suspect breaks its triangles by at least the first factor, and a glaring one by the second.
_CLEAR, _GLARING = 1.25, 1.5
# Errors that few triangles show stay among the trusted, so their slack is that of most of them.
_MOST, _BEYOND_SLACK = 0.9, 2.5
# Shuffled entries must leave this many times more in doubt.
_CHANCE = 1.7
_MOST_SHUFFLES, _SHUFFLED_ENTRIES = 19, 20_000
# In standard deviations.
_ALIKE = 6.0


def judge_by_triangles(
    entries: Entries, triangles: Triangles, trusted: Flags, run: Run
) -> Findings:
    """`trusted` are the entries that `peel` left.

    Any numbers become a metric once enough are taken out. So entries are accused only if the data
    has more structure than the same numbers shuffled, or if a few stand far outside a metric.
    """
    guilty, has_structure = np.zeros(0, np.int64), trusted.mean() >= 1 - _MOST_DOUBTED
    if has_structure and not trusted.all() and not run.expired:
        trusted = _readmitted(entries, triangles, trusted, run)
        guilty, has_structure = _accused(entries, triangles, trusted, run)
    trusted = trusted | (not has_structure)
    found = found_alone(entries, triangles, guilty[:0] if run.expired else guilty, trusted, run)
    return replace(found, has_structure=bool(has_structure))


def found_alone(
    entries: Entries, triangles: Triangles, guilty: Offsets, trusted: Flags, run: Run
) -> Findings:
    """The findings, with negative entries as the first suspects."""
    suspects = np.append(np.flatnonzero(entries.given < 0), guilty)
    trusted = trusted & (entries.given >= 0)
    slack = measure_slack(entries, trusted, triangles(entries, trusted, run), _MOST)
    return Findings(entries, triangles, suspects, trusted, slack.stretch - 1)


def _accused(
    entries: Entries, triangles: Triangles, trusted: Flags, run: Run
) -> tuple[Offsets, bool]:
    """The suspects, surest first, and whether the data has the structure to tell."""
    doubted = np.flatnonzero(~trusted & (entries.given >= 0))
    witnesses, asked = triangles(entries, trusted, run), entries.take(doubted)
    excess = excesses(asked, witnesses, math.log(GROSS))
    stretch = measure_slack(entries, trusted, witnesses, _MOST).stretch
    guilty = excess > own_cut(excess, math.log(_CLEAR * stretch**_BEYOND_SLACK))
    if guilty.any() and not _beats_chance(entries, triangles, len(doubted), run):
        stretch = _GLARING * measure_slack(entries, trusted, witnesses).stretch ** 2
        found = witnesses(asked, Slack(stretch, 2 * entries.rounding))
        guilty &= (found.against >= WITNESSES) & (2 * found.against > found.triangles)
        # One far point's row, shuffled, would give one glaring entry for each point.
        are_few = len(doubted) < min(entries.points / 2, len(entries) / 4)
        if not (are_few and 3 * guilty.sum() > len(doubted)):
            return doubted[:0], False
    return doubted[guilty][np.argsort(-excess[guilty], kind="stable")], True


def _readmitted(entries: Entries, triangles: Triangles, trusted: Flags, run: Run) -> Flags:
    """With the doubted entries that no trusted triangle speaks against."""
    doubted = np.flatnonzero(~trusted)
    asked = entries.take(doubted)
    found = triangles(entries, trusted, run)(asked, Slack(GROSS, 2 * entries.rounding))
    trusted = trusted.copy()
    trusted[doubted] = (found.against == 0) & (asked.given >= 0)
    return trusted


def _beats_chance(entries: Entries, triangles: Triangles, doubted: int, run: Run) -> bool:
    """Whether shuffles leave far more in doubt, or some more while touching entries are alike."""
    rng, counts = np.random.default_rng(0), []
    for _ in range(int(np.clip(_SHUFFLED_ENTRIES / len(entries), 1, _MOST_SHUFFLES))):
        shuffled = replace(entries, given=rng.permutation(entries.given))
        kept = _readmitted(shuffled, triangles, peel(shuffled, triangles, run), run)
        counts.append(np.count_nonzero(~kept & (shuffled.given >= 0)))
        if counts[-1] <= doubted:
            return False
    mean = float(np.mean(counts))
    if mean - doubted <= 2 * math.sqrt(mean):
        return False
    return mean > _CHANCE * doubted or _likeness(entries) > _ALIKE


def _likeness(entries: Entries) -> float:
    """The rank correlation of entries that share a point, in standard deviations of chance."""
    values = np.sort(entries.given)
    ranks = values.searchsorted(entries.given) + values.searchsorted(entries.given, "right") + 0.0
    ranks -= ranks.mean()
    ranks /= ranks.std() or 1.0
    sums = sum(np.bincount(end, ranks, entries.points) for end in (entries.first, entries.second))
    degrees = entries.per_point()
    products = float(np.square(sums).sum()) - 2 * len(entries)
    return products / math.sqrt(2 * max(int((degrees * (degrees - 1)).sum()), 1))
