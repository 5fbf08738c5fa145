"""What two columns would be as a list of pairs, judged from a table's first rows."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from geomlens.io.tables import end_titles, titles
from geomlens.io.tables.table import Table

Ends: TypeAlias = tuple[int, int]
#: "whole" numbers are from 0 up, and "round" ones are the same written as 1.0 and 2.0.
Sort: TypeAlias = Literal["text", "whole", "round", "measured"]

_SORTS: dict[str, Sort] = {"text": "text", "integer": "whole"}
_ROWS_TO_JUDGE = 20_000
# The share of their range that whole numbers fill, if they are a full run, or are far apart.
_FULL = 0.95
_SCATTERED = 0.3
# A list shows that it avoids loops and repeats, where chance would have made this many.
_FLAWS_BY_CHANCE = 8


@dataclass(frozen=True, kw_only=True)
class Pairing:
    """Two columns hold `names` in all, `left` and `right` each, and `shared` in both.

    Of the `rows`, `distinct` differ from each other. `loops` join a name to itself, unless each
    name has its one, as in an all-against-all comparison. The other rows make `edges` unordered
    pairs, in at least so many `parts`. `span` is the range of names that are whole numbers.
    """

    rows: int
    names: int
    left: int
    right: int
    shared: int
    distinct: int
    loops: int
    edges: int
    parts: int
    ties_by_chance: float
    repeats_by_chance: float
    span: tuple[float, float] | None

    @property
    def is_simple(self) -> bool:
        return self.distinct == self.rows and not self.loops

    @property
    def avoids_repeats(self) -> bool:
        """Whether no row repeats, where two unrelated columns would often have repeated or tied."""
        flaws = self.ties_by_chance + self.repeats_by_chance
        return self.distinct == self.rows and flaws >= _FLAWS_BY_CHANCE

    @property
    def is_flawless(self) -> bool:
        """Whether it is a simple graph on one set of names, and not by chance."""
        return self.avoids_repeats and self.shares_names and not self.loops

    @property
    def avoids_ties(self) -> bool:
        """Whether no row is a loop, where two unrelated columns would often have tied."""
        return not self.loops and self.ties_by_chance >= _FLAWS_BY_CHANCE

    @property
    def is_complete(self) -> bool:
        has_all = self.edges == self.names * (self.names - 1) // 2
        return has_all and self.is_simple and self.names >= (3 if self.span is None else 4)

    @property
    def is_tree(self) -> bool:
        """Whether it is a few trees or rings, as a list of each node's parent or successor is."""
        is_ring = self.left == self.right == self.rows
        has_no_cycle = self.rows == self.edges == self.names - self.parts
        is_joined = self.parts == 1 or (self.shared > 0 and 3 * self.parts <= self.rows)
        return (is_ring or has_no_cycle) and is_joined and not self.loops

    @property
    def shares_names(self) -> bool:
        """Whole numbers meet by chance, so more of them must."""
        fewer = min(self.left, self.right)
        if self.span is None:
            return 10 * self.shared >= fewer and self.shared > (self.names > 8)
        return 3 * self.shared >= fewer and 7 * self.shared >= self.names

    @property
    def are_classes(self) -> bool:
        """Whether rows mostly agree, or repeat a few combinations, as two columns of classes do."""
        repeats = 3 * self.distinct <= 2 * self.rows and self.rows >= 10
        is_few = self.names <= 10 or 20 * self.loops >= self.rows
        return (repeats and is_few) or (2 * self.loops > self.rows > 3)

    @property
    def filled(self) -> float:
        """The share of the whole numbers in their range that are names."""
        return 1.0 if self.span is None else self.names / (self.span[1] - self.span[0] + 1)


class Sample:
    """The first rows of a table, with what has been worked out about their columns."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self.cells = table.cells.iloc[:_ROWS_TO_JUDGE]
        self.sort = cache(self._sort)
        self.keys = cache(self._keys)
        self.names = cache(self._names)
        self.pairing = cache(self._pairing)

    def _sort(self, column: int) -> Sort:
        table = self.table
        if not table.is_parsed(column):
            return _SORTS.get(table.role(column), "measured")
        values = self.cells[column].dropna()
        if values.empty or (values < 0).any() or (values != np.floor(values)).any():
            return "measured"
        # A gap makes whole numbers floats.
        has_gap = table.origin is not None and len(values) < len(self.cells)
        return "whole" if has_gap or table.role(column) == "integer" else "round"

    def holds_ids(self, column: int) -> bool:
        return self.sort(column) in ("text", "whole")

    def are_about_nodes(self, columns: Iterable[int]) -> bool:
        return all(end_titles.is_about_nodes(self.table.title(column)) for column in columns)

    def is_measurement(self, column: int) -> bool:
        """Whether its title says that it holds no names."""
        title = self.table.title(column)
        marks = (titles.is_axis, titles.is_measure, titles.is_aside, titles.is_value)
        is_measure = any(mark(title) for mark in marks)
        return titles.is_date(title) or (is_measure and self.sort(column) != "text")

    def _keys(self, column: int) -> NDArray[Any]:
        cells = self.cells[column]
        if self.table.is_parsed(column) and not cells.hasnans:
            return cells.to_numpy()
        text = [str(cell).strip().removesuffix(".0") for cell in cells.tolist()]
        return np.array(text, object)

    def _names(self, column: int) -> set[str]:
        return {str(key).removesuffix(".0") for key in pd.unique(self.keys(column)).tolist()}

    def is_distinct(self, column: int) -> bool:
        return len(self.names(column)) == len(self.cells)

    def _pairing(self, first: int, second: int) -> Pairing:
        keys = [self.keys(first), self.keys(second)]
        if keys[0].dtype != keys[1].dtype and np.dtype(object) in (keys[0].dtype, keys[1].dtype):
            keys = [np.array(list(map(str, side.tolist())), object) for side in keys]
        codes, names = pd.factorize(np.concatenate(keys))
        rows, size = len(self.cells), len(names)
        left, right = codes.reshape(2, -1).astype(np.int64)
        in_left, in_right = (np.bincount(side, minlength=size) / rows for side in (left, right))
        is_loop = left == right
        edges = pd.unique((np.minimum(left, right) * size + np.maximum(left, right))[~is_loop])
        looped = len(pd.unique(left[is_loop]))
        # A sample ends before some names have come to their own rows, and so may a list of queries.
        is_text = "text" in (self.sort(first), self.sort(second))
        due = np.count_nonzero(in_left) - 1 if is_text or rows < len(self.table) else size
        all_looped = len(edges) > 0 and looped >= max(due, 2)
        span = None
        if not is_text:
            numbers = pd.to_numeric(pd.Series(names), errors="coerce").astype(float)
            span = (float(numbers.min()), float(numbers.max()))
        return Pairing(
            rows=rows,
            names=size,
            left=int(np.count_nonzero(in_left)),
            right=int(np.count_nonzero(in_right)),
            shared=len(np.intersect1d(left[~is_loop], right[~is_loop])),
            distinct=len(pd.unique(left * size + right)),
            loops=int(is_loop.sum()) - (looped if all_looped else 0),
            edges=len(edges),
            parts=_count_parts(edges, size),
            ties_by_chance=float(rows * (in_left @ in_right)),
            repeats_by_chance=float(rows**2 / 2 * (in_left @ in_left) * (in_right @ in_right)),
            span=span,
        )

    def are_ids(self, first: int, second: int) -> bool:
        """Whether whole numbers are a full run, a run from near 0 or far apart, and join the rows.

        Measurements fill the middle of their range and thin out at its ends, or seldom recur.
        """
        found = self.pairing(first, second)
        low, high = found.span or (0, 0)
        is_run = found.filled >= _FULL and (found.loops < 3 or found.names < 10)
        starts_low = found.span is not None and low <= max(1, high / 20)
        if not (is_run or starts_low or found.filled < _SCATTERED):
            return False
        most = 1.25 * len(self.table) + 2
        if found.filled >= _FULL or high - low < most:
            return True
        both = np.concatenate([self.table.cells[end].to_numpy() for end in (first, second)])
        return len(pd.unique(both)) <= most


def _count_parts(edges: NDArray[Any], size: int) -> int:
    """The connected components, which are only counted where the edges could be a few trees."""
    if not 0 <= size - len(edges) <= max(len(edges) / 3, 1):
        return max(size - len(edges), 1)
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    links = coo_array((np.ones(len(edges)), np.divmod(edges, size)), shape=(size, size))
    return int(connected_components(links, directed=False)[0])
