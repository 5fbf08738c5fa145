"""The candidates for the two ends of a list of pairs, and the evidence on each."""

import re
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import combinations

from geomlens.core.errors import InputError
from geomlens.core.options import reading_option
from geomlens.io.interpret.columns import choice_of, chosen_columns, find_column
from geomlens.io.interpret.options import Options
from geomlens.io.interpret.pair_lists import from_pair_list
from geomlens.io.interpret.points import counts_rows
from geomlens.io.readings.pairing import Ends, Pairing, Sample
from geomlens.io.readings.reading import Reading
from geomlens.io.tables import end_titles, titles
from geomlens.io.tables.evidence import (
    Evidence,
    Grade,
    likely,
    possible,
    ruled_out,
    shown_by,
    stated,
)
from geomlens.io.tables.table import MOST_EDGE_COLUMNS, Table

# More columns of whole numbers than this are counts or codes.
_MOST_WHOLE_COLUMNS = 8
_COLUMNS_TO_JUDGE = 40
_LEAST_TELLING_ROWS = 4
# What KONECT and SNAP say in the comments above an edge list.
_EDGES_BELOW = re.compile(r"% (sym|asym|bip)\b|(?s:.*)# Nodes: \d+ Edges: \d+")
_CLASSES = "the columns repeat a few combinations or mostly agree, as classes do"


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
            if found.sure or table.implied or _may_be_nodes(Sample(table), ends):
                yield _reading(table, ends, stated("their titles say so"), options)


def as_untitled_pairs(table: Table, options: Options) -> Iterator[Reading]:
    """The best ends that titles only suggest, or else any two columns that may be ends."""
    sample = Sample(table)
    suggested = _suggested(sample)
    if suggested:
        yield _reading(table, suggested, _weigh_suggested(sample, suggested), options)
        return
    columns = list(table.columns[:_COLUMNS_TO_JUDGE])
    if options.value_column is not None:
        value = find_column(table, "value_column", options.value_column)
        columns = [column for column in columns if column != value]
    found = {ends: _weigh_shared(sample, ends) for ends in _pairs_of_ids(sample, columns)}
    if len(columns) > 1 and (leading := _weigh_leading(sample, columns, options)):
        ends = columns[0], columns[1]
        # Of two alike, the first two columns are the ends by custom.
        found = {ends: max(leading, found.pop(ends, leading))} | found
    if middle := _weigh_relation(sample, columns):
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
        partial(from_pair_list, table, ends, options),
    )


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


def _are_titled_ids(table: Table, ends: Ends) -> bool:
    return any(end_titles.is_id(table.title(end)) for end in ends)


def _are_about_nodes(table: Table, columns: Iterable[int]) -> bool:
    return all(end_titles.is_about_nodes(table.title(column)) for column in columns)


def _may_be_nodes(sample: Sample, ends: Ends) -> bool:
    """Whole numbers under sample1 and sample2 are counts, if they tie or stand beside names."""
    table, sorts = sample.table, {sample.sort(end) for end in ends}
    if _are_titled_ids(table, ends) or "text" in sorts:
        return "measured" not in sorts
    if sorts != {"whole"}:
        return False
    found, first = sample.pairing(*ends), table.columns[0]
    has_names = sample.sort(first) == "text" and sample.is_distinct(first)
    are_counts = has_names and not (found.is_simple and found.shares_names)
    return not are_counts and not (found.are_classes and found.loops)


def _suggested(sample: Sample) -> Ends | None:
    """Of several paired titles, the ends are the first that vary about as much as any."""
    table = sample.table
    titled = end_titles.suggested_ends(table.titles)
    offered = [(table.columns[first], table.columns[second]) for first, second in titled]
    variety = {
        ends: sample.pairing(*ends).distinct
        for ends in offered
        if _may_be_nodes(sample, ends) and not sample.pairing(*ends).are_classes
    }
    return next((ends for ends in variety if 2 * variety[ends] > max(variety.values())), None)


def _has_values(table: Table) -> bool:
    return any(titles.is_value(table.title(c)) and table.holds_numbers(c) for c in table.columns)


def _weigh_suggested(sample: Sample, ends: Ends) -> Evidence:
    found = sample.pairing(*ends)
    if found.is_complete and sum(map(titles.is_axis, sample.table.titles)) < 2:
        return stated("their titles are paired, and every pair is listed")
    are_names = found.span is None and found.shares_names
    if are_names or found.is_flawless or _has_values(sample.table):
        return shown_by("their titles are paired, and they vary as pairs do")
    if _are_titled_ids(sample.table, ends):
        return shown_by("they are titled as the ids of two things")
    is_lookup = found.rows in (found.left, found.right) and not found.shared
    return possible() if is_lookup else likely("their titles are paired")


def _is_measurement(sample: Sample, column: int) -> bool:
    title = sample.table.title(column)
    is_measure = titles.is_axis(title) or titles.is_measure(title) or titles.is_aside(title)
    return titles.is_date(title) or (is_measure and sample.sort(column) != "text")


def _pairs_of_ids(sample: Sample, columns: list[int]) -> Iterator[Ends]:
    """Two columns of one sort that have a name in common. Those of text come first."""
    table = sample.table
    text = [c for c in columns if not table.is_parsed(c) and sample.sort(c) == "text"]
    whole = [c for c in columns if table.role(c) == "integer" and sample.sort(c) == "whole"]
    if len(whole) > _MOST_WHOLE_COLUMNS:
        whole = whole[:2]
    whole = [column for column in whole if not _is_measurement(sample, column)]
    counters = {column for column in whole if counts_rows(table, column)}
    for first, second in (*combinations(text, 2), *combinations(whole, 2)):
        # A count of the rows is an end only as the id that another id refers to.
        if counters & {first, second} and not _are_about_nodes(table, (first, second)):
            continue
        left, right = sample.names(first), sample.names(second)
        if (
            not left.isdisjoint(right)
            and left.isdisjoint(("", "nan"))
            and right.isdisjoint(("", "nan"))
        ):
            yield first, second


def _weigh_shared(sample: Sample, ends: Ends) -> Evidence:
    """Two columns anywhere in the table, by the names that they share."""
    found = sample.pairing(*ends)
    if found.is_complete and (found.span is None or found.rows < found.names**2):
        return shown_by("every pair of their names is listed")
    if found.are_classes or not found.shares_names or found.names < 3:
        return ruled_out(_CLASSES)
    if found.span is None:
        if found.is_simple and found.rows >= _LEAST_TELLING_ROWS:
            return shown_by("they share their names, and no row repeats")
        return likely("they share their names") if 5 * found.loops <= found.rows else possible()
    table = sample.table
    is_narrow = len(table.columns) <= MOST_EDGE_COLUMNS
    is_run = not 0.3 <= found.filled < 0.8 and found.rows >= found.names - 1
    if found.loops or not (is_run or found.is_flawless) or found.rows <= _LEAST_TELLING_ROWS:
        return possible()
    if (found.is_flawless and is_narrow) or (found.is_simple and _has_values(table)):
        return shown_by("they share their numbers, yet never tie or repeat")
    # Among many measurements, some two never tie because one is always the larger.
    is_measured = not is_narrow and table.header and not _are_about_nodes(table, ends)
    if is_measured and not found.is_flawless:
        return possible()
    return likely("they share their numbers, yet never tie")


def _weigh_leading(sample: Sample, columns: list[int], options: Options) -> Evidence | None:
    """The first two columns, which are the ends by custom. None where no option makes them so."""
    table, ends = sample.table, (columns[0], columns[1])
    header = [table.title(end) for end in ends]
    sorts = {sample.sort(end) for end in ends}
    is_narrow = len(table.columns) <= MOST_EDGE_COLUMNS
    if "measured" in sorts:
        # Ids such as arXiv's look like fractions.
        is_wanted = options.kind == "graph" and is_narrow and options.purpose != "scores"
        return ruled_out("its first columns hold fractions") if is_wanted else None
    is_scored = any(titles.is_probability(title) or titles.is_score(title) for title in header)
    if is_scored or (options.kind == "distances" and not is_narrow and "text" not in sorts):
        return None
    if any(_is_measurement(sample, end) for end in ends):
        return ruled_out("its first columns are titled as measurements")
    found = sample.pairing(*ends)
    is_titled = not any(map(titles.is_blank, header))
    are_ids = _are_about_nodes(table, ends)
    if not is_narrow:
        has_numbers = any(map(table.holds_numbers, columns))
        if (
            sorts == {"text"}
            and (are_ids or not is_titled)
            and has_numbers
            and not found.are_classes
        ):
            return likely("two columns of names lead")
        return ruled_out("no two columns share their names")
    measures = list(filter(table.holds_numbers, columns[2:]))
    are_factors = (
        table.header and measures and not found.shared and 2 * found.distinct <= found.rows
    )
    if found.are_classes or (are_factors and not are_ids):
        return ruled_out(_CLASSES) if is_titled or are_factors else possible()
    if "round" in sorts:
        is_graph = found.is_simple and found.shares_names and found.filled == 1 and table.origin
        return (
            likely("they number nodes")
            if is_graph
            else ruled_out("its first columns hold fractions")
        )
    if are_ids and sorts == {"whole"}:
        return shown_by("they are titled as ids")
    is_named = is_titled and titles.names_rows(header[0])
    is_telling = found.rows >= _LEAST_TELLING_ROWS or is_named or len(sorts) > 1
    is_tree = found.is_tree and (found.shared or not is_named)
    if is_telling and found.left == found.rows and not is_tree:
        return _weigh_lookup(
            found, is_text=sample.sort(ends[1]) == "text", has_more=len(columns) > 2
        )
    whole = [end for end in ends if sample.sort(end) == "whole"]
    if is_titled and not _are_about_nodes(table, whole):
        if not found.shared:
            return ruled_out("nothing shows that the numbers in its first columns are ids")
        return likely("they form a tree") if found.is_tree else possible()
    if not found.shared and found.right == found.rows > found.left > 1 and measures:
        return possible()
    # Coordinates tie now and then, and a third one has the same numbers as the first two.
    has_peer = any(
        2 * len(sample.names(other) & sample.names(ends[0])) > found.names >= 10
        for other in measures
        if sample.sort(other) == "whole"
    )
    do_tie = (
        sorts == {"whole"} and found.loops > 0 and (has_peer or (table.header and found.loops > 2))
    )
    if do_tie or not (found.is_numbered and sample.links_up(*ends)):
        return possible()
    if found.shares_names or (found.is_tree and found.shared):
        return shown_by("they lead, and share their names")
    return likely("two columns of ids lead")


def _weigh_lookup(found: Pairing, *, is_text: bool, has_more: bool) -> Evidence:
    """Each row starts with a name of its own, so the next cell may be only a fact about it."""
    if (
        found.shares_names
        and not found.loops
        and (is_text or found.names - 1 <= min(found.rows, 3 * found.right))
    ):
        return likely("each row leads to another")
    is_label = 3 * found.right < found.rows and not has_more
    if is_label or (is_text and not found.shares_names):
        return ruled_out("it looks like a table of nodes and their labels, which has no edges")
    return possible()


def _weigh_relation(sample: Sample, columns: list[int]) -> Evidence | None:
    """The first and third column, if a few repeated words stand between names of two kinds."""
    if len(columns) < 3 or any(sample.sort(column) != "text" for column in columns[:3]):
        return None
    left, words, right = map(sample.names, columns[:3])
    rows = len(sample.cells)
    # The hub of a star is one name.
    fewest = rows // 2 if {len(left), len(right)} == {1, rows} else min(len(left), len(right))
    if words & left or len(words) >= fewest or 2 * len(words) > rows:
        return None
    if titles.is_relation(sample.table.title(columns[1])):
        return shown_by("a relation stands between them")
    is_plain = len(columns) == 3 or (len(columns) == 4 and sample.table.header is None)
    return likely("a few words stand between them") if is_plain else None


def _is_same_list(sample: Sample, ends: Ends, other: Ends) -> bool:
    """Names beside their ids give the same pairs again."""
    one, two = sample.pairing(*ends), sample.pairing(*other)
    return set(ends).isdisjoint(other) and (one.names, one.edges) == (two.names, two.edges)
