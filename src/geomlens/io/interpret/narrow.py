"""Whether the first two columns of a narrow table are edges, where no title says so."""

from dataclasses import replace

from geomlens.core.errors import InputError, warned
from geomlens.core.options import reading_option
from geomlens.io.interpret.columns import choosing_ends
from geomlens.io.interpret.vocabulary import FULL_RUN, first_names, holds_ids, is_distinct, pairing
from geomlens.io.tables import end_titles, titles
from geomlens.io.tables.table import MOST_EDGE_COLUMNS, Table

_LEAST_TELLING_ROWS = 4


def are_edges(table: Table) -> bool:
    """Whether two leading columns of ids are edges, and not the start of a table of points."""
    first, second, *rest = table.columns
    if len(table.columns) > MOST_EDGE_COLUMNS:
        return False
    if not (holds_ids(table, first) and holds_ids(table, second)):
        return False
    if sum(titles.is_axis(table.title(column)) for column in table.columns) >= 2 or any(
        titles.is_axis(table.title(column)) and table.role(column) != "text"
        for column in (first, second)
    ):
        return False
    numeric = [column for column in (second, *rest) if table.holds_numbers(column)]
    if not is_distinct(table, first):
        if len(numeric) > 1 and _has_names_later(table):
            raise _edges_or_points(table, "points with their names in a later column")
        return _are_ids(table)
    # Each row has its own first cell, so that may be its name.
    left, right = first_names(table, first), first_names(table, second)
    if not numeric:
        _refuse_node_table(table)
        return True
    linked = 2 * len(left & right) >= len(right) or (len(right) <= 2 and bool(left & right))
    if table.header is not None and titles.names_rows(table.title(first)):
        if titles.names_rows(table.title(second)) and linked and not _are_labels(table):
            return True
        if not linked or _are_labels(table):
            return False
    elif left & right or (
        (table.role(first) == "integer" or (second not in numeric and len(rest) < 2))
        and not _has_names_later(table)
    ):
        return _are_ids(table)
    raise _edges_or_points(table, f"points with their names in {table.describe(first)}")


def _edges_or_points(table: Table, points: str) -> InputError:
    return InputError(
        f"{table.where} may list edges, or {points}. Give {reading_option('kind', 'graph')} or "
        f"{reading_option('kind', 'points')}."
    )


def _has_names_later(table: Table) -> bool:
    """Whether each row has a name of its own after its first cell, and two or more numbers."""
    first, *others = table.columns
    numeric = [column for column in table.columns if table.holds_numbers(column)]
    return (
        len(numeric) > 1
        and any(
            table.role(column) == "text"
            and is_distinct(table, column)
            and first_names(table, column).isdisjoint(first_names(table, first))
            for column in others
        )
        and first_names(table, first).isdisjoint(first_names(table, others[0]))
    )


def _are_ids(table: Table) -> bool:
    """True, unless whole numbers under other titles than those of nodes may be measurements."""
    ends = table.columns[0], table.columns[1]
    if table.header is None or any(
        end_titles.is_about_nodes(table.title(end)) or len(str(table.title(end))) == 1
        for end in ends
    ):
        return True
    if not all(table.role(end) == "integer" for end in ends) or len(table) < _LEAST_TELLING_ROWS:
        return True
    found = pairing(table, *ends)
    meet = 2 * found.shared >= found.fewer or found.filled >= FULL_RUN
    if (
        found.has_id_numbers
        and meet
        and not any(titles.is_measure(table.title(end)) for end in ends)
    ):
        return True
    raise _edges_or_points(
        table, f"points with coordinates in {' and '.join(map(table.describe, ends))}"
    )


def _are_labels(table: Table) -> bool:
    """Whether the second column only meets the first where a label is the row's own id."""
    found = pairing(table, table.columns[0], table.columns[1])
    return found.shared == found.looped


def with_label_warning(table: Table) -> Table:
    """Distinct ids beside repeated words may be members and their groups, or labelled nodes."""
    first, second = table.columns[:2]
    if (
        table.role(second) != "text"
        or len(table) < _LEAST_TELLING_ROWS
        or not is_distinct(table, first)
    ):
        return table
    if len(first_names(table, second)) == 1 or not _are_labels(table):
        return table
    note = (
        f"Each name in {table.describe(first)} has one edge, and none is in "
        f"{table.describe(second)}; if this is a table of nodes and their labels, give the table "
        "of edges instead."
    )
    return replace(table, notes=(*table.notes, warned(note)))


def _refuse_node_table(table: Table) -> None:
    """Distinct ids beside labels would be a graph in which no two edges form a path."""
    first, second = table.columns[:2]
    is_titled = table.header is not None and titles.names_rows(table.title(first))
    if table.role(second) != "text" or not _are_labels(table):
        return
    if is_titled or (len(table) >= _LEAST_TELLING_ROWS and is_distinct(table, second)):
        raise InputError(
            f"{table.where} is a table of nodes, which has no edges: {table.describe(first)} has a "
            f"new name in every row, and {table.describe(second)} labels it. Give the table of "
            f"edges instead, or {choosing_ends(table, first, second)} if these are edges."
        )
