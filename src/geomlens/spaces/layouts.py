"""Points in a space, in its two systems of coordinates. A product has its factors side by side.

Model coordinates are the public ones: plain in E, M and C, a unit vector in S, and the unit
hyperboloid with time first in H. Normal coordinates give each point's direction and distance from
the origin. They mean the same at every curvature, so fits use them to pass between spaces.
"""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import pairwise, repeat
from typing import NamedTuple

import numpy as np

from geomlens.core.arrays import Floats, Indices
from geomlens.spaces.distances import Model, Reals, fill_pairs, fill_rows
from geomlens.spaces.normal import fill_model
from geomlens.spaces.spaces import EUCLIDEAN, Factor, Space, space_name


class Shape(NamedTuple):
    """Each factor's dimension, curvature and norm. Without `norms`, all are Euclidean."""

    dims: tuple[int, ...]
    curvatures: tuple[float, ...]
    norms: tuple[float, ...] = ()

    @property
    def normed(self) -> bool:
        """Whether a factor is a Manhattan or Chebyshev space."""
        return bool(self.norms)

    @property
    def space(self) -> Space:
        signs = ((curvature > 0) - (curvature < 0) for curvature in map(float, self.curvatures))
        return tuple(map(Factor, signs, self.dims, self.norms or repeat(EUCLIDEAN)))

    @property
    def model(self) -> Model:
        return _model_of(self)

    def parts(self, points: Floats) -> Iterator[tuple[Floats, float]]:
        """Each factor's columns of model coordinates, with its curvature."""
        columns = (points[:, first:last] for first, last in pairwise(self.model.starts.tolist()))
        return zip(columns, self.curvatures, strict=True)


# Small fits ask for the same model many times, and would spend longer on that than on their work.
@lru_cache(64)
def _model_of(shape: Shape) -> Model:
    signs = np.sign(shape.curvatures).astype(np.int64)
    starts = np.cumsum([0, *(shape.dims + abs(signs))], dtype=np.int64)
    norms = np.array(shape.norms or [EUCLIDEAN] * len(signs))
    units = np.array([*map(model_unit, shape.curvatures)])
    return Model(signs, starts, units, norms, np.zeros(len(signs)))


def shape_of(space: Space, curvatures: Iterable[float]) -> Shape:
    normed = any(factor.normed for factor in space)
    norms = tuple(factor.norm for factor in space) if normed else ()
    return Shape(tuple(factor.dim for factor in space), tuple(curvatures), norms)


class Layout(NamedTuple):
    """Points in normal coordinates, one to a row."""

    normal: Floats
    shape: Shape

    @property
    def space(self) -> Space:
        return self.shape.space

    @property
    def name(self) -> str:
        return space_name(self.space)

    @property
    def dim(self) -> int:
        return sum(self.shape.dims)

    @property
    def curvature(self) -> float:
        """That of a space with one factor."""
        (curvature,) = self.shape.curvatures
        return curvature


def model_unit(curvature: float) -> float:
    """The length that one unit of distance between model coordinates stands for."""
    return float(abs(curvature) ** -0.5) if curvature else 1.0


def directions(vectors: Floats) -> Floats:
    """Each row at length 1, or 0 where it has no direction."""
    lengths: Floats = np.linalg.norm(vectors, axis=1, keepdims=True)
    return vectors / np.where(lengths > 0, lengths, 1.0)


def factor_vectors(points: Reals, model: Model) -> list[Reals]:
    """Each factor's model coordinates, or in H its directions."""
    return [
        directions(points[:, first + 1 : last]) if sign < 0 else points[:, first:last]
        for sign, (first, last) in zip(model.signs, pairwise(model.starts), strict=True)
    ]


def to_model(layout: Layout) -> Floats:
    model = layout.shape.model
    points = np.empty((len(layout.normal), model.starts[-1]))
    fill_model(model, np.ascontiguousarray(layout.normal, np.float64), points)
    return points


def from_polar(radii: Floats, headings: Floats) -> Floats:
    """Points on the unit hyperboloid."""
    return np.column_stack([np.cosh(radii), np.sinh(radii)[:, None] * headings])


def from_model(points: Floats, shape: Shape) -> Layout:
    return Layout(np.hstack([_normal(*part) for part in shape.parts(points)]), shape)


def _normal(points: Floats, curvature: float) -> Floats:
    if curvature == 0:
        return points
    sine = np.linalg.norm(points[:, 1:], axis=1, keepdims=True)
    reach = np.arctan2(sine, points[:, :1]) if curvature > 0 else np.arcsinh(sine)
    heading = directions(points[:, 1:])
    # Every direction leads to the point opposite the origin.
    heading[sine[:, 0] == 0, 0] = 1.0
    normal: Floats = reach * model_unit(curvature) * heading
    return normal


def rescaled(points: Floats, shape: Shape, factor: float) -> tuple[Floats, Shape]:
    """Model coordinates and their shape, with every distance multiplied by `factor`."""
    columns = [part if curvature else part * factor for part, curvature in shape.parts(points)]
    curvatures = tuple(curvature / factor**2 for curvature in shape.curvatures)
    return np.ascontiguousarray(np.hstack(columns)), shape._replace(curvatures=curvatures)


def model_rows(origins: Floats, points: Floats, shape: Shape) -> Floats:
    """The distances from each origin to every point, all in model coordinates."""
    rows = np.empty((len(origins), len(points)))
    fill_rows(shape.model, np.ascontiguousarray(origins), np.ascontiguousarray(points), rows)
    return rows


def pair_distances(points: Floats, shape: Shape, first: Indices, second: Indices) -> Floats:
    """The distance of each pair. Runs of pairs with the same `first` point are quickest."""
    lengths = np.empty(len(first))
    first, second = (np.ascontiguousarray(end, np.int32) for end in (first, second))
    fill_pairs(shape.model, np.ascontiguousarray(points), first, second, lengths)
    return lengths


def layout_distances(layout: Layout) -> Floats:
    """All distances within a small layout."""
    points = to_model(layout)
    return model_rows(points, points, layout.shape)


def on_model(points: Floats, shape: Shape) -> Floats:
    """Put model coordinates that were rounded back on their sphere or hyperboloid, in place."""
    for part, curvature in shape.parts(points):
        if curvature > 0:
            part /= np.linalg.norm(part, axis=1, keepdims=True)
        elif curvature < 0:
            part[:, 0] = np.sqrt(1 + (part[:, 1:] ** 2).sum(axis=1))
    return points
