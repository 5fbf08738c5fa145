"""A weighted sample of all pairs that is dense where points are near each other.

Points are ordered by repeated halving of space. A block of that order meets all of its own points
and of its sibling's, and a sample from the other half at each larger scale. Every pair belongs to
exactly one scale, so the weighted sum over a block's partners is an unbiased sum over all points.
"""

import numpy as np
from numpy.typing import NDArray

from geomlens.core.arrays import Floats, Indices, Singles
from geomlens.core.kernel import kernel

_MOST_PER_BLOCK = 48
_LEAF, _MOST_AXES = 32, 32
SAMPLES_PER_SCALE = 32


def halvings(size: int) -> int:
    """How often the points are halved. Block b of 2**h starts at ``b * size >> h``."""
    return ((size - 1) // _MOST_PER_BLOCK).bit_length()


def spatial_order(points: NDArray[np.floating], rng: np.random.Generator) -> Indices:
    """An order in which each half, quarter and so on is split across a wide direction."""
    from scipy.spatial import KDTree

    # A random turn keeps two near points from always being parted by the same cut.
    turn = np.linalg.qr(rng.standard_normal((points.shape[1], min(points.shape[1], _MOST_AXES))))[0]
    return KDTree(np.einsum("ij,jk", points, turn), leafsize=_LEAF).indices.astype(np.int32)


@kernel
def most_partners(levels: int) -> int:
    return 2 * (_MOST_PER_BLOCK + 1) + (SAMPLES_PER_SCALE + 1) * levels


@kernel
def draw_partners(
    order: Indices, masses: Floats, block: int, offsets: Floats, partners: Indices, weights: Singles
) -> int:
    """Fill in a block's partners and their weights, and return their count.

    `masses` are running sums along the order, and a point is drawn in proportion to its own.
    `offsets` holds a random number in [0, 1) for each halving.
    """
    size, levels, count = len(order), len(offsets), 0
    near = max(levels - 1, 0)
    for at in range((block >> 1) * size >> near, ((block >> 1) + 1) * size >> near):
        partners[count], weights[count] = order[at], 1.0
        count += 1
    for level in range(1, levels):
        other = (block >> levels - level) ^ 1
        at, last = other * size >> level, (other + 1) * size >> level
        stride = (masses[last] - masses[at]) / SAMPLES_PER_SCALE
        mark = masses[at] + offsets[level] * stride
        while mark < masses[last]:
            at += int(np.searchsorted(masses[at + 1 : last], mark, side="right"))
            # A point that is heavier than the stride is always drawn, and counts once.
            partners[count] = order[at]
            weights[count] = max(stride / (masses[at + 1] - masses[at]), 1.0)
            count += 1
            while mark < masses[at + 1]:
                mark += stride
    return count
