"""Points and groups of points that have come to rest in the wrong place.

Each is placed afresh among neighbors that stay still, and moves if the new place is the likelier.
If its ranges fit both places about as well, it is ambiguous.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import orthogonal_procrustes

from geomlens.core.arrays import Flags, Floats, Offsets
from geomlens.ranges.adjustment import adjust
from geomlens.ranges.connectivity import joined_by
from geomlens.ranges.dissection import Dissection
from geomlens.ranges.network import Network, Noise, norms, sums_by
from geomlens.ranges.odds import Odds
from geomlens.ranges.patches import Grower
from geomlens.ranges.placing import losses, other_places, settle
from geomlens.ranges.unfolding import LEAST_NOISE, SPARE_DIMS, squeezed
from geomlens.runtime.run import Run

# Two places fit as well if their costs differ by less. Neighbors have leaned toward the present
# place, so this is more than a test of significance would ask.
_AS_WELL = 8.0
_GAIN = 1.0
_GROUP_SIZES = (2, 4, 8, 16, 40)
# The share of all points, those that fit worst, around which groups are tried.
_STRAINED_SHARE = 0.02
_LEAST_STRAINED = 30
# A point has gone elsewhere if it moved by this many deviations of a median range.
_ELSEWHERE = 4.0
# In median ranges: two rough layouts disagree on a point that they put farther apart.
_DIFFERENT = 0.12
_SWEEPS = 60


class _Verdict(NamedTuple):
    """What new places cost more than the old: by the `ranges` alone, and `overall`."""

    ranges: Floats
    overall: Floats


class Mender:
    """One round of moves for the `free` points of a layout, in place.

    `moved` marks the points that went elsewhere. `rival` is how far off a point has another place
    that its ranges fit as well, or 0.
    """

    def __init__(
        self,
        network: Network,
        noise: Noise,
        positions: Floats,
        free: Flags,
        rng: np.random.Generator,
        run: Run,
    ) -> None:
        self.moved = np.zeros(network.points, np.bool_)
        self.rival = np.zeros(network.points)
        self._network = network
        self._noise = noise
        self._deviation = noise.typical()
        self._positions = positions
        self._free = free
        self._rng = rng
        self._run = run
        self._odds = Odds(network, noise, positions, free)
        self._grower = Grower(network)

    def mend(self, others: list[Floats]) -> None:
        """`others` are rough layouts of the same points, which may be right where this is not."""
        network, dim = self._network, self._positions.shape[1]
        for other in others:
            self._borrow(other)
        self._move_points(np.flatnonzero(self._free))
        self._move_points(self._strained())
        # Were most points to move, the rest would seem to be the firm ones.
        for size in (size for size in _GROUP_SIZES if 2 * size < network.points):
            for mirror in None, 0:
                if self._run.expired:
                    return
                self._move_groups(self._groups(self._strained(), size), mirror)
        # What hangs on few points may be flipped as a whole, however large, and show no strain.
        tried = ~self._free
        # Were most points loose, the search for their paths would take quadratic time.
        most = int(np.clip(np.median(network.degrees) // 2 + 1, dim + 1, 2 * dim + 4))
        for paths in range(dim + 1, most + 1):
            if self._run.expired:
                return
            loose = ~joined_by(network, paths, ~self._free)
            self._mirror(loose, loose & ~tried, network.points // 2)
            tried = tried | loose
        if not self._free.all():
            self._mirror(self._free, self._free, network.points)

    def _borrow(self, other: Floats) -> None:
        """Try the other layout's places for each connected group on which the two disagree."""
        center = self._positions.mean(axis=0)
        other = other - other.mean(axis=0)
        other = other @ orthogonal_procrustes(other, self._positions - center)[0] + center
        gaps = norms(other - self._positions)
        differs = self._free & (gaps > max(3 * float(np.median(gaps)), _DIFFERENT))
        labels = self._connected(differs)
        self._move_groups((labels + 1) * differs, other)

    def _connected(self, among: Flags) -> Offsets:
        network = self._network
        labels = network.rows(among[network.first] & among[network.second]).components()
        return labels.astype(np.int64)

    def _mirror(self, loose: Flags, new: Flags, largest: int) -> None:
        """Try mirror images of each connected group of `loose` points that is largely `new`."""
        labels = self._connected(loose)
        sizes = np.bincount(labels)[labels]
        wanted = (sizes > 1) & (sizes <= largest) & (np.bincount(labels, new)[labels] > sizes / 4)
        # One image folds a group over its neck, and the other twists the neck.
        for mirror in range(min(self._positions.shape[1], 2)):
            self._move_groups((labels + 1) * wanted, mirror)

    def _strained(self) -> Offsets:
        count = max(int(_STRAINED_SHARE * self._network.points), _LEAST_STRAINED)
        excess = excess_loss(self._network, self._noise, self._positions)
        strain = excess / np.sqrt(np.maximum(self._network.degrees, 1))
        # Chance lets the second worst of two neighbors have its turn.
        order = np.argsort(-strain - self._rng.normal(scale=0.5, size=len(strain)))
        return order[self._free[order]][:count]

    def _move_points(self, points: Offsets) -> None:
        if self._run.expired:
            return
        network, positions = self._network, self._positions
        owners, places = other_places(network, self._noise, positions, points, self._rng, self._run)
        new, old = (self._costs_alone(owners, x) for x in (places, positions[owners]))
        verdict = _Verdict(new.ranges - old.ranges, new.overall - old.overall)
        order = np.argsort(verdict.overall, kind="stable")
        best = order[np.unique(owners[order], return_index=True)[1]]
        gains = np.zeros(network.points)
        gains[owners[best]] = -verdict.overall[best]
        # A gain was reckoned with the neighbors still, so of two neighbors only one moves.
        first, second = network.first, network.second
        gains[np.where(gains[first] < gains[second], first, second)] = 0.0
        taken = np.zeros(len(owners), np.bool_)
        taken[best] = gains[owners[best]] > _GAIN
        self._record(owners, places, verdict, taken)

    def _costs_alone(self, owners: Offsets, places: Floats) -> _Verdict:
        """What each place costs for its owner."""
        links, odds = self._network.links, self._odds
        counts = self._network.degrees[owners]
        which = np.repeat(np.arange(len(owners)), counts)
        slots = np.arange(len(which)) + (links.starts[owners] - np.cumsum(counts) + counts)[which]
        fitted = norms(places[which] - self._positions[links.neighbors[slots]])
        ranges = sums_by(which, odds.of_lengths(links.edges[slots], fitted), len(owners))
        others = sums_by(which, odds.of_measuring(fitted), len(owners))
        others += odds.of_crowding(places, owners, np.arange(self._network.points))
        return _Verdict(ranges, ranges + others)

    def _record(self, points: Offsets, places: Floats, verdict: _Verdict, taken: Flags) -> None:
        steps = norms(places - self._positions[points])
        tied = np.where(taken, -verdict.ranges, verdict.ranges) < _AS_WELL
        far = steps > _ELSEWHERE * self._deviation
        np.maximum.at(self.rival, points[tied & far], steps[tied & far])
        self.moved[points[taken & far]] = True
        self._positions[points[taken]] = places[taken]

    def _move_groups(self, groups: Offsets, start: Floats | int | None) -> None:
        """Place groups afresh, which are numbered from 1 and do not touch each other.

        They `start` from these positions, from the `_mirrored` image of this number, or else
        lifted into spare dimensions.
        """
        whole, odds, count = self._network, self._odds, int(groups.max()) + 1
        rows = np.flatnonzero(groups[whole.first] | groups[whole.second])
        if not len(rows) or self._run.expired:
            return
        points = np.union1d(whole.first[rows], whole.second[rows]).astype(np.int64)
        network = whole.rows(rows).among(points)
        group, before = groups[points], self._positions[points]
        free = group > 0
        if isinstance(start, int):
            after = _mirrored(network, before, group, start)
        elif start is not None:
            after = np.where(free[:, None], start[points], before)
        else:
            lifts = self._rng.normal(scale=0.7, size=(count, SPARE_DIMS))[group]
            lifts += self._rng.normal(scale=0.3, size=lifts.shape)
            lifted = np.hstack([before, lifts * free[:, None]])
            after = squeezed(network, lifted, free, before.shape[1], _SWEEPS)
        self._fit(network, Noise(self._noise.absolute[rows], self._noise.relative), after, group)
        of_row = np.maximum(group[network.first], group[network.second])
        outward = group[network.first] != group[network.second]
        ranges = np.zeros(count)
        others = np.zeros(count)
        for sign, places in (1, after), (-1, before):
            fitted = network.fitted(places)
            ranges += sign * sums_by(of_row, odds.of_lengths(rows, fitted), count)
            others += sign * sums_by(of_row, odds.of_measuring(fitted) * outward, count)
            crowding = odds.of_crowding(places[free], group[free], groups)
            others += sign * sums_by(group[free], crowding, count)
        verdict = _Verdict(ranges[group[free]], (ranges + others)[group[free]])
        self._record(points[free], after[free], verdict, verdict.overall < -_GAIN)

    def _fit(self, network: Network, noise: Noise, positions: Floats, group: Offsets) -> None:
        """Fit a rough layout. Precise ranges would all seem wrong, so the noise falls by stages."""
        free = group > 0
        factor = max(LEAST_NOISE / self._deviation, 1.0)
        settle(network, noise.times(2 * factor), positions, free, 3)
        # Point by point, neither a large group nor precise ranges would settle.
        if factor > 3 or np.bincount(group[free]).max() > _GROUP_SIZES[-1]:
            tree = Dissection(network, positions, free)
            for stage in np.geomspace(4 * factor, 1, int(np.log10(factor) / 2) + 2):
                adjust(tree, noise.times(stage), positions, free, 3, self._run)
        settle(network, noise, positions, free, 5)

    def _groups(self, seeds: Offsets, size: int) -> Offsets:
        links = self._network.links
        groups = np.zeros(len(self._free), np.int64)
        near = ~self._free
        for number, seed in enumerate(seeds.tolist(), 1):
            if near[seed]:
                continue
            members = self._grower.members(seed, size)
            members = members[~near[members]]
            groups[members] = number
            near[members] = True
            for member in members.tolist():
                near[links.neighbors[links.starts[member] : links.starts[member + 1]]] = True
        return groups


def excess_loss(network: Network, noise: Noise, positions: Floats) -> Floats:
    """How much more than is usual each point's ranges cost, in deviations of one range's cost."""
    costs = losses(noise.misses(network.fitted(positions), network.lengths))
    return network.at_points(costs - costs.mean()) / max(float(costs.std()), 1.0)


def _mirrored(network: Network, positions: Floats, group: Offsets, axis: int) -> Floats:
    """Each group's mirror image along an `axis` of the points that hold it, the shortest first."""
    count = int(group.max()) + 1
    first, second = group[network.first], group[network.second]
    outward = first != second
    held = np.maximum(first, second)[outward]
    holders = positions[np.where(first == 0, network.first, network.second)[outward]]
    centers = sums_by(held, holders, count) / np.maximum(np.bincount(held, None, count), 1)[:, None]
    holders -= centers[held]
    scatter = sums_by(held, holders[:, :, None] * holders[:, None], count)
    normals = np.linalg.eigh(scatter)[1][:, :, axis]
    normals[0] = 0.0
    heights = np.einsum("ij,ij->i", positions - centers[group], normals[group])
    return np.asarray(positions - 2 * heights[:, None] * normals[group], np.float64)
