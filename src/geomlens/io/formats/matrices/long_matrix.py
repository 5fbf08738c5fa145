"""A wide table that starts as a matrix does, parsed straight into one array."""

from collections.abc import Hashable

import numpy as np
import pandas as pd

from geomlens.core.errors import InputError
from geomlens.core.wording import counted
from geomlens.io.interpret.options import TRIAL_POINTS, Options
from geomlens.io.raw.sizes import refuse_unreadable
from geomlens.io.tables.cells import MISSING, is_number, name_in_cell, to_number
from geomlens.io.tables.dialect import WHITESPACE
from geomlens.io.tables.header import has_header, is_one_short
from geomlens.io.tables.number_rows import lines_of, name_and_rest
from geomlens.io.tables.sheet import Rows, Sheet, extent
from geomlens.io.tables.table import Origin, Table
from geomlens.runtime.limits import refuse_large_matrix

_LEAST_WIDTH = 200
_CORNER = 12


def starts_long_matrix(rows: Rows) -> bool:
    is_wide = len(rows) > _CORNER + 1 and min(map(len, rows)) > _LEAST_WIDTH
    return is_wide and any(_count_name_columns(rows[top:]) is not None for top in (0, 1))


def _count_name_columns(rows: Rows) -> int | None:
    """0 or 1, if after so many columns a corner is symmetric or half empty, with one diagonal."""
    for names in (0, 1):
        cells = [row[names : names + _CORNER] for row in rows[:_CORNER]]
        edge = [cell for row in rows[:_CORNER] for cell in row[-3:]]
        if not all(c in MISSING or is_number(c) for row in (*cells, edge) for c in row):
            continue
        corner = np.nan_to_num(
            [[to_number(c.replace(",", "."), ".") for c in row] for row in cells],
            posinf=0,
            neginf=0,
        )
        is_half = not np.triu(corner, 1).any() or not np.tril(corner, -1).any()
        is_even = np.ptp(corner.diagonal()) <= 1e-6 * np.abs(corner).max()
        is_filled = is_half or 2 * np.count_nonzero(corner) > corner.size
        if len(np.unique(corner)) > 2 and (
            np.allclose(corner, corner.T) or (is_even and is_filled)
        ):
            return names
    return None


def parse_long_matrix(sheet: Sheet, options: Options) -> Table:
    """Its cells are one array, which becomes the matrix without a copy."""
    has_titles = has_header(sheet) if options.header is None else options.header
    body = sheet.sample[has_titles:]
    has_names = _count_name_columns(body) != 0
    titles: list[str] | None = None
    is_filled = has_titles or all(extent(row) == extent(body[0]) for row in body)
    width = max(map(extent if is_filled else len, sheet.sample))
    if has_titles:
        titles = [""] * is_one_short(sheet.sample) + [*map(name_in_cell, sheet.sample[0])]
        titles = (titles + [""] * width)[:width]
    size = width - has_names
    refuse_large_matrix(size, "Use fewer points.", entry_bytes=9)
    matrix = np.empty((size, size))
    names: list[Hashable] = []
    lines: list[int] = []

    def named(text: bytes) -> tuple[str, bytes]:
        return name_and_rest(text, sheet.separator) if has_names else ("", text)

    for row, (line, text, parsed) in enumerate(lines_of(sheet, has_titles, named)):
        if row == len(matrix):
            refuse_unreadable(2 * matrix.nbytes, sheet.where)
            matrix = np.concatenate([matrix, np.empty_like(matrix)])
        name, values = parsed()
        # The last cells of a row may be empty.
        is_short = len(values) < size and (
            sheet.separator == WHITESPACE or text.count(sheet.separator.encode()) + 1 < width
        )
        if is_short or len(values) > size:
            raise InputError(
                f"{sheet.where}, line {line:,} has {counted(len(values), 'number')} where other "
                f"rows have {size:,}. Give every row the same number of cells."
            )
        matrix[row, : len(values)] = values
        matrix[row, len(values) :] = np.nan
        names.append(name)
        lines.append(line)
        if row + 1 == TRIAL_POINTS < size / 3 and options.trial:
            # The corner is a matrix too, unless the columns are in another order than the rows.
            top = titles and titles[: has_names + TRIAL_POINTS]
            is_shuffled = top and has_names and top[1:] != names and set(names) <= set(titles or ())
            if not is_shuffled and options.trial.cuts():
                matrix, size, titles = matrix[: row + 1, : row + 1].copy(), row + 1, top
                break
    matrix = matrix[: len(lines)]
    cells = pd.DataFrame(matrix, columns=range(has_names, size + has_names), copy=False)
    if has_names:
        cells.insert(0, 0, pd.Series(names, dtype=object))
    return Table(
        where=sheet.where,
        cells=cells,
        columns=range(cells.shape[1]),
        header=titles,
        origin=Origin(
            line_of=lines.__getitem__,
            typed=lambda column: cells[column].to_numpy(object),
            decimal=sheet.decimal,
        ),
        notes=sheet.notes,
        block=matrix,
    )
