"""The rules that decide whether a table holds edges, distances or points."""

from dataclasses import replace

import numpy as np

from geomlens.core.data import Data, Points
from geomlens.core.errors import InputError
from geomlens.core.options import reading_option
from geomlens.core.wording import counted
from geomlens.io.interpret.columns import chosen_columns, find_column
from geomlens.io.interpret.ends import (
    ask_for_ends,
    ends_by_content,
    has_named_pairs,
    titled_ends,
)
from geomlens.io.interpret.layouts import refuse_other_tables
from geomlens.io.interpret.matrices import from_square
from geomlens.io.interpret.narrow import are_edges, with_label_warning
from geomlens.io.interpret.options import Options
from geomlens.io.interpret.pair_lists import from_incidence, from_pair_list
from geomlens.io.interpret.points import counts_rows, from_rows
from geomlens.io.interpret.rivals import Ends
from geomlens.io.interpret.square import find_square
from geomlens.io.interpret.transposing import has_samples_in_columns, transposed
from geomlens.io.interpret.vocabulary import has_whole_numbers, holds_ids, is_distinct, pairing
from geomlens.io.tables import titles
from geomlens.io.tables.table import MOST_EDGE_COLUMNS, Table

_ROW_NUMBERS = "Skipped the first column, which numbers the rows."


def from_table(table: Table, options: Options) -> Data:
    """Apply the first rule that fits, or ask."""
    if options.transpose or (
        options.transpose is None
        and not chosen_columns(options)
        and has_samples_in_columns(table, options)
    ):
        return _from_columns(table, options)
    if chosen_columns(options):
        return from_pair_list(table, _chosen_ends(table, options), options)
    if has_row_numbers(table) and _holds_names(table, table.columns[1]):
        table = table.without_first(_ROW_NUMBERS)
    is_ours = f"{titles.COORDINATE}1" in (table.header or ())
    if options.kind == "points" or (is_ours and options.kind is None):
        return from_rows(table, options.label_column)
    if table.title(table.columns[0]) == titles.DISTANCES_CORNER and options.weights is None:
        options = replace(options, kind=options.kind or "distances")
    if ends := titled_ends(table, declared=_wants_edges(options)):
        return from_pair_list(table, ends, options)
    if options.bipartite and _is_incidence(table):
        return from_incidence(table, options)
    is_wide = len(table.columns) > MOST_EDGE_COLUMNS
    declared = options.kind == "distances" or (options.kind == "graph" and is_wide)
    may_be_square = not options.bipartite and not (
        len(table) < 2 * len(table.columns) and has_named_pairs(table)
    )
    is_pair_list = options.purpose == "pairs" and len(table.columns) == 2
    if may_be_square and not is_pair_list and (square := find_square(table, declared=declared)):
        return from_square(square, options)
    return _from_pairs_or_points(table, options)


def _wants_edges(options: Options) -> bool:
    return options.kind is not None or options.declares_values or options.bipartite


def _from_pairs_or_points(table: Table, options: Options) -> Data:
    bare = table.without_first(_ROW_NUMBERS) if has_row_numbers(table) else table
    wants_edges = _wants_edges(options)
    if len(bare.columns) >= 2:
        refuse_other_tables(bare, declared=wants_edges)
        if not options.bipartite and (ends := ends_by_content(bare, declared=wants_edges)):
            return from_pair_list(bare, ends, options)
        if wants_edges:
            _check_declared_edges(bare, options)
        if wants_edges or are_edges(bare):
            ends = bare.columns[0], bare.columns[1]
            bare = bare if wants_edges else with_label_warning(bare)
            return from_pair_list(bare, ends, options, guessed=not wants_edges)
        _refuse_crossed_names(bare)
    elif wants_edges:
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


def _from_columns(table: Table, options: Options) -> Data:
    if not options.transpose:
        note = (
            f"The columns were read as the points, because {table.describe(table.columns[0])} "
            f"lists their features; give {reading_option('transpose', False)} for the rows."
        )
        table = replace(table, notes=(*table.notes, note))
        options = replace(options, kind="points")
    data = from_table(transposed(table), replace(options, transpose=False))
    if isinstance(data, Points) and table.header is not None:
        points = [column for column in table.columns if table.holds_numbers(column)]
        return replace(data, column_roles=table.roles(points=points[-len(data) :]))
    return replace(data, column_roles=None)


def _chosen_ends(table: Table, options: Options) -> Ends:
    """The ends that were given, or else those that the columns beside the values show."""
    if options.kind == "points":
        raise InputError(
            f"{reading_option('source_column')}, {reading_option('target_column')} and "
            f"{reading_option('value_column')} read edges. Leave out "
            f"{reading_option('kind', 'points')}."
        )
    found = {name: find_column(table, name, c) for name, c in chosen_columns(options).items()}
    if "source_column" in found:
        ends = [found["source_column"], found["target_column"]]
    elif titled := titled_ends(table, declared=True):
        ends = list(titled)
    else:
        others = [c for c in table.columns[has_row_numbers(table) :] if c != found["value_column"]]
        rest = replace(table, columns=others, places=table.columns)
        ends = list((others[1:] and ends_by_content(rest, declared=True)) or others[:2])
        if not all(holds_ids(table, end) for end in ends):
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
    return table.role(column) == "text" and is_distinct(table, column)


def _is_incidence(table: Table) -> bool:
    """Whether a table of two sets has a row for each node of one, and not a row for each pair."""
    first, *rest = table.columns
    if len(rest) < 2 or not all(map(table.is_numeric, rest)):
        return False
    if table.header is not None and titles.is_unnamed(table.title(first)):
        return table.role(first) == "text"
    if table.role(first) == "text":
        return len(rest) >= MOST_EDGE_COLUMNS and is_distinct(table, first)
    are_marks = len(table) > 4 and np.isin(table.numbers([first, rest[0]]), (0, 1)).all()
    return bool(are_marks) or (table.header is None and len(rest) >= MOST_EDGE_COLUMNS)


def _refuse_crossed_names(table: Table) -> None:
    """Untitled names of two kinds, each with many of the other, as queries are with references."""
    first, second = table.columns[:2]
    if table.header is None and table.role(first) == table.role(second) == "text":
        found = pairing(table, first, second)
        is_crossed = found.fewer > 1 and not (
            is_distinct(table, first) or is_distinct(table, second)
        )
        if is_crossed and found.distinct == found.rows:
            raise ask_for_ends(table, [(first, second)], or_points=True)


def _has_whole_floats(table: Table) -> bool:
    ends = table.columns[:2]
    return not titles.is_axis(table.title(ends[0])) and all(
        has_whole_numbers(table, end) for end in ends
    )


def _check_declared_edges(table: Table, options: Options) -> None:
    """Refuse a table that can only be a matrix gone wrong, or points."""
    ends = table.columns[:2]
    wide = len(table.columns) > MOST_EDGE_COLUMNS and options.kind == "distances"
    fractions = not all(holds_ids(table, column) for column in ends) and not _has_whole_floats(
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
