"""The pairs that `together` and `apart` list, as users give them."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from geomlens.core.arrays import Offsets
from geomlens.core.data import Names
from geomlens.core.errors import InputError
from geomlens.core.names import places_of
from geomlens.core.options import option
from geomlens.io.formats.dispatch import table_errors
from geomlens.io.named_pairs import named_pairs
from geomlens.io.raw.files import opened, text_of
from geomlens.io.tables.cells import shown
from geomlens.io.tables.end_titles import edge_ends
from geomlens.io.tables.sheet import find_sheet

_LONGEST_HEADER = 4096


def numbered_pairs(
    keyword: str, given: Any, names: Names, encoding: str | None, notes: list[str]
) -> tuple[Offsets, Offsets]:
    """The places in `names` of the ends of the pairs that an option lists, the lower one first."""
    if lists_no_pairs(given, encoding):
        given = None
    pairs = named_pairs(option(keyword), given, encoding, notes, denies=keyword == "apart")
    listed = [name for pair in pairs for name in pair]
    ends = places_of(listed, names) if listed else np.empty(0, np.int64)
    if (absent := ends < 0).any():
        raise InputError(
            f"{option(keyword)} names {shown(listed[absent.argmax()])}, which is not in the data. "
            f"That has names such as {shown(names[0])}. Correct it, or list it in "
            f"{option('records')}."
        )
    return np.minimum(ends[::2], ends[1::2]), np.maximum(ends[::2], ends[1::2])


def lists_no_pairs(source: Any, encoding: str | None) -> bool:
    """Whether this is None, an empty list or table, or a file with only the titles of pairs."""
    if not isinstance(source, str | os.PathLike):
        plain = isinstance(source, list | tuple | set | np.ndarray | pd.DataFrame | pd.Series)
        return source is None or (plain and not len(source))
    path = Path(source)
    if not path.is_file() or path.stat().st_size > _LONGEST_HEADER:
        return False
    # Whatever is wrong with the file is for its reader to explain.
    with suppress(InputError), table_errors(path), opened(path) as file:
        rows = find_sheet(text_of(file, encoding), file.where, None, file.suffix).sample
        return len(rows) == 1 and edge_ends(rows[0]) is not None
    return False
