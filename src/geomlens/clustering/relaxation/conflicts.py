"""The variables and rows of the relaxation.

A conflict is a cycle of alike pairs closed by one unlike pair, and every clustering gets one of its
pairs wrong. Conflicts are the only rows needed. Where they all hold, shortest paths through the
alike pairs shorten no unlike pair and lengthen no alike one: they give a metric that costs no more.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from geomlens.core.arrays import Floats, Indices, Offsets
from geomlens.core.kernel import kernel
from geomlens.core.signed import SignedGraph
from geomlens.solver.rows import NO_ROWS, Rows, sorted_rows, starts_of

#: Stands for the variable of an unlisted pair, until `Pairs.adopt` numbers it.
UNLISTED = -1
_MIX = 0x5851F42D4C957F2D


class Conflicts(NamedTuple):
    """Cycles as a search finds them: `sizes` variables each, the unlike pair first.

    `codes` name the unlike pairs, as source times the number of nodes plus target. A cut's
    errors must sum to more than 1, and its code is minus that sum. It may hold a variable several
    times in a row.
    """

    codes: Offsets
    sizes: Indices
    columns: Indices


class PairVariables:
    """The variables: every listed pair, and then the unlisted pairs that some row holds."""

    def __init__(self, signed: SignedGraph, gamma: float | None) -> None:
        self.signed = signed
        #: The factor on the squared errors.
        self.curvature = 0.0 if gamma is None else 1 / gamma
        self.listed = len(signed.scores)
        self.made_codes: Offsets = np.empty(0, np.int64)
        self._hash_bits = 63 - (len(signed) ** 2).bit_length()
        self._listed_weights = np.abs(signed.scores)
        self._listed_rest = (signed.scores < 0).astype(np.float64)
        self.weights, self.rest = self._listed_weights, self._listed_rest

    def value(self, x: Floats) -> float:
        """The objective on the first ``len(x)`` variables."""
        return _objective(x, self.rest, self.weights, self.curvature)

    def linear_value(self, x: Floats) -> float:
        """The same without its squares."""
        return _objective(x, self.rest, self.weights, 0.0)

    def rows_of(self, parts: Sequence[Conflicts]) -> tuple[Rows, Offsets]:
        """Conflicts as rows, grouped by their unlike pair, and the place that each came from."""
        if not parts:
            return NO_ROWS, np.empty(0, np.int64)
        codes, sizes, columns = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
        starts = starts_of(sizes)
        return sorted_rows(_keys(codes, starts, columns, self._hash_bits), starts, columns)

    def conflicts_of(self, rows: Rows) -> Conflicts:
        """The reverse of `rows_of`."""
        columns = np.where(rows.columns < self.listed, rows.columns, np.int32(UNLISTED))
        return Conflicts(rows.keys >> self._hash_bits, np.diff(rows.starts), columns)

    def needs_of(self, rows: Rows) -> Floats:
        """What each row's errors must sum to."""
        return np.asarray(np.maximum(-(rows.keys >> self._hash_bits), 1), np.float64)

    def sums_by_node(self, rows: Rows, values: Floats) -> Floats:
        """Each row's value, counted at the first end of its first pair."""
        nodes = len(self.signed)
        owners = (rows.keys >> self._hash_bits) // nodes
        cuts = np.flatnonzero(owners < 0)
        owners[cuts] = self.signed.sources[rows.columns[rows.starts[cuts]]]
        return np.bincount(owners, values, nodes).astype(float)

    def adopt(self, rows: Rows) -> None:
        """Keep a variable for just the unlisted pairs in these rows, and renumber them there."""
        if not self.signed.unlisted:
            return
        self.made_codes = _number_unlisted(rows, self.listed, self._hash_bits)
        made = np.ones(len(self.made_codes))
        self.weights = np.concatenate([self._listed_weights, -self.signed.unlisted * made])
        self.rest = np.concatenate([self._listed_rest, made])

    def carried(self, errors: Floats, earlier_codes: Offsets) -> Floats:
        """Errors from when other unlisted pairs had variables, with zero for the new ones."""
        made = np.zeros(len(self.made_codes))
        if len(earlier_codes):
            place = np.searchsorted(earlier_codes[:-1], self.made_codes)
            made = errors[self.listed + place] * (earlier_codes[place] == self.made_codes)
        return np.concatenate([errors[: self.listed], made])


@kernel
def with_room(entries: Indices, needed: int) -> Indices:
    """The entries, in a longer array if they hold fewer than `needed`."""
    if needed <= len(entries):
        return entries
    longer = np.empty(2 * needed, entries.dtype)
    for place in range(len(entries)):
        longer[place] = entries[place]
    return longer


@kernel
def scrambled(number: int) -> int:
    """A hash whose high bits depend on all of the number's."""
    mixed = number * _MIX
    return (mixed ^ (mixed >> 29)) * _MIX


@kernel
def _objective(x: Floats, rest: Floats, weights: Floats, curvature: float) -> float:
    total = 0.0
    for pair in range(len(x)):
        error = abs(x[pair] - rest[pair])
        total += weights[pair] * error * (1 + curvature * error)
    return total


@kernel
def _keys(codes: Offsets, starts: Indices, columns: Indices, hash_bits: int) -> Offsets:
    """Each unlike pair's code, above a hash of the path that is the same in both directions."""
    keys = np.empty(len(codes), np.int64)
    for row in range(len(codes)):
        digest = 0
        for entry in range(starts[row] + (codes[row] >= 0), starts[row + 1]):
            digest += scrambled(columns[entry] + 1)
        keys[row] = (codes[row] << hash_bits) | ((digest >> (64 - hash_bits)) & ~(-1 << hash_bits))
    return keys


@kernel
def _number_unlisted(rows: Rows, listed: int, hash_bits: int) -> Offsets:
    codes, count = np.empty(len(rows.keys), np.int64), 0
    for row in range(len(rows.keys)):
        if 0 <= rows.columns[rows.starts[row]] < listed:
            continue
        code = rows.keys[row] >> hash_bits
        if count == 0 or codes[count - 1] != code:
            codes[count] = code
            count += 1
        rows.columns[rows.starts[row]] = listed + count - 1
    return codes[:count]
