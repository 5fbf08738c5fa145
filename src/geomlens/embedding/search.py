"""Choosing the space and its curvature by the distortion of the landmarks."""

from collections.abc import Iterable

import numpy as np

from geomlens.core.run import Run
from geomlens.embedding.anneal import anneal
from geomlens.embedding.landmarks import Landmarks, relax
from geomlens.embedding.spaces import FLAT, HYPERBOLIC, SPHERICAL, Layout, Space
from geomlens.embedding.spectral import spectral_layout, spectral_restart
from geomlens.embedding.stress import Stress

# Curvatures here are those of distances with a mean of 1. A whole sphere then has 2.47.
_TRIED = {
    FLAT: (0.0,) * 6,
    SPHERICAL: (0.03, 0.3, 1.0, 1.8, 2.5),
    HYPERBOLIC: (-0.1, -1.0, -4.0, -12.0, -40.0, -150.0),
}
LEAST_CURVATURE = 1e-4
MOST_CURVATURE = 10.0
#: Errors below this share of a distance are rounding, and no reason to prefer a curved space.
NEGLIGIBLE = 1e-5
_UPDATES = 1500


def curvature_bounds(sign: int, lowest: float) -> tuple[float, float]:
    """The curvatures of this sign that a fit may take, none of them below `lowest`."""
    if sign == HYPERBOLIC:
        return lowest, max(lowest, -LEAST_CURVATURE)
    return (LEAST_CURVATURE, MOST_CURVATURE) if sign == SPHERICAL else (0.0, 0.0)


def closed_curvature(landmarks: Landmarks) -> float:
    """The curvature of the sphere on which the farthest landmarks are opposite each other."""
    return float(np.pi / landmarks.distances.max(initial=1.0)) ** 2


def best_layouts(
    landmarks: Landmarks,
    spaces: tuple[Space, ...],
    lowest: float,
    rng: np.random.Generator,
    run: Run,
) -> list[Layout]:
    """The layout of least distortion that equal effort finds in each space."""
    table = np.where(landmarks.known, landmarks.distances, np.nan).astype(np.float32)

    def attempt(task: tuple[Space, float, np.random.Generator]) -> tuple[Layout, Layout]:
        space, curvature, own_rng = task
        curvature = float(np.clip(curvature, *curvature_bounds(space.sign, lowest)))
        start = spectral_layout(landmarks.distances, space.dim, curvature)
        return start, anneal(start, table, own_rng, run, updates=_UPDATES)

    def finish(start: Layout) -> Layout:
        return polish(landmarks, start, lowest, run, steps=60)

    def retry(layout: Layout) -> Layout:
        if layout.curvature == 0 or run.expired:
            return layout
        restart = spectral_restart(landmarks.distances, layout)
        promising = landmarks.distortion(restart) < 3 * landmarks.distortion(layout)
        if not promising or restart.curvature < lowest:
            return layout
        restart = polish(landmarks, restart, lowest, run, steps=60)
        return min(layout, restart, key=landmarks.distortion)

    def best(layouts: Iterable[Layout], space: Space) -> Layout:
        return min((each for each in layouts if each.space == space), key=landmarks.distortion)

    curvatures = {**_TRIED, SPHERICAL: (*_TRIED[SPHERICAL], closed_curvature(landmarks))}
    tried = [(space, curvature) for space in spaces for curvature in curvatures[space.sign]]
    tasks = [(*entry, own) for entry, own in zip(tried, rng.spawn(len(tried)), strict=True)]
    spectral, annealed = zip(*run.each("Searching for the curvature", attempt, tasks), strict=True)
    # Annealing escapes bad starts, but it can also tangle a start that was nearly exact.
    starts = [best(layouts, space) for space in spaces for layouts in (spectral, annealed)]
    finished = run.each("Fitting the curvature", finish, starts)
    return run.map(retry, [best(finished, space) for space in spaces])


def polish(landmarks: Landmarks, start: Layout, lowest: float, run: Run, *, steps: int) -> Layout:
    """Lower the distortion over positions and curvature, through ever less smoothed losses."""
    shortest = landmarks.distances[landmarks.distances > 0].min(initial=1.0)
    weights = landmarks.known / np.maximum(landmarks.distances, shortest)
    bounds = curvature_bounds(start.space.sign, lowest)
    layouts = [start]
    for smoothing in (1.0, 0.3, 0.1):
        knee = smoothing * max(landmarks.distortion(layouts[-1]), 1e-9)
        stress = Stress(landmarks.distances, weights, knee)
        layouts.append(relax(stress, layouts[-1], bounds, run, steps=steps, tolerance=1e-4)[0])
    return min(layouts, key=landmarks.distortion)
