"""Predicting distances from a space of constant curvature that is fitted to trusted entries."""

import math
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from geomlens.core.arrays import Flags, Floats, Indices
from geomlens.fitting.losses.stress import Stress, minimize_stress
from geomlens.fitting.place import listed_rows, place
from geomlens.fitting.spectral import spectral_layout, spectral_restart
from geomlens.outliers.entries import BLOCK, Entries, Singles, listed_pairs, row_medians
from geomlens.outliers.findings import Method
from geomlens.outliers.noise import Noise, log_ratios
from geomlens.outliers.settings import SETTINGS
from geomlens.outliers.triangles import Slack, bounds_in
from geomlens.runtime.run import Run, blocks
from geomlens.spaces.layouts import (
    Layout,
    from_model,
    layout_distances,
    model_rows,
    pair_distances,
    to_model,
)

_MOST_ANCHORS = 500
_FEWEST_ANCHORS = 150
_ENTRIES_PER_ANCHOR = 40
_DIMENSIONS = (1, 2, 3, 4, 5, 6, 8, 11, 16, 23, 32)
# For distances with a mean of 1: flat, a whole sphere, and two hyperbolic spaces.
_START_CURVATURES = (0.0, 2.4, -8.0, -60.0)
_STRONGLY_CURVED = -1.0
_TINY = 1e-9


@dataclass(frozen=True, eq=False)
class FittedSpace:
    """All `places` in the space of a `layout` of the `core` points, whose unit is `scale`.

    `rows` has each point's trusted distances to the core.
    """

    method: ClassVar[Method] = "space"

    core: Indices
    scale: float
    layout: Layout
    rows: Floats
    places: Floats

    @property
    def optimism(self) -> float:
        return _optimism(~np.isnan(self.rows[self.core]), self.layout.dim)

    def predict(self, asked: Entries, run: Run) -> Singles:
        return self._distances(asked, ~np.isnan(self.rows), run)

    def estimate(self, asked: Entries, run: Run) -> Singles:
        """Parts that hang on a hinge fit at any angle, so only the rigid part holds points."""
        known = ~np.isnan(self.rows)
        fixed = known[self.core]
        for _ in range(5):
            # Two points are a fixed distance apart if enough others are so from both.
            fixed |= fixed.astype(np.float32) @ fixed.T.astype(np.float32) > self.layout.dim
        return self._distances(asked, known & (fixed.mean(axis=1) > 0.55), run)

    def refitted(self, entries: Entries, trusted: Flags, noise: Noise, run: Run) -> "FittedSpace":
        rows = entries.matrix(trusted)[:, self.core].astype(np.float64) / self.scale
        given = rows[self.core]
        fitted = layout_distances(self.layout)
        errors = noise.errors(fitted * self.scale) / self.scale
        typical = float(np.nanmedian(np.abs(given - fitted) / errors))
        stress = Stress(np.nan_to_num(given), ~np.isnan(given) / errors, 2 * typical + _TINY)
        layout = _descend(stress, self.layout, 150, run)[0]
        return _with_all_placed(replace(self, layout=layout, rows=rows), run)

    def firm_scores(self, asked: Entries, noise: Noise, run: Run) -> Singles:
        """A point that few entries hold has a doubtful place."""
        counts = np.count_nonzero(~np.isnan(self.rows), axis=1)
        leverage = self.layout.dim / np.maximum(counts - self.layout.dim, 1)
        doubts = 1 + SETTINGS.leverage * (leverage[asked.first] + leverage[asked.second])
        predicted = self.predict(asked, run)
        if self.layout.curvature < _STRONGLY_CURVED:
            # Only their own few entries fix the order of close points that are far out.
            is_slight = np.abs(log_ratios(asked.given, predicted)) < SETTINGS.rough
            doubts[is_slight & (predicted < SETTINGS.reordered * self.scale)] = np.inf
        return np.asarray(noise.scores(asked.given, predicted) / doubts, np.float32)

    def row_ratios(self, row: Entries, factors: Floats, run: Run) -> Floats:
        given = np.full(row.points, np.nan)
        given[row.second] = row.given
        rows = np.outer(factors / self.scale, given[self.core])
        return self._ratios(self._placed(rows, run), rows)

    def _distances(self, asked: Entries, holding: Flags, run: Run) -> Singles:
        """NaN for a point with too few of the entries that are `holding` it to the core."""
        found = np.empty(len(asked), np.float32)
        is_loose = holding.sum(axis=1) <= self.layout.dim + 1

        def fill(block: slice) -> None:
            first, second = asked.first[block], asked.second[block]
            lengths = self.scale * pair_distances(self.places, self.layout.shape, first, second)
            found[block] = np.where(is_loose[first] | is_loose[second], np.nan, lengths)

        run.map(fill, blocks(len(asked), BLOCK))
        return found

    def _ratios(self, places: Floats, rows: Floats) -> Floats:
        fitted = model_rows(places, to_model(self.layout), self.layout.shape)
        return np.asarray(log_ratios(rows, fitted), np.float64)

    def _placed(self, rows: Floats, run: Run) -> Floats:
        # Errors count partly in proportion to the length, and a wild entry no more than another.
        listed = listed_rows(rows, np.nan_to_num(rows / np.sqrt(rows + 0.1)))
        rng = np.random.default_rng(0)
        return place(to_model(self.layout), self.layout.shape, listed, rng, run)[0]


def is_modelled(points: int, pairs: int) -> bool:
    """Whether so many pairs could hold a model."""
    degree = 2 * pairs / points
    return degree >= (8 if points <= _MOST_ANCHORS else 0.04 * points)


def fit_space(entries: Entries, trusted: Flags, run: Run) -> FittedSpace | None:
    """The space of the least dimension that fits about best, if the entries can hold one."""
    core = _choose_core(entries, trusted)
    rows = entries.matrix(trusted)[:, core].astype(np.float64)
    given = rows[core]
    known = ~np.isnan(given)
    most = np.median(known.sum(axis=1)) / SETTINGS.entries_per_dimension if len(core) else 0
    if most < 2 or not (scale := float(np.nanmedian(given))) > 0:
        return None
    filled = _filled(given / scale, run)
    if filled is None:
        return None
    scale *= float(filled.mean())
    filled /= filled.mean()
    best = None
    least = math.inf
    misses = 0
    for dim in (dim for dim in _DIMENSIONS if dim <= most):
        if misses == 2 or least <= max(2e-4, entries.rounding / scale / 2) or run.expired:
            break
        layout, error = _fit(filled, known, dim, run)
        misses += 1
        if error < SETTINGS.gain * least:
            best, least, misses = layout, error, 0
    return best and _with_all_placed(FittedSpace(core, scale, best, rows / scale, rows), run)


def _choose_core(entries: Entries, trusted: Flags) -> Indices:
    """Points with many known entries, most of them trusted."""
    known = entries.per_point()
    order = np.random.default_rng(0).permutation(
        np.flatnonzero(3 * entries.per_point(trusted) > known)
    )
    order = order[np.argsort(-known[order], kind="stable")]
    count = _ENTRIES_PER_ANCHOR * entries.points**2 / (2 * len(entries))
    return order[: int(np.clip(count, _FEWEST_ANCHORS, _MOST_ANCHORS))].astype(np.int32)


def _filled(given: Floats, run: Run) -> Floats | None:
    """With detours for the unknown entries, or None where some have none."""
    matrix = given.astype(np.float32)
    while (gaps := listed_pairs(np.isnan(matrix))).size:
        first, second = gaps
        asked = Entries(len(matrix), first, second, matrix[first, second], 1.0, 0.0)
        high = bounds_in(matrix, run, asked, Slack()).high
        if np.isinf(high).all():
            return None
        matrix[first, second] = matrix[second, first] = np.where(np.isinf(high), np.nan, high)
    np.fill_diagonal(matrix, 0.0)
    return matrix.astype(np.float64)


def _fit(filled: Floats, known: Flags, dim: int, run: Run) -> tuple[Layout, float]:
    """A layout, and its median relative error as if on entries that it had not seen."""

    def error(layout: Layout) -> float:
        return float(np.median(np.abs(layout_distances(layout) - filled)[known] / sizes[known]))

    def scouted(curvature: float) -> tuple[Layout, float]:
        return _descend(stress, spectral_layout(filled, dim, curvature), 12, run)

    sizes = filled + 0.05
    stress = Stress(filled, known / np.sqrt(sizes), 0.03)
    layout = min(run.map(scouted, _START_CURVATURES), key=lambda fit: fit[1])[0]
    for _ in range(2):
        layout = _descend(stress._replace(knee=error(layout) + _TINY), layout, 40, run)[0]
    if layout.curvature < _STRONGLY_CURVED:
        # Descent cannot reorder points that are far out in hyperbolic space.
        start = spectral_restart(np.where(known, filled, layout_distances(layout)), layout)
        again = _descend(stress._replace(knee=error(layout) + _TINY), start, 60, run)[0]
        layout = min(layout, again, key=error)
    return layout, error(layout) * _optimism(known, dim)


def _optimism(known: Flags, dim: int) -> float:
    """A fit that minimizes absolute errors matches about one entry for each of its unknowns."""
    return float(max(1 - 2 * len(known) * dim / max(known.sum(), 1), 0.1) ** -1.5)


def _descend(stress: Stress, start: Layout, steps: int, run: Run) -> tuple[Layout, float]:
    # Precision ends at about 36 radii across.
    lowest = -((36 / max(np.quantile(stress.targets, 0.99), 1.0)) ** 2)
    bounds = lowest if start.dim > 1 else 0.0, 10.0
    return minimize_stress(stress, start, [bounds], run, steps=steps)


def _with_all_placed(space: FittedSpace, run: Run) -> FittedSpace:
    """Place the points outside the core, and those in it that the descent left in a wrong spot."""
    anchors, rows = to_model(space.layout), space.rows
    places = np.repeat(anchors[:1], len(rows), axis=0)
    places[space.core] = anchors
    errors = np.full(len(rows), np.inf)
    errors[space.core] = row_medians(space._ratios(anchors, rows[space.core]))
    moved = np.flatnonzero(~(errors < 1.5 * np.median(errors[space.core])))
    if len(moved):
        found = space._placed(rows[moved], run)
        is_better = row_medians(space._ratios(found, rows[moved])) < errors[moved]
        places[moved[is_better]] = found[is_better]
    return replace(space, layout=from_model(places[space.core], space.layout.shape), places=places)
