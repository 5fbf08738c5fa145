"""PLINK's text matrices, whose samples are listed in a file of the same name that ends in .id."""

import math
import re
from pathlib import Path

import numpy as np

from geomlens.core.data import Data, Names
from geomlens.core.errors import InputError
from geomlens.io.formats.matrices.packed import Shape, unpacked
from geomlens.io.interpret.columns import refuse_columns
from geomlens.io.interpret.matrices import from_square
from geomlens.io.interpret.options import Options
from geomlens.io.interpret.square import Square, distinct_names
from geomlens.io.interpret.two_sets import qualified
from geomlens.io.raw.files import File, opened, text_of
from geomlens.io.tables.dialect import WHITESPACE
from geomlens.io.tables.number_rows import numbers_in
from geomlens.io.tables.sheet import Sheet

_MEASURES = {".dist": "", ".mdist": "", ".mibs": "IBS", ".rel": "relatedness", ".king": "kinship"}
_BARE = re.compile(rb"(?i)\s*([-+\d.e]++\s++|-?nan\s++){1,50}+(\Z|[-\d])")


def is_plink(file: File, content: bytes) -> bool:
    """Other programs use .dist and .rel too, and a .mdist without its ids is any bare matrix."""
    if file.suffix not in _MEASURES or not _BARE.match(content):
        return False
    return file.suffix in (".mibs", ".king") or _id_path(file).is_file()


def from_plink(file: File, options: Options) -> Data:
    """Square, square with zeros above the diagonal, or a lower triangle."""
    refuse_columns(file.where, options)
    content = text_of(file, options.encoding, 4)
    sheet = Sheet(where=file.where, content=content, separator=WHITESPACE, notes=(), preamble="")
    lines = [numbers_in(text, sheet, line) for line, text in sheet.lines() if text.strip()]
    values = np.concatenate([np.empty(0), *lines])
    if _id_path(file).is_file():
        names, notes = _names(_id_path(file), options), f"Names come from {_id_path(file).name}."
    else:
        rows = len(lines)
        size = rows if math.isqrt(len(values)) == rows > 1 or file.suffix == ".rel" else rows + 1
        names, notes = (
            tuple(range(size)),
            f"There is no {_id_path(file).name}, so the points are numbered from 0.",
        )
    size = len(names)
    shape: Shape = "full" if len(values) == size * size else "lower"
    matrix = unpacked(values, size, shape, len(values) == size * (size + 1) // 2, file.where)
    title = _MEASURES.get(file.suffix, "")
    square = Square(
        where=file.where, names=names, matrix=matrix, title=title, declared=True, notes=(notes,)
    )
    return from_square(square, options)


def _id_path(file: File) -> Path:
    return file.path.with_name(f"{file.path.name.removesuffix('.gz')}.id")


def _names(path: Path, options: Options) -> Names:
    """Each individual's id, with its family's where the ids alone repeat."""
    with opened(path) as file:
        rows = [line.split() for line in text_of(file, options.encoding).decode().splitlines()]
    rows = [row for row in rows if row]
    width = 2
    if rows and rows[0][0] in ("#FID", "#IID"):
        width = 1 if rows.pop(0)[0] == "#IID" else 2
    if not rows:
        raise InputError(f"{path} is empty. List a family and an id for each row of the matrix.")
    names = [row[:width][-1] for row in rows]
    if len(set(names)) < len(names) and width == 2:
        names = [qualified(row[0], name) for row, name in zip(rows, names, strict=True)]
    return distinct_names(names, str(path))
