"""The rows of a matrix, parsed a few at a time, so that neither its text nor its cells are kept."""

import re
from collections import deque
from collections.abc import Callable, Hashable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import NamedTuple

import numpy as np

from geomlens.core.arrays import Floats
from geomlens.core.errors import InputError
from geomlens.io.arrow import POOL, arrow, compute
from geomlens.io.tables.cells import MISSING, name_in_cell, to_number
from geomlens.io.tables.dialect import WHITESPACE, split
from geomlens.io.tables.sheet import Sheet
from geomlens.runtime.run import Run

# Below this many bytes, a call to Arrow takes longer than the parsing.
_LEAST_IN_BULK = 2000
_FIRST_CELL = rb'[ ]*+("(?:[^"]++|"")*+" *+|[^%b]*+)[%b]?'
# Long lines are parsed in batches on other threads, of which more would only wait for the disk.
_BATCH_BYTES = 2**21
_BATCH_LINES = 64
_MOST_THREADS = 4


class Line(NamedTuple):
    """`parsed` gives its name and its numbers, or raises what is wrong with them."""

    number: int
    text: bytes
    parsed: Callable[[], tuple[Hashable, Floats]]


def lines_of(
    sheet: Sheet, skipped: int, named: Callable[[bytes], tuple[Hashable, bytes]]
) -> Iterator[Line]:
    """The lines after the `skipped` ones. `named` splits the name off a line."""

    def parse(number: int, text: bytes) -> tuple[Hashable, Floats]:
        name, cells = named(text)
        return name, numbers_in(cells, sheet, number)

    def parse_all(batch: list[tuple[int, bytes]]) -> list[Line]:
        names, texts = zip(*(named(text) for _, text in batch), strict=True)
        rows = _in_bulk(texts, sheet)
        if rows is None:
            return one_by_one(batch)
        found = zip(batch, zip(names, rows, strict=True), strict=True)
        return [Line(*line, partial(_as_is, *row)) for line, row in found]

    def one_by_one(batch: list[tuple[int, bytes]]) -> list[Line]:
        return [Line(*line, partial(parse, *line)) for line in batch]

    threads = min(Run().threads, _MOST_THREADS)
    waiting: deque[Callable[[], list[Line]]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for batch in _batches(islice(sheet.lines(), skipped, None)):
            if len(batch[0][1]) <= _LEAST_IN_BULK:
                waiting.append(partial(one_by_one, batch))
            else:
                waiting.append(
                    pool.submit(parse_all, batch).result
                    if threads > 1
                    else partial(parse_all, batch)
                )
            if len(waiting) > threads:
                yield from waiting.popleft()()
        for lines in waiting:
            yield from lines()


def _as_is(name: Hashable, values: Floats) -> tuple[Hashable, Floats]:
    return name, values


def _batches(lines: Iterator[tuple[int, bytes]]) -> Iterator[list[tuple[int, bytes]]]:
    for first in lines:
        yield [first, *islice(lines, min(_BATCH_BYTES // (len(first[1]) + 1), _BATCH_LINES))]


def name_and_rest(text: bytes, separator: str) -> tuple[str, bytes]:
    marks = b" \t" if separator == WHITESPACE else re.escape(separator.encode())
    text = text.lstrip() if separator == WHITESPACE else text
    found = re.match(_FIRST_CELL % (marks, marks), text)
    assert found is not None
    cells = split(found[1].decode(errors="replace"), separator)
    return name_in_cell(cells[0] if cells else ""), text[found.end() :]


def numbers_in(text: bytes, sheet: Sheet, line: int) -> Floats:
    """The cells of a line up to the last that is filled, with NaN for gaps."""
    if len(text) > _LEAST_IN_BULK and (rows := _in_bulk([text], sheet)):
        return rows[0]
    text = text.rstrip(b" \t" + sheet.separator.encode())
    cells = split(text.decode(errors="replace"), sheet.separator)
    return numbers_of(cells, f"{sheet.where}, line {line:,}", decimal=sheet.decimal)


def numbers_of(cells: Sequence[str], where: str, gap: str = "?", decimal: str = ".") -> Floats:
    # After a gap or a typo, the slow way tells which it is.
    with suppress(ValueError):
        if decimal == "." and gap not in cells and "_" not in "".join(cells):
            return np.array(cells, np.float64)
    try:
        return np.array([np.nan if cell == gap else to_number(cell, decimal) for cell in cells])
    except ValueError as error:
        raise InputError(f"{where}: {error}") from None


def _in_bulk(texts: Sequence[bytes], sheet: Sheet) -> list[Floats] | None:
    """None if a cell is no plain number. Arrow is several times as fast as NumPy and pandas."""
    if sheet.decimal == ",":
        if any(b"." in text for text in texts):
            return None
        texts = [text.replace(b",", b".") for text in texts]
    padding = b" \t" if sheet.separator == WHITESPACE else b" "
    texts = [text.lstrip(padding).rstrip(b" \t" + sheet.separator.encode()) for text in texts]
    if not all(texts):
        return None
    lines = arrow.array(texts, arrow.binary(), **POOL).view(arrow.string())
    if sheet.separator == WHITESPACE:
        rows = compute.ascii_split_whitespace(lines, **POOL)
    else:
        rows = compute.split_pattern(lines, sheet.separator, **POOL)
    try:
        values = rows.values.cast(arrow.float64(), **POOL)
    except ValueError:
        cells = compute.ascii_trim(rows.values, ' "', **POOL)
        is_gap = compute.is_in(cells, arrow.array(sorted(MISSING), **POOL), **POOL)
        try:
            values = compute.if_else(is_gap, "nan", cells, **POOL).cast(arrow.float64(), **POOL)
        except ValueError:
            return None
    return np.split(np.asarray(values), np.asarray(rows.offsets)[1:-1])
