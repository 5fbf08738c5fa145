"""Distance matrices whose rows differ in length: bare triangles and PHYLIP."""

from collections.abc import Hashable, Sequence
from itertools import pairwise

import numpy as np

from geomlens.core.arrays import Floats
from geomlens.core.data import counted
from geomlens.core.errors import InputError
from geomlens.core.limits import refuse_large_matrix
from geomlens.io.cells import is_number, is_word, name_in_cell, to_number
from geomlens.io.sheet import Rows, Sheet, extent
from geomlens.io.square import Square, align


def is_phylip(rows: Rows) -> bool:
    """Whether a lone count stands above wider rows, other than as the tip of a bare triangle."""
    if extent(rows[0]) != 1 or not rows[0][0].isdecimal() or max(map(extent, rows)) == 1:
        return False
    return is_word(rows[1][0]) or not _is_staircase([row[: extent(row)] for row in rows])


def is_triangle(rows: Rows) -> bool:
    """Whether the rows, after a header if there is one, grow or shrink by one number each."""
    body = rows[1:] if _is_names(rows[0]) else rows
    return _is_staircase(body) and not any(is_word(cell) for row in body for cell in row[1:4])


def _is_names(row: Sequence[str]) -> bool:
    return any(map(is_word, row[1:]))


def _is_staircase(rows: Rows) -> bool:
    steps = {len(lower) - len(upper) for upper, lower in pairwise(rows)}
    return len(rows) >= 3 and steps in ({1}, {-1})


def parse_triangle(sheet: Sheet, *, counted_first: bool) -> Square:
    """Read row by row. In PHYLIP, the first row is the number of points."""
    rows = sheet.rows()
    first = sheet.sample[0]
    header: list[Hashable] | None = None
    if counted_first:
        if extent(first) != 1 or not first[0].isdecimal() or len(first[0]) > 18:
            raise InputError(
                f"{sheet.where} does not start with the number of points, as PHYLIP does. "
                "Add it, or leave out --format."
            )
        next(rows)
    elif _is_names(first):
        header = [name_in_cell(cell) for cell in next(rows)[1] if cell.strip()]
    body = sheet.sample[counted_first or header is not None :]
    if counted_first:
        bare = all(len(row) == int(first[0]) and is_number(row[0]) for row in body)
        named = not bare
    else:
        named = any(is_word(row[0]) for row in body)
    names: list[Hashable] = []
    lines, values = [], []
    for line, row in rows:
        if named:
            names.append(name_in_cell(row[0]))
        lines.append(line)
        values.append(_numbers(row[named : extent(row)], sheet, line))
    if counted_first and len(values) != int(first[0]):
        raise InputError(
            f"{sheet.where} starts with a lone count of {int(first[0]):,}, as PHYLIP does, but has "
            f"{counted(len(values), 'row')}. Put each point on one line, or remove the count."
        )
    if header and named and header[0] not in names and len(header) > len(names):
        header = header[1:] if header[1] == names[0] else header
    square = align(_padded(values, lines, sheet.where), names or None, header, sheet.where)
    if square is None:
        raise InputError(
            f"{sheet.where} has rows of different lengths that do not make a triangle of "
            "distances. Give every row the same number of cells."
        )
    return square.noting(sheet.notes)


def _numbers(cells: list[str], sheet: Sheet, line: int) -> Floats:
    try:
        if sheet.decimal == "." and "_" not in "".join(cells):
            return np.array(cells, np.float64)
    except ValueError:
        pass  # A gap or a typo: the slow way tells which.
    try:
        return np.array([to_number(cell.strip(), sheet.decimal) for cell in cells])
    except ValueError as error:
        raise InputError(f"{sheet.where}, line {line:,}: {error}") from None


def _padded(rows: list[Floats], lines: list[int], where: str) -> Floats:
    """The rows with NaN after those of a lower triangle, or before those of an upper one."""
    refuse_large_matrix(len(rows), "Use fewer points.")
    step = int(np.sign(len(rows[1]) - len(rows[0]))) if len(rows) > 1 else 0
    for place, row in enumerate(rows):
        expected = len(rows[0]) + step * place
        if len(row) != expected or len(row) > len(rows):
            raise InputError(
                f"{where}, line {lines[place]:,} has {counted(len(row), 'number')}, which fits "
                "neither a square nor a triangle. Give every row the same number of cells."
            )
    width = max(map(len, rows))
    padded = np.full((len(rows), width), np.nan)
    for target, row in zip(padded, rows, strict=True):
        start = width - len(row) if step < 0 else 0
        target[start : start + len(row)] = row
    return padded
