"""The multilevel search and the metric relaxation in turn, on all sparse components at once."""

import math
from collections.abc import Callable

import numpy as np

from geomlens.clustering.cost import TOLERANCE
from geomlens.clustering.incumbent import HistoryRow, Incumbent
from geomlens.clustering.relaxation.hubs import without_hubs
from geomlens.clustering.relaxation.solve import Relaxation, Relaxed
from geomlens.clustering.relaxation.tags import without_tags
from geomlens.clustering.remainder import Remainder, by_reduced_costs, without_surplus_leaves
from geomlens.clustering.search.evolution import MEMBERS, Evolution
from geomlens.clustering.search.rounding import grow_balls
from geomlens.clustering.settling import connected_parts, renumbered
from geomlens.core.arrays import Flags, Floats, Indices
from geomlens.core.data import adjacency
from geomlens.core.signed import SignedGraph
from geomlens.core.wording import figure
from geomlens.io.output.checkpoint import Checkpoint, State
from geomlens.runtime.run import Run

_STAGE = "search"
# By default, the generations together pass over about this many nodes and pairs.
_SEARCH_WORK = 1_500_000
_FEWEST_GENERATIONS, _MOST_GENERATIONS = 2, 24
# Tags make moves this much slower, so that a large input with many gets only its first cycle.
_TAGGED_SLOWDOWN = 6
# The relaxation's default budget, in visits to rows.
_VISITS_PER_PAIR, _FEWEST_VISITS, _MOST_VISITS = 5_000, 2e7, 1e9
# In a component past this size, path searches miss the cache and a visit takes ever longer.
_CACHED_NODES, _LARGEST_SLOWDOWN = 10_000, 3.1
# The linear program is solved in stretches of so many rounds, each beside a generation.
_STRETCH = 8
# Cuts begin once a stretch closes less than the first share of the gap. The second ends the work,
# or the third where there is time to spend. Cuts gain in fits, and get some more stretches.
_CUTTING_GAIN, _STALLED_GAIN, _HOPELESS_GAIN = 0.3, 0.02, 0.001
_PATIENCE = 3
# A remainder is sought whenever the gap has shrunk to the first share, and taken below the second.
_SHRUNK_GAP, _SHRUNK_PAIRS = 0.7, 0.8
_GAP_MARGIN = 1e-9
_RADII = np.linspace(0.2, 0.49, MEMBERS)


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
        self._rng, self._checkpoint, self._run = rng, checkpoint, run
        self._own = np.bincount(best.components, nodes) > 0
        saved = checkpoint.restore(_STAGE)
        self._evolution = Evolution(self._instance, rng, run, saved)
        instance, hub_bounds = without_hubs(self._instance)
        self._signed, tag_bounds = without_tags(instance)
        self._priced = hub_bounds + tag_bounds
        self._relaxation: Relaxation | None = None
        self._relaxed: Relaxed | None = None
        self._rounds_recorded = 0
        best.offer(self._evolution.best.labels, nodes)
        best.raise_bounds(best.by_component(self._priced, nodes))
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
        self._evolution.offer(labels)
        self._best.offer(self._evolution.best.labels, self._nodes)

    def solve(
        self, gamma: float | None, large: Flags, *, timed: bool
    ) -> tuple[Flags, Remainder] | None:
        """Search and bound. Unless `timed`, both have a budget.

        The `large` components have no matrix to go on to. While one is open, the work ends early
        if it comes upon a much smaller remainder, and returns that with the nodes that it is of.
        """
        best = self._best
        if self._instance.unlisted and gamma is None and best.open[large].any():
            nodes = self._nodes & best.open[best.components]
            if left := self._if_smaller(nodes, without_surplus_leaves(best.part(nodes))):
                return left
        generations = self._default_generations()
        budget = math.inf if timed else self._default_visits()
        # The search goes first, since a good clustering guides the relaxation and lets it stop.
        if timed:
            # The first generation gains most, and little of that if it is cut short.
            self._breed(1)
        with self._run.share_of_time(0.25):
            self._breed(generations // 4)
        left = None
        if self._run.expired and self._checkpoint.path:
            # A saved relaxation has a bound to give at once.
            self._relax(gamma, budget=0, tol=0)
            self._take_relaxed()
        elif gamma is None:
            left = self._close_in(large, budget, math.inf if timed else generations)
        elif not self._finished:
            with self._run.share_of_time(0.9):
                self._relax(gamma, budget=budget, tol=1e-3)
            self._take_relaxed()
        if self._relaxation:
            self._relaxation.keep(now=True)
        if generations and not left and not self._finished:
            self._round()
            self._breed(generations)
        self._keep(now=True)
        return left

    def search_on(self) -> None:
        """Search until the time is up."""
        self._breed(math.inf)

    @property
    def _finished(self) -> bool:
        return not self._best.open[self._own].any() or self._run.expired

    @property
    def _others(self) -> tuple[float, float]:
        """The cost and the bound of the components that are not searched here."""
        return float(self._best.costs[~self._own].sum()), float(self._best.bounds[~self._own].sum())

    def _close_in(
        self, large: Flags, budget: float, generations: float
    ) -> tuple[Flags, Remainder] | None:
        """Stretches of the linear program, beside generations that breed and that round in turn."""
        best, evolution = self._best, self._evolution
        cutting = rounding = False
        bounds, reducible_gap, idle = np.zeros(len(large)), math.inf, 0

        def stretch() -> None:
            self._relax(None, budget=budget, tol=0 if cutting else TOLERANCE / 2, rounds=_STRETCH)

        while not self._finished:
            if rounding:
                self._round(stretch)
            elif evolution.generations < generations:
                evolution.breed(beside=stretch)
                self._take_best("search")
            else:
                stretch()
            rounding = not rounding and generations > 0
            self._take_relaxed()
            if self._finished:
                break
            assert self._relaxation and self._relaxed
            earlier, bounds = bounds, self._packed_bounds()
            among = best.open & self._own
            gain, gap = (bounds - earlier)[among].sum(), (best.costs - bounds)[among].sum()
            thorough = best.open[large].any()
            # Nothing but the relaxation can raise the bound of a large component.
            stalled = (
                gain < (_HOPELESS_GAIN if thorough and budget == math.inf else _STALLED_GAIN) * gap
            )
            idle = idle + 1 if stalled else 0
            if thorough and not self._instance.unlisted:
                if gap < reducible_gap or idle == 1:
                    reducible_gap = _SHRUNK_GAP * gap
                    if left := self._reduced():
                        return left
                if gain < _CUTTING_GAIN * gap and self._relaxation.start_cutting():
                    cutting, idle = True, 0
            if idle > (_PATIENCE if cutting else 0) or self._relaxed.stopped_by:
                break
        return None

    def _relax(
        self, gamma: float | None, *, budget: float, tol: float, rounds: float = math.inf
    ) -> None:
        """This changes nothing that the search uses, so the two can run at once."""
        best = self._best
        if self._relaxation is None:
            labels = best.labels[self._nodes]
            self._relaxation = Relaxation(self._signed, labels, gamma, self._run, self._checkpoint)
        goal = (1 - TOLERANCE / 2) * best.costs[self._own].sum() - self._priced.sum()
        self._relaxed = self._relaxation.advance(budget=budget, goal=goal, tol=tol, rounds=rounds)

    def _packed_bounds(self) -> Floats:
        """Each component's bound from the relaxation's best packing, before it is rounded up."""
        assert self._relaxed
        return self._best.by_component(self._relaxed.node_bounds + self._priced, self._nodes)

    def _take_relaxed(self) -> None:
        assert self._relaxed
        best, rounds = self._best, self._relaxed.history[self._rounds_recorded :]
        self._rounds_recorded += len(rounds)
        best.out_of_memory |= self._relaxed.stopped_by == "memory"
        besides = self._others[1] + float(self._priced.sum())
        columns = ["lower_bound", "rows_kept", "max_violation", "rows_found"]
        for number, (bound, *figures) in enumerate(rounds[columns].to_numpy().tolist(), 1):
            best.floor = max(best.floor, bound + besides)
            if number == len(rounds):
                best.raise_bounds(self._packed_bounds())
            best.record("relaxation", *figures)

    def _reduced(self) -> tuple[Flags, Remainder] | None:
        assert self._relaxed
        best, signed = self._best, self._signed
        nodes = self._nodes & best.open[best.components]
        # A better clustering costs at least a grain less.
        gaps = (best.costs - best.grain - self._packed_bounds()).clip(min=0)
        gaps += _GAP_MARGIN * best.costs
        kept = nodes[self._nodes]
        pairs, number = kept[signed.sources] & (signed.scores > 0), np.cumsum(kept) - 1
        instance, numbers = best.part(nodes), np.unique(best.components[nodes])
        spare = SignedGraph(
            names=instance.names,
            sources=number[signed.sources[pairs]].astype(np.int32),
            targets=number[signed.targets[pairs]].astype(np.int32),
            scores=self._relaxed.spare[pairs],
        )
        components = renumbered(best.components[nodes])
        remainder = by_reduced_costs(instance, components, spare, gaps[numbers], self._run)
        return self._if_smaller(nodes, remainder)

    def _if_smaller(self, nodes: Flags, remainder: Remainder) -> tuple[Flags, Remainder] | None:
        """Smaller means that no one component has nearly as many pairs as the largest one here."""
        smaller = _most_pairs(remainder.instance) < _SHRUNK_PAIRS * _most_pairs(self._instance)
        return (nodes, remainder) if smaller else None

    def _round(self, beside: Callable[[], None] | None = None) -> None:
        assert self._relaxed
        links, nodes = adjacency(self._signed.pairs), len(self._instance)
        lengths = self._relaxed.iterate
        balls = [grow_balls(links, lengths, self._rng.permutation(nodes), r) for r in _RADII]
        self._evolution.adopt(balls, beside)
        self._take_best("rounding")

    def _breed(self, last_generation: float) -> None:
        evolution = self._evolution
        with self._run.task("Searching for clusters") as update:
            while evolution.generations < last_generation and not self._finished:
                evolution.breed()
                self._take_best("search")
                state = f"generation {evolution.generations:,}, cost {figure(self._best.cost)}"
                update(evolution.generations / last_generation, state)
        self._keep(now=True)

    def _take_best(self, stage: str) -> None:
        self._best.offer(self._evolution.best.labels, self._nodes)
        self._best.record(stage)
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

    def _default_generations(self) -> int:
        instance = self._instance
        generations = _SEARCH_WORK // (len(instance.scores) + len(instance))
        if len(instance.tags.values) > len(instance) / 10:
            return min(generations // _TAGGED_SLOWDOWN, _MOST_GENERATIONS)
        return min(max(generations, _FEWEST_GENERATIONS), _MOST_GENERATIONS)

    def _default_visits(self) -> float:
        slowdown = max(np.bincount(self._best.components[self._nodes]).max() / _CACHED_NODES, 1.0)
        if not self._instance.unlisted:
            # Routing many pairs at once keeps to the cache.
            slowdown = min(slowdown, _LARGEST_SLOWDOWN)
        most = _MOST_VISITS / float(slowdown)
        return max(min(_VISITS_PER_PAIR * len(self._instance.scores), most), _FEWEST_VISITS)


def _most_pairs(signed: SignedGraph) -> int:
    """The number of pairs in the largest component."""
    components = connected_parts(signed, np.zeros(len(signed), np.int32))
    return int(np.bincount(components[signed.sources]).max(initial=0))
