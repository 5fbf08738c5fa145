"""One component as a matrix: the search and the proof in turn, each where it promises more."""

import numpy as np

from geomlens.clustering.cost import TOLERANCE, cost_of, grain_of
from geomlens.clustering.exact.branching import Proof
from geomlens.clustering.incumbent import Incumbent
from geomlens.clustering.instance import Instance, score_matrix
from geomlens.clustering.search.evolution import Evolution
from geomlens.clustering.search.gain_table import GainTable
from geomlens.clustering.settling import renumbered
from geomlens.core.arrays import Indices, Offsets
from geomlens.runtime.run import Run

#: Scores are dense where at least this share of the pairs is listed.
DENSE_SHARE = 0.2
# The proof's turns grow from the first size, for each entry of the matrix, to the longest.
_FIRST_TURN, _LONGEST_TURN = 2000, 3e8
# A proof is in reach within this share of the cost.
_REACHABLE_GAP = 0.05
# While its bound climbs, it goes first for this much work, or this much for each entry.
_HEAD_START, _FRUSTRATED_HEAD_START, _HEAD_START_PER_ENTRY = 4e9, 9e8, 2000
# The proof's work for each unit of the search's, if it is in reach and if it is not.
_HOPEFUL_SHARE, _HOPELESS_SHARE = 2.0, 0.1
_LEAST_GENERATION_ALLOWANCE = 4e9
_LEAST_GAIN = 1e-12


class Component:
    """Improves the incumbent's labels, cost and bound of one component, and touches no other."""

    def __init__(
        self,
        best: Incumbent,
        number: int,
        part: tuple[Offsets, Instance],
        rng: np.random.Generator,
        run: Run,
    ) -> None:
        self._best, self._number, self._rng, self._run = best, number, rng, run
        self._nodes, instance = part
        self._instance, self._scores = instance, score_matrix(instance)
        grain = grain_of(instance.scores, instance.unlisted)
        self._proof = Proof(self._scores, self._labels, self._cost, rng, grain)
        self._evolution: Evolution | None = None
        self._proof_work = self._search_work = 0.0
        self._climbing, self._unshared = True, False

    @property
    def optimal(self) -> bool:
        return self._gap <= TOLERANCE

    def step(self, allowance: float) -> float:
        """One turn of the proof or one generation of the search, and its work."""
        hopeful = self._gap <= _REACHABLE_GAP
        due = (_HOPEFUL_SHARE if hopeful else _HOPELESS_SHARE) * self._search_work
        if self._climbing:
            head_start = _FRUSTRATED_HEAD_START if self._proof.frustrated else _HEAD_START
            due = max(due, head_start, _HEAD_START_PER_ENTRY * self._scores.size)
        if self._proof_work <= due and not self._proof.out_of_memory:
            return self._prove()
        return self._search(min(allowance, max(self._search_work, _LEAST_GENERATION_ALLOWANCE)))

    @property
    def _labels(self) -> Indices:
        return renumbered(self._best.labels[self._nodes])

    @property
    def _gap(self) -> float:
        return 1 - float(self._best.bounds[self._number]) / self._cost if self._cost else 0.0

    @property
    def _cost(self) -> float:
        return float(self._best.costs[self._number])

    def _offer(self, labels: Indices) -> None:
        best, labels = self._best, renumbered(labels)
        if (cost := cost_of(self._instance, labels)) < best.costs[self._number] * (1 - _LEAST_GAIN):
            best.labels[self._nodes], best.costs[self._number] = self._nodes[labels], cost
            self._unshared = True

    def _prove(self) -> float:
        proof, best = self._proof, self._best
        proof.offer(self._labels, self._cost)
        before, cost = proof.lower_bound, proof.cost
        turn = min(max(_FIRST_TURN * self._scores.size, self._proof_work), _LONGEST_TURN)
        work = max(proof.advance(turn, self._run), self._scores.size)
        self._proof_work += work
        if proof.cost < cost:
            self._offer(proof.labels)
        after = proof.lower_bound
        best.bounds[self._number] = max(best.bounds[self._number], after)
        if proof.out_of_memory:
            best.out_of_memory = True
        self._climbing = proof.starting or after - before >= (proof.cost - after) / 2
        return work

    def _search(self, allowance: float) -> float:
        if self._evolution is None:
            dense = 2 * len(self._instance.scores) >= DENSE_SHARE * self._scores.size
            table = GainTable(self._scores, self._rng) if dense else None
            start = {"clusterings": [self._labels], "generations": 0}
            self._evolution = Evolution(self._instance, self._rng, self._run, start, table)
        elif self._unshared:
            self._evolution.adopt([lambda rng: self._labels])
        work = self._evolution.breed(allowance)
        self._search_work += work
        self._offer(self._evolution.best.labels)
        self._unshared = False
        return work
