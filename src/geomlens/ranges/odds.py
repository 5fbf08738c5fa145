"""Which of two places is the likelier, from what the rest of the layout shows.

A point with few ranges often fits two places, above all if one of its ranges may be wrong. The
layout then knows more than the ranges do: how often a range is too long or too short, and at which
distances pairs get measured. A place among many points with no range to any of them is unlikely.

Costs are -2 log likelihood, like a sum of squared misses.
"""

import numpy as np
import scipy

from geomlens.core.arrays import Flags, Floats, Indices, Offsets
from geomlens.ranges.network import Network, Noise

_FAR_OFF = 4.0
_SAMPLED_POINTS = 300
_SHELLS = 6
# The shells hold at most this many times as many points as a point has ranges.
_CROWD = 8
# No pair is taken to be sure of a range, so that a few missing ones cannot outweigh the rest.
_SUREST = 0.8
# Where even near pairs are measured more rarely than this, a missing range says nothing.
_TELLING = 0.05


def _has_two_kinds(network: Network) -> bool:
    """Whether no cycle is odd, as with tags and beacons. A tag is not ranged by those around it."""
    size = np.int32(network.points)
    ends = np.append(network.first, network.second), np.append(network.second, network.first)
    cover = Network(2 * network.points, ends[0], ends[1] + size, np.tile(network.lengths, 2))
    own, copies = cover.components().reshape(2, -1)
    return not (own == copies).any()


class Odds:
    """Learned from the present `positions`, which it does not follow."""

    def __init__(self, network: Network, noise: Noise, positions: Floats, free: Flags) -> None:
        self._network = network
        self._noise = noise
        fitted = network.fitted(positions)
        misses = noise.misses(fitted, network.lengths)
        self._too_long = (np.sum(misses < -_FAR_OFF) + 0.5) / (len(network) + 100)
        self._too_short = (np.sum(misses > _FAR_OFF) + 0.5) / (len(network) + 100)
        self._tree = scipy.spatial.cKDTree(positions, copy_data=True)
        sample = positions[:: max(len(positions) // _SAMPLED_POINTS, 1)]
        # A few long ranges must not make every point a neighbor of every place.
        crowd = min(_CROWD * 2 * len(network) // network.points + 1, network.points)
        crowded = np.median(self._tree.query(sample, [crowd])[0])
        reach = float(np.minimum(np.quantile(fitted, 0.999), crowded)) + 1e-9
        self._radii = reach * np.append(np.linspace(0, 1, _SHELLS + 1)[1:], 1.15)
        near = scipy.spatial.cKDTree(sample).count_neighbors(self._tree, self._radii) - len(sample)
        pairs = np.append(near, len(sample) * (len(positions) - 1))
        pairs = np.diff(pairs, prepend=0) * len(positions) / len(sample) / 2
        measured = np.bincount(np.searchsorted(self._radii, fitted), minlength=len(pairs))
        chances = np.minimum((measured + 0.5) / (pairs + 1), _SUREST)
        telling = float(np.average(chances, weights=measured)) >= _TELLING
        telling &= not _has_two_kinds(network.rows(free[network.first] | free[network.second]))
        self._absent = -2 * np.log1p(-chances) * telling
        self._absent[-1] = 0.0
        self._present = (-2 * np.log(chances) - self._absent) * telling

    def of_lengths(self, rows: Offsets | Indices, fitted: Floats) -> Floats:
        """What each range costs if its points are this far apart: it is noisy, or else wrong."""
        given = self._network.lengths[rows]
        noise = Noise(self._noise.absolute[rows], self._noise.relative)
        misses = noise.misses(fitted, given)
        # A wrong range may be off by about its own length.
        width = np.minimum(noise.deviations(given) / np.maximum(given, 0.3), 1.0)
        wrong = np.where(misses < 0, self._too_long, self._too_short) * width
        return np.asarray(-2 * np.log(np.exp(-(misses**2) / 2) + 2.5 * wrong), np.float64)

    def of_measuring(self, fitted: Floats) -> Floats:
        """What it costs that a pair this far apart has a range, beyond its having none."""
        return np.asarray(self._present[np.searchsorted(self._radii, fitted)], np.float64)

    def of_crowding(self, places: Floats, own: Offsets, groups: Offsets) -> Floats:
        """What each place would cost if it had no range to the points around.

        Each place is one for a point of the group `own`, whose other members do not count.
        """
        if not self._absent.any() or not len(places):
            return np.zeros(len(places))
        near = scipy.spatial.cKDTree(places).sparse_distance_matrix(
            self._tree, self._radii[-1], output_type="ndarray"
        )
        costs = self._absent[np.searchsorted(self._radii, near["v"])]
        costs[own[near["i"]] == groups[near["j"]]] = 0.0
        return np.bincount(near["i"], costs, len(places)).astype(np.float64)
