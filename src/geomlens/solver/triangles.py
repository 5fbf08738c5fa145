"""The oracle for complete graphs, where triangles are the only cycles that matter."""

from itertools import combinations_with_replacement, permutations

import numpy as np

from geomlens.core.arrays import Floats, Indices, Offsets
from geomlens.paths.detours import ROUNDING_STEPS, Grid
from geomlens.paths.minplus import closure
from geomlens.runtime.run import Run, blocks
from geomlens.solver.active_set import Tiles
from geomlens.solver.oracle import Found
from geomlens.solver.rows import Rows
from geomlens.solver.triangle_search import (
    POINT_BITS,
    TILE_SHIFT,
    decode,
    encode,
    keys_between,
    scan_pairs,
    spread,
)

# One row per pair and round is too few for a long pair that hundreds of triangles must hold down.
# So the worst pairs, up to this share of all, are scanned for more rows.
_SCANNED_SHARE = 1 / 20
_SCANNED_VIOLATION = 0.05
_SCANNED_ROWS_PER_PAIR = 0.75
# The coarse grid serves while the worst violation spans this many of its steps.
_COARSE_STEPS = 512
# Sums of the fine and the coarse product, and of a scan, in the time of one visit to a row.
_PRODUCT_SPEED, _SCAN_SPEED = (40, 120), 8
_PAIRS_PER_BLOCK = 2**15


class TriangleOracle:
    """Finds each pair's most violated triangle with a min-plus product.

    Points fall into groups, and a triangle's three groups name its tile. Two groups and the sum of
    all three, modulo their number, fix the third. So tiles with equal sums share no pair, and can
    be swept at once. Pairs are numbered by their groups, which keeps a tile's pairs together.
    """

    closure_is_free = False

    def __init__(self, points: int) -> None:
        groups = int(np.clip(round(points**0.5 / 2.5), 1, 24))
        self._group = (np.arange(points) * groups // points).astype(np.int32)
        self.first, self.second = _pairs_by_group(self._group)
        self._pair = np.zeros((points, points), np.int32)
        variables = np.arange(len(self.first), dtype=np.int32)
        self._pair[self.first, self.second] = self._pair[self.second, self.first] = variables
        self._grid, self._coarse = Grid(points, coarse=True), True

        triples = list(combinations_with_replacement(range(groups), 3))
        triples.sort(key=lambda triple: sum(triple) % groups)
        self._tile = np.empty((groups,) * 3, np.int64)
        for tile, triple in enumerate(triples):
            for order in permutations(triple):
                self._tile[order] = tile
        self.tiles = Tiles(np.arange(len(triples)) << TILE_SHIFT, np.sum(triples, axis=1) % groups)

    def find(self, x: Floats, run: Run) -> Found:
        for coarse in (True, False)[not self._coarse :]:
            grid, scale = self._fill_grid(x, coarse, run)
            shortcuts = run.map(grid.shortcuts, grid.bands)
            largest = max(float(savings.max()) for savings, _ in shortcuts)
            self._coarse = coarse and largest > _COARSE_STEPS
            if largest > _COARSE_STEPS / 16:
                break
        sample = np.concatenate([savings.ravel()[::61] for savings, _ in shortcuts])
        # Half of each band lies below the diagonal, and holds zeros.
        cut = max(float(np.quantile(sample, 1 - _SCANNED_SHARE / 2)), _SCANNED_VIOLATION * largest)

        def keys_of(band: int) -> tuple[Offsets, Offsets]:
            first = grid.bands[band].start
            return keys_between(*shortcuts[band], first, cut, self._group, self._tile)

        single, worst = zip(*run.map(keys_of, range(len(shortcuts))), strict=True)
        pairs = np.concatenate(worst)
        # Ties at the cut may be many.
        scanned = np.arange(len(pairs)) % max(int(len(pairs) / (_SCANNED_SHARE * len(x))), 1) == 0
        keys = [*single, pairs[~scanned], *self._scan(grid, pairs[scanned], run)]
        work = len(x) / _PRODUCT_SPEED[coarse] + np.count_nonzero(scanned) / _SCAN_SPEED
        violation = (largest + coarse * ROUNDING_STEPS) / scale
        return Found(self._rows(keys, run), violation, work * len(self._pair) + 2 * len(x))

    def sample(self, x: Floats, share: float, generator: np.random.Generator, run: Run) -> Found:
        """Search only the triangles of a random share of the pairs."""
        grid, _ = self._fill_grid(x, False, run)
        # A scan costs several times the product per pair, so it takes fewer pairs.
        count = max(int(len(x) * share * _SCAN_SPEED / _PRODUCT_SPEED[False]), min(len(x), 64))
        pairs = generator.choice(len(x), count, replace=False)
        ends = (self.first[pairs].astype(np.int64) << POINT_BITS) | self.second[pairs]
        rows = self._rows(self._scan(grid, np.sort(ends) << POINT_BITS, run), run)
        long, left, right = x[rows.columns].reshape(-1, 3).T
        violation = float((long - left - right).max(initial=0.0))
        return Found(rows, violation, len(x) + count * len(self._pair) / _SCAN_SPEED)

    def closure(self, x: Floats, run: Run) -> Floats:
        return closure(self.matrix(x), run)[self.first, self.second]

    def path(self, x: Floats, variable: int) -> list[int]:
        start, end = int(self.first[variable]), int(self.second[variable])
        points = len(self._pair)
        distance, before = np.full(points, np.inf), np.zeros(points, np.int64)
        settled = np.zeros(points, np.bool_)
        distance[start], point = 0.0, start
        while point != end:
            settled[point] = True
            onward = distance[point] + np.maximum(x[self._pair[point]], 0.0)
            nearer = (onward < distance) & ~settled
            distance[nearer], before[nearer] = onward[nearer], point
            point = int(np.where(settled, np.inf, distance).argmin())
        steps = []
        while point != start:
            steps.append(int(self._pair[before[point], point]))
            point = int(before[point])
        return steps

    def keys_of(self, starts: Indices, columns: Indices) -> Offsets:
        return encode(columns.reshape(-1, 3), self.first, self.second, self._group, self._tile)

    def matrix(self, x: Floats) -> Floats:
        matrix = x[self._pair]
        np.fill_diagonal(matrix, 0.0)
        return matrix

    def _fill_grid(self, x: Floats, coarse: bool, run: Run) -> tuple[Grid, float]:
        """A grid that holds x, and the factor that put it there."""
        points = len(self._pair)
        if self._grid.coarse != coarse:
            self._grid = Grid(points, coarse=coarse)
        grid, scale = self._grid, self._grid.fit(x)
        run.map(
            lambda rows: spread(x, self._pair, scale, rows.start, rows.stop, grid.entries),
            blocks(points, 4 * _PAIRS_PER_BLOCK // points + 1),
        )
        return grid, scale

    def _scan(self, grid: Grid, pairs: Offsets, run: Run) -> list[Offsets]:
        points = len(self._pair)
        allowed = _SCANNED_ROWS_PER_PAIR * len(self.first) / max(len(pairs), 1)
        parts = int(np.clip(allowed, 1, points))
        return run.map(
            lambda some: scan_pairs(grid.entries, pairs[some], parts, self._group, self._tile),
            blocks(len(pairs), 32 * _PAIRS_PER_BLOCK // points + 1),
        )

    def _rows(self, parts: list[Offsets], run: Run) -> Rows:
        keys = np.concatenate([np.empty(0, np.int64), *parts])
        sides = np.empty((len(keys), 3), np.int32)
        # Once split at their median, the halves sort side by side.
        halves = blocks(len(keys), max(len(keys) // min(run.threads, 2) + 1, _PAIRS_PER_BLOCK))
        if len(halves) > 1:
            keys.partition(halves[1].start)

        def finish(half: slice) -> None:
            keys[half].sort()
            decode(keys[half], self._pair, sides[half])

        run.map(finish, halves)
        return Rows(keys, np.arange(0, sides.size + 1, 3, dtype=np.int32), sides.ravel())


def _pairs_by_group(group: Indices) -> tuple[Indices, Indices]:
    members = [np.flatnonzero(group == number).astype(np.int32) for number in range(group[-1] + 1)]
    firsts, seconds = [], []
    for rows, columns in combinations_with_replacement(members, 2):
        first, second = np.repeat(rows, len(columns)), np.tile(columns, len(rows))
        firsts.append(first[first < second])
        seconds.append(second[first < second])
    return np.concatenate(firsts), np.concatenate(seconds)
