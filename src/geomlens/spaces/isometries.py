"""Moving points without changing their distances."""

import math

import numpy as np

from geomlens.core.arrays import Floats
from geomlens.core.kernel import kernel
from geomlens.spaces.layouts import Layout, Shape, model_unit, to_model


def translated(points: Floats, curvature: float, headings: Floats, lengths: Floats) -> Floats:
    """One factor's points, each moved as the origin is when it goes a length along a heading.

    Each point has its own unit heading and its own length.
    """
    if curvature == 0:
        return np.asarray(points + lengths[:, None] * headings)
    moved, angles = np.array(points, np.float64, order="C"), lengths / model_unit(curvature)
    _translate_each(moved, curvature > 0, np.ascontiguousarray(headings), angles)
    return moved


def with_origin_at(points: Floats, shape: Shape, place: int) -> Floats:
    moved = _from_origin(points, shape, points[place])
    moved[place] = to_model(Layout(np.zeros((1, sum(shape.dims))), shape))
    return moved


def centered(points: Floats, shape: Shape) -> Floats:
    """Model coordinates with their centroid at the origin."""
    mean = points.mean(axis=0, keepdims=True)
    for part, curvature in shape.parts(mean):
        if curvature < 0:
            part /= np.sqrt(max(part[0, 0] ** 2 - (part[0, 1:] ** 2).sum(), 1.0))
    return _from_origin(points, shape, mean[0])


def _from_origin(points: Floats, shape: Shape, origin: Floats) -> Floats:
    """Model coordinates after the translation that takes this row of them to the origin."""
    moved, model = np.array(points, np.float64, order="C"), shape.model
    for factor, curvature in enumerate(shape.curvatures):
        first, last = model.starts[factor : factor + 2].tolist()
        if curvature == 0:
            moved[:, first:last] -= origin[first:last]
            continue
        time, *across = origin[first:last].tolist()
        sine = math.hypot(*across)
        angle = math.atan2(sine, time) if curvature > 0 else math.asinh(sine)
        # Every direction leads to the point opposite the origin.
        heading = np.array(across) / sine if sine else np.eye(1, len(across))[0]
        _translate_all(moved, first, curvature > 0, heading, -angle)
    return moved


@kernel
def _translate_each(points: Floats, spherical: bool, headings: Floats, angles: Floats) -> None:
    for row in range(len(points)):
        _translate_all(points[row : row + 1], 0, spherical, headings[row], angles[row])


@kernel
def _translate_all(
    points: Floats, first: int, spherical: bool, heading: Floats, angle: float
) -> None:
    """Turn or boost, in place, the factor whose time coordinate is column `first`."""
    cosine, sine, growth = math.cos(angle), math.sin(angle), math.exp(angle)
    for row in range(len(points)):
        time, place = points[row, first], points[row, first + 1 :]
        along, across = 0.0, 0.0
        for axis in range(len(heading)):
            along += place[axis] * heading[axis]
        for axis in range(len(heading)):
            place[axis] -= along * heading[axis]
            across += place[axis] ** 2
        if spherical:
            time, along = time * cosine - along * sine, along * cosine + time * sine
        else:
            # The boost scales time + along and time - along. The smaller of those is found from
            # their product, since far from the origin the difference itself has no digits left.
            larger = time + abs(along)
            smaller = (1 + across) / larger
            ahead, behind = (larger, smaller) if along > 0 else (smaller, larger)
            along = (ahead * growth - behind / growth) / 2
            time = math.sqrt(1 + across + along**2)
        points[row, first] = time
        for axis in range(len(heading)):
            place[axis] += along * heading[axis]
