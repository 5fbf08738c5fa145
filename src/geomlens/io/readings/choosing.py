"""Choosing among the readings of a table: one is read, several are a question, none a refusal."""

from collections.abc import Iterator
from dataclasses import replace

from geomlens.core.data import Data
from geomlens.core.errors import Ambiguity, Choice, InputError
from geomlens.core.options import reading_option
from geomlens.io.interpret.columns import chosen_columns
from geomlens.io.interpret.options import Options
from geomlens.io.interpret.points import without_row_numbers
from geomlens.io.readings.as_matrix import as_condensed, as_incidence, as_matrix
from geomlens.io.readings.as_pairs import (
    as_neighbors,
    as_titled_pairs,
    as_two_rows,
    as_untitled_pairs,
)
from geomlens.io.readings.as_points import as_columns, as_rows
from geomlens.io.readings.reading import Reading
from geomlens.io.readings.transposing import transposed
from geomlens.io.tables import titles
from geomlens.io.tables.cells import first_lines
from geomlens.io.tables.evidence import Grade
from geomlens.io.tables.table import Table

_MOST_OFFERED = 4


def from_table(table: Table, options: Options) -> Data:
    """The table under its best reading, if no other has evidence as good."""
    if options.transpose:
        turned = from_table(transposed(table), replace(options, transpose=False))
        return replace(turned, column_roles=None)
    readings = []
    for reading in _candidates(table, options):
        readings.append(reading)
        if reading.grade == Grade.STATED:
            break
    readings.sort(key=lambda reading: -reading.grade)
    # A caller who has named the kind overrules what only speaks against that kind.
    least = Grade.RULED_OUT if options.wants_pairs or options.kind else Grade.POSSIBLE
    survivors = [reading for reading in readings if reading.grade >= least]
    if not survivors:
        raise _no_layout(table, readings, options)
    best, *others = survivors
    if best.build and not (others and others[0].grade == best.grade):
        return best.build()
    raise Ambiguity(f"{table.where} has more than one reading.", _choices(survivors))


def _candidates(table: Table, options: Options) -> Iterator[Reading]:
    """The readings that the options leave open. Those that a file can state come first."""
    may_be_points = options.kind == "points" or not options.wants_pairs
    if options.kind == "points" and chosen_columns(options):
        raise InputError(
            f"{' and '.join(map(reading_option, chosen_columns(options)))} choose the columns of "
            f"pairs, which points do not have. Leave out {reading_option('kind')}."
        )
    if may_be_points:
        yield from as_columns(table, options)
    bare = without_row_numbers(table) if options.source_column is None else table
    if options.kind != "points" and f"{titles.COORDINATE}1" not in table.titles:
        yield from as_titled_pairs(bare, options)
        if not chosen_columns(options):
            yield from (as_incidence if options.bipartite else as_matrix)(table, options)
            yield from as_condensed(table, options)
        yield from as_untitled_pairs(bare, options)
        yield from as_neighbors(bare, options)
        if options.transpose is None:
            yield from as_two_rows(table)
    if may_be_points:
        yield from as_rows(table, options)


def _choices(readings: list[Reading]) -> list[Choice]:
    return [Choice(each.options, f"if {each.claim}") for each in readings[:_MOST_OFFERED]]


def _no_layout(table: Table, readings: list[Reading], options: Options) -> Ambiguity:
    rows = table.cells.iloc[:3, list(table.columns[:7])].to_numpy(object).tolist()
    reasons = "; ".join(dict.fromkeys(each.evidence.reason for each in readings[:_MOST_OFFERED]))
    reasons = reasons or "it is no square matrix, and its first two columns are not names"
    return Ambiguity(
        f"{table.where} has no layout that geomlens knows: {reasons}. "
        f"{first_lines(table.titles, rows)}",
        _choices(readings),
        fix="It reads a list of pairs, best titled source and target, a square matrix, or a table "
        "of coordinates.",
    )
