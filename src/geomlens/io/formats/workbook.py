"""Excel workbooks, through openpyxl. A sheet becomes text, and is then read as any table is."""

import csv
import datetime
import io
import zipfile
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from importlib import import_module
from typing import Any

from geomlens.core.data import Data
from geomlens.core.errors import InputError, warned
from geomlens.core.wording import counted
from geomlens.io.formats.plain import from_plain_text
from geomlens.io.interpret.columns import find_key, key_notes
from geomlens.io.interpret.options import Options
from geomlens.io.raw.files import File, parsing
from geomlens.io.raw.sizes import refuse_swollen, refuse_swollen_archive, refuse_unreadable
from geomlens.io.tables.cells import shown

# A sheet's XML is slow to parse, and real ones shrink about tenfold.
_ALWAYS_UNPACKED = 10**8
_MOST_ROWS = 2**20
_MOST_CELLS = 50_000_000


def from_workbook(file: File, options: Options) -> Data:
    content, where, notes = sheet_as_text(file, options)
    return from_plain_text(content, where, replace(options, format="tsv"), notes=notes)


def sheet_as_text(file: File, options: Options) -> tuple[bytes, str, tuple[str, ...]]:
    """The sheet that `key` names, or the only visible one that is filled in; its place; notes."""
    openpyxl = import_module("openpyxl")

    def workbook(*, computed: bool) -> Any:
        book = openpyxl.load_workbook(
            file.stream, read_only=True, data_only=computed, keep_links=False
        )
        return closing(book)

    with parsing(file.where, "xlsx"):
        with zipfile.ZipFile(file.stream) as archive:
            refuse_swollen_archive(archive, file.size, file.where, _ALWAYS_UNPACKED)
            # The other sheets are only looked into.
            refuse_unreadable(4 * max(part.file_size for part in archive.infolist()), file.where)
            if part := archive.testzip():
                raise ValueError(f"its part {part} is damaged")
        with workbook(computed=True) as book:
            filled = [s for s in book.worksheets if _is_filled(s, file.where)]
            visible = [sheet.title for sheet in filled if sheet.sheet_state == "visible"]
            keys = [sheet.title for sheet in filled]
            key = find_key(file.where, options, keys, visible, "sheet")
            where = f"{file.where}, sheet {shown(key)}"
            rows, dates, blanks = _texts(book[key], where)
        refuse_swollen(sum(len(c) for row in rows for c in row), file.size, where, _ALWAYS_UNPACKED)
        if blanks:
            with workbook(computed=False) as book:
                _refuse_uncomputed(book[key], blanks, where)
    notes = (*key_notes(key, keys, options), *_date_notes(dates, rows))
    return _as_tsv(rows, where), where, notes


def _rows(sheet: Any, where: str) -> Iterator[Any]:
    # Some programs write a wrong size, past which cells would be dropped.
    sheet.reset_dimensions()
    cells = 0
    for count, row in enumerate(sheet.iter_rows(), 1):
        cells += len(row)
        _refuse_large(count, cells, where)
        yield row


def _refuse_large(rows: int, cells: int, where: str) -> None:
    if rows > _MOST_ROWS or cells > _MOST_CELLS:
        raise InputError(
            f"{where} spans more than the limit of {_MOST_ROWS:,} rows and {_MOST_CELLS:,} cells. "
            "Delete stray cells far from the table, or save it as CSV."
        )


def _is_filled(sheet: Any, where: str) -> bool:
    return any(cell.value is not None for row in _rows(sheet, where) for cell in row)


def _texts(sheet: Any, where: str) -> tuple[list[list[str]], list[Any], set[tuple[int, int]]]:
    """The rows as text, the cells that hold dates, and the places of cells stored with no value."""
    rows, dates, blanks = [], [], set()
    for cells in _rows(sheet, where):
        row: list[str] = []
        for place, cell in enumerate(cells):
            if cell.value is not None:
                row += [""] * (place - len(row))
                row.append(_text(cell))
                if cell.data_type == "d":
                    dates.append(cell)
            elif cell.data_type == "n" and hasattr(cell, "row"):
                blanks.add((cell.row, cell.column))
        rows.append(row)
    return rows, dates, blanks


def _text(cell: Any) -> str:
    match value := cell.value:
        case str():
            return value.translate({9: " ", 10: " ", 13: None})
        case datetime.datetime():
            return str(value).removesuffix(" 00:00:00")
        case float() if not value.is_integer() or abs(value) >= 1e18:
            return repr(value)
        case bool():
            return str(value).upper()
        case int() | float():
            # An id such as 007 is often the number 7 with the format 000.
            digits = cell.number_format
            return str(int(value)).zfill(0 if digits.strip("0") else len(digits))
    return str(value)


def _refuse_uncomputed(sheet: Any, blanks: set[tuple[int, int]], where: str) -> None:
    for row in _rows(sheet, where):
        for cell in row:
            if cell.data_type == "f" and (cell.row, cell.column) in blanks:
                raise InputError(
                    f"{where}, cell {cell.coordinate} has a formula that was never computed. Open "
                    "the file in a spreadsheet program and save it."
                )


def _date_notes(dates: list[Any], rows: list[list[str]]) -> list[str]:
    """A warning for dates that are rare in their column and their row, as SEPT2 or 1.5 become."""
    columns, lines = Counter(cell.column for cell in dates), Counter(cell.row for cell in dates)
    height = sum(map(bool, rows))
    stray = [
        cell
        for cell in dates
        if 2 * columns[cell.column] < height - 1
        and (lines[cell.row] == 1 or 2 * lines[cell.row] <= len(rows[cell.row - 1]))
    ]
    if not stray:
        return []
    first = stray[0]
    return [
        warned(
            f"Read {counted(len(stray), 'date')} as text, such as {_text(first)} in cell "
            f"{first.coordinate}; check that the spreadsheet did not make them from names."
        )
    ]


def _as_tsv(rows: list[list[str]], where: str) -> bytes:
    """One line for each row, so that a message's line is the sheet's row."""
    width = max(map(len, rows))
    _refuse_large(len(rows), width * sum(map(bool, rows)), where)
    text = io.StringIO()
    writer = csv.writer(text, delimiter="\t", lineterminator="\n")
    writer.writerows(row and row + [""] * (width - len(row)) for row in [[], *rows])
    return text.getvalue().encode(errors="replace")
