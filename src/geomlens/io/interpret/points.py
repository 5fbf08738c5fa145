"""From a table to points: which columns name them, which are coordinates, and which are labels."""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np
import pandas as pd

from geomlens.core.data import Points, name_index
from geomlens.core.errors import InputError
from geomlens.io.raw.sizes import refuse_unreadable
from geomlens.io.tables import titles
from geomlens.io.tables.table import Table

_LEADING = 8
_COLUMNS_TO_JUDGE = 50
_LEAST_TELLING_ROWS = 4
_ROWS_PER_CLASS = 10
_PLINK = ("fid", "sid", "sol", "pat", "mat", "sex", "phenotype")
_SUMMARIES = ("total", "totals", "grand total", "sum", "mean", "average")


class Roles(NamedTuple):
    names: int | None
    axes: list[int]
    labels: list[int]
    notes: list[str]


def roles_of(table: Table, label_column: str | None) -> Roles:
    labels = [column for column in table.columns if str(table.title(column)) == label_column]
    labels += [column for column in _bookkeeping(table) if column not in labels]
    columns = [column for column in table.columns if column not in labels]
    marked = [c for c in columns if str(table.title(c)).startswith(titles.COORDINATE)]
    axes = marked or _coordinates(table, columns)
    others = sorted(set(columns) - set(axes))
    candidates = _may_name_rows(table, others)
    names = next((column for column in candidates if _are_names(table.labels(column))), None)
    notes = list(table.notes)
    if names is None and table.columns[0] in candidates:
        notes.append(
            f"The points are numbered from 0, because {table.describe(table.columns[0])} has "
            "repeated or empty names."
        )
    elif names is not None and not table.has_title(names) and table.holds_numbers(names):
        notes.append(f"Took the whole numbers in {table.describe(names)} for names.")
    index = table.columns[: has_row_numbers(table) and counts_rows(table, table.columns[0])]
    return Roles(names, axes, labels + [c for c in others if c not in (names, *index)], notes)


def from_rows(table: Table, roles: Roles) -> Points:
    """Each row as a point."""
    refuse_unreadable(len(table) * (70 + 17 * len(table.columns)), table.where)
    axes, notes = roles.axes, list(roles.notes)
    names: list[Hashable] = (
        [*range(len(table))] if roles.names is None else table.labels(roles.names)
    )
    coordinates = np.ascontiguousarray(table.numbers(axes))
    if not np.isfinite(coordinates).all():
        row, axis = divmod(int(np.argmin(np.isfinite(coordinates))), len(axes))
        cause = "missing" if np.isnan(coordinates[row, axis]) else "infinite"
        raise InputError(
            f"{table.place(row, axes[axis])}: a coordinate is {cause}. Fill in a number, or "
            "remove the row or the column."
        )
    size = len(names)
    if str(names[-1]).lower() in _SUMMARIES and size > 2:
        summaries = (coordinates[:-1].sum(axis=0), coordinates[:-1].mean(axis=0))
        if any(np.isclose(coordinates[-1], each, rtol=0.01).any() for each in summaries):
            notes.append(f"Skipped the last row, {names[-1]}, which sums up the others.")
            size -= 1
    attributes = None
    if roles.labels:
        attributes = pd.DataFrame({column: table.labels(column)[:size] for column in roles.labels})
        attributes.columns = pd.Index(list(map(table.title, roles.labels)), tupleize_cols=False)
        attributes.index = name_index(tuple(names[:size]))
        listed = ", ".join(map(table.describe, roles.labels[:5]))
        more = f" and {len(roles.labels) - 5:,} more" if len(roles.labels) > 5 else ""
        notes.append(f"Kept {listed}{more} as labels, and not as coordinates.")
    is_titled = table.header is not None and f"{titles.COORDINATE}1" not in table.header
    named = [] if roles.names is None else [roles.names]
    return Points(
        names=tuple(names[:size]),
        coordinates=coordinates[:size],
        columns=tuple(map(table.title, axes)) if is_titled else None,
        attributes=attributes,
        column_roles=table.roles(names=named, coordinates=axes, labels=roles.labels),
        notes=tuple(notes),
    )


def counts_rows(table: Table, column: int) -> bool:
    """Whether the column numbers the rows, from 0 or from 1."""
    if table.role(column) != "integer":
        return False
    start = str(table.cells[column].iloc[0]).strip()
    if start not in ("0", "1"):
        return False
    counted = pd.to_numeric(table.cells[column], errors="coerce").to_numpy(float, na_value=np.nan)
    return np.array_equal(counted, np.arange(len(table)) + int(start))


def has_row_names(table: Table) -> bool:
    first = table.columns[0]
    return table.role(first) == "text" or titles.names_rows(table.title(first))


def has_row_numbers(table: Table, least: int = 3) -> bool:
    """Whether the first of at `least` so many columns is the index that pandas or R writes."""
    first = table.columns[0]
    if table.header is None or len(table.columns) < least or table.role(first) != "integer":
        return False
    title = table.title(first)
    is_counter = titles.is_counter(title) and counts_rows(table, first)
    return titles.is_unnamed(title) or title == "rownames" or is_counter


def without_row_numbers(table: Table) -> Table:
    if not has_row_numbers(table):
        return table
    return table.without_first("Skipped the first column, which numbers the rows.")


def _are_names(labels: list[Hashable]) -> bool:
    try:
        return len(set(labels)) == len(labels) and "" not in labels and not pd.isna(labels).any()
    except TypeError:
        return False


def _bookkeeping(table: Table) -> list[int]:
    """The columns that PLINK and mothur put beside a sample's name and its numbers."""
    header = {titles.plain(table.title(column)): column for column in table.columns[:_LEADING]}
    if "iid" in header:
        return [column for title, column in header.items() if title in _PLINK]
    if "group" in header and header.keys() & {"numotus", "numasvs"}:
        return [header[title] for title in ("label", "numotus", "numasvs") if title in header]
    return []


def _coordinates(table: Table, columns: list[int]) -> list[int]:
    """The columns of numbers, less the whole ones that are names, counters or codes."""
    first = table.columns[0]
    has_axis = any(
        table.is_parsed(c) and titles.is_axis(table.title(c)) for c in columns[:_LEADING]
    )
    numeric = [
        column
        for column in columns
        if not (column == first and titles.names_rows(table.title(first)))
        and (
            table.role(column) in ("integer", "number")
            or (titles.is_axis(table.title(column)) and (has_axis or table.role(column) != "text"))
            or (table.header is None and table.role(column) == "empty")
        )
    ]
    whole = [column for column in numeric if table.role(column) == "integer"]

    def is_code(column: int) -> bool:
        title = table.title(column)
        # Without an x, a y is what a model is to predict.
        is_label = title == "y" and "x" not in table.titles
        if (titles.is_axis(title) and not is_label) or not (table.header or table.origin):
            return False
        is_telling = len(table) >= _LEAST_TELLING_ROWS and len(numeric) > 1
        if titles.is_group(title) or (is_telling and counts_rows(table, column)):
            return True
        if column == first and titles.plain(title).endswith("id"):
            return table.cells[column].is_unique
        is_at_edge = (table.header is None or is_label) and column in (first, table.columns[-1])
        return is_at_edge and is_telling and _is_untitled_code(table, column, numeric)

    codes = set(filter(is_code, whole))
    return [column for column in numeric if column not in codes]


def _is_untitled_code(table: Table, column: int, numeric: list[int]) -> bool:
    """Whether whole numbers at the edge of a table are ids or classes, being unlike the others."""
    others = [other for other in numeric[:_COLUMNS_TO_JUDGE] if other != column]
    if len(others) < 2 or not all(map(table.is_parsed, (column, *others))):
        return False
    cells, is_first = table.cells[column], column == table.columns[0]
    fractions = sum(table.role(other) == "number" for other in others)
    is_lone = fractions == len(others)
    if _ROWS_PER_CLASS * cells.nunique() <= len(table):
        is_fewest = len(others) > 2 and all(
            table.cells[other].nunique() > 3 * cells.nunique() for other in others
        )
        return is_lone or is_fewest or (fractions > 1 and cells.is_monotonic_increasing)
    if is_first and is_lone:
        return cells.is_unique or table.role(table.columns[1]) == "text"
    dwarfs = cells.median() / 1000 > np.abs(table.numbers(others)).max()
    return bool(is_first and dwarfs and cells.is_unique)


def _may_name_rows(table: Table, columns: list[int]) -> list[int]:
    """The columns that are no coordinates and may hold the names, likeliest first."""
    first = table.columns[0]
    leading = [first] if first in columns else []
    text = [column for column in columns if table.role(column) == "text"]
    ids = text + [column for column in columns if table.role(column) == "integer"]
    titled = [column for column in ids if titles.is_name(table.title(column))]
    # With a handful of rows, a column of classes may have no repeat.
    text = text if len(table) >= _LEAST_TELLING_ROWS or len(text) == 1 else []
    is_titled = titles.names_rows(table.title(first)) and not has_row_numbers(table)
    return leading + titled + text if is_titled or first in text else titled + text + leading
