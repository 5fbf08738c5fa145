"""The evidence that a table is a matrix: square, condensed into one column, or of two sets."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NoReturn

import numpy as np
import pandas as pd

from geomlens.core.arrays import Floats
from geomlens.core.data import Data
from geomlens.core.errors import Ambiguity, Choice
from geomlens.core.wording import counted
from geomlens.io.interpret.matrices import from_condensed, from_square
from geomlens.io.interpret.options import Options
from geomlens.io.interpret.pair_lists import from_incidence
from geomlens.io.interpret.points import has_row_names, has_row_numbers
from geomlens.io.interpret.similarities import constant_top
from geomlens.io.interpret.square import Labels, align, off_zero, share_labels
from geomlens.io.readings.reading import Reading
from geomlens.io.tables import titles
from geomlens.io.tables.cells import shown
from geomlens.io.tables.evidence import Evidence, likely, stated
from geomlens.io.tables.table import MOST_EDGE_COLUMNS, Table

_CORNER = 12
_CLAIM = "it is a matrix of distances"
_AS_DISTANCES = {"kind": "distances"}


def as_matrix(table: Table, options: Options) -> Iterator[Reading]:
    """One that nearly has the shape is still a matrix, and is refused as such."""
    is_wide = len(table.columns) > MOST_EDGE_COLUMNS
    is_long = len(table) > 2 * len(table.columns) + 2
    if (is_long and not is_wide) or (options.purpose == "pairs" and len(table.columns) == 2):
        return
    if table.title(table.columns[0]) == titles.DISTANCES_CORNER and options.weights is None:
        options = replace(options, kind=options.kind or "distances")
    names = _column_of_names(table)
    rows = None if names is None or table.role(names) == "empty" else table.labels(names)
    columns = [column for column in table.columns if column != names]
    asides = _asides(table, columns, rows)
    columns = [column for column in columns if column not in asides]
    header = None if table.header is None else [table.header[column] for column in columns]
    shared = share_labels(rows, header)
    # Text in what is otherwise a matrix is a fault to report, and not a column of names.
    corner = _corner(table, columns)
    has_zeros = len(table) == len(columns) > 1 and not corner.diagonal().any()
    if not (shared or has_zeros or all(map(table.is_numeric, columns))):
        return
    square = None
    if abs(len(table) - len(columns)) <= 1 and columns:
        square = align(table.numbers(columns), rows, header, table.where)
    is_asked_for = options.kind == "distances" or (options.kind == "graph" and is_wide)
    evidence = square and _weigh(square.matrix, square.labels_match)
    if square and (evidence or (is_asked_for and not asides)):
        notes = [f"Skipped {', '.join(map(table.describe, asides[:5]))}."] if asides else []
        square = replace(square, title="" if names is None else table.title(names))
        build = partial(from_square, square.noting([*table.notes, *notes]), options)
        yield Reading(_CLAIM, _AS_DISTANCES, evidence or stated("it was asked for"), build)
    elif shared or _starts_like_matrix(corner):
        refuse = partial(_refuse_shape, table, len(columns), *((rows, header) if shared else ()))
        yield Reading(_CLAIM, _AS_DISTANCES, stated("it starts as one"), refuse)


def as_condensed(table: Table, options: Options) -> Iterator[Reading]:
    """One column with a value for each pair, as R saves a dist object and SciPy's pdist gives."""
    columns = table.columns[has_row_numbers(table, least=2) :]
    size = (1 + math.isqrt(1 + 8 * len(table))) // 2
    if len(columns) != 1 or not table.holds_numbers(columns[0]):
        return
    is_asked_for = options.kind == "distances" or options.weights == "complement"
    fits = size > 3 and size * (size - 1) // 2 == len(table) and table.origin is not None
    if is_asked_for or (fits and (table.numbers(columns) >= 0).all()):

        def build() -> Data:
            return from_condensed(table.numbers(columns)[:, 0], options, table.where)

        claim = "its column lists the distances of all pairs, row by row above the diagonal"
        yield Reading(claim, _AS_DISTANCES, likely("it has a row for each pair"), build)


def as_incidence(table: Table, options: Options) -> Iterator[Reading]:
    """A row for each node of one set and a column for each of the other."""
    first, *rest = table.columns
    if len(rest) < 2 or not all(map(table.is_numeric, rest)):
        return
    is_wide = len(rest) >= MOST_EDGE_COLUMNS
    if table.role(first) == "text":
        has_corner = table.header is not None and titles.is_unnamed(table.title(first))
        is_titled = table.header is not None and not any(map(titles.is_value, table.titles))
        fits = has_corner or ((is_wide or is_titled) and table.cells[first].is_unique)
    else:
        are_marks = len(table) > 4 and np.isin(table.numbers([first, rest[0]]), (0, 1)).all()
        fits = bool(are_marks) or (table.header is None and is_wide)
    if fits:
        evidence = stated("it has a number for each row and column")
        build = partial(from_incidence, table, options)
        yield Reading("its rows and columns are two sets", {"bipartite": True}, evidence, build)


def _weigh(matrix: Floats, labels_match: bool) -> Evidence | None:
    """What shows that a square table is a matrix, and not as many points or edges."""
    size, diagonal, faults = len(matrix), matrix.diagonal(), int(off_zero(matrix).sum())
    if labels_match:
        return stated("its rows and columns have the same labels")
    if size == 1 or not faults:
        return stated("its diagonal is zero") if size > 1 else None
    corner = matrix[:200, :200]
    # A small table of whole numbers can be symmetric by chance.
    is_telling = size > 4 or (size > 2 and len(set(diagonal)) < size)
    is_mirrored = np.isclose(corner, corner.T, atol=0) | np.isnan(corner) | np.isnan(corner.T)
    if is_telling and is_mirrored.all():
        return stated("it is symmetric")
    is_telling = size > 4 or (size > 2 and bool((corner[np.isfinite(corner)] % 1).any()))
    if is_telling and constant_top(diagonal, matrix):
        return stated("its diagonal is that of similarities")
    if size > 4 and all(((matrix == 0).sum(axis) == 1).all() for axis in (0, 1)):
        return stated("each row and column has one zero")
    if size > 3 and 4 * faults <= size and 2 * np.count_nonzero(matrix) > matrix.size:
        return stated("most of its diagonal is zero")
    return None


def _column_of_names(table: Table) -> int | None:
    """A text column that repeats the header, or else the first column if it names the rows."""
    first, rest = table.columns[0], table.columns[1:]
    if table.header is not None and len(table) < len(table.columns):
        for column in table.columns:
            if not table.is_parsed(column) and share_labels(table.labels(column), table.header):
                return column
    role = table.role(first)
    if has_row_names(table):
        return first
    if len(table) != len(rest):
        return None
    if table.header is not None:
        return first if role != "number" or not table.is_parsed(first) else None
    are_ids = role == "integer" and len(rest) > 2 and table.cells[first].is_unique
    is_matrix = are_ids and all(map(table.is_parsed, rest))
    return first if is_matrix and not off_zero(_corner(table, rest)).any() else None


def _asides(table: Table, columns: list[int], rows: Labels) -> list[int]:
    """Titled columns that are text, constant or row numbers, if the others then make a square."""
    surplus = len(columns) - len(table)
    if table.header is None or not 0 < surplus <= 5 or len(table) < 3:
        return []
    names = set(map(str, rows or ()))
    # Columns before a whole matrix are none of its own, as those after a cut-off one would be.
    if names == {str(table.title(column)) for column in columns[surplus:]}:
        return columns[:surplus]
    found = [
        column
        for column in dict.fromkeys([*columns[:surplus], *columns[-surplus:]])
        if str(table.title(column)) not in names
        and (
            table.role(column) == "text"
            or (table.role(column) != "empty" and table.cells[column].nunique(dropna=False) == 1)
            or (column == table.columns[0] and has_row_numbers(table))
        )
    ]
    return found if len(found) == surplus else []


def _corner(table: Table, columns: Sequence[int]) -> Floats:
    """The first entries of the matrix that these columns would be, with NaN for any text."""
    size = min(len(table), len(columns), _CORNER)
    cells = table.cells.iloc[:size, list(columns[:size])].to_numpy(object).ravel()
    texts = pd.Series([str(cell).replace(",", ".") for cell in cells], dtype=object)
    return pd.to_numeric(texts, errors="coerce").to_numpy(np.float64).reshape(size, size)


def _starts_like_matrix(corner: Floats) -> bool:
    apart = corner[np.triu_indices(len(corner), 1)]
    is_varied = len(set(apart)) > 2 and bool((apart > 0).all())
    return is_varied and not corner.diagonal().any() and np.array_equal(corner, corner.T)


def _refuse_shape(table: Table, width: int, rows: Labels = None, header: Labels = None) -> NoReturn:
    unmatched = (
        f", and no {lacking} for {shown(label)}"
        for these, those, lacking in ((rows, header, "column"), (header, rows, "row"))
        for others in [set(map(str, those or ()))]
        for label in these or ()
        if str(label) not in others
    )
    raise Ambiguity(
        f"{table.where} starts like a distance matrix, but has {counted(len(table), 'row')} and "
        f"{counted(width, 'column')} of numbers{next(unmatched, '')}.",
        [Choice({"kind": "points"}, "if its rows are points")],
        fix="A matrix needs one row and one column for each point.",
    )
