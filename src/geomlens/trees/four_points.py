"""The oracle for the four-point condition.

Four points pair up in three ways. Call the three sums A, B and C, in the order in which they fall
in a reference metric. The rows |A - B| <= gap and C - A <= gap are linear, and keep the two largest
sums within the gap of each other, whichever they are.
"""

from typing import NamedTuple

import numpy as np

from geomlens.core.arrays import Floats, Indices, Offsets
from geomlens.core.kernel import kernel
from geomlens.runtime.run import Run, blocks
from geomlens.solver.active_set import ONE_TILE, ActiveSet
from geomlens.solver.oracle import RESOLUTION, Found
from geomlens.solver.rows import Rows
from geomlens.solver.triangles import TriangleOracle

_POINT_BITS = 14
# Keys above those of every triangle.
_QUADRUPLE = 1 << 62
# Quadruples scanned in the time of one visit to a row.
_SCAN_SPEED = 12
_ROWS_PER_BLOCK = 4
_SECONDS_PER_QUADRUPLE = 5e-10


class Reference(NamedTuple):
    """A matrix without ties among its sums. Where it is a tree's, C - B <= gap is a row too."""

    matrix: Floats
    is_tree: bool = False


class MixedRows(ActiveSet):
    """Triangles, and rows that hold two pairs' sum within `gap` above two others'."""

    def __init__(self, gap: float) -> None:
        super().__init__(coefficients=np.empty(0), limits=np.empty(0))
        self._gap = gap

    def forget_and_add(self, found: Rows, run: Run) -> None:
        super().forget_and_add(found, run)
        firsts, is_quadruple = self.rows.starts[:-1], self.rows.keys >= _QUADRUPLE
        self.coefficients = np.full(len(self.rows.columns), -1.0)
        self.coefficients[firsts] = self.coefficients[firsts[is_quadruple] + 1] = 1.0
        self.limits = np.where(is_quadruple, self._gap, 0.0)


class FourPointOracle:
    """Finds violated triangles, and a worst four-point row for each pair.

    A quadruple counts for the two of its points that come last in a random order. `violations` are
    the largest of the last search, among triangles and among quadruples.
    """

    tiles = ONE_TILE

    def __init__(
        self, triangles: TriangleOracle, reference: Reference, gap: float, rng: np.random.Generator
    ) -> None:
        self._triangles, self._reference, self._gap, self._rng = triangles, reference, gap, rng
        self._variable = triangles.matrix(np.arange(len(triangles.first), dtype=np.float64))
        self.violations = (np.inf, np.inf)

    def find(self, x: Floats, run: Run) -> Found:
        triangles = self._triangles.find(x, run)
        matrix, points = self._triangles.matrix(x), len(self._variable)
        order = self._rng.permutation(points)
        shuffled = np.ix_(order, order)
        reference = self._reference._replace(matrix=self._reference.matrix[shuffled])
        spreads, partners = _scan(matrix[shuffled], reference, run)
        self.violations = triangles.violation, max(float(spreads.max()) - self._gap, 0.0)
        third, fourth = np.nonzero(spreads > self._gap + RESOLUTION * x.max())
        corners = order[
            np.column_stack([*np.divmod(partners[third, fourth], points), third, fourth])
        ]
        keys, columns = self._rows(np.sort(corners, axis=1), matrix)
        starts = triangles.rows.starts
        rows = Rows(
            np.append(triangles.rows.keys, keys),
            np.append(starts, starts[-1] + 4 * np.arange(1, len(keys) + 1, dtype=np.int32)),
            np.append(triangles.rows.columns, columns),
        )
        return Found(rows, max(self.violations), triangles.cost + points**4 / 24 / _SCAN_SPEED)

    def _rows(self, corners: Offsets, matrix: Floats) -> tuple[Offsets, Indices]:
        """The keys and the variables of each quadruple's worst row, in order."""
        each = np.arange(len(corners))
        # Pairing k joins the first corner to corner k + 1, and the other two to each other.
        ends = corners[:, [[0, 0, 0], [1, 2, 3], [2, 1, 1], [3, 3, 2]]].transpose(1, 0, 2)

        def sums(entries: Floats) -> Floats:
            return np.asarray(entries[ends[0], ends[1]] + entries[ends[2], ends[3]])

        ranked = np.argsort(-sums(self._reference.matrix), axis=1)
        rows = np.array([(0, 1), (1, 0), (2, 0), (2, 1)][: 3 + self._reference.is_tree])
        values = np.take_along_axis(sums(matrix), ranked, axis=1)
        worst = rows[(values[:, rows[:, 0]] - values[:, rows[:, 1]]).argmax(axis=1)]
        more, less = (ends[:, each, ranked[each, worst[:, side]]] for side in range(2))
        keys = np.full(len(corners), _QUADRUPLE)
        last = corners.sum(axis=1) - more[0] - more[1] - less[1]
        for place, point in enumerate((more[0], more[1], less[1], last)):
            keys |= point << (_POINT_BITS * (3 - place))
        pairs = [self._variable[side[at], side[at + 1]] for side in (more, less) for at in (0, 2)]
        order = np.argsort(keys)
        return keys[order], np.column_stack(pairs)[order].astype(np.int32).ravel()


def scan_seconds(points: int) -> float:
    return _SECONDS_PER_QUADRUPLE * points**4 / 24


def largest_gap(matrix: Floats, run: Run, enough: float = np.inf) -> float:
    """The most by which the two largest sums of any four points differ: twice Gromov's delta.

    Any gap past `enough` will do in its place.
    """
    return float(_scan(matrix, Reference(matrix), run, enough)[0].max())


def _scan(
    matrix: Floats, reference: Reference, run: Run, enough: float = np.inf
) -> tuple[Floats, Offsets]:
    """For each pair, the largest left side of a row with two earlier points, and their code."""
    past_enough: list[slice] = []
    spreads, partners = np.zeros(matrix.shape), np.zeros(matrix.shape, np.int64)

    def scan(thirds: slice) -> None:
        if past_enough:
            return
        _scan_thirds(matrix, *reference, thirds.start, thirds.stop, spreads, partners)
        if spreads[thirds].max() > enough:
            past_enough.append(thirds)

    run.map(scan, blocks(len(matrix), _ROWS_PER_BLOCK))
    return spreads, partners


@kernel
def _scan_thirds(
    x: Floats,
    reference: Floats,
    is_tree: bool,
    first: int,
    last: int,
    spreads: Floats,
    partners: Offsets,
) -> None:
    points = np.uint64(len(x))
    for c in range(first, last):
        # Local copies let the compiler see that the stores overlap no input, and so vectorize.
        spread, partner = np.zeros(len(x)), np.zeros(len(x), np.int64)
        for b in range(c):
            for a in range(b):
                x_ab, x_ac, x_bc, code = x[a, b], x[a, c], x[b, c], a * len(x) + b
                r_ab, r_ac, r_bc = reference[a, b], reference[a, c], reference[b, c]
                for d in range(np.uint64(c + 1), points):
                    one, two, three = x_ab + x[c, d], x_ac + x[b, d], x_bc + x[a, d]
                    r_one, r_two = r_ab + reference[c, d], r_ac + reference[b, d]
                    r_three = r_bc + reference[a, d]
                    high, low = (one, two) if r_one > r_two else (two, one)
                    r_high, r_low = (r_one, r_two) if r_one > r_two else (r_two, r_one)
                    top, other = (three, high) if r_three > r_high else (high, three)
                    middle, bottom = (other, low) if r_three > r_low else (low, other)
                    ceiling = middle if is_tree and middle < top else top
                    worst = max(abs(top - middle), bottom - ceiling)
                    partner[d] = code if worst > spread[d] else partner[d]
                    spread[d] = worst if worst > spread[d] else spread[d]
        for column in range(len(x)):
            spreads[c, column], partners[c, column] = spread[column], partner[column]
