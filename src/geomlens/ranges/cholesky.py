"""Cholesky's factors of the normal equations, front by front.

SciPy's sparse LU is several times slower and larger, and cannot give the entries of the inverse
that the errors need. These come from Takahashi's recurrence, from the root down.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg.blas import dsyrk, dtrmm
from scipy.linalg.lapack import dpotrf, dtrtri

from geomlens.core.arrays import Flags, Floats, Indices, Offsets
from geomlens.core.kernel import inlined_kernel, kernel
from geomlens.ranges.dissection import Dissection
from geomlens.ranges.network import Network
from geomlens.runtime.attempts import give_up_if_late


class Springs(NamedTuple):
    """The matrix, as a spring for each row: stiff `along` its `direction`, and `around` in all.

    Points that are not `free` are held. Every coordinate is also tied to its place by `ridge`.
    """

    direction: Floats
    along: Floats
    around: Floats
    free: Flags
    ridge: float


class Lower(NamedTuple):
    """A front's lower triangle: its `own` columns, and the square of the `rest`."""

    own: Floats
    rest: Floats


class Cholesky:
    """For each front, the inverse of its diagonal block of L, and the block beside that."""

    def __init__(self, tree: Dissection, springs: Springs) -> None:
        self._tree = tree
        self._springs = springs
        self._factors: list[tuple[Floats, Floats]] = []
        dim = springs.direction.shape[1]
        diagonal = point_stiffness(
            tree.network, springs, np.flatnonzero(tree.uncoupled | tree.to_held)
        )
        diagonal += springs.ridge * np.eye(dim)
        updates: dict[int, Floats] = {}
        for number, front in enumerate(tree.fronts):
            give_up_if_late()
            own = front.own * dim
            size = len(front.points) * dim
            matrix = Lower(np.zeros((size, own)), np.zeros((size - own, size - own)))
            _add_springs(matrix, front.points, front.rows, front.ends, springs, diagonal)
            for child, places in front.below:
                _extend_add(matrix, _coordinates(places, dim), updates.pop(child))
            self._factors.append(_eliminate(matrix))
            updates[number] = matrix.rest

    @property
    def log_determinant(self) -> float:
        """That of the matrix on the free points."""
        return -2 * sum(float(np.log(inverse.diagonal()).sum()) for inverse, _ in self._factors)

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
            count, size = len(inverse), len(inverse) + len(outer)
            response = beside.T @ inverse
            whole = np.empty((size, size))
            whole[count:, count:] = outer
            whole[count:, :count] = mixed = outer @ -response
            whole[:count, count:] = mixed.T
            inner = inverse.T @ inverse - response.T @ mixed
            whole[:count, :count] = (inner + inner.T) / 2
            for child, places in front.below:
                from_above[child] = _among(whole, _coordinates(places, dim))
            by_point = whole.reshape(len(front.points), dim, len(front.points), dim)
            own = np.arange(front.own)
            of_points[front.points[own]] = by_point[own, :, own]
            between = by_point[front.ends[:, 0], :, front.ends[:, 1]]
            of_rows[front.rows] = -2 * _along(between, springs.direction[front.rows])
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


def _eliminate(matrix: Lower) -> tuple[Floats, Floats]:
    """The inverse of the diagonal block of L and the block beside it. The rest is updated.

    All is done in place. To LAPACK, the transpose of a lower triangle is an upper one.
    """
    count = matrix.own.shape[1]
    square, beside = matrix.own[:count].T, matrix.own[count:].T
    if square.size:
        if dpotrf(square, overwrite_a=True)[1]:
            raise np.linalg.LinAlgError("The normal equations are not positive definite.")
        dtrtri(square, overwrite_c=True)
    if beside.size:
        dtrmm(1.0, square, beside, trans_a=True, overwrite_b=True)
        dsyrk(-1.0, beside, 1.0, matrix.rest.T, trans=True, overwrite_c=True)
    return square.T, beside


@inlined_kernel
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
    matrix: Lower, points: Offsets, rows: Offsets, ends: Offsets, springs: Springs, diagonal: Floats
) -> None:
    """Each row has an end among the front's own points. Entries above the diagonal are not read."""
    own, rest = matrix
    count = own.shape[1]
    dim = diagonal.shape[1]
    for place in range(count // dim):
        for i in range(dim):
            for j in range(dim):
                own[place * dim + i, place * dim + j] += diagonal[points[place], i, j]
    for place in range(len(rows)):
        early = dim * min(ends[place, 0], ends[place, 1])
        late = dim * max(ends[place, 0], ends[place, 1])
        for i in range(dim):
            for j in range(dim):
                value = _stiffness(springs, rows[place], i, j)
                own[early + i, early + j] += value
                own[late + i, early + j] -= value
                if late < count:
                    own[late + i, late + j] += value
                else:
                    rest[late - count + i, late - count + j] += value


@kernel
def _extend_add(matrix: Lower, entries: Offsets, update: Floats) -> None:
    own, rest = matrix
    count = own.shape[1]
    among_own = 0
    for i in range(len(entries)):
        row = np.uint64(entries[i])
        among_own += entries[i] < count
        for j in range(np.uint64(among_own)):
            own[row, np.uint64(entries[j])] += update[i, j]
        row = np.uint64(entries[i] - count)
        for j in range(np.uint64(among_own), np.uint64(i + 1)):
            rest[row, np.uint64(entries[j] - count)] += update[i, j]


@kernel
def _among(matrix: Floats, entries: Offsets) -> Floats:
    part = np.empty((len(entries), len(entries)))
    for i in range(len(entries)):
        row = np.uint64(entries[i])
        for j in range(len(entries)):
            part[i, j] = matrix[row, np.uint64(entries[j])]
    return part
