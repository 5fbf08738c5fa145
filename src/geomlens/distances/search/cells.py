"""An inverted index: the points are split into cells, and each asker scans some of the cells.

It is exact where an asker may scan any number of cells. Blocks of askers do not depend on the
number of threads, so neither does the answer.
"""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from geomlens.core.arrays import Floats, Indices, Offsets, Singles
from geomlens.distances.metrics import Measure
from geomlens.distances.search.products import (
    CACHED_ENTRIES,
    STRIP,
    Nearest,
    Scan,
    admit,
    half_squares,
    measure_kept,
    panel_of,
    products,
)
from geomlens.runtime.run import Run, blocks

_LLOYD_ROUNDS, _SAMPLED_PER_CELL = 4, 24
_LEAST_PRODUCT_CELL = 128
_LONG_VECTOR, _SPARE = 128, 3
_MOST_ASKERS, _LEAST_ASKERS, _LEAST_BLOCKS = 1024, 96, 8
# Single precision may misjudge the distance to a center by this share.
_ROUNDING = 1e-3
_LARGEST = np.finfo(np.float64).max


class NearPoints(NamedTuple):
    """For each asker, the `lengths` to its `nearest` points, in no order.

    The lengths are infinite for an asker that there was no time for.
    """

    lengths: Floats
    nearest: Indices

    @classmethod
    def unknown(cls, askers: int, count: int) -> "NearPoints":
        return cls(np.full((askers, count), np.inf), np.zeros((askers, count), np.int32))


class Query(NamedTuple):
    """What `Cells.search` is asked. `cell_labels` is -1 for a cell with several labels."""

    labels: Indices
    cell_labels: Indices
    wanted: int
    probes: int
    by_bounds: bool = False


class Cells:
    """The index for any metric, with random points as centers.

    Cell c holds ``order[starts[c]:starts[c + 1]]``, and `homes` gives each point's cell.
    """

    def __init__(self, measure: Measure, run: Run) -> None:
        self._measure, self._run = measure, run
        # The graph belongs to the data, so it does not change with a job's seed.
        rng, size = np.random.default_rng(0), len(measure)
        cell_size = self._cell_size(size)
        self._draw_centers(-(-size // cell_size), rng)
        homes = self._nearest_centers(np.arange(size))
        self.order = np.argsort(homes, kind="stable")
        # A central point draws most others in many dimensions, so large cells are cut up.
        firsts = np.flatnonzero(np.diff(homes[self.order], prepend=-1))
        cuts = [
            np.linspace(first, last, -(-(last - first) // (2 * cell_size)), endpoint=False)
            for first, last in pairwise([*firsts.tolist(), size])
        ]
        self.starts = np.append(np.concatenate(cuts), size).astype(np.int64)
        self.homes = np.empty(size, np.int64)
        self.homes[self.order] = np.repeat(np.arange(len(self)), np.diff(self.starts))
        self._radii = self._settle_centers(homes[self.order[self.starts[:-1]]])

    def __len__(self) -> int:
        return len(self.starts) - 1

    def search(self, askers: Offsets, labels: Indices, count: int, probes: int) -> NearPoints:
        """Each asker's `count` nearest points of another label, in its `probes` nearest cells.

        Once time is up, an asker scans only as many cells as give it `count` points, and
        once the run is overdue, none.
        """
        by_cell = labels[self.order]
        lowest = np.minimum.reduceat(by_cell, self.starts[:-1])
        pure = np.where(lowest == np.maximum.reduceat(by_cell, self.starts[:-1]), lowest, -1)
        query = Query(labels, pure, count, probes)
        found = NearPoints.unknown(len(askers), count)
        # Askers from one cell want the same cells.
        order = np.argsort(self.homes[askers], kind="stable")

        def fill(block: slice) -> None:
            if self._run.overdue:
                return
            keys, points = self._search_block(askers[order[block]], query)
            found.lengths[order[block]], found.nearest[order[block]] = -keys, points

        self._run.each("Finding neighbors", fill, _asker_blocks(len(askers)))
        return found

    def _search_block(self, askers: Offsets, query: Query) -> Nearest:
        reaches, shape, probes = self.to_centers(askers), (len(askers), query.wanted), query.probes
        reaches[query.labels[askers, None] == query.cell_labels] = np.inf
        nearest = Nearest(np.full(shape, -np.inf), np.zeros(shape, np.int32))
        farthest = np.full(len(askers), np.inf)
        if probes < len(self):
            farthest = np.partition(reaches, probes - 1, axis=1)[:, probes - 1]
        # The nearest cells come first, since what they give rules most other points out.
        waiting, left = np.arange(len(askers)), reaches
        while len(waiting):
            cells = left.argmin(axis=1)
            for cell in np.unique(cells).tolist():
                self._scan(cell, askers, waiting[cells == cell], query, nearest)
            reaches[waiting, cells] = np.inf
            waiting = waiting[np.isinf(nearest.keys[waiting, 0])]
            waiting = waiting[np.isfinite(reaches[waiting]).any(axis=1)]
            left = reaches[waiting]
        wanted = (reaches <= np.minimum(farthest, _LARGEST)[:, None]).T
        cells = np.flatnonzero(wanted.any(axis=1))
        for cell in cells[np.argsort(reaches.min(axis=0)[cells], kind="stable")].tolist():
            if self._run.expired:
                break
            rows = wanted[cell].nonzero()[0]
            # By the triangle inequality, no point of the cell is nearer than this.
            least = reaches[rows, cell] * (1 - _ROUNDING) - self._radii[cell]
            if len(rows := rows[least < -nearest.keys[rows, 0]]):
                self._scan(cell, askers, rows, query, nearest)
        return nearest

    def _nearest_centers(self, points: Offsets) -> Offsets:
        homes = np.zeros(len(points), np.int64)

        def fill(block: slice) -> None:
            if not self._run.overdue:
                homes[block] = self.to_centers(points[block]).argmin(axis=1)

        self._run.map(fill, _asker_blocks(len(points)))
        return homes

    def _cell_size(self, points: int) -> int:
        return math.isqrt(points)

    def _draw_centers(self, count: int, rng: np.random.Generator) -> None:
        self._centers = rng.choice(len(self._measure), count, replace=False)

    def _settle_centers(self, drawn: Offsets) -> Floats:
        """Give each cell its center, from the one that was `drawn`. Return the cells' radii."""
        self._centers = self._centers[drawn]
        # Some of SciPy's measures break the triangle inequality, so no cell is ruled out.
        return np.full(len(self), np.inf)

    def to_centers(self, askers: Offsets) -> Floats:
        """About each asker's distance to each center, and never much more."""
        return self._measure.between(askers, self._centers)

    def _scan(
        self, cell: int, askers: Offsets, rows: Offsets, query: Query, nearest: Nearest
    ) -> None:
        """Offer a cell's points to the askers of these rows."""
        members = self.order[self.starts[cell] : self.starts[cell + 1]]
        keys = -self._measure.between(askers[rows], members)
        keys[query.labels[askers[rows], None] == query.labels[members]] = -np.inf
        points = np.hstack([np.broadcast_to(members, keys.shape), nearest.points[rows]])
        keys = np.hstack([keys, nearest.keys[rows]])
        nearest.keys[rows], nearest.points[rows] = _best(keys, points, query.wanted)


class EuclideanCells(Cells):
    """The index for Euclidean distances: centers from k-means, and scans by matrix products."""

    def __init__(self, measure: Measure, run: Run) -> None:
        vectors = measure.vectors
        # Products lose the fewest digits near the origin, and none overflows within the unit cube.
        middle = vectors.mean(axis=0)
        spans = np.subtract(*run.map(lambda end: end(vectors, axis=0), (np.max, np.min)))
        self._unit = float(spans.max()) or 1.0
        self._singles = np.empty(vectors.shape, np.float32)

        def fill(block: slice) -> Singles:
            self._singles[block] = (vectors[block] - middle) / self._unit
            return half_squares(self._singles[block])

        parts = blocks(len(vectors), max(CACHED_ENTRIES // vectors.shape[1], 1))
        self._halves = np.concatenate(run.map(fill, parts))
        super().__init__(measure, run)
        self._panel = panel_of(self._singles, self._halves, self.order)

    def _cell_size(self, points: int) -> int:
        return max(math.isqrt(points), _LEAST_PRODUCT_CELL)

    def _draw_centers(self, count: int, rng: np.random.Generator) -> None:
        sample = rng.permutation(len(self._singles))[: _SAMPLED_PER_CELL * count]
        self._set_centers(self._singles[sample[:count]])
        for _ in range(_LLOYD_ROUNDS):
            if not self._run.expired:
                homes = np.unique(self._nearest_centers(sample), return_inverse=True)[1]
                self._set_centers(self._means(sample, homes))

    def _means(self, points: Offsets, cells: Offsets) -> Singles:
        sizes = np.bincount(cells)
        shares = (1 / sizes[cells]).astype(np.float32)
        return np.asarray(
            csr_array((shares, (cells, points)), (len(sizes), len(self._singles))) @ self._singles
        )

    def _set_centers(self, centers: Singles) -> None:
        self._center_panel = panel_of(centers, half_squares(centers), np.arange(len(centers)))
        self._center_count = len(centers)

    def _settle_centers(self, drawn: Offsets) -> Floats:
        self._set_centers(centers := self._means(self.order, self.homes[self.order]))
        radii = np.empty(len(self))
        for cell, (first, last) in enumerate(pairwise(self.starts.tolist())):
            gaps = self._singles[self.order[first:last]] - centers[cell]
            radii[cell] = math.sqrt(np.einsum("ij,ij->i", gaps, gaps).max())
        rounded = 2.0**-23 * math.sqrt(self._measure.vectors.shape[1])
        return (radii * (1 + _ROUNDING) + rounded) * self._unit

    def to_centers(self, askers: Offsets) -> Floats:
        columns = slice(0, self._center_count)
        halves = products(self._singles, askers, self._center_panel, columns)
        np.subtract(self._center_panel.half_squares, halves, out=halves)
        halves += self._halves[askers, None]
        roots = np.sqrt(np.maximum(halves, 0, out=halves), out=halves)
        return np.multiply(roots[:, columns], math.sqrt(2) * self._unit, dtype=np.float64)

    def _scan(
        self, cell: int, askers: Offsets, rows: Offsets, query: Query, nearest: Nearest
    ) -> None:
        columns, own = slice(*self.starts[cell : cell + 2].tolist()), askers[rows]
        skipped = columns.start % STRIP
        halves = self._panel.half_squares[:, columns.start - skipped :]
        found = products(self._singles, own, self._panel, columns)
        scan = Scan(own, rows, self._halves[own], self.order[columns], halves, found, skipped)
        admit(self._measure.vectors, query.labels, scan, self._unit, nearest, query.by_bounds)

    def _search_block(self, askers: Offsets, query: Query) -> Nearest:
        if self._measure.vectors.shape[1] < _LONG_VECTOR:
            return super()._search_block(askers, query)
        # Long vectors are slow to measure, so only the few with the lowest bounds are.
        wider = query._replace(wanted=query.wanted + _SPARE, by_bounds=True)
        bounded = super()._search_block(askers, wider)
        others_beyond = bounded.keys[:, :1].copy()
        measure_kept(self._measure.vectors, askers, bounded)
        nearest = _best(bounded.keys, bounded.points, query.wanted)
        if (unsure := (nearest.keys < others_beyond).any(axis=1)).any():
            nearest.keys[unsure], nearest.points[unsure] = super()._search_block(
                askers[unsure], query
            )
        return nearest


def _best(keys: Floats, points: Indices, count: int) -> Nearest:
    """The `count` largest keys of each row, with the least of them first."""
    kept = np.argpartition(keys, -count, axis=1)[:, -count:]
    return Nearest(np.take_along_axis(keys, kept, axis=1), np.take_along_axis(points, kept, axis=1))


def _asker_blocks(count: int) -> list[slice]:
    return blocks(count, int(np.clip(count // _LEAST_BLOCKS, _LEAST_ASKERS, _MOST_ASKERS)))
