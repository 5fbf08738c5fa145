"""Arrays, data frames, sparse matrices, NetworkX graphs and scikit-bio matrices as input."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from geomlens.core.data import Data, Distances, Graph, Names
from geomlens.core.errors import InputError
from geomlens.core.options import reading_option
from geomlens.io.interpret.columns import names_a_title, refuse_columns
from geomlens.io.interpret.edges import Arcs, from_arcs, from_entries
from geomlens.io.interpret.kinds import from_table
from geomlens.io.interpret.options import Options
from geomlens.io.interpret.values import with_values
from geomlens.io.raw.sizes import refuse_idle_nodes, refuse_unreadable
from geomlens.io.tables import titles
from geomlens.io.tables.table import Table
from geomlens.runtime.limits import MOST_MATRIX_POINTS


def from_frame(frame: pd.DataFrame, options: Options, where: str = "The data frame") -> Data:
    return from_table(table_of_frame(frame, where), options)


def table_of_frame(frame: pd.DataFrame, where: str) -> Table:
    """The table that the frame prints as. Default labels count as none."""
    if frame.empty:
        raise InputError(f"{where} is empty. Give at least one row and one column.")
    kinds = {dtype.kind for dtype in frame.dtypes}
    if "c" in kinds:
        raise InputError(f"{where} holds complex numbers. Give real ones.")
    if any(isinstance(index, pd.MultiIndex) for index in frame.axes) and titles.edge_ends(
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
        ends = titles.edge_ends([frame.index.name, *header])
        header.insert(0, frame.index.name if ends and 0 in ends[:2] else "")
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
    ends = titles.edge_ends([cell for cell in rows[0] if isinstance(cell, str)])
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
    if array.ndim != 2:
        raise InputError(
            f"{where} has the shape {array.shape}, and a table has two axes. Use reshape(-1, 1) "
            "for points on a line, or scipy.spatial.distance.squareform for condensed distances."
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
    if options.weights is None:
        options = replace(options, kind=options.kind or "distances")
    return from_frame(pd.DataFrame(matrix.redundant_form(), names, names), options, where)


def from_sparse(
    matrix: Any, options: Options, where: str = "The sparse matrix", names: Names | None = None
) -> Data:
    """The graph with an edge for each nonzero entry, or the rows as points where so declared."""
    if matrix.ndim != 2 or matrix.dtype.kind == "c":
        raise InputError(f"{where} must have two axes and real entries.")
    refuse_columns(where, options)
    rows, columns = matrix.shape
    refuse_idle_nodes(rows, matrix.nnz, where)
    if options.kind == "points":
        return from_array(dense(matrix, where), options, where)
    if rows != columns:
        raise InputError(
            f"{where} is {rows:,} by {columns:,}, and an adjacency matrix is square. Give "
            f"{reading_option('kind', 'points')} if its rows are points."
        )
    refuse_unreadable(80 * rows + 100 * matrix.nnz, where)
    entries = matrix.astype(np.float64).tocsr(copy=True)
    entries.sum_duplicates()
    entries.eliminate_zeros()
    entries = entries.tocoo()
    names = names or tuple(range(rows))
    return from_entries(names, entries.row, entries.col, entries.data, where, (), options)


def from_networkx(
    graph: Any,
    options: Options,
    where: str = "The NetworkX graph",
    names: Names | None = None,
    notes: tuple[str, ...] = (),
) -> Graph | Distances:
    """Any of the four graph classes, with edge attributes in the place of columns."""
    refuse_columns(where, replace(options, value_column=None))
    if options.kind == "points":
        raise InputError(f"{where} cannot be read as points. Leave out {reading_option('kind')}.")
    refuse_unreadable(100 * len(graph) + 150 * graph.number_of_edges(), where)
    number = {node: place for place, node in enumerate(graph)}
    edges = list(graph.edges(data=True))
    first, second = (np.array([number[edge[end]] for edge in edges], np.int64) for end in (0, 1))
    arcs = Arcs(
        where=where,
        names=names or tuple(number),
        first=first,
        second=second,
        notes=notes,
        order="directed" if graph.is_directed() else "none",
    )
    attributes = pd.DataFrame([edge[2] for edge in edges])
    header = attributes.columns.tolist()
    columns = range(len(header))
    table = Table(
        where=f"{where} (its edges)",
        cells=attributes.set_axis(columns, axis=1),
        columns=columns,
        header=header,
    )
    return from_arcs(with_values(arcs, table, columns, options), options)
