"""The standard deviations that a list of ranges states for its rows."""

import re
from collections.abc import Hashable

import numpy as np

from geomlens.core.arrays import Floats
from geomlens.core.data import Distances, Graph
from geomlens.core.errors import InputError
from geomlens.core.options import option
from geomlens.distances.measurements import measured_rows

_DEVIATION_WORDS = {"sd", "std", "stdev", "stddev", "sigma", "deviation", "uncertainty"}


def stated_deviations(data: Graph | Distances, title: Hashable) -> tuple[Floats | None, list[str]]:
    """The column with this title, or else with the title of a deviation, and notes on the rest."""
    rows, kept = measured_rows(data) or (None, None)
    columns = {str(key): column for key, column in rows.columns.items()} if rows else {}
    columns.pop(str(rows and rows.title), None)
    if title is None:
        found = [
            key for key in columns if _DEVIATION_WORDS & set(re.findall("[a-z]+", key.lower()))
        ]
        if len(found) > 1:
            raise InputError(
                f"Both {found[0]!r} and {found[1]!r} may be the standard deviations. Choose one "
                f"with {option('deviations', found[0])}."
            )
        title = found[0] if found else "none"
    if str(title) not in columns:
        if title != "none":
            others = ", ".join(map(repr, columns)) or "none"
            raise InputError(
                f"The ranges have no column {title!r} for {option('deviations')}. Their other "
                f"columns of numbers are: {others}."
            )
        return None, [
            f"Skipped column {key!r}. If it holds standard deviations, give "
            f"{option('deviations', key)}."
            for key in list(columns)[:1]
        ]
    values = np.asarray(columns[str(title)], np.float64)[kept]
    if (bad := ~(np.isfinite(values) & (values > 0))).any():
        assert rows is not None
        first, second = (data.names[end[kept][bad.argmax()]] for end in (rows.first, rows.second))
        raise InputError(
            f"Column {title!r} must hold a positive standard deviation for every range, and that "
            f"of {first} and {second} is {values[bad][0]:g}. Correct it, or give "
            f"{option('deviations', 'none')}."
        )
    return values, [f"The ranges are weighed by the standard deviations in column {title!r}."]
