"""Choosing the space and placing the points, for one component or for a few large ones."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.linalg import block_diag

from geomlens.core.arrays import Floats, Indices, Offsets
from geomlens.core.data import Data, Distances, entries_of
from geomlens.distances.view import DistanceView, view_distances
from geomlens.embedding.fit_distances import fit_distances, fit_in_shape
from geomlens.embedding.packing import each_centered, with_room
from geomlens.fitting.descent import Table
from geomlens.fitting.landmarks import Landmarks, draw_landmarks
from geomlens.outliers.view import trusted_view
from geomlens.runtime.run import Run
from geomlens.spaces.layouts import Shape, centered, model_rows, rescaled, to_model
from geomlens.spaces.spaces import Request, read_request, space_name

_SAMPLE = 400
# A space is flattened to make room while the distortion grows by less than this factor.
_ROOM_FACTOR = 1.15


class Goal(NamedTuple):
    """What a fit is asked for. `weights` has a row for each point, if pairs count differently."""

    request: Request
    preserve: str = "distances"
    weights: Table | None = None

    def view_of(self, data: Data, run: Run) -> DistanceView:
        """An order need not be that of a metric, so there no entry counts as wrong."""
        return view_distances(data, run) if self.preserve == "order" else trusted_view(data, run)

    def among(self, nodes: Offsets) -> "Goal":
        if self.weights is None:
            return self
        return self._replace(weights=self.weights[np.ix_(nodes, nodes)])


class Placement(NamedTuple):
    """Model coordinates and their shape in the input's unit, and how those were chosen."""

    points: Floats
    shape: Shape
    mean_distance: float
    candidates: pd.DataFrame
    notes: list[str]


@dataclass(frozen=True, eq=False)
class _SharedView(DistanceView):
    """A matrix of several components. A fit starts as if they were glued at their centers."""

    def rows(self, sources: Indices, run: Run) -> Floats:
        matrix = entries_of(self.data)
        apart = np.isnan(matrix)
        centers = np.where(apart, np.inf, np.nanmean(matrix, axis=1)).argmin(axis=1)
        radii = matrix[np.arange(len(matrix)), centers]
        return np.where(apart, radii[:, None] + radii, matrix)[sources]


def shared_view(matrix: Floats) -> DistanceView:
    return _SharedView(Distances(names=tuple(range(len(matrix))), matrix=matrix), None, (), ())


def fit_connected(view: DistanceView, goal: Goal, rng: np.random.Generator, run: Run) -> Placement:
    fit = fit_distances(view, goal.request, goal.preserve, goal.weights, rng, run)
    points = centered(to_model(fit.layout), fit.layout.shape)
    points, shape = rescaled(points, fit.layout.shape, fit.scale)
    return Placement(points, shape, fit.mean_distance, fit.candidates, fit.notes)


def fit_large(
    views: list[DistanceView], goal: Goal, gap: float, rng: np.random.Generator, run: Run
) -> Placement:
    """Choose the space on a sample of each component, and then fit each around its sample."""
    starts = np.cumsum([0, *map(len, views)])
    counts = _SAMPLE * np.diff(starts) // starts[-1]
    samples = [draw_landmarks(*each, rng, run) for each in zip(views, counts.tolist(), strict=True)]
    labels = np.arange(len(views)).repeat([*map(len, samples)])
    drawn = starts[labels] + np.concatenate([each.nodes for each in samples])
    samples = [
        replace(each, weights=goal.among(drawn[labels == at]).weights)
        for at, each in enumerate(samples)
    ]
    with run.share_of_time(0.5):
        chosen = _fit_samples(samples, labels, goal.among(drawn), gap, rng, run)
    fitted = []
    for at, view in enumerate(views):
        weights = goal.among(np.arange(starts[at], starts[at + 1])).weights
        start = samples[at], chosen.points[labels == at]
        with run.share_of_time(len(view) / (starts[-1] - starts[at])):
            fitted.append(fit_in_shape(view, chosen.shape, goal.preserve, weights, rng, run, start))
    return chosen._replace(points=np.concatenate(fitted))


def _fit_samples(
    samples: list[Landmarks],
    labels: Offsets,
    goal: Goal,
    gap: float,
    rng: np.random.Generator,
    run: Run,
) -> Placement:
    """The best fit, or a flatter one with room for the components if that costs little."""
    known = block_diag(*(each.known | np.eye(len(each), dtype=np.bool_) for each in samples))
    matrix = np.where(known, block_diag(*(each.distances * each.scale for each in samples)), np.nan)
    views = [shared_view(each.distances * each.scale) for each in samples]

    def refitted(fit: Placement, shape: Shape) -> Placement:
        points = []
        for at, view in enumerate(views):
            sample = replace(samples[at], nodes=np.arange(len(view), dtype=np.int32))
            start = sample, fit.points[labels == at]
            points.append(fit_in_shape(view, shape, "distances", None, rng, run, start))
        return fit._replace(points=np.concatenate(points), shape=shape)

    def distortion(fit: Placement) -> float:
        ratios = model_rows(fit.points, fit.points, fit.shape)[matrix > 0] / matrix[matrix > 0]
        return float(np.abs(ratios - 1).mean())

    best = fit_connected(shared_view(matrix), goal._replace(preserve="distances"), rng, run)
    best = best._replace(points=each_centered(best.points, best.shape, labels))
    if min(best.shape.curvatures) < 0:
        # Far out in hyperbolic space descent crawls, so a joint fit ends too flat.
        named = Goal(read_request(space_name(best.shape.space), None))
        alone = [fit_connected(view, named, rng, run) for view in views]
        flattest = max(alone, key=lambda fit: min(fit.shape.curvatures))
        points = np.concatenate([fit.points for fit in alone])
        rival = refitted(best._replace(points=points, notes=flattest.notes), flattest.shape)
        best = min(best, rival, key=distortion)
    if (shape := with_room(best.points, best.shape, labels, gap)) == best.shape:
        return best
    note = "The space was made flatter, so that it has room for the components side by side."
    roomy = refitted(best._replace(notes=[note]), shape)
    return roomy if distortion(roomy) <= _ROOM_FACTOR * distortion(best) else best
