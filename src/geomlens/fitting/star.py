"""The star model d_ij = a_i + a_j, in which a point is nothing but its distance from a center."""

import numpy as np

from geomlens.core.arrays import Flags, Floats

_MOST_SWEEPS, _SETTLED = 200, 1e-10


def star_reach(distances: Floats, known: Flags) -> Floats:
    """The a of least squared error on the known pairs."""
    weights = known.astype(np.float64)
    counts, sums = weights.sum(axis=1), distances.sum(axis=1, where=known)
    typical = sums.sum() / max(counts.sum(), 1)
    reach = np.full(len(distances), typical / 2)
    for _ in range(_MOST_SWEEPS):
        # Jacobi's method, damped since both ends of a pair move at once.
        step = (sums - counts * reach - np.einsum("ij,j->i", weights, reach)) / counts.clip(1)
        reach += step / 2
        if np.abs(step).max() <= _SETTLED * abs(typical):
            break
    return np.asarray(reach, np.float64)


def star_residuals(distances: Floats, known: Flags) -> Floats:
    """What the star model leaves of each known distance, and 0 elsewhere."""
    reach = star_reach(distances, known)
    return np.where(known, distances - (reach[:, None] + reach), 0.0)
