"""A rough layout of the whole network, in the frame of its anchors if it has any."""

from functools import partial
from typing import NamedTuple

import numpy as np
import scipy
from scipy.linalg import orthogonal_procrustes

from geomlens.core.arrays import Flags, Floats, Offsets
from geomlens.ranges.adjustment import mixed_noise
from geomlens.ranges.network import Network, norms
from geomlens.ranges.patches import stitched
from geomlens.ranges.unfolding import LEAST_NOISE, relax, unfolded, unfolding_seconds
from geomlens.runtime.run import Run

# A small network is unfolded several times, as far as this many rows in all.
_ROWS_IN_ALL = 40_000
_MOST_TRIES = 12
_MANY_ROWS = 200_000
_SWEEPS = 60
_PINNINGS = 5


class Anchors(NamedTuple):
    """The `points` that hold still, and their `places`, a row each."""

    points: Offsets
    places: Floats

    def free(self, count: int) -> Flags:
        """Which of so many points are no anchors."""
        return np.isin(np.arange(count), self.points, invert=True)


def no_anchors(dim: int) -> Anchors:
    return Anchors(np.zeros(0, np.int64), np.zeros((0, dim)))


def braced(network: Network, anchors: Anchors) -> Network:
    """The network with rows between anchors, enough to hold them nearly rigid and connected."""
    if len(anchors.points) < 2:
        return network
    count, dim = anchors.places.shape
    tree = scipy.spatial.cKDTree(anchors.places)
    _, nearest = tree.query(anchors.places, min(count, 2 * dim + 3))
    near = np.asarray(nearest)[:, 1:]
    pairs = np.stack([np.repeat(np.arange(count), near.shape[1]), near.ravel()])
    ends = anchors.points[pairs]
    labels = network.joined(ends[0], ends[1], np.ones(near.size)).components()
    one_each = np.unique(labels[anchors.points], return_index=True)[1]
    pairs = np.unique(np.sort(np.hstack([pairs, [one_each[1:], one_each[:-1]]]), axis=0), axis=1)
    first, second = pairs[:, pairs[0] != pairs[1]]
    lengths = norms(anchors.places[first] - anchors.places[second])
    return network.joined(anchors.points[first], anchors.points[second], lengths)


def rough_layouts(
    network: Network, anchors: Anchors, patch_size: int, rng: np.random.Generator, run: Run
) -> list[Floats]:
    """The whole unfolded at once, and stitched from patches, with the best layout first.

    The first suits long ranges and beacons, and the second short ranges in any shape.
    """
    dim = anchors.places.shape[1]
    free = anchors.free(network.points)
    whole = braced(network, anchors)
    patience = 4 if len(whole) < _MANY_ROWS else 1
    # Half of the time is left for the rounds that follow.
    share = run.affords(2 * unfolding_seconds(whole, dim, patience))
    starts = [unfolded(whole, dim, rng, share * patience)]
    for _ in range(min(_ROWS_IN_ALL // len(whole), _MOST_TRIES) - 1):
        if not run.expired:
            starts.append(unfolded(whole, dim, rng))
    if network.points > patch_size and share == 1:
        with run.share_of_time(0.7):
            stitch = partial(stitched, whole, dim, patch_size, rng, run)
            positions = run.attempt(stitch, whole.fitting_seconds)
        starts += [] if positions is None else [positions]
    for positions in starts:
        if len(anchors.points):
            _pin(positions, anchors)
        else:
            # The longest axis comes first, for pictures.
            positions -= positions.mean(axis=0)
            positions[:] = positions @ np.linalg.eigh(positions.T @ positions)[1][:, ::-1]
        relax(network, positions, free, dim, int(share * _SWEEPS))
    if len(starts) == 1:
        return starts
    noise = mixed_noise(network, 0.5)
    sizes = [np.median(np.abs(noise.misses(network.fitted(x), network.lengths))) for x in starts]
    noise = noise.times(max(1.5 * float(min(sizes)), LEAST_NOISE))
    # Under a bounded loss, it would cost little to tear the layout in two.
    return sorted(
        starts,
        key=lambda x: np.log1p(noise.misses(network.fitted(x), network.lengths) ** 2 / 9).sum(),
    )


def _pin(positions: Floats, anchors: Anchors) -> None:
    """Turn a layout onto the anchors, and warp it the rest of the way, in place."""
    belief = np.ones(len(anchors.points))
    for _ in range(_PINNINGS):
        center = np.average(anchors.places, axis=0, weights=belief)
        positions -= np.average(positions[anchors.points], axis=0, weights=belief)
        ours = belief[:, None] * positions[anchors.points]
        positions[:] = positions @ orthogonal_procrustes(ours, anchors.places - center)[0] + center
        # A misplaced anchor must not drag the layout along.
        apart = norms(anchors.places - positions[anchors.points])
        belief = 1 / (1 + (apart / (3 * np.median(apart) + 0.5)) ** 4)
    # Were the anchors alone moved, their ranges would seem wrong and be dropped.
    nearest = list(range(1, min(len(anchors.points), 8) + 1))
    distances, which = scipy.spatial.cKDTree(positions[anchors.points]).query(positions, nearest)
    weights = 1 / (np.square(distances) + 1e-9)
    weights /= weights.sum(axis=1, keepdims=True)
    gaps = belief[:, None] * (anchors.places - positions[anchors.points])
    positions += np.einsum("ij,ijk->ik", weights, gaps[which])
    positions[anchors.points] = anchors.places
