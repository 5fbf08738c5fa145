"""Moving points without changing their distances."""

import numpy as np

from geomlens.core.arrays import Floats
from geomlens.spaces.layouts import Shape, directions, from_model, model_unit


def translated(points: Floats, curvature: float, headings: Floats, lengths: Floats) -> Floats:
    """One factor's points, moved as the origin is when it goes `lengths` along unit `headings`.

    Both have a row for each point, or one row for all.
    """
    if curvature == 0:
        return points + lengths * headings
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


def with_origin_at(points: Floats, shape: Shape, place: int) -> Floats:
    """Model coordinates after the translation that takes one of the points to the origin."""
    offsets = np.split(
        from_model(points[[place]], shape).normal, np.cumsum(shape.dims)[:-1], axis=1
    )
    parts = []
    for (part, curvature), offset in zip(shape.parts(points), offsets, strict=True):
        length = np.linalg.norm(offset, axis=1, keepdims=True)
        parts.append(translated(part, curvature, directions(offset), -length))
        parts[-1][place] = np.eye(1, part.shape[1]) * (curvature != 0)
    return np.hstack(parts)
