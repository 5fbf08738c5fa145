"""Directions that keep well apart, for the edges at a node of a tree."""

import math

import numpy as np

from geomlens.core.arrays import Floats


def spread_directions(count: int, dim: int) -> tuple[Floats, float]:
    """Unit vectors, the first along axis 0, and the least angle between two of them."""
    turns = 2 * math.pi * np.arange(count) / count
    options = [(np.column_stack([np.cos(turns), np.sin(turns)]), 2 * math.pi / max(count, 2))]
    if 3 < count <= dim + 1:
        options.append((_simplex(count), math.acos(-1 / (count - 1))))
    elif 4 < count <= 2 * dim:
        axes = np.eye((count + 1) // 2)
        options.append((np.vstack([axes, -axes])[:count], math.pi / 2))
    elif count > 2 * dim > 4:
        options.append(_on_cube(count, dim))
    vectors, angle = max(options, key=lambda option: option[1])
    mirror = mirrors_to_axis(vectors[:1])[0]
    vectors = vectors - 2 * np.outer(vectors @ mirror, mirror)
    return np.pad(vectors, ((0, 0), (0, dim - vectors.shape[1]))), angle


def mirrors_to_axis(vectors: Floats) -> Floats:
    """The unit normals of the reflections that swap each unit vector with axis 0, or zeros."""
    normals = -vectors
    normals[:, 0] += 1.0
    sizes = np.linalg.norm(normals, axis=1, keepdims=True)
    # Anything nearer to the axis than this is the axis itself, rounded.
    return np.asarray(normals / np.where(sizes > 1e-12, sizes, np.inf))


def _simplex(count: int) -> Floats:
    gram = (count * np.eye(count) - 1) / (count - 1)
    factor = np.linalg.cholesky(gram[:-1, :-1])
    return np.vstack([factor, -factor.sum(axis=0)])


def _on_cube(count: int, dim: int) -> tuple[Floats, float]:
    """Directions to the points of the coarsest grid on a cube's surface that has enough."""
    from scipy.spatial import KDTree

    axes, side = min(dim, math.ceil(math.log2(count))), 2
    while side**axes - (side - 2) ** axes < count:
        side += 1
    ticks = np.linspace(-1.0, 1.0, side)
    # Each point belongs to the face of its first coordinate that is at an end.
    faces = (
        np.meshgrid(*[ticks[1:-1]] * axis, ticks[[0, -1]], *[ticks] * (axes - axis - 1))
        for axis in range(axes)
    )
    points = np.vstack([np.column_stack([grid.ravel() for grid in face]) for face in faces])
    points = points[np.arange(count) * len(points) // count]
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    chord = 2 / math.sqrt(axes) if side == 2 else KDTree(points).query(points, [2])[0].min()  # type: ignore[union-attr]
    return points, 2 * math.asin(chord / 2)
