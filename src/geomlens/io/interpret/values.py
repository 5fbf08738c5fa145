"""Which column of a list of pairs holds their values."""

from collections.abc import Hashable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from geomlens.core.arrays import Floats
from geomlens.core.errors import Ambiguity, Choice, InputError
from geomlens.core.options import reading_option
from geomlens.core.rows import pair_keys
from geomlens.io.interpret.arcs import Arcs
from geomlens.io.interpret.columns import choice_of, find_column
from geomlens.io.interpret.options import Options
from geomlens.io.interpret.points import counts_rows
from geomlens.io.interpret.similarities import are_self_values
from geomlens.io.interpret.suited import holds_verdicts
from geomlens.io.tables import end_titles, titles
from geomlens.io.tables.cells import ANSWERS
from geomlens.io.tables.table import MOST_EDGE_COLUMNS, Table

_MOST_NAMED = 5
# The years 1985 to 2040.
_SECONDS = (4.7e8, 2.2e9)
_ROWS_TO_JUDGE = 20_000


def with_values(arcs: Arcs, table: Table, columns: Sequence[int], options: Options) -> Arcs:
    """Add the values of the likeliest of these columns, and say which ones were skipped."""
    if options.weights == "ignore":
        return arcs
    ends = [table.title(column) for column in table.columns if column not in columns]
    about_ends = {table.columns[place] for place in end_titles.about_ends(table.titles, ends)}
    own = [column for column in columns if column not in about_ends]
    arcs = replace(arcs, columns=_numeric_columns(table, own))
    if options.value_column is not None:
        column = find_column(table, "value_column", options.value_column)
        if column not in columns:
            raise InputError(
                f"{table.where}: {table.describe(column)} holds an end of each edge. Give "
                f"{reading_option('value_column')} another column, or choose the ends with "
                f"{reading_option('source_column')} and {reading_option('target_column')}."
            )
        return replace(_with_column(arcs, table, column), chosen=True)
    numeric = [c for c in own if table.holds_numbers(c) and not titles.is_date(table.title(c))]
    titled = _by_title(table, own, numeric)
    plain = [c for c in numeric if not titles.is_group(table.title(c))]
    others = _by_content(arcs, table, plain)
    others = others or [c for c in own if holds_verdicts(table.title(c), arcs.columns)]
    choices = list(dict.fromkeys(titled + others))
    note = _skipped_note(table, columns, choices)
    if not choices:
        return replace(arcs, view_notes=note)
    chosen = choices[0]
    rivals = _beside_a_length(table, titled, options) if titled else others
    if len(rivals) > 1 and (titled or not _stands_as_usual(table, columns, chosen, options)):
        ways = [Choice({"value_column": choice_of(table, c)}) for c in rivals[:_MOST_NAMED]]
        ways.append(Choice({"weights": "ignore"}, "to use none"))
        problem = f"{table.where} has several columns that may hold the values of its pairs."
        arcs = replace(arcs, doubt=Ambiguity(problem, ways))
    return replace(_with_column(arcs, table, chosen), view_notes=note)


def _numeric_columns(table: Table, columns: Sequence[int]) -> dict[Hashable, Floats]:
    """Yes and no are 1 and 0. A column that does not parse is an error only once it is chosen."""
    found: dict[Hashable, Floats] = {}
    for column in columns:
        if table.holds_numbers(column):
            with suppress(InputError):
                found.setdefault(table.title(column), table.numbers([column])[:, 0])
        elif (answers := _answers(table.cells[column])) is not None:
            found.setdefault(table.title(column), answers)
    return found


def _answers(cells: "pd.Series[Any]") -> Floats | None:
    def as_numbers(some: "pd.Series[Any]") -> Floats:
        return np.asarray(some.astype(str).str.strip().str.lower().map(ANSWERS), np.float64)

    # Most columns of text show in their first row that they hold something else.
    if not len(cells) or np.isnan(as_numbers(cells.iloc[:1])).any():
        return None
    return as_numbers(cells)


def _with_column(arcs: Arcs, table: Table, column: int) -> Arcs:
    title = table.title(column)
    is_parsed = title in arcs.columns and table.titles.count(title) < 2
    values = arcs.columns[title] if is_parsed else table.numbers([column])[:, 0]
    return replace(arcs, values=values, title=title)


def _by_title(table: Table, columns: Sequence[int], numeric: Sequence[int]) -> list[int]:
    """The columns that are titled as values, best first."""
    lengths = [c for c in columns if titles.is_length(table.title(c)) and table.role(c) != "empty"]
    named = [column for column in numeric if titles.is_value(table.title(column))]
    first = [column for column in lengths if column in numeric]
    # Beside an identity, a length is that of the alignment.
    is_aligned = any(map(titles.is_identity, table.titles))
    if is_aligned and all(_is_only_length(table, column) for column in first):
        first = [column for column in named if titles.is_resemblance(table.title(column))]
        first += [column for column in named if titles.is_similarity(table.title(column))]
    return first + named + lengths


def _is_only_length(table: Table, column: int) -> bool:
    """A length may be that of a sequence, where a distance or a cost is the pair's."""
    return "length" in titles.words_of(table.title(column))


def _beside_a_length(table: Table, titled: list[int], options: Options) -> list[int]:
    """The chosen length and the similarities beside it, unless the table is plainly of edges."""
    ends = end_titles.standard_ends(table.titles)
    if options.weights or not _is_only_length(table, titled[0]) or (ends and ends.sure):
        return []
    return [titled[0], *(c for c in titled if titles.is_resemblance(table.title(c)))]


def _by_content(arcs: Arcs, table: Table, columns: list[int]) -> list[int]:
    """Of the columns of numbers, those that behave most as the values of pairs do."""
    size = len(arcs.names)
    # Only a list of all pairs is sure to hold a measure of distance or similarity.
    is_complete = len(arcs.first) in (size * size, size * (size + 1) // 2, size * (size - 1))
    first, second = arcs.first[:_ROWS_TO_JUDGE], arcs.second[:_ROWS_TO_JUDGE]

    def faults(column: int) -> tuple[bool, ...]:
        """The worst comes first, and rules the column out."""
        if table.title(column) not in arcs.columns:
            return (False,) * 5 + (True,)
        values = pd.Series(arcs.columns[table.title(column)][:_ROWS_TO_JUDGE])
        is_time = table.header is None and bool(table.origin) and values.between(*_SECONDS).all()
        kinds = values.nunique()
        # A second id has one number for each node of its end.
        is_id = len(table.columns) > MOST_EDGE_COLUMNS and 2 < kinds <= len(values) / 2
        by_end = (values.groupby(end).nunique() for end in (first, second))
        return (
            bool(is_time or (is_id and any(len(n) == n.sum() == kinds for n in by_end))),
            titles.is_aside(table.title(column)),
            counts_rows(table, column),
            kinds == 1,
            is_complete and not are_self_values(values.to_numpy()[first == second]),
            is_complete and values.groupby(pair_keys(first, second, size)).nunique().max() > 1,
        )

    found = {column: faults(column) for column in columns}
    return [c for c in columns if found[c] == min(found.values()) and not found[c][0]]


def _stands_as_usual(table: Table, columns: Sequence[int], chosen: int, options: Options) -> bool:
    """Whether the first of several is the value by custom: source, target, value, and the rest."""
    if len(columns) == len(table.columns):
        return True
    is_third = columns[0] == chosen == table.columns[2]
    is_declared = table.header is None and bool(options.kind or options.weights)
    return is_third and (len(table.columns) <= MOST_EDGE_COLUMNS or is_declared)


def _skipped_note(table: Table, columns: Sequence[int], choices: Sequence[int]) -> tuple[str, ...]:
    skipped = [table.describe(column) for column in columns if column not in choices[:1]]
    if not skipped:
        return ()
    note = f"Skipped {', '.join(skipped[:_MOST_NAMED])}"
    if len(skipped) > _MOST_NAMED:
        note += f" and {len(skipped) - _MOST_NAMED:,} more"
    if choices:
        note += f"; edge values come from {table.describe(choices[0])}"
    if len(choices) > 1:
        other = reading_option("value_column", choice_of(table, choices[1]))
        note += f" ({other} chooses another)"
    return (f"{note}.",)
