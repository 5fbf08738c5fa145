"""The pairs of columns that may be the ends of pairs by what they hold, whatever their titles."""

from collections.abc import Sequence
from itertools import combinations
from typing import TypeAlias

from geomlens.io.interpret.points import counts_rows
from geomlens.io.interpret.vocabulary import (
    GOOD_OVERLAP,
    SLIGHT_OVERLAP,
    Pairing,
    holds_ids,
    may_meet,
    pairing,
)
from geomlens.io.tables import end_titles, titles
from geomlens.io.tables.table import MOST_EDGE_COLUMNS, Table

Ends: TypeAlias = tuple[int, int]

# More columns of whole numbers than this are counts or codes.
_MOST_NUMBERED_COLUMNS = 8
_MOST_TEXT_COLUMNS = 30
# With fewer rows, measurements often have no repeat and no tie.
_LEAST_TELLING_ROWS = 10
# One overlap is about as large as another from this share of it on.
_ABOUT_AS_LARGE = 0.75


def rivals_of(table: Table, leading: Ends | None) -> list[Pairing]:
    """The plausible pairs of columns, best first. With `leading` ones, those that beat them."""
    found = [each for each in text_pairings(table, leading) if each.is_plausible]
    numbered = _pairings(table, _numbered_columns(table), leading)
    found += [each for each in numbered if each.is_plausible and _are_ids(table, each, numbered)]
    if leading and found:
        own, is_counter = pairing(table, *leading), counts_rows(table, leading[0])
        found = [each for each in found if _beats(each, own, is_counter)]
    return sorted(found, key=lambda each: (*standing(each), each.overlap), reverse=True)


def standing(found: Pairing) -> tuple[bool, bool, bool]:
    return found.is_convincing, found.is_complete, found.is_simple


def text_pairings(table: Table, skipped: Ends | None = None) -> list[Pairing]:
    text = [c for c in table.columns if not table.is_parsed(c) and table.role(c) == "text"]
    return _pairings(table, text[:_MOST_TEXT_COLUMNS], skipped)


def _pairings(table: Table, columns: Sequence[int], skipped: Ends | None) -> list[Pairing]:
    pairs = (ends for ends in combinations(columns, 2) if ends != skipped)
    return [pairing(table, *ends) for ends in pairs if may_meet(table, *ends)]


def _numbered_columns(table: Table) -> list[int]:
    """The columns of whole numbers that may be ids. A count of the rows is none."""
    found = [column for column in table.columns if table.role(column) == "integer"]
    if len(found) > _MOST_NUMBERED_COLUMNS:
        return []
    stems = [str(table.title(column)).rstrip("0123456789") for column in found]

    def is_ruled_out(title: object, stem: str) -> bool:
        is_code = titles.is_group(title) and not end_titles.is_about_nodes(title)
        return is_code or titles.is_axis(title) or titles.is_measure(title) or stems.count(stem) > 2

    return [
        column
        for column, stem in zip(found, stems, strict=True)
        if holds_ids(table, column)
        and not (table.has_title(column) and is_ruled_out(table.title(column), stem))
        and not (
            (column == table.columns[0] or titles.is_counter(table.title(column)))
            and counts_rows(table, column)
        )
    ]


def _are_ids(table: Table, found: Pairing, others: Sequence[Pairing]) -> bool:
    """Counts and measurements also share numbers, but they tie at times, and have peers."""
    if found.is_complete:
        return True
    alike = (each for each in others if each.overlap >= _ABOUT_AS_LARGE * found.overlap)
    peers = len({column for each in alike for column in each.columns}) - 2
    header = [table.title(column) for column in found.columns]
    if len(table.columns) <= MOST_EDGE_COLUMNS or all(map(end_titles.is_about_nodes, header)):
        return peers <= 1
    if table.header is None:
        return peers <= 1 and not found.stray_loops
    is_clean = found.is_simple or (not found.stray_loops and found.overlap >= GOOD_OVERLAP)
    return not peers and is_clean and found.rows >= _LEAST_TELLING_ROWS


def _beats(rival: Pairing, own: Pairing, leads_with_counter: bool) -> bool:
    """The first two columns stand, unless another two are plainly more like a list of pairs."""
    if own.is_complete or rival.is_complete:
        return not own.is_complete
    if rival.span is None and own.span is not None:
        # Names beside their ids give the same pairs again.
        return rival.is_convincing and not (own.shared and is_same_list(rival, own))
    if own.overlap < SLIGHT_OVERLAP or leads_with_counter:
        if rival.span is None:
            return rival.overlap > own.overlap
        return rival.flaws < own.flaws or (not rival.stray_loops and rival.overlap >= GOOD_OVERLAP)
    return rival.flaws < own.flaws and rival.overlap >= _ABOUT_AS_LARGE * own.overlap


def is_same_list(one: Pairing, other: Pairing) -> bool:
    return (one.names, one.edges) == (other.names, other.edges)
