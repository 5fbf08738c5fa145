"""Fitting the landmarks in given spaces, each with its curvatures."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial

import numpy as np

from geomlens.fitting.anneal import Cooling, anneal
from geomlens.fitting.landmarks import Landmarks
from geomlens.fitting.spectral import spectral_layout, spectral_restart
from geomlens.runtime.run import Run
from geomlens.spaces.layouts import Layout, shape_of
from geomlens.spaces.spaces import FLAT, HYPERBOLIC, SPHERICAL, Space

# Curvatures here are those of distances with a mean of 1. A whole sphere then has 2.47.
_TRIED = {
    FLAT: (0.0,) * 6,
    SPHERICAL: (0.03, 0.3, 1.0, 1.8, 2.5),
    HYPERBOLIC: (-0.1, -1.0, -4.0, -12.0, -40.0, -150.0),
}
STARTS = 6
LEAST_CURVATURE = 1e-4
MOST_CURVATURE = 10.0
# A sphere that is one factor among others can be much smaller than the data.
_MOST_FACTOR_CURVATURE = 1000.0
#: Errors below this share of a distance are rounding, and no reason to prefer a curved space.
NEGLIGIBLE = 1e-5
# What a curved factor, and a product, must gain over a simpler space.
_CURVED_TIE, _PRODUCT_TIE = 0.97, 0.9
# Fits of products converge more slowly, so they cannot be told apart below this distortion.
SETTLED = 2e-4
_UPDATES = 6000


def penalized(distortion: float, space: Space) -> float:
    """A distortion, raised so that the simpler space wins a near tie."""
    curved = sum(factor.sign != 0 for factor in space)
    if len(space) == 1:
        return max(distortion, NEGLIGIBLE) / _CURVED_TIE**curved
    return max(distortion, SETTLED) / _CURVED_TIE**curved / _PRODUCT_TIE


def curvature_bounds(space: Space, lowest: float) -> list[tuple[float, float]]:
    """The curvatures that each factor may take, none of them below `lowest`."""
    bounds = {
        FLAT: (0.0, 0.0),
        SPHERICAL: (LEAST_CURVATURE, MOST_CURVATURE if len(space) == 1 else _MOST_FACTOR_CURVATURE),
        HYPERBOLIC: (lowest, max(lowest, -LEAST_CURVATURE)),
    }
    return [bounds[factor.sign] for factor in space]


def closed_curvature(landmarks: Landmarks) -> float:
    """The curvature of the sphere on which the farthest landmarks are opposite each other."""
    return float(np.pi / landmarks.distances.max(initial=1.0)) ** 2


def spectral_starts(landmarks: Landmarks, space: Space, lowest: float, run: Run) -> list[Layout]:
    """`STARTS` layouts in a space of one factor, at curvatures across its range."""
    ((sign, dim, _),), (bounds,) = space, curvature_bounds(space, lowest)
    closed = (closed_curvature(landmarks),) if sign == SPHERICAL else ()
    tried = np.clip([*_TRIED[sign], *closed], *bounds).tolist()
    distinct = list(dict.fromkeys(tried))
    made = run.map(lambda each: spectral_layout(landmarks.distances, dim, each), distinct)
    starts = (made[distinct.index(curvature)] for curvature in tried)
    return [start._replace(shape=shape_of(space, start.shape.curvatures)) for start in starts]


def best_layouts(
    landmarks: Landmarks,
    spaces: Sequence[Space],
    lowest: float,
    rng: np.random.Generator,
    run: Run,
    given: Mapping[Space, list[Layout]] | None = None,
) -> list[Layout]:
    """The layout of least distortion that equal effort finds in each space.

    A product needs its starts `given`.
    """

    def best(layouts: Iterable[Layout], space: Space) -> Layout:
        return min((each for each in layouts if each.space == space), key=landmarks.distortion)

    first = [
        start
        for space in spaces
        for start in (given or {}).get(space) or spectral_starts(landmarks, space, lowest, run)
    ]
    tasks = list(zip(first, rng.spawn(len(first)), strict=True))
    annealed = run.spread(_annealed, landmarks, tasks, "Searching for the curvature")
    # Annealing escapes bad starts, but it can also tangle a start that was nearly exact.
    starts = [best(layouts, space) for space in spaces for layouts in (first, annealed)]
    finished = run.spread(partial(_finished, lowest), landmarks, starts, "Fitting the curvature")
    leaders = [best(finished, space) for space in spaces]
    return run.spread(partial(_retried, lowest), landmarks, leaders)


def _annealed(landmarks: Landmarks, task: tuple[Layout, np.random.Generator], run: Run) -> Layout:
    return anneal(task[0], landmarks.targets, Cooling(_UPDATES), task[1], run)


def _finished(lowest: float, landmarks: Landmarks, start: Layout, run: Run) -> Layout:
    return polish(landmarks, start, lowest, run, steps=60)


def _retried(lowest: float, landmarks: Landmarks, layout: Layout, run: Run) -> Layout:
    if len(layout.space) > 1 or layout.curvature == 0 or run.expired:
        return layout
    restart = spectral_restart(landmarks.distances, layout)
    promising = landmarks.distortion(restart) < 3 * landmarks.distortion(layout)
    if not promising or restart.curvature < lowest:
        return layout
    return min(layout, _finished(lowest, landmarks, restart, run), key=landmarks.distortion)


def polish(
    landmarks: Landmarks, start: Layout, lowest: float, run: Run, *, steps: int, rounds: int = 3
) -> Layout:
    """`Landmarks.polished`, with each curvature free down to `lowest`."""
    return landmarks.polished(start, curvature_bounds(start.space, lowest), run, steps, rounds)
