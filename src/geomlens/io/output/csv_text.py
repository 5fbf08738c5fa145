"""Data frames as CSV or TSV text that spreadsheets show, and `read` gets back, unchanged."""

import re
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any, TextIO

import numpy as np
import pandas as pd

from geomlens.core.arrays import Floats
from geomlens.core.errors import InputError
from geomlens.core.options import option
from geomlens.core.wording import counted
from geomlens.io.arrow import POOL, arrow, compute
from geomlens.io.raw.files import suffix_of
from geomlens.io.tables.cells import guard_formula, shown
from geomlens.runtime.run import Run, blocks

# Separator, and the text of a gap. Programs that split on whitespace cannot see an empty cell.
DIALECTS = {".csv": (",", ""), ".tsv": ("\t", ""), ".txt": ("\t", "NA")}
# Quotes keep a name from being taken for a comment, or its characters for the separator.
_NEEDS_QUOTES = re.compile(r'^[#%{\[(<*]|[",;|\t\r\n]')
_CELLS_PER_BLOCK = 2**16
_BLOCKS_PER_THREAD = 4


def dialect_of(path: Path) -> tuple[str, str]:
    if suffix_of(path) not in DIALECTS:
        raise InputError(
            f"{path}: tables are written as .csv, .tsv or .txt, with .gz added to compress them. "
            "Use one of these endings."
        )
    return DIALECTS[suffix_of(path)]


def render_table(
    frame: pd.DataFrame, stream: TextIO, path: Path, *, index: bool, raw_names: bool
) -> list[str]:
    """Write the frame in the format of `path`, with floats exact, and return the notes to show."""
    separator, gap = dialect_of(path)
    guarded: dict[str, None] = {}

    def name_cell(name: object) -> str:
        text = str(name)
        if not raw_names and (safe := guard_formula(text)) != text:
            guarded[text] = None
            text = safe
        if _NEEDS_QUOTES.search(text) or (gap and (" " in text or not text)):
            return '"{}"'.format(text.replace('"', '""'))
        return text

    def text_cells(column: Any) -> Any:
        codes, distinct = pd.factorize(column)
        texts = [
            text.encode(errors="backslashreplace") for text in (*map(name_cell, distinct), gap)
        ]
        return _texts(texts), codes % len(texts)

    titles = [frame.index.name or "", *frame.columns] if index else frame.columns
    stream.write(separator.join(map(name_cell, titles)) + "\n")
    # Neighboring columns of floats are written as one, since a matrix has thousands.
    parts = [text_cells(frame.index.to_flat_index())] if index else []
    start = 0
    for is_float, dtypes in groupby(frame.dtypes, lambda dtype: dtype == np.float64):
        stop = start + len(list(dtypes))
        if is_float:
            parts.append(frame.iloc[:, start:stop].to_numpy())
        else:
            parts += [text_cells(frame.iloc[:, place]) for place in range(start, stop)]
        start = stop
    rows = blocks(len(frame) if parts else 0, max(_CELLS_PER_BLOCK // max(start, 1), 1))
    with Run() as run:
        for some in blocks(len(rows), _BLOCKS_PER_THREAD * run.threads):
            stream.writelines(run.map(partial(_lines, parts, separator, gap), rows[some]))
    if not guarded:
        return []
    return [
        f"Put an apostrophe before {counted(len(guarded), 'name')} in {path.name} that a "
        f"spreadsheet would run as a formula, such as {shown(next(iter(guarded)))}; geomlens "
        f"removes it on reading, and {option('raw_names', True)} turns this off."
    ]


def _lines(parts: list[Any], separator: str, gap: str, rows: slice) -> str:
    """Arrow is several times as fast as `repr` and `to_csv`, and leaves the GIL to others."""
    between, line_end = _texts([separator, "\n"])
    columns = []
    for part in parts:
        if isinstance(part, np.ndarray):
            columns.append(_joined(_number_cells(part[rows].ravel(), gap), part.shape[1], between))
        else:
            texts, codes = part
            columns.append(compute.take(texts, codes[rows], **POOL))
    lines = compute.binary_join_element_wise(*columns, between, **POOL)
    return f"{_joined(lines, len(lines), line_end)[0].as_py()}\n"


def _number_cells(values: Floats, gap: str) -> Any:
    """The fewest digits that give each value back. A whole number ends in .0, as in Python."""
    cells = arrow.array(values, from_pandas=True, **POOL).cast(arrow.string(), **POOL)
    nothing, fraction, missing = _texts(["", ".0", gap])
    is_whole = compute.ascii_is_decimal(compute.ascii_ltrim(cells, "-", **POOL), **POOL)
    endings = compute.if_else(is_whole, fraction, nothing, **POOL)
    cells = compute.binary_join_element_wise(cells, endings, nothing, **POOL)
    return compute.coalesce(cells, missing, **POOL)


def _joined(cells: Any, count: int, between: Any) -> Any:
    """Each run of so many cells as one."""
    runs = arrow.ListArray.from_arrays(np.arange(0, len(cells) + 1, count, dtype=np.int32), cells)
    return compute.binary_join(runs, between, **POOL)


def _texts(texts: list[str] | list[bytes]) -> Any:
    return arrow.array(texts, arrow.string(), **POOL)
