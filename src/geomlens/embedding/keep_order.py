"""Fits that keep only the order of the distances, which is non-metric scaling."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import scipy

from geomlens.core.arrays import Floats, Indices
from geomlens.core.data import entries_of
from geomlens.core.errors import warned
from geomlens.core.options import option
from geomlens.distances.basis import Basis
from geomlens.distances.view import DistanceView
from geomlens.embedding.pivots import extend
from geomlens.fitting.anneal import Cooling, anneal
from geomlens.fitting.choice import choose_layout
from geomlens.fitting.landmarks import Landmarks
from geomlens.fitting.losses.order import Order
from geomlens.fitting.refine import Bounds
from geomlens.fitting.search import polish
from geomlens.runtime.run import Run
from geomlens.spaces.layouts import Layout, Shape, pair_distances, rescaled
from geomlens.spaces.spaces import HYPERBOLIC, Request, Space

#: Every pair of up to 2,048 points is fitted and measured.
ORDER_ENTRIES = 2**22
# Sorting the pairs cannot be stopped, so no more are taken than the time that is left can sort.
_SECONDS_PER_ENTRY = 1e-6
#: An order does not show how wide the data is. Here three mean distances span 24 radii.
LOWEST_FOR_ORDER = -64.0
# Stress has many local minima where points are few, and restarts then cost little.
_MOST_RESTARTS, _RESTARTS_TIMES_POINTS = 8, 1000
# An order leaves the points some play, so spaces are compared by their stress plus this.
_PLAY = 0.005
_KNOTS, _MOST_SHUFFLED = 200, 100
# Noise gets at least this share of the stress that one fit to other noise has.
_NEAR_NOISE = 0.7


@dataclass(frozen=True, eq=False)
class _Ranked(Landmarks):
    """Landmarks that are judged by their stress. Their distances serve only to make starts."""

    formula: int = 1

    @cached_property
    def loss(self) -> Order:
        given = np.where(self.known, self.distances, np.nan)
        return Order.of_rows(np.arange(len(self), dtype=np.int32), given, self.formula)

    def distortion(self, layout: Layout) -> float:
        return self.loss.stress(self.loss.lengths(layout)) + _PLAY

    def polished(self, start: Layout, bounds: Bounds, run: Run, steps: int, rounds: int) -> Layout:
        return self.loss.minimized(start, bounds, run, steps * rounds, 1e-2)


@dataclass(frozen=True, eq=False)
class _MappedView(DistanceView):
    """The distances that the dissimilarities of another view stand for."""

    given: DistanceView
    curve: pd.DataFrame

    @property
    def basis(self) -> Basis:
        return "direct"

    def known_rows(self, sources: Indices, run: Run) -> Floats:
        return as_distances(self.given.known_rows(sources, run), self.curve)


def _formula(*spaces: Space) -> int:
    return 2 if any(each.sign == HYPERBOLIC for space in spaces for each in space) else 1


def _ranked(landmarks: Landmarks, *spaces: Space) -> _Ranked:
    _, levels, counts = np.unique(landmarks.distances, return_inverse=True, return_counts=True)
    # In a plane, the share of pairs within a distance grows about as its square.
    distances = np.sqrt(np.cumsum(counts) - counts / 2)[levels] * (landmarks.distances > 0)
    distances *= len(distances) * (len(distances) - 1) / (distances.sum() or 1)
    return _Ranked(landmarks.nodes, distances, landmarks.known, 1.0, None, _formula(*spaces))


def _restarted(
    ranked: _Ranked, layout: Layout, most: int, rng: np.random.Generator, run: Run
) -> Layout:
    layouts = [layout]
    for _ in range(min(most, _RESTARTS_TIMES_POINTS // len(ranked))):
        start = anneal(layout, ranked.targets, Cooling(500), rng, run)
        layouts.append(polish(ranked, start, LOWEST_FOR_ORDER, run, steps=30))
    return min(layouts, key=ranked.distortion)


def choose_by_order(
    landmarks: Landmarks, request: Request, rng: np.random.Generator, run: Run
) -> tuple[Layout, pd.DataFrame]:
    """As `choose_layout`, by stress."""
    ranked = _ranked(landmarks, *request.spaces(2))
    layout, table = choose_layout(ranked, request, LOWEST_FOR_ORDER, rng, run)
    table["stress" if ranked.formula == 1 else "stress_2"] = table.pop("distortion") - _PLAY
    ranked = replace(ranked, formula=_formula(layout.space))
    return _restarted(ranked, layout, _MOST_RESTARTS, rng, run), table


def fit_order(
    view: DistanceView, landmarks: Landmarks, layout: Layout, rng: np.random.Generator, run: Run
) -> tuple[Layout, list[str]]:
    """From the landmarks' layout to everyone's, at the same curvatures, with notes."""
    if len(landmarks) == len(view):
        layout, notes = (
            Layout(layout.normal[np.argsort(landmarks.nodes)], layout.shape),
            list[str](),
        )
    else:
        loss = Order.of_rows(np.arange(len(landmarks), dtype=np.int32), landmarks.distances)
        curve = pd.DataFrame(np.column_stack(loss.curve(loss.lengths(layout), _KNOTS)))
        mapped = _MappedView(view.data, view.paths, (), (), view, curve * landmarks.scale)
        with run.share_of_time(0.5):
            layout, _, notes = extend(mapped, landmarks, layout, "distances", None, rng, run)
    sources = _sources(view, rng, run)
    # A few points' pairs would place the others less well than they are.
    if len(sources) >= len(landmarks) and not run.expired:
        with run.task(f"Keeping the order in {layout.name}"):
            formula, held = _formula(layout.space), [(k, k) for k in layout.shape.curvatures]
            loss = Order.of_rows(*_with_rows(view, sources, run), formula)
            if not run.expired:
                layout = loss.minimized(layout, held, run, 200, 1e-3)
    return layout, notes


def _sources(view: DistanceView, rng: np.random.Generator, run: Run) -> Indices:
    """Random points whose rows hold about `ORDER_ENTRIES` known entries, or fewer in a hurry."""
    per_row = len(view) * (np.isfinite(entries_of(view.data)).mean() if view.has_gaps else 1)
    wanted = min(max(int(ORDER_ENTRIES / per_row), 1), len(view))
    wanted = max(int(wanted * run.affords(_SECONDS_PER_ENTRY * wanted * per_row)), 1)
    return rng.permutation(len(view))[:wanted].astype(np.int32)


def _with_rows(view: DistanceView, sources: Indices, run: Run) -> tuple[Indices, Floats]:
    """As many of these points as there is time to measure, and their rows."""
    rows = view.timely_known_rows(sources, run)
    return sources[: len(rows)], rows


def as_distances(given: Floats, disparities: pd.DataFrame) -> Floats:
    """The embedded distances that these stand for: on the curve, or beyond it in proportion."""
    knots, fitted = disparities.to_numpy().T
    nearest = given.clip(knots[0], knots[-1])
    growth = np.divide(given, nearest, out=np.ones_like(given), where=nearest > 0)
    return np.asarray(np.interp(given, knots, fitted) * growth)


def measure_order(
    view: DistanceView, points: Floats, shape: Shape, rng: np.random.Generator, run: Run
) -> tuple[dict[str, Any], list[str]]:
    """The fields of an `Embedding` that belong to an order, and notes."""
    sources, rows = _with_rows(view, _sources(view, rng, run), run)
    loss = Order.of_rows(sources, rows)
    lengths, notes = pair_distances(points, shape, loss.first, loss.second), []
    if len(sources) < len(view):
        notes.append(f"The stress is that of the pairs of {len(sources):,} random points.")
    size = min(len(view), _MOST_SHUFFLED)
    values = rng.permutation(loss.given)[: len(lengths) * size // len(sources)]
    unit_shape = rescaled(points[:1], shape, 1 / lengths.mean())[1]
    stress, shuffled = loss.stress(lengths), _stress_of_noise(values, size, unit_shape, rng)
    if stress + _PLAY > _NEAR_NOISE * shuffled:
        notes.append(warned("Shuffled values fit nearly as well, so the layout shows little."))
    elif ((lengths < 0.02 * lengths.mean()) & (loss.given > 0)).mean() > 0.05:
        notes.append(
            warned(
                "Groups lie so far apart that each has shrunk to a dot, which keeps any order. "
                f"Embed each group alone, or give {option('preserve', 'distances')}."
            )
        )
    curve = pd.DataFrame(dict(zip(("given", "embedded"), loss.curve(lengths, _KNOTS), strict=True)))
    return {"stress": stress, "shuffled_stress": shuffled, "disparities": curve}, notes


def _stress_of_noise(values: Floats, size: int, shape: Shape, rng: np.random.Generator) -> float:
    """The stress of a fit to so many points, with these values on random pairs."""
    values = rng.permutation(np.append(values, [np.nan] * size**2)[: size * (size - 1) // 2])
    known = scipy.spatial.distance.squareform(~np.isnan(values))
    matrix = scipy.spatial.distance.squareform(np.nan_to_num(values, nan=float(np.nanmean(values))))
    ranked = _ranked(Landmarks(np.arange(size, dtype=np.int32), matrix, known, 1.0), shape.space)
    start = Layout(rng.normal(scale=0.3, size=(size, sum(shape.dims))), shape)
    # A fit that was cut short would flatter the real one.
    layout = _restarted(ranked, start, 2, rng, Run(threads=1))
    return replace(ranked, formula=1).distortion(layout) - _PLAY
