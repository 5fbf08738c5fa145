"""Moving points without changing their distances."""

from typing import Any

import numpy as np

from geomlens.core.arrays import Floats
from geomlens.spaces.layouts import Layout, Shape, directions, from_model, model_unit, to_model


def translated(points: Floats, curvature: float, headings: Floats, lengths: Any) -> Floats:
    """One factor's points, moved as the origin is when it goes `lengths` along unit `headings`.

    Both have a row for each point, or one row for all.
    """
    if curvature == 0:
        return np.asarray(points + lengths * headings)
    time, angles = points[:, :1], lengths / model_unit(curvature)
    along = (points[:, 1:] * headings).sum(axis=1, keepdims=True)
    across = points[:, 1:] - along * headings
    if curvature > 0:
        cosine, sine = np.cos(angles), np.sin(angles)
        moved = across + (along * cosine + time * sine) * headings
        return np.hstack([time * cosine - along * sine, moved])
    # The boost scales time + along and time - along. The smaller of those is found from their
    # product, since far from the origin the difference itself has no digits left.
    larger = time + np.abs(along)
    smaller = (1 + (across**2).sum(axis=1, keepdims=True)) / larger
    ahead, behind = np.where(along > 0, larger, smaller), np.where(along > 0, smaller, larger)
    moved = across + (ahead * np.exp(angles) - behind * np.exp(-angles)) / 2 * headings
    return np.hstack([np.sqrt(1 + (moved**2).sum(axis=1, keepdims=True)), moved])


def _from_origin(points: Floats, shape: Shape, origin: Floats) -> Floats:
    """Model coordinates after the translation that takes this row of them to the origin."""
    offsets = np.split(from_model(origin, shape).normal, np.cumsum(shape.dims)[:-1], axis=1)
    parts = [
        translated(part, curvature, directions(offset), -np.linalg.norm(offset))
        for (part, curvature), offset in zip(shape.parts(points), offsets, strict=True)
    ]
    return np.hstack(parts)


def with_origin_at(points: Floats, shape: Shape, place: int) -> Floats:
    moved = _from_origin(points, shape, points[[place]])
    moved[place] = to_model(Layout(np.zeros((1, sum(shape.dims))), shape))
    return moved


def centered(points: Floats, shape: Shape) -> Floats:
    """Model coordinates with their centroid at the origin."""
    mean = points.mean(axis=0, keepdims=True)
    for part, curvature in shape.parts(mean):
        if curvature < 0:
            part /= np.sqrt(max(part[0, 0] ** 2 - (part[0, 1:] ** 2).sum(), 1.0))
    return _from_origin(points, shape, mean)
