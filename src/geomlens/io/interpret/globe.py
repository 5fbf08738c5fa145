"""Points that are latitudes and longitudes."""

from dataclasses import replace

import numpy as np

from geomlens.core.data import Points
from geomlens.core.errors import InputError, Question
from geomlens.core.options import reading_option
from geomlens.distances.metrics import GREAT_CIRCLE
from geomlens.io.interpret.columns import listing
from geomlens.io.tables import titles

_LAST_WORDS = {
    "lat",
    "latitude",
    "lon",
    "long",
    "lng",
    "longitude",
    "deg",
    "degrees",
    "dd",
    "wgs84",
}


def is_on_globe(points: Points) -> bool:
    """Whether the points are places. It asks about other numbers, or titles like lat_accel."""
    columns = points.columns or ()
    if not titles.latitude_and_longitude(columns):
        return False
    if len(columns) == 2 and all(titles.words_of(title)[-1] in _LAST_WORDS for title in columns):
        return bool((np.abs(points.coordinates) <= 360).all())
    raise Question(
        f"Of the {len(columns)} columns of numbers, two may be latitude and longitude.",
        "metric",
        {
            GREAT_CIRCLE: "for kilometers on the Earth, from those two alone",
            "euclidean": "to take all of them as flat coordinates",
        },
    )


def on_globe(points: Points) -> Points:
    """The points with latitude and longitude, in this order, as their only coordinates."""
    columns = points.columns or ()
    axes = titles.latitude_and_longitude(columns)
    notes = [*points.notes, "Distances are kilometers on the Earth."]
    if axes is None:
        # Other titles leave the order open: in most map data, x is the longitude.
        if points.coordinates.shape[1] != 2 or any(isinstance(title, str) for title in columns):
            raise InputError(
                f"{reading_option('metric', 'great-circle')} needs latitude and longitude in "
                "degrees. Title those columns lat and lon."
            )
        axes = (0, 1)
        notes.append("The first coordinate was read as latitude, and the second as longitude.")
    elif skipped := [title for place, title in enumerate(columns) if place not in axes]:
        notes.append(f"Skipped {listing(skipped)}: great circles use latitude and longitude only.")
    coordinates = np.ascontiguousarray(points.coordinates[:, axes])
    if (outside := np.abs(coordinates) > [90, 360]).any():
        row, axis = np.argwhere(outside)[0]
        raise InputError(
            f"{points.names[row]} has the {('latitude', 'longitude')[axis]} "
            f"{coordinates[row, axis]:g}, which is out of range. Give degrees, in columns titled "
            "lat and lon."
        )
    kept = tuple(columns[axis] for axis in axes) if columns else None
    return replace(points, coordinates=coordinates, columns=kept, notes=tuple(notes))
