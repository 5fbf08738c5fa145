"""The rows of a matrix, parsed one at a time, so that neither its text nor its cells are kept."""

import re
from collections import deque
from collections.abc import Callable, Hashable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from importlib import import_module
from itertools import islice
from typing import NamedTuple

import numpy as np

from geomlens.core.arrays import Floats
from geomlens.core.errors import InputError
from geomlens.io.tables.cells import MISSING, name_in_cell, to_number
from geomlens.io.tables.dialect import WHITESPACE, split
from geomlens.io.tables.sheet import Sheet
from geomlens.runtime.run import Run

# Below this many bytes, a call to Arrow takes longer than the parsing.
_LEAST_IN_BULK = 2000
_FIRST_CELL = rb'[ ]*+("(?:[^"]++|"")*+" *+|[^%b]*+)[%b]?'
# Lines this long are parsed on other threads, of which more would only wait for the disk.
_LEAST_AHEAD = 20_000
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

    threads = min(Run().threads, _MOST_THREADS)
    waiting: deque[Line] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for number, text in islice(sheet.lines(), skipped, None):
            parsed: Callable[[], tuple[Hashable, Floats]] = partial(parse, number, text)
            if len(text) > _LEAST_AHEAD and threads > 1:
                parsed = pool.submit(parsed).result
            waiting.append(Line(number, text, parsed))
            if len(waiting) > 4 * threads:
                yield waiting.popleft()
        yield from waiting


def name_and_rest(text: bytes, separator: str) -> tuple[str, bytes]:
    marks = b" \t" if separator == WHITESPACE else re.escape(separator.encode())
    text = text.lstrip() if separator == WHITESPACE else text
    found = re.match(_FIRST_CELL % (marks, marks), text)
    assert found is not None
    cells = split(found[1].decode(errors="replace"), separator)
    return name_in_cell(cells[0] if cells else ""), text[found.end() :]


def numbers_in(text: bytes, sheet: Sheet, line: int) -> Floats:
    """The cells of a line up to the last that is filled, with NaN for gaps."""
    text = text.rstrip(b" \t" + sheet.separator.encode())
    if len(text) > _LEAST_IN_BULK and (sheet.decimal == "." or b"." not in text):
        with suppress(ValueError):
            plain = text if sheet.decimal == "." else text.replace(b",", b".")
            return _in_bulk(plain, sheet.separator)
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


def _in_bulk(text: bytes, separator: str) -> Floats:
    """Arrow rounds correctly, and is several times as fast as NumPy and pandas."""
    arrow, compute = import_module("pyarrow"), import_module("pyarrow.compute")
    # Arrow's own allocator reserves more addresses than a cap on memory may allow.
    pool = {"memory_pool": arrow.system_memory_pool()}
    is_spaced = separator == WHITESPACE
    line = arrow.array([text.lstrip() if is_spaced else text], arrow.binary(), **pool)
    line = line.view(arrow.string())
    if is_spaced:
        cells = compute.ascii_split_whitespace(line, **pool).values
    else:
        cells = compute.split_pattern(line, separator, **pool).values
    try:
        values = cells.cast(arrow.float64(), **pool)
    except ValueError:
        cells = compute.ascii_trim(cells, ' "', **pool)
        is_gap = compute.is_in(cells, arrow.array(sorted(MISSING), **pool), **pool)
        values = compute.if_else(is_gap, "nan", cells, **pool).cast(arrow.float64(), **pool)
    return np.asarray(values)
