"""How a text file separates its cells and marks its decimals."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from geomlens.io.tables.cells import is_damaged_number, is_integer, is_number

WHITESPACE = " "
# In order of preference: where a comma and a semicolon both fit, the commas are decimal marks.
_SEPARATORS = "\t;,|"
_SEPARATORS_OF_FORMAT = {"csv": ";,", "tsv": "\t", "text": "", "phylip": ""}
_CELLS_TO_JUDGE = 40
_CHARACTERS_TO_JUDGE = 2000
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_ENDS_IN_NUMBERS = re.compile(r" (-?\d+[.,]\d+|\d+ +\d+)$")
_DECIMAL_COMMA = re.compile(rb",(?:(?<=\d,)(?:\d{1,2}|\d{4,})|(?<=\D0,)\d+)(?![\d,.])")


def split_lines(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    """The cells of each row. A quoted cell may go on over several lines."""
    if separator == WHITESPACE:
        lines = (line.replace("\t", " ").strip(" \n") for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def split(line: str, separator: str) -> list[str]:
    """The cells of one line, without the spaces around them."""
    return list(map(str.strip, next(split_lines([line], separator), [])))


def find_separator(lines: Sequence[str], format: str | None, suffix: str) -> str:
    """Of the separators that split most lines and that nothing rules out, the best.

    That is the one which leaves most numbers whole, and then makes most rows equally wide.
    """
    starts = [line[:_CHARACTERS_TO_JUDGE] for line in lines]
    marks = _SEPARATORS if format is None else _SEPARATORS_OF_FORMAT[format]
    splits = {mark: [split(line, mark) for line in starts] for mark in marks}
    fitting = [s for s, rows in splits.items() if 2 * sum(len(r) > 1 for r in rows) >= len(rows)]
    if not fitting:
        return marks[-1] if format and marks else WHITESPACE
    fitting = [s for s in fitting if not _leaves_a_mark(splits[s])] or fitting
    if format is None and suffix not in (".csv", ".tsv"):
        spaced = [split(line, WHITESPACE) for line in starts[1:] or starts]
        fitting = [s for s in fitting if not _is_within_cells(s, splits[s][-len(spaced) :], spaced)]

    def merit(separator: str) -> tuple[int, int, bool]:
        rows = splits[separator]
        cells = (cell for row in rows for cell in row[:_CELLS_TO_JUDGE])
        numbers = sum(is_number(cell) or is_damaged_number(cell) for cell in cells)
        even = max(Counter(len(row) for row in rows if len(row) > 1).values())
        return numbers, even, separator == "," and suffix == ".csv" and not numbers

    return max(fitting, key=merit, default=WHITESPACE)


def _leaves_a_mark(rows: list[list[str]]) -> bool:
    """Whether every row starts with a name that ends in another separator."""
    return all(row[1:] and row[0].endswith((",", ";")) for row in rows)


def _is_within_cells(mark: str, rows: list[list[str]], spaced: list[list[str]]) -> bool:
    """Whether spaces separate the cells, and the mark is padding, a decimal comma or in a name."""
    if mark == "\t":
        holds_several = (" " in c and all(map(is_number, c.split())) for row in rows for c in row)
        widths = {len(row) - (not row[-1]) for row in rows if row}
        return any(holds_several) or len(set(map(len, spaced))) == 1 < len(widths)
    if any(len(row) < 2 for row in spaced):
        return False
    marked = [cell for row in spaced for cell in row if mark in cell]
    if any(cell.endswith(mark) for cell in marked):
        return False
    ends_in_numbers = all(row and _ENDS_IN_NUMBERS.search(row[-1]) for row in rows)
    is_even = len(set(map(len, spaced))) == 1
    parts_none = not any(is_number(cell) for row in rows for cell in row[1:_CELLS_TO_JUDGE])
    return all(map(is_number, marked)) or (is_even and ends_in_numbers and parts_none)


def find_decimal(rows: Sequence[Sequence[str]], content: bytes, separator: str) -> str:
    """A comma where some number proves it, and otherwise a point.

    1,234 proves nothing. It stays text, and is refused where a number is needed.
    """
    numbers = [cell for row in rows for cell in row[:_CELLS_TO_JUDGE] if is_number(cell)]
    telling = {cell for cell in numbers if not _THOUSANDS.fullmatch(cell)}
    commas, points = (sum(mark in cell for cell in telling) for mark in ",.")
    if commas or points or separator == ",":
        return "," if commas > points else "."
    if separator == ";" and _points_may_group(rows):
        return ","
    has_points = any("." in cell for cell in numbers)
    return "," if not has_points and _DECIMAL_COMMA.search(content) else "."


def _points_may_group(rows: Sequence[Sequence[str]]) -> bool:
    """Whether a column mixes the likes of 1.167 and 437, as grouped whole numbers do."""
    return any(
        any("." in cell and _THOUSANDS.fullmatch(cell) for cell in column)
        and any(is_integer(cell) and len(cell) in (2, 3) for cell in column)
        for column in zip(*rows, strict=False)
    )
