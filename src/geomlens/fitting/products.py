"""Quick fits of a few landmarks, which find the products worth a full fit and their starts.

A product has no spectral layout, and many local minima: which axes of the data go to which factor,
and how large each sphere is. So its starts are many and random.
"""

import math
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from geomlens.core.arrays import Floats
from geomlens.fitting.anneal import Cooling, anneal
from geomlens.fitting.landmarks import Landmarks
from geomlens.fitting.search import STARTS, curvature_bounds, penalized, polish
from geomlens.fitting.spectral import spectral_layout
from geomlens.runtime.run import Run
from geomlens.spaces.layouts import (
    Layout,
    Shape,
    directions,
    from_model,
    layout_distances,
    shape_of,
)
from geomlens.spaces.spaces import FLAT, SPHERICAL, Space

_SCOUTS, _SCOUTS_PER_DIMENSION, _PAIRS_PER_COORDINATE = 64, 8, 6
_UPDATES, _STEPS = 1500, 40
_WHOLE_SPHERE = math.pi**2 / 4
_STRENGTHENED = (2.0, 4.0, 16.0)
# A quick fit leaves about this distortion where a full one would leave none.
_UNSETTLED = 0.003
_GAIN_PER_DIMENSION = 1.2
_REFIT_RATE = 1.0


class Heat(NamedTuple):
    """Every space that is left gets this many `starts`, and the best few are `kept`."""

    starts: int
    kept: int


def merit(distortion: float, space: Space) -> float:
    """As `penalized`, among spaces that differ in dimension too. Less is better."""
    return penalized(distortion, space) * _GAIN_PER_DIMENSION ** sum(each.dim for each in space)


def scout_products(
    landmarks: Landmarks,
    spaces: Sequence[Space],
    heats: Sequence[Heat],
    lowest: float,
    rng: np.random.Generator,
    run: Run,
) -> dict[Space, list[Layout]]:
    """The most promising of these spaces with their layouts of the scouts, both best first."""
    dim = max(sum(factor.dim for factor in space) for space in spaces)
    scouts = scouts_of(landmarks, dim)
    axes = spectral_layout(scouts.distances, dim + max(map(len, spaces)), 0.0).normal
    found: dict[Space, list[tuple[float, Layout]]] = {space: [] for space in spaces}
    left = list(spaces)
    for starts, kept in heats:
        numbers = range(1 if run.expired else starts)
        tasks = [(space, number, rng.spawn(1)[0]) for space in left for number in numbers]
        leaders = {space: found[space][0][1] for space in left if found[space]}
        attempt = partial(_attempt, axes, leaders, lowest)
        for fit in run.spread(attempt, scouts, tasks, "Trying products"):
            found[fit[1].space].append(fit)
        for space in left:
            found[space].sort(key=lambda fit: fit[0])
        left = sorted(left, key=lambda space: merit(found[space][0][0] + _UNSETTLED, space))[:kept]
    return {space: [layout for _, layout in found[space]] for space in left}


def _attempt(
    axes: Floats,
    leaders: dict[Space, Layout],
    lowest: float,
    scouts: Landmarks,
    task: tuple[Space, int, np.random.Generator],
    run: Run,
) -> tuple[float, Layout]:
    """A quick fit and its distortion. Every other start refits one factor of the space's leader."""
    space, number, rng = task
    if space in leaders and number % 2:
        start = _refit_start(leaders[space], number // 2 % len(space), scouts, lowest, rng)
        cooling = Cooling(_UPDATES, _REFIT_RATE)
    else:
        start, cooling = _random_start(axes, space, lowest, rng), Cooling(_UPDATES)
    layout = anneal(start, scouts.targets, cooling, rng, run)
    layout = polish(scouts, layout, lowest, run, steps=_STEPS, rounds=1)
    return scouts.distortion(layout), layout


def scouts_of(landmarks: Landmarks, dim: int) -> Landmarks:
    """The first landmarks, enough of them to hold a layout of this dimension."""
    known = max(float(landmarks.known.mean()), 0.05)
    count = math.ceil(max(_SCOUTS, _SCOUTS_PER_DIMENSION * dim) / known)
    return landmarks.head(count).rigid(min(_PAIRS_PER_COORDINATE * dim, count / 2))


def product_starts(
    scouted: list[Layout], landmarks: Landmarks, lowest: float, rng: np.random.Generator
) -> list[Layout]:
    """`STARTS` layouts of all landmarks, from the best scouts."""
    starts = [grown(layout, landmarks, rng) for layout in scouted[:STARTS]]
    # Quick fits tangle under strong negative curvature, and so they underrate it.
    for place, factor in enumerate(_STRENGTHENED[: len(starts) - 1], 1):
        normal, shape = starts[0]
        curvatures = shape.curvatures
        if min(curvatures) < 0:
            stronger = (max(each * factor, lowest) if each < 0 else each for each in curvatures)
            starts[-place] = Layout(normal, shape._replace(curvatures=tuple(stronger)))
    return starts


def grown(layout: Layout, landmarks: Landmarks, rng: np.random.Generator) -> Layout:
    """A layout of the first landmarks, with each other one beside the nearest of those."""
    nearest = landmarks.distances[len(layout.normal) :, : len(layout.normal)].argmin(axis=1)
    rest = layout.normal[nearest] + rng.normal(scale=0.003, size=(len(nearest), layout.dim))
    return Layout(np.concatenate([layout.normal, rest]), layout.shape)


def _random_start(axes: Floats, space: Space, lowest: float, rng: np.random.Generator) -> Layout:
    """Deal the data's main axes out to the factors, and draw each a curvature."""
    wanted = [factor.dim + (factor.sign == SPHERICAL) for factor in space]
    order = np.argsort(np.arange(sum(wanted)) + rng.normal(size=sum(wanted)))
    axes = axes[:, order]
    whole = float((axes**2).sum())
    columns, curvatures, first = [np.empty(0)] * len(space), [0.0] * len(space), 0
    bounds = curvature_bounds(space, lowest)
    for at in rng.permutation(len(space)).tolist():
        (sign, dim, _), own = space[at], axes[:, first : first + wanted[at]]
        first += wanted[at]
        share = float((own**2).sum()) / whole
        share += rng.uniform(0.1, 0.9) * (1 / len(space) - share)
        if sign == SPHERICAL:
            curvature = _WHOLE_SPHERE / share * 2 ** rng.uniform(-0.7, 0.7)
        else:
            curvature = 0.0 if sign == FLAT else -(2 ** rng.uniform(1, 6))
        curvatures[at] = float(np.clip(curvature, *bounds[at]))
        shape = Shape((dim,), (curvatures[at],))
        columns[at] = from_model(directions(own), shape).normal if sign == SPHERICAL else own
    return Layout(np.hstack(columns), shape_of(space, curvatures))


def _refit_start(
    layout: Layout, factor: int, scouts: Landmarks, lowest: float, rng: np.random.Generator
) -> Layout:
    """The layout with one factor made anew, from what the others leave of each distance."""
    dims, curvatures, _ = layout.shape
    axes = slice(sum(dims[:factor]), sum(dims[: factor + 1]))
    normal = layout.normal.copy()
    normal[:, axes] = 0.0
    others = layout_distances(Layout(normal, layout.shape))
    rest = np.sqrt(np.maximum(scouts.distances**2 - others**2, 0.0))
    typical = max(float(rest.mean()), 1e-3)
    low, high = (-1.0, 0.3) if curvatures[factor] > 0 else (-2.0, 3.0)
    curvature = (
        np.sign(curvatures[factor]) * _WHOLE_SPHERE / typical**2 * 2 ** rng.uniform(low, high)
    )
    curvature = float(np.clip(curvature, *curvature_bounds(layout.space, lowest)[factor]))
    normal[:, axes] = spectral_layout(rest, dims[factor], curvature).normal
    curvatures = (*curvatures[:factor], curvature, *curvatures[factor + 1 :])
    return Layout(normal, layout.shape._replace(curvatures=curvatures))
