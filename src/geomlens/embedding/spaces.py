"""The spaces of constant curvature, their names, and their two systems of coordinates.

Model coordinates are the public ones: plain in E, a unit vector in S, and the unit hyperboloid with
time first in H. Normal coordinates give each point's direction and distance from the origin. They
mean the same at every curvature, so fits use them to pass from one space to another.
"""

import re
from typing import NamedTuple

import numpy as np

from geomlens.core.arrays import Floats, Indices
from geomlens.core.errors import InputError, whole_number
from geomlens.embedding.geodesics import distance_rows

FLAT, SPHERICAL, HYPERBOLIC = 0, 1, -1
SIGNS = (FLAT, SPHERICAL, HYPERBOLIC)
MOST_DIMENSIONS = 1000

_LETTERS = {FLAT: "E", SPHERICAL: "S", HYPERBOLIC: "H"}
_FACTOR = r"([ESH])([0-9]{1,9})?"


class Space(NamedTuple):
    """One factor: the sign of its curvature, and its dimension."""

    sign: int
    dim: int

    def __str__(self) -> str:
        return f"{_LETTERS[self.sign]}{self.dim}"


class Layout(NamedTuple):
    """Points in normal coordinates, one to a row, in a space of this curvature."""

    normal: Floats
    curvature: float

    @property
    def space(self) -> Space:
        return Space(int(np.sign(self.curvature)), self.normal.shape[1])


def candidate_spaces(space: object, dim: object) -> tuple[Space, ...]:
    """The spaces that the options allow, the simplest first."""
    asked = None if dim is None else whole_number("dim", dim, least=1)
    text = space.strip().upper() if isinstance(space, str) else ""
    signs: tuple[int, ...] = SIGNS
    if factor := re.fullmatch(_FACTOR, text):
        signs = tuple(sign for sign in SIGNS if _LETTERS[sign] == factor[1])
        if factor[2]:
            named = whole_number(f"The dimension of {space}", int(factor[2]), least=1)
            if asked not in (None, named):
                raise InputError(f"space {space} and dim {asked} disagree. Give only one of them.")
            asked = named
    elif re.fullmatch(f"{_FACTOR}(X{_FACTOR})+", text):
        raise InputError(
            f"Products of spaces such as {space} are not supported. Name one space, such as H10."
        )
    elif text != "AUTO":
        raise InputError(
            f"space must be 'auto', or E, S or H with a dimension, such as 'H2', not {space!r}."
        )
    if asked is not None and asked > MOST_DIMENSIONS:
        raise InputError(f"The dimension can be at most {MOST_DIMENSIONS:,}, not {asked:,}.")
    return tuple(Space(sign, asked or 2) for sign in signs)


def model_unit(curvature: float) -> float:
    """The length that one unit of distance between model coordinates stands for."""
    return float(abs(curvature) ** -0.5) if curvature else 1.0


def directions(vectors: Floats) -> Floats:
    """Each row at length 1, or 0 where it has no direction."""
    lengths: Floats = np.linalg.norm(vectors, axis=1, keepdims=True)
    return vectors / np.where(lengths > 0, lengths, 1.0)


def to_model(layout: Layout) -> Floats:
    if layout.curvature == 0:
        return np.array(layout.normal, order="C")
    reach = np.linalg.norm(layout.normal, axis=1, keepdims=True) / model_unit(layout.curvature)
    cosine, sine = (np.cos, np.sin) if layout.curvature > 0 else (np.cosh, np.sinh)
    return np.ascontiguousarray(np.hstack([cosine(reach), sine(reach) * directions(layout.normal)]))


def from_model(points: Floats, curvature: float) -> Layout:
    if curvature == 0:
        return Layout(points, 0.0)
    sine = np.linalg.norm(points[:, 1:], axis=1, keepdims=True)
    reach = np.arctan2(sine, points[:, :1]) if curvature > 0 else np.arcsinh(sine)
    heading = directions(points[:, 1:])
    # Every direction leads to the point opposite the origin.
    heading[sine[:, 0] == 0, 0] = 1.0
    return Layout(reach * model_unit(curvature) * heading, curvature)


def model_rows(coordinates: Floats, curvature: float, sources: Indices) -> Floats:
    """The distances from each source to every point, from model coordinates."""
    rows = np.empty((len(sources), len(coordinates)))
    distance_rows(coordinates, int(np.sign(curvature)), model_unit(curvature), sources, rows)
    return rows


def layout_distances(layout: Layout) -> Floats:
    """All distances within a small layout."""
    everyone = np.arange(len(layout.normal), dtype=np.int32)
    return model_rows(to_model(layout), layout.curvature, everyone)


def centered(points: Floats, sign: int) -> Floats:
    """Model coordinates after the isometry that takes their centroid to the origin."""
    mean: Floats = points.mean(axis=0)
    if sign == FLAT:
        return points - mean
    square = mean[0] ** 2 + sign * (mean[1:] ** 2).sum()
    if square < 1e-12:
        return points
    # The reflection that swaps the centroid with the origin's opposite, then a flip of that axis.
    # On a sphere the nearer of the two poles is used, so that the mirror never vanishes.
    side = 1.0 if mean[0] >= 0 else -1.0
    mirror = side * mean / np.sqrt(square)
    mirror[0] += 1.0
    along = points[:, 0] * mirror[0] + sign * (points[:, 1:] * mirror[1:]).sum(axis=1)
    moved: Floats = points - np.outer(along / mirror[0], mirror)
    moved[:, 0] *= -side
    if sign == HYPERBOLIC:
        moved[:, 0] = np.sqrt(1 + (moved[:, 1:] ** 2).sum(axis=1))
    return moved
