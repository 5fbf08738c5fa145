"""The star model d_ij = a_i + a_j, in which a point is nothing but its distance from a center."""

import numpy as np

from geomlens.core.arrays import Flags, Floats
from geomlens.core.dot import dot
from geomlens.core.kernel import kernel

_MOST_SWEEPS, _SETTLED = 200, 1e-10


def star_reach(distances: Floats, known: Flags) -> Floats:
    """The a of least squared error on the known pairs."""
    weights = np.ascontiguousarray(known, np.float64)
    counts, sums = weights.sum(axis=1), distances.sum(axis=1, where=known, dtype=np.float64)
    typical = float(sums.sum() / max(counts.sum(), 1))
    reach = np.full(len(distances), typical / 2)
    _settle(weights, counts, sums, _SETTLED * abs(typical), reach)
    return reach


@kernel
def _settle(weights: Floats, counts: Floats, sums: Floats, slight: float, reach: Floats) -> None:
    """Jacobi's method, damped since both ends of a pair move at once."""
    steps = np.empty(len(reach))
    for _ in range(_MOST_SWEEPS):
        for point in range(len(reach)):
            missing = sums[point] - counts[point] * reach[point] - dot(weights[point], reach)
            steps[point] = missing / max(counts[point], 1.0)
        largest = 0.0
        for point in range(len(reach)):
            reach[point] += steps[point] / 2
            largest = max(largest, abs(steps[point]))
        if largest <= slight:
            break


def star_residuals(distances: Floats, known: Flags) -> Floats:
    """What the star model leaves of each known distance, and 0 elsewhere."""
    reach = star_reach(distances, known)
    return np.where(known, distances - (reach[:, None] + reach), 0.0)
