"""The choice among the searches for near points, and the check of an approximate one."""

import math
from typing import Protocol

import numpy as np

from geomlens.core.arrays import Indices, Offsets
from geomlens.core.errors import warned
from geomlens.core.options import reading_option
from geomlens.distances.metrics import Measure
from geomlens.distances.search.cells import Cells, EuclideanCells, NearPoints
from geomlens.runtime.run import Run, blocks

#: More points than this get approximate neighbors, unless a k-d tree suits them.
MOST_EXACT = 20_000
# A k-d tree wins only in few dimensions. Each metric has its norm, and the most dimensions.
_TREES = {"euclidean": (2.0, 6), "cityblock": (1.0, 8), "chebyshev": (math.inf, 12)}
_ASKERS_PER_QUERY = 1024
# Up to this many pairs times columns, SciPy is done before the kernels are loaded.
_LEAST_PRODUCT_WORK = 1e8
_SAMPLE, _WANTED_RECALL, _POOR_RECALL = 500, 0.998, 0.95
_MOST_SCANNED = 30_000
_LINK_PROBES = 2


class Search(Protocol):
    """Finds near points. Its `notes` say how exactly."""

    notes: list[str]

    def neighbors(self, count: int) -> NearPoints:
        """Each point's `count` nearest others."""

    def outsiders(self, askers: Offsets, labels: Indices) -> NearPoints:
        """Each asker's nearest point with another label."""


def search_for(measure: Measure, run: Run, *, exact: bool) -> Search:
    if uses_tree(measure.metric, measure.vectors.shape[1]):
        return _TreeSearch(measure, run)
    return _CellSearch(measure, run, exact=exact or len(measure) <= MOST_EXACT)


def uses_tree(metric: str, columns: int) -> bool:
    return metric in _TREES and columns <= _TREES[metric][1]


class _TreeSearch:
    def __init__(self, measure: Measure, run: Run) -> None:
        self._vectors, self._norm, self._run = measure.vectors, _TREES[measure.metric][0], run
        self.notes: list[str] = []

    def neighbors(self, count: int) -> NearPoints:
        everyone = np.arange(len(self._vectors))
        lengths, nearest = self._query(everyone, everyone, count + 1)
        # Among more duplicates than neighbors, a point may not find itself.
        itself = nearest == everyone[:, None]
        itself[:, -1] = True
        others = np.arange(count + 1) != itself.argmax(axis=1, keepdims=True)
        return NearPoints(lengths[others].reshape(-1, count), nearest[others].reshape(-1, count))

    def outsiders(self, askers: Offsets, labels: Indices) -> NearPoints:
        best = NearPoints.unknown(len(askers), 1)
        # Two labels differ in some bit, so a few searches cover all pairs of labels.
        for bit in range(int(labels.max()).bit_length()):
            ones = (labels >> bit) & 1 == 1
            for side in (ones, ~ones):
                if len(rows := np.flatnonzero(side[askers])):
                    lengths, nearest = self._query(askers[rows], np.flatnonzero(~side), 1)
                    nearer = lengths[:, 0] < best.lengths[rows, 0]
                    best.lengths[rows[nearer]] = lengths[nearer]
                    best.nearest[rows[nearer]] = nearest[nearer]
        return best

    def _query(self, askers: Offsets, among: Offsets, count: int) -> NearPoints:
        from scipy.spatial import KDTree

        found = NearPoints.unknown(len(askers), count)
        if self._run.overdue:
            return found
        tree, ranks = KDTree(self._vectors[among]), list(range(1, count + 1))

        def fill(block: slice) -> None:
            if self._run.overdue:
                return
            # With a wide tolerance, the tree looks at little more than the asker's own leaf.
            tolerance = 100.0 if self._run.expired else 0.0
            vectors = self._vectors[askers[block]]
            found.lengths[block], places = tree.query(vectors, ranks, tolerance, self._norm)
            found.nearest[block] = among[places]

        self._run.each("Finding neighbors", fill, blocks(len(askers), _ASKERS_PER_QUERY))
        return found


class _CellSearch:
    def __init__(self, measure: Measure, run: Run, *, exact: bool) -> None:
        large = len(measure) * measure.vectors.size >= _LEAST_PRODUCT_WORK
        self._cells = (EuclideanCells if large and measure.metric == "euclidean" else Cells)(
            measure, run
        )
        self._exact, self._run = exact, run
        self._everyone = np.arange(len(measure))
        self.notes: list[str] = []

    def neighbors(self, count: int) -> NearPoints:
        cells, labels = self._cells, self._everyone.astype(np.int32)
        if self._exact:
            return cells.search(self._everyone, labels, count, len(cells))
        # One half of the sample sets the number of cells to scan, and the other tests it.
        sample = np.random.default_rng(1).permutation(self._everyone)[: 2 * _SAMPLE]
        truth, half = cells.search(sample, labels, count, len(cells)), len(sample) // 2
        probes = self._probes_for(sample[:half], truth.nearest[:half])
        found = cells.search(self._everyone, labels, count, probes)
        if not self._run.stopped_by:
            # Any point that is as near as a true neighbor will do.
            hits = found.lengths[sample[half:]] <= truth.lengths[half:].max(axis=1, keepdims=True)
            recall = math.floor(1000 * hits.mean()) / 10
            note = (
                f"The neighbors are approximate: the search found {recall:g}% "
                f"of the true ones for {len(hits)} random points. Give "
                f"{reading_option('exact_neighbors', True)} for an exact search."
            )
            self.notes.append(warned(note) if hits.mean() < _POOR_RECALL else note)
        return found

    def _probes_for(self, askers: Offsets, nearest: Indices) -> int:
        """How many cells hold nearly all of these askers' true neighbors, within the budget."""
        ranks = np.argsort(np.argsort(self._cells.to_centers(askers), axis=1), axis=1)
        needed = np.take_along_axis(ranks, self._cells.homes[nearest], axis=1)
        affordable = _MOST_SCANNED * len(self._cells) / len(self._everyone)
        return int(min(np.quantile(needed, _WANTED_RECALL), affordable)) + 1

    def outsiders(self, askers: Offsets, labels: Indices) -> NearPoints:
        return self._cells.search(
            askers, labels, 1, len(self._cells) if self._exact else _LINK_PROBES
        )
