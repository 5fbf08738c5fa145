"""Leaving the local minima of Chebyshev space, by iterated local search.

A pair that is too close pushes only along the axis on which it differs most, though it may belong
apart on another. A kick sets it apart on a random axis, and is kept if the fit then settles lower.
"""

import numpy as np

from geomlens.core.arrays import Floats
from geomlens.fitting.anneal import Cooling, anneal
from geomlens.fitting.landmarks import Landmarks
from geomlens.fitting.search import NEGLIGIBLE
from geomlens.runtime.run import Run
from geomlens.spaces.layouts import Layout, layout_distances
from geomlens.spaces.spaces import CHEBYSHEV

# Larger layouts take fewer kicks: each costs more there, and one point matters less.
_MOST_KICKS, _KICKS_TIMES_PAIRS = 500, 2_000_000
_UPDATES = 2000
# A cool descent keeps the kick, and a hot one lets the point's neighbors follow.
_LOG_RATES = np.log([0.5, 40.0])


def kicked(landmarks: Landmarks, layout: Layout, rng: np.random.Generator, run: Run) -> Layout:
    """A layout that distorts no more. One without a Chebyshev factor is returned as it is."""
    norms = np.repeat([factor.norm for factor in layout.space], layout.shape.dims)
    if not len(axes := np.flatnonzero(norms == CHEBYSHEV)):
        return layout
    size, least = len(landmarks), landmarks.distortion(layout)
    odds = _squared_shortfalls(landmarks, layout)
    for _ in range(min(_MOST_KICKS, _KICKS_TIMES_PAIRS // size**2)):
        if least < NEGLIGIBLE or not odds.any() or run.expired:
            break
        point, partner = divmod(int(rng.choice(len(odds), p=odds / odds.sum())), size)
        axis, side, moved = rng.choice(axes), rng.choice([-1, 1]), layout.normal.copy()
        moved[point, axis] = moved[partner, axis] + side * landmarks.distances[point, partner]
        cooling = Cooling(_UPDATES, float(np.exp(rng.uniform(*_LOG_RATES))))
        settled = anneal(Layout(moved, layout.shape), landmarks.targets, cooling, rng, run)
        if (distortion := landmarks.distortion(settled)) < least:
            layout, least, odds = settled, distortion, _squared_shortfalls(landmarks, settled)
    return layout


def _squared_shortfalls(landmarks: Landmarks, layout: Layout) -> Floats:
    """By how much each known pair is too close, squared, row after row."""
    shortfalls: Floats = np.maximum(landmarks.distances - layout_distances(layout), 0)
    return (landmarks.known * shortfalls**2).ravel()
