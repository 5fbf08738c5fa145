"""Nested dissection of a layout: the order in which its normal equations are factored.

Cuts through the layout split the points into a tree of fronts, each a dense matrix (Duff and Reid,
1983).
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import maximum_bipartite_matching

from geomlens.core.arrays import Flags, Floats, Indices, Offsets
from geomlens.ranges.network import Network
from geomlens.runtime.attempts import give_up_if_late

_LEAF_POINTS = 40
# For fewer points, a search for the best cut would take longer than it saves.
_SEARCHED_POINTS = 300
# A cut through ranges that are short beside the whole meets at most about n^(2/3) points.
_CUT_FACTOR = 2.0
# In coordinates: a cut that is affordable in any case, and one below a cut that was not.
_CHEAP_CUT = 1400
_SMALL_CUT = 300


class Front(NamedTuple):
    """The first `own` of these `points` are eliminated here, and the rest further up, in order.

    `rows` are the ranges that first meet here, and `ends` their two places among the points.
    `below` has each child's number, and the places here of the points that it passes up.
    """

    points: Offsets
    own: int
    rows: Offsets
    ends: Offsets
    below: list[tuple[int, Offsets]]


class Dissection:
    """The `fronts` of the `free` points, children first. The rows `to_held` points are in none.

    Where ranges are long, no small cut exists. Those across a cut are then `uncoupled`: each holds
    its two ends as if the other were fixed. Such networks are stiff, so this changes little.
    """

    def __init__(self, network: Network, positions: Floats, free: Flags) -> None:
        self.network = network
        self.to_held: Flags = ~(free[network.first] & free[network.second])
        self.fronts: list[Front] = []
        self.uncoupled: Flags = np.zeros(len(network), np.bool_)
        self._positions = positions
        self._is_long = False
        self._scratch = np.zeros(network.points, np.int64)
        self._turn = np.zeros(network.points, np.int64)
        self._last_turn = 0
        self._split(np.flatnonzero(free), np.flatnonzero(~self.to_held))

    def factor_bytes(self, dim: int) -> float:
        """What the factors take, with the few whole fronts that are held at a time."""
        sizes = np.array([(front.own, len(front.points)) for front in self.fronts], np.float64)
        return 8 * dim**2 * float(sizes.prod(axis=1).sum() + 5 * sizes.max() ** 2)

    def _split(self, points: Offsets, rows: Offsets) -> int:
        """Add the fronts of these points, whose `rows` may also lead to points further up."""
        give_up_if_late()
        first, second = self.network.first, self.network.second
        own = points
        halves: list[tuple[Offsets, Offsets]] = []
        if len(points) > _LEAF_POINTS:
            own, rows, halves = self._cut(points, rows)
        # With every front in one order, a child's lower triangle adds to its parent's alone.
        self._last_turn -= len(own)
        self._turn[own] = self._last_turn + np.arange(len(own))
        children = [self._split(*half) for half in halves if len(half[0])]
        passed = [self.fronts[child].points[self.fronts[child].own :] for child in children]
        met = np.unique(np.concatenate([own, first[rows], second[rows], *passed]))
        members = met[np.argsort(self._turn[met])]
        place = self._scratch
        place[members] = np.arange(len(members))
        ends = np.stack([place[first[rows]], place[second[rows]]], axis=1)
        below = [(child, place[up]) for child, up in zip(children, passed, strict=True)]
        self.fronts.append(Front(members, len(own), rows, ends, below))
        return len(self.fronts) - 1

    def _cut(
        self, points: Offsets, rows: Offsets
    ) -> tuple[Offsets, Offsets, list[tuple[Offsets, Offsets]]]:
        """The points of a cut with their rows, and the two halves with theirs."""
        first, second = self.network.first[rows], self.network.second[rows]
        lower, upper = self._halves(points, first, second)
        side = self._scratch
        side[first] = side[second] = 0
        side[lower] = 1
        side[upper] = 2
        across = side[first] + side[second] == 3
        rising = side[first[across]] == 1
        ends = np.stack([first[across], second[across]])
        cut = _least_cover(*np.where(rising, ends, ends[::-1]))
        most = max(_CHEAP_CUT / self._positions.shape[1], _CUT_FACTOR * len(points) ** (2 / 3))
        if len(cut) > (_SMALL_CUT / self._positions.shape[1] if self._is_long else most):
            self._is_long = True
            self.uncoupled[rows[across]] = True
            rows, first, second = rows[~across], first[~across], second[~across]
        else:
            side[cut] = 0
        of_rows = side[first] | side[second]
        of_points = side[points]
        halves = [(points[of_points == half], rows[of_rows == half]) for half in (1, 2)]
        return points[of_points == 0], rows[of_rows == 0], halves

    def _halves(self, points: Offsets, first: Indices, second: Indices) -> tuple[Offsets, Offsets]:
        """The two sides of the plane that the fewest rows cross, for its balance."""
        count = len(points)
        places = self._positions[points] - self._positions[points].mean(axis=0)
        if count < _SEARCHED_POINTS:
            order = np.argsort(places[:, places.var(axis=0).argmax()], kind="stable")
            return points[order[: count // 2]], points[order[count // 2 :]]
        rank = self._scratch
        rank[first] = rank[second] = -1
        rank[points] = 0
        inner = (rank[first] == 0) & (rank[second] == 0)
        sizes = np.arange(count // 4, count - count // 4)
        found = []
        for heights in np.hstack([places, places @ np.linalg.eigh(places.T @ places)[1]]).T:
            order = points[np.argsort(heights, kind="stable")]
            rank[order] = np.arange(count)
            ends = rank[first[inner]], rank[second[inner]]
            opened, closed = (np.bincount(f(*ends), None, count) for f in (np.minimum, np.maximum))
            costs = (np.cumsum(opened - closed)[sizes - 1] + 1) / (sizes * (count - sizes))
            found.append((costs.min(), sizes[costs.argmin()], order))
        _, size, order = min(found, key=lambda each: each[0])
        return order[:size], order[size:]


def _least_cover(lower: Indices, upper: Indices) -> Offsets:
    """The fewest points that meet all these rows between two sides, by König's theorem."""
    if not len(lower):
        return np.zeros(0, np.int64)
    lower_points, rows = np.unique(lower, return_inverse=True)
    upper_points, columns = np.unique(upper, return_inverse=True)
    pairs = csr_array((np.ones(len(rows), np.bool_), (rows, columns)))
    mates = maximum_bipartite_matching(pairs, "column")
    spared = mates < 0
    taken = np.zeros(len(upper_points), np.bool_)
    while (needed := spared[rows] & ~taken[columns]).any():
        taken[columns[needed]] = True
        spared |= taken[mates]
    return np.append(lower_points[~spared], upper_points[taken]).astype(np.int64)
