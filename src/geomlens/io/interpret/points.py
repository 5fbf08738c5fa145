"""From a table to points, with their names and text columns."""

from collections.abc import Hashable

import numpy as np
import pandas as pd

from geomlens.core.data import Points, name_index
from geomlens.core.errors import InputError, warned
from geomlens.io.raw.sizes import refuse_unreadable
from geomlens.io.tables import titles
from geomlens.io.tables.table import Table

_LEADING = 8
_PLINK = ("fid", "sid", "sol", "pat", "mat", "sex", "phenotype")
_SUMMARIES = ("total", "totals", "grand total", "sum", "mean", "average")


def from_rows(table: Table, label_column: str | None) -> Points:
    """Each row as a point, with the numeric columns as its coordinates."""
    refuse_unreadable(len(table) * (70 + 17 * len(table.columns)), table.where)
    notes = list(table.notes)
    columns = list(table.columns)
    names: list[Hashable] = list(range(len(table)))
    text = [column for column in columns if str(table.title(column)) == label_column]
    columns = [column for column in columns if column not in text]
    text += [column for column in _bookkeeping(table) if column in columns]
    named, repeated = _column_of_names(table, [c for c in columns if c not in text], notes)
    if named is not None:
        names = table.labels(named)
        if str(names[-1]).lower() in _SUMMARIES:
            notes.append(
                warned(f"The last row, {names[-1]}, was read as a point; remove it if it is not.")
            )
    elif repeated:
        notes.append(
            f"The points are numbered from 0, because {table.describe(repeated[0])} has repeated "
            "or empty names."
        )
    text += repeated
    columns = [column for column in columns if column != named and column not in text]
    marked = [c for c in columns if str(table.title(c)).startswith(titles.COORDINATE)]
    axes = marked or [column for column in columns if _is_coordinate(table, column)]
    text += sorted(set(columns) - set(axes))
    if not axes:
        raise InputError(
            f"{table.place(0)} has no numbers, and the table is not an edge list. Give points or "
            "distances as numbers, or title the two columns of an edge list source and target. A "
            "table of nodes and their labels has no edges."
        )
    coordinates = np.ascontiguousarray(table.numbers(axes))
    if not np.isfinite(coordinates).all():
        row, axis = divmod(int(np.argmin(np.isfinite(coordinates))), len(axes))
        cause = "missing" if np.isnan(coordinates[row, axis]) else "infinite"
        raise InputError(
            f"{table.place(row, axes[axis])}: a coordinate is {cause}. Fill in a number, or "
            "remove the row or the column."
        )
    attributes = None
    if text:
        attributes = pd.DataFrame({column: table.labels(column) for column in text})
        attributes.columns = pd.Index([table.title(column) for column in text], tupleize_cols=False)
        attributes.index = name_index(tuple(names))
        listed = ", ".join(table.describe(column) for column in text[:5])
        more = f" and {len(text) - 5:,} more" if len(text) > 5 else ""
        notes.append(f"Kept {listed}{more} as labels, and not as coordinates.")
    return Points(
        names=tuple(names),
        coordinates=coordinates,
        columns=None if marked or table.header is None else tuple(map(table.title, axes)),
        attributes=attributes,
        column_roles=table.roles(
            names=[] if named is None else [named], coordinates=axes, labels=text
        ),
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


def _bookkeeping(table: Table) -> list[int]:
    """The columns that PLINK and mothur put beside a sample's name and its numbers."""
    header = {titles.plain(table.title(column)): column for column in table.columns[:_LEADING]}
    if "iid" in header:
        return [column for title, column in header.items() if title in _PLINK]
    if "group" in header and header.keys() & {"numotus", "numasvs"}:
        return [header[title] for title in ("label", "numotus", "numasvs") if title in header]
    return []


def _column_of_names(
    table: Table, columns: list[int], notes: list[str]
) -> tuple[int | None, list[int]]:
    """The column that gives each row a name of its own, and a leading one that fails to."""
    is_ours = f"{titles.COORDINATE}1" in table.titles
    first = table.columns[0]
    leading = [first] if first in columns and _leads_with_names(table, notes) else []
    text = [c for c in columns if not table.is_parsed(c) and table.role(c) == "text"]
    titled = [
        c
        for c in columns
        if table.header and _is_name_title(table, c) and table.role(c) != "number"
    ]
    # With a handful of rows, a column of classes may have no repeat.
    later = [] if is_ours else titled + (text if len(table) > 3 or len(text) == 1 else [])
    # A column that only counts the rows gives way to one that is titled as their names.
    is_counter = titles.is_counter(table.title(first)) and counts_rows(table, first)
    for column in [*(titled if is_counter and not is_ours else ()), *leading, *later]:
        labels = table.labels(column)
        if len(set(labels)) == len(labels) and "" not in labels and not pd.isna(labels).any():
            if column != first and _is_family(table, column):
                leading = [first]
            return column, [c for c in leading if c != column]
    return None, leading


def _is_name_title(table: Table, column: int) -> bool:
    title = titles.plain(table.title(column))
    is_sample = title == "group" and bool(_bookkeeping(table))
    return is_sample or titles.is_name(title)


def _is_family(table: Table, names: int) -> bool:
    """Whether untitled whole numbers stand before the names, and only fractions after them."""
    first, second, *rest = table.columns
    is_shaped = table.header is None and names == second and table.role(first) == "integer"
    return is_shaped and len(rest) > 1 and all(table.role(column) == "number" for column in rest)


def _leads_with_names(table: Table, notes: list[str]) -> bool:
    first, rest = table.columns[0], table.columns[1:]
    title = table.title(first)
    if table.role(first) == "text" or (table.header is not None and titles.names_rows(title)):
        return True
    if len(table) < 4 or not rest or titles.is_axis(title) or not counts_rows(table, first):
        return False
    is_id = len(rest) > 1 and any(table.role(column) != "integer" for column in rest)
    taken, other, fix = ("names", "a coordinate", "x") if is_id else ("a coordinate", "ids", "id")
    notes.append(
        warned(
            f"The first column counts the rows and was read as {taken}; title it {fix} if it "
            f"holds {other}."
        )
    )
    return is_id


def _is_coordinate(table: Table, column: int) -> bool:
    title = table.title(column)
    match table.role(column):
        case "number":
            return True
        case "integer":
            is_counter = titles.is_counter(title) and counts_rows(table, column)
            return not is_counter and not titles.is_group(title)
    return titles.is_axis(title) or (table.header is None and table.role(column) == "empty")
