"""Points that are latitudes and longitudes."""

from dataclasses import replace

import numpy as np

from geomlens.core.data import Points
from geomlens.core.errors import InputError, warned
from geomlens.core.options import reading_option
from geomlens.io.interpret.columns import listing
from geomlens.io.tables import titles

_FLAT = "Latitude and longitude were taken as flat coordinates"


def with_globe_hint(points: Points) -> Points:
    if not titles.latitude_and_longitude(points.columns or ()):
        return points
    note = (
        f"{_FLAT}; give {reading_option('metric', 'great-circle')} for kilometers on the Earth, or "
        f"{reading_option('metric', 'euclidean')} if this is meant."
    )
    return replace(points, notes=(*points.notes, warned(note)))


def on_globe(points: Points) -> Points:
    """The points with latitude and longitude, in this order, as their only coordinates."""
    columns = points.columns or ()
    axes = titles.latitude_and_longitude(columns)
    notes = [note for note in points.notes if not note.startswith(_FLAT)]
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
