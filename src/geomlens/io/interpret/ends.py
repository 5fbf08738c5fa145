"""Which two columns of a table are the ends of its pairs, by their titles or by what they hold."""

from collections.abc import Sequence
from itertools import combinations
from typing import TypeAlias

from geomlens.core.errors import InputError
from geomlens.core.options import reading_option
from geomlens.io.interpret.columns import choosing_ends
from geomlens.io.interpret.points import counts_rows
from geomlens.io.interpret.vocabulary import (
    Pairing,
    first_names,
    has_whole_numbers,
    holds_ids,
    is_distinct,
    may_meet,
    pairing,
)
from geomlens.io.tables import titles
from geomlens.io.tables.table import MOST_EDGE_COLUMNS, Table

Ends: TypeAlias = tuple[int, int]

# More columns of whole numbers than this are counts or codes.
_MOST_NUMBERED_COLUMNS = 8
_MOST_TEXT_COLUMNS = 30


def titled_ends(table: Table) -> Ends | None:
    header = table.titles
    found = titles.edge_ends(header)
    if found is None:
        return None
    ends = table.columns[found.first], table.columns[found.second]
    if len(table) <= len(header) and not table.implied:
        # A matrix may have points named "from" and "to", or "u" and "v".
        rows = set(map(str, table.labels(table.columns[0])))
        if found.first and found.second and {header[found.first], header[found.second]} <= rows:
            return None
        is_square = len(table) == len(header) > MOST_EDGE_COLUMNS
        if (
            not found.sure
            and is_square
            and all(map(table.is_numeric, table.columns))
            and not any(map(titles.is_value, header))
        ):
            return None
    if found.sure or table.implied:
        return ends
    is_id = any("id" in titles.plain(table.title(column)) for column in ends)
    # pandas turns ids into 1.0 and 2.0 once a column has had a gap.
    if not all(
        holds_ids(table, column) or (is_id and has_whole_numbers(table, column)) for column in ends
    ):
        return None
    # Counts in sample1 and sample2, beside the name of each gene, are no pairs.
    are_counts = table.role(ends[0]) == table.role(ends[1]) == "integer" and _leads_with_names(
        table
    )
    return None if are_counts and not is_id and not pairing(table, *ends).is_plausible else ends


def ends_by_content(table: Table, *, declared: bool) -> Ends | None:
    """The two columns that share a vocabulary, unless the first two serve as well. May ask.

    If pairs are `declared`, the table is known not to hold points.
    """
    if not declared and sum(titles.is_axis(table.title(column)) for column in table.columns) >= 2:
        return None
    leading = _leading_ids(table, declared)
    _refuse_neighbor_lists(table)
    rivals = _rivals(table, leading)
    if not rivals:
        return _around_a_relation(table) if leading else None
    own = pairing(table, *leading) if leading else None
    if own:
        is_counter = counts_rows(table, table.columns[0])
        rivals = [rival for rival in rivals if _is_clearly_better(rival, own, is_counter)]
        if not rivals:
            return None
    best, *others = rivals
    # Ids beside their labels give the same pairs twice.
    doubtful = [
        other
        for other in others
        if _rank(other)[:2] == _rank(best)[:2]
        and 1.25 * other.merit >= best.merit
        and (
            (other.names, other.edges) != (best.names, best.edges)
            or {*other.columns} & {*best.columns}
        )
    ]
    is_alone = not doubtful and not (own and own.is_plausible and not best.is_complete)
    if is_alone and (_speaks_for_itself(table, best) or (declared and not leading)):
        return best.columns
    readings = [best.columns, *(other.columns for other in doubtful[:2])]
    if leading and leading not in readings:
        readings.append(leading)
    raise ask_for_ends(table, readings, or_points=not declared)


def ask_for_ends(table: Table, readings: Sequence[Ends], *, or_points: bool) -> InputError:
    first, second = readings[0]
    ways = [choosing_ends(table, *ends) for ends in readings]
    fix = f"Give {ways[0]} if so"
    if ways[1:]:
        fix += f", or {' or '.join(ways[1:])} for pairs in other columns"
    if or_points and any(table.role(column) in ("integer", "number") for column in table.columns):
        fix += f", or {reading_option('kind', 'points')} if its rows are points"
    return InputError(
        f"{table.where} may list pairs in {table.describe(first)} and {table.describe(second)}, "
        f"but has another reading too. {fix}."
    )


def has_named_pairs(table: Table) -> bool:
    """Whether two columns of text are pairs, so that the table is no matrix whatever its shape."""
    return any(found.is_convincing for found in _pairings(table, _text_columns(table), None))


def _leading_ids(table: Table, declared: bool) -> Ends | None:
    if len(table.columns) < 2 or (len(table.columns) > MOST_EDGE_COLUMNS and not declared):
        return None
    ends = table.columns[0], table.columns[1]
    return ends if all(holds_ids(table, column) for column in ends) else None


def _leads_with_names(table: Table) -> bool:
    return table.role(table.columns[0]) == "text" and is_distinct(table, table.columns[0])


def _text_columns(table: Table) -> list[int]:
    found = [c for c in table.columns if not table.is_parsed(c) and table.role(c) == "text"]
    return found[:_MOST_TEXT_COLUMNS]


def _numbered_columns(table: Table) -> list[int]:
    """The columns of whole numbers that may be ids."""
    found = [column for column in table.columns if table.role(column) == "integer"]
    if len(found) > _MOST_NUMBERED_COLUMNS:
        return []
    stems = [str(table.title(column)).rstrip("0123456789") for column in found]
    return [
        column
        for column, stem in zip(found, stems, strict=True)
        if holds_ids(table, column)
        and not titles.is_axis(table.title(column))
        and not (table.has_title(column) and titles.is_code(table.title(column)))
        and not titles.is_measure(table.title(column))
        and not (table.has_title(column) and stems.count(stem) > 2)
    ]


def _pairings(table: Table, columns: Sequence[int], skipped: Ends | None) -> list[Pairing]:
    pairs = (ends for ends in combinations(columns, 2) if ends != skipped)
    return [pairing(table, *ends) for ends in pairs if may_meet(table, *ends)]


def _rank(found: Pairing) -> tuple[bool, bool, float]:
    return found.is_convincing, found.is_complete, found.merit


def _rivals(table: Table, leading: Ends | None) -> list[Pairing]:
    """The plausible pairs of columns other than the `leading` ones, best first."""
    found = [each for each in _pairings(table, _text_columns(table), leading) if each.is_plausible]
    numbered = _pairings(table, _numbered_columns(table), leading)
    found += [each for each in numbered if each.is_plausible and _stands_out(table, each, numbered)]
    if _leads_with_names(table) and titles.names_things(table.title(table.columns[0])):
        found = [each for each in found if each.is_convincing and each.names > 4]
    return sorted(found, key=_rank, reverse=True)


def _stands_out(table: Table, found: Pairing, others: Sequence[Pairing]) -> bool:
    """In a table of counts or marks, all the columns are about as alike as any two."""
    if found.is_complete:
        return True
    peers = {c for each in others if each.overlap >= 0.6 * found.overlap for c in each.columns}
    if _leads_with_names(table):
        return found.is_simple and len(peers) == 2 and found.rows >= 10
    return len(peers) <= 3 or (len(peers) == 4 and found.is_simple and found.rows >= 10)


def _is_clearly_better(rival: Pairing, own: Pairing, leads_with_counter: bool) -> bool:
    """Whether to doubt the first two columns, which by custom are the ends."""
    if own.is_complete or rival.is_complete:
        return not own.is_complete
    if rival.span is None and (own.span is not None or not own.shared):
        is_same = (rival.names, rival.edges) == (own.names, own.edges) and own.shared > 0
        return not is_same and (rival.is_convincing or not own.shared)
    if not own.shared:
        # A star, or a list of two sets, has no name in both columns.
        return rival.flaws < own.flaws or (not rival.stray_loops and rival.overlap >= 0.6)
    if rival.flaws < own.flaws:
        if leads_with_counter and rival.is_simple:
            return True
        is_closer = own.distinct == own.rows and own.overlap > 1.3 * rival.overlap
        return not is_closer and rival.merit > 0.75 * own.merit
    is_as_clean = rival.flaws == own.flaws or (leads_with_counter and 10 * rival.flaws <= own.rows)
    factor = 1.25 if is_as_clean else 2
    return rival.merit > max(factor * own.merit, 0.4)


def _speaks_for_itself(table: Table, found: Pairing) -> bool:
    numeric = [c for c in table.columns if c not in found.columns and table.role(c) == "number"]
    if found.span is None:
        # Named points may have a column with each one's parent or nearest neighbor.
        has_own_names = any(is_distinct(table, column) for column in found.columns)
        is_text = all(table.role(column) in ("text", "empty") for column in table.columns)
        return (
            is_text
            or found.is_complete
            or (found.is_convincing and not (has_own_names and len(numeric) > 1))
        )
    # The points of a square grid also have every pair of coordinates.
    is_grid = found.rows == found.names**2 and len(numeric) > 1
    are_twins = bool(titles.twins([table.title(c) for c in found.columns]))
    return (found.is_complete and not is_grid) or (
        table.header is not None and are_twins and found.is_simple
    )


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
