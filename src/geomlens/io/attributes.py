"""A table of names and their values, such as a study's metadata."""

import os
from typing import Any

import pandas as pd

from geomlens.core.data import name_index
from geomlens.core.errors import InputError
from geomlens.io.formats.dispatch import table_of
from geomlens.io.interpret.kinds import has_row_numbers
from geomlens.io.interpret.points import counts_rows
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
    if table.is_numeric(column):
        return pd.Series(table.numbers([column])[:, 0])
    return pd.Series([str(label) for label in table.labels(column)]).mask(lambda text: text == "")
