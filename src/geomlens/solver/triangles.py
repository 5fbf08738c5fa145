"""The oracle for complete graphs, where triangles are the only cycles that matter."""

from itertools import combinations_with_replacement, permutations

import numpy as np

from geomlens.core.arrays import Floats, Indices, Offsets
from geomlens.core.minplus import bands, best_stops, closure, grid_scale, padded
from geomlens.core.run import Run, blocks
from geomlens.solver.active_set import Rows, Tiles
from geomlens.solver.oracle import RESOLUTION, Found
from geomlens.solver.triangle_search import (
    TILE_SHIFT,
    decode,
    encode,
    excess_by_stops,
    scan_pairs,
    spread,
)

# One row per pair and round is too few for a long pair that hundreds of triangles must hold down.
# So the worst pairs, up to this share of all, are scanned for more rows.
_SCANNED_SHARE = 1 / 32
_SCANNED_VIOLATION = 0.05
_SCANNED_ROWS_PER_PAIR = 0.5
# Sums of the min-plus product, and of a scan, in the time of one visit to a row.
_PRODUCT_SPEED, _SCAN_SPEED = 30, 4
_PAIRS_PER_BLOCK = 2**15


class TriangleOracle:
    """Finds each pair's most violated triangle with a min-plus product.

    Points fall into groups, and a triangle's three groups name its tile. Two groups and the sum of
    all three, modulo their number, fix the third. So tiles with equal sums share no pair, and can
    be swept at once. Pairs are numbered by their groups, which keeps a tile's pairs together.
    """

    def __init__(self, points: int) -> None:
        groups = int(np.clip(round(points**0.5 / 4), 1, 16))
        self._group = (np.arange(points) * groups // points).astype(np.int32)
        self.first, self.second = _pairs_by_group(self._group)
        self._pair = np.zeros((points, points), np.int32)
        variables = np.arange(len(self.first), dtype=np.int32)
        self._pair[self.first, self.second] = self._pair[self.second, self.first] = variables
        self._grid = padded(points)

        triples = list(combinations_with_replacement(range(groups), 3))
        triples.sort(key=lambda triple: sum(triple) % groups)
        self._tile = np.empty((groups,) * 3, np.int64)
        for tile, triple in enumerate(triples):
            for order in permutations(triple):
                self._tile[order] = tile
        self.tiles = Tiles(np.arange(len(triples)) << TILE_SHIFT, np.sum(triples, axis=1) % groups)

    def find(self, x: Floats, run: Run) -> Found:
        points, largest = len(self._pair), self._fill_grid(x, run)
        excess, via = np.empty(len(x)), np.empty(len(x), np.int32)

        def search(band: slice) -> None:
            excess_by_stops(x, self._pair, band.start, best_stops(self._grid, band), excess, via)

        run.map(search, bands(len(self._grid)))
        violation = float(excess.max())
        worst = _worst_pairs(excess, max(_SCANNED_VIOLATION * violation, RESOLUTION * largest))
        excess[worst] = 0.0

        def keys_of(pairs: slice) -> Offsets:
            violated = np.flatnonzero(excess[pairs] > RESOLUTION * largest) + pairs.start
            return self._encode(violated, via[violated])

        keys = run.map(keys_of, blocks(len(x), _PAIRS_PER_BLOCK)) + self._scan(worst, run)
        cost = len(x) * (points / _PRODUCT_SPEED + 4) + len(worst) * points / _SCAN_SPEED
        return Found(self._rows(keys, run), max(violation, 0.0), cost)

    def sample(self, x: Floats, share: float, generator: np.random.Generator, run: Run) -> Found:
        """Search only the triangles of a random share of the pairs."""
        self._fill_grid(x, run)
        # A scan costs several times the product per pair, so it takes fewer pairs.
        count = max(int(len(x) * share * _SCAN_SPEED / _PRODUCT_SPEED), min(len(x), 64))
        pairs = np.sort(generator.choice(len(x), count, replace=False))
        rows = self._rows(self._scan(pairs, run), run)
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

    def matrix(self, x: Floats) -> Floats:
        matrix = x[self._pair]
        np.fill_diagonal(matrix, 0.0)
        return matrix

    def _fill_grid(self, x: Floats, run: Run) -> float:
        """Put x into the grid, and return its largest magnitude."""
        largest = float(max(x.max(), -x.min()))
        scale, points = grid_scale(largest, len(self._grid)), len(self._pair)
        run.map(
            lambda rows: spread(x, self._pair, scale, rows.start, rows.stop, self._grid),
            blocks(points, 4 * _PAIRS_PER_BLOCK // points + 1),
        )
        return largest

    def _scan(self, pairs: Offsets, run: Run) -> list[Offsets]:
        points = len(self._pair)
        allowed = _SCANNED_ROWS_PER_PAIR * len(self.first) / max(len(pairs), 1)
        parts = int(np.clip(allowed, 1, points))

        def scan(block: slice) -> Offsets:
            some = pairs[block]
            places, stops = scan_pairs(
                self._grid, self.first[some], self.second[some], points, parts
            )
            return self._encode(some[places], stops)

        return run.map(scan, blocks(len(pairs), 16 * _PAIRS_PER_BLOCK // points + 1))

    def _encode(self, variables: Offsets, stops: Indices) -> Offsets:
        return encode(variables, stops, (self.first, self.second), self._group, self._tile)

    def _rows(self, parts: list[Offsets], run: Run) -> Rows:
        keys = np.concatenate(parts)
        keys.sort()
        sides = np.empty((len(keys), 3), np.int32)
        run.map(
            lambda rows: decode(keys[rows], self._pair, sides[rows]),
            blocks(len(keys), 2 * _PAIRS_PER_BLOCK),
        )
        return Rows(keys, np.arange(0, sides.size + 1, 3, dtype=np.int32), sides.ravel())


def _pairs_by_group(group: Indices) -> tuple[Indices, Indices]:
    members = [np.flatnonzero(group == number).astype(np.int32) for number in range(group[-1] + 1)]
    firsts, seconds = [], []
    for rows, columns in combinations_with_replacement(members, 2):
        first, second = np.repeat(rows, len(columns)), np.tile(columns, len(rows))
        firsts.append(first[first < second])
        seconds.append(second[first < second])
    return np.concatenate(firsts), np.concatenate(seconds)


def _worst_pairs(excess: Floats, least: float) -> Offsets:
    """The pairs violated by more than `least`, thinned to about the share that may be scanned."""
    sample = excess[:: max(len(excess) // 4096, 1)]
    cut = max(least, float(np.quantile(sample, 1 - _SCANNED_SHARE)))
    worst = np.flatnonzero(excess >= cut) if cut > 0 else np.empty(0, np.int64)
    # Ties at the cut may be many.
    return worst[:: max(int(len(worst) / (_SCANNED_SHARE * len(excess))), 1)]
