"""Parsing the rows of a text table, in bulk."""

import io
import re
from collections import Counter
from collections.abc import Sequence
from functools import cache, cached_property
from typing import Any

import pandas as pd
from numpy.typing import NDArray

from geomlens.core.errors import Ambiguity, Choice, InputError
from geomlens.core.wording import counted
from geomlens.io.raw.sizes import refuse_unreadable
from geomlens.io.raw.thread_warnings import silenced
from geomlens.io.tables.cells import MISSING, is_number, is_word, name_in_cell
from geomlens.io.tables.dialect import WHITESPACE
from geomlens.io.tables.end_titles import edge_ends
from geomlens.io.tables.header import has_header, is_one_short, numeric_places
from geomlens.io.tables.sheet import Sheet, extent
from geomlens.io.tables.table import Origin, Table
from geomlens.io.tables.titles import names_rows

_LEADING_ZERO = re.compile(rb"0(?<![\d.]0)(?:\d|(?<=-0)(?![.,]\d))")
_FIRST_ROW = re.compile(rb'\n*(?:[^\n"]++|"[^"]*+"|")*+')
# From 3.1 on, pandas always parses floats exactly, and warns about the option.
_PANDAS = tuple(int(part) for part in pd.__version__.split(".")[:2])
_EXACT_FLOATS: dict[str, Any] = {"float_precision": "round_trip"} if _PANDAS < (3, 1) else {}


def parse_table(sheet: Sheet, header: bool | None) -> Table:
    """The sheet as a table, with numbers parsed exactly and every row as wide as the others."""
    notes = list(sheet.notes)
    titles: list[str] | None = None
    if has_header(sheet) if header is None else header:
        titles = [name_in_cell(cell) for cell in sheet.sample[0]]
        if is_one_short(sheet.sample):
            titles.insert(0, "")
        if len(sheet.sample) == 1:
            raise InputError(f"{sheet.where} has a header but no rows. Add the data below it.")
        if header is None and edge_ends(titles):
            _refuse_second_header(sheet)
        _refuse_second_titles(sheet)
    body = _Body(sheet, titles)
    cells = body.cells
    columns = [
        column
        for column in range(body.width)
        if (body.titles and body.titles[column]) or not body.is_empty(column)
    ]
    if len(columns) < body.width:
        notes.append(f"Skipped {counted(body.width - len(columns), 'empty column')}.")
    if not columns or cells.empty:
        raise InputError(f"{sheet.where} holds no values. Fill in the table.")
    skipped = int(titles is not None)
    origin = Origin(
        line_of=lambda row: sheet.line_of(row + skipped), typed=body.typed, decimal=sheet.decimal
    )
    return Table(
        where=sheet.where,
        cells=cells,
        columns=columns,
        header=body.titles,
        origin=origin,
        notes=tuple(notes),
        preamble=sheet.preamble,
    )


def _first_row_end(content: bytes) -> int:
    found = _FIRST_ROW.match(content)
    assert found is not None
    return found.end()


def _refuse_second_header(sheet: Sheet) -> None:
    end = _first_row_end(sheet.content)
    again = sheet.content.find(b"\n%b\n" % sheet.content[:end].lstrip(b"\n"), end)
    if again >= 0:
        line = sheet.content.count(b"\n", 0, again + 1)
        raise Ambiguity(
            f"{sheet.where}, line {line:,} repeats the header.",
            [Choice({"header": True}, "if it is an edge")],
            fix="Remove it.",
        )


def _refuse_second_titles(sheet: Sheet) -> None:
    """Another row without a number, above two or more columns of nothing else."""
    second, below = sheet.sample[1], sheet.sample[2:]
    places = numeric_places(below, min(map(len, sheet.sample[1:])))
    cells = [second[place] for place in places]
    has_numbers = all(is_number(row[place]) for row in below[:1] for place in places)
    is_text = any(map(is_word, cells)) and not any(map(is_number, cells))
    if len(places) > 1 and has_numbers and is_text and not sheet.has_twice(second[places[0]]):
        raise InputError(
            f"{sheet.where}, line {sheet.line_of(1):,} is a second row of titles. Keep only one "
            "row above the data."
        )


class _Body:
    """The rows below the header, parsed by pandas."""

    def __init__(self, sheet: Sheet, titles: list[str] | None) -> None:
        self.sheet = sheet
        self.titles = titles
        self.start = 0 if titles is None else _first_row_end(sheet.content)
        self.sample = sheet.sample[titles is not None :]
        self.width = max(map(len, [*self.sample, titles or []]))
        self.text = {
            column
            for row in self.sample[:5]
            for column, cell in enumerate(row)
            if cell[:1] and not cell.replace(".", "", 1).isdecimal() and is_word(cell)
        }
        if titles and names_rows(titles[0]):
            self.text.add(0)
        refuse_unreadable(self._parsed_bytes(), sheet.where)
        self.typed = cache(self._typed)
        self.cells = self._parse()
        if titles:
            titles.extend([""] * (self.width - len(titles)))

    def is_empty(self, column: int) -> bool:
        if any(column < len(row) and row[column] for row in self.sample):
            return False
        return bool(self.cells[column].isna().all()) and not any(self.typed(column))

    def _parsed_bytes(self) -> float:
        content, separator = self.sheet.content, self.sheet.separator
        lines = content.count(b"\n")
        marks = b" \t" if separator == WHITESPACE else separator.encode()
        # The first count is too high where lines are blank, and the second where cells are padded.
        cells = min(lines * self.width, lines + sum(map(content.count, marks)))
        return 20 * cells + (40 * cells + len(content)) * len(self.text) / self.width

    def _parse(self) -> pd.DataFrame:
        checked = len({len(row) for row in self.sheet.sample}) > 1
        if checked:
            self._check_widths()
        try:
            cells = self._read_all()
        except pd.errors.ParserError:
            self._check_widths()
            cells = self._read_all()
            checked = True
        # pandas fills short rows with gaps, which can only show in the last column.
        last = cells[self.width - 1]
        if not checked and (
            last.isna().any() or (last.dtype == object and not all(last.to_numpy()))
        ):
            self._check_widths()
        return cells

    def _read_all(self) -> pd.DataFrame:
        gaps: Any = MISSING
        if self.text:
            gaps = {column: MISSING for column in range(self.width) if column not in self.text}
        cells = self._read(dtype=dict.fromkeys(self.text, object), na_values=gaps)
        # Text further down leaves a column with some cells converted and some not.
        for column, dtype in enumerate(cells.dtypes):
            if dtype.kind not in "iuf" and column not in self.text:
                self.text.add(column)
                mixed = [c for c in range(column, self.width) if cells[c].dtype.kind not in "iuf"]
                self.text.update(mixed)
                cells[mixed] = self._read_text(mixed)
        return cells

    def _read_text(self, columns: Sequence[int]) -> pd.DataFrame:
        return self._read(dtype=object, na_filter=False, usecols=columns)

    def _read(self, **options: Any) -> pd.DataFrame:
        stream = io.BytesIO(self.sheet.content)
        stream.seek(self.start)
        separator = self.sheet.separator
        with silenced(pd.errors.DtypeWarning):
            found: pd.DataFrame = pd.read_csv(
                stream,
                sep=r"\s+" if separator == WHITESPACE else separator,
                header=None,
                names=range(self.width),
                index_col=False,
                decimal=self.sheet.decimal,
                skipinitialspace=True,
                keep_default_na=False,
                **_EXACT_FLOATS,
                **options,
            )
        return found

    @cached_property
    def _has_plain_integers(self) -> bool:
        return b"+" not in self.sheet.content and not _LEADING_ZERO.search(self.sheet.content)

    def _typed(self, column: int) -> NDArray[Any]:
        cells = self.cells[column]
        if column in self.text:
            return cells.to_numpy(object)
        if cells.dtype.kind == "i" and self._has_plain_integers:
            return cells.to_numpy()
        return self._read_text([column])[column].to_numpy(object)

    def _check_widths(self) -> None:
        """Refuse a ragged row, and make room for trailing separators."""
        if self.titles:
            expected = max(extent(self.titles), min(len(self.titles), *map(len, self.sample)))
        else:
            expected = Counter(map(len, self.sample)).most_common(1)[0][0]
        needed = min(expected, max(map(extent, [*self.sample, self.titles or []])))
        rows = self.sheet.rows()
        if self.titles:
            next(rows)
        widest = 0
        for line, row in rows:
            widest = max(widest, len(row))
            if len(row) < needed or (len(row) > expected and extent(row) > expected):
                others = "the header has" if self.titles else "other rows have"
                fault = f"has {counted(len(row), 'cell')} where {others} {expected:,}"
                raise self.sheet.uneven(line, fault)
        self.width = widest
