"""Data that was read already, under new options."""

from dataclasses import replace

import numpy as np

from geomlens.core.arrays import Floats
from geomlens.core.data import Data, Distances, Graph, Points
from geomlens.core.errors import InputError
from geomlens.core.options import reading_option
from geomlens.io.interpret.arcs import Arcs
from geomlens.io.interpret.edges import from_arcs, with_values_in_use
from geomlens.io.interpret.options import Options


def from_data(data: Data, options: Options) -> Data:
    """The same object, unless an option changes it."""
    same_kind = options.kind in (None, data.kind)
    if isinstance(data, Points) or options.kind == "points":
        if not same_kind:
            raise InputError(
                f"{data!r} cannot be read as {options.kind}. Leave out {reading_option('kind')}."
            )
        return data
    has_lengths = isinstance(data, Distances) or data.lengths is not None
    if has_lengths and options.weights in ("similarity", "complement"):
        raise InputError(
            f"{data!r} has lengths already. Give {reading_option('weights', options.weights)} when "
            "first reading it."
        )
    values: Floats | None
    if isinstance(data, Distances):
        if same_kind and options.weights != "ignore":
            return data
        first, second = np.nonzero(np.triu(~np.isnan(data.matrix), 1))
        arcs = Arcs(where=repr(data), names=data.names, first=first, second=second)
        values = data.matrix[first, second]
    else:
        has_values = data.values is not None
        complete = len(data.sources) == len(data) * (len(data) - 1) // 2
        repair_changes = options.needs_lengths and (has_values or (has_lengths and complete))
        settled = "length" if has_lengths else None if has_values else "ignore"
        if same_kind and options.weights in (None, settled) and not repair_changes:
            return data
        arcs = Arcs(where=repr(data), names=data.names, first=data.sources, second=data.targets)
        arcs = replace(arcs, self_similarity=data.self_similarity)
        values = data.lengths if has_lengths else data.values
    notes = with_values_in_use(data.notes)
    arcs = replace(arcs, values=values, title="length" if has_lengths else "", notes=notes)
    again = replace(from_arcs(arcs, options), column_roles=data.column_roles)
    if options.weights in (None, "length"):
        again = replace(again, sides=data.sides)
    if isinstance(again, Graph) and isinstance(data, Graph) and data.directions is not None:
        # Pairs with a similarity of zero are gone.
        before, after = (g.sources.astype(np.int64) * len(g) + g.targets for g in (data, again))
        again = replace(again, directions=data.directions[np.searchsorted(before, after)])
    return again
