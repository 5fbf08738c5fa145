"""Information-theoretic metric learning, as a problem for Project and Forget.

For whitened points, minimizes ``LogDet(M, I) + slack * sum(LogDet(limit', limit))`` such that a
similar pair's squared distance under M is at most its own limit', and a dissimilar pair's at least.
See Davis, Kulis, Jain, Sra and Dhillon, "Information-Theoretic Metric Learning", 2007.
"""

import math
from collections.abc import Sequence

import numpy as np

from geomlens.core.arrays import Floats, Indices, Offsets
from geomlens.core.dot import dot
from geomlens.core.kernel import kernel
from geomlens.runtime.run import Run
from geomlens.solver.active_set import ONE_TILE, ActiveSet
from geomlens.solver.certificates import relative_gap
from geomlens.solver.loop import Standing
from geomlens.solver.oracle import Found
from geomlens.solver.rows import Rows


def pair_keys(first: Offsets, second: Offsets, dissimilar: bool, points: int) -> Offsets:
    """Keys that hold a pair's two points, and in the lowest bit whether they are dissimilar."""
    low, high = np.minimum(first, second), np.maximum(first, second)
    return np.asarray(2 * (low * points + high) + dissimilar, np.int64)


class Itml:
    """The projector, the oracle and the certificate, which share the matrix and its factor.

    Any matrix is feasible with the right slack, so the rule for stopping is the duality gap.
    """

    tiles = ONE_TILE
    fewest_sweeps = 3

    def __init__(
        self,
        points: Floats,
        limits: Floats,
        keys: Offsets,
        *,
        slack: float,
        tol: float,
        generator: np.random.Generator,
    ) -> None:
        self._points, self._limits, self._keys = points, limits, keys
        self._slack, self._tol = slack, tol
        self._generator = generator
        self.matrix = np.eye(points.shape[1])
        self._mapped = points
        self._remembered = np.empty(0, np.int64)
        self._divergence = self._value = 0.0
        self._standing = Standing(math.inf, math.inf)

    @property
    def x(self) -> Floats:
        return self.matrix.ravel()

    def assess(self, active: Sequence[ActiveSet]) -> tuple[float, list[float]]:
        (rows,) = active
        scales, axes = np.linalg.eigh(self.matrix)
        scales = np.maximum(scales, np.finfo(np.float64).tiny)
        self._mapped, self._divergence = self._points @ (axes * np.sqrt(scales)), _logdet(scales)
        keys, y = rows.rows.keys, rows.multipliers
        self._remembered = keys[y > 0]
        sign, given = 1 - 2 * (keys & 1), self._limits[keys & 1]
        relaxed = 1 / (1 / given - sign * y / self._slack)
        excess = sign * (squared_lengths(self._mapped, rows.rows.columns) - relaxed)
        lagrangian = self._divergence + self._slack * _logdet(relaxed / given) + np.sum(y * excess)
        return float(lagrangian), [float((excess / relaxed).max(initial=0.0))]

    def find(self, x: Floats, run: Run) -> Found:
        keys = self._keys
        ends = np.column_stack(np.divmod(keys >> 1, len(self._points))).astype(np.int32)
        ratio = squared_lengths(self._mapped, ends.ravel()) / self._limits[keys & 1]
        # No matrix can part two identical points.
        violated = np.where(keys & 1, (ratio < 1) & (ratio > 0), ratio > 1)
        keys, ratio = keys[violated], ratio[violated]
        self._value = self._divergence + self._slack * _logdet(ratio)
        new = ~np.isin(keys, self._remembered, assume_unique=True)
        rows = Rows(
            keys, np.arange(0, 2 * len(keys) + 1, 2, dtype=np.int32), ends[violated].ravel()
        )
        return Found(rows, float(np.abs(ratio[new] - 1).max(initial=0.0)), len(violated) / 4)

    def project(self, active: Sequence[ActiveSet], sweeps: int, violation: float, run: Run) -> None:
        (rows,) = active
        for _ in range(sweeps):
            # Pairs far outnumber dimensions, and then a random order converges much faster.
            order = self._generator.permutation(len(rows))
            _sweep(
                self.matrix,
                self._points,
                rows.rows,
                rows.multipliers,
                order,
                self._limits,
                self._slack,
            )
            if run.expired:
                break

    def judge(self, x: Floats, violation: float, lower_bound: float, run: Run) -> Standing:
        gap = max(relative_gap(self._value, lower_bound), 0.0)
        self._standing = Standing(gap, gap / self._tol)
        return self._standing

    def promising(self, x: Floats, violation: float, lower_bound: float) -> bool:
        return self._standing.shortfall <= 1

    def answer(self, x: Floats, lower_bound: float, run: Run) -> tuple[Floats, Standing]:
        return x, self._standing


def _logdet(ratios: Floats) -> float:
    return float(np.sum(ratios - np.log(ratios) - 1))


@kernel
def squared_lengths(points: Floats, ends: Indices) -> Floats:
    """The squared distance of each pair, whose two points stand one after the other in `ends`."""
    lengths = np.empty(len(ends) // 2)
    for pair in range(len(lengths)):
        first, second, total = points[ends[2 * pair]], points[ends[2 * pair + 1]], 0.0
        for axis in range(len(first)):
            total += (first[axis] - second[axis]) ** 2
        lengths[pair] = total
    return lengths


@kernel
def _sweep(
    matrix: Floats,
    points: Floats,
    rows: Rows,
    multipliers: Floats,
    order: Offsets,
    limits: Floats,
    slack: float,
) -> None:
    """Project onto each pair in turn, which is a rank-one update of the matrix."""
    size = len(matrix)
    difference, image = np.empty(size), np.empty(size)
    for row in order:
        first, second = points[rows.columns[2 * row]], points[rows.columns[2 * row + 1]]
        for i in range(size):
            difference[i] = first[i] - second[i]
        for i in range(size):
            image[i] = dot(matrix[i], difference)
        length = dot(image, difference)
        dissimilar = rows.keys[row] & 1
        sign = 1 - 2 * dissimilar
        inverse_limit = 1 / limits[dissimilar] - sign * multipliers[row] / slack
        step = max(sign * slack / (slack + 1) * (inverse_limit - 1 / length), -multipliers[row])
        if step != 0 and length > 0:
            multipliers[row] += step
            factor = -sign * step / (1 + sign * step * length)
            for i in range(size):
                scaled = factor * image[i]
                for j in range(size):
                    matrix[i, j] += scaled * image[j]
