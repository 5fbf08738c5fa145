"""PHYLIP distance matrices: a count, then named rows that may wrap over several lines.

scikit-bio reads neither wrapped rows nor upper triangles, and refuses any asymmetry.
"""

import io
import re
from collections import Counter
from collections.abc import Hashable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import NamedTuple, TextIO

import numpy as np

from geomlens.core.arrays import Floats
from geomlens.core.data import Data, Distances
from geomlens.core.errors import InputError, warned
from geomlens.core.options import option, reading_option
from geomlens.core.wording import counted
from geomlens.io.formats.frames import as_distances
from geomlens.io.formats.matrices.triangular import is_staircase, numbers_in, square_of_rows
from geomlens.io.interpret.options import Options
from geomlens.io.interpret.square import Square
from geomlens.io.output.atomic import Outputs
from geomlens.io.tables.cells import is_number, is_word, is_zero, name_in_cell, shown
from geomlens.io.tables.dialect import WHITESPACE
from geomlens.io.tables.sheet import Rows, Sheet, extent
from geomlens.runtime.limits import refuse_large_matrix

#: Endings that say PHYLIP. Other matrices also end in .dist.
SUFFIXES = (".phy", ".phylip")
_NAME_WIDTH = 10
_SPACED = re.compile(rb"\s*\d+ *\n\s*(?:\S+ *\n\s*)?[^\s\"]*[^\s,;|\"](?: +-?[\d.][\d.eE+-]*)+ *\n")
_INDENTED = re.compile(rb"(\n+) *\t\s*(?=\d+ *\n[^\t\n]+\n)")
_STRICTLY_UNFIT = re.compile(r"[^!-~]|[()\[\]:;,]")
_UNFIT = re.compile(r"""[\s"]|^[#%',;|]""")


class _Line(NamedTuple):
    """`head` is a row's name, or the first number of a line that goes on with a row."""

    number: int
    head: str
    values: Floats


def without_indent(content: bytes) -> bytes:
    """`mash triangle` puts a tab before the count, which would pass for an empty cell."""
    found = _INDENTED.match(content)
    return content if found is None else found[1] + content[found.end() :]


def with_gaps(square: Square, options: Options) -> Square:
    """PHYLIP's programs write -1 for a distance that is too large to estimate."""
    unknown = square.matrix == -1
    if options.weights is not None or options.purpose == "scores" or not unknown.any():
        return square
    square.matrix[unknown] = np.nan
    first = square.entry(*divmod(int(unknown.argmax()), len(unknown)))
    note = (
        "Took -1 as unknown, as PHYLIP means it, in "
        f"{counted(int(np.triu(unknown | unknown.T).sum()), 'pair')}, the first in {first}; give "
        f"{reading_option('weights', 'length')} to keep it as a number."
    )
    return replace(square, notes=(*square.notes, warned(note)))


def is_spaced(content: bytes) -> bool:
    """Whether a count stands above a name and numbers with only spaces between them."""
    return _SPACED.match(content) is not None and b"\t" not in content


def is_phylip(rows: Rows) -> bool:
    """Whether a lone count stands above wider rows, other than as the tip of a bare triangle."""
    if extent(rows[0]) != 1 or not rows[0][0].isdecimal() or max(map(extent, rows)) == 1:
        return False
    return is_word(rows[1][0]) or not is_staircase([row[: extent(row)] for row in rows])


def parse_phylip(sheet: Sheet) -> Square:
    """Names end at the first separator or, if the rows then do not fit, after ten characters."""
    first, *body = sheet.sample
    if extent(first) != 1 or not first[0].isdecimal() or len(first[0]) > 18:
        raise InputError(
            f"{sheet.where} does not start with the number of points alone, as a PHYLIP distance "
            f"matrix does. Add it, or choose another format with {reading_option('format')}. "
            "Alignments are not read."
        )
    size = int(first[0])
    fix = f"Correct the count at the top of {sheet.where}, or use fewer points."
    refuse_large_matrix(size, fix, entry_bytes=21)
    if body and all(len(row) == size and is_number(row[0]) for row in body):
        _check_count(sheet, size, sum(1 for _ in sheet.rows()) - 1)
        rows = islice(sheet.rows(), 1, None)
        values = {line: numbers_in(row[: extent(row)], sheet, line) for line, row in rows}
        return square_of_rows(list(values.values()), list(values), None, None, sheet)
    # A name that fills its ten columns may run into the zero of the diagonal.
    tail = body[0][0][_NAME_WIDTH:] if body else ""
    if "." in tail and is_zero(tail) and (square := _with_fixed_names(sheet, size)):
        return square
    try:
        split = _from_lines(list(_split_lines(sheet)), size, sheet)
    except InputError:
        if square := _with_fixed_names(sheet, size):
            return square
        raise
    # Names that end in a number can make a triangle's rows fit, with numbers on its diagonal.
    if np.nan_to_num(split.matrix.diagonal()).any():
        return _with_fixed_names(sheet, size) or split
    return split


def _with_fixed_names(sheet: Sheet, size: int) -> Square | None:
    if sheet.separator == WHITESPACE:
        with suppress(InputError):
            square = _from_lines(list(_fixed_lines(sheet)), size, sheet)
            if not np.nan_to_num(square.matrix.diagonal()).any():
                return square.noting(["Names were read from the first ten columns."])
    return None


def _split_lines(sheet: Sheet) -> Iterator[_Line]:
    rows = sheet.rows()
    next(rows)
    for line, row in rows:
        yield _Line(line, name_in_cell(row[0]), numbers_in(row[1 : extent(row)], sheet, line))


def _fixed_lines(sheet: Sheet) -> Iterator[_Line]:
    decoded = enumerate(map(bytes.decode, io.BytesIO(sheet.content)))
    lines = ((line, text) for line, text in decoded if text.strip())
    next(lines)
    for line, text in lines:
        if text[0].isspace():
            head, *cells = text.split()
        else:
            head, cells = text[:_NAME_WIDTH].strip(), text[_NAME_WIDTH:].split()
        yield _Line(line, head, numbers_in(cells, sheet, line))


def _from_lines(lines: list[_Line], size: int, sheet: Sheet) -> Square:
    if len(lines) > size > 0:
        rising = np.arange(size)
        layouts = (np.full(size, size), rising, rising + 1, size - rising, size - rising - 1)
        joined = (_unwrapped(lines, lengths.tolist(), sheet) for lengths in layouts)
        lines = next(filter(None, joined), lines)
    _check_count(sheet, size, len(lines))
    names: list[Hashable] = [line.head for line in lines]
    values, numbers = [line.values for line in lines], [line.number for line in lines]
    return square_of_rows(values, numbers, names, None, sheet)


def _unwrapped(lines: list[_Line], lengths: list[int], sheet: Sheet) -> list[_Line] | None:
    """The lines joined into rows of these lengths, if each row then starts on a new line."""
    rows, waiting = [], iter(lines)
    for length in lengths:
        if (start := next(waiting, None)) is None:
            return None
        parts, count = [start.values], len(start.values)
        while count < length and (line := next(waiting, None)) and not is_word(line.head):
            parts += [numbers_in([line.head], sheet, line.number), line.values]
            count += 1 + len(line.values)
        if count != length:
            return None
        rows.append(start._replace(values=np.concatenate(parts)))
    return None if next(waiting, None) else rows


def _check_count(sheet: Sheet, size: int, rows: int) -> None:
    if rows != size or not size:
        raise InputError(
            f"{sheet.where} starts with a lone count of {size:,}, as PHYLIP does, but has "
            f"{counted(rows, 'row')}, which do not join into a matrix of that size. Correct the "
            "rows or the count, or remove the count."
        )


def write_phylip(data: Data, path: Path, outputs: Outputs) -> None:
    distances = as_distances(data, path, outputs.notes)
    with outputs.open(path) as stream:
        outputs.notes += _render(distances, stream, outputs.strict_phylip)


def _render(distances: Distances, stream: TextIO, strict: bool) -> list[str]:
    """Write a square matrix, a row to a line, and return the notes to show."""
    given = [str(name) for name in distances.names]
    names = [_UNFIT.sub("_", name) for name in given]
    if strict:
        names = _shortened([_STRICTLY_UNFIT.sub("_", name) for name in names])
    if len(set(names) - {""}) < len(names):
        raise InputError(
            "The matrix cannot be written as PHYLIP: with underscores for spaces, a name is blank "
            "or repeated. Rename it, or write a .csv file."
        )
    stream.write(f"{len(names)}\n")
    for name, row in zip(names, distances.matrix, strict=True):
        cells = " ".join(map(repr, row.tolist())).replace("nan", "NA")
        stream.write(f"{name:<{_NAME_WIDTH}} {cells}\n")
    changed = [(old, name) for name, old in zip(names, given, strict=True) if name != old]
    notes = []
    if changed and strict:
        notes.append(
            f"Changed {counted(len(changed), 'name')} to fit strict PHYLIP, such as "
            f"{shown(changed[0][0])} to {shown(changed[0][1])}; the rows are in the input's order."
        )
    elif changed:
        notes.append(
            f"Put underscores in {counted(len(changed), 'name')} that PHYLIP cannot hold, such as "
            f"{shown(changed[0][1])}."
        )
    if long := [name for name in names if len(name.encode(errors="replace")) > _NAME_WIDTH]:
        notes.append(
            f"PHYLIP's own programs refuse names of over ten characters, such as {shown(long[0])}, "
            f"though most others take them; give {option('strict_phylip', True)} to shorten them."
        )
    return notes


def _shortened(names: list[str]) -> list[str]:
    """Ten characters each. Names that would then be equal end in their row's number."""
    counts = Counter(name[:_NAME_WIDTH] for name in names)
    marks = (
        "" if counts[name[:_NAME_WIDTH]] == 1 else f"~{row}" for row, name in enumerate(names, 1)
    )
    return [name[: _NAME_WIDTH - len(mark)] + mark for name, mark in zip(names, marks, strict=True)]
