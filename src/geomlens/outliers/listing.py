"""The entries of a matrix or a graph, with both directions of a pair where these disagree."""

import math
from dataclasses import dataclass

import numpy as np

from geomlens.core.arrays import Floats, Indices, Offsets
from geomlens.core.data import Distances, Graph, Sides, entries_of
from geomlens.outliers.entries import (
    Entries,
    Singles,
    entries_of_pairs,
    listed_pairs,
    sample_of,
)
from geomlens.outliers.noise import own_cut

# Two directions are judged apart where their log ratio is this many times the median one. Where
# that would leave a ratio of 1.25 undisputed, fewer times will do.
_DISPUTED, _ROUGHLY_DISPUTED = 10.0, 3.0
_LEAST_DISPUTED, _ROUGH = 0.005, math.log(1.25)
# Past this, and apart from the other differences, one of the two must be wrong.
_IRRECONCILABLE = math.log(1.8)


@dataclass(frozen=True, eq=False)
class Listing:
    """The `entries` of some `data`, with the edge of each one if that is a graph.

    The pairs of `sides` are listed twice: forward at these `places`, and backward right after.
    `irreconcilable` are the places of those that cannot both be right. A log ratio of up to
    `undisputed` between two directions is usual.
    """

    data: Graph | Distances
    entries: Entries
    edges: Offsets | None
    sides: Sides
    places: Offsets
    irreconcilable: Offsets
    undisputed: float

    def given(self, places: Offsets) -> Floats:
        """These entries as the data has them."""
        given = entries_of(self.data)[self._cells(places)]
        for step, values in enumerate((self.sides.forward, self.sides.backward)):
            sided = np.isin(places - step, self.places)
            given[sided] = values[np.searchsorted(self.places, places[sided] - step)]
        return np.asarray(given)

    def put(self, target: Floats, places: Offsets, values: Floats) -> None:
        """Set these entries in an array like the data's."""
        target[self._cells(places)] = target[self._cells(places)[::-1]] = values

    def ends(self, places: Offsets) -> tuple[Indices, Indices]:
        """The row and the column in which each of these entries was given."""
        first, second = self.entries.first[places], self.entries.second[places]
        backward = np.isin(places - 1, self.places)
        return np.where(backward, second, first), np.where(backward, first, second)

    def partners(self, places: Offsets) -> Offsets:
        """Each entry's other direction, or itself where its pair is listed once."""
        return places + np.isin(places, self.places) - np.isin(places - 1, self.places)

    def _cells(self, places: Offsets) -> tuple[Indices | Offsets, ...]:
        if self.edges is None:
            return self.entries.first[places], self.entries.second[places]
        return (self.edges[places],)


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
    places = irreconcilable = np.zeros(0, np.int64)
    undisputed = 0.0
    if data.sides is not None:
        ratios, undisputed = _disagreements(data.sides, len(values))
        chosen = np.flatnonzero(ratios > undisputed)
        chosen = chosen[np.argsort(keys(data.sides.first[chosen], data.sides.second[chosen]))]
        sides = Sides._make(column[chosen] for column in data.sides)
        places = np.searchsorted(keys(first, second), keys(sides.first, sides.second))
        values[places] = sides.backward
        values = np.insert(values, places, sides.forward)
        first, second = (np.insert(end, places, end[places]) for end in (first, second))
        edges = None if edges is None else np.insert(edges, places, edges[places])
        places = places + np.arange(len(places))
        irreconcilable = places[ratios[chosen] > own_cut(ratios, _IRRECONCILABLE)]
    entries = entries_of_pairs(len(data), first, second, values)
    return Listing(data, entries, edges, sides, places, irreconcilable, undisputed)


def _disagreements(sides: Sides, pairs: int) -> tuple[Singles, float]:
    """The log ratios between two directions, and the largest that counts as usual."""
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        ratios = np.abs(np.log(sides.forward / sides.backward)).astype(np.float32)
    ratios = np.nan_to_num(ratios, nan=100.0, posinf=100.0)
    # The pairs that are not listed agree.
    middle = 1 - pairs / (2 * len(ratios))
    usual = float(np.quantile(ratios[sample_of(len(ratios))], middle)) if middle > 0 else 0.0
    least = max(min(_DISPUTED * usual, _ROUGH), _ROUGHLY_DISPUTED * usual, _LEAST_DISPUTED)
    return ratios, least
