"""Distance matrices whose rows grow or shrink by one number each."""

from collections.abc import Hashable, Sequence
from itertools import islice, pairwise

import numpy as np

from geomlens.core.arrays import Floats
from geomlens.core.wording import counted
from geomlens.io.interpret.square import Square, align
from geomlens.io.tables.cells import is_word, name_in_cell
from geomlens.io.tables.number_rows import name_and_rest, numbers_in
from geomlens.io.tables.sheet import Rows, Sheet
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
    header: list[Hashable] | None = None
    if _is_names(sheet.sample[0]):
        header = [name_in_cell(cell) for cell in sheet.sample[0] if cell.strip()]
    named = any(is_word(row[0]) for row in sheet.sample[header is not None :])
    names: list[Hashable] = []
    lines, values = [], []
    for line, text in islice(sheet.lines(), header is not None, None):
        if named:
            name, text = name_and_rest(text, sheet.separator)
            names.append(name)
        lines.append(line)
        values.append(numbers_in(text, sheet, line))
    if header and named and header[0] not in names and len(header) > len(names):
        header = header[1:] if header[1] == names[0] else header
    square = align(_padded(values, lines, sheet), names or None, header, sheet.where)
    if square is None:
        raise sheet.uneven(lines[0], "starts rows that do not make a triangle of distances")
    return square.noting(sheet.notes)


def _padded(rows: list[Floats], lines: list[int], sheet: Sheet) -> Floats:
    """The rows with NaN after those of a lower triangle, or before those of an upper one."""
    refuse_large_matrix(len(rows), "Use fewer points.", entry_bytes=13)
    step = int(np.sign(len(rows[1]) - len(rows[0]))) if len(rows) > 1 else 0
    for place, row in enumerate(rows):
        expected = len(rows[0]) + step * place
        if len(row) != expected or len(row) > len(rows):
            fault = f"has {counted(len(row), 'number')}, which fits neither a square nor a triangle"
            raise sheet.uneven(lines[place], fault)
    width = max(map(len, rows))
    padded = np.full((len(rows), width), np.nan)
    for target, row in zip(padded, rows, strict=True):
        start = width - len(row) if step < 0 else 0
        target[start : start + len(row)] = row
    return padded
