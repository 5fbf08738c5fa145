"""From a path to the reader of its format."""

import csv
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from importlib import import_module
from pathlib import Path

import pandas as pd

from geomlens.core.data import Data
from geomlens.core.errors import InputError
from geomlens.distances.tree import Tree
from geomlens.io.formats.parquet import parquet_frame
from geomlens.io.formats.plain import from_long_matrix, from_text
from geomlens.io.formats.registry import FORMATS, UNREAD, Extra, Format
from geomlens.io.formats.workbook import sheet_as_text
from geomlens.io.interpret.columns import refuse_key
from geomlens.io.interpret.objects import table_of_frame
from geomlens.io.interpret.options import Options
from geomlens.io.raw.files import File, Piped, head_of, opened, text_of
from geomlens.io.tables.sheet import find_sheet
from geomlens.io.tables.table import Table
from geomlens.io.tables.text import parse_table

_SIGNATURE_BYTES = 2048
# QIIME 2 may put this row below the titles. It is emptied, so that lines keep their numbers.
_COLUMN_TYPES = re.compile(rb"\n#q2:types[^\n]*")


def from_file(source: Path | Piped, options: Options) -> Data | Tree:
    path = source if isinstance(source, Path) else source.path
    try:
        with table_errors(path), opened(source) as file:
            return _by_format(file, options)
    except MemoryError:
        pass
    # Raised out here, once the failed attempt has let go of its memory.
    raise InputError(f"{path} does not fit in memory. Use a part of it.")


def table_of(source: str | os.PathLike[str] | pd.DataFrame, encoding: str | None = None) -> Table:
    """A table with titles that goes with the data, from text, xlsx, Parquet or a data frame."""
    if isinstance(source, pd.DataFrame):
        return table_of_frame(source, "The data frame")
    with table_errors(Path(source)), opened(Path(source)) as file:
        format = _format_of(file, None)
        if format and format.name not in ("xlsx", "parquet"):
            raise InputError(f"{file.where} is not a table. Save it as CSV, xlsx or Parquet.")
        if format and format.needs:
            _require(format.needs, file.where)
        if format is None:
            content = _COLUMN_TYPES.sub(b"\n", text_of(file, encoding))
            return parse_table(find_sheet(content, file.where, None, file.suffix), True)
        if format.name == "parquet":
            return table_of_frame(parquet_frame(file), file.where)
        content, where, _ = sheet_as_text(file, Options())
        return parse_table(find_sheet(content, where, "tsv", ""), True)


@contextmanager
def table_errors(path: Path) -> Iterator[None]:
    """Explain the failures of the parsers of text tables."""
    try:
        yield
    except (csv.Error, pd.errors.ParserError) as error:
        if "out of memory" in str(error):
            raise MemoryError from None
        raise InputError(
            f"{path} has a quote that is never closed, or a cell of over 128 KB. Close the quote, "
            "or check that the file is a table."
        ) from None


def _by_format(file: File, options: Options) -> Data | Tree:
    format = _format_of(file, options.format)
    is_plain = options.key is None and (format is None or format.read is from_text)
    if is_plain and (head := head_of(file, options.encoding)):
        is_other = format is None and _format_of_text(replace(file, text=head))
        if not is_other and (matrix := from_long_matrix(file, head, options)):
            return matrix
    if format is None:
        file = replace(file, text=text_of(file, options.encoding))
        format = _format_of_text(file)
    if format is None:
        refuse_key(file.where, options)
        return from_text(file, options)
    if not format.keyed:
        refuse_key(file.where, options)
    if format.needs:
        _require(format.needs, file.where)
    return format.read(file, replace(options, format=format.name))


def _format_of(file: File, given: str | None) -> Format | None:
    """The given format, else by the file's start, else by its ending. None for any other text."""
    start = file.start(_SIGNATURE_BYTES).removeprefix(b"\xef\xbb\xbf")
    if given is not None:
        # These two names each cover two formats.
        if given == "mat" and start.startswith(b"MATLAB 7.3"):
            return FORMATS["hdf5"]
        return FORMATS["json" if given == "biom" and start.lstrip().startswith(b"{") else given]
    for format in FORMATS.values():
        if format.signature and re.match(format.signature, start):
            return format
    for format in FORMATS.values():
        if file.suffix in format.endings.split() and not start.startswith(b"\xd0\xcf"):
            return format
    if file.suffix == ".mat" and b"\0\0" in start:
        return FORMATS["mat"]
    for title, signature, endings, instead in UNREAD:
        if file.suffix in endings.split() or (signature and re.match(signature, start)):
            raise InputError(
                f"{file.where}: the {title} format is not supported. Save it as {instead}."
            )
    return None


def _format_of_text(file: File) -> Format | None:
    text = file.text or b""
    return next((each for each in FORMATS.values() if each.fits and each.fits(file, text)), None)


def _require(extra: Extra, where: str) -> None:
    name = extra.module.partition(".")[0]
    try:
        import_module(extra.module)
    except ImportError as error:
        state = "is not installed" if isinstance(error, ModuleNotFoundError) else "does not load"
        raise InputError(
            f"{where} is read with {name} (in the extra geomlens[{extra.name}]), which {state} "
            f"({error}). Run: pip install {name}"
        ) from None
