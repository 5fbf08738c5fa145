"""Recognizing a table as a square matrix, and lining up its rows and columns."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np

from geomlens.core.arrays import Flags, Floats
from geomlens.core.data import Names
from geomlens.core.errors import InputError, warned
from geomlens.core.options import reading_option
from geomlens.core.wording import counted
from geomlens.io.interpret.similarities import constant_top
from geomlens.io.tables import titles
from geomlens.io.tables.cells import is_zero, shown
from geomlens.io.tables.table import MOST_EDGE_COLUMNS, Table

Labels: TypeAlias = Sequence[Hashable] | None

# Distances computed through a square root or an arc cosine leave this much on the diagonal.
_ROUNDING = 1e-6
_CORNER = 12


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
    scale = np.abs(matrix).max(initial=0, where=np.isfinite(matrix)) if diagonal.any() else 0
    return np.greater(diagonal, _ROUNDING * float(scale))


def find_square(table: Table, *, declared: bool) -> Square | None:
    """The table as a matrix if it has the shape, or None. One that nearly has it is refused.

    Unless a matrix is `declared`, the labels, the diagonal or symmetry must speak for one.
    """
    if len(table) > 2 * len(table.columns) + 2 and len(table.columns) <= MOST_EDGE_COLUMNS:
        return None
    names = _column_of_names(table)
    columns = [column for column in table.columns if column != names]
    rows = None if names is None or table.role(names) == "empty" else table.labels(names)
    header = None if table.header is None else [table.header[column] for column in columns]
    shared = _shared(rows, header)
    # Text in what is otherwise a matrix is a fault to report, and not a column of names.
    meant = (
        shared
        or (declared and len(table.columns) > MOST_EDGE_COLUMNS)
        or _has_typed_zeros(table, columns)
    )
    if not meant and not all(map(table.is_numeric, columns)):
        return None
    if abs(len(table) - len(columns)) <= 1 and len(columns) > 0:
        square = align(table.numbers(columns), rows, header, table.where)
        if square and (declared or square.labels_match or _looks_square(square.matrix)):
            corner = "" if names is None else table.title(names)
            return replace(square, title=corner).noting(table.notes)
    if shared or _starts_like_matrix(table, columns):
        missing = _first_unmatched(rows, header) if shared else ""
        raise InputError(
            f"{table.where} starts like a distance matrix, but has {counted(len(table), 'row')} "
            f"and {counted(len(columns), 'column')} of numbers{missing}. Give each point one row "
            f"and one column, or give {reading_option('kind', 'points')}."
        )
    return None


def _column_of_names(table: Table) -> int | None:
    """A text column that repeats the header, or else the first column if it names the rows."""
    if table.header is not None and len(table) == len(table.columns) - 1:
        for column in table.columns:
            if not table.is_parsed(column) and _shared(table.labels(column), table.header):
                return column
    return table.columns[0] if _leads_with_names(table) else None


def _leads_with_names(table: Table) -> bool:
    first, rest = table.columns[0], table.columns[1:]
    role = table.role(first)
    if role == "text" or (table.header is not None and titles.names_rows(table.title(first))):
        return True
    if len(table) != len(rest):
        return False
    if table.header is not None:
        return role != "number" or not table.is_parsed(first)
    if role != "integer" or len(rest) < 3 or not all(map(table.is_parsed, rest)):
        return False
    return table.cells[first].is_unique and not off_zero(_corner(table, rest)).any()


def _has_typed_zeros(table: Table, columns: Sequence[int]) -> bool:
    if len(table) != len(columns) or len(table) < 2:
        return False
    diagonal = (table.cells[column].iloc[row] for row, column in enumerate(columns[:_CORNER]))
    return all(is_zero(str(cell).strip()) for cell in diagonal)


def _shared(rows: Labels, columns: Labels) -> bool:
    """Whether most labels are on both axes. Positions counted from 0 or 1 do not tell."""
    if rows is None or columns is None:
        return False
    common = set(map(str, rows)) & set(map(str, columns))
    positions = {str(place) for place in range(len(common) + 1)}
    return 2 * len(common) > max(len(rows), len(columns), 2) and not common <= positions


def _first_unmatched(rows: Labels, columns: Labels) -> str:
    for these, those, lacking in ((rows, columns, "column"), (columns, rows, "row")):
        others = set(map(str, those or ()))
        for label in these or ():
            if str(label) not in others:
                return f", and no {lacking} for {shown(label)}"
    return ""


def _corner(table: Table, columns: Sequence[int]) -> Floats:
    size = min(len(table), len(columns), _CORNER)
    return table.cells.iloc[:size, list(columns[:size])].to_numpy(np.float64, na_value=np.nan)


def _starts_like_matrix(table: Table, columns: Sequence[int]) -> bool:
    if not all(map(table.is_parsed, columns[:_CORNER])):
        return False
    corner = _corner(table, columns)
    apart = corner[np.triu_indices(len(corner), 1)]
    varied = len(set(apart)) > 2 and bool((apart > 0).all())
    return varied and not corner.diagonal().any() and np.array_equal(corner, corner.T)


def _looks_square(matrix: Floats) -> bool:
    """Whether a square table without matching labels is a matrix, and not points or edges."""
    if len(matrix) == 1:
        return False
    if not off_zero(matrix).any():
        return True
    diagonal = matrix.diagonal()
    # A small table of whole numbers can be symmetric by chance.
    telling = len(matrix) > 4 or (len(matrix) > 2 and len(set(diagonal)) < len(diagonal))
    mirrored = np.isclose(matrix, matrix.T, atol=0) | np.isnan(matrix) | np.isnan(matrix.T)
    if telling and mirrored.all():
        return True
    is_telling = len(matrix) > 4 or bool((matrix[np.isfinite(matrix)] % 1).any())
    if is_telling and len(matrix) > 2 and constant_top(diagonal, matrix):
        return True
    # One zero in each row and column is a diagonal whose columns were reordered.
    if len(matrix) > 4 and all(((matrix == 0).sum(axis) == 1).all() for axis in (0, 1)):
        return True
    # A few typos on the diagonal, unless zeros are everywhere.
    nearly = len(matrix) > 3 and 4 * int(off_zero(matrix).sum()) <= len(matrix)
    return nearly and 2 * int(np.count_nonzero(matrix)) > matrix.size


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
    if (moved and _shared(rows, columns)) or (len(set(rows)) < size and off_zero(values).any()):
        return None
    note = "Rows and columns were paired by position, because their labels differ"
    row, column = next((r, c) for r, c in zip(rows, columns, strict=True) if str(r) != str(c))
    note += f": row {shown(row)} goes with column {shown(column)}."
    if _shared(rows, columns):
        if off_zero(values).any():
            return None
        warned(note)
    return Square(where=where, names=distinct_names(rows, where), matrix=values, notes=(note,))


def _with_diagonal(values: Floats, rows: Labels, columns: Labels, where: str) -> Square | None:
    """The matrix of a triangle that is given without its diagonal, or None."""
    gaps = np.isnan(values)
    if not gaps.any():
        return None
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
