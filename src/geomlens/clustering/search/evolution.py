"""A population of clusterings that improve by annealing, restarts and recombination."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from geomlens.clustering.instance import Instance
from geomlens.clustering.search.contraction import greedy_contraction
from geomlens.clustering.search.gain_table import GainTable
from geomlens.clustering.search.levels import finest_level, renumber, worth
from geomlens.clustering.search.multilevel import COLD, cooling, recombine, v_cycle
from geomlens.core.arrays import Indices
from geomlens.io.output.checkpoint import State
from geomlens.runtime.run import Run

# The size is fixed, so that the result does not depend on the number of threads.
MEMBERS = 4
# Frustrated inputs want slow cooling, so each generation may anneal for more sweeps than the last.
_FIRST_SWEEPS, _MORE_SWEEPS, _MOST_SWEEPS = 15, 5, 500
# This share of the mutants start from lone nodes, and so owe nothing to their parent.
_FRESH_SHARE = 0.5
# The population starts anew after this many generations without a gain.
_PATIENCE = 6
# Nanoseconds that a child takes: for each slot, for each slot and sweep, and in any case.
_SLOT_WORK, _SWEEP_WORK, _CHILD_WORK = 100, 1.0, 2e6
# Without a table, a node takes this long too, which is most of the time where edges are few.
_NODE_WORK = 16_000


#: Other work, which may yield a clustering whose labels are below the number of nodes.
Helper = Callable[[np.random.Generator], Indices | None]


class Member(NamedTuple):
    worth: float
    labels: Indices


_Task = Callable[[], Member | None]


class Evolution:
    """The search's state. `best` outlives each population, and takes up what it can from all.

    Dense scores come with a `table`, which then does the annealing. A generation shares the
    threads with its `helpers`. A `brief` search starts from one cycle, and not from two.
    """

    def __init__(
        self,
        instance: Instance,
        rng: np.random.Generator,
        run: Run,
        saved: State | None = None,
        table: GainTable | None = None,
        *,
        brief: bool = False,
    ) -> None:
        self._level, self._rng, self._table = finest_level(instance), rng, table
        self._run = run
        self._alone = np.arange(len(instance), dtype=np.int32)
        self._members: list[Member | None] = [None] * MEMBERS
        self._record, self._idle, self.generations = -math.inf, 0, 0
        if saved is None:
            self.best = self._first(brief)
            return
        self.best, *members = map(self._member, saved["clusterings"])
        self._members = [*members, *self._members][:MEMBERS]
        self.generations = int(saved["generations"])
        # The same random numbers again would repeat the earlier run's attempts.
        self._rng = np.random.default_rng([int(rng.integers(2**63)), self.generations])

    def state(self) -> State:
        members = filter(None, (self.best, *self._members))
        clusterings = [member.labels for member in members]
        return {"clusterings": clusterings, "generations": self.generations}

    def adopt(self, helpers: Sequence[Helper]) -> None:
        """Cross the best clustering with what the helpers find."""
        self._take(self._beside(helpers, []))

    def breed(self, allowance: float = math.inf, helpers: Sequence[Helper] = ()) -> float:
        """One generation: each member is crossed with a mutant of itself, and then with a mate.

        Returns the work. Annealing with a table keeps it near the `allowance`, or below.
        """
        run = self._run
        if self._idle >= _PATIENCE:
            self._members, self._record = [None] * MEMBERS, -math.inf
        self.generations += 1
        sweeps = min(_FIRST_SWEEPS + _MORE_SWEEPS * self.generations, _MOST_SWEEPS)
        slots = len(self._level.neighbors)
        work, annealing = _CHILD_WORK + _SLOT_WORK * slots, _SWEEP_WORK * sweeps * slots
        if self._table:
            sweeps, annealing = self._table.plan(self.generations, allowance / MEMBERS - work)
        else:
            work += _NODE_WORK * len(self._alone)
        shift = int(self._rng.integers(1, MEMBERS))
        mates = self._members[shift:] + self._members[:shift]

        def child(
            parent: Member | None, mate: Member | None, rng: np.random.Generator
        ) -> Member | None:
            if run.expired:
                return parent
            start = parent.labels if parent and rng.random() > _FRESH_SHARE else self._alone
            if self._table:
                start = self._table.anneal(
                    None if start is self._alone else start, sweeps, rng, run
                )
            temperatures = COLD if self._table else cooling(rng, sweeps)
            found = self._member(v_cycle(self._level, start, rng, run, temperatures))
            if parent:
                found = self._crossed(found, parent, rng)
            if mate:
                # Starting from the child even where its mate is better keeps the members apart.
                found = self._member(recombine(self._level, found.labels, mate.labels, rng, run))
            return found

        tasks = zip(self._members, mates, self._rng.spawn(MEMBERS), strict=True)
        children = [partial(child, *task) for task in tasks]
        found = self._beside(helpers, children)
        self._members = found[-MEMBERS:]
        leader = max(filter(None, self._members), key=lambda each: each.worth, default=self.best)
        self._idle = 0 if leader.worth > self._record else self._idle + 1
        self._record = max(self._record, leader.worth)
        self._take([*found[:-MEMBERS], leader])
        return MEMBERS * (work + annealing)

    def _first(self, brief: bool) -> Member:
        """Greedy contraction suits grids, and moves from lone nodes suit social networks."""
        level, (one, other) = self._level, self._rng.spawn(2)
        starts: tuple[Callable[[], Indices], ...] = (
            lambda: v_cycle(level, greedy_contraction(level, self._run), one, self._run),
            lambda: v_cycle(level, self._alone, other, self._run),
        )
        if brief:
            return self._member(starts[0]())
        contracted, moved = self._run.map(lambda start: self._member(start()), starts)
        return self._crossed(contracted, moved, self._rng)

    def _beside(self, helpers: Sequence[Helper], children: Sequence[_Task]) -> list[Member | None]:
        """What the helpers yield, and then the children."""

        def polished(helper: Helper, rng: np.random.Generator) -> Member | None:
            if (labels := helper(rng)) is None:
                return None
            renumber(labels)
            # The cycle also parts any tags that clash.
            found = self._member(v_cycle(self._level, labels, rng, self._run))
            # The time may be up before the children are done.
            return self._crossed(found, self.best, rng) if children else found

        seeded = zip(helpers, self._rng.spawn(len(helpers)), strict=True)
        tasks: list[_Task] = [partial(polished, *each) for each in seeded]
        return self._run.map(lambda task: task(), [*tasks, *children])

    def _take(self, found: Sequence[Member | None]) -> None:
        for member in filter(None, found):
            self.best = self._crossed(member, self.best, self._rng)

    def _crossed(self, one: Member, other: Member, rng: np.random.Generator) -> Member:
        """A recombination that is no worse than either."""
        if other.worth > one.worth:
            one, other = other, one
        return self._member(recombine(self._level, one.labels, other.labels, rng, self._run))

    def _member(self, labels: Indices) -> Member:
        return Member(worth(self._level, labels), labels)
