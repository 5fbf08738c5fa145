"""Small random problems with constraints, and their optima from a list of all clusterings."""

from functools import cache
from typing import NamedTuple

import numpy as np

import geomlens as gl


@cache
def partitions(nodes):
    """Every clustering, as a row of labels."""
    rows = np.zeros((1, 1), np.int8)
    for _ in range(nodes - 1):
        choices = rows.max(axis=1) + 2
        labels = np.concatenate([np.arange(count, dtype=np.int8) for count in choices])
        rows = np.column_stack([rows.repeat(choices, axis=0), labels])
    return rows


class Problem(NamedTuple):
    """NaN marks the unlisted pairs of `scores`. Nodes of group -1 have none."""

    scores: np.ndarray
    unlisted: float
    together: list
    apart: list
    groups: np.ndarray

    def signed(self):
        sources, targets = np.nonzero(np.triu(~np.isnan(self.scores), 1))
        return gl.SignedGraph(
            names=tuple(range(len(self.scores))),
            sources=sources,
            targets=targets,
            scores=self.scores[sources, targets],
            unlisted=self.unlisted,
        )

    def solved(self, **options):
        one_per = {node: group for node, group in enumerate(self.groups) if group >= 0} or None
        return gl.cluster(
            self.signed(), together=self.together, apart=self.apart, one_per=one_per, **options
        )

    def costs(self, labels):
        """For each row of labels, its cost, or infinity if it breaks a constraint."""
        labels = np.atleast_2d(labels)
        first, second = np.triu_indices(len(self.scores), 1)
        joined = labels[:, first] == labels[:, second]
        scores = np.nan_to_num(self.scores[first, second], nan=self.unlisted)
        costs = (joined != (scores > 0)) @ np.abs(scores)
        same_group = (self.groups[first] == self.groups[second]) & (self.groups[first] >= 0)
        broken = joined[:, same_group].any(axis=1)
        for pairs, wanted in ((self.together, True), (self.apart, False)):
            for one, other in pairs:
                broken |= (labels[:, one] == labels[:, other]) != wanted
        return np.where(broken, np.inf, costs)

    def optimum(self):
        return self.costs(partitions(len(self.scores))).min()


def random_problem(seed, nodes=None):
    """Whole, real or widely spread scores, few or many, with any mix of constraints."""
    rng = np.random.default_rng(seed)
    nodes = nodes or int(rng.integers(4, 10))
    shape = nodes, nodes
    scores = [
        rng.choice([-1.0, 1.0], shape),
        rng.integers(-3, 5, shape) * 0.1,
        rng.normal(0.4, 1, shape),
        rng.normal(0.4, 1, shape) * 10 ** rng.uniform(-3, 3, shape),
    ][rng.integers(4)]
    scores[rng.random(shape) > rng.choice([0.4, 0.7, 1])] = np.nan
    scores = np.where(np.tri(nodes), scores, scores.T)

    def pairs():
        count = rng.choice([0, 0, 1, 3])
        return [tuple(rng.choice(nodes, 2, replace=False).tolist()) for _ in range(count)]

    least, most = [(-1, 0), (0, 2), (0, 3), (-1, 4), (0, nodes)][rng.integers(5)]
    groups = rng.integers(least, most, nodes)
    return Problem(scores, rng.choice([0, 0, -0.3, -1]), pairs(), pairs(), groups)
