"""MEGA's distance matrices: commands, a name after each #, and a triangle."""

import re

from geomlens.core.data import Data
from geomlens.core.errors import InputError
from geomlens.io.formats.matrices.packed import Shape, unpacked
from geomlens.io.interpret.columns import refuse_columns
from geomlens.io.interpret.matrices import from_square
from geomlens.io.interpret.options import Options
from geomlens.io.interpret.square import Square, distinct_names
from geomlens.io.raw.files import File, text_of
from geomlens.io.tables.number_rows import numbers_of

START = rb"(?i)\s*#mega\b"
_COMMENT = re.compile(r"\[[^\[\]]*\]")
# Old files have a title without the marks of a command.
_COMMAND = re.compile(r"(?im)![^;]*;|^\s*title\b.*")
_SHAPES: dict[str, Shape] = {"lowerleft": "lower", "upperright": "upper"}
_NAME = re.compile(r"#(\S+?)(?:_?\s*\{[^}]*\})?(?!\S)")


def from_mega(file: File, options: Options) -> Data:
    refuse_columns(file.where, options)
    text = _COMMENT.sub(" ", text_of(file, options.encoding, 12).decode())
    text = re.sub(r"(?i)\A\s*#mega\b", "", text)
    settings = " ".join(c for c in _COMMAND.findall(text) if c[:7].lower() == "!format")
    if re.search(r"(?i)datatype\s*=\s*(?!\s|dist)", settings):
        raise InputError(
            f"{file.where} is a MEGA file of sequences. Compute their pairwise distances in MEGA, "
            "and export those."
        )
    text = _COMMAND.sub(" ", text)
    names = _NAME.findall(text)
    given = re.search(r"(?i)dataformat\s*=\s*([^\s;]+)", settings)
    shape = _SHAPES.get(given[1].lower().replace("-", "")) if given else "lower"
    if shape is None:
        raise InputError(
            f"{file.where}: its DataFormat must be LowerLeft or UpperRight. Correct it."
        )
    values = numbers_of(_NAME.sub(" ", text).replace("n/c", "?").split(), file.where)
    matrix = unpacked(values, len(names), shape, False, file.where)
    names_once = distinct_names(names, file.where)
    return from_square(
        Square(where=file.where, names=names_once, matrix=matrix, declared=True), options
    )
