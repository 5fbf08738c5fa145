"""A table of names and their values, such as a study's metadata."""

import os
from contextlib import suppress
from typing import Any

import pandas as pd

from geomlens.core.data import name_index
from geomlens.core.errors import InputError
from geomlens.io.formats.dispatch import table_of
from geomlens.io.interpret.points import counts_rows, has_row_numbers
from geomlens.io.tables.cells import MISSING, to_number
from geomlens.io.tables.table import Table


def read_attributes(path: str | os.PathLike[str], encoding: str | None = None) -> pd.DataFrame:
    """A table with titles, whose first column holds names. Gaps are NaN."""
    table = table_of(path, encoding)
    first, *others = table.columns
    if not others:
        raise InputError(f"{path} has only one column. Give names, and then their values.")
    if has_row_numbers(table) and counts_rows(table, first) and _could_name_rows(table, others[0]):
        raise InputError(
            f"{path}: the first column counts the rows, and {table.describe(others[0])} may hold "
            "the names. Remove the first column, or give it a title if it holds them."
        )
    columns = {place: _values(table, column) for place, column in enumerate(others)}
    frame = pd.DataFrame(columns).set_axis(name_index(tuple(table.labels(first))))
    return frame.set_axis([table.title(column) for column in others], axis=1)


def _could_name_rows(table: Table, column: int) -> bool:
    return table.role(column) != "number" and table.cells[column].is_unique


def _values(table: Table, column: int) -> "pd.Series[Any]":
    """Numbers where the column holds amounts, and else the text as typed, such as the id 01."""
    texts = pd.Series([str(label) for label in table.labels(column)], dtype=object)
    if not table.is_numeric(column) or (table.origin and texts.str.match(r"0\d").any()):
        return texts.mask(texts == "")
    with suppress(InputError):
        return pd.Series(table.numbers([column])[:, 0])
    # Each column may have its own decimal mark, but 1,234 alone does not show which it is.
    numbers = texts[~texts.isin(MISSING)]
    if (
        numbers.str.contains(".", regex=False).any()
        or numbers.str.fullmatch(r"-?\d+(,\d{3})?").all()
    ):
        return texts.mask(texts == "")
    return pd.Series([to_number(text, ",") for text in texts])
