"""The column of values that suits a job, among those that a list of pairs has kept."""

import re
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from geomlens.core.arrays import Floats
from geomlens.core.rows import Rows
from geomlens.io.interpret.arcs import Arcs
from geomlens.io.interpret.options import Options
from geomlens.io.tables import titles
from geomlens.io.tables.cells import shown

# A column of yes and no under another title, such as oneway, is a fact about an edge that exists.
_VERDICTS = re.compile(
    r"\b(label|class|link(ed)?|edge|match(ed)?|same|exists?|connected|interacts?|verdict|truth|"
    r"sign|y|column \d+)\b"
)


def holds_verdicts(title: Hashable, columns: Mapping[Hashable, Floats]) -> bool:
    """Whether this column says of each row whether its two ends belong together."""
    found = set(np.unique(columns.get(title, ())))
    is_titled = _VERDICTS.search(" ".join(titles.words_of(title))) is not None
    return found == {-1, 1} or (found == {0, 1} and is_titled)


def suited_title(rows: Rows, options: Options) -> Hashable:
    """The title of the present values, unless the options call for another column."""
    wanted = [] if rows.chosen else _wanted(rows.columns, options)
    return rows.title if not wanted or rows.title in wanted else wanted[0]


def with_suited_values(arcs: Arcs, options: Options) -> Arcs:
    if (title := suited_title(arcs, options)) == arcs.title:
        return arcs
    note = f"The values come from {shown(title)}."
    return replace(arcs, values=arcs.columns[title], title=title, doubt=None, view_notes=(note,))


def _wanted(columns: Mapping[Hashable, Floats], options: Options) -> list[Hashable]:
    def titled(*tests: Callable[[Hashable], bool]) -> list[Hashable]:
        return next(filter(None, (list(filter(test, columns)) for test in tests)), [])

    if options.purpose == "marks":
        marks = {title: set(np.unique(column)) for title, column in columns.items()}
        return titled(lambda title: marks[title] == {-1, 1}, lambda title: marks[title] <= {-1, 1})
    if options.purpose == "weights":
        return titled(lambda title: "weight" in str(title).lower())
    if options.purpose == "links" and (found := titled(lambda t: holds_verdicts(t, columns))):
        return found
    if options.weights in ("similarity", "complement"):
        return titled(
            titles.is_resemblance,
            titles.is_similarity,
            lambda title: titles.is_value(title) and not titles.is_length(title),
        )
    return []


def with_values_from(
    roles: Mapping[str, tuple[str, ...]] | None, used: Sequence[Hashable]
) -> dict[str, tuple[str, ...]] | None:
    """A list's `column_roles`, with the columns of these titles as its values."""
    if roles is None:
        return None
    others = (*roles.get("values", ()), *roles.get("skipped", ()))
    values = tuple(map(str, used))
    # An untitled column is described in other words.
    values = values if set(values) <= set(others) else others[: len(values)]
    found = {**roles, "values": values, "skipped": tuple(c for c in others if c not in values)}
    return {role: columns for role, columns in found.items() if columns}
