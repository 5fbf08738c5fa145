"""Placing points among fixed anchors, from distances of which many may be wrong."""

import math
from dataclasses import dataclass

import numpy as np

from geomlens.core.arrays import Floats
from geomlens.spaces.layouts import Layout, Shape, model_rows, model_unit, to_model

# A flat space is taken as a sphere too large to tell from it, so that one formula serves.
_LEAST_CURVATURE = 1e-10
# Cauchy's loss is this many median errors wide.
_WIDTH = 2.5
_TINY = 1e-9


@dataclass(frozen=True, eq=False)
class Anchors:
    """Model coordinates in one curved space. Rows of distances have a column for each point."""

    points: Floats
    shape: Shape

    @classmethod
    def of(cls, layout: Layout) -> "Anchors":
        curvature = math.copysign(max(abs(layout.curvature), _LEAST_CURVATURE), layout.curvature)
        shape = layout.shape._replace(curvatures=(curvature,))
        return cls(to_model(Layout(layout.normal, shape)), shape)

    def distances(self, places: Floats) -> Floats:
        return model_rows(places, self.points, self.shape)

    def ratios(self, places: Floats, rows: Floats) -> Floats:
        """The log ratios of each row to the distances from its place."""
        return np.log(np.maximum(rows, _TINY) / np.maximum(self.distances(places), _TINY))

    def errors(self, places: Floats, rows: Floats) -> Floats:
        return row_medians(np.abs(self.ratios(places, rows)))

    def place(self, rows: Floats, steps: int = 12) -> Floats:
        """Gauss-Newton steps on Cauchy's loss, from the most alike of the nearest anchors."""
        nearest = self.points[np.argsort(rows, axis=1)[:, :8]]
        misfits = [self.errors(starts, rows) for starts in nearest.swapaxes(0, 1)]
        places: Floats = nearest[np.arange(len(rows)), np.argmin(misfits, axis=0)]
        unit = model_unit(self.shape.curvatures[0])
        for _ in range(steps):
            lengths = self.distances(places)
            # Errors count partly in proportion to the length, and never more than in full.
            sizes = np.sqrt(lengths + row_medians(lengths)[:, None] / 10)
            errors = (lengths - rows) / sizes
            widths = _WIDTH * row_medians(np.abs(errors))[:, None] + _TINY
            weights = np.nan_to_num(1 / (1 + (errors / widths) ** 2)) / sizes**2
            headings = self.headings(places, self.points)
            pull = np.einsum("pa,pai->pi", weights * np.nan_to_num(lengths - rows), headings)
            moves = np.linalg.solve(stiffness(headings, weights), pull[..., None])[..., 0]
            places = self._moved(places, moves / unit)
        return places

    def headings(self, places: Floats, targets: Floats) -> Floats:
        """Unit vectors from each place to the targets, once the place is moved to the origin."""
        sign = np.sign(self.shape.curvatures[0])
        time, rest = places[:, None, 0], places[:, None, 1:]
        cosines = time * targets[..., 0] + sign * (rest * targets[..., 1:]).sum(axis=2)
        along = (targets[..., 0] + cosines) / np.maximum(1 + time, _TINY)
        vectors = targets[..., 1:] - rest * along[..., None]
        lengths = np.sqrt(np.einsum("pai,pai->pa", vectors, vectors))
        return np.asarray(vectors / np.maximum(lengths, 1e-300)[..., None])

    def _moved(self, places: Floats, steps: Floats) -> Floats:
        """Each place after its step, which is cut to one radius."""
        sign = np.sign(self.shape.curvatures[0])
        cosine, sine = (np.cos, np.sin) if sign > 0 else (np.cosh, np.sinh)
        length = np.linalg.norm(steps, axis=1, keepdims=True) + 1e-300
        ahead, aside = cosine(np.minimum(length, 1)), sine(np.minimum(length, 1)) * steps / length
        time, rest = places[:, :1], places[:, 1:]
        inner = sign * (rest * aside).sum(axis=1, keepdims=True)
        rest = aside + rest * (ahead - inner / np.maximum(1 + time, _TINY))
        if sign < 0:
            return np.hstack([np.sqrt(1 + (rest**2).sum(axis=1, keepdims=True)), rest])
        moved = np.hstack([time * ahead - inner, rest])
        return np.asarray(moved / np.linalg.norm(moved, axis=1, keepdims=True))


def stiffness(headings: Floats, weights: Floats) -> Floats:
    """Each point's Gauss-Newton matrix, made just invertible."""
    matrices = (headings * weights[..., None]).swapaxes(1, 2) @ headings
    ridge = 1e-9 * weights.sum(axis=1) + 1e-100
    return np.asarray(matrices + ridge[:, None, None] * np.eye(headings.shape[2]))


def row_medians(values: Floats) -> Floats:
    """The median of each row's known values, and infinity where it has none."""
    counts = np.count_nonzero(~np.isnan(values), axis=1)
    middle = np.sort(values, axis=1)[np.arange(len(values)), counts // 2 % values.shape[1]]
    return np.where(counts > 0, middle, np.inf)
