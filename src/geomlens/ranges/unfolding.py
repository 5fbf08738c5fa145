"""A layout from nothing: classical scaling of shortest paths, relaxed with room to spare.

Lengths are in units of the median range, here and in the rest of the package.
"""

import numpy as np

from geomlens.core.arrays import Flags, Floats, Indices
from geomlens.core.kernel import kernel
from geomlens.paths.dijkstra import length_rows
from geomlens.paths.frontier import new_search
from geomlens.ranges.network import Network

#: Parts of a layout turn over through these extra dimensions, where they would else be stuck.
SPARE_DIMS = 2
_PIVOTS = 24
_PATH_SWEEPS = 30
_RANGE_SWEEPS = 120
_MOMENTUM = 0.85
# Of a visit to a row.
_SECONDS_PER_AXIS = 3e-9
# In median misses: where a range counts half. Cauchy's loss never quite lets go of one.
_CAUCHY_WIDTH = 4.0
# The share of its spare coordinates that a point loses in the first sweep, and in the last.
_FIRST_SQUEEZE = 0.002
_LAST_SQUEEZE = 0.5
#: Relaxation is not precise, so it takes no smaller miss than this for a sign of a wrong range.
LEAST_NOISE = 0.02


def unfolded(network: Network, dim: int, rng: np.random.Generator, patience: float = 1) -> Floats:
    """Positions for connected points. Paths keep them spread out while the ranges take hold.

    The sweeps are in proportion to the `patience`, and with very little the pivots are few too.
    """
    count = min(max(int(min(4 * patience, 1) * _PIVOTS), 3 * dim), network.points)
    # Points with many ranges have the straightest paths.
    pivots = np.argsort(rng.exponential(size=network.points) / network.degrees)[:count]
    paths = np.empty((count, network.points))
    links = network.links
    length_rows(links, network.lengths, pivots.astype(np.int32), new_search(links), paths)
    positions = _pivot_scaling(paths, dim + SPARE_DIMS)
    positions += rng.normal(scale=0.02, size=positions.shape)
    free = np.ones(network.points, np.bool_)
    if sweeps := int(min(patience, 1) * _PATH_SWEEPS):
        near, far = np.nonzero(paths > 0)
        relax(network.joined(pivots[near], far, paths[near, far]), positions, free, dim, sweeps)
    return squeezed(network, positions, free, dim, int(patience * _RANGE_SWEEPS))


def unfolding_seconds(network: Network, dim: int, patience: float) -> float:
    visits = _PATH_SWEEPS * _PIVOTS * network.points + 2 * patience * _RANGE_SWEEPS * len(network)
    return _SECONDS_PER_AXIS * (dim + SPARE_DIMS) * visits


def squeezed(network: Network, positions: Floats, free: Flags, dim: int, sweeps: int) -> Floats:
    """Relax the `free` points while their coordinates past `dim` are pressed to zero."""
    relax(network, positions, free, dim, sweeps, squeeze=True)
    flat = np.ascontiguousarray(positions[:, :dim])
    relax(network, flat, free, dim, sweeps // 3)
    return flat


def relax(
    network: Network,
    positions: Floats,
    free: Flags,
    dim: int,
    sweeps: int,
    *,
    squeeze: bool = False,
) -> None:
    """Lower a robust stress in place, by majorization with momentum."""
    # Halfway between absolute and relative noise, since it is not known which holds.
    weights = 2 / (1 + network.lengths**2)
    mobility = free / np.maximum(network.at_points(weights), 1e-300)
    pressures = np.geomspace(_FIRST_SQUEEZE, _LAST_SQUEEZE, sweeps) * squeeze
    rows = network.first, network.second, network.lengths, weights
    _sweep(*rows, positions, mobility, dim, pressures)


def _pivot_scaling(paths: Floats, dim: int) -> Floats:
    """Brandes and Pich's classical scaling from a few rows of distances."""
    products = paths**2 - np.mean(paths**2, axis=0)
    products -= products.mean(axis=1, keepdims=True)
    values, vectors = np.linalg.eigh(products @ products.T)
    axes = vectors[:, ::-1][:, :dim] / np.maximum(values[::-1][:dim], 1e-12) ** 0.25
    positions: Floats = np.zeros((paths.shape[1], dim))
    positions[:, : axes.shape[1]] = products.T @ axes
    spread = 2 * np.sum(positions**2) / len(positions)
    return positions * float(np.sqrt(np.mean(paths**2) / max(spread, 1e-300)))


@kernel
def _sweep(
    first: Indices,
    second: Indices,
    lengths: Floats,
    weights: Floats,
    positions: Floats,
    mobility: Floats,
    dim: int,
    pressures: Floats,
) -> None:
    points, axes = positions.shape
    velocity = np.zeros((points, axes))
    force = np.zeros((points, axes))
    median = 0.2
    for pressure in pressures:
        wrong = (_CAUCHY_WIDTH * max(median, LEAST_NOISE / 2)) ** 2
        above = 0
        for row in range(len(lengths)):
            a, b = np.uint32(first[row]), np.uint32(second[row])
            square = 1e-18
            for axis in range(axes):
                square += (positions[a, axis] - positions[b, axis]) ** 2
            fitted = np.sqrt(square)
            miss = weights[row] * (fitted - lengths[row]) ** 2
            above += miss > median**2
            pull = weights[row] * (lengths[row] - fitted) * wrong / (fitted * (wrong + miss))
            for axis in range(axes):
                along = pull * (positions[a, axis] - positions[b, axis])
                force[a, axis] += along
                force[b, axis] -= along
        # This follows the median miss from sweep to sweep, without a sort.
        median *= 0.85 + 0.3 * above / max(len(lengths), 1)
        for point in range(points):
            for axis in range(axes):
                push = mobility[point] * force[point, axis]
                if axis >= dim:
                    push -= pressure * positions[point, axis]
                velocity[point, axis] = _MOMENTUM * velocity[point, axis] + push
                positions[point, axis] += velocity[point, axis]
                force[point, axis] = 0.0
