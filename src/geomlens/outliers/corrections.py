"""From findings back to the data: what is listed, and the values that take its place."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from geomlens.core.arrays import Flags, Floats, Indices, Offsets
from geomlens.core.data import Graph, entries_of
from geomlens.outliers.entries import Entries, sample_of
from geomlens.outliers.findings import Findings
from geomlens.outliers.listing import Listing
from geomlens.outliers.noise import log_ratios
from geomlens.outliers.rounding import own_steps, rounded, significant, widened
from geomlens.runtime.run import Run

# An entry within this many of its own rounding steps of its estimate is right.
_STEPS = 1.25
# A value is near one of two others if it is within this share of the way between, in logarithms.
_NEAR = 0.25
# One direction of a point's entries is in another unit if this share has one ratio, within 2%.
_MOST_OF_A_ROW, _SAME_RATIO, _SHORTEST_ROW = 0.75, 0.02, 5


class Suspects(NamedTuple):
    """Wrong entries, surest first, in the data's unit. An entry stands in row `first`.

    An estimate is `confirmed` where it is the entry for the other direction.
    """

    places: Offsets
    first: Indices
    second: Indices
    given: Floats
    estimates: Floats
    low: Floats
    high: Floats
    confirmed: Flags

    def take(self, kept: Flags) -> "Suspects":
        return Suspects._make(column[kept] for column in self)


class Corrections(NamedTuple):
    """New `values` like the data's, in which `suspects` and the rows of `factors` are mended.

    `unsettled` are the places of pairs of which one direction is wrong, but it is not known which.
    """

    values: Floats
    suspects: Suspects
    factors: dict[int, float]
    unsettled: Offsets


def correct(listing: Listing, findings: Findings, run: Run) -> Corrections:
    findings = _without_usual_directions(listing, findings, run)
    losers, unsettled = _settle_disputes(listing, findings, run)
    suspects = _described(listing, findings, np.append(findings.suspects, losers), run)
    values = _rescaled(listing, findings.factors)
    # Entries that were right in a row that is not.
    restored = _near(suspects.given, suspects.estimates, _log_factors(suspects, findings.factors))
    listing.put(values, suspects.places[restored], suspects.given[restored])
    steps = own_steps(suspects.given, listing.given(sample_of(len(listing.entries))))
    is_rounded = np.abs(suspects.given - suspects.estimates) <= _STEPS * steps
    suspects = suspects.take(~restored & ~(is_rounded & (suspects.given > 0)))
    listing.put(values, suspects.places, suspects.estimates)
    suspects, one_sided = _one_sided_rows(suspects, listing)
    return Corrections(values, suspects, findings.factors | one_sided, unsettled)


def estimated(findings: Findings, asked: Entries, run: Run) -> tuple[Floats, Floats, Floats]:
    """Estimates and their ranges, in the data's unit and to its last place."""
    values, low, high = (
        each.astype(np.float64) * asked.unit for each in findings.estimate(asked, run)
    )
    place = asked.rounding * asked.unit
    low, high = widened(low, high, place)
    return rounded(values, place).clip(low, high), low, high


def _described(listing: Listing, findings: Findings, places: Offsets, run: Run) -> Suspects:
    order = np.argsort(places)
    found = estimated(findings, findings.entries.take(places[order]), run)
    estimates, low, high = (column[np.argsort(order)] for column in found)
    given, ends, partners = listing.given(places), listing.ends(places), listing.partners(places)
    # A negative length that nothing bounds has most likely gained a sign.
    estimates = np.where(np.isnan(estimates), np.abs(given).clip(low, high), estimates)
    confirmed = ~np.isin(partners, places) & ~np.isin(ends, list(findings.factors)).any(axis=0)
    estimates[confirmed] = listing.given(partners[confirmed])
    low, high = np.minimum(low, estimates), np.maximum(high, estimates)
    return Suspects(places, *ends, given, estimates, low, high, confirmed)


def _without_usual_directions(listing: Listing, findings: Findings, run: Run) -> Findings:
    """Predictions are of the mean of two directions, from which a right one may well differ."""
    places = findings.suspects
    sided = np.sort(places[listing.partners(places) != places])
    asked = findings.entries.take(sided)
    usual = (
        np.abs(log_ratios(asked.given, findings.estimate(asked, run).values)) < listing.undisputed
    )
    return replace(findings, suspects=places[~np.isin(places, sided[usual & (asked.given >= 0)])])


def _settle_disputes(listing: Listing, findings: Findings, run: Run) -> tuple[Offsets, Offsets]:
    """Of irreconcilable pairs with no suspect yet: the directions that lose, and the rest."""
    places, entries = listing.irreconcilable, findings.entries
    places = places[~np.isin([places, places + 1], findings.suspects).any(axis=0)]
    places = places[~np.isin(listing.ends(places), list(findings.factors)).any(axis=0)]
    values, low, high = findings.estimate(entries.take(places), run)
    sides = entries.given[[places, places + 1]].astype(np.float64)
    if findings.predictor:
        with np.errstate(divide="ignore", invalid="ignore"):
            passes = _near(sides, values.astype(np.float64), np.log(sides[0] / sides[1]))
    else:
        passes = (low <= sides) & (sides <= high) & findings.has_structure
    decided = passes[0] != passes[1]
    return (places + passes[0])[decided], places[~decided]


def _near(values: Floats, others: Floats, log_span: Floats) -> Flags:
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        return np.asarray(np.abs(np.log(values / others)) < _NEAR * np.abs(log_span))


def _log_factors(suspects: Suspects, factors: dict[int, float]) -> Floats:
    logs = np.zeros(len(suspects.given))
    for point, factor in factors.items():
        logs[(suspects.first == point) | (suspects.second == point)] = math.log(factor)
    return logs


def _rescaled(listing: Listing, factors: dict[int, float]) -> Floats:
    data, values = listing.data, entries_of(listing.data).copy()
    place = listing.entries.rounding * listing.entries.unit
    for point, factor in factors.items():
        if math.isnan(factor):
            continue
        if isinstance(data, Graph):
            own = (data.sources == point) | (data.targets == point)
            values[own] = rounded(entries_of(data)[own] / factor, place)
        else:
            values[point] = values[:, point] = rounded(data.matrix[point] / factor, place)
    return values


def _one_sided_rows(suspects: Suspects, listing: Listing) -> tuple[Suspects, dict[int, float]]:
    """The points whose row or column, but not both, is in another unit, and the other suspects."""
    factors, listed = {}, np.ones(len(suspects.given), np.bool_)
    points = listing.entries.points
    pairs = listing.entries.per_point() - np.bincount(np.ravel(listing.sides[:2]), minlength=points)
    least = np.maximum(_MOST_OF_A_ROW * pairs, _SHORTEST_ROW)
    usable = suspects.confirmed & (suspects.given > 0) & (suspects.estimates > 0)
    for ends in (suspects.first, suspects.second):
        for point in np.flatnonzero(np.bincount(ends[usable], minlength=points) >= least).tolist():
            own = np.flatnonzero(usable & (ends == point))
            ratios = suspects.given[own] / suspects.estimates[own]
            factor = np.median(ratios, keepdims=True)
            if len(own := own[np.abs(ratios / factor - 1) < _SAME_RATIO]) >= least[point]:
                factors[point], listed[own] = float(significant(factor)[0]), False
    return suspects.take(listed), factors
