"""From a table to points, with their names and text columns."""

from collections.abc import Hashable

import numpy as np
import pandas as pd

from geomlens.core.data import Points, name_index
from geomlens.core.errors import InputError, warned
from geomlens.io.raw.sizes import refuse_unreadable
from geomlens.io.tables import titles
from geomlens.io.tables.table import Table

_SUMMARIES = ("total", "totals", "grand total", "sum", "mean", "average")


def from_rows(table: Table, label_column: str | None) -> Points:
    """Each row as a point, with the numeric columns as its coordinates."""
    refuse_unreadable(len(table) * (70 + 17 * len(table.columns)), table.where)
    notes = list(table.notes)
    columns = list(table.columns)
    names: list[Hashable] = list(range(len(table)))
    text = [column for column in columns if str(table.title(column)) == label_column]
    columns = [column for column in columns if column not in text]
    if table.columns[0] in columns and _leads_with_names(table, notes):
        first = columns.pop(0)
        labels = table.labels(first)
        if len(set(labels)) == len(labels) and "" not in labels and not pd.isna(labels).any():
            names = labels
            if str(names[-1]).lower() in _SUMMARIES:
                notes.append(
                    warned(
                        f"The last row, {names[-1]}, was read as a point; remove it if it is not."
                    )
                )
        else:
            text.append(first)
            notes.append(
                f"The points are numbered from 0, because {table.describe(first)} has repeated "
                "or empty names."
            )
    marked = [c for c in columns if str(table.title(c)).startswith(titles.COORDINATE)]
    axes = marked or [column for column in columns if _is_coordinate(table, column)]
    text += sorted(set(columns) - set(axes))
    if not axes:
        raise InputError(
            f"{table.place(0)} has no numbers, and the table is not an edge list. Give points or "
            "distances as numbers, or title the two columns of an edge list source and target."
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
            return not titles.is_group(title)
    return titles.is_axis(title) or (table.header is None and table.role(column) == "empty")
