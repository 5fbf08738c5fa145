"""A table of cells from a file or from memory, on which one set of rules works."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, TypeAlias
from unicodedata import normalize

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from geomlens.core.arrays import Floats, Offsets
from geomlens.core.data import Names
from geomlens.core.errors import InputError
from geomlens.io.raw.sizes import refuse_unreadable
from geomlens.io.tables.cells import (
    MISSING,
    SIGNS,
    is_integer,
    is_number,
    is_word,
    name_in_cell,
    shown,
    to_number,
)

Role: TypeAlias = Literal["integer", "number", "sign", "text", "empty"]

MOST_EDGE_COLUMNS = 4
_CELLS_TO_JUDGE = 1000
# ASCII without spaces and apostrophes.
_PLAIN = re.compile(r"[!-&(-~]*")


@dataclass(frozen=True, kw_only=True)
class Origin:
    """The way back to a file: each row's line, a column's cells as typed, and the decimal mark.

    `typed` may give integers for a column in which ``str`` restores what was typed.
    """

    line_of: Callable[[int], int]
    typed: Callable[[int], NDArray[Any]]
    decimal: str


@dataclass(frozen=True, kw_only=True, eq=False)
class Table:
    """`cells` has its columns numbered from 0, and `columns` are those that are in use.

    `preamble` is the comments above a file's table. The `header` is `implied` if a known layout
    gave it, and `places` are the columns as the caller counts them, if some are out of use.
    A `block` is the array behind the last columns of a long matrix.
    """

    where: str
    cells: pd.DataFrame
    columns: Sequence[int]
    header: Sequence[Hashable] | None = None
    origin: Origin | None = None
    notes: tuple[str, ...] = ()
    preamble: str = ""
    implied: bool = False
    places: Sequence[int] | None = None
    block: Floats | None = None

    def __len__(self) -> int:
        return len(self.cells)

    def without_first(self, note: str) -> Table:
        return replace(
            self, columns=self.columns[1:], places=self.columns, notes=(*self.notes, note)
        )

    def title(self, column: int) -> Hashable:
        """The column's title, or one made from its position."""
        return f"column {column + 1}" if self.header is None else self.header[column]

    def describe(self, column: int) -> str:
        if self.has_title(column):
            return f"column {shown(self.title(column))}"
        return f"column {column + (self.origin is not None)}"

    def has_title(self, column: int) -> bool:
        return self.header is not None and not self.implied and self.header[column] != ""

    @property
    def titles(self) -> list[Hashable]:
        """The titles of the columns in use, or none."""
        return [] if self.header is None else [self.header[column] for column in self.columns]

    def roles(self, **columns: Sequence[int]) -> dict[str, tuple[str, ...]]:
        """The data's `column_roles`, from the columns that have each role."""
        return {
            role: tuple(
                str(self.title(c)) if self.has_title(c) else self.describe(c) for c in found
            )
            for role, found in columns.items()
            if found
        }

    def place(self, row: int, column: int | None = None) -> str:
        """Where a row or a cell is, for a message. Rows in memory count from 0."""
        line = f"line {self.origin.line_of(row):,}" if self.origin else f"row {row:,}"
        return f"{self.where}, {line}" + ("" if column is None else f", {self.describe(column)}")

    @cached_property
    def _kinds(self) -> list[str]:
        return [dtype.kind for dtype in self.cells.dtypes]

    def is_parsed(self, column: int) -> bool:
        """Whether the column is stored as numbers, so that all of its cells are."""
        return self._kinds[column] in "iuf"

    def is_numeric(self, column: int) -> bool:
        """Whether every cell of the column is a number or a gap."""
        if self.is_parsed(column):
            return True
        cells = (str(cell).strip() for cell in self.cells[column].dropna())
        return all(cell in MISSING or is_number(cell) for cell in cells)

    def holds_numbers(self, column: int) -> bool:
        """Whether most cells of the column are numbers, or the signs + and -."""
        return self.role(column) in ("integer", "number", "sign")

    def role(self, column: int) -> Role:
        """What most cells of the column are, so that a typo does not make it a text column."""
        if column not in self._roles:
            self._roles[column] = self._role(column)
        return self._roles[column]

    @cached_property
    def _roles(self) -> dict[int, Role]:
        return {}

    @cached_property
    def _starts_filled(self) -> list[bool]:
        return self.cells.iloc[:1].notna().any().tolist()

    def _role(self, column: int) -> Role:
        if self._kinds[column] in "iu":
            return "integer"
        if self._kinds[column] == "f":
            return (
                "number" if self._starts_filled[column] or self.cells[column].count() else "empty"
            )
        cells = self.cells[column]
        if self._kinds[column] != "O" or isinstance(cells.dtype, pd.CategoricalDtype):
            return "text"
        some = cells.iloc[:: max(len(cells) // _CELLS_TO_JUDGE, 1)].dropna()
        filled = [text for cell in some if (text := str(cell).strip()) not in MISSING]
        if set(filled) == {"+"}:
            return "sign"
        if not filled:
            return "text" if any(str(cell).strip() for cell in cells.dropna()) else "empty"
        numeric = [text for text in filled if not is_word(text)]
        # A few repeated cells such as "< 20 yrs" are classes, and no damaged numbers.
        are_classes = 5 * len(set(filled)) <= len(filled) and len(set(filled)) <= 10
        if 2 * len(numeric) < len(filled) or (
            are_classes and 2 * sum(map(is_number, filled)) < len(filled)
        ):
            return "text"
        whole = [is_integer(text) for text in numeric if is_number(text)]
        return "integer" if whole and all(whole) else "number"

    def numbers(self, columns: Sequence[int]) -> Floats:
        """These columns, with NaN for gaps. Other text is refused. Only a `block` is no copy."""
        width = self.cells.shape[1]
        if self.block is not None and list(columns) == [*range(width - self.block.shape[1], width)]:
            return self.block
        refuse_unreadable(13 * len(self) * len(columns), self.where)
        found = np.empty((len(self), len(columns)), order="F")
        for place, column in enumerate(columns):
            if self.is_parsed(column):
                found[:, place] = self.cells[column].to_numpy(np.float64, na_value=np.nan)
            else:
                found[:, place] = self._parse(column)
        return found

    def _parse(self, column: int) -> Floats:
        codes, distinct = pd.factorize(self.typed(column))
        decimal = self.origin.decimal if self.origin else "."
        # The extra last value serves the code -1 of a gap.
        values = np.full(len(distinct) + 1, np.nan)
        texts = [str(cell).strip() for cell in distinct]
        signs = SIGNS if "+" in texts and set(texts) <= MISSING | set(SIGNS) else {}
        for code, text in enumerate(texts):
            try:
                values[code] = signs.get(text) or to_number(text, decimal)
            except ValueError as error:
                row = int(np.argmax(codes == code))
                raise InputError(f"{self.place(row, column)}: {error}") from None
        return values[codes]

    def typed(self, column: int) -> NDArray[Any]:
        if self.origin:
            return self.origin.typed(column)
        cells = self.cells[column]
        if isinstance(cells.dtype, pd.StringDtype):
            refuse_unreadable(80 * len(cells), self.where)
        plain = self.is_parsed(column) and isinstance(cells.dtype, np.dtype)
        return cells.to_numpy() if plain else cells.to_numpy(object)

    def labels(self, column: int) -> list[Hashable]:
        """The column as names: text as typed from a file, and the objects themselves otherwise."""
        cells = self.typed(column).tolist()
        return [name_in_cell(str(cell)) for cell in cells] if self.origin else list(cells)

    def nodes(self, first: int, second: int) -> tuple[Names, Offsets]:
        """The names in two columns by first appearance, and each row's pair of numbers."""
        refuse_unreadable(60 * len(self), self.where)
        left, right = self._round_ids(first, second) or (self.typed(first), self.typed(second))
        both = np.empty((len(self), 2), left.dtype if left.dtype == right.dtype else object)
        both[:, 0], both[:, 1] = left, right
        try:
            codes, distinct = pd.factorize(both.ravel())
        except TypeError:
            raise InputError(
                f"{self.where} has lists or other unhashable objects as nodes. Use text, numbers "
                "or tuples."
            ) from None
        refuse_unreadable(100 * len(distinct), self.where)
        names = distinct.tolist()
        if self.origin and distinct.dtype.kind != "O":
            names = list(map(str, names))
        elif self.origin:
            names, codes = _cleaned(names, codes)
        elif distinct.dtype.kind == "f" and all(name.is_integer() for name in names):
            names = list(map(int, names))
        self._refuse_bad_names(names, codes, (first, second))
        return tuple(names), codes.reshape(-1, 2)

    def _round_ids(self, *ends: int) -> list[Offsets]:
        """Whole numbers that a file has as 1.0 or 1.000e+00, as pandas and NumPy save them."""
        kinds = {self._kinds[end] for end in ends}
        if self.origin is None or "f" not in kinds or not kinds <= {"i", "f"}:
            return []
        values = self.numbers(ends)
        is_whole = (values == np.floor(values)) & (np.abs(values) < 2**53)
        return list(values.T.astype(np.int64)) if is_whole.all() else []

    def _refuse_bad_names(self, names: list[Any], codes: Offsets, ends: tuple[int, int]) -> None:
        def refuse(code: int, problem: str) -> InputError:
            row, end = divmod(int(np.argmax(codes == code)), 2)
            return InputError(f"{self.place(row, ends[end])}: {problem}")

        if codes.min(initial=0) < 0 or "" in names:
            blank = names.index("") if "" in names else -1
            raise refuse(blank, "an edge lacks a node. Fill in the name or remove the row.")
        if self.origin and "\n" in "".join(names):
            broken = next(code for code, name in enumerate(names) if "\n" in name)
            raise refuse(broken, "a name runs over several lines. Check the quotes up to here.")


def _cleaned(cells: list[Any], codes: Offsets) -> tuple[list[str], Offsets]:
    """One name for cells that differ only in type, in padding, or in how an accent is stored."""
    typed = list(map(str, cells))
    if all(map(operator.is_, typed, cells)) and _PLAIN.fullmatch("".join(typed)):
        return typed, codes
    names = list(map(name_in_cell, typed))
    merged = pd.factorize(np.array([normalize("NFC", name) for name in names], object))[0]
    firsts = np.unique(merged, return_index=True)[1]
    return [names[first] for first in firsts.tolist()], merged[codes]
