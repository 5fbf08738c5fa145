"""A random sample of points, small enough to fit with all of its pairs."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from geomlens.core.arrays import Flags, Floats, Indices
from geomlens.core.data import Distances
from geomlens.core.errors import InputError
from geomlens.distances.view import DistanceView
from geomlens.fitting.anneal import Cooling, anneal, targets_of
from geomlens.fitting.descent import Table, Targets
from geomlens.fitting.losses.stress import Stress, minimize_stress
from geomlens.fitting.refine import Bounds
from geomlens.runtime.run import Run
from geomlens.spaces.layouts import Layout, layout_distances

# Without L-BFGS to end it, a fit in a normed space needs a longer descent.
_NORMED_UPDATES_PER_STEP, _NORMED_RATE = 400, 1.0


@dataclass(frozen=True, eq=False)
class Landmarks:
    """Some `nodes` and their `distances`, in units of `scale`, which is about their mean.

    Pairs that are not `known` hold the length of a detour.
    `weights` is None where all pairs count alike.
    """

    nodes: Indices
    distances: Floats
    known: Flags
    scale: float
    weights: Table | None = None

    def __len__(self) -> int:
        return len(self.nodes)

    def subset(self, places: Indices) -> "Landmarks":
        pairs = np.ix_(places, places)
        return replace(
            self,
            nodes=self.nodes[places],
            distances=self.distances[pairs],
            known=self.known[pairs],
            weights=None if self.weights is None else self.weights[pairs],
        )

    def head(self, count: int) -> "Landmarks":
        return self.subset(np.arange(min(count, len(self)), dtype=np.int32))

    def rigid(self, pairs_per_point: float) -> "Landmarks":
        """Where too few pairs are known to hold a layout, count the detours too, as in a graph."""
        if self.known.sum() >= pairs_per_point * len(self):
            return self
        return replace(self, known=~np.eye(len(self), dtype=np.bool_))

    @cached_property
    def targets(self) -> Targets:
        distances = np.where(self.known, self.distances, np.nan).astype(np.float32)
        return targets_of(distances, self.weights)

    def distortion(self, layout: Layout) -> float:
        """The weighted mean relative error of a layout over the known pairs."""
        counted_pairs = self.known & (self.distances > 0)
        ratios = layout_distances(layout)[counted_pairs] / self.distances[counted_pairs]
        weights = np.ones(len(ratios)) if self.weights is None else self.weights[counted_pairs]
        return float((weights * np.abs(ratios - 1)).sum() / (weights.sum() or 1))

    def polished(self, start: Layout, bounds: Bounds, run: Run, steps: int, rounds: int) -> Layout:
        """Lower the distortion over positions and curvatures, through ever less smoothed losses."""
        if start.shape.normed:
            # A norm has corners, which L-BFGS cannot follow all the way.
            cooling = Cooling(_NORMED_UPDATES_PER_STEP * steps * rounds // 3, _NORMED_RATE)
            cooled = anneal(start, self.targets, cooling, np.random.default_rng(steps), run)
            start = min(start, cooled, key=self.distortion)
            if not any(start.shape.curvatures):
                return start
        shortest = self.distances[self.distances > 0].min(initial=1.0)
        weights = self.known / np.maximum(self.distances, shortest)
        if self.weights is not None:
            weights = weights * self.weights
        layouts, errors = [start], [self.distortion(start)]
        for smoothing in (1.0, 0.3, 0.1)[:rounds]:
            stress = Stress(self.distances, weights, smoothing * max(errors[-1], 1e-9))
            layout, _ = minimize_stress(
                stress, layouts[-1], bounds, run, steps=steps, tolerance=1e-4
            )
            layouts.append(layout)
            errors.append(self.distortion(layout))
        return layouts[errors.index(min(errors))]


def draw_landmarks(
    view: DistanceView, count: int, rng: np.random.Generator, run: Run, *, least: int = 0
) -> Landmarks:
    """Up to `count` points in random order: the `least`, and more as there is time to measure."""
    nodes = rng.permutation(len(view))[:count].astype(np.int32)
    distances = view.between(nodes, run, timely=True)
    if len(distances) < min(least, len(nodes)):
        distances = view.between(nodes[:least], run)
    nodes = nodes[: len(distances)]
    if not distances.any():
        # Nearly all points are duplicates, and the draw missed the others.
        nodes[-1] = view.rows(nodes[:1], run).argmax()
        distances = view.between(nodes, run)
        if not distances.any():
            raise InputError("Nearly every distance is zero, so the data has no geometry.")
    known = ~np.eye(len(nodes), dtype=np.bool_)
    if isinstance(view.data, Distances):
        known &= ~np.isnan(view.data.matrix[np.ix_(nodes, nodes)])
    scale = float(distances.sum() / (len(nodes) * (len(nodes) - 1)))
    # Single precision rounds away the last digits, which are all that a change of unit alters.
    distances = (distances / scale).astype(np.float32).astype(np.float64)
    return Landmarks(nodes, distances, known, scale)
