"""Distance matrices whose rows differ in length: bare triangles, and the rows of PHYLIP."""

from collections.abc import Hashable, Sequence
from itertools import pairwise

import numpy as np

from geomlens.core.arrays import Floats
from geomlens.core.errors import InputError
from geomlens.core.wording import counted
from geomlens.io.interpret.square import Labels, Square, align
from geomlens.io.tables.cells import is_word, name_in_cell, to_number
from geomlens.io.tables.sheet import Rows, Sheet, extent
from geomlens.runtime.limits import refuse_large_matrix


def is_triangle(rows: Rows) -> bool:
    """Whether the rows, after a header if there is one, grow or shrink by one number each."""
    body = rows[1:] if _is_names(rows[0]) else rows
    return is_staircase(body) and not any(is_word(cell) for row in body for cell in row[1:4])


def _is_names(row: Sequence[str]) -> bool:
    return any(map(is_word, row[1:]))


def is_staircase(rows: Rows) -> bool:
    steps = {len(lower) - len(upper) for upper, lower in pairwise(rows)}
    return len(rows) >= 3 and steps in ({1}, {-1})


def parse_triangle(sheet: Sheet) -> Square:
    """Read row by row, below a header if there is one."""
    rows = sheet.rows()
    header: list[Hashable] | None = None
    if _is_names(sheet.sample[0]):
        header = [name_in_cell(cell) for cell in next(rows)[1] if cell.strip()]
    named = any(is_word(row[0]) for row in sheet.sample[header is not None :])
    names: list[Hashable] = []
    lines, values = [], []
    for line, row in rows:
        if named:
            names.append(name_in_cell(row[0]))
        lines.append(line)
        values.append(numbers_in(row[named : extent(row)], sheet, line))
    if header and named and header[0] not in names and len(header) > len(names):
        header = header[1:] if header[1] == names[0] else header
    return square_of_rows(values, lines, names or None, header, sheet)


def square_of_rows(
    rows: list[Floats], lines: list[int], names: Labels, header: Labels, sheet: Sheet
) -> Square:
    square = align(_padded(rows, lines, sheet), names, header, sheet.where)
    if square is None:
        raise InputError(
            f"{sheet.where} has rows of different lengths that do not make a triangle of "
            "distances. Give every row the same number of cells." + sheet.neighbor_advice()
        )
    return square.noting(sheet.notes)


def numbers_in(cells: list[str], sheet: Sheet, line: int) -> Floats:
    try:
        if sheet.decimal == "." and "_" not in "".join(cells):
            return np.array(cells, np.float64)
    except ValueError:
        pass  # A gap or a typo: the slow way tells which.
    try:
        return np.array([to_number(cell.strip(), sheet.decimal) for cell in cells])
    except ValueError as error:
        raise InputError(f"{sheet.where}, line {line:,}: {error}") from None


def _padded(rows: list[Floats], lines: list[int], sheet: Sheet) -> Floats:
    """The rows with NaN after those of a lower triangle, or before those of an upper one."""
    refuse_large_matrix(len(rows), "Use fewer points.", entry_bytes=13)
    step = int(np.sign(len(rows[1]) - len(rows[0]))) if len(rows) > 1 else 0
    for place, row in enumerate(rows):
        expected = len(rows[0]) + step * place
        if len(row) != expected or len(row) > len(rows):
            raise InputError(
                f"{sheet.where}, line {lines[place]:,} has {counted(len(row), 'number')}, which "
                "fits neither a square nor a triangle. Give every row the same number of cells."
                + sheet.neighbor_advice()
            )
    width = max(map(len, rows))
    padded = np.full((len(rows), width), np.nan)
    for target, row in zip(padded, rows, strict=True):
        start = width - len(row) if step < 0 else 0
        target[start : start + len(row)] = row
    return padded
