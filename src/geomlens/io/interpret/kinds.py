"""The rules that decide whether a table holds edges, distances or points."""

from dataclasses import replace

import numpy as np

from geomlens.core.data import Data, Distances, Graph
from geomlens.core.errors import InputError, warned
from geomlens.core.options import reading_option
from geomlens.core.wording import counted
from geomlens.io.interpret.columns import chosen_columns, find_column
from geomlens.io.interpret.edges import Arcs, from_arcs
from geomlens.io.interpret.matrices import from_square
from geomlens.io.interpret.options import Options
from geomlens.io.interpret.points import counts_rows, from_rows
from geomlens.io.interpret.square import find_square
from geomlens.io.interpret.suspect_names import name_warnings
from geomlens.io.interpret.values import with_values
from geomlens.io.tables import titles
from geomlens.io.tables.cells import MISSING, is_integer
from geomlens.io.tables.table import MOST_EDGE_COLUMNS, Table

_ROWS_TO_JUDGE = 10_000
_ROW_NUMBERS = "Skipped the first column, which numbers the rows."


def from_table(table: Table, options: Options) -> Data:
    """Apply the first rule that fits, or ask for the kind."""
    if chosen_columns(options):
        return _from_edge_list(table, _chosen_ends(table, options), options)
    if has_row_numbers(table) and _holds_names(table, table.columns[1]):
        table = table.without_first(_ROW_NUMBERS)
    is_ours = f"{titles.COORDINATE}1" in (table.header or ())
    if options.kind == "points" or (is_ours and options.kind is None):
        return from_rows(table, options.label_column)
    if table.title(table.columns[0]) == titles.DISTANCES_CORNER and options.weights is None:
        options = replace(options, kind=options.kind or "distances")
    if ends := _titled_ends(table):
        return _from_edge_list(table, ends, options)
    declared = options.kind == "distances" or (
        options.kind == "graph" and len(table.columns) > MOST_EDGE_COLUMNS
    )
    if square := find_square(table, declared=declared):
        return from_square(square, options)
    bare = table.without_first(_ROW_NUMBERS) if has_row_numbers(table) else table
    wants_edges = options.kind is not None or options.declares_values
    if len(bare.columns) >= 2 and (wants_edges or _are_edges(bare)):
        ends = (bare.columns[0], bare.columns[1])
        if wants_edges:
            _check_declared_edges(bare, options)
        return _from_edge_list(bare, ends, options, guessed=not wants_edges)
    if wants_edges:
        raise InputError(
            f"{table.where} has only one column, so it holds neither edges nor a matrix. Separate "
            "the cells by commas, tabs or spaces."
        )
    if 2 <= len(table.columns) <= MOST_EDGE_COLUMNS and _has_whole_floats(table):
        note = (
            f"The rows were read as points; give {reading_option('kind', 'graph')} if they are "
            "edges."
        )
        table = replace(table, notes=(*table.notes, note))
    return from_rows(table, options.label_column)


def _chosen_ends(table: Table, options: Options) -> tuple[int, int]:
    """The ends that were given, else the titled ones, else the first two beside the values."""
    if options.kind == "points":
        raise InputError(
            f"{reading_option('source_column')}, {reading_option('target_column')} and "
            f"{reading_option('value_column')} read edges. Leave out "
            f"{reading_option('kind', 'points')}."
        )
    found = {name: find_column(table, name, c) for name, c in chosen_columns(options).items()}
    if "source_column" in found:
        ends = [found["source_column"], found["target_column"]]
    else:
        others = table.columns[has_row_numbers(table) :]
        ends = list(_titled_ends(table) or [c for c in others if c != found["value_column"]][:2])
        if not _titled_ends(table) and not all(_holds_ids(table, end) for end in ends):
            ends = []
    if len(set(ends)) < 2:
        raise InputError(
            f"{table.where} needs two different columns of names. Choose them with "
            f"{reading_option('source_column')} and {reading_option('target_column')}."
        )
    return ends[0], ends[1]


def has_row_numbers(table: Table) -> bool:
    """Whether the first column is the index that pandas or R writes without a title."""
    first = table.columns[0]
    if table.header is None or len(table.columns) < 3 or table.role(first) != "integer":
        return False
    title = table.title(first)
    return titles.is_unnamed(title) or (title in ("index", "#") and counts_rows(table, first))


def _holds_names(table: Table, column: int) -> bool:
    return table.role(column) == "text" and table.cells[column].iloc[:_ROWS_TO_JUDGE].is_unique


def _titled_ends(table: Table) -> tuple[int, int] | None:
    if table.header is None:
        return None
    header = [table.title(column) for column in table.columns]
    found = titles.edge_ends(header)
    if found is None:
        return None
    ends = table.columns[found.first], table.columns[found.second]
    if len(table) <= len(header):
        # A matrix may have points named "from" and "to", or "u" and "v".
        rows = set(table.labels(table.columns[0]))
        if found.first and found.second and {header[found.first], header[found.second]} <= rows:
            return None
        if not found.sure and len(table) == len(header) > MOST_EDGE_COLUMNS:
            return None
    return ends if found.sure or all(_holds_ids(table, column) for column in ends) else None


def _holds_ids(table: Table, column: int) -> bool:
    """Whether the column is text or whole numbers from 0 up, as written."""
    role = table.role(column)
    if not table.is_parsed(column):
        return role in ("text", "integer")
    cells = table.cells[column]
    if role == "integer":
        return bool(cells.min() >= 0)
    # A node named NA, or a gap, makes whole numbers floats.
    if table.origin is None or not cells.hasnans or (cells.dropna() % 1).any():
        return False
    return all(cell in MISSING or is_integer(cell) for cell in map(str, table.labels(column)))


def _has_whole_floats(table: Table) -> bool:
    ends = table.columns[:2]
    if not all(map(table.is_parsed, ends)) or titles.is_axis(table.title(ends[0])):
        return False
    values = table.numbers(ends)
    return bool(((values >= 0) & (values == np.floor(values))).all())


def _are_edges(table: Table) -> bool:
    """Whether two leading columns of ids are edges, and not the start of a table of points."""
    first, second, *rest = table.columns
    if len(table.columns) > MOST_EDGE_COLUMNS:
        return False
    if not (_holds_ids(table, first) and _holds_ids(table, second)):
        return False
    if sum(titles.is_axis(table.title(column)) for column in table.columns) >= 2 or any(
        titles.is_axis(table.title(column)) and table.role(column) != "text"
        for column in (first, second)
    ):
        return False
    numeric = [column for column in (second, *rest) if table.role(column) in ("integer", "number")]
    if not numeric or not table.cells[first].iloc[:_ROWS_TO_JUDGE].is_unique:
        return True
    # Each row has its own first cell, so that may be its name.
    left, right = (
        {str(cell).strip() for cell in table.cells[column].iloc[:_ROWS_TO_JUDGE]}
        for column in (first, second)
    )
    linked = 2 * len(left & right) >= len(right) or (len(right) <= 2 and bool(left & right))
    if table.header is not None and titles.names_rows(table.title(first)):
        if titles.names_rows(table.title(second)) and linked:
            return True
        if not linked:
            return False
    elif (
        table.role(first) == "integer" or left & right or (second not in numeric and len(rest) < 2)
    ):
        return True
    raise InputError(
        f"{table.where} may list edges, or points with their names in {table.describe(first)}. "
        f"Give {reading_option('kind', 'graph')} or {reading_option('kind', 'points')}."
    )


def _check_declared_edges(table: Table, options: Options) -> None:
    """Refuse a table that can only be a matrix gone wrong, or points."""
    ends = table.columns[:2]
    wide = len(table.columns) > MOST_EDGE_COLUMNS and options.kind == "distances"
    fractions = not all(_holds_ids(table, column) for column in ends) and not _has_whole_floats(
        table
    )
    named = (table.title(column) for column in ends)
    if options.purpose == "scores" and (
        fractions or any(titles.is_score(name) or titles.is_probability(name) for name in named)
    ):
        raise InputError(
            f"{table.where} is not a square matrix of scores, and its first two columns are not "
            "names. Title the two columns of a list of pairs source and target."
        )
    if wide or (fractions and (options.kind != "graph" or len(table.columns) > MOST_EDGE_COLUMNS)):
        raise InputError(
            f"{table.where} has {counted(len(table), 'row')} and "
            f"{counted(len(table.columns), 'column')}, so it is not a square matrix of numbers, "
            "and it does not list pairs. Title the two columns of a list source and target, or "
            f"give {reading_option('kind', 'points')}."
        )


def _from_edge_list(
    table: Table, ends: tuple[int, int], options: Options, *, guessed: bool = False
) -> Graph | Distances:
    names, pairs = table.nodes(*ends)
    notes = list(table.notes)
    if table.origin and not all(table.cells[end].dtype.kind == "i" for end in ends):
        notes += name_warnings(names)
    if table.origin and table.header is None and _starts_with_sizes(table, len(names)):
        notes.append(
            warned(
                f"The first row was read as an edge; give {reading_option('header', True)} if it "
                "counts nodes and edges."
            )
        )
    if guessed and all(table.role(end) == "integer" for end in ends):
        note = (
            f"The first two columns were read as edges; give {reading_option('kind', 'points')} if "
            "they are coordinates."
        )
        # Few of the pairs meet, which is usual for coordinates and rare for a graph.
        if len(names) > 1.25 * len(table) + 2:
            notes.append(warned(note))
        elif table.header is not None:
            notes.append(note)
    arcs = Arcs(
        where=table.where,
        names=names,
        first=pairs[:, 0],
        second=pairs[:, 1],
        may_be_distances=True,
        order="listed",
        place=table.place,
        notes=tuple(notes),
    )
    others = [column for column in table.columns if column not in ends]
    return from_arcs(with_values(arcs, table, others, options), options)


def _starts_with_sizes(table: Table, nodes: int) -> bool:
    """Whether the first row could be the size line of METIS or Matrix Market."""
    first = table.cells.iloc[0, list(table.columns)].tolist()
    if len(table) < 10 or not table.is_parsed(table.columns[0]):
        return False
    return bool(first[-1] == len(table) - 1 and first[0] >= nodes - 2)
