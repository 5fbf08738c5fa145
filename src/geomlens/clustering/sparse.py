"""The multilevel search and the metric relaxation in turn, on all sparse components at once."""

import math
from typing import NamedTuple

import numpy as np

from geomlens.clustering.cost import TOLERANCE, cost_of, grain_of, rounded_up
from geomlens.clustering.instance import Instance
from geomlens.clustering.relaxation.solve import Relaxed, solve_relaxation
from geomlens.clustering.relaxation.tags import without_tags
from geomlens.clustering.search.evolution import MEMBERS, Evolution
from geomlens.clustering.search.rounding import grow_balls
from geomlens.clustering.settling import connected_parts
from geomlens.core.arrays import Floats, Indices
from geomlens.core.data import adjacency
from geomlens.core.wording import figure
from geomlens.io.output.checkpoint import Checkpoint, State
from geomlens.runtime.run import Run

_STAGE = "search"
_LEAST_GAIN = 1e-9
# By default, the generations together pass over about this many nodes and pairs.
_SEARCH_WORK = 1_500_000
_FEWEST_GENERATIONS, _MOST_GENERATIONS = 2, 24
# Tags make moves this much slower, so that a large input with many gets only its first cycle.
_TAGGED_SLOWDOWN = 6
# The relaxation's default budget, in visits to rows.
_VISITS_PER_PAIR, _FEWEST_VISITS, _MOST_VISITS = 5_000, 2e7, 1e9
# In a component past the first size, path searches miss the cache and a visit takes ever longer.
# Past the second, one round of them takes about a minute, so the greedy first bound has to do.
_CACHED_NODES, _MOST_SEARCHED_NODES = 10_000, 40_000
# The relaxation's own gap. A finer one is tried only where it might prove the clusters optimal.
_FIRST_GAP = 1e-3
_RADII = np.linspace(0.2, 0.49, MEMBERS)


class HistoryRow(NamedTuple):
    """A row of the history. Only rounds of the relaxation have the last two figures."""

    stage: str
    cost: float
    lower_bound: float
    rows_kept: float = math.nan
    max_violation: float = math.nan


class SparseSearch:
    """The best `labels` so far, their `cost`, a `lower_bound`, and the `history` of both.

    Summed over a component, `node_bounds` bound that component's cost.
    """

    def __init__(
        self, instance: Instance, rng: np.random.Generator, checkpoint: Checkpoint, run: Run
    ) -> None:
        self._instance, self._rng, self._checkpoint, self._run = instance, rng, checkpoint, run
        saved = checkpoint.restore(_STAGE)
        self._evolution = Evolution(instance, rng, saved)
        self.labels: Indices = self._evolution.best.labels
        self._relaxed, self._priced = without_tags(instance)
        self.node_bounds, self.grain = self._priced, grain_of(instance.scores, instance.unlisted)
        self.cost, self.lower_bound = math.inf, 0.0
        self.history: list[HistoryRow] = []
        self.out_of_memory = False
        if saved:
            rows = zip(saved["stages"].tolist(), saved["history"].tolist(), strict=True)
            self.history = [HistoryRow(stage, *figures) for stage, figures in rows]
            self.lower_bound = self.history[-1].lower_bound
        self._take_best("search")

    @property
    def optimal(self) -> bool:
        return self.lower_bound >= (1 - TOLERANCE) * self.cost

    @property
    def _finished(self) -> bool:
        return self.optimal or self._run.expired

    def solve(self, gamma: float | None, *, timed: bool) -> None:
        """Search, bound, round, and search again. Unless `timed`, the relaxation has a budget.

        The search goes first, so that the relaxation can stop once it has proved that cost.
        """
        generations = _SEARCH_WORK // (len(self._instance.scores) + len(self._instance))
        if len(self._instance.tags.values) > len(self._instance) / 10:
            generations = min(generations // _TAGGED_SLOWDOWN, _MOST_GENERATIONS)
        else:
            generations = min(max(generations, _FEWEST_GENERATIONS), _MOST_GENERATIONS)
        first = math.ceil(generations / 4)
        budget = math.inf if timed else _default_visits(self._instance)
        with self._run.share_of_time(0.25):
            self._breed(first)
        if self.optimal:
            return
        relaxed = self._relax("relaxation", gamma, budget, _FIRST_GAP)
        if generations:
            self._round(relaxed.x)
        self._breed(generations)
        if gamma is None and self._proof_in_reach(relaxed):
            self._round(self._relax("proof", None, budget, TOLERANCE / 2).x)
            self._keep(now=True)

    def search_on(self) -> None:
        """Search until the time is up."""
        self._breed(math.inf)

    def _breed(self, last_generation: float) -> None:
        evolution = self._evolution
        with self._run.task("Searching for clusters") as update:
            while evolution.generations < last_generation and not self._finished:
                evolution.breed(self._run)
                self._take_best("search")
                self._keep(now=False)
                state = f"generation {evolution.generations:,}, cost {figure(self.cost)}"
                update(evolution.generations / last_generation, state)
        self._keep(now=True)

    def _keep(self, *, now: bool) -> None:
        def state() -> State:
            return {
                **self._evolution.state(),
                "stages": [step.stage for step in self.history],
                "history": [step[1:] for step in self.history],
            }

        self._checkpoint.keep(_STAGE, state, now=now)

    def _relax(self, stage: str, gamma: float | None, budget: float, tol: float) -> Relaxed:
        with self._run.share_of_time(0.7):
            relaxed = solve_relaxation(
                self._relaxed,
                self._run,
                gamma=gamma,
                budget=budget,
                goal=(1 - TOLERANCE / 2) * self.cost - self._priced.sum(),
                tol=tol,
                checkpoint=self._checkpoint,
                stage=stage,
            )
        if relaxed.node_bounds.sum() + self._priced.sum() > self.node_bounds.sum():
            self.node_bounds = relaxed.node_bounds + self._priced
        self.out_of_memory |= relaxed.stopped_by == "memory"
        rounds = relaxed.history[["rows_kept", "max_violation", "lower_bound"]]
        for rows_kept, violation, bound in rounds.itertuples(index=False):
            bound = rounded_up(bound + float(self._priced.sum()), self.grain)
            self.lower_bound = max(self.lower_bound, bound)
            self._record("relaxation", rows_kept=rows_kept, max_violation=violation)
        return relaxed

    def _proof_in_reach(self, relaxed: Relaxed) -> bool:
        """Whether the relaxation stopped at its tolerance, and a finer one might meet the cost."""
        if self._finished or relaxed.stopped_by:
            return False
        return bool(relaxed.value + self._priced.sum() >= (1 - TOLERANCE) * self.cost - self.grain)

    def _round(self, lengths: Floats) -> None:
        if self._finished:
            return
        links, nodes = adjacency(self._relaxed.pairs), len(self._instance)
        balls = [grow_balls(links, lengths, self._rng.permutation(nodes), r) for r in _RADII]
        self._evolution.adopt(balls, self._run)
        self._take_best("rounding")

    def _take_best(self, stage: str) -> None:
        labels = self._evolution.best.labels
        if (cost := cost_of(self._instance, labels)) < self.cost * (1 - _LEAST_GAIN):
            self.labels, self.cost = labels, cost
            self._record(stage)

    def _record(self, stage: str, **details: float) -> None:
        self.history.append(
            HistoryRow(stage, self.cost, min(self.lower_bound, self.cost), **details)
        )


def _default_visits(instance: Instance) -> float:
    largest = int(np.bincount(connected_parts(instance, np.zeros(len(instance), np.int32))).max())
    if largest > _MOST_SEARCHED_NODES and not instance.unlisted:
        return 0.0
    most = _MOST_VISITS * min(_CACHED_NODES / largest, 1.0)
    return max(min(_VISITS_PER_PAIR * len(instance.scores), most), _FEWEST_VISITS)
