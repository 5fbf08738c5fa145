"""PHYLIP distance matrices: a count, then named rows that may wrap over several lines.

scikit-bio reads neither wrapped rows nor upper triangles, and refuses any asymmetry.
"""

import re
from collections import Counter
from collections.abc import Hashable, Iterator
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path
from typing import Literal, NamedTuple, TextIO

import numpy as np

from geomlens.core.data import Data, Distances, unknown_pairs
from geomlens.core.errors import Ambiguity, Choice, InputError, warned
from geomlens.core.options import option, reading_option
from geomlens.core.wording import counted
from geomlens.io.formats.frames import as_distances
from geomlens.io.formats.matrices.packed import Shape, row_spans
from geomlens.io.formats.matrices.triangular import is_staircase
from geomlens.io.interpret.options import TRIAL_POINTS, Options
from geomlens.io.interpret.square import Square, distinct_names
from geomlens.io.output.atomic import Outputs
from geomlens.io.tables.cells import is_number, is_word, is_zero, shown
from geomlens.io.tables.dialect import WHITESPACE
from geomlens.io.tables.number_rows import Line, lines_of, name_and_rest, numbers_in
from geomlens.io.tables.sheet import SAMPLE_ROWS, Rows, Sheet, extent
from geomlens.runtime.limits import refuse_large_matrix

#: Endings that say PHYLIP. Other matrices also end in .dist.
SUFFIXES = (".phy", ".phylip")
_NAME_WIDTH = 10
_SPACED = re.compile(rb"\s*\d+ *\n\s*(?:\S+ *\n\s*)?[^\s\"]*[^\s,;|\"](?: +-?[\d.][\d.eE+-]*)+ *\n")
_INDENTED = re.compile(rb"(\n+) *\t\s*(?=\d+ *\n[^\t\n]+\n)")
_STRICTLY_UNFIT = re.compile(r"[^!-~]|[()\[\]:;,]")
_UNFIT = re.compile(r"""[\s"]|^[#%',;|]""")


_SHAPES: tuple[tuple[Shape, bool], ...] = (
    ("full", True),
    ("lower", False),
    ("lower", True),
    ("upper", True),
    ("upper", False),
)


class _Layout(NamedTuple):
    """A row's name ends at a separator or after ten characters, or there is none."""

    names: Literal["split", "fixed", "none"]
    shape: Shape
    has_diagonal: bool


class _Misfit(Exception):
    """A layout is ruled out after so many rows, by this `fault`."""

    def __init__(self, rows: int, fault: InputError) -> None:
        self.rows = rows
        self.fault = fault


def without_indent(content: bytes) -> bytes:
    """`mash triangle` puts a tab before the count, which would pass for an empty cell."""
    found = _INDENTED.match(content)
    return content if found is None else found[1] + content[found.end() :]


def is_spaced(content: bytes) -> bool:
    """Whether a count stands above a name and numbers with only spaces between them."""
    return _SPACED.match(content) is not None and b"\t" not in content


def is_phylip(rows: Rows) -> bool:
    """Whether a lone count stands above wider rows, other than as the tip of a bare triangle."""
    if extent(rows[0]) != 1 or not rows[0][0].isdecimal() or max(map(extent, rows)) == 1:
        return False
    return is_word(rows[1][0]) or not is_staircase([row[: extent(row)] for row in rows])


def parse_phylip(sheet: Sheet, options: Options) -> Square:
    """Try each layout, most of which the first rows rule out. The furthest names the fault."""
    first, *body = sheet.sample
    if extent(first) != 1 or not first[0].isdecimal() or len(first[0]) > 18 or not body:
        raise Ambiguity(
            f"{sheet.where} does not start with the number of points alone above their rows, as a "
            "PHYLIP distance matrix does.",
            [Choice({"format": "text"}, "if it is a table")] * (extent(first) > 2),
            fix="Alignments are not read.",
        )
    size = int(first[0])
    fix = f"Correct the count at the top of {sheet.where}, or use fewer points."
    refuse_large_matrix(size, fix, entry_bytes=9)
    taken = size
    if options.trial and size > 3 * TRIAL_POINTS and options.trial.cuts():
        taken = TRIAL_POINTS
    misfits: list[_Misfit] = []
    doubtful = None
    for layout in _layouts(sheet, size):
        try:
            square = _in_layout(sheet, size, layout, taken)
        except _Misfit as misfit:
            misfits.append(_Misfit(misfit.rows, InputError(str(misfit.fault))))
            continue
        # Names that end in a number can make a triangle's rows fit, with those on its diagonal.
        if layout.shape == "full" or not np.ptp(np.nan_to_num(square.matrix.diagonal())):
            return _with_gaps(square, options)
        doubtful = doubtful or square
    if doubtful:
        return _with_gaps(doubtful, options)
    raise max(misfits, key=lambda misfit: misfit.rows).fault


def _layouts(sheet: Sheet, size: int) -> Iterator[_Layout]:
    body = sheet.sample[1:]
    if all(extent(row) == size and is_number(row[0]) for row in body):
        yield _Layout("none", "full", True)
        return
    ways: list[Literal["split", "fixed"]] = ["split"]
    if sheet.separator == WHITESPACE:
        # A name that fills its ten columns may run into the zero of the diagonal.
        tail = body[0][0][_NAME_WIDTH:]
        ways.insert(0 if "." in tail and is_zero(tail) else 1, "fixed")
    for names, (shape, has_diagonal) in product(ways, _SHAPES):
        yield _Layout(names, shape, has_diagonal)


def _in_layout(sheet: Sheet, size: int, layout: _Layout, taken: int) -> Square:
    """The first `taken` points. Each row starts on a new line, and may go on over several."""
    lines = lines_of(sheet, 1, partial(_named, layout, sheet))
    matrix = np.empty((taken, taken))
    names: list[Hashable] = []
    spans = row_spans(size, layout.shape, layout.has_diagonal)
    try:
        for row, (span, (line, _, parsed)) in enumerate(zip(spans[:taken], lines, strict=False)):
            name, values = parsed()
            if len(values) < len(span):
                rest = _wrapped(lines, len(span) - len(values), sheet)
                values = np.append(values, numbers_in(rest, sheet, line))
            if len(values) != len(span):
                raise InputError(
                    f"{sheet.where}, line {line:,} has {counted(len(values), 'number')}, which "
                    f"fits neither a square nor a triangle of the {size:,} points that its first "
                    "line counts. Correct the row or the count."
                )
            matrix[row, : span.start] = matrix[row, span.stop :] = np.nan
            matrix[row, span.start : span.stop] = values[: max(taken - span.start, 0)]
            names.append(row if layout.names == "none" else name)
    except InputError as fault:
        # Where rows are missing as well, the count is the likelier fault.
        if len(sheet.sample) > min(size, SAMPLE_ROWS - 1):
            raise _Misfit(len(names), fault) from None
    if not size or len(names) < taken or (taken == size and next(lines, None)):
        rows = counted(sum(1 for _ in sheet.lines()) - 1, "row")
        miscount = InputError(
            f"{sheet.where} starts with a lone count of {size:,}, as PHYLIP does, but has "
            f"{rows}, which do not join into a matrix of that size. "
            "Correct the rows or the count, or remove the count."
        )
        raise _Misfit(len(names), miscount)
    notes = ("Names were read from the first ten columns.",) if layout.names == "fixed" else ()
    square = Square(where=sheet.where, names=distinct_names(names, sheet.where), matrix=matrix)
    return square.noting([*sheet.notes, *notes])


def _named(layout: _Layout, sheet: Sheet, text: bytes) -> tuple[Hashable, bytes]:
    if layout.names == "none":
        return "", text
    if layout.names == "split":
        return name_and_rest(text, sheet.separator)
    name = text[: 4 * _NAME_WIDTH].decode(errors="replace")[:_NAME_WIDTH]
    return name.strip(), text[len(name.encode()) :]


def _wrapped(lines: Iterator[Line], count: int, sheet: Sheet) -> bytes:
    """The next lines as one, until they hold `count` cells or a name starts another row."""
    separator = None if sheet.separator == WHITESPACE else sheet.separator.encode()
    parts = []
    for _, text, _ in lines:
        cells = text.split(separator)
        if not cells or (not cells[0][:1].isdigit() and is_word(cells[0].decode(errors="replace"))):
            break
        parts.append(text)
        if (count := count - len(cells)) <= 0:
            break
    return sheet.separator.encode().join(parts)


def _with_gaps(square: Square, options: Options) -> Square:
    """PHYLIP's programs write -1 for a distance that is too large to estimate."""
    if options.weights is not None or options.purpose == "scores":
        return square
    rows = [row for row, values in enumerate(square.matrix) if (values == -1).any()]
    if not rows:
        return square
    first = square.entry(rows[0], int(np.argmax(square.matrix[rows[0]] == -1)))
    for row in rows:
        square.matrix[row, square.matrix[row] == -1] = np.nan
    note = (
        f"Took -1 as unknown, as PHYLIP means it, first in {first}; give "
        f"{reading_option('weights', 'length')} to keep it as a number."
    )
    return replace(square, notes=(*square.notes, warned(note)))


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
    if gaps := unknown_pairs(distances):
        raise InputError(
            f"The matrix cannot be written as PHYLIP, whose programs need every distance: "
            f"{counted(gaps, 'pair')} would be unknown. Write a .csv or .npy file, which hold gaps."
        )
    stream.write(f"{len(names)}\n")
    for name, row in zip(names, distances.matrix, strict=True):
        cells = " ".join(map(repr, row.tolist()))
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
