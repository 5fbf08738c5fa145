"""Arrays, data frames, sparse matrices and scikit-bio matrices as input."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from geomlens.core.data import Data, Names
from geomlens.core.errors import Ambiguity, Choice, InputError
from geomlens.io.interpret.columns import names_a_title, refuse_columns
from geomlens.io.interpret.edges import from_entries
from geomlens.io.interpret.matrices import from_condensed, from_square
from geomlens.io.interpret.options import Options
from geomlens.io.interpret.square import Square
from geomlens.io.interpret.two_sets import from_two_sets, sides_of
from geomlens.io.raw.sizes import refuse_idle_nodes, refuse_unreadable
from geomlens.io.readings.choosing import from_table
from geomlens.io.tables import end_titles, titles
from geomlens.io.tables.table import Table
from geomlens.runtime.limits import MOST_MATRIX_POINTS

_TRIAL_SIZE = 2000


def from_frame(frame: pd.DataFrame, options: Options, where: str = "The data frame") -> Data:
    return from_table(table_of_frame(frame, where), options)


def table_of_frame(frame: pd.DataFrame, where: str) -> Table:
    """The table that the frame prints as. Default labels count as none."""
    if frame.empty:
        raise InputError(f"{where} is empty. Give at least one row and one column.")
    kinds = {dtype.kind for dtype in frame.dtypes}
    if "c" in kinds:
        raise InputError(f"{where} holds complex numbers. Give real ones.")
    if any(isinstance(index, pd.MultiIndex) for index in frame.axes) and end_titles.edge_ends(
        frame.index.names
    ):
        frame = frame.reset_index()
    header: list[Any] = frame.columns.tolist()
    has_titles = header != list(range(len(header)))
    shuffled = has_titles and set(header) == set(range(len(frame)))
    has_index = shuffled or not frame.index.equals(pd.RangeIndex(len(frame)))
    cells = frame.astype(np.int8) if kinds == {"b"} else frame
    cells = cells.set_axis(range(has_index, len(header) + has_index), axis=1)
    cells = cells.reset_index(drop=True)
    if "O" in kinds:
        cells = cells.infer_objects()
    if has_index:
        labels = pd.Series(frame.index.to_flat_index(), name=0)
        cells = pd.concat([labels, cells], axis=1)
        ends = end_titles.edge_ends([frame.index.name, *header])
        header.insert(
            0,
            frame.index.name
            if (ends and 0 in ends[:2]) or titles.lists_features(frame.index.name)
            else "",
        )
    return Table(
        where=where,
        cells=cells,
        columns=range(cells.shape[1]),
        header=header if has_titles or has_index else None,
    )


def from_rows_of_lists(
    rows: list[Any] | tuple[Any, ...], options: Options, where: str = "The list"
) -> Data:
    """Read nested lists column by column, so that whole-number ids stay so beside fractions."""
    if not all(isinstance(row, list | tuple | np.ndarray) for row in rows) or not rows:
        return from_array(np.array(rows, object), options, where)
    for place, row in enumerate(rows):
        if len(row) != len(rows[0]):
            raise InputError(
                f"{where}, row {place:,} has {len(row):,} cells where row 0 has "
                f"{len(rows[0]):,}. Give every row the same number of cells."
            )
    ends = end_titles.edge_ends([cell for cell in rows[0] if isinstance(cell, str)])
    has_titles = bool(ends and ends.sure) or names_a_title(options)
    titled = has_titles if options.header is None else options.header
    columns = list(rows[0]) if titled else None
    return from_frame(pd.DataFrame(map(tuple, rows[titled:]), columns=columns), options, where)


def from_array(array: np.ndarray[Any, Any], options: Options, where: str = "The array") -> Data:
    if not array.size:
        raise InputError(f"{where} is empty. Give at least one row and one column.")
    if array.dtype.kind == "V" and not _is_flat_record(array):
        raise InputError(f"{where} holds raw or nested records. Give a table of numbers or text.")
    if not array.dtype.isnative:
        array = array.astype(array.dtype.newbyteorder("="))
    if array.dtype.kind == "f" and array.dtype.itemsize not in (4, 8):
        array = array.astype(np.float64)
    if array.dtype.names:
        return from_frame(pd.DataFrame(array), options, where)
    if np.ma.isMaskedArray(array):
        array = np.ma.filled(array.astype(np.float64), np.nan)
    if array.ndim == 1 and (options.kind == "distances" or options.weights == "complement"):
        refuse_columns(where, options)
        values = table_of_frame(pd.DataFrame({0: array}), where).numbers([0])[:, 0]
        return from_condensed(values, options, where)
    if array.ndim != 2:
        raise Ambiguity(
            f"{where} has the shape {array.shape}, and a table has two axes.",
            [Choice({"kind": "distances"}, "for condensed distances, as squareform takes them")],
            fix="Use reshape(-1, 1) for points on a line.",
        )
    if array.dtype.kind == "S":
        array = np.char.decode(array, "utf-8", "replace")
    if array.dtype.kind in "OU":
        return from_rows_of_lists(array.tolist(), options, where)
    return from_frame(pd.DataFrame(np.asarray(array), copy=False), options, where)


def _is_flat_record(array: np.ndarray[Any, Any]) -> bool:
    fields = [array.dtype[name] for name in array.dtype.names or ()]
    return array.ndim == 1 and bool(fields) and all(field.kind != "V" for field in fields)


def dense(matrix: Any, where: str) -> np.ndarray[Any, Any]:
    if not hasattr(matrix, "toarray"):
        return np.asarray(matrix)
    rows, columns = matrix.shape
    if rows * columns > MOST_MATRIX_POINTS**2:
        raise InputError(
            f"{where} is {rows:,} by {columns:,}, too large as a dense table. Reduce its columns "
            "first, such as by principal components."
        )
    refuse_unreadable(rows * columns * (matrix.dtype.itemsize + 17), where)
    return np.asarray(matrix.toarray())


def from_scikit_bio(matrix: Any, options: Options) -> Data:
    where, names = f"The {type(matrix).__name__}", list(matrix.ids)
    refuse_columns(where, options)
    values = np.array(matrix.redundant_form(), np.float64)
    if options.kind == "points":
        return from_frame(pd.DataFrame(values, names, names), options, where)
    return from_square(
        Square(where=where, names=tuple(names), matrix=values, declared=True), options
    )


def from_sparse(
    matrix: Any,
    options: Options,
    where: str = "The sparse matrix",
    names: Names | None = None,
    first_number: int = 0,
    *,
    sums_repeats: bool = True,
) -> Data:
    """The graph with an edge for each nonzero entry, or the rows as points where so declared.

    To SciPy, entries in one place are parts of a sum. In a file, each is a row of its own.
    """
    if matrix.ndim != 2 or matrix.dtype.kind == "c":
        raise InputError(f"{where} must have two axes and real entries.")
    refuse_columns(where, options)
    rows, columns = matrix.shape
    refuse_idle_nodes(rows, matrix.nnz, where)
    if options.kind == "points" or (
        options.transpose and rows != columns and not options.bipartite
    ):
        if options.trial and max(rows, columns) > _TRIAL_SIZE and options.trial.cuts():
            matrix = matrix.tocsr()[:_TRIAL_SIZE, :_TRIAL_SIZE]
        return from_array(dense(matrix, where), replace(options, kind="points"), where)
    if rows != columns and not options.bipartite:
        ways = [
            Choice({"kind": "points"}, "if its rows are points"),
            Choice({"transpose": True}, "if its columns are, as the cells in a count matrix"),
            Choice({"bipartite": True}, "if its rows and columns are two sets of nodes"),
        ]
        problem = f"{where} is {rows:,} by {columns:,}, and an adjacency matrix is square."
        raise Ambiguity(problem, ways)
    refuse_unreadable(80 * rows + 100 * matrix.nnz, where)
    if sums_repeats:
        entries = matrix.astype(np.float64).tocsr(copy=True)
        entries.sum_duplicates()
        entries = entries.tocoo()
    else:
        order = np.lexsort((matrix.col, matrix.row))
        places = (matrix.row[order], matrix.col[order])
        entries = type(matrix)((matrix.data[order].astype(np.float64), places), matrix.shape)
    # A stored zero is a distance, as in scipy.sparse.csgraph. Blocks store zeros as padding.
    are_lengths = options.declares_lengths or (options.purpose == "lengths" and not options.weights)
    keeps_zeros = (are_lengths or options.weights == "complement") and matrix.format != "bsr"
    kept = (entries.data != 0) | (keeps_zeros & (entries.row != entries.col))
    first, second, values = entries.row[kept], entries.col[kept], entries.data[kept]
    if options.bipartite:
        refuse_idle_nodes(columns, matrix.nnz, where)
        sides = sides_of(
            names or range(first_number, first_number + rows),
            range(first_number, first_number + columns),
        )
        return from_two_sets(sides, rows, first, second, values, where, (), options)
    return from_entries(names or tuple(range(rows)), first, second, values, where, (), options)
