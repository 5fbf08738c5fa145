"""From data to entries, and from findings back to the data's own values."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from geomlens.core.arrays import Flags, Floats, Indices, Offsets
from geomlens.core.data import Distances, Graph, Sides, entries_of
from geomlens.fitting.typos.entries import Entries, entries_of_pairs, listed_pairs, sample_of
from geomlens.fitting.typos.findings import Estimates, Findings
from geomlens.runtime.run import Run

# Two directions are judged apart where their log ratio is this many times the usual one.
_DISPUTED, _LEAST_DISPUTED, _MOST_UNDISPUTED = 10.0, 0.005, math.log(1.25)
_DIGITS = 6


class Suspects(NamedTuple):
    """Wrong entries, surest first, in the data's unit. An entry stands in row `first`.

    An estimate is `confirmed` where it is the entry for the other direction.
    """

    first: Indices
    second: Indices
    given: Floats
    estimates: Floats
    low: Floats
    high: Floats
    confirmed: Flags


@dataclass(frozen=True, eq=False)
class Listing:
    """The `entries` of some `data`, with the edge of each one if that is a graph.

    The pairs of `sides` are listed twice: forward at these `places`, and backward right after.
    """

    data: Graph | Distances
    entries: Entries
    edges: Offsets | None
    sides: Sides
    places: Offsets

    def suspects(self, findings: Findings, run: Run) -> Suspects:
        order = np.argsort(findings.suspects)
        found = findings.estimate(findings.entries.take(findings.suspects[order]), run)
        back, places = np.argsort(order), findings.suspects
        estimates, low, high = (column[back] for column in self.in_units(found))
        # A negative length that nothing bounds has most likely gained a sign.
        given = self._given(places)
        estimates = np.where(np.isnan(estimates), np.abs(given).clip(low, high), estimates)
        backward = np.isin(places - 1, self.places)
        partners = np.where(backward, places - 1, places + 1)
        confirmed = (backward | np.isin(places, self.places)) & ~np.isin(partners, places)
        first, second = self.entries.first[places], self.entries.second[places]
        confirmed &= ~np.isin([first, second], list(findings.factors)).any(axis=0)
        estimates[confirmed] = self._given(partners[confirmed])
        low, high = np.minimum(low, estimates), np.maximum(high, estimates)
        ends = np.where(backward, second, first), np.where(backward, first, second)
        return Suspects(*ends, given, estimates, low, high, confirmed)

    def in_units(self, found: Estimates) -> tuple[Floats, Floats, Floats]:
        """Estimates end at the data's last place, if their range allows that."""
        values, low, high = (column.astype(np.float64) * self.entries.unit for column in found)
        low, high = significant(low, np.floor), significant(high, np.ceil)
        rounded = self.rounded(values)
        return (
            np.where((low <= rounded) & (rounded <= high), rounded, significant(values)),
            low,
            high,
        )

    def rounded(self, values: Floats) -> Floats:
        """To the data's last place, unless that makes a value zero."""
        if not (last := self.entries.rounding * self.entries.unit):
            return significant(values)
        rounded = values.round(-round(math.log10(last)))
        return np.where(rounded != 0, rounded, significant(values))

    def _given(self, places: Offsets) -> Floats:
        if self.edges is None:
            ends = self.entries.first[places], self.entries.second[places]
            given = entries_of(self.data)[ends]
        else:
            given = entries_of(self.data)[self.edges[places]]
        for step, values in enumerate((self.sides.forward, self.sides.backward)):
            sided = np.isin(places - step, self.places)
            given[sided] = values[np.searchsorted(self.places, places[sided] - step)]
        return np.asarray(given)


def list_entries(data: Graph | Distances) -> Listing:
    """A graph must have lengths."""

    def keys(first: Indices, second: Indices) -> Offsets:
        return first.astype(np.int64) * len(data) + second

    edges = None
    if isinstance(data, Graph):
        edges = np.argsort(keys(data.sources, data.targets))
        first, second, values = data.sources[edges], data.targets[edges], entries_of(data)[edges]
    else:
        first, second = listed_pairs(~np.isnan(data.matrix))
        values = data.matrix[first, second]
    sides = Sides(first[:0], second[:0], values[:0], values[:0])
    places = np.zeros(0, np.int64)
    if data.sides is not None:
        disputed = np.flatnonzero(_disputed(data.sides, len(values)))
        disputed = disputed[np.argsort(keys(data.sides.first, data.sides.second)[disputed])]
        sides = Sides._make(column[disputed] for column in data.sides)
        places = np.searchsorted(keys(first, second), keys(sides.first, sides.second))
        values[places] = sides.backward
        first, second = (
            np.insert(first, places, sides.first),
            np.insert(second, places, sides.second),
        )
        values = np.insert(values, places, sides.forward)
        edges = None if edges is None else np.insert(edges, places, edges[places])
        places = places + np.arange(len(places))
    return Listing(data, entries_of_pairs(len(data), first, second, values), edges, sides, places)


def _disputed(sides: Sides, pairs: int) -> Flags:
    """Where two directions differ by far more than they usually do."""
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        ratios = np.nan_to_num(np.abs(np.log(sides.forward / sides.backward)), nan=np.inf)
    # The pairs that are not listed agree.
    middle = 1 - pairs / (2 * len(ratios))
    usual = np.quantile(ratios[sample_of(len(ratios))], middle, method="lower") if middle > 0 else 0
    return np.asarray(ratios > np.clip(_DISPUTED * float(usual), _LEAST_DISPUTED, _MOST_UNDISPUTED))


def significant(values: Floats, rounding: np.ufunc = np.rint) -> Floats:
    """Without the digits that single precision made up."""
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        places = _DIGITS - 1 - np.floor(np.log10(np.abs(values)))
        up, down = 10.0 ** places.clip(min=0), 10.0 ** (-places).clip(min=0)
        rounded = rounding(values * up / down) * down / up
    return np.where(np.isfinite(rounded), rounded, values)


def mended(listing: Listing, suspects: Suspects, factors: dict[int, float]) -> Floats:
    """A new matrix or new edge lengths, with rows rescaled and suspects replaced."""
    data, values = listing.data, entries_of(listing.data).copy()
    for point, factor in factors.items():
        if math.isnan(factor):
            continue
        if isinstance(data, Graph):
            own = (data.sources == point) | (data.targets == point)
            values[own] = listing.rounded(entries_of(data)[own] / factor)
        else:
            values[point] = values[:, point] = listing.rounded(data.matrix[point] / factor)
    low, high = np.sort([suspects.first, suspects.second], axis=0).astype(np.int64)
    if listing.edges is None:
        values[low, high] = values[high, low] = suspects.estimates
    else:
        keys = listing.entries.first.astype(np.int64) * len(data) + listing.entries.second
        values[listing.edges[np.searchsorted(keys, low * len(data) + high)]] = suspects.estimates
    return values
