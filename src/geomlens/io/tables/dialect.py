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
_DECIMAL_COMMA = re.compile(rb",(?:(?<=\d,)(?:\d{1,2}|\d{4,})|(?<=\D0,)\d+)(?![\d,.])")


def split_lines(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    """The cells of each row. A quoted cell may go on over several lines."""
    if separator == WHITESPACE:
        lines = (line.replace("\t", " ").strip(" \n") for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def split(line: str, separator: str) -> list[str]:
    """The cells of one line, without the spaces around them."""
    return [cell.strip() for cell in next(split_lines([line], separator), [])]


def find_separator(lines: Sequence[str], format: str | None, suffix: str) -> str:
    """The separator that splits most of these lines and leaves most numbers whole."""
    starts = [line[:_CHARACTERS_TO_JUDGE] for line in lines]
    splits = {
        separator: [split(line, separator) for line in starts]
        for separator in (_SEPARATORS if format is None else _SEPARATORS_OF_FORMAT[format])
    }
    fitting = [s for s, rows in splits.items() if 2 * sum(len(r) > 1 for r in rows) >= len(rows)]
    if not fitting:
        return next(reversed(splits)) if format and splits else WHITESPACE

    def merit(separator: str) -> tuple[int, int, bool]:
        rows = splits[separator]
        numbers = sum(_is_numeric(cell) for row in rows for cell in row[:_CELLS_TO_JUDGE])
        even = max(Counter(len(row) for row in rows if len(row) > 1).values())
        return numbers, even, separator == "," and suffix == ".csv" and not numbers

    best = max(fitting, key=merit)
    if format is None and suffix not in (".csv", ".tsv") and _spaces_separate(lines, best):
        return WHITESPACE
    return best


def _is_numeric(cell: str) -> bool:
    return is_number(cell) or is_damaged_number(cell)


def _spaces_separate(lines: Sequence[str], rival: str) -> bool:
    """Whether the rival separator only pads the columns, or is a decimal comma."""
    if rival not in "\t,":
        return False
    lines = lines[1:] or lines
    rows = [split(line, WHITESPACE) for line in lines]
    if rival == ",":
        with_comma = (cell for row in rows for cell in row if "," in cell)
        return any(len(row) > 1 for row in rows) and all(map(is_number, with_comma))
    tabbed = [split(line.rstrip(), rival) for line in lines]
    if any(" " in c and all(map(is_number, c.split())) for row in tabbed for c in row):
        return True
    return len({len(row) for row in rows}) == 1 < len({len(row) for row in tabbed})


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
