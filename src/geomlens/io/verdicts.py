"""Lists of pairs of which every row counts, such as `together`, must not hold verdicts on them."""

import os
import re
from collections.abc import Hashable, Iterator
from contextlib import suppress
from typing import Any

import pandas as pd

from geomlens.core.data import Graph
from geomlens.core.errors import InputError
from geomlens.io.formats.dispatch import table_of
from geomlens.io.interpret.arcs import rows_of
from geomlens.io.tables import end_titles, titles
from geomlens.io.tables.cells import ANSWERS, is_number, shown

# Any other column whose cells differ may tell the pairs that are meant from those that are not.
_BOOKKEEPING = re.compile(
    r"(?!.*\b(is|same|match|equal)\b)(.* )?(notes?|comments?|remarks?|reason|why|reviewer|"
    r"annotator|user|by|at|date|time|timestamp|id|name|cluster)|index|row|unnamed \d+|"
)
_DENIAL = re.compile(r"0(\.[0-4]\d*)?|-\d.*")
# Text with more kinds of cell than this is remarks.
_MOST_VERDICTS = 5


def refuse_verdicts(
    option: str, source: Any, graph: Graph, encoding: str | None, *, denies: bool
) -> None:
    """`graph` was read from `source`. A list that `denies` may say no of every pair."""
    for title, cells in _further_columns(source, graph, encoding):
        if _BOOKKEEPING.fullmatch(" ".join(titles.words_of(title))) or titles.is_length(title):
            continue
        found = {str(cell).strip().lower() for cell in cells}
        differ = len(found) > 1 and (len(found) <= _MOST_VERDICTS or any(map(is_number, found)))
        says_no = any(ANSWERS.get(cell) == 0 or _DENIAL.fullmatch(cell) for cell in found)
        if differ or (not found.isdisjoint({"same", "match"}) if denies else says_no):
            some = ", ".join(map(shown, sorted(found)[:3]))
            raise InputError(
                f"{option} takes every row of a table, but {shown(title)} may hold verdicts on its "
                f"pairs ({some}). Keep only the rows that you mean, and remove that column."
            )


def _further_columns(
    source: Any, graph: Graph, encoding: str | None
) -> Iterator[tuple[Hashable, Any]]:
    rows, table = rows_of(graph), None
    if graph.column_roles and isinstance(source, str | os.PathLike | pd.DataFrame):
        with suppress(InputError):
            table = table_of(source, encoding)
    if table is None or graph.column_roles is None:
        yield from rows.columns.items()
        return
    ends = (*graph.column_roles["source"], *graph.column_roles["target"])
    about_ends = end_titles.about_ends(table.titles, ends)
    # The review of a clustering gives the scores that the user's choice of rows overrules.
    ours = {"score", "forced"} if "forced" in table.titles else set()
    is_titled = len(table) == len(rows.first) and not ends[0].startswith("column ")
    counted_from = table.origin is not None
    for place, column in enumerate(table.columns):
        title = table.title(column) if is_titled else f"column {column + counted_from}"
        if str(title) not in ends and title not in ours and place not in about_ends:
            first_row = [table.title(column)] * (len(rows.first) - len(table))
            yield title, [*first_row, *table.labels(column)]
