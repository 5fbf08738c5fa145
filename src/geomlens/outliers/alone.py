"""Judging entries by their triangles alone, where nothing predicts them."""

import math
from dataclasses import replace

import numpy as np

from geomlens.core.arrays import Flags
from geomlens.outliers.entries import Entries
from geomlens.outliers.findings import Findings
from geomlens.outliers.noise import own_cut
from geomlens.outliers.settings import SETTINGS
from geomlens.outliers.triangles import (
    WITNESSES,
    Slack,
    Triangles,
    excesses,
    gross_slack,
    measure_slack,
    peel,
)
from geomlens.runtime.run import Run


def judge_by_triangles(
    entries: Entries, triangles: Triangles, trusted: Flags, run: Run
) -> Findings:
    """`trusted` are the entries that `peel` left.

    Any numbers become a metric once enough are taken out. So entries are accused only if the data
    has more structure than the same numbers shuffled, or if a few stand far outside a metric.
    """
    nothing = Findings(entries, triangles, np.zeros(0, np.int64), np.ones_like(trusted), None)
    if trusted.mean() < 0.6:
        return nothing
    if (point := _sole_culprit(entries, triangles, trusted, run)) is not None:
        own = entries.touching([point])
        return Findings(entries, triangles, np.flatnonzero(own), ~own, 0.0, None, {point: math.nan})
    trusted = _readmitted(entries, triangles, trusted, run)
    doubted = np.flatnonzero(~trusted)
    asked = entries.take(doubted)
    witnesses = triangles(entries, trusted, run)
    # Errors that few triangles show stay among the trusted, so the slack is that of most of them.
    stretch = measure_slack(entries, trusted, witnesses, 0.9).stretch
    excess = excesses(asked, witnesses, math.log(SETTINGS.gross))
    guilty = excess > own_cut(excess, math.log(SETTINGS.gross * stretch**SETTINGS.beyond_own_slack))
    if guilty.any() and not _beats_chance(entries, triangles, len(doubted), run):
        far = SETTINGS.far_outside * measure_slack(entries, trusted, witnesses).stretch ** 2
        found = witnesses(asked, Slack(far, 2 * entries.rounding))
        guilty &= (found.against >= WITNESSES) & (2 * found.against > found.triangles)
        # One far point's row, shuffled, would give one glaring entry for each point.
        are_few = len(doubted) < min(entries.points / 2, len(entries) / 4)
        if not (are_few and 3 * guilty.sum() > len(doubted)):
            return nothing
    guilty &= not run.expired
    suspects = doubted[guilty][np.argsort(-excess[guilty], kind="stable")]
    return Findings(entries, triangles, suspects, trusted, stretch - 1)


def _sole_culprit(entries: Entries, triangles: Triangles, trusted: Flags, run: Run) -> int | None:
    """The point, if any, that breaks many triangles and without which the rest is consistent."""
    point = int(entries.per_point(~trusted).argmax())
    row = entries.take(own := entries.touching([point]))
    if trusted.all() or len(row) < max(6, int((~trusted).sum())):
        return None
    found = triangles(entries, np.ones_like(own), run)(row, gross_slack(entries))
    # One wrong entry breaks at most 2 in `len(row)` of the point's triangles.
    is_widespread = found.broken_share > max(2 / len(row), 0.25)
    return point if is_widespread and peel(entries.take(~own), triangles, run).all() else None


def _readmitted(entries: Entries, triangles: Triangles, trusted: Flags, run: Run) -> Flags:
    """With the doubted entries that no trusted triangle speaks against."""
    doubted = np.flatnonzero(~trusted)
    found = triangles(entries, trusted, run)(entries.take(doubted), gross_slack(entries))
    trusted = trusted.copy()
    trusted[doubted] = found.against == 0
    return trusted


def _beats_chance(entries: Entries, triangles: Triangles, doubted: int, run: Run) -> bool:
    """Whether shuffles leave far more in doubt, or some more while touching entries are alike."""
    rng = np.random.default_rng(0)
    counts = []
    for _ in range(int(np.clip(20_000 / len(entries), 1, 19))):
        shuffled = replace(entries, given=rng.permutation(entries.given))
        kept = _readmitted(shuffled, triangles, peel(shuffled, triangles, run), run)
        counts.append(np.count_nonzero(~kept))
        if counts[-1] <= doubted:
            return False
    mean = float(np.mean(counts))
    if mean - doubted <= 2 * math.sqrt(mean):
        return False
    return mean > SETTINGS.beyond_chance * doubted or _likeness(entries) > SETTINGS.likeness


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
