"""Tables whose columns are the points, as in a count table of taxa by samples."""

from collections.abc import Hashable
from dataclasses import replace

import numpy as np
import pandas as pd

from geomlens.io.interpret.points import has_row_names
from geomlens.io.tables import end_titles, titles
from geomlens.io.tables.table import Table


def sample_columns(table: Table) -> list[int]:
    """The columns of numbers. mothur's count table has the sum of the samples before them."""
    numeric = list(filter(table.holds_numbers, table.columns[has_row_names(table) :]))
    has_sum = list(map(titles.plain, table.titles[:2])) == ["representativesequence", "total"]
    return numeric[has_sum:] or numeric


def transposed(table: Table) -> Table:
    """The table with its rows as columns. Its titles become names, and its names titles."""
    first, *rest = table.columns
    is_named, numeric = has_row_names(table), sample_columns(table)
    if not numeric:
        return _of_text(table)
    notes = table.notes
    if skipped := sorted(set(rest if is_named else table.columns) - set(numeric)):
        notes += (
            f"Skipped {', '.join(map(table.describe, skipped[:5]))}, since only numbers are "
            "transposed.",
        )
    values = table.numbers(numeric).T
    names: list[Hashable] | None = table.labels(first) if is_named else None
    # Whole numbers may be the ends of edges, unless names on both axes make them counts.
    are_whole = all(table.role(column) == "integer" for column in numeric)
    are_whole = are_whole and bool((np.abs(values) < 2**53).all())
    cells = pd.DataFrame(values.astype(np.int64) if are_whole and table.header is None else values)
    if table.header is not None:
        cells.columns = pd.RangeIndex(1, len(table) + 1)
        cells = pd.concat(
            [pd.Series([table.title(c) for c in numeric], dtype=object, name=0), cells], axis=1
        )
        names = ["", *(names or range(len(table)))]
    return Table(
        where=f"{table.where} (transposed)",
        cells=cells,
        columns=range(cells.shape[1]),
        header=names,
        notes=notes,
    )


def _of_text(table: Table) -> Table:
    """Rows of names, such as one of sources and one of targets, each perhaps led by its title."""
    rows = [table.labels(column) for column in table.columns]
    if table.header is not None:
        rows = [[title, *row] for title, row in zip(table.titles, rows, strict=True)]
    header = rows.pop(0) if end_titles.edge_ends(rows[0]) else None
    cells = pd.DataFrame(rows, dtype=object)
    return replace(
        table,
        where=f"{table.where} (transposed)",
        cells=cells,
        columns=range(cells.shape[1]),
        header=header,
        origin=None,
    )
