"""Cholesky's factors of the normal equations, by nested dissection of the layout.

Cuts through the layout split the points into a tree of fronts, each a dense matrix (Duff and Reid,
1983). SciPy's sparse LU is several times slower and larger, and cannot give the entries of the
inverse that the errors need. These come from Takahashi's recurrence, from the root down.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtri

from geomlens.core.arrays import Flags, Floats, Indices, Offsets
from geomlens.core.kernel import kernel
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
    """The first `own` of these `points` are eliminated here, and the rest further up.

    `rows` are the ranges that first meet here, and `ends` their two places among the points.
    `below` has each child's number, and the places here of the points that it passes up.
    """

    points: Offsets
    own: int
    rows: Offsets
    ends: Offsets
    below: list[tuple[int, Offsets]]


class Dissection:
    """The `fronts`, children first.

    Where ranges are long, no small cut exists. Those across a cut are then `uncoupled`: each holds
    its two ends as if the other were fixed. Such networks are stiff, so this changes little.
    """

    def __init__(self, network: Network, positions: Floats) -> None:
        self.network = network
        self.fronts: list[Front] = []
        self.uncoupled: Flags = np.zeros(len(network), np.bool_)
        self._positions = positions
        self._is_long = False
        self._scratch = np.zeros(network.points, np.int64)
        self._split(np.arange(network.points), np.arange(len(network)))

    def factor_bytes(self, dim: int) -> float:
        """What the factors take, with the few whole fronts that are held at a time."""
        sizes = np.array([(front.own, len(front.points)) for front in self.fronts], np.float64)
        return 8 * dim**2 * float(sizes.prod(axis=1).sum() + 5 * sizes.max() ** 2)

    def _split(self, points: Offsets, rows: Offsets) -> int:
        """Add the fronts of these points, whose `rows` may also lead to points further up."""
        give_up_if_late()
        first, second = self.network.first, self.network.second
        own = points
        children = []
        if len(points) > _LEAF_POINTS:
            own, rows, halves = self._cut(points, rows)
            children = [self._split(*half) for half in halves if len(half[0])]
        passed = [self.fronts[child].points[self.fronts[child].own :] for child in children]
        met = np.unique(np.concatenate([first[rows], second[rows], *passed]))
        members = np.concatenate([own, np.setdiff1d(met, own, assume_unique=True)])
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
        # Of the two ends of a row across, the one with more such rows covers more of them.
        ends, which, counts = np.unique(
            np.stack([first[across], second[across]]), return_inverse=True, return_counts=True
        )
        cut = ends[np.unique(np.where(counts[which[0]] >= counts[which[1]], *which))]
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


class Springs(NamedTuple):
    """The matrix, as a spring for each row: stiff `along` its `direction`, and `around` in all.

    Points that are not `free` are held. Every coordinate is also tied to its place by `ridge`.
    """

    direction: Floats
    along: Floats
    around: Floats
    free: Flags
    ridge: float


class Cholesky:
    """For each front, the inverse of its diagonal block of L, and the block beside that."""

    def __init__(self, tree: Dissection, springs: Springs) -> None:
        self._tree = tree
        self._springs = springs
        self._factors: list[tuple[Floats, Floats]] = []
        dim = springs.direction.shape[1]
        diagonal = point_stiffness(tree.network, springs, np.flatnonzero(tree.uncoupled))
        diagonal += springs.ridge * np.eye(dim)
        updates: dict[int, Floats] = {}
        for number, front in enumerate(tree.fronts):
            give_up_if_late()
            matrix = np.zeros((len(front.points) * dim,) * 2)
            _add_springs(matrix, front.points, front.own, front.rows, front.ends, springs, diagonal)
            for child, places in front.below:
                _extend_add(matrix, _coordinates(places, dim), updates.pop(child))
            own = front.own * dim
            inverse = _inverse_factor(matrix[:own, :own])
            beside = inverse @ matrix[:own, own:]
            updates[number] = matrix[own:, own:] - beside.T @ beside
            self._factors.append((inverse, beside))

    @property
    def log_determinant(self) -> float:
        """That of the matrix on the free points."""
        total = 0.0
        for front, (inverse, _) in zip(self._tree.fronts, self._factors, strict=True):
            pivots = inverse.diagonal().reshape(front.own, self._springs.direction.shape[1])
            total -= 2 * np.log(pivots[self._springs.free[front.points[: front.own]]]).sum()
        return total

    def solve(self, forces: Floats) -> Floats:
        """The movement of each point under `forces`, with any last axis of several cases."""
        values = forces.reshape(*forces.shape[:2], -1) * self._springs.free[:, None, None]
        shape = -1, *values.shape[1:]
        cases = values.shape[2]
        steps = list(zip(self._tree.fronts, self._factors, strict=True))
        give_up_if_late()
        for front, (inverse, beside) in steps:
            own, others = front.points[: front.own], front.points[front.own :]
            solved = inverse @ values[own].reshape(-1, cases)
            values[own] = solved.reshape(shape)
            values[others] -= (beside.T @ solved).reshape(shape)
        for front, (inverse, beside) in reversed(steps):
            own, others = front.points[: front.own], front.points[front.own :]
            rest = values[own].reshape(-1, cases) - beside @ values[others].reshape(-1, cases)
            values[own] = (inverse.T @ rest).reshape(shape)
        return values.reshape(forces.shape)

    def covariances(self) -> tuple[Floats, Floats]:
        """Under the inverse matrix: each point's covariance, and each fitted length's variance."""
        tree, springs = self._tree, self._springs
        dim = springs.direction.shape[1]
        of_points = np.zeros((tree.network.points, dim, dim))
        of_rows = np.zeros(len(tree.network))
        from_above = {len(tree.fronts) - 1: np.zeros((0, 0))}
        for number in reversed(range(len(tree.fronts))):
            give_up_if_late()
            front = tree.fronts[number]
            inverse, beside = self._factors[number]
            outer = from_above.pop(number)
            response = inverse.T @ beside
            mixed = -response @ outer
            inner = inverse.T @ inverse - mixed @ response.T
            whole = np.block([[(inner + inner.T) / 2, mixed], [mixed.T, outer]])
            for child, places in front.below:
                entries = _coordinates(places, dim)
                from_above[child] = whole[entries[:, None], entries]
            by_point = whole.reshape(len(front.points), dim, len(front.points), dim)
            own = np.arange(front.own)
            of_points[front.points[own]] = by_point[own, :, own]
            between = by_point[front.ends[:, 0], :, front.ends[:, 1]]
            of_rows[front.rows] = -2 * _along(between, springs.direction[front.rows])
        of_points[~springs.free] = 0.0
        ends = tree.network.first, tree.network.second
        at_ends = np.array([_along(of_points[end], springs.direction) for end in ends])
        of_rows += at_ends.sum(axis=0)
        # An uncoupled row has been counted at each end. Take it out of both, and put it back once.
        counted = at_ends[:, tree.uncoupled]
        weights = springs.along[tree.uncoupled]
        without = np.sum(counted / np.maximum(1 - weights * counted, 1e-9), axis=0)
        of_rows[tree.uncoupled] = without / (1 + weights * without)
        return of_points, of_rows


def point_stiffness(network: Network, springs: Springs, rows: Offsets) -> Floats:
    """How these rows hold each point, were all other points fixed."""
    dim = springs.direction.shape[1]
    blocks = np.zeros((network.points, dim, dim))
    _add_to_points(blocks, network.first, network.second, rows, springs)
    return blocks


def _along(blocks: Floats, directions: Floats) -> Floats:
    values: Floats = np.einsum("ri,rij,rj->r", directions, blocks, directions)
    return values


def _coordinates(places: Offsets, dim: int) -> Offsets:
    return (places[:, None] * dim + np.arange(dim)).ravel()


def _inverse_factor(matrix: Floats) -> Floats:
    if not len(matrix):
        return np.zeros((0, 0))
    factor, failed = dpotrf(matrix, lower=True)
    if failed:
        raise np.linalg.LinAlgError("The normal equations are not positive definite.")
    return np.asarray(dtrtri(factor, lower=True, overwrite_c=True)[0], np.float64)


@kernel
def _stiffness(springs: Springs, row: int, i: int, j: int) -> float:
    along = springs.along[row] * springs.direction[row, i] * springs.direction[row, j]
    return float(along + (springs.around[row] if i == j else 0.0))


@kernel
def _add_to_points(
    blocks: Floats, first: Indices, second: Indices, rows: Offsets, springs: Springs
) -> None:
    for row in rows:
        for i in range(blocks.shape[1]):
            for j in range(blocks.shape[1]):
                value = _stiffness(springs, row, i, j)
                blocks[first[row], i, j] += value
                blocks[second[row], i, j] += value


@kernel
def _add_springs(
    matrix: Floats,
    points: Offsets,
    own: int,
    rows: Offsets,
    ends: Offsets,
    springs: Springs,
    diagonal: Floats,
) -> None:
    dim = diagonal.shape[1]
    for place in range(own):
        for i in range(dim):
            for j in range(dim):
                matrix[place * dim + i, place * dim + j] += diagonal[points[place], i, j]
    for place in range(len(rows)):
        a, b = ends[place, 0], ends[place, 1]
        coupled = springs.free[points[a]] and springs.free[points[b]]
        for i in range(dim):
            for j in range(dim):
                value = _stiffness(springs, rows[place], i, j)
                matrix[a * dim + i, a * dim + j] += value
                matrix[b * dim + i, b * dim + j] += value
                if coupled:
                    matrix[a * dim + i, b * dim + j] -= value
                    matrix[b * dim + i, a * dim + j] -= value


@kernel
def _extend_add(matrix: Floats, entries: Offsets, update: Floats) -> None:
    for i in range(len(entries)):
        line = matrix[entries[i]]
        for j in range(len(entries)):
            line[np.uint64(entries[j])] += update[i, j]
