"""What speaks for and against two columns being the ends of pairs."""

import numpy as np
import pandas as pd

from geomlens.io.interpret.options import Options
from geomlens.io.readings.pairing import Ends, Pairing, Sample
from geomlens.io.tables import end_titles, titles
from geomlens.io.tables.evidence import Evidence, likely, possible, ruled_out, shown_by, stated
from geomlens.io.tables.table import MOST_EDGE_COLUMNS, Table

NODE_TABLE = "it looks like a table of nodes and their labels, which has no edges"
_CLASSES = "the columns repeat a few combinations or mostly agree, as classes do"
_UNSHARED = "no two columns share their names"
_FRACTIONS = "its first columns hold fractions"
_LEAST_TELLING_ROWS = 4


def may_be_nodes(sample: Sample, ends: Ends) -> bool:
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


def name_one_thing(sample: Sample, ends: Ends) -> bool:
    """First and last names never meet, and stand beside facts about one thing, such as its age."""
    header = sample.table.titles
    paired = {place for pair in end_titles.twins(header).values() for place in pair}
    facts = (titles.is_measure(title) for at, title in enumerate(header) if at not in paired)
    return any(facts) and not _has_values(sample.table) and not sample.pairing(*ends).shared


def weigh_suggested(sample: Sample, ends: Ends) -> Evidence:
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


def weigh_shared(sample: Sample, ends: Ends) -> Evidence:
    """Two columns anywhere in the table, by the names that they share."""
    found = sample.pairing(*ends)
    # The points of a square grid also have every pair of coordinates.
    if (
        found.span
        and found.rows == found.distinct == found.names**2
        and not _has_values(sample.table)
    ):
        return likely("every pair of their numbers is listed")
    if found.is_complete:
        return shown_by("every pair of their names is listed")
    if found.are_classes or not found.shares_names or found.names < 3:
        return ruled_out(_CLASSES if found.are_classes else _UNSHARED)
    if found.span is None:
        if found.is_simple and found.rows >= _LEAST_TELLING_ROWS:
            return shown_by("they share their names, and no row repeats")
        return likely("they share their names") if 5 * found.loops <= found.rows else possible()
    table = sample.table
    if _has_third_peer(sample, ends):
        return possible()
    is_narrow = len(table.columns) <= MOST_EDGE_COLUMNS
    # A log of contacts repeats its pairs.
    is_list = found.is_flawless or (found.avoids_ties and not table.header)
    is_run = not 0.3 <= found.filled < 0.8 and found.rows >= max(found.names - 1, 5)
    if (is_list and is_narrow) or (found.is_simple and _has_values(table) and is_run):
        return shown_by("they share their numbers, yet never tie")
    # Among many measurements, some two never tie because one is always the larger.
    is_numbering = found.is_simple and found.filled == 1
    may_be_ids = is_narrow or is_numbering or not table.header or sample.are_about_nodes(ends)
    is_likely = is_list or (is_run and may_be_ids and not found.loops)
    return likely("they share their numbers, yet never tie") if is_likely else possible()


def weigh_leading(sample: Sample, columns: list[int], options: Options) -> Evidence | None:
    """The first two columns, which are the ends by custom. None where no option makes them so."""
    table, ends = sample.table, (columns[0], columns[1])
    sorts = {sample.sort(end) for end in ends}
    is_narrow = len(table.columns) <= MOST_EDGE_COLUMNS
    if "measured" in sorts:
        # Ids such as arXiv's look like fractions.
        is_wanted = options.kind == "graph" and is_narrow and options.purpose != "scores"
        return ruled_out(_FRACTIONS) if is_wanted else None
    is_scored = any(titles.is_probability(t) or titles.is_score(t) for t in map(table.title, ends))
    if is_scored or (options.kind == "distances" and not is_narrow and "text" not in sorts):
        return None
    if any(map(sample.is_measurement, ends)):
        return ruled_out("its first columns are titled as measurements")
    numbers = list(filter(table.holds_numbers, columns[2:]))
    if is_narrow:
        return _against_narrow(sample, ends, numbers) or _for_narrow(sample, ends, numbers)
    may_be_names = sample.are_about_nodes(ends) or not _are_titled(table, ends)
    if sorts == {"text"} and may_be_names and numbers and not sample.pairing(*ends).are_classes:
        return likely("two columns of names lead")
    return ruled_out(_UNSHARED)


def _against_narrow(sample: Sample, ends: Ends, numbers: list[int]) -> Evidence | None:
    """What else the first two columns of a narrow table may be, beside these `numbers`."""
    table, found = sample.table, sample.pairing(*ends)
    sorts = [sample.sort(end) for end in ends]
    is_titled, are_ids = _are_titled(table, ends), sample.are_about_nodes(ends)
    repeats = not found.shared and 2 * found.distinct <= found.rows
    are_factors = repeats and table.header is not None and bool(numbers) and not are_ids
    if found.are_classes or are_factors:
        return ruled_out(_CLASSES) if is_titled or are_factors else possible()
    if "round" in sorts:
        is_graph = found.is_simple and found.shares_names and found.filled == 1
        return likely("they number nodes") if is_graph and table.origin else ruled_out(_FRACTIONS)
    has_groups = found.left == found.rows > 3 * found.right and not numbers
    if are_ids and "text" not in sorts and not has_groups:
        return None
    is_named = is_titled and titles.names_rows(table.title(ends[0]))
    is_telling = found.rows >= _LEAST_TELLING_ROWS or is_named or sorts[0] != sorts[1]
    is_tree = found.is_tree and (found.shared > 0 or not is_named)
    if is_telling and found.left == found.rows and not is_tree:
        return _weigh_lookup(found, is_text=sorts[1] == "text", has_numbers=bool(numbers))
    if is_titled and not sample.are_about_nodes(e for e in ends if sample.sort(e) == "whole"):
        return _weigh_numbers(sample, ends, has_numbers=bool(numbers))
    return None


def _weigh_numbers(sample: Sample, ends: Ends, *, has_numbers: bool) -> Evidence:
    """Whole numbers under unknown titles. Measurements that recur would also repeat whole rows."""
    found = sample.pairing(*ends)
    is_grid = found.rows == found.left * found.right and not found.is_tree
    has_many = min(found.left, found.right) > _LEAST_TELLING_ROWS or (
        found.is_tree and found.shared
    )
    is_varied = has_many and 20 * found.distinct >= 19 * found.rows and not is_grid
    if is_varied and sample.are_ids(*ends) and (found.span is not None or not has_numbers):
        if found.avoids_repeats and not has_numbers:
            return shown_by("their numbers recur, yet no row repeats")
        return likely("their numbers recur, yet rows seldom repeat")
    if found.shared:
        return possible()
    return ruled_out("nothing shows that the numbers in its first columns are ids")


def _weigh_lookup(found: Pairing, *, is_text: bool, has_numbers: bool) -> Evidence:
    """Each row starts with a name of its own, so the next cell may be only a fact about it."""
    are_nodes = is_text or found.names - 1 <= min(found.rows, 3 * found.right)
    if found.shares_names and not found.loops and are_nodes:
        return likely("each row leads to another")
    is_class = 3 * found.right < found.rows and not has_numbers
    if is_class or (is_text and not found.shares_names):
        return ruled_out(NODE_TABLE)
    return possible()


def _for_narrow(sample: Sample, ends: Ends, numbers: list[int]) -> Evidence:
    found = sample.pairing(*ends)
    if found.span is not None and sample.are_about_nodes(ends):
        return shown_by("they are titled as ids")
    # A class, then a name for each row, then its measurements.
    has_names = not found.shared and found.right == found.rows > found.left > 1 and numbers
    if has_names or _are_coordinates(sample, ends):
        return possible()
    if found.shares_names or (found.is_tree and found.shared):
        return shown_by("they lead, and share their names")
    return likely("two columns of ids lead")


def _are_coordinates(sample: Sample, ends: Ends) -> bool:
    """Unlike ids, whole coordinates seldom recur, or they tie, or have a third one like them."""
    found = sample.pairing(*ends)
    if found.span is None:
        return False
    do_tie = found.loops > 2 and sample.table.header is not None
    return do_tie or not sample.are_ids(*ends) or _has_third_peer(sample, ends)


def _has_third_peer(sample: Sample, ends: Ends) -> bool:
    """Whether a third column draws on the same numbers, as in colors and the faces of a mesh."""
    table, found = sample.table, sample.pairing(*ends)
    names = sample.names(ends[0]) | sample.names(ends[1])
    for column in set(table.columns[:MOST_EDGE_COLUMNS]) - set(ends):
        is_free = not titles.is_value(table.title(column)) and not sample.is_distinct(column)
        if is_free and sample.sort(column) == "whole" and len(names) >= 10:
            third = sample.names(column)
            if 2 * len(third & names) > len(third | names):
                # Small weights overlap with the ids too, but tie with them as chance has it.
                is_apart = not any(sample.pairing(end, column).loops for end in ends)
                may_tie = found.loops > 0 or (len(names) > 50 and not found.is_flawless)
                return is_apart or may_tie
    return False


def weigh_relation(sample: Sample, columns: list[int]) -> Evidence | None:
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


def weigh_two_sets(table: Table, ends: Ends) -> Evidence:
    """The evidence that an id in both columns means one thing on each side."""
    header = [table.title(end) for end in ends]
    if table.preamble.startswith("% bip"):
        return stated("KONECT's comment says so")
    if end_titles.two_sets(header):
        left, right = ({*map(str, table.cells[end].unique())} for end in ends)
        return stated("they are titled as two kinds of thing") if left & right else possible()
    is_sided = all(map(end_titles.is_side, header))
    is_one_set = end_titles.edge_ends(header) or table.preamble.startswith(("% sym", "% asym"))
    is_qualified = end_titles.data_sets(table.titles) is not None
    if (is_one_set and not is_sided) or is_qualified or {*map(table.role, ends)} != {"integer"}:
        return possible()
    first, second = (pd.to_numeric(table.cells[e], errors="coerce").to_numpy() for e in ends)
    fewer, more = sorted(counts := [len(pd.unique(ids)) for ids in (first, second)])
    found = Sample(table).pairing(*ends)
    if is_sided:
        # One set that is compared with itself has its pairs in one order, or in both.
        start_alike = first.min() == second.min() <= 1 and found.distinct < 2 * found.edges
        return likely("both count from the start") if found.loops or start_alike else possible()
    are_own = (
        (first < second).any()
        and (first > second).any()
        and all(
            ids.min() in (0, 1) and 0.9 * (np.ptp(ids) + 1) <= count < len(ids)
            for ids, count in zip((first, second), counts, strict=True)
        )
    )
    others = [column for column in table.columns if column not in ends]
    has_values = any(table.cells[column].iloc[:1000].nunique() > 1 for column in others[:2])
    # Two small sets may well be equally large.
    differ = more > 1.2 * fewer or (has_values and more < 10)
    is_apart = differ if found.loops else has_values and more >= 1.5 * fewer > 6
    return likely("each numbers its own nodes") if are_own and is_apart else possible()


def _are_titled_ids(table: Table, ends: Ends) -> bool:
    return any(end_titles.is_id(table.title(end)) for end in ends)


def _has_values(table: Table) -> bool:
    return any(titles.is_value(table.title(c)) and table.holds_numbers(c) for c in table.columns)


def _are_titled(table: Table, ends: Ends) -> bool:
    return not any(titles.is_blank(table.title(end)) for end in ends)
