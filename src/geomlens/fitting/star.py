"""The star model d_ij = a_i + a_j, in which a point is nothing but its distance from a center."""

import numpy as np

from geomlens.core.arrays import Flags, Floats
from geomlens.core.dot import dot
from geomlens.core.kernel import kernel

_MOST_SWEEPS, _SETTLED = 200, 1e-10


@kernel
def star_reach(distances: Floats, known: Flags) -> Floats:
    """The a of least squared error on the known pairs."""
    size = len(distances)
    weights, counts, sums = np.zeros((size, size)), np.zeros(size), np.zeros(size)
    pairs, total = 0.0, 0.0
    for i in range(size):
        for j in range(size):
            if known[i, j]:
                weights[i, j] = 1.0
                counts[i] += 1
                sums[i] += distances[i, j]
        pairs += counts[i]
        total += sums[i]
    typical = total / max(pairs, 1.0)
    reach, steps = np.full(size, typical / 2), np.zeros(size)
    for _ in range(_MOST_SWEEPS):
        # Jacobi's method, damped since both ends of a pair move at once.
        for i in range(size):
            missing = sums[i] - counts[i] * reach[i] - dot(weights[i], reach)
            steps[i] = missing / max(counts[i], 1.0)
        largest = 0.0
        for i in range(size):
            reach[i] += steps[i] / 2
            largest = max(largest, abs(steps[i]))
        if largest <= _SETTLED * abs(typical):
            break
    return reach


@kernel
def less_star(distances: Floats, known: Flags) -> Floats:
    """What the star model that is fitted to the known pairs leaves of every entry."""
    reach, left = star_reach(distances, known), np.empty(distances.shape)
    for i in range(len(reach)):
        for j in range(len(reach)):
            left[i, j] = distances[i, j] - (reach[i] + reach[j])
    return left


def star_residuals(distances: Floats, known: Flags) -> Floats:
    """What the star model leaves of each known distance, and 0 elsewhere."""
    return np.where(known, less_star(distances, known), 0.0)
