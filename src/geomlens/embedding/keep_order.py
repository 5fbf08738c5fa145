"""Fits that keep only the order of the distances, which is non-metric scaling."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from geomlens.core.arrays import Floats, Indices
from geomlens.core.errors import warned
from geomlens.core.options import option
from geomlens.distances.view import DistanceView
from geomlens.fitting.anneal import Cooling, anneal
from geomlens.fitting.choice import choose_layout
from geomlens.fitting.landmarks import Landmarks
from geomlens.fitting.losses.order import Order
from geomlens.fitting.place import listed_rows, place
from geomlens.fitting.refine import Bounds
from geomlens.fitting.search import polish
from geomlens.runtime.run import Run, row_blocks
from geomlens.spaces.layouts import Layout, Shape, from_model, pair_distances, to_model
from geomlens.spaces.spaces import HYPERBOLIC, Request, Space

#: Every pair of up to 2,048 points is fitted and measured.
ORDER_ENTRIES = 2**22
#: An order does not show how wide the data is, so it is taken as this many mean distances.
ORDER_DIAMETER = 3.0
# Stress has many local minima where points are few, and restarts then cost little.
_MOST_RESTARTS, _RESTARTS_TIMES_POINTS = 8, 1000
# An order leaves the points some play, so spaces are compared by their stress plus this.
_PLAY = 0.005
_KNOTS = 200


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

    def polished(
        self, start: Layout, bounds: Bounds, run: Run, steps: int, smoothings: tuple[float, ...]
    ) -> Layout:
        return self.loss.minimized(start, bounds, run, steps * len(smoothings), 1e-2)


def _formula(*spaces: Space) -> int:
    return 2 if any(each.sign == HYPERBOLIC for space in spaces for each in space) else 1


def choose_by_order(
    landmarks: Landmarks, request: Request, lowest: float, rng: np.random.Generator, run: Run
) -> tuple[Layout, pd.DataFrame]:
    """As `choose_layout`, by stress."""
    _, levels, counts = np.unique(landmarks.distances, return_inverse=True, return_counts=True)
    # In a plane, the share of pairs within a distance grows about as its square.
    distances = np.sqrt(np.cumsum(counts) - counts / 2)[levels] * (landmarks.distances > 0)
    distances *= len(distances) * (len(distances) - 1) / distances.sum()
    formula = _formula(*request.spaces(2))
    ranked = _Ranked(landmarks.nodes, distances, landmarks.known, landmarks.scale, None, formula)
    layout, table = choose_layout(ranked, request, lowest, rng, run)
    ranked = replace(ranked, formula=_formula(layout.space))
    layouts = [layout]
    for _ in range(min(_MOST_RESTARTS, _RESTARTS_TIMES_POINTS // len(ranked))):
        start = anneal(layout, ranked.targets, Cooling(500), rng, run)
        layouts.append(polish(ranked, start, lowest, run, steps=30))
    table["stress" if formula == 1 else "stress_2"] = table.pop("distortion") - _PLAY
    return min(layouts, key=ranked.distortion), table


def fit_order(
    view: DistanceView, landmarks: Landmarks, layout: Layout, rng: np.random.Generator, run: Run
) -> tuple[Layout, list[str]]:
    """From the landmarks' layout to everyone's, at the same curvatures, with notes."""
    size, shape, notes = len(view), layout.shape, list[str]()
    others = np.setdiff1d(np.arange(size, dtype=np.int32), landmarks.nodes)
    normal = np.empty((size, layout.dim))
    normal[landmarks.nodes] = layout.normal
    if len(others):
        normal[others] = _placed(view, landmarks, layout, others, rng, run)
    layout = Layout(normal, shape)
    sources = np.append(landmarks.nodes, rng.permutation(others))[: _row_count(view)]
    if len(sources) < size:
        count = max(len(sources), len(landmarks))
        notes.append(f"Each point was placed by its distances to {count:,} random points.")
    if len(sources) >= len(landmarks) and not run.expired:
        with run.task(f"Keeping the order in {layout.name}"):
            loss = Order.of_rows(sources, view.known_rows(sources, run), _formula(shape.space))
            bounds = [(each, each) for each in shape.curvatures]
            layout = loss.minimized(layout, bounds, run, 200, 1e-3)
    return layout, notes


def _row_count(view: DistanceView) -> int:
    # With unknown entries, a point may have no distance to any of a sample.
    return len(view) if view.has_gaps else max(ORDER_ENTRIES // len(view), 1)


def _placed(
    view: DistanceView,
    landmarks: Landmarks,
    layout: Layout,
    others: Indices,
    rng: np.random.Generator,
    run: Run,
) -> Floats:
    """Place the others by the distances that the landmarks' disparities give them."""
    loss = Order.of_rows(np.arange(len(landmarks), dtype=np.int32), landmarks.distances)
    given, fitted = loss.curve(loss.lengths(layout), _KNOTS)
    table = np.empty((len(others), len(landmarks)), np.float32)
    for part in row_blocks(len(landmarks), len(view)):
        rows = view.rows(landmarks.nodes[part], run)[:, others]
        table[:, part] = np.interp(rows.T / landmarks.scale, given, fitted)
    anchors, points = to_model(layout), []
    with run.task("Placing the other points") as update:
        for part in row_blocks(*table.shape):
            listed, steps = listed_rows(table[part], table[part]), 32 if run.expired else 2048
            points.append(
                place(anchors, layout.shape, listed, rng, run, None, (1.0,), steps=steps)[0]
            )
            update(part.stop / len(others))
    return from_model(np.vstack(points), layout.shape).normal


def as_distances(given: Floats, disparities: pd.DataFrame) -> Floats:
    """The embedded distances that these stand for: on the curve, or beyond it in proportion."""
    knots, fitted = disparities.to_numpy().T
    nearest = given.clip(knots[0], knots[-1])
    growth = np.divide(given, nearest, out=np.ones_like(given), where=nearest > 0)
    return np.asarray(np.interp(given, knots, fitted) * growth)


def measure_order(
    view: DistanceView, points: Floats, shape: Shape, rng: np.random.Generator, run: Run
) -> tuple[float, pd.DataFrame, list[str]]:
    """The stress by formula 1, the curve of the Shepard plot, and notes."""
    sources = rng.permutation(len(view))[: _row_count(view)].astype(np.int32)
    loss = Order.of_rows(sources, view.known_rows(sources, run))
    lengths, notes = pair_distances(points, shape, loss.first, loss.second), []
    if len(sources) < len(view):
        notes.append(f"The stress is that of the pairs of {len(sources):,} random points.")
    stress, (given, fitted) = loss.stress(lengths), loss.curve(lengths, _KNOTS)
    if _formula(shape.space) == 2:
        second = stress * np.sqrt(np.mean(lengths**2) / (lengths.var() or 1))
        notes.append(
            "In hyperbolic space even noise gets a low stress, since all distances are more alike. "
            f"By formula 2 it is {second:.3f}, on a scale from 0 to 1 that holds in every space."
        )
    merged = (lengths < 0.02 * lengths.mean()) & (loss.given > 0)
    if merged.mean() > 0.05 or len(given) < 2 or len(lengths) < 2 * len(view) * sum(shape.dims):
        notes.append(
            warned(
                "The order says too little to fix the points, so a low stress means nothing here: "
                "there are few pairs, or groups so far apart that each can shrink to a dot. Embed "
                f"each group alone, or give {option('preserve', 'distances')}."
            )
        )
    return stress, pd.DataFrame({"given": given, "embedded": fitted}), notes
