"""Exact search near a clustering, in the places where the relaxation disagrees with it.

See Danna, Rothberg and Le Pape, "Exploring Relaxation Induced Neighborhoods to Improve MIP
Solutions", Mathematical Programming 102 (2005).
"""

import numpy as np

from geomlens.clustering.constraints import contracted
from geomlens.clustering.cost import cost_of, grain_of
from geomlens.clustering.exact.branching import Proof
from geomlens.clustering.instance import Instance, score_matrix, within_components
from geomlens.clustering.settling import connected_parts, renumbered
from geomlens.core.arrays import Flags, Floats, Indices
from geomlens.paths.graphs import pair_components
from geomlens.runtime.run import Run

# Positive pairs are freed by their doubt: this much plus the disagreement, times lognormal noise.
_LEAST_DOUBT = 0.02
_NOISE = 0.3
# More pairs are freed after a neighborhood that was solved, and fewer after one that was not.
_FIRST_FREED = 100
_GROWTH = 1.15
_MOST_NODES = 500
# In the units of branch and cut: the work of one call, and that of contracting a pair.
_WORK = 6e9
_WORK_PER_PAIR = 2000


class Neighborhoods:
    def __init__(self, instance: Instance, run: Run) -> None:
        self._instance = instance
        self._run = run
        self._alike = np.flatnonzero(instance.scores > 0)
        self._freed = float(_FIRST_FREED)

    def improved(self, labels: Indices, lengths: Floats, rng: np.random.Generator) -> Indices:
        """Labels that cost no more. The `lengths` of the pairs are the relaxation's."""
        instance = self._instance
        work = 0.0
        while work < _WORK and not self._run.expired:
            work += _WORK_PER_PAIR * len(instance.scores)
            labels = connected_parts(instance, labels)
            groups, touched = self._around(labels, lengths, rng)
            solved = False
            if touched.sum() <= _MOST_NODES:
                by_group = np.empty(len(touched), np.int32)
                by_group[groups] = labels
                part = within_components(contracted(instance, groups), touched * 1, touched)
                found, solved, spent = self._solve(part, renumbered(by_group[touched]), rng)
                by_group[touched] = labels.max() + 1 + found
                labels = renumbered(by_group)[groups]
                work += spent
            if solved and self._freed >= len(self._alike):
                break
            self._freed = max(self._freed * (_GROWTH if solved else 1 / _GROWTH), 1.0)
        return labels

    def _around(
        self, labels: Indices, lengths: Floats, rng: np.random.Generator
    ) -> tuple[Indices, Flags]:
        """The groups that stay together, and those of the clusters that a freed pair touches."""
        sources = self._instance.sources[self._alike]
        targets = self._instance.targets[self._alike]
        apart = labels[sources] != labels[targets]
        doubts = _LEAST_DOUBT + np.abs(lengths[self._alike] - apart)
        freed = np.argsort(-doubts * rng.lognormal(0, _NOISE, len(doubts)))[: int(self._freed)]
        fixed = ~apart
        fixed[freed] = False
        groups = pair_components(len(labels), sources[fixed], targets[fixed])
        touched = np.zeros(groups.max() + 1, np.bool_)
        touched[groups] = np.isin(labels, labels[np.append(sources[freed], targets[freed])])
        return groups, touched

    def _solve(
        self, part: Instance, labels: Indices, rng: np.random.Generator
    ) -> tuple[Indices, bool, float]:
        """Better labels or the same, whether they are optimal, and the work."""
        if not (part.scores > 0).any():
            return np.arange(len(part), dtype=np.int32), True, 0.0
        grain = grain_of(part.scores, part.unlisted)
        proof = Proof(score_matrix(part), labels, cost_of(part, labels), rng, grain, diving=True)
        work = proof.advance(_WORK, self._run)
        return renumbered(proof.labels), proof.finished, work
