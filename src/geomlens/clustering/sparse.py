"""The multilevel search beside the metric relaxation, on all sparse components at once."""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from geomlens.clustering.cost import TOLERANCE
from geomlens.clustering.incumbent import HistoryRow, Incumbent
from geomlens.clustering.remainder import Remainder, without_surplus_leaves
from geomlens.clustering.schedule import (
    SETTINGS,
    Course,
    Phase,
    default_generations,
    default_visits,
)
from geomlens.clustering.search.evolution import MEMBERS, Evolution, Helper
from geomlens.clustering.search.neighborhoods import Neighborhoods
from geomlens.clustering.search.rounding import rounded
from geomlens.clustering.settling import connected_parts
from geomlens.clustering.sparse_bound import SparseBound
from geomlens.core.arrays import Flags, Indices
from geomlens.core.signed import SignedGraph
from geomlens.core.wording import figure
from geomlens.io.output.checkpoint import Checkpoint, State
from geomlens.runtime.run import Run

_STAGE = "search"


class SparseSearch:
    """Improves an incumbent on the components that hold its `nodes`."""

    def __init__(
        self,
        best: Incumbent,
        nodes: Flags,
        rng: np.random.Generator,
        checkpoint: Checkpoint,
        run: Run,
    ) -> None:
        self._best, self._nodes, self._instance = best, nodes, best.part(nodes)
        self._checkpoint, self._run = checkpoint, run
        self._own = np.bincount(best.components, nodes) > 0
        saved = checkpoint.restore(_STAGE)
        brief = not default_generations(self._instance)
        self._evolution = Evolution(self._instance, rng, run, saved, brief=brief)
        self._neighborhoods = Neighborhoods(self._instance, run)
        best.offer(self._evolution.best.labels, nodes)
        if saved:
            cost, bound = self._others
            for stage, figures in zip(
                saved["stages"].tolist(), saved["history"].tolist(), strict=True
            ):
                best.history.append(
                    HistoryRow(stage, cost + figures[0], bound + figures[1], *figures[2:])
                )
            best.floor = best.history[-1].lower_bound

    def offer(self, labels: Indices) -> None:
        self._evolution.adopt([lambda rng: labels])
        self._best.offer(self._evolution.best.labels, self._nodes)

    def solve(
        self, gamma: float | None, large: Flags, *, timed: bool
    ) -> tuple[Flags, Remainder] | None:
        """Search and bound. Unless `timed`, both have a budget.

        The `large` components have no matrix to go on to. While one is open, the work ends early
        if it comes upon a much smaller remainder, and returns that with the nodes that it is of.
        """
        if self._run.overdue and not self._checkpoint.path:
            return None
        bound = self._bound
        if self._instance.unlisted and gamma is None and self._best.open[large].any():
            nodes = self._open_nodes
            if left := self._if_smaller(nodes, without_surplus_leaves(self._best.part(nodes))):
                return left
        generations = default_generations(self._instance)
        largest = int(np.bincount(self._best.components[self._nodes]).max())
        budget = math.inf if timed else default_visits(self._instance, largest)
        # The search goes first, since a good clustering guides the relaxation and lets it stop.
        with self._run.share_of_time(0.25):
            self._breed(generations // 4)
        left = None
        if self._run.expired and self._checkpoint.path:
            # A saved relaxation has a bound to give at once.
            bound.advance(gamma, budget=0, tol=0)
            bound.pass_on()
        elif gamma is None:
            left = self._close_in(large, budget, math.inf if timed else generations)
        elif not self._finished:
            with self._run.share_of_time(0.9):
                bound.advance(gamma, budget=budget, tol=1e-3)
            bound.pass_on()
            self._evolution.adopt([self._rounded] * min(generations, MEMBERS))
            self._take_best()
        bound.keep()
        near = self._best.lower_bound >= (1 - SETTINGS.near_gap) * self._best.cost
        if not (left or (near and bound.stopped)):
            self._breed(generations)
        self._keep(now=True)
        return left

    def search_on(self) -> None:
        """Search until the time is up."""
        self._breed(math.inf, [self._nearby])

    @cached_property
    def _bound(self) -> SparseBound:
        return SparseBound(self._best, self._nodes, self._instance, self._checkpoint, self._run)

    @property
    def _finished(self) -> bool:
        return not self._best.open[self._own].any() or self._run.expired

    @property
    def _open_nodes(self) -> Flags:
        return np.asarray(self._nodes & self._best.open[self._best.components])

    @property
    def _others(self) -> tuple[float, float]:
        """The cost and the bound of the components that are not searched here."""
        return float(self._best.costs[~self._own].sum()), float(self._best.bounds[~self._own].sum())

    def _close_in(
        self, large: Flags, budget: float, generations: float
    ) -> tuple[Flags, Remainder] | None:
        """Stretches of the linear program, each rounded, beside generations of the search."""
        best, bound, evolution = self._best, self._bound, self._evolution
        course = Course(can_cut=not self._instance.unlisted)
        bounds = np.zeros(len(large))
        reducible_gap = math.inf

        def stretch(rng: np.random.Generator) -> Indices | None:
            tol = TOLERANCE / 2 if course.phase is Phase.PLAIN else 0
            bound.advance(None, budget=budget, tol=tol, rounds=SETTINGS.rounds)
            return self._rounded(rng) if generations else None

        while not (self._finished or bound.stopped or course.phase is Phase.DONE):
            helpers: list[Helper] = [stretch]
            if course.phase is Phase.CUTTING:
                bound.start_cutting()
            if course.phase is Phase.SCOUTING:
                helpers += [lambda rng: bound.explore(SETTINGS.scout_rounds), self._nearby]
            if evolution.generations < generations:
                evolution.breed(helpers=helpers)
            else:
                evolution.adopt(helpers)
            self._take_best()
            bound.pass_on()
            if self._finished:
                break
            among = best.open & self._own
            gain = (bound.packed - bounds)[among].sum()
            bounds = bound.packed
            gap = (best.costs - bounds)[among].sum()
            # Nothing but the relaxation can raise the bound of a large component.
            any_large = bool(best.open[large].any())
            course.note(gain, gap, patient=any_large and budget == math.inf)
            if any_large and course.can_cut and (gap < reducible_gap or course.stalls == 1):
                reducible_gap = SETTINGS.shrunk_gap * gap
                nodes = self._open_nodes
                if left := self._if_smaller(nodes, bound.remainder(nodes)):
                    return left
        return None

    def _if_smaller(self, nodes: Flags, remainder: Remainder) -> tuple[Flags, Remainder] | None:
        """Smaller means that no one component has nearly as many pairs as the largest one here."""
        most = SETTINGS.shrunk_pairs * _most_pairs(self._instance)
        smaller = _most_pairs(remainder.instance) < most
        return (nodes, remainder) if smaller and not self._run.expired else None

    def _rounded(self, rng: np.random.Generator) -> Indices | None:
        if self._run.expired or (lengths := self._bound.lengths) is None:
            return None
        return rounded(self._instance, lengths, rng, self._run)

    def _nearby(self, rng: np.random.Generator) -> Indices | None:
        if self._run.expired or (lengths := self._bound.lengths) is None:
            return None
        return self._neighborhoods.improved(self._evolution.best.labels, lengths, rng)

    def _breed(self, last_generation: float, helpers: Sequence[Helper] = ()) -> None:
        evolution = self._evolution
        with self._run.task("Searching for clusters") as update:
            while evolution.generations < last_generation and not self._finished:
                evolution.breed(helpers=helpers)
                self._take_best()
                state = f"generation {evolution.generations:,}, cost {figure(self._best.cost)}"
                update(evolution.generations / last_generation, state)
        self._keep(now=True)

    def _take_best(self) -> None:
        self._best.offer(self._evolution.best.labels, self._nodes)
        self._best.record("search")
        self._keep(now=False)

    def _keep(self, *, now: bool) -> None:
        def state() -> State:
            (cost, bound), rows = self._others, self._best.history
            return {
                **self._evolution.state(),
                "stages": [row.stage for row in rows],
                "history": [(row.cost - cost, row.lower_bound - bound, *row[3:]) for row in rows],
            }

        self._checkpoint.keep(_STAGE, state, now=now)


def _most_pairs(signed: SignedGraph) -> int:
    """The number of pairs in the largest component."""
    components = connected_parts(signed, np.zeros(len(signed), np.int32))
    return int(np.bincount(components[signed.sources]).max(initial=0))
