"""Fitting every point of one connected part to its distances, their order or its neighbors."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from geomlens.core.arrays import Floats, Offsets
from geomlens.core.data import Data, Distances, entries_of
from geomlens.distances.view import DistanceView, PointView, direct_if_flat_in, view_distances
from geomlens.embedding.keep_neighbors import (
    SETTLING_RATE,
    fit_neighbors,
    neighbor_graph,
    ranking_nudge,
)
from geomlens.embedding.keep_order import LOWEST_FOR_ORDER, choose_by_order, fit_order
from geomlens.embedding.maps import PivotRows
from geomlens.embedding.measuring import in_best_unit
from geomlens.embedding.pivots import LANDMARKS, extend
from geomlens.fitting.anneal import Cooling, anneal
from geomlens.fitting.choice import choose_layout
from geomlens.fitting.descent import Table
from geomlens.fitting.kicks import kicked
from geomlens.fitting.landmarks import Landmarks, draw_landmarks
from geomlens.fitting.search import LEAST_CURVATURE, polish
from geomlens.fitting.spectral import spectral_layout
from geomlens.outliers.view import trusted_view
from geomlens.ranges.straight import RangeView
from geomlens.runtime.run import Run
from geomlens.spaces.isometries import centered
from geomlens.spaces.layouts import Layout, Shape, from_model, rescaled, to_model
from geomlens.spaces.spaces import FLAT, Factor, Request
from geomlens.spaces.steps import NEAR_RADII

_MOST_POLISHED = 500
_SETTLING_UPDATES = 5000
# The center of a layout is not quite halfway across it.
_MOST_RADII_ACROSS = 2 * (NEAR_RADII - 1)
# A component that did not choose the curvature is shrunk to this width, or it would overflow.
_MOST_RADII_OF_A_PART = 30


class Goal(NamedTuple):
    """What a fit is asked for. `weights` has a row for each point, if pairs count differently."""

    request: Request
    preserve: str = "distances"
    weights: Table | None = None

    def view_of(self, data: Data, run: Run) -> DistanceView:
        """An order need not be that of a metric, so there no entry counts as wrong."""
        if self.preserve == "order":
            return view_distances(data, run)
        view = trusted_view(data, run, locating=self.preserve != "neighbors")
        dim = self.request.dim or 0
        may_be_flat = (Factor(FLAT, dim),) in self.request.spaces(dim)
        return direct_if_flat_in(view, dim) if may_be_flat else view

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


def fit_connected(view: DistanceView, goal: Goal, rng: np.random.Generator, run: Run) -> Placement:
    """Choose the space and its curvatures on the landmarks, and fit every point there."""
    request, preserve, weights = goal
    if isinstance(view, RangeView) and preserve == "distances" and weights is None:
        # No fit to the straight distances could better the positions that they come from.
        own, lengths = view.fit.positions, entries_of(view.data)
        dim = request.dim or own.shape[1]
        if dim >= own.shape[1] and (Factor(FLAT, dim),) in request.spaces(dim):
            points = np.pad(own - own.mean(axis=0), ((0, 0), (0, dim - own.shape[1])))
            table = pd.DataFrame({"space": [f"E{dim}"], "distortion": [view.distortion]})
            return Placement(points, Shape((dim,), (0.0,)), float(lengths.mean()), table, [])
    given = view
    if preserve == "neighbors" and isinstance(view, PointView) and not view.data.makeshift:
        # In many columns direct distances are all alike, and a layout held to them loses neighbors.
        view = DistanceView(view.data, view.data, (), ())
    whole = len(view) <= _MOST_POLISHED
    with run.share_of_time(1.0 if whole and preserve == "distances" else 0.3):
        landmarks = _landmarks(view, weights, rng, run)
        if preserve == "order":
            lowest = LOWEST_FOR_ORDER
            layout, candidates = choose_by_order(landmarks, request, rng, run)
        else:
            lowest = -((_MOST_RADII_ACROSS / _diameter(view, landmarks, run)) ** 2)
            layout, candidates = choose_layout(landmarks, request, lowest, rng, run)
        if len(landmarks) == len(view) and preserve in ("distances", "balanced"):
            with run.task(f"Embedding in {layout.name}"):
                layout = polish(landmarks, layout, lowest, run, steps=200)
                layout = kicked(landmarks, layout, rng, run)
    # A fit to neighbors goes on to find a curvature of its own.
    notes = [] if preserve == "neighbors" else _curvature_notes(layout, lowest)
    is_curved = preserve != "neighbors" and any(layout.shape.curvatures)
    if len(landmarks) < len(view) and (len(candidates) > 1 or is_curved):
        chosen = "curvature was fitted" if preserve != "neighbors" else "space was chosen"
        notes.append(f"The {chosen} on {len(landmarks)} random points.")
    points, shape, sampled = _completed(view, landmarks, layout, goal, rng, run)
    if preserve == "neighbors":
        points, shape, _ = in_best_unit(given, points, shape, rng, run)
    return Placement(points, shape, landmarks.scale, candidates, [*notes, *sampled])


def fit_in_shape(
    view: DistanceView,
    shape: Shape,
    goal: Goal,
    rng: np.random.Generator,
    run: Run,
    start: tuple[Landmarks, Floats] | None = None,
) -> Floats:
    """Centered model coordinates at exactly these curvatures, which are in the input's unit.

    The fit is a quick one, unless it gets landmarks and their coordinates as one more `start`.
    """
    landmarks = start[0] if start else _landmarks(view, goal.weights, rng, run)
    bends = tuple(curvature * landmarks.scale**2 for curvature in shape.curvatures)
    if not start and min(bends) < 0:
        # A fit at a weaker curvature is shrunk once its coordinates are read at the true one.
        lowest = -((_MOST_RADII_OF_A_PART / _diameter(view, landmarks, run)) ** 2)
        bends = tuple(max(bend, lowest) for bend in bends)
    spectral = spectral_layout(landmarks.distances, sum(shape.dims), 0.0 if bends[1:] else bends[0])
    layouts = [Layout(spectral.normal, shape._replace(curvatures=bends))]
    if start:
        layouts.append(from_model(*rescaled(start[1], shape, 1 / landmarks.scale)))
    cooling = Cooling(_SETTLING_UPDATES if start else _SETTLING_UPDATES // 3)
    layouts += [anneal(each, landmarks.targets, cooling, rng, run) for each in layouts]
    layout = min(layouts, key=landmarks.distortion)
    if start:
        layout = landmarks.polished(layout, [(k, k) for k in bends], run, 200, 3)
    # The ranking loss alone would choose a scale, and so a curvature, of its own.
    if goal.preserve == "neighbors":
        goal = goal._replace(preserve="balanced")
    return _completed(view, landmarks, layout, goal, rng, run)[0]


def _landmarks(
    view: DistanceView, weights: Table | None, rng: np.random.Generator, run: Run
) -> Landmarks:
    count = _MOST_POLISHED if len(view) <= _MOST_POLISHED else LANDMARKS
    with run.share_of_time(0.6):
        landmarks = draw_landmarks(view, count, rng, run)
    if weights is None:
        return landmarks
    own = weights[np.ix_(landmarks.nodes, landmarks.nodes)]
    return replace(landmarks, weights=own, known=landmarks.known & (own > 0))


def _completed(
    view: DistanceView,
    landmarks: Landmarks,
    layout: Layout,
    goal: Goal,
    rng: np.random.Generator,
    run: Run,
) -> tuple[Floats, Shape, list[str]]:
    """From the landmarks' layout to everyone's centered coordinates, in the input's unit."""
    preserve, scale, notes = goal.preserve, landmarks.scale, list[str]()
    if preserve == "order":
        layout, notes = fit_order(view, landmarks, layout, rng, run)
    elif len(landmarks) == len(view):
        if preserve == "balanced":
            graph = neighbor_graph(view, landmarks.nodes, scale, run)
            nudge = ranking_nudge(graph, layout.shape, rng, run)
            cooling = Cooling(_SETTLING_UPDATES, SETTLING_RATE, (nudge,))
            layout = anneal(layout, landmarks.targets, cooling, rng, run)
        place_of = np.argsort(landmarks.nodes)
        layout = Layout(layout.normal[place_of], layout.shape)
        rows = PivotRows(landmarks.nodes, landmarks.targets.distances[:, place_of])
    else:
        with run.share_of_time(0.3 if preserve == "neighbors" else 1.0):
            layout, rows, notes = extend(view, landmarks, layout, preserve, goal.weights, rng, run)
    if preserve == "neighbors" and not run.overdue:
        layout = fit_neighbors(view, layout, scale, rows, rng, run)
    return *rescaled(centered(to_model(layout), layout.shape), layout.shape, scale), notes


def _diameter(view: DistanceView, landmarks: Landmarks, run: Run) -> float:
    """About the largest distance, in the landmarks' unit."""
    longest = float(landmarks.distances.max())
    if isinstance(view.data, Distances):
        # The largest entry of a matrix may be a typo.
        return longest
    end = view.rows(landmarks.nodes[:1], run).argmax(axis=1).astype(np.int32)
    return max(longest, float(np.float32(view.rows(end, run).max() / landmarks.scale)))


def _curvature_notes(layout: Layout, lowest: float) -> list[str]:
    notes = []
    for factor, curvature in zip(layout.space, layout.shape.curvatures, strict=True):
        if curvature <= lowest:
            notes.append(
                "The embedding's curvature is the strongest that coordinates can hold accurately, "
                "and so says little about the data."
            )
        elif 0 < abs(curvature) <= 10 * LEAST_CURVATURE:
            notes.append(f"The best {factor} is nearly flat, so its radius means little.")
    return list(dict.fromkeys(notes))
