"""Choosing one space for a few large components, and placing their points."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import block_diag

from geomlens.core.arrays import Floats, Indices, Offsets
from geomlens.core.data import Distances, entries_of
from geomlens.distances.view import DistanceView
from geomlens.embedding.fit_distances import Goal, Placement, fit_connected, fit_in_shape
from geomlens.embedding.packing import each_centered, with_room
from geomlens.fitting.landmarks import Landmarks, draw_landmarks
from geomlens.runtime.run import Run
from geomlens.spaces.layouts import Shape, model_rows
from geomlens.spaces.spaces import read_request, space_name

_SAMPLE = 400
# A space is flattened to make room while the distortion grows by less than this factor.
_ROOM_FACTOR = 1.15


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
        own = goal.among(np.arange(starts[at], starts[at + 1]))
        start = samples[at], chosen.points[labels == at]
        with run.share_of_time(len(view) / (starts[-1] - starts[at])):
            fitted.append(fit_in_shape(view, chosen.shape, own, rng, run, start))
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
            points.append(fit_in_shape(view, shape, Goal(goal.request), rng, run, start))
        return fit._replace(points=np.concatenate(points), shape=shape)

    def distortion(fit: Placement) -> float:
        ratios = model_rows(fit.points, fit.points, fit.shape)[matrix > 0] / matrix[matrix > 0]
        return float(np.abs(ratios - 1).mean())

    if goal.preserve == "order":
        return fit_connected(shared_view(matrix), goal, rng, run)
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
