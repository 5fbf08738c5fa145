"""Which two columns of a table are the ends of its pairs.

Standard titles decide alone. Other titles, and columns that share a vocabulary, only propose ends,
which must then stand against the other readings: the first two columns of a narrow table, and
points. Where two readings stand, we ask.
"""

from collections.abc import Sequence

from geomlens.core.errors import InputError
from geomlens.core.options import reading_option
from geomlens.io.interpret.columns import choosing_ends
from geomlens.io.interpret.rivals import Ends, is_same_list, rivals_of, standing, text_pairings
from geomlens.io.interpret.vocabulary import (
    Pairing,
    first_names,
    has_whole_numbers,
    holds_ids,
    is_distinct,
    may_meet,
    pairing,
)
from geomlens.io.tables import end_titles, titles
from geomlens.io.tables.table import MOST_EDGE_COLUMNS, Table


def titled_ends(table: Table, *, declared: bool = False) -> Ends | None:
    """The ends that titles name. If pairs are `declared`, the table is known not to hold points."""
    header = table.titles
    found = end_titles.edge_ends(header)
    if found is None or _names_a_matrix(table, found):
        return None
    ends = table.columns[found.first], table.columns[found.second]
    if found.sure or table.implied:
        return ends
    if end_titles.standard_ends(header):
        return ends if _may_be_nodes(table, ends) and not _are_counts(table, ends) else None
    suggested = [(table.columns[a], table.columns[b]) for a, b in end_titles.suggested_ends(header)]
    proposed = [pairing(table, *ends) for ends in suggested if _may_be_nodes(table, ends)]
    # Classes, such as each end's species, repeat their pairs or agree.
    proposed = [
        each
        for each in proposed
        if 2 * each.stray_loops <= each.rows
        and (each.is_plausible or 2 * each.distinct >= each.rows)
    ]
    if not proposed:
        return None
    most = max(each.distinct for each in proposed)
    best = next(each for each in proposed if 2 * each.distinct > most)
    return best.columns if declared or _stands_against_points(table, best, is_titled=True) else None


def _names_a_matrix(table: Table, found: end_titles.Ends) -> bool:
    """A matrix may have points named "from" and "to", or "u" and "v"."""
    header = table.titles
    if len(table) > len(header) or table.implied:
        return False
    rows = set(map(str, table.labels(table.columns[0])))
    if found.first and found.second and {header[found.first], header[found.second]} <= rows:
        return True
    is_square = len(table) == len(header) > MOST_EDGE_COLUMNS and all(
        map(table.is_numeric, table.columns)
    )
    return is_square and not found.sure and not any(map(titles.is_value, header))


def _has_axes(table: Table) -> bool:
    return sum(map(titles.is_axis, table.titles)) >= 2


def _has_id_title(table: Table, ends: Ends) -> bool:
    return any("id" in titles.plain(table.title(column)) for column in ends)


def _may_be_nodes(table: Table, ends: Ends) -> bool:
    # pandas turns ids into 1.0 and 2.0 once a column has had a gap.
    is_id = _has_id_title(table, ends)
    return all(holds_ids(table, end) or (is_id and has_whole_numbers(table, end)) for end in ends)


def _are_counts(table: Table, ends: Ends) -> bool:
    """Whole numbers in sample1 and sample2, beside the name of each gene, are no pairs."""
    first = table.columns[0]
    if _has_id_title(table, ends) or not table.role(ends[0]) == table.role(ends[1]) == "integer":
        return False
    return (
        table.role(first) == "text"
        and is_distinct(table, first)
        and not pairing(table, *ends).is_plausible
    )


def ends_by_content(table: Table, *, declared: bool) -> Ends | None:
    """The two columns that share a vocabulary, unless the first two serve as well. May ask."""
    leading = _leading_ids(table, declared) if declared or not _has_axes(table) else None
    _refuse_neighbor_lists(table)
    rivals = rivals_of(table, leading)
    if not rivals:
        return _around_a_relation(table) if leading else None
    best, *others = rivals
    if not declared and not _stands_against_points(table, best, is_titled=False):
        return None
    ties = [
        other.columns
        for other in others
        if standing(other) == standing(best)
        and 2 * other.overlap > best.overlap
        and (not is_same_list(other, best) or {*other.columns} & {*best.columns})
    ]
    if leading and not best.is_complete and (best.span or pairing(table, *leading).is_plausible):
        ties.append(leading)
    is_text = all(table.role(column) in ("text", "empty") for column in table.columns)
    if not ties and (best.is_convincing or is_text or declared):
        return best.columns
    raise ask_for_ends(
        table,
        list(dict.fromkeys([best.columns, *ties[:2], *filter(None, [leading])])),
        or_points=not declared,
    )


def _stands_against_points(table: Table, found: Pairing, *, is_titled: bool) -> bool:
    """Whether the rows are these pairs, and not points with two columns of classes. May ask."""
    others = [column for column in table.columns if column not in found.columns]
    about_ends = end_titles.about_ends(table.titles, map(table.title, found.columns))
    about_ends = {table.columns[place] for place in about_ends}
    marked = (titles.is_value, titles.is_two_faced, titles.is_aside, titles.is_group)
    measures = [
        column
        for column in others
        if table.holds_numbers(column)
        and column not in about_ends
        and not (table.has_title(column) and any(test(table.title(column)) for test in marked))
    ]
    has_axes = _has_axes(table)
    # The points of a square grid also have every pair of coordinates.
    is_grid = found.span is not None and found.rows == found.names**2 and len(measures) > 1
    if (found.is_complete and not is_grid and not has_axes) or (len(measures) < 2 and not has_axes):
        return True
    naming = [
        c
        for c in others
        if (table.role(c) == "text" or titles.is_name(table.title(c))) and is_distinct(table, c)
    ]
    has_own_names = any(is_distinct(table, column) for column in found.columns)
    has_values = any(titles.is_value(table.title(c)) for c in others if table.holds_numbers(c))
    are_things = any(titles.names_things(table.title(column)) for column in naming)
    are_names = found.span is None or _has_id_title(table, found.columns)
    is_graph = found.is_simple and found.is_plausible
    # Axes or the names of things mean points, unless two columns of text make a flawless graph.
    if (has_axes or are_things) and not (is_graph and found.span is None):
        return False
    if not has_axes and not is_grid:
        if has_values and (is_graph or is_titled):
            return True
        if not (naming or has_own_names) and (is_graph or (is_titled and are_names)):
            return True
        # Classes that come up this often would have tied or repeated.
        if is_graph and not are_things and 2 * found.rows >= 3 * found.names:
            return True
        if not found.is_plausible:
            return False
    raise ask_for_ends(table, [found.columns], or_points=True)


def ask_for_ends(table: Table, readings: Sequence[Ends], *, or_points: bool) -> InputError:
    first, second = readings[0]
    ways = [choosing_ends(table, *ends) for ends in readings]
    fix = f"Give {ways[0]} if so"
    if ways[1:]:
        fix += f", or {' or '.join(ways[1:])} for pairs in other columns"
    if or_points and any(table.holds_numbers(column) for column in table.columns):
        fix += f", or {reading_option('kind', 'points')} if its rows are points"
    return InputError(
        f"{table.where} may list pairs in {table.describe(first)} and {table.describe(second)}, "
        f"but has another reading too. {fix}."
    )


def has_named_pairs(table: Table) -> bool:
    """Whether two columns of text are pairs, so that the table is no matrix whatever its shape."""
    return any(found.is_convincing for found in text_pairings(table))


def _leading_ids(table: Table, declared: bool) -> Ends | None:
    if len(table.columns) < 2 or (len(table.columns) > MOST_EDGE_COLUMNS and not declared):
        return None
    ends = table.columns[0], table.columns[1]
    return ends if all(holds_ids(table, column) for column in ends) else None


def _around_a_relation(table: Table) -> Ends | None:
    """The first and third column, if a few repeated words stand between names of two kinds."""
    if len(table.columns) < 3:
        return None
    first, middle, last = table.columns[:3]
    if table.role(middle) != "text" or not table.role(first) == table.role(last) == "text":
        return None
    left, words, right = (first_names(table, column) for column in (first, middle, last))
    # The hub of a star is one name.
    is_star = {len(left), len(right)} == {1, len(table)}
    fewest = len(table) // 2 if is_star else min(len(left), len(right))
    if words & left or len(words) >= fewest or 2 * len(words) > len(table):
        return None
    if titles.is_relation(table.title(middle)):
        return first, last
    raise ask_for_ends(table, [(first, last), (first, middle)], or_points=False)


def _refuse_neighbor_lists(table: Table) -> None:
    """Rows of a node and as many neighbors each, of which all but the first would be lost."""
    first, *others = table.columns
    if (
        table.header is not None
        or table.origin is None
        or len(others) < 2
        or not holds_ids(table, first)
    ):
        return
    if any(table.role(column) != table.role(first) for column in others) or not is_distinct(
        table, first
    ):
        return
    nodes = first_names(table, first)
    if table.role(first) == "text":
        second = first_names(table, others[0])
        later = set().union(*(first_names(table, column) for column in others[1:]))
        # A relation in the second column is in no other.
        is_relation = second.isdisjoint(nodes | later)
        are_lists = 3 * len(later & (nodes | second)) >= len(later) > 0 and not is_relation
    else:
        are_lists = len(table) > max(len(others), 5) and all(
            may_meet(table, first, column)
            and (found := pairing(table, first, column)).names == len(table)
            and not found.loops
            and 3 * found.fewer >= found.names
            for column in others
        )
    if are_lists:
        raise InputError(
            f"{table.where} has the same names in more than two columns. Give "
            f"{reading_option('format', 'adjlist')} if each row is a node and its neighbors, or "
            f"{choosing_ends(table, first, others[0])} to take only the first two."
        )
