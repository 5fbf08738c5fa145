"""The ranges, their standard deviations and the anchors, as users give them."""

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from geomlens.core.data import Distances, Graph, Names, Points, name_index
from geomlens.core.errors import InputError
from geomlens.core.names import places_of
from geomlens.core.options import option, reading_option
from geomlens.core.wording import counted
from geomlens.distances.metrics import GREAT_CIRCLE
from geomlens.distances.view import refuse_negative
from geomlens.io import Source, load
from geomlens.io.tables import titles
from geomlens.ranges.start import Anchors


def read_ranges(source: Source, **reading: Any) -> Graph | Distances:
    """The data, without the notes on merged rows and skipped columns, which do not hold here."""
    data = load(source, **reading | {"purpose": "lengths"})
    if isinstance(data, Points) and any(map(titles.is_length, data.columns or ())):
        # Numbered tags beside their ranges look like two coordinates.
        data = load(source, **reading | {"purpose": "lengths", "kind": "graph"})
    if isinstance(data, Points):
        raise InputError(
            f"The input was read as {data}, which have positions already. Give a list of source, "
            f"target and distance, or {reading_option('kind', 'distances')} if it is a matrix."
        )
    if isinstance(data, Graph) and data.lengths is None:
        raise InputError("The pairs have no ranges. Add a column of distances.")
    refuse_negative(data)
    if data.rows is None:
        return data
    kept = tuple(note for note in data.notes if note not in data.rows.view_notes)
    roles = {
        role: columns for role, columns in (data.column_roles or {}).items() if role != "skipped"
    }
    return replace(data, notes=kept, column_roles=roles or None)


def anchor_points(anchors: Any, encoding: str | None = None) -> Points:
    """A mapping from names to positions, or a table of them."""
    if isinstance(anchors, Mapping):
        try:
            places = np.array([np.ravel(place) for place in anchors.values()], np.float64, ndmin=2)
        except (TypeError, ValueError):
            raise InputError("Every anchor needs the same number of coordinates.") from None
        return Points(names=tuple(anchors), coordinates=places)
    if not isinstance(anchors, str | os.PathLike | pd.DataFrame | Points):
        raise InputError(
            f"{option('anchors')} must be a table or a mapping of names and positions, not a "
            f"{type(anchors).__name__}."
        )
    points = load(anchors, kind="points", encoding=encoding)
    assert isinstance(points, Points)
    if points.metric == GREAT_CIRCLE:
        raise InputError(
            "The anchors are latitudes and longitudes. Project them to a flat map, such as UTM, "
            "in the unit of the ranges."
        )
    if isinstance(anchors, str | os.PathLike) and "names" not in (points.column_roles or {}):
        raise InputError(
            f"{anchors} does not say which point each anchor is. Start it with titles such as "
            "name,x,y."
        )
    return points


def read_anchors(anchors: Any, names: Names, dim: int | None) -> tuple[Anchors, list[str]]:
    """The anchors that have ranges, and a note on the others."""
    given = anchor_points(anchors)
    points = places_of(given.names, names)
    if not (known := points >= 0).any():
        example = f", such as {given.names[0]!r}," if given.names else ""
        raise InputError(
            f"None of the anchors{example} has a range. Name them as the ranges do, such as "
            f"{names[0]!r}."
        )
    places = given.coordinates[known]
    index = name_index(given.names)
    if (bad := pd.Index(points[known]).duplicated() | ~np.isfinite(places).all(axis=1)).any():
        raise InputError(f"The anchor {index[known][bad][0]!r} needs one whole position.")
    if dim not in (None, places.shape[1]):
        raise InputError(
            f"The anchors have {counted(places.shape[1], 'coordinate')}. Leave out "
            f"{option('dim', dim)}."
        )
    unused = [
        f"Skipped {counted(int(np.sum(~known)), 'anchor')} with no range, such as {name!r}."
        for name in index[~known][:1]
    ]
    return Anchors(points[known], places), unused
