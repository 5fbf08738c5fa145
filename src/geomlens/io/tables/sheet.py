"""Finding the table in a text file, among comments, titles and empty rows."""

import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice, pairwise
from typing import BinaryIO

from geomlens.core.errors import Ambiguity, Choice, InputError
from geomlens.core.wording import counted
from geomlens.io.raw.sizes import refuse_unreadable
from geomlens.io.tables.cells import (
    MISSING,
    SPREADSHEET_ERRORS,
    first_lines,
    is_integer,
    is_number,
    is_word,
    is_zero,
    shown,
)
from geomlens.io.tables.dialect import WHITESPACE, find_decimal, find_separator, split, split_lines
from geomlens.io.tables.end_titles import edge_ends
from geomlens.io.tables.titles import names_rows
from geomlens.io.tables.unit_rows import is_units_row

SAMPLE_ROWS = 30
_MOST_TITLE_ROWS = 10
_CELLS_TO_JUDGE = 200
# Each pattern starts with a literal newline, which lets a search skip ahead quickly.
_FILLED_LINE = re.compile(rb"\n(?![ \t,;|]*\n)([^\n]+)")
_PLAIN_LINE = re.compile(rb"\n(?![ \t,;|]*\n| *[#%])([^\n]+)")
_MARKED_LINE = re.compile(rb"\n( *[#%][^\n]*)")
_EMPTY_ROW = re.compile(rb'\n(?:[ \t,;|]|"")++(?=\n)')
_NO_ROW = re.compile(rb'(?:[\s,;|]|"")*+\Z| *[#%]+\s')
_PREAMBLE = re.compile(rb"(\n+[#%][^\n]*)+")
_PREAMBLE_BYTES = 100_000
_PROSE = re.compile(r" *[#%]+( |$)")
_EVEN_ROWS = "A table has as many cells in every row, and quotes around any that holds a separator."

Rows = Sequence[Sequence[str]]


@dataclass(frozen=True, kw_only=True)
class Sheet:
    """Text in which only the table is left. Other lines are blank, so line numbers hold.

    `preamble` is the comments above it. Of a long matrix, `content` is only the start, and the
    `rest` is in a stream from some place on.
    """

    where: str
    content: bytes
    separator: str
    notes: tuple[str, ...]
    preamble: str
    rest: tuple[BinaryIO, int] | None = None

    @cached_property
    def sample(self) -> Rows:
        rows = split_lines(map(bytes.decode, io.BytesIO(self.content)), self.separator)
        return [list(map(str.strip, row)) for row in islice(filter(None, rows), SAMPLE_ROWS)]

    @cached_property
    def decimal(self) -> str:
        return find_decimal(self.sample, self.content, self.separator)

    def lines(self) -> Iterator[tuple[int, bytes]]:
        """Every line of the table with its number, the `rest` included."""
        held = enumerate(io.BytesIO(self.content))
        yield from ((at, text[:-1]) for at, text in held if text != b"\n")
        if self.rest:
            stream, start = self.rest
            stream.seek(start)
            for at, text in enumerate(stream, self.content.count(b"\n")):
                if not _NO_ROW.match(text):
                    yield at, text.rstrip(b"\r\n")

    def has_rows(self, counts: Sequence[str], below: int) -> bool:
        """Whether one of these cells is the number of rows after the first `below`."""
        most = self.content.count(b"\n")
        sizes = [int(cell) for cell in counts if cell.isdecimal() and len(cell) < 19]
        near = [size for size in sizes if most / 3 - 50 < size < most]
        return bool(near) and sum(1 for _ in self.lines()) - below in near

    def without_top(self, count: int, note: str) -> "Sheet":
        content = _FILLED_LINE.sub(b"\n", self.content, count=count)
        return replace(self, content=content, notes=(*self.notes, note))

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        """Every row with the number of its last line. Too slow for the bulk of a long table."""
        number = 0

        def lines() -> Iterator[str]:
            nonlocal number
            for index, line in enumerate(io.BytesIO(self.content)):
                number = index
                yield line.decode()

        for row in split_lines(lines(), self.separator):
            if row:
                yield number, row

    def line_of(self, row: int) -> int:
        return next(islice(self.rows(), row, None))[0]

    def uneven(self, line: int, fault: str) -> Ambiguity:
        """The refusal of rows of different lengths, which may be nodes and their neighbors."""
        nodes = {row[0] for row in self.sample}
        later = {cell for row in self.sample for cell in row[1:]}
        names = (nodes | later) - {""}
        are_names = all(map(is_integer, names)) or not any(map(is_number, names))
        choices = []
        if are_names and nodes & later:
            choices.append(Choice({"format": "adjlist"}, "if each row is a node and its neighbors"))
        if choices and nodes.isdisjoint(row[1] for row in self.sample if row[1:]):
            choices.append(Choice({"format": "sif"}, "if a relation stands between them"))
        problem = f"{self.where}, line {line:,} {fault}."
        if len(set(map(extent, self.sample))) > 2:
            problem += f" It has no layout that geomlens knows. {first_lines((), self.sample)}"
        return Ambiguity(problem, choices, fix=_EVEN_ROWS)

    def has_twice(self, cell: str) -> bool:
        """Whether the text holds this whole cell more than once."""
        name = re.escape(cell.encode())
        ends = b"\n \t" if self.separator == WHITESPACE else b"\n" + self.separator.encode()
        padding = b'"' if self.separator == WHITESPACE else b'" '
        found = re.finditer(rb"%b(?=[%b]*[%b])" % (name, padding, re.escape(ends)), self.content)
        before = (self.content[max(each.start() - 80, 0) : each.start()] for each in found)
        whole = (text for text in before if text.rstrip(padding)[-1:] in ends)
        return len(list(islice(whole, 2))) == 2


def find_sheet(content: bytes, where: str, format: str | None, suffix: str) -> Sheet:
    """Settle the separator and the decimal mark, and blank the lines that are not the table."""
    # The first rows are split into cells several times, and any line may have to be blanked.
    top = sum(
        row.end() - row.start() for row in islice(_FILLED_LINE.finditer(content), SAMPLE_ROWS)
    )
    refuse_unreadable(15 * top + 60 * content.count(b"\n"), where)
    comments = _PREAMBLE.match(content[:_PREAMBLE_BYTES])
    notes = []
    content, empty = _EMPTY_ROW.subn(b"\n", content)
    if empty:
        notes.append(f"Skipped {counted(empty, 'empty row')}.")
    lines = _first_lines(_PLAIN_LINE, content) or [
        line for line in _first_lines(_FILLED_LINE, content) if not _PROSE.match(line)
    ]
    if not lines:
        raise InputError(
            f"{where} is empty, or holds only comments. Give an edge list, a distance matrix or "
            "a table of points."
        )
    separator = find_separator(lines[len(lines) // 3 :], format, suffix)
    content = _without_margin(content, separator, notes)
    lines = _first_lines(_PLAIN_LINE, content) or lines
    if b"#" in content or b"%" in content:
        body = [split(line, separator) for line in lines[len(lines) // 3 :]]
        content = _without_comments(content, separator, body, notes)
    rows = [split(line, separator) for line in _first_lines(_FILLED_LINE, content)]
    if not rows:
        raise InputError(f"{where} holds only comments. Remove the # or % before its data.")
    if titles := _count_titles(rows, separator):
        first = _first_lines(_FILLED_LINE, content)[0].strip(f" {separator}")
        notes.append(f"Skipped {counted(titles, 'line')} above the table, from {shown(first)}.")
        content = _FILLED_LINE.sub(b"\n", content, count=titles)
        content = _without_margin(content, separator, notes)
        rows = [split(line, separator) for line in _first_lines(_FILLED_LINE, content)]
    if is_units_row(rows):
        units = list(islice(_FILLED_LINE.finditer(content), 2))[1]
        notes.append(f"Skipped the row of units or dashes, {shown(units[1].decode())}.")
        content = content[: units.start(1)] + content[units.end() :]
    preamble = comments[0].decode(errors="replace").strip() if comments else ""
    return Sheet(
        where=where, content=content, separator=separator, notes=tuple(notes), preamble=preamble
    )


def extent(row: Sequence[str]) -> int:
    """The number of cells up to the last one that is filled."""
    return next((place for place in range(len(row), 0, -1) if row[place - 1].strip()), 0)


def _first_lines(pattern: re.Pattern[bytes], content: bytes) -> list[str]:
    return [found[1].decode() for found in islice(pattern.finditer(content), SAMPLE_ROWS)]


def _without_margin(content: bytes, separator: str, notes: list[str]) -> bytes:
    """Drop the empty columns to the left of the table, which would pass for a blank corner."""
    lines = _first_lines(_FILLED_LINE, content)
    width = min((len(line) - len(line.lstrip(separator)) for line in lines), default=0)
    margin = separator.encode() * width
    if (
        separator == WHITESPACE
        or not width
        or len(lines) < 2
        or re.search(rb"\n(?!\n|\Z|%b)" % re.escape(margin), content)
    ):
        return content
    notes.append(f"Skipped {counted(width, 'empty column')}.")
    return content.replace(b"\n" + margin, b"\n")


def _without_comments(content: bytes, separator: str, body: Rows, notes: list[str]) -> bytes:
    """Blank the lines that start with # or % and do not have the shape of the `body` rows."""
    widths = {len(row) for row in body} | {extent(row) for row in body}
    numeric = [
        place
        for place, column in enumerate(zip(*body, strict=False))
        if all(map(is_number, column)) and (place > 1 or len(column) > 1)
    ]
    first_plain = _PLAIN_LINE.search(content)
    top = first_plain.start() if first_plain else 0
    plain_header = first_plain and edge_ends(split(first_plain[1].decode(), separator))
    comments = kept = 0

    def is_data(line: str, start: int, end: int) -> bool:
        if _PROSE.match(line) or (start < top and plain_header):
            return False
        row = split(line, separator)
        if row[0] in SPREADSHEET_ERRORS:
            return True
        if len(row) not in widths or (separator == WHITESPACE and not row[0].strip("#%")):
            return False
        if all(is_number(row[place]) or row[place] in MISSING for place in numeric):
            return True
        is_last_on_top = end <= top and not content[end:top].strip()
        titles = (row[place].lstrip("#%") for place in numeric)
        return is_last_on_top and (names_rows(row[0]) or all(map(is_word, titles)))

    def keep_or_blank(found: re.Match[bytes]) -> bytes:
        nonlocal comments, kept
        if is_data(found[1].decode(), *found.span()):
            kept += found.start() > top
            return found[0]
        comments += 1
        return b"\n"

    content = _MARKED_LINE.sub(keep_or_blank, content)
    if comments:
        notes.append(f"Skipped {counted(comments, 'comment line')}.")
    if kept:
        notes.append(f"Read {counted(kept, 'line')} starting with # or % as data, by their shape.")
    return content


def _count_titles(rows: Rows, separator: str) -> int:
    """How many leading rows are text above the table."""
    width = max(map(extent, rows[len(rows) // 2 :]))
    count = _header_below_titles(rows, width)
    if count is None:
        count = 0
        while count < len(rows) - 1 and _is_prose(rows[count:], width, separator):
            count += 1
    # A row of about the right width that names a node is a damaged edge, and not a title.
    nodes = {cell for row in rows[count:] for cell in row[:2] if is_word(cell)}
    damaged = (abs(extent(row) - width) <= 1 and nodes & set(row[:2]) for row in rows[:count])
    return 0 if any(damaged) else count


def _header_below_titles(rows: Rows, width: int) -> int | None:
    """The place of a clear header that has nothing but text above it."""
    filled = [[cell for cell in row if cell] for row in rows[: _MOST_TITLE_ROWS + 1]]
    for place, (row, below) in enumerate(pairwise(filled)):
        if _titles_edges(row, width):
            return place
        if not row or not is_word(row[0]):
            return None
        if not _titles_edges(below, width):
            is_wide = len(row) >= max(width - 1, 2)
            if is_wide and all(map(is_word, row[:_CELLS_TO_JUDGE])) and any(map(is_number, below)):
                return place
            if len(row) == width:
                return None
    return None


def _titles_edges(row: Sequence[str], width: int) -> bool:
    ends = edge_ends(row) if width - 1 <= len(row) <= width + 1 else None
    return ends is not None and ends.sure


def _is_prose(rows: Rows, width: int, separator: str) -> bool:
    row, below = rows[0], rows[1]
    if not is_word(row[0]) or width == 1:
        return False
    if extent(row) == 1:
        starts_triangle = extent(below) == 2 and is_number(below[1]) and not is_zero(below[1])
        return not (starts_triangle and len(rows) > 2 and extent(rows[2]) == 3)
    mostly_words = 2 * sum(map(is_word, row)) > len(row)
    is_even = len({len(other) for other in rows[len(rows) // 2 :]}) == 1
    return separator == WHITESPACE and mostly_words and is_even and not 0 <= width - len(row) <= 1
