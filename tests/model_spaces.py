"""Distances by the textbook formulas, which share no code with geomlens."""

import numpy as np
from scipy.spatial.distance import cdist


def textbook(coordinates, curvature):
    if curvature == 0:
        return cdist(coordinates, coordinates)
    if curvature > 0:
        arcs = np.arccos(np.clip(coordinates @ coordinates.T, -1, 1))
    else:
        time, rest = coordinates[:, 0], coordinates[:, 1:]
        arcs = np.arccosh(np.maximum(np.outer(time, time) - rest @ rest.T, 1))
    return arcs / np.sqrt(abs(curvature)) * (1 - np.eye(len(arcs)))


def sample(size, curvature, dim=2):
    points = np.random.default_rng(size).normal(size=(size, dim + (curvature > 0)))
    if curvature > 0:
        points /= np.linalg.norm(points, axis=1, keepdims=True)
    elif curvature < 0:
        points = np.column_stack([np.sqrt(1 + 9 * (points**2).sum(axis=1)), 3 * points])
    return textbook(points, curvature)


def product_distances(coordinates, space, curvatures):
    widths = [int(factor[1:]) + (factor[0] in "SH") for factor in space.split("x")]
    assert sum(widths) == coordinates.shape[1]
    parts = np.split(coordinates, np.cumsum(widths)[:-1], axis=1)
    norms = [{"M": "cityblock", "C": "chebyshev"}.get(factor[0]) for factor in space.split("x")]
    distances = [
        cdist(part, part, norm) if norm else textbook(part, curvature)
        for part, norm, curvature in zip(parts, norms, curvatures, strict=True)
    ]
    return np.linalg.norm(distances, axis=0)


def ball_distances(ball, curvature):
    room = 1 - (ball**2).sum(axis=1)
    return np.arccosh(1 + 2 * cdist(ball, ball) ** 2 / np.outer(room, room)) / np.sqrt(-curvature)


def circle(size, radius, seed):
    angles = np.random.default_rng(seed).uniform(0, 2 * np.pi, size)
    return radius * np.abs(np.angle(np.exp(1j * (angles[:, None] - angles))))
