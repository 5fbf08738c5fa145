"""Matrix Market files, through SciPy, and the bare edge lists that often carry their ending."""

import io
import re
from dataclasses import replace
from typing import Any

from geomlens.core.data import Data
from geomlens.core.errors import Ambiguity, Choice, InputError
from geomlens.io.formats.numpy_files import from_matrix
from geomlens.io.formats.plain import from_plain_text
from geomlens.io.interpret.options import Options
from geomlens.io.raw.files import File, parsing, text_of
from geomlens.io.raw.sizes import refuse_unreadable
from geomlens.io.tables.cells import shown

_BANNER = re.compile(rb"(?i)\s*%+ ?MatrixMarket([^\n]*)")
_ROW = re.compile(rb"\n[ \t]*([^%#\s][^\n]*)")
_SKIPPED = re.compile(rb"\n[ \t]*(?:[%#][^\n]*)?(?=\n)")
# SciPy refuses a plus sign.
_PLUS = re.compile(rb"\+(?<=\s\+)")
_NUMBER = rb"(?:[-+]?(?:\d++\.?\d*+|\.\d++)(?:[eE][+-]?\d++)?|-?(?i:inf|nan))"
_ODD_ENTRY = re.compile(
    rb"\n(?![ \t]*+(?:\d++[ \t]++\d++(?:[ \t]++%b)?+[ \t]*+|[%%#].*)?(?:\n|\Z)).*" % _NUMBER
)
_ODD_VALUE = re.compile(rb"\n(?![ \t]*+(?:%b[ \t]*+|[%%#].*)?(?:\n|\Z)).*" % _NUMBER)


def from_matrix_market(file: File, options: Options) -> Data:
    """A coordinate file as a graph with nodes "1" to "n", and an array file as a table."""
    content, where = text_of(file, options.encoding), file.where
    banner = _BANNER.match(content)
    words = banner[1].lower().split() if banner else []
    is_array = b"array" in words
    first = _ROW.search(content)
    second = first and _ROW.search(content, first.end())
    sizes = first[1].split() if first else []
    width = len(second[1].split()) if second else 2
    if not first or not (is_array or _is_size_line(sizes, width, content, bool(banner), where)):
        notes: tuple[str, ...] = ("There is no size line, so the rows were read as an edge list.",)
        options = replace(options, format=None, kind=options.kind or "graph")
        return from_plain_text(content, where, options, notes=notes)
    if b"complex" in words:
        raise InputError(f"{where} holds complex numbers. Give real ones.")
    # SciPy reads 0,5 as 0, and 0.5 too where the first line says integer.
    if odd := (_ODD_VALUE if is_array else _ODD_ENTRY).search(content, first.end()):
        line = content.count(b"\n", 0, odd.start() + 1)
        raise InputError(
            f"{where}, line {line:,}: {shown(odd[0][1:].decode())} is not an entry of a Matrix "
            "Market file. Give plain numbers with decimal points, separated by spaces."
        )
    symmetry = b" ".join(words[3:4]) or b"general"
    per_line = (20 if is_array else 150) * (1 if symmetry == b"general" else 2)
    refuse_unreadable(2 * len(content) + per_line * content.count(b"\n"), where)
    layout = b"array real" if is_array else b"coordinate " + (b"real" if width > 2 else b"pattern")
    body = _PLUS.sub(b"", _SKIPPED.sub(b"", content[first.start() :]))
    del content, banner, first, second
    text = b"%%%%MatrixMarket matrix %b %b%b" % (layout, symmetry, body)
    with parsing(where, "Matrix Market"):
        from scipy.io import mminfo, mmread

        rows, columns, entries, *_ = mminfo(io.BytesIO(text))
        listed = body.count(b"\n") - 2
        if is_array and symmetry != b"general" and rows == columns:
            entries = rows * (rows + (-1 if symmetry == b"skew-symmetric" else 1)) // 2
        # SciPy allocates what the size line claims, before it reads any entry.
        if entries != listed or not rows * columns:
            raise ValueError(f"it claims {rows:,} rows and {entries:,} entries, and has {listed:,}")
        if symmetry != b"general" and rows != columns:
            raise ValueError("it claims to be symmetric, and is not square")
        matrix: Any = mmread(io.BytesIO(text))
    if is_array and b"integer" in words and (abs(matrix) < 2**53).all() and not (matrix % 1).any():
        matrix = matrix.astype(int)
    return from_matrix(matrix, where, options, (), from_one=not is_array, sums_repeats=False)


def _is_size_line(cells: list[bytes], width: int, content: bytes, banner: bool, where: str) -> bool:
    """Whether the first row counts rows, columns and entries, where the next is `width` wide."""
    if len(cells) != 3 or not all(cell.isdigit() and len(cell) < 20 for cell in cells):
        return False
    rows, columns, entries = map(int, cells)
    if banner or width != 3:
        return True
    is_count = entries == sum(1 for _ in _ROW.finditer(content)) - 1
    if is_count == (rows == columns):
        return is_count
    ends = (cell for row in _ROW.finditer(content) for cell in row[1].split()[:2])
    if any(not end.isdigit() or len(end) > 19 or int(end) > max(rows, columns) for end in ends):
        return False
    raise Ambiguity(
        f"{where} lacks the %%MatrixMarket line, and its first row may be a size or an edge.",
        [Choice({"format": "text"}, "if it is an edge")],
        fix="Add that line if it is a size.",
    )
