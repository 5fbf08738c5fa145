"""TSPLIB instances, with the rounded distances that TSPLIB 95 defines.

The library tsplib95 is no longer kept, and holds NetworkX at version 2.
"""

import re
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from geomlens.core.arrays import Floats
from geomlens.core.data import Data, Names, Points
from geomlens.core.errors import Ambiguity, Choice, InputError
from geomlens.core.options import reading_option
from geomlens.core.wording import counted
from geomlens.io.formats.matrices.packed import Shape, unpacked
from geomlens.io.interpret.columns import refuse_columns, refuse_transpose
from geomlens.io.interpret.matrices import from_square
from geomlens.io.interpret.options import Options
from geomlens.io.interpret.square import Square, distinct_names
from geomlens.io.raw.files import File, text_of
from geomlens.io.tables.cells import shown
from geomlens.io.tables.number_rows import numbers_of
from geomlens.runtime.limits import refuse_large_matrix

_START = re.compile(rb"\s*+((?!DIMENSION)[A-Z_]++ *+:.*\n\s*+)*+DIMENSION *:")
_SETTING = re.compile(r"(?m)^\s*([A-Z_]+)[ \t]*:[ \t]*(\S+)")
_SECTION = re.compile(r"(?m)^[ \t]*([A-Z_]+_SECTION|EOF)[ \t:]*")
# The standard's own constants, on which its published tour lengths depend.
_PI, _EARTH_RADIUS = 3.141592, 6378.388


def _nearest(values: Floats) -> Floats:
    return np.floor(values + 0.5)


def _straight(point: Floats, others: Floats) -> Floats:
    return np.asarray(np.sqrt(((others - point) ** 2).sum(axis=1)))


def _degrees(places: Floats) -> Floats:
    """GEO coordinates have minutes after the point."""
    return np.trunc(places) + 5 * (places - np.trunc(places)) / 3


def _geographic(point: Floats, others: Floats) -> Floats:
    here, there = (_PI * _degrees(places) / 180 for places in (point, others))
    across = np.cos(here[1] - there[:, 1])
    apart, together = np.cos(here[0] - there[:, 0]), np.cos(here[0] + there[:, 0])
    cosine = ((1 + across) * apart - (1 - across) * together) / 2
    return np.asarray(np.floor(_EARTH_RADIUS * np.arccos(cosine.clip(-1, 1)) + 1))


_DISTANCES: dict[str, Callable[[Floats, Floats], Floats]] = {
    "EUC": lambda point, others: _nearest(_straight(point, others)),
    "CEIL": lambda point, others: np.ceil(_straight(point, others)),
    "MAN": lambda point, others: _nearest(np.abs(others - point).sum(axis=1)),
    "MAX": lambda point, others: _nearest(np.abs(others - point).max(axis=1)),
    "ATT": lambda point, others: np.ceil(np.sqrt(((others - point) ** 2).sum(axis=1) / 10)),
    "GEO": _geographic,
}


def is_tsplib(file: File, content: bytes) -> bool:
    return _START.match(content) is not None


def from_tsplib(file: File, options: Options) -> Data:
    """The distances, or the coordinates where points are asked for. Nodes are named from 1."""
    where = file.where
    refuse_columns(where, options)
    refuse_transpose(where, options)
    head, *parts = _SECTION.split(text_of(file, options.encoding, 12).decode())
    settings, sections = (
        dict(_SETTING.findall(head)),
        dict(zip(parts[::2], parts[1::2], strict=True)),
    )
    count, rule = settings.get("DIMENSION", ""), settings.get("EDGE_WEIGHT_TYPE", "")
    if not count.isdecimal() or len(count) > 18 or not int(count):
        raise InputError(f"{where} does not give its number of nodes. Add a line DIMENSION: n.")
    if options.kind == "points":
        names, coordinates = _coordinates(sections, int(count), where)
        if rule != "GEO" or coordinates.shape[1] != 2:
            return Points(names=names, coordinates=coordinates)
        return Points(names=names, coordinates=_degrees(coordinates), columns=("lat", "lon"))
    if rule == "EXPLICIT":
        matrix = _explicit(sections, settings.get("EDGE_WEIGHT_FORMAT", ""), int(count), where)
        names = tuple(map(str, range(1, len(matrix) + 1)))
    elif distance := _DISTANCES.get(re.sub(r"_[23]D$", "", rule)):
        names, coordinates = _coordinates(sections, int(count), where)
        try:
            refuse_large_matrix(len(names), "", entry_bytes=11)
        except InputError as error:
            ways = [Choice({"kind": "points"}, "for its coordinates")]
            raise Ambiguity(str(error).strip(), ways) from None
        matrix = np.empty((len(names), len(names)))
        for row, point in zip(matrix, coordinates, strict=True):
            row[:] = distance(point, coordinates)
    else:
        raise InputError(
            f"{where} is a TSPLIB file with the EDGE_WEIGHT_TYPE {shown(rule)}, which is not read. "
            "Save its distances as an EXPLICIT matrix, or its edges as CSV."
        )
    # Asymmetric instances put a huge number there.
    np.fill_diagonal(matrix, 0.0)
    square = Square(where=where, names=names, matrix=matrix, declared=True)
    if rule != "EXPLICIT":
        note = (
            f"Distances are rounded as TSPLIB's {rule} defines; give "
            f"{reading_option('kind', 'points')} for the coordinates."
        )
        square = replace(square, notes=(note,))
    return from_square(square, options)


def _explicit(sections: dict[str, str], layout: str, size: int, where: str) -> Floats:
    found = re.fullmatch(r"FULL_MATRIX|(UPPER|LOWER)(_DIAG)?_(ROW|COL)", layout)
    if not found:
        raise InputError(
            f"{where}: {shown(layout)} is no EDGE_WEIGHT_FORMAT of TSPLIB. Correct it."
        )
    # One triangle by columns is the other by rows.
    is_lower = (found[1] == "LOWER") == (found[3] == "ROW")
    shape: Shape = "full" if not found[1] else "lower" if is_lower else "upper"
    values = numbers_of(sections.get("EDGE_WEIGHT_SECTION", "").split(), where)
    return unpacked(values, size, shape, bool(found[2]), where)


def _coordinates(sections: dict[str, str], size: int, where: str) -> tuple[Names, Floats]:
    text = sections.get("NODE_COORD_SECTION") or sections.get("DISPLAY_DATA_SECTION", "")
    rows = [line.split() for line in text.splitlines() if line.strip()]
    if len(rows) == size and set(map(len, rows)) in ({3}, {4}):
        coordinates = numbers_of([cell for row in rows for cell in row[1:]], where).reshape(
            size, -1
        )
        if (np.abs(coordinates) < 1e150).all():
            return distinct_names([row[0] for row in rows], where), coordinates
    raise InputError(
        f"{where} does not list a number and two or three finite coordinates for each of its "
        f"{counted(size, 'node')}. Correct the rows or the DIMENSION."
    )
