"""Data that was read already, under new options."""

from dataclasses import replace

import numpy as np

from geomlens.core.data import Data, Distances, Graph, Points
from geomlens.core.errors import InputError
from geomlens.core.options import reading_option
from geomlens.core.rows import Rows
from geomlens.distances.measurements import as_it_stands, measurements
from geomlens.io.interpret.arcs import arcs_of_data, rows_of
from geomlens.io.interpret.edges import from_arcs
from geomlens.io.interpret.options import Options
from geomlens.io.interpret.suited import suited_title, with_values_from


def from_data(data: Data, options: Options) -> Data:
    """The same object, unless an option changes it. A list of pairs is then read from its rows."""
    same_kind = options.kind in (None, data.kind)
    if isinstance(data, Points) or options.kind == "points":
        if not same_kind:
            raise InputError(
                f"{data!r} cannot be read as {options.kind}. Leave out {reading_option('kind')}."
            )
        return data
    data = as_it_stands(data)
    if isinstance(data, Distances) and data.rows is None:
        return _from_matrix(data, options)
    rows = rows_of(data) if isinstance(data, Graph) else data.rows
    assert rows is not None
    if same_kind and options.weights in (None, rows.meaning) and _suits(data, rows, options):
        return data
    if rows.declared and options.weights is None:
        options = replace(options, weights=rows.meaning)
    again = from_arcs(arcs_of_data(data, rows), options)
    used = [again.rows.title] if again.rows and again.rows.values is not None else []
    return replace(again, column_roles=with_values_from(data.column_roles, used))


def _suits(data: Graph | Distances, rows: Rows, options: Options) -> bool:
    """Whether the caller's purpose would have read the rows as they are read now."""
    if suited_title(rows, options) != rows.title:
        return False
    if isinstance(data, Distances):
        return options.purpose != "links"
    if not options.needs_lengths or rows.meaning == "ignore":
        return True
    is_complete = len(data.sources) == len(data) * (len(data) - 1) // 2
    return (rows.declared or rows.meaning == "length") and not is_complete


def _from_matrix(data: Distances, options: Options) -> Data:
    if options.weights in ("similarity", "complement"):
        raise InputError(
            f"{data!r} has lengths already. Give {reading_option('weights', options.weights)} when "
            "first reading it."
        )
    if options.kind != "graph" and options.weights != "ignore":
        return data
    first, second, lengths = measurements(data)
    rows = Rows(first=first, second=second, values=np.array(lengths), title="length")
    return from_arcs(arcs_of_data(data, replace(rows, where=repr(data))), options)
