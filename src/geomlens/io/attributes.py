"""A table of names and their values, such as a study's metadata."""

import os
import re
from pathlib import Path

import pandas as pd

from geomlens.core.data import name_index
from geomlens.core.errors import InputError
from geomlens.io.cells import MISSING
from geomlens.io.dispatch import table_errors
from geomlens.io.files import opened, text_of
from geomlens.io.sheet import find_sheet
from geomlens.io.text import parse_table

# QIIME 2 may put this row below the titles. It is emptied, so that lines keep their numbers.
_COLUMN_TYPES = re.compile(rb"\n#q2:types[^\n]*")


def read_attributes(path: str | os.PathLike[str]) -> pd.DataFrame:
    """A text table with titles, whose first column holds names. Gaps are NaN."""
    with table_errors(Path(path)), opened(Path(path)) as file:
        content = _COLUMN_TYPES.sub(b"\n", text_of(file, None))
        table = parse_table(find_sheet(content, file.where, None, file.suffix), True)
    first, *others = table.columns
    if not others:
        raise InputError(f"{path} has only one column. Give names, and then their values.")
    columns = [
        table.numbers([column])[:, 0]
        if table.is_numeric(column)
        else [None if label in MISSING else label for label in table.labels(column)]
        for column in others
    ]
    frame = pd.DataFrame(dict(enumerate(columns)), name_index(tuple(table.labels(first))))
    return frame.set_axis([table.title(column) for column in others], axis=1)
