"""Whether two columns draw their names from one vocabulary, as the ends of pairs do."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from geomlens.io.raw.sizes import refuse_unreadable
from geomlens.io.tables.cells import MISSING, is_integer
from geomlens.io.tables.table import Table

_ROWS_TO_JUDGE = 20_000
# Whole numbers meet by chance, so a handful of rows says nothing about them.
_LEAST_NUMBERED_ROWS = 5
#: Two columns barely meet if less than this share of their names is in both, as in a star.
SLIGHT_OVERLAP = 0.15
#: They meet well from this share on, as the ends do in most graphs that are no trees.
GOOD_OVERLAP = 0.6
#: Whole numbers are a full run if they fill this share of their range.
FULL_RUN = 0.95
# They are scattered, as accession numbers are, below this share.
_SCATTERED = 0.3


@dataclass(frozen=True, kw_only=True)
class Pairing:
    """What two columns would be as a list of pairs.

    They hold `names` in all, `fewer` in the poorer column, and `shared` in both. Of the `rows`,
    `distinct` differ from each other. `loops` rows join a name to itself, for `looped` names, and
    the others make `edges` unordered pairs. `span` is the range of names that are whole numbers.
    """

    columns: tuple[int, int]
    rows: int
    names: int
    fewer: int
    shared: int
    distinct: int
    loops: int
    looped: int
    edges: int
    span: tuple[float, float] | None

    @property
    def overlap(self) -> float:
        return self.shared / self.names

    @property
    def stray_loops(self) -> int:
        """The self pairs, unless every name has its one, as in an all-against-all comparison."""
        return 0 if self.edges and self.loops == self.looped == self.names else self.loops

    @property
    def flaws(self) -> int:
        """The rows that a simple graph would not have."""
        return self.rows - self.distinct + self.stray_loops

    @property
    def is_simple(self) -> bool:
        return not self.flaws

    @property
    def is_complete(self) -> bool:
        """Whether every pair is listed, and none twice in the same order."""
        has_all = self.edges == self.names * (self.names - 1) // 2
        return has_all and self.is_simple and self.names >= (3 if self.span is None else 4)

    @property
    def filled(self) -> float:
        """The share of the whole numbers in their range that are names."""
        return 1.0 if self.span is None else self.names / (self.span[1] - self.span[0] + 1)

    @property
    def has_id_numbers(self) -> bool:
        """Whether whole numbers look like ids: a run from 0 or 1, any full run, or far apart.

        Measurements fill the middle of their range and thin out at its ends.
        """
        if self.span is None:
            return True
        low, high = self.span
        if self.filled < _SCATTERED:
            return 2 * self.shared >= self.fewer
        return low <= max(1, high / 20) or self.filled >= FULL_RUN

    @property
    def is_convincing(self) -> bool:
        """Whether nothing but pairs explains the two columns."""
        if self.is_complete:
            return True
        is_varied = 2 * self.distinct >= self.rows and 4 * self.stray_loops <= self.rows
        return (
            self.span is None and self.is_plausible and is_varied and 3 * self.shared >= self.fewer
        )

    @property
    def is_plausible(self) -> bool:
        """Whether they may be pairs. Two columns of classes repeat their rows, and often agree."""
        if self.is_complete:
            return True
        if self.names < 3 or not self.shared or not self.edges:
            return False
        if self.span is None:
            if 2 * self.distinct < self.rows:
                return self.names > 4 and 20 * self.stray_loops <= self.rows
            is_clean = self.is_simple if self.names <= 4 else 5 * self.stray_loops <= self.rows
            return 10 * self.shared >= self.fewer and is_clean
        is_varied = 10 * self.distinct >= 9 * self.rows and 4 * self.stray_loops <= self.rows
        return (
            self.rows >= _LEAST_NUMBERED_ROWS
            and self.names > 3
            and (3 if self.is_simple else 2) * self.shared >= self.fewer
            and self.overlap >= SLIGHT_OVERLAP
            and self.has_id_numbers
            and (is_varied or not self.loops)
        )


def pairing(table: Table, first: int, second: int) -> Pairing:
    refuse_unreadable(80 * len(table), table.where)
    are_numbers = table.role(first) == table.role(second) == "integer"
    both = np.concatenate([_keys(table, column, are_numbers) for column in (first, second)])
    codes, names = pd.factorize(both, use_na_sentinel=False)
    left, right = codes.reshape(2, -1).astype(np.int64)
    in_left, in_right = (np.bincount(side, minlength=len(names)) > 0 for side in (left, right))
    is_loop = left == right
    keys = np.minimum(left, right) * len(names) + np.maximum(left, right)
    return Pairing(
        columns=(first, second),
        rows=len(table),
        names=len(names),
        fewer=int(min(in_left.sum(), in_right.sum())),
        shared=int((in_left & in_right).sum()),
        distinct=len(pd.unique(left * len(names) + right)),
        loops=int(is_loop.sum()),
        looped=len(pd.unique(left[is_loop])),
        edges=len(pd.unique(keys[~is_loop])),
        span=(float(np.nanmin(both)), float(np.nanmax(both))) if are_numbers else None,
    )


def _keys(table: Table, column: int, as_numbers: bool, rows: int | None = None) -> NDArray[Any]:
    cells = table.cells[column].iloc[:rows]
    if as_numbers:
        is_plain = isinstance(cells.dtype, np.dtype) and cells.dtype.kind == "i"
        return (
            cells.to_numpy()
            if is_plain
            else pd.to_numeric(cells, errors="coerce").to_numpy(float, na_value=np.nan)
        )
    return np.array([str(cell).strip() for cell in cells.tolist()], object)


def first_names(table: Table, column: int) -> set[str]:
    """The names in the first rows of a column, as text."""
    return set(_keys(table, column, False, _ROWS_TO_JUDGE)) - MISSING


def may_meet(table: Table, first: int, second: int) -> bool:
    """A quick test, which spares `pairing` the columns of weights and relations."""
    if table.role(first) != table.role(second):
        return False
    if table.role(first) == "text":
        return not first_names(table, first).isdisjoint(first_names(table, second))
    keys = [_keys(table, column, True) for column in (first, second)]
    lows, highs = ([float(end(side)) for side in keys] for end in (np.nanmin, np.nanmax))
    return 8 * (min(highs) - max(lows) + 1) >= max(highs) - min(lows) + 1


def is_distinct(table: Table, column: int) -> bool:
    """Whether each of the first rows has a cell of its own in this column."""
    return not table.cells[column].iloc[:_ROWS_TO_JUDGE].astype(str).duplicated().any()


def holds_ids(table: Table, column: int) -> bool:
    """Whether the column is text or whole numbers from 0 up, as written."""
    role = table.role(column)
    if not table.is_parsed(column):
        return role in ("text", "integer")
    cells = table.cells[column]
    if role == "integer":
        return bool(cells.min() >= 0)
    # A node named NA, or a gap, makes whole numbers floats.
    if table.origin is None or not cells.hasnans or (cells.dropna() % 1).any():
        return False
    return all(cell in MISSING or is_integer(cell) for cell in map(str, table.labels(column)))


def has_whole_numbers(table: Table, column: int) -> bool:
    """Whether the column is whole numbers from 0 up, even if it is written as 1.0 and 2.0."""
    if not table.is_parsed(column):
        return False
    values = table.numbers([column])
    return bool(((values >= 0) & (values == np.floor(values))).all())
