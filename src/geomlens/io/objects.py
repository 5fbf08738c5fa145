"""Arrays, data frames, sparse matrices and NetworkX graphs as input."""

from typing import Any

import numpy as np
import pandas as pd

from geomlens.core.data import Data, Distances, Graph, Names
from geomlens.core.errors import InputError
from geomlens.core.limits import MOST_MATRIX_POINTS
from geomlens.io import titles
from geomlens.io.edges import Arcs, from_arcs, from_entries, with_values
from geomlens.io.kinds import from_table
from geomlens.io.options import Options
from geomlens.io.table import Table


def from_frame(frame: pd.DataFrame, options: Options, where: str = "The data frame") -> Data:
    """Read the frame as the table that it prints as. Default labels count as none."""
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
    table = Table(
        where=where,
        cells=cells,
        columns=range(cells.shape[1]),
        header=header if has_titles or has_index else None,
    )
    return from_table(table, options)


def from_rows_of_lists(rows: list[Any] | tuple[Any, ...], options: Options) -> Data:
    """Read nested lists column by column, so that whole-number ids stay so beside fractions."""
    if not all(isinstance(row, list | tuple | np.ndarray) for row in rows) or not rows:
        return from_array(np.array(rows, object), options, "The list")
    for place, row in enumerate(rows):
        if len(row) != len(rows[0]):
            raise InputError(
                f"The list, row {place:,} has {len(row):,} cells where row 0 has "
                f"{len(rows[0]):,}. Give every row the same number of cells."
            )
    ends = titles.edge_ends([cell for cell in rows[0] if isinstance(cell, str)])
    titled = bool(ends and ends.sure) if options.header is None else options.header
    columns = list(rows[0]) if titled else None
    return from_frame(pd.DataFrame(map(tuple, rows[titled:]), columns=columns), options, "The list")


def from_array(array: np.ndarray[Any, Any], options: Options, where: str = "The array") -> Data:
    if array.dtype.names:
        return from_frame(pd.DataFrame(array), options, where)
    if np.ma.isMaskedArray(array):
        array = np.ma.filled(array.astype(np.float64), np.nan)
    if array.ndim != 2 and array.size:
        raise InputError(
            f"{where} has the shape {array.shape}, and a table has two axes. Use reshape(-1, 1) "
            "for points on a line, or scipy.spatial.distance.squareform for condensed distances."
        )
    if array.dtype.kind in "OUS" or not array.size:
        rows = array.astype(str).tolist() if array.dtype.kind == "S" else array.tolist()
        if not array.size:
            raise InputError(f"{where} is empty. Give at least one row and one column.")
        return from_rows_of_lists(rows, options)
    return from_frame(pd.DataFrame(np.asarray(array), copy=False), options, where)


def from_sparse(
    matrix: Any, options: Options, where: str = "The sparse matrix", names: Names | None = None
) -> Data:
    """The graph with an edge for each nonzero entry, or the rows as points where so declared."""
    if matrix.ndim != 2 or matrix.dtype.kind == "c":
        raise InputError(f"{where} must have two axes and real entries.")
    rows, columns = matrix.shape
    if options.kind == "points":
        if rows * columns > MOST_MATRIX_POINTS**2:
            raise InputError(f"{where} is too large as a dense table. Reduce its columns first.")
        return from_array(matrix.toarray(), options, where)
    if rows != columns:
        raise InputError(
            f"{where} is {rows:,} by {columns:,}, and an adjacency matrix is square. Give "
            "--kind points if its rows are points."
        )
    entries = matrix.astype(np.float64).tocsr(copy=True)
    entries.sum_duplicates()
    entries.eliminate_zeros()
    entries = entries.tocoo()
    names = names or tuple(range(rows))
    return from_entries(names, entries.row, entries.col, entries.data, where, (), options)


def from_networkx(graph: Any, options: Options) -> Graph | Distances:
    """Any of the four graph classes, with edge attributes in the place of columns."""
    where = "The NetworkX graph"
    if options.kind == "points":
        raise InputError(f"{where} cannot be read as points. Leave out --kind.")
    number = {node: place for place, node in enumerate(graph)}
    edges = list(graph.edges(data=True))
    first, second = (np.array([number[edge[end]] for edge in edges], np.int64) for end in (0, 1))
    arcs = Arcs(where=where, names=tuple(number), first=first, second=second)
    attributes = pd.DataFrame([edge[2] for edge in edges])
    header = attributes.columns.tolist()
    columns = range(len(header))
    table = Table(
        where=f"{where}'s edges",
        cells=attributes.set_axis(columns, axis=1),
        columns=columns,
        header=header,
    )
    return from_arcs(with_values(arcs, table, columns, options), options)
