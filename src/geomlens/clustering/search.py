"""The search and the relaxation in turn, on the components that are too hard to settle outright."""

import math
from typing import NamedTuple

import numpy as np

from geomlens.clustering.cost import TOLERANCE, cost_of, grain_of
from geomlens.clustering.evolution import MEMBERS, Evolution
from geomlens.clustering.relaxation import relax
from geomlens.clustering.rounding import grow_balls
from geomlens.core.arrays import Indices
from geomlens.core.data import adjacency
from geomlens.core.result import figure
from geomlens.core.run import Run
from geomlens.core.signed import SignedGraph

_ROUNDING = 1e-9
# By default, the generations together pass over about this many nodes and pairs.
_SEARCH_WORK = 1_500_000
_FEWEST_GENERATIONS, _MOST_GENERATIONS = 2, 24
# The relaxation's default budget, in visits to rows.
_VISITS_PER_PAIR, _MOST_VISITS = 20_000, 1e9
_RADII = np.linspace(0.2, 0.49, MEMBERS)


class Step(NamedTuple):
    """A row of the history. Only rounds of the relaxation have the last two figures."""

    stage: str
    cost: float
    lower_bound: float
    rows_kept: float = math.nan
    max_violation: float = math.nan


class Search:
    """The best `labels` so far, their `cost`, a `lower_bound`, and the `history` of both."""

    def __init__(self, signed: SignedGraph, rng: np.random.Generator, run: Run) -> None:
        self._signed, self._rng, self._run = signed, rng, run
        self._evolution = Evolution(signed, rng)
        self._grain = grain_of(signed)
        self.labels: Indices = self._evolution.best.labels
        self.cost, self.lower_bound = math.inf, 0.0
        self.history: list[Step] = []
        self._take_best("search")

    @property
    def optimal(self) -> bool:
        return self.lower_bound >= (1 - TOLERANCE) * self.cost

    def solve(self, gamma: float | None, *, timed: bool) -> None:
        """Search, bound, round, and search again: until time is up if `timed`, else on a budget.

        The search goes first, so that the relaxation can stop once it has proved that cost.
        """
        pairs = len(self._signed.scores)
        generations = _SEARCH_WORK // (pairs + len(self._signed))
        half = min(max(generations, _FEWEST_GENERATIONS), _MOST_GENERATIONS) // 2
        with self._run.share_of_time(0.25):
            self._breed(half)
        if not self.optimal:
            self._relax(gamma, math.inf if timed else min(_VISITS_PER_PAIR * pairs, _MOST_VISITS))
        self._breed(math.inf if timed else half)

    def _breed(self, generations: float) -> None:
        with self._run.task("Searching for clusters") as update:
            done = 0
            while done < generations and not self.optimal and not self._run.expired:
                self._evolution.breed(self._run)
                self._take_best("search")
                done += 1
                state = f"generation {done:,}, cost {figure(self.cost)}"
                update(done / generations, state)

    def _relax(self, gamma: float | None, budget: float) -> None:
        signed = self._signed
        # A bound above the next lower multiple of the grain is as good as the cost itself.
        goal = min(self.cost * (1 + 2 * _ROUNDING) - self._grain, (1 - TOLERANCE) * self.cost)
        with self._run.share_of_time(0.7):
            relaxed = relax(signed, self._run, gamma=gamma, budget=budget, goal=goal)
        rounds = relaxed.history[["rows_kept", "max_violation", "lower_bound"]]
        for rows_kept, violation, bound in rounds.itertuples(index=False):
            self._raise_bound(bound)
            self._record("relaxation", rows_kept=rows_kept, max_violation=violation)
        self._raise_bound(relaxed.lower_bound)
        if not self.optimal and not self._run.expired:
            links = adjacency(signed.pairs)
            balls = [
                grow_balls(links, relaxed.x, self._rng.permutation(len(signed)), radius)
                for radius in _RADII
            ]
            self._evolution.adopt(balls, self._run)
            self._take_best("rounding")

    def _raise_bound(self, bound: float) -> None:
        if self._grain and bound > 0:
            bound = self._grain * math.ceil(bound / self._grain * (1 - _ROUNDING))
        self.lower_bound = max(self.lower_bound, bound)

    def _take_best(self, stage: str) -> None:
        labels = self._evolution.best.labels
        if (cost := cost_of(self._signed, labels)) < self.cost * (1 - _ROUNDING):
            self.labels, self.cost = labels, cost
            self._record(stage)

    def _record(self, stage: str, **details: float) -> None:
        self.history.append(Step(stage, self.cost, min(self.lower_bound, self.cost), **details))
