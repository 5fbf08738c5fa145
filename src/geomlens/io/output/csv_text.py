"""Data frames as CSV or TSV text that spreadsheets show, and `read` gets back, unchanged."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, TextIO

import numpy as np
import pandas as pd

from geomlens.core.errors import InputError
from geomlens.core.options import option
from geomlens.core.wording import counted
from geomlens.io.raw.files import suffix_of
from geomlens.io.tables.cells import guard_formula, shown

# Separator, and the text of a gap. Programs that split on whitespace cannot see an empty cell.
DIALECTS = {".csv": (",", ""), ".tsv": ("\t", ""), ".txt": ("\t", "NA")}
# Quotes keep a name from being taken for a comment, or its characters for the separator.
_NEEDS_QUOTES = re.compile(r'^[#%{\[(<*]|[",;|\t\r\n]')
_CELLS_PER_BLOCK = 2**18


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

    def text_cells(column: Any) -> list[str]:
        codes, distinct = pd.factorize(column)
        cells: list[str] = np.array([*map(name_cell, distinct), gap], object)[codes].tolist()
        return cells

    def number_cells(values: Iterable[float]) -> str:
        # This is about three times as fast as DataFrame.to_csv.
        return separator.join(map(repr, values)).replace("nan", gap)

    titles = [frame.index.name or "", *frame.columns] if index else frame.columns
    stream.write(separator.join(map(name_cell, titles)) + "\n")
    all_floats = frame.shape[1] > 0 and all(dtype == np.float64 for dtype in frame.dtypes)
    labels = [text_cells(frame.index.to_flat_index())] if index else []
    others = {
        place: text_cells(frame.iloc[:, place])
        for place, dtype in enumerate(frame.dtypes)
        if dtype != np.float64
    }
    step = max(_CELLS_PER_BLOCK // max(frame.shape[1], 1), 1)
    for start in range(0, len(frame), step):
        rows = slice(start, start + step)
        block = frame.iloc[rows]
        columns = [cells[rows] for cells in labels]
        if all_floats:
            columns.append([number_cells(row) for row in block.to_numpy().tolist()])
        else:
            columns += [
                others[place][rows]
                if place in others
                else number_cells(block.iloc[:, place].tolist()).split(separator)
                for place in range(frame.shape[1])
            ]
        stream.write("\n".join(map(separator.join, zip(*columns, strict=True))) + "\n")
    if not guarded:
        return []
    return [
        f"Put an apostrophe before {counted(len(guarded), 'name')} in {path.name} that a "
        f"spreadsheet would run as a formula, such as {shown(next(iter(guarded)))}; geomlens "
        f"removes it on reading, and {option('raw_names', True)} turns this off."
    ]
