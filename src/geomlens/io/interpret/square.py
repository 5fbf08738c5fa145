"""A square matrix, and lining up its rows and columns."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np

from geomlens.core.arrays import Flags, Floats
from geomlens.core.data import Names
from geomlens.core.errors import InputError
from geomlens.io.tables.cells import shown

Labels: TypeAlias = Sequence[Hashable] | None

# Distances computed through a square root or an arc cosine leave this much on the diagonal.
_ROUNDING = 1e-6
_ROWS_FOR_SCALE = 100


@dataclass(frozen=True, kw_only=True, eq=False)
class Square:
    """A matrix of our own, whose rows and columns are both in the order of `names`.

    `title` says what the entries are, if anything does. A format that is made for distances has
    `declared` them.
    """

    where: str
    names: Names
    matrix: Floats
    labels_match: bool = False
    title: Hashable = ""
    declared: bool = False
    notes: tuple[str, ...] = ()

    def noting(self, earlier: Sequence[str]) -> Square:
        return replace(self, notes=(*earlier, *self.notes))

    def entry(self, row: int, column: int) -> str:
        return f"row {shown(self.names[row])}, column {shown(self.names[column])}"


def off_zero(matrix: Floats) -> Flags:
    """Which entries of the diagonal are neither empty nor zero, up to rounding."""
    diagonal = np.abs(np.nan_to_num(matrix.diagonal()))
    top = matrix[:_ROWS_FOR_SCALE]
    scale = np.abs(top).max(initial=0, where=np.isfinite(top)) if diagonal.any() else 0
    return np.greater(diagonal, _ROUNDING * float(scale))


def share_labels(rows: Labels, columns: Labels) -> bool:
    """Whether most labels are on both axes. Positions counted from 0 or 1 do not tell."""
    if rows is None or columns is None:
        return False
    common = set(map(str, rows)) & set(map(str, columns))
    positions = {str(place) for place in range(len(common) + 1)}
    return 2 * len(common) > max(len(rows), len(columns), 2) and not common <= positions


def align(values: Floats, rows: Labels, columns: Labels, where: str) -> Square | None:
    """Put the columns in the order of the rows, or give None if the shape is not a matrix's."""
    if (whole := _with_diagonal(values, rows, columns, where)) is not None:
        return whole
    size = len(values)
    if values.shape != (size, size) or (columns is not None and len(columns) != size):
        return None
    if rows is None or columns is None:
        names = tuple(rows or columns or range(size))
        if len(set(names)) < size and off_zero(values).any():
            return None
        return Square(where=where, names=distinct_names(names, where), matrix=values)
    place = {str(label): column for column, label in enumerate(columns)}
    order = [place.get(str(label)) for label in rows]
    if None not in order:
        names = distinct_names(rows, where)
        counting = list(map(str, rows)) == list(map(str, range(size)))
        square = Square(where=where, names=names, matrix=values, labels_match=not counting)
        if order == list(range(size)):
            return square
        note = "The columns were put in the order of the rows."
        return replace(square, matrix=values[:, np.array(order)], notes=(note,))
    moved = any(column not in (None, row) for row, column in enumerate(order))
    if (moved and share_labels(rows, columns)) or (
        len(set(rows)) < size and off_zero(values).any()
    ):
        return None
    note = "Rows and columns were paired by position, because their labels differ"
    row, column = next((r, c) for r, c in zip(rows, columns, strict=True) if str(r) != str(c))
    note += f": row {shown(row)} goes with column {shown(column)}."
    return Square(where=where, names=distinct_names(rows, where), matrix=values, notes=(note,))


def _with_diagonal(values: Floats, rows: Labels, columns: Labels, where: str) -> Square | None:
    """The matrix of a triangle that is given without its diagonal, or None."""
    # Such a triangle has a gap in one of its far corners.
    if not values.size or not np.isnan([values[0, -1], values[-1, 0]]).any():
        return None
    gaps = np.isnan(values)
    filled_rows, filled_columns = ~gaps.all(axis=1), ~gaps.all(axis=0)
    size = int(filled_rows.sum()) + 1
    if size < 3 or filled_columns.sum() != size - 1 or max(values.shape) > size:
        return None
    if values.shape == (size, size):
        return None
    core = values[np.ix_(filled_rows, filled_columns)]
    known = ~np.isnan(core)
    lower, upper = not np.triu(known, 1).any(), not np.tril(known, -1).any()
    # A diagonal of 1 or 100 belongs to similarities, and one that is mostly zero to distances.
    has_diagonal = 2 * off_zero(core).sum() < size or any(
        np.allclose(core.diagonal(), top, rtol=1e-3) for top in (1, 100)
    )
    if not (lower or upper) or (has_diagonal and values.shape == core.shape):
        return None
    leading, trailing = (columns, rows) if lower else (rows, columns)
    names = tuple(dict.fromkeys([*(leading or ()), *(trailing or ())])) or tuple(range(size))
    if len(names) != size or any(
        labels is not None and tuple(labels) not in (names, part)
        for labels, part in ((leading, names[:-1]), (trailing, names[1:]))
    ):
        return None
    matrix = np.full((size, size), np.nan)
    matrix[np.s_[1:, :-1] if lower else np.s_[:-1, 1:]] = core
    note = "The table was read as a triangle without its diagonal."
    return Square(where=where, names=names, matrix=matrix, notes=(note,))


def distinct_names(names: Sequence[Hashable], where: str) -> Names:
    name, count = Counter(names).most_common(1)[0]
    if count > 1:
        raise InputError(
            f"{where} has {count:,} points named {shown(name)}. Give each its own name."
        )
    if "" in names:
        raise InputError(f"{where}: point {names.index('') + 1:,} has no name. Give it one.")
    return tuple(names)
