"""Which column of a list of pairs holds their values."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from geomlens.core.errors import InputError
from geomlens.core.options import reading_option
from geomlens.io.interpret.columns import find_column
from geomlens.io.interpret.edges import Arcs
from geomlens.io.interpret.options import Options
from geomlens.io.interpret.scores import with_scores
from geomlens.io.tables import titles
from geomlens.io.tables.table import Table


def with_values(arcs: Arcs, table: Table, columns: Sequence[int], options: Options) -> Arcs:
    """Add the values of the likeliest of these columns, and say which ones were skipped."""
    if options.weights == "ignore":
        return arcs
    if options.value_column is not None:
        column = find_column(table, "value_column", options.value_column)
        if column not in columns:
            raise InputError(
                f"{table.where}: {table.describe(column)} holds an end of each edge. Give "
                f"{reading_option('value_column')} another column, or choose the ends with "
                f"{reading_option('source_column')} and {reading_option('target_column')}."
            )
        return replace(arcs, values=table.numbers([column])[:, 0], title=table.title(column))
    if options.purpose == "scores":
        return with_scores(arcs, table, columns, options)
    numeric = [column for column in columns if table.role(column) in ("integer", "number")]
    lengths = [c for c in columns if titles.is_length(table.title(c)) and table.role(c) != "empty"]
    named = [column for column in numeric if titles.is_value(table.title(column))]
    if options.weights == "similarity":
        lengths = [column for column in named if titles.is_similarity(table.title(column))]
    others = [column for column in numeric if not titles.is_group(table.title(column))]
    chosen = next(iter([c for c in lengths if c in numeric] + named + lengths + others), None)
    chosen = next(iter(_wanted(table, numeric, options.purpose)), chosen)
    if skipped := [table.describe(column) for column in columns if column != chosen]:
        more = f" and {len(skipped) - 5:,} more" if len(skipped) > 5 else ""
        source = "" if chosen is None else f"; edge values come from {table.describe(chosen)}"
        if len({*lengths, *named, *others}) > 1:
            source += f" ({reading_option('value_column')} chooses another)"
        arcs = replace(
            arcs, notes=(*arcs.notes, f"Skipped {', '.join(skipped[:5])}{more}{source}.")
        )
    if chosen is None:
        return arcs
    return replace(arcs, values=table.numbers([chosen])[:, 0], title=table.title(chosen))


def _wanted(table: Table, numeric: Sequence[int], purpose: str | None) -> list[int]:
    """The columns that suit a purpose, best first."""
    if purpose == "weights":
        return [column for column in numeric if "weight" in str(table.title(column)).lower()]
    if purpose == "marks":
        found = {column: set(np.unique(table.numbers([column]))) for column in numeric}
        return sorted((c for c in numeric if found[c] <= {-1, 1}), key=lambda c: -len(found[c]))
    return []
