"""The distances between points, under any metric."""

import math
from collections.abc import Callable

import numpy as np

from geomlens.core.arrays import Floats, Offsets
from geomlens.core.data import Points
from geomlens.core.errors import InputError
from geomlens.core.options import reading_option
from geomlens.distances.compositions import COMPOSITIONS
from geomlens.runtime.run import blocks

#: The metric of points that are latitude and longitude in degrees. It gives kilometers.
GREAT_CIRCLE = "great-circle"
_EARTH_RADIUS = 6371.0088
# The square of a larger coordinate overflows.
_LARGEST = 1e150
# Proportional rows give unit vectors that rounding leaves up to this far apart.
_ROUNDING_CHORD = 1e-14
# Measuring this many coordinates takes as long as a call to SciPy does.
_ENTRIES_PER_CALL = 20_000


def _on_globe(points: Points) -> Floats:
    latitude, longitude = np.radians(points.coordinates).T
    ring = np.cos(latitude)
    return np.column_stack([ring * np.cos(longitude), ring * np.sin(longitude), np.sin(latitude)])


def _arcs(chords: Floats) -> Floats:
    return 2 * _EARTH_RADIUS * np.arcsin(np.minimum(chords / 2, 1.0))


def _unit_vectors(rows: Floats) -> Floats:
    with np.errstate(invalid="ignore"):
        # Scaled first, so that no square overflows or vanishes.
        scaled: Floats = rows / np.maximum(rows.max(axis=1), -rows.min(axis=1))[:, None]
        scaled /= np.sqrt(np.einsum("ij,ij->i", scaled, scaled))[:, None]
        return scaled


def _standardized(points: Points) -> Floats:
    # This leaves a constant row at exactly zero, where its mean could leave rounding errors.
    rows = points.coordinates - points.coordinates[:, :1]
    rows -= rows.mean(axis=1, keepdims=True)
    return _unit_vectors(rows)


def _half_squares(chords: Floats) -> Floats:
    chords[chords < _ROUNDING_CHORD] = 0.0
    chords *= chords
    chords /= 2
    return chords


# Metrics that grow with the Euclidean distance between some vectors: how to make those vectors,
# and how to turn their distances into the metric's.
_EUCLIDEAN: dict[str, tuple[Callable[[Points], Floats], Callable[[Floats], Floats]]] = {
    "euclidean": (lambda points: points.coordinates, np.asarray),
    "sqeuclidean": (lambda points: points.coordinates, np.square),
    "cosine": (lambda points: _unit_vectors(points.coordinates), _half_squares),
    "correlation": (_standardized, _half_squares),
    GREAT_CIRCLE: (_on_globe, _arcs),
    **{name: (vectors, np.asarray) for name, vectors in COMPOSITIONS.items()},
}


# SciPy's metrics for yes and no, with their other names. On counts, their formulas mean nothing.
_OF_PRESENCE = {
    *("dice", "jaccard", "jacc", "ja", "j", "rogerstanimoto", "russellrao", "sokalsneath"),
    *("sokalmichener", "kulczynski1", "yule"),
}


def scipy_name(metric: str) -> str:
    """SciPy's name for a metric that scikit-learn calls otherwise."""
    return {"manhattan": "cityblock", "l1": "cityblock", "l2": "euclidean"}.get(metric, metric)


def is_euclidean(metric: str) -> bool:
    """Whether `Measure` turns this metric into Euclidean distances."""
    return metric in _EUCLIDEAN


class Measure:
    """Points as `vectors` under SciPy's `metric`, whose distances `lengths` turns into theirs."""

    def __init__(self, points: Points) -> None:
        vectors, self.lengths = _EUCLIDEAN.get(points.metric, _EUCLIDEAN["euclidean"])
        self.vectors = np.ascontiguousarray(vectors(points), np.float64)
        if points.metric.lower() in _OF_PRESENCE:
            self.vectors = (self.vectors != 0).astype(np.float64)
        self.metric = "euclidean" if is_euclidean(points.metric) else points.metric
        self._points = points
        extents = np.maximum(self.vectors.max(axis=1), -self.vectors.min(axis=1))
        if is_euclidean(points.metric) and not (sound := extents < _LARGEST).all():
            raise self._undefined(faulty := int(sound.argmin()), int(faulty == 0))

    def __len__(self) -> int:
        return len(self.vectors)

    def between(self, first: Offsets, second: Offsets) -> Floats:
        """The distances between these vectors."""
        # Only points need scipy.spatial, which is slow to load.
        from scipy.spatial.distance import cdist

        found: Floats = cdist(self.vectors[first], self.vectors[second], self.metric)  # type: ignore[call-overload]
        if not np.isfinite(found).all():
            row, column = np.argwhere(~np.isfinite(found))[0]
            raise self._undefined(first[row], second[column])
        return np.maximum(found, 0.0, out=found)

    def paired(self, first: Offsets, second: Offsets) -> Floats:
        """The distance from each of the `first` vectors to its partner."""
        if self.metric == "euclidean":
            parts = blocks(len(first), _ENTRIES_PER_CALL // self.vectors.shape[1] + 1)
            gaps = (self.vectors[first[at]] - self.vectors[second[at]] for at in parts)
            return np.concatenate([np.linalg.norm(gap, axis=1) for gap in gaps])
        # SciPy measures only whole tables, so these are small, and their diagonals are taken.
        size = max(math.isqrt(_ENTRIES_PER_CALL // self.vectors.shape[1]), 1)
        parts = blocks(len(first), size)
        return np.concatenate([self.between(first[at], second[at]).diagonal() for at in parts])

    def _undefined(self, first: int, second: int) -> InputError:
        names = self._points.names
        return InputError(
            f"The {self._points.metric} distance between {names[first]} and {names[second]} is "
            f"undefined. Remove the point, or change {reading_option('metric')}."
        )
