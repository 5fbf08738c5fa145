"""A node of the branching tree: the clusterings that obey some decisions, and a bound on them."""

import numpy as np

from geomlens.clustering.exact.cuts import Cuts, joined, renamed
from geomlens.clustering.exact.reductions import forced_pairs, groups_of, merged
from geomlens.clustering.exact.separation import Family, separate
from geomlens.clustering.exact.star_program import Program, ascend, program_of, reduced_scores
from geomlens.core.arrays import Flags, Floats, Indices, Offsets
from geomlens.core.dot import dot
from geomlens.core.kernel import kernel

# A round takes in cuts with this many pairs for each positive pair, up to a limit.
_ROOM_PER_PAIR, _LEAST_ROOM, _MOST_ROOM = 40, 1000, 2_000_000
_MOST_CUT_PAIRS, _MOST_SEPARATION_WORK = 10_000_000, 300_000_000
# Nanoseconds of a round: for each entry of the matrix, for each entry of a cut, and in any case.
_ENTRY_WORK, _CUT_WORK, _ROUND_WORK = 30, 50, 100_000
# Around this size, cache misses double those figures.
_CACHED_NODES = 700
# A round's bytes, for the same entries.
_ENTRY_BYTES, _CUT_BYTES = 70, 40
# How far z moves at a time, for a reduced score as large as the pair's own or the typical one.
_STEP, _MOVES_PER_ROUND = 4.0, 6
_LEAST_VIOLATION = 0.002
_MOST_ROUNDING_SWEEPS = 8
# In the choice of a pair to branch on, its own score counts as this many typical shared neighbors.
_OWN_WEIGHT = 6
_OFFSET_MARGIN = 1e-10


class Subproblem:
    """A clustering costs `offset` and its cost under `scores`, and at least `bound`.

    `members` maps the component's nodes to the rows of `scores`, or to negative numbers for those
    whose clusters are final. Minus infinity marks the pairs that must stay apart.
    """

    def __init__(
        self, scores: Floats, z: Floats, cuts: Cuts, members: Indices, offset: float, bound: float
    ) -> None:
        self.scores, self.z, self.cuts, self.members = scores, z, cuts, members
        self.offset, self.bound = offset, max(bound, offset * (1 - _OFFSET_MARGIN))
        #: The centers that the present pass of the search for cuts has yet to visit.
        self.centers_left = np.empty(0, np.int64)
        self._assess(program_of(cuts, scores))

    @property
    def bytes(self) -> int:
        return 3 * self.scores.nbytes + sum(part.nbytes for part in self.cuts) + self.members.nbytes

    @property
    def round_bytes(self) -> int:
        return _ENTRY_BYTES * self.scores.size + _CUT_BYTES * (self._cut_pairs + self._room)

    def tighten(self, family: Family, unit: float, rng: np.random.Generator) -> float:
        """One round: add violated cuts, and improve the multipliers. Returns the work."""
        scores, size = self.scores, len(self.scores)
        give = _STEP / np.maximum(np.abs(scores), unit)
        centers = self.centers_left if len(self.centers_left) else rng.permutation(size)
        found, done, work = separate(
            scores,
            _free(self.z, give, self._reduced),
            give,
            centers,
            family,
            _LEAST_VIOLATION,
            int(rng.integers(2**62)),
            self._room,
            _MOST_SEPARATION_WORK,
        )
        self.centers_left = centers[done:]
        self.cuts = renamed(joined(self.cuts, found), np.arange(size, dtype=np.int32))
        program = program_of(self.cuts, scores)
        ascend(program, self.cuts.multipliers, scores, give, self.z, _MOVES_PER_ROUND)
        self._assess(program)
        work += _ENTRY_WORK * scores.size + _CUT_WORK * self._cut_pairs
        return _ROUND_WORK + work * min(1 + size / _CACHED_NODES, 2)

    def reduced(self, cutoff: float) -> "Subproblem":
        """Without choices that would cost `cutoff` or more. It is this one if there are none."""
        together, apart = forced_pairs(self._reduced, cutoff - self._reduced_bound)
        return self._decided(together, apart) if together.any() or apart.any() else self

    def branch(self, pair: tuple[int, int], *, join: bool) -> "Subproblem":
        chosen, none = np.zeros((2, *self.scores.shape), np.bool_)
        chosen[pair] = chosen[pair[::-1]] = True
        return self._decided(chosen, none) if join else self._decided(none, chosen)

    def doubtful_pair(self) -> tuple[int, int]:
        """The pair to branch on: one that z leaves open, and whose ends attract the same nodes.

        There is one as long as any score is positive.
        """
        merit = _merits(self.scores, self.z)
        if not merit.max() > 0:
            merit = self.scores
        first, second = np.unravel_index(merit.argmax(), merit.shape)
        return int(first), int(second)

    def rounded(self, rng: np.random.Generator) -> tuple[Indices, float]:
        """A clustering of the component's nodes that is near z, and its cost."""
        labels, cost = _round(self.scores, self.z, rng.permutation(len(self.scores)))
        labels = np.append(labels, np.int32(0))[self.members.clip(min=-1)]
        return np.where(self.members < 0, self.members, labels), self.offset + cost

    @property
    def _room(self) -> int:
        wanted = _ROOM_PER_PAIR * int(np.count_nonzero(self.scores > 0)) // 2
        # Fewer would not repay the passes over the matrix.
        wanted = max(wanted, self.scores.size)
        return max(min(wanted, _MOST_ROOM, _MOST_CUT_PAIRS - self._cut_pairs), _LEAST_ROOM)

    def _assess(self, program: Program) -> None:
        self._reduced, bound = reduced_scores(program, self.cuts.multipliers, self.scores)
        self._reduced_bound = bound + self.offset * (1 - _OFFSET_MARGIN)
        self.bound, self._cut_pairs = max(self.bound, self._reduced_bound), len(program.columns)

    def _decided(self, together: Flags, apart: Flags) -> "Subproblem":
        groups = groups_of(self.scores, together, apart)
        scores, z, cost = merged(self.scores, self.z, groups, int(groups.max()) + 1, apart)
        # Each node that drops out is a finished cluster, and gets the next negative number.
        final = min(int(self.members.min()), 0) - np.cumsum(groups < 0, dtype=np.int32)
        places = np.where(groups < 0, final, groups)
        members = np.where(self.members < 0, self.members, places[self.members.clip(min=0)])
        cuts = renamed(self.cuts, groups)
        return Subproblem(scores, z, cuts, members, self.offset + cost, self.bound)


@kernel
def _free(z: Floats, give: Floats, reduced: Floats) -> Floats:
    free = np.zeros(z.shape)
    for i in range(len(z)):
        for j in range(len(z)):
            if give[i, j]:
                free[i, j] = z[i, j] + give[i, j] * reduced[i, j]
    return free


@kernel
def _merits(scores: Floats, z: Floats) -> Floats:
    size = len(scores)
    alike, merits, mean = np.empty((size, size)), np.zeros((size, size)), 0.0
    for u in range(size):
        for v in range(size):
            alike[u, v] = max(scores[u, v], 0.0)
            mean += alike[u, v] / size**2
    for u in range(size):
        for v in range(u):
            if 0 < z[u, v] < 1:
                at_stake = dot(alike[u], alike[v]) + _OWN_WEIGHT * mean * alike[u, v]
                merits[u, v] = min(z[u, v], 1 - z[u, v]) * at_stake
    return merits


@kernel
def _round(scores: Floats, z: Floats, order: Offsets) -> tuple[Indices, float]:
    """Place each node where z draws it most, and then move nodes while their scores gain."""
    size = len(scores)
    labels, pull = np.empty(size, np.int32), np.zeros(size + 1)
    labels[:] = size
    for sweep in range(_MOST_ROUNDING_SWEEPS):
        moved = False
        for node in order:
            pull[:] = 0.0
            for other in range(size):
                by_z = z[node, other] - 0.5 if scores[node, other] > -np.inf else -np.inf
                if other != node:
                    pull[labels[other]] += scores[node, other] if sweep else by_z
            # Some label is unused, and has no pull, so going alone is among the choices.
            best = labels[node] if sweep else 0
            for label in range(size):
                if pull[label] > pull[best]:
                    best = label
            moved |= best != labels[node]
            labels[node] = best
        if not moved:
            break
    cost = 0.0
    for u in range(size):
        for v in range(u):
            cost += max(-scores[u, v] if labels[u] == labels[v] else scores[u, v], 0.0)
    return labels, cost
