"""Predicting distances from a space of constant curvature that is fitted to trusted entries."""

import math
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from geomlens.core.arrays import Flags, Floats, Indices
from geomlens.fitting.losses.stress import Stress, minimize_stress
from geomlens.fitting.spectral import spectral_layout, spectral_restart
from geomlens.outliers.entries import Entries, Singles, listed_pairs
from geomlens.outliers.noise import CUT, Noise, log_ratios
from geomlens.outliers.placing import Anchors, stiffness
from geomlens.outliers.predictor import Method
from geomlens.outliers.triangles import Slack, bounds_in
from geomlens.runtime.run import Run, blocks
from geomlens.spaces.layouts import Layout, from_model, layout_distances, model_rows

_FEWEST_ANCHORS, MOST_ANCHORS, _ENTRIES_PER_ANCHOR = 150, 500, 40
_DIMENSIONS = (1, 2, 3, 4, 5, 6, 8, 11, 16, 23, 32)
# Points need this many entries for each dimension, or a fit could match wrong ones too.
_ENTRIES_PER_DIMENSION = 4
# For distances with a mean of 1: flat, a whole sphere, and two hyperbolic spaces.
_START_CURVATURES = (0.0, 2.4, -8.0, -60.0)
_MOST_CURVATURE, _MOST_RADII_ACROSS = 10.0, 36.0
_STRONGLY_CURVED, _REORDERING = -1.0, math.log(1.8)
# In mean distances.
_CLOSE, _TIGHT = 0.8, 0.08
_FEW_DIMENSIONS, _EXACT_SPREAD = 5, 0.0015
_GAIN = 0.9
_EXACT = 2e-4
_VALUES_PER_BLOCK = 2**19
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
    def anchors(self) -> Anchors:
        return Anchors.of(self.layout)

    @property
    def optimism(self) -> float:
        return _optimism(~np.isnan(self.rows[self.core]), self.layout.dim)

    def predict(self, asked: Entries, run: Run) -> Singles:
        predicted, shape = np.empty(len(asked), np.float32), self.anchors.shape
        order = np.searchsorted(asked.first, np.arange(asked.points + 1))

        def fill(block: slice) -> None:
            some = slice(order[block.start], order[block.stop])
            if some.stop > some.start:
                rows = model_rows(self.places[block], self.places, shape)
                predicted[some] = rows[asked.first[some] - block.start, asked.second[some]]

        run.map(fill, blocks(asked.points, _VALUES_PER_BLOCK // asked.points + 1))
        loose = np.count_nonzero(~np.isnan(self.rows), axis=1) <= self.layout.dim + 1
        if loose.any():
            predicted[loose[asked.first] | loose[asked.second]] = np.nan
        return predicted * np.float32(self.scale)

    def refitted(self, entries: Entries, trusted: Flags, noise: Noise, run: Run) -> "FittedSpace":
        rows = _rows(entries, trusted, self.core) / self.scale
        given, layout = _among(rows, self.core), self.layout
        fitted = layout_distances(layout)
        errors = self._errors(fitted, noise)
        typical = float(np.median(np.abs((given - fitted) / errors)[~np.isnan(given)]))
        stress = Stress(np.nan_to_num(given), ~np.isnan(given) / errors, 2 * typical + _TINY)
        layout = _descend(stress, layout, 150, run)[0]
        return _spread_out(replace(self, layout=layout, rows=rows), run)

    def firm_scores(self, asked: Entries, noise: Noise, run: Run) -> Singles:
        """A prediction's variance comes from how firmly the other entries hold its two ends."""
        anchors, predicted = self.anchors, self.predict(asked, run)
        size = _VALUES_PER_BLOCK // anchors.points.size + 1

        def give(block: slice) -> Floats:
            """The covariance of each place."""
            errors = self._errors(anchors.distances(self.places[block]), noise)
            headings = anchors.headings(self.places[block], anchors.points)
            weights = ~np.isnan(self.rows[block]) / errors**2
            return np.linalg.inv(stiffness(headings, weights)).astype(np.float64)

        gives = np.concatenate(run.map(give, blocks(asked.points, size)))
        variances = np.zeros(len(asked))
        for block in blocks(len(asked), _VALUES_PER_BLOCK // gives[0].size):
            ends = asked.first[block], asked.second[block]
            for end, other in (ends, ends[::-1]):
                heading = anchors.headings(self.places[end], self.places[other, None])[:, 0]
                variances[block] += np.einsum("pi,pij,pj->p", heading, gives[end], heading)
        doubts = np.sqrt(1 + variances / self._errors(predicted / self.scale, noise) ** 2)
        close = predicted < _CLOSE * self.scale
        # Points can be apart along axes that the fit left out, if longer entries hardly show it.
        spread = float(np.median(noise.spreads))
        height = asked.given.astype(np.float64) ** 2 - predicted**2
        hidden = (height < 2 * CUT * spread * self.scale**2) & (predicted < _TIGHT * self.scale)
        hidden |= self.layout.dim > _FEW_DIMENSIONS and spread > _EXACT_SPREAD
        doubts[close & hidden & (asked.given > predicted)] = np.inf
        if self.layout.curvature < _STRONGLY_CURVED:
            # Only their own few entries fix the order of close points that are far out.
            doubts[close & (np.abs(log_ratios(asked.given, predicted)) < _REORDERING)] = np.inf
        return np.nan_to_num(noise.scores(asked.given, predicted) / doubts).astype(np.float32)

    def row_ratios(self, row: Entries, factors: Floats, run: Run) -> Floats:
        given = np.full(row.points, np.nan)
        given[row.second] = row.given
        rows, anchors = np.outer(factors / self.scale, given[self.core]), self.anchors
        return anchors.ratios(anchors.place(rows, steps=24), rows)

    def _errors(self, lengths: Floats | Singles, noise: Noise) -> Floats:
        """The spread of the noise at these lengths, in their unit."""
        spreads = noise.spread((lengths * self.scale).astype(np.float32))
        return np.asarray(np.maximum(spreads * lengths, noise.least_error / self.scale), np.float64)


def fit_space(entries: Entries, trusted: Flags, run: Run) -> FittedSpace | None:
    """The space of the least dimension that fits about best, if the entries can hold one."""
    core = _choose_core(entries, trusted)
    rows = _rows(entries, trusted, core)
    given = _among(rows, core)
    known = ~np.isnan(given)
    most = np.median(known.sum(axis=1)) / _ENTRIES_PER_DIMENSION if len(core) else 0
    if most < 2 or not (scale := float(np.nanmedian(given))) > 0:
        return None
    filled = _filled(given / scale, run)
    if filled is None:
        return None
    scale, filled = scale * float(filled.mean()), filled / filled.mean()
    best, least, misses = None, math.inf, 0
    enough = max(_EXACT, entries.rounding / scale / 2)
    for dim in (dim for dim in _DIMENSIONS if dim <= most):
        if misses == 2 or least <= enough or run.expired:
            break
        layout, error = _fit(filled, known, dim, run)
        if error < _GAIN * least:
            best, least, misses = layout, error, 0
        else:
            misses += 1
    if best is None:
        return None
    return _spread_out(FittedSpace(core, scale, best, rows / scale, np.empty(0)), run)


def _choose_core(entries: Entries, trusted: Flags) -> Indices:
    """Points with many known entries, most of them trusted."""
    known = entries.per_point()
    order = np.random.default_rng(0).permutation(
        np.flatnonzero(3 * entries.per_point(trusted) > known)
    )
    order = order[np.argsort(-known[order], kind="stable")]
    count = _ENTRIES_PER_ANCHOR * entries.points**2 / (2 * len(entries))
    return order[: int(np.clip(count, _FEWEST_ANCHORS, MOST_ANCHORS))].astype(np.int32)


def _rows(entries: Entries, trusted: Flags, core: Indices) -> Floats:
    """A point that has lost most of its entries may just be misplaced, so it gets them all back."""
    lost = 2 * entries.per_point(trusted) < entries.per_point()
    rows = entries.matrix(trusted)[:, core]
    if lost.any():
        rows[lost] = entries.matrix(lost[entries.first] | lost[entries.second])[lost][:, core]
    return rows.astype(np.float64)


def _among(rows: Floats, core: Indices) -> Floats:
    """The entries that the rows of both their ends hold."""
    return np.maximum(rows[core], rows[core].T)


def _filled(given: Floats, run: Run) -> Floats | None:
    """With detours for the unknown entries, or None where some have none."""
    matrix = given.astype(np.float32)
    while len((gaps := listed_pairs(np.isnan(matrix)))[0]):
        asked = Entries(len(matrix), *gaps, matrix[gaps], 1.0, 0.0)
        high = bounds_in(matrix, run, asked, Slack()).high
        if np.isinf(high).all():
            return None
        matrix[gaps] = matrix[gaps[::-1]] = np.where(np.isinf(high), np.nan, high)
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
    lowest = -((_MOST_RADII_ACROSS / max(np.quantile(stress.targets, 0.99), 1.0)) ** 2)
    bounds = lowest if start.dim > 1 else 0.0, _MOST_CURVATURE
    return minimize_stress(stress, start, [bounds], run, steps=steps)


def _spread_out(space: FittedSpace, run: Run) -> FittedSpace:
    """Place the points outside the core, and those in it that the descent left in a wrong spot."""
    anchors, rows = space.anchors, space.rows
    places = np.zeros((len(rows), space.layout.dim + 1))
    places[space.core] = anchors.points
    errors = np.full(len(rows), np.inf)
    errors[space.core] = anchors.errors(anchors.points, rows[space.core])
    moved = np.flatnonzero(~(errors < 1.5 * np.median(errors[space.core])))

    def place(block: slice) -> None:
        some = moved[block]
        found = anchors.place(rows[some])
        better = ~(anchors.errors(found, rows[some]) > errors[some])
        places[some[better]] = found[better]

    run.map(place, blocks(len(moved), _VALUES_PER_BLOCK // anchors.points.size + 1))
    normal = from_model(places[space.core], anchors.shape).normal
    return replace(space, layout=Layout(normal, space.layout.shape), places=places)
