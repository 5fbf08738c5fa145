"""How sure each position is."""

from itertools import combinations

import numpy as np
import scipy

from geomlens.core.arrays import Flags, Floats
from geomlens.ranges.cholesky import Cholesky, Springs, point_stiffness
from geomlens.ranges.network import Network
from geomlens.ranges.search import Layout


def covariances(layout: Layout, factors: Cholesky, frame: Flags) -> Floats:
    """Each point's covariance, to first order.

    It holds after the best rigid motion of the points in the `frame`, if any, onto the truth: the
    inner constraints of a free network, by Baarda's S-transformation.
    """
    blocks = factors.covariances()[0]
    if not frame.any():
        return blocks
    motions = _rigid_motions(layout.positions - layout.positions[frame].mean(axis=0))
    counted = motions * frame[:, None, None]
    fitting = counted @ np.linalg.pinv(np.einsum("nia,nib->ab", counted, counted))
    with_motion = factors.solve(fitting)
    of_motion = np.einsum("nia,nib->ab", fitting, with_motion)
    mixed = (with_motion - motions @ of_motion / 2) @ motions.transpose(0, 2, 1)
    return np.asarray(blocks - mixed - mixed.transpose(0, 2, 1), np.float64)


def own_errors(network: Network, springs: Springs) -> Floats:
    """Each point's standard error along its weakest direction, were its neighbors exact."""
    least = np.linalg.eigvalsh(point_stiffness(network, springs, np.arange(len(network))))[:, 0]
    return np.asarray(springs.free / np.sqrt(np.maximum(least, 1e-300)), np.float64)


def radii(blocks: Floats, freedom: float, chance: float = 0.95) -> Floats:
    """The radius of a ball that holds the truth with this chance, by Satterthwaite's rule.

    `freedom` is that of the residuals from which the noise was measured.
    """
    total = np.maximum(np.einsum("nii->n", blocks), 1e-150)
    axes = np.maximum(total**2 / np.maximum(np.einsum("nij,nij->n", blocks, blocks), 1e-300), 1.0)
    quantile = scipy.special.fdtri(axes, max(freedom, 1.0), chance)
    return np.asarray(np.sqrt(total * quantile), np.float64)


def _rigid_motions(positions: Floats) -> Floats:
    """The velocity of each point under each shift and each turn."""
    points, dim = positions.shape
    motions = np.zeros((points, dim, dim * (dim + 1) // 2))
    motions[:, :, :dim] = np.eye(dim)
    for number, (a, b) in enumerate(combinations(range(dim), 2), dim):
        motions[:, a, number] = -positions[:, b]
        motions[:, b, number] = positions[:, a]
    return motions
