"""From findings back to the measurements: what is listed, and what takes its place."""

import math
from typing import NamedTuple

import numpy as np

from geomlens.core.arrays import Flags, Floats, Offsets
from geomlens.outliers.entries import sample_of
from geomlens.outliers.findings import Estimates, Findings
from geomlens.outliers.listing import Listing, log_gaps
from geomlens.outliers.noise import own_cut
from geomlens.outliers.points import divisors, holders
from geomlens.outliers.rounding import last_digits, rounded, significant
from geomlens.outliers.settings import SETTINGS
from geomlens.runtime.run import Run


class Corrections(NamedTuple):
    """The `lengths` of all measurements, corrected, and the `wrong` ones, surest first.

    `estimates` has one value for each of those, and `listed` picks the ones that stand for
    themselves: the others repeat one of them, or belong to a point in `factors`.
    """

    lengths: Floats
    wrong: Offsets
    estimates: Estimates
    listed: Offsets
    factors: dict[int, float]

    @property
    def faulty(self) -> list[int]:
        """The named points that no factor mends."""
        return [point for point, factor in self.factors.items() if math.isnan(factor)]


def correct(listing: Listing, findings: Findings, run: Run) -> Corrections:
    entries, given = findings.entries, listing.rows.lengths
    lengths = given.copy()
    if findings.factors:
        factors = divisors(entries, findings.factors)[listing.entry]
        scaled = factors != 1
        lengths[scaled] = rounded(given[scaled] / factors[scaled], entries.rounding * entries.unit)
    suspects = np.append(findings.codes, findings.suspects)
    suspects = np.append(suspects, _outvoted(listing, findings, suspects, run))
    wrong, ranks = listing.rows_of(suspects)
    estimates = _estimates(listing, findings, suspects, run).take(ranks)

    # Part of a row in another unit may be right as given, and so may a value with few digits.
    values = estimates.values
    allowed = np.maximum(log_gaps(given[wrong], lengths[wrong]) / 4, listing.usual)
    is_right = (log_gaps(given[wrong], values) < allowed) & (given[wrong] >= 0)
    digits = last_digits(given[wrong], given[sample_of(len(given))])
    is_right |= np.abs(given[wrong] - values) < 1.25 * digits
    lengths[wrong] = given[wrong]
    wrong, ranks, estimates = wrong[~is_right], ranks[~is_right], estimates.take(~is_right)

    named, is_listed = _blame_points(findings, suspects[ranks], given[wrong], estimates.values)
    faulty = [point for point, factor in named.items() if math.isnan(factor)]
    is_kept = ~is_listed & entries.take(suspects[ranks]).touching(faulty)
    is_kept |= np.isnan(estimates.values)
    lengths[wrong[~is_kept]] = estimates.values[~is_kept]
    firsts = np.unique([ranks, given[wrong]], axis=1, return_index=True)[1]
    return Corrections(lengths, wrong, estimates, firsts[is_listed[firsts]], named)


def _blame_points(
    findings: Findings, places: Offsets, given: Floats, estimates: Floats
) -> tuple[dict[int, float], Flags]:
    """The factors of the points to name, and which of these entries are not laid to one of them."""
    named = dict(findings.factors)
    suspects = findings.entries.take(places)
    # Where a code stands says nothing about a point.
    is_code = np.isin(places, findings.codes)
    faulty = [point for point, factor in named.items() if math.isnan(factor)]
    is_listed = is_code | ~suspects.touching(faulty)
    is_blamed = ~is_code & ~suspects.touching(named)
    for point in holders(findings.entries, np.unique(places[is_blamed])):
        own = suspects.touching([point]) & is_blamed & is_listed
        with np.errstate(divide="ignore", invalid="ignore"):
            factor, has_it = _common(given[own] / estimates[own], 0.02)
            # Typos are not all off by one amount, as the counts of an incomplete sample are.
            shift = _common(given[own] - estimates[own], 0.15)[0]
        if len(np.unique(places[own])) >= SETTINGS.many_suspects:
            named[point] = factor
            is_listed[own] = ~has_it
        elif not math.isnan(shift) and math.isnan(factor):
            named[point] = math.nan
            is_listed[own] = False
    return named, is_listed


def _estimates(listing: Listing, findings: Findings, suspects: Offsets, run: Run) -> Estimates:
    """Where repeats are reliable, a sound one of the same pair is better than a prediction."""
    order = np.argsort(suspects)
    found = findings.estimate(findings.entries.take(suspects[order]), run)
    values, low, high = found.take(np.argsort(order))
    if listing.reliable and len(listing.repeats):
        means = np.bincount(listing.entry, listing.rows.lengths) / np.bincount(listing.entry)
        is_sound = findings.trusted & ~findings.entries.touching(findings.factors)
        is_sound[suspects] = False
        for twins, repeats in ((suspects - 1, suspects), (suspects + 1, suspects + 1)):
            known = np.isin(repeats, listing.repeats) & is_sound[twins % len(is_sound)]
            values[known] = means[twins[known]]
    return Estimates(values, np.fmin(low, values), np.fmax(high, values))


def _outvoted(listing: Listing, findings: Findings, suspects: Offsets, run: Run) -> Offsets:
    """Of two irreconcilable entries of a pair with no suspect: the wrong one, or else both."""
    entries = findings.entries
    pairs = np.array([listing.repeats - 1, listing.repeats])
    given = entries.given[pairs].astype(np.float64) * entries.unit
    gaps = log_gaps(*given)
    disputed = gaps > own_cut(gaps.astype(np.float32), SETTINGS.irreconcilable)
    disputed &= ~np.isin(pairs, suspects).any(axis=0)
    disputed &= given[1] - given[0] > 2 * entries.rounding * entries.unit
    values, low, high = findings.estimate(entries.take(pairs[0, disputed]), run)
    # Without a model the majority decides, or the triangles.
    values = np.where(np.isnan(values), listing.medians[disputed].clip(low, high), values)
    misses = np.array([log_gaps(side, values) for side in given[:, disputed]])
    return np.unique(pairs[:, disputed][misses > 0.4 * gaps[disputed]])


def _common(values: Floats, within: float) -> tuple[float, Flags]:
    """The value that three in four of these have, and those. Or else NaN, and all of them."""
    middle = np.sort(values)[[len(values) // 2]]
    has_it = np.abs(values / middle - 1) < within
    if has_it.mean() < 0.75:
        return math.nan, np.ones_like(has_it)
    return float(significant(middle)[0]), has_it
