"""The candidates for the two ends of a list of pairs."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import combinations

from geomlens.core.data import Data
from geomlens.core.errors import InputError, Question
from geomlens.core.options import reading_option
from geomlens.io.interpret.columns import choice_of, chosen_columns, find_column
from geomlens.io.interpret.options import Options
from geomlens.io.interpret.pair_lists import from_pair_list
from geomlens.io.interpret.points import counts_rows
from geomlens.io.readings.pair_evidence import (
    may_be_nodes,
    name_one_thing,
    weigh_leading,
    weigh_relation,
    weigh_shared,
    weigh_suggested,
    weigh_two_sets,
)
from geomlens.io.readings.pairing import Ends, Sample
from geomlens.io.readings.reading import Reading
from geomlens.io.tables import end_titles, titles
from geomlens.io.tables.evidence import (
    Evidence,
    Grade,
    likely,
    shown_by,
    stated,
)
from geomlens.io.tables.table import MOST_EDGE_COLUMNS, Table

# More columns of whole numbers than this are counts or codes.
_MOST_WHOLE_COLUMNS = 8
_COLUMNS_TO_JUDGE = 40
# What KONECT and SNAP say in the comments above an edge list.
_EDGES_BELOW = re.compile(r"% (sym|asym|bip)\b|(?s:.*)# Nodes: \d+ Edges: \d+")


def as_titled_pairs(table: Table, options: Options) -> Iterator[Reading]:
    """The ends that the caller, the titles or the comments name."""
    if options.source_column is not None:
        first = find_column(table, "source_column", options.source_column)
        second = find_column(table, "target_column", options.target_column)
        if first == second:
            raise InputError(
                f"{table.where} needs two different columns of names. Choose them with "
                f"{reading_option('source_column')} and {reading_option('target_column')}."
            )
        yield _reading(table, (first, second), stated("they were chosen"), options)
    elif _EDGES_BELOW.match(table.preamble) and len(table.columns) > 1 and not table.header:
        ends = table.columns[0], table.columns[1]
        yield _reading(table, ends, stated("the comments say so"), options)
    elif (found := end_titles.standard_ends(table.titles)) or table.implied:
        found = found or end_titles.edge_ends(table.titles)
        if found and not _names_a_matrix(table, found):
            ends = table.columns[found.first], table.columns[found.second]
            sample = Sample(table)
            is_sure = found.sure or table.implied
            if is_sure or (may_be_nodes(sample, ends) and not name_one_thing(sample, ends)):
                yield _reading(table, ends, stated("their titles say so"), options)


def as_untitled_pairs(table: Table, options: Options) -> Iterator[Reading]:
    """The best ends that titles only suggest, or else any two columns that may be ends."""
    sample = Sample(table)
    suggested = _suggested(sample)
    if suggested:
        yield _reading(table, suggested, weigh_suggested(sample, suggested), options)
        return
    columns = list(table.columns[:_COLUMNS_TO_JUDGE])
    if options.value_column is not None:
        value = find_column(table, "value_column", options.value_column)
        columns = [column for column in columns if column != value]
    found = {ends: weigh_shared(sample, ends) for ends in _pairs_of_ids(sample, columns)}
    if len(columns) > 1 and (leading := weigh_leading(sample, columns, options)):
        ends = columns[0], columns[1]
        # Of two alike, the first two columns are the ends by custom.
        found = {ends: max(leading, found.pop(ends, leading), key=lambda each: each.grade)} | found
    if middle := weigh_relation(sample, columns):
        found[columns[0], columns[2]] = max(middle, found.get((columns[0], columns[2]), middle))
    kept: list[Ends] = []
    for ends in sorted(found, key=lambda ends: -found[ends].grade):
        is_leading = list(ends) == columns[:2]
        is_new = not any(_is_same_list(sample, ends, other) for other in kept)
        if is_new and (is_leading or found[ends].grade > Grade.POSSIBLE):
            kept.append(ends)
    for ends in kept:
        reading = _reading(table, ends, found[ends], options)
        is_only = len(kept) == 1 and not options.wants_pairs
        yield reading._replace(options={"kind": "graph"}) if is_only else reading


def as_neighbors(table: Table, options: Options) -> Iterator[Reading]:
    """Rows of a node and as many neighbors each, of which a list of pairs would keep only one."""
    first, *others = table.columns
    if table.header or not table.origin or len(others) < 2 or chosen_columns(options):
        return
    sample = Sample(table)
    sort = sample.sort(first)
    if sort not in ("text", "whole") or any(sample.sort(column) != sort for column in others):
        return
    nodes, second, *later = map(sample.names, table.columns)
    rest = set().union(*later)
    if sort == "text":
        are_nodes = 3 * len(rest & (nodes | second)) >= len(rest) and bool(second & (nodes | rest))
    else:
        are_nodes = len(table) > max(len(others), 5) and all(
            names <= nodes and 3 * len(names) >= len(nodes) and sample.pairing(first, c).is_simple
            for c, names in zip(others, [second, *later], strict=True)
        )
    if are_nodes and sample.is_distinct(first):
        evidence = shown_by("the same names are in more than two columns")
        claim = "each row is a node and its neighbors"
        yield Reading(claim, {"format": "adjlist"}, evidence, None)


def as_two_rows(table: Table) -> Iterator[Reading]:
    """A row of sources above a row of targets, as PyTorch Geometric keeps its edges."""
    is_shaped = len(table) == 2 and len(table.columns) > MOST_EDGE_COLUMNS and not table.header
    if is_shaped and all(table.role(column) == "integer" for column in table.columns):
        evidence = likely("it is two long rows of whole numbers")
        yield Reading("each column is a pair", {"transpose": True}, evidence, None)


def _reading(table: Table, ends: Ends, evidence: Evidence, options: Options) -> Reading:
    first, second = (choice_of(table, end) for end in ends)
    return Reading(
        f"{table.describe(ends[0])} and {table.describe(ends[1])} are the ends of pairs",
        {"source_column": first, "target_column": second},
        evidence,
        partial(_build, table, ends, options),
    )


def _build(table: Table, ends: Ends, options: Options) -> Data:
    grade = Grade.RULED_OUT if options.bipartite is not None else weigh_two_sets(table, ends).grade
    if grade == Grade.LIKELY:
        raise Question(
            f"{table.where}: {table.describe(ends[0])} and {table.describe(ends[1])} have ids in "
            "common, but may each number a set of their own.",
            "bipartite",
            {True: "if they are two sets, such as users and films", False: "if they are one"},
        )
    if grade == Grade.STATED:
        note = "The two columns name two sets, so their ids were kept apart."
        table, options = (
            replace(table, notes=(*table.notes, note)),
            replace(options, bipartite=True),
        )
    return from_pair_list(table, ends, options)


def _names_a_matrix(table: Table, found: end_titles.Ends) -> bool:
    """A matrix may have points named "from" and "to", or "u" and "v"."""
    header = table.titles
    if len(table) > len(header) or table.implied:
        return False
    rows = set(map(str, table.labels((table.places or table.columns)[0])))
    if found.first and found.second and {header[found.first], header[found.second]} <= rows:
        return True
    is_square = len(table) == len(header) > MOST_EDGE_COLUMNS
    is_bare = all(map(table.is_numeric, table.columns)) and not any(map(titles.is_value, header))
    return is_square and is_bare and not found.sure


def _suggested(sample: Sample) -> Ends | None:
    """Of several paired titles, the ends are the first that vary about as much as any."""
    table = sample.table
    titled = end_titles.suggested_ends(table.titles)
    offered = [(table.columns[first], table.columns[second]) for first, second in titled]
    variety = {
        ends: sample.pairing(*ends).distinct
        for ends in offered
        if may_be_nodes(sample, ends) and not sample.pairing(*ends).are_classes
    }
    return next((ends for ends in variety if 2 * variety[ends] > max(variety.values())), None)


def _pairs_of_ids(sample: Sample, columns: list[int]) -> Iterator[Ends]:
    """Two columns of one sort that have a name in common. Those of text come first."""
    table = sample.table
    text = [c for c in columns if not table.is_parsed(c) and sample.sort(c) == "text"]
    whole = [c for c in columns if table.role(c) == "integer" and sample.sort(c) == "whole"]
    if len(whole) > _MOST_WHOLE_COLUMNS:
        whole = whole[:2]
    whole = [column for column in whole if not sample.is_measurement(column)]
    counters = {column for column in whole if counts_rows(table, column)}
    for first, second in (*combinations(text, 2), *combinations(whole, 2)):
        # A count of the rows is an end only as the id that another id refers to.
        if counters & {first, second} and not sample.are_about_nodes((first, second)):
            continue
        left, right = sample.names(first), sample.names(second)
        has_gap = any(gap in left or gap in right for gap in ("", "nan"))
        if not has_gap and not left.isdisjoint(right):
            yield first, second


def _is_same_list(sample: Sample, ends: Ends, other: Ends) -> bool:
    """Names beside their ids give the same pairs again."""
    one, two = sample.pairing(*ends), sample.pairing(*other)
    return set(ends).isdisjoint(other) and (one.names, one.edges) == (two.names, two.edges)
