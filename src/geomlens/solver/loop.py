"""Project and Forget.

Each round asks the oracle for violated rows, forgets the remembered rows whose multiplier is zero,
and projects onto the rest. See Sonthalia and Gilbert, "Project and Forget: Solving Large-Scale
Metric Constrained Problems".
"""

import math
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple, Protocol

import numpy as np
import pandas as pd

from geomlens.core.arrays import Floats
from geomlens.core.stops import Stop
from geomlens.runtime import interruption
from geomlens.runtime.attempts import is_long
from geomlens.runtime.run import Run
from geomlens.solver.active_set import ActiveSet
from geomlens.solver.footprint import SCRATCH, next_round_fits
from geomlens.solver.oracle import Found, Oracle
from geomlens.solver.result import Solved
from geomlens.solver.rows import NO_ROWS

_MOST_SWEEPS = 400
_MOST_BALANCED_SWEEPS = 40
# The loop gives up when this many rounds bring it less than a tenth nearer to its goal.
_PATIENCE = 100
# A closure takes about as long as this many searches.
_SEARCHES_PER_CLOSURE = 2

# Takes the place of found rows, to free them.
_NOTHING = Found(NO_ROWS, 0.0, 0.0)

#: One row of the history.
Record = tuple[int, int, float, float, float]


class Projector(Protocol):
    """An objective's way to project: it owns the iterate `x`."""

    fewest_sweeps: int

    @property
    def x(self) -> Floats: ...

    def project(self, active: Sequence[ActiveSet], sweeps: int, violation: float, run: Run) -> None:
        """Move `x` and the multipliers by about this many sweeps."""

    def assess(self, active: Sequence[ActiveSet]) -> tuple[float, list[float]]:
        """A lower bound from the multipliers, and each set's largest violation."""


class Standing(NamedTuple):
    """The relative `gap` so far, and the `shortfall`, which is at most 1 when the goal is met."""

    gap: float
    shortfall: float


class Certificate(Protocol):
    """Decides when the iterate is good enough, and which point to return."""

    def judge(self, x: Floats, violation: float, lower_bound: float, run: Run) -> Standing: ...

    def promising(self, x: Floats, violation: float, lower_bound: float) -> bool:
        """Whether `judge` might be satisfied, if no violation were larger than this."""

    def answer(self, x: Floats, lower_bound: float, run: Run) -> tuple[Floats, Standing]:
        """The best point to return, now that the loop has stopped."""


@dataclass
class Course:
    """The loop's finished rounds, its sweeps for each, and its visits to rows in all."""

    records: list[Record] = field(default_factory=list)
    sweeps: float = 0.0
    visits: float = 0.0


class Costs(NamedTuple):
    """What a time limit must allow for: the `closures` that the certificate's answer takes.

    A search takes at most about `search_seconds`, and a closure at least `closure_seconds`.
    """

    search_seconds: float = 0.0
    closure_seconds: float = 0.0
    closures: int = 0

    def before_answer(self, searched: float, run: Run) -> AbstractContextManager[None]:
        """The time that leaves enough for the answer, if the last search took so many seconds."""
        # A first search may also have compiled its kernels.
        measured = _SEARCHES_PER_CLOSURE * min(searched, 2 * self.search_seconds)
        return run.share_of_time(spare=self.closures * max(measured, self.closure_seconds))


@dataclass(frozen=True)
class Problem:
    """The parts that plug into the loop.

    `extra` rows are always remembered. `sample`, a cheap partial search, stands in for the oracle
    until the end seems near. `on_slow` is called when the violation is slow to fall, and may raise.
    `remembered` is the set for the oracle's rows, and `course` what was done to it so far. `keep`
    is called between rounds, and says whether it saved these, as it must if it is given True.
    """

    projector: Projector
    oracle: Oracle
    certificate: Certificate
    extra: ActiveSet | None = None
    sample: Callable[[Floats], Found] | None = None
    on_slow: Callable[[ActiveSet], None] | None = None
    remembered: ActiveSet | None = None
    course: Course = field(default_factory=Course)
    keep: Callable[[bool], bool] = lambda now: False
    scratch: float = SCRATCH
    costs: Costs = field(default_factory=Costs)


def project_and_forget(
    problem: Problem, run: Run, task: str, budget: float = math.inf
) -> tuple[Solved, ActiveSet]:
    """Solve a problem within the run's time and a `budget` of visits to rows."""
    projector, certificate, course = problem.projector, problem.certificate, problem.course
    active = problem.remembered
    if active is None:
        active = ActiveSet(tiles=problem.oracle.tiles)
    sets = [active] if problem.extra is None else [active, problem.extra]
    records, stopped_by = course.records, None
    shortfalls: list[float] = []
    lower_bound = max((record[3] for record in records), default=-math.inf)
    searched = 0.0
    with run.task(task) as update:
        while True:
            with problem.costs.before_answer(searched, run):
                is_late = run.expired
            saved = problem.keep(is_late)
            x = projector.x
            if shortfalls and interruption.pressed.is_set():
                # One more search would only make the last round's figures fresher.
                stopped_by = _reason_to_stop(shortfalls, 0, run)
                break
            bound, residuals = projector.assess(sets)
            lower_bound = max(lower_bound, bound)
            kept = int(np.count_nonzero(active.multipliers))
            gap = records[-1][-1] if records else math.inf
            search = partial(_search, problem, x, max(residuals), lower_bound, len(records), run)
            began, outcome = time.monotonic(), None
            if not (is_late and is_long(problem.costs.search_seconds)):
                with problem.costs.before_answer(searched, run):
                    outcome = run.attempt(search, problem.costs.search_seconds)
            if outcome is None:
                records.append((0, kept, math.nan, lower_bound, gap))
                stopped_by = run.stopped_by
                break
            found, standing = outcome
            del outcome
            searched = time.monotonic() - began
            violation = max(found.violation, *residuals)
            if standing:
                gap = standing.gap
                shortfalls.append(min([standing.shortfall, *shortfalls[-1:]]))
            records.append((len(found.rows.keys), kept, violation, lower_bound, gap))
            if shortfalls[-1] <= 1:
                break
            update(_share_done(shortfalls), f"round {len(records)}, gap {gap:.1e}")
            if problem.on_slow and _slow([record[2] for record in records]):
                problem.on_slow(active)
            with problem.costs.before_answer(searched, run):
                if stopped_by := _reason_to_stop(shortfalls, budget - course.visits, run):
                    break
            if not next_round_fits(active, kept, found.rows, problem.scratch * len(x)):
                stopped_by = "memory"
                break
            active.forget_and_add(found.rows, run)
            rows, cost = max(sum(map(len, sets)), 1), found.cost
            found = _NOTHING
            # Where the worst row is one already remembered, more sweeps help and the oracle cannot.
            sweeps = course.sweeps * (1.5 if max(residuals) > 0.5 * violation else 1 / 1.5)
            balanced = min(cost / rows, _MOST_BALANCED_SWEEPS)
            course.sweeps = min(max(sweeps, balanced, projector.fewest_sweeps), _MOST_SWEEPS)
            with problem.costs.before_answer(searched, run):
                projector.project(sets, round(course.sweeps), violation, run)
            course.visits += cost + course.sweeps * rows
        found = _NOTHING
        # A resumed run repeats the last search, which has moved nothing.
        last = records.pop()
        if not saved:
            problem.keep(True)
        x, (gap, shortfall) = certificate.answer(x, lower_bound, run)
    records.append((*last[:-1], gap))
    active.forget_and_add(NO_ROWS, run)
    return Solved(
        x, lower_bound, history_table(records), stopped_by if shortfall > 1 else None
    ), active


def history_table(records: Sequence[Record]) -> pd.DataFrame:
    columns = ["rows_found", "rows_kept", "max_violation", "lower_bound", "gap"]
    return pd.DataFrame(records, pd.RangeIndex(1, len(records) + 1, name="round"), columns)


def _search(
    problem: Problem, x: Floats, residual: float, lower_bound: float, rounds: int, run: Run
) -> tuple[Found, Standing | None]:
    """Violated rows and, if the search was a full one, how near the goal is."""
    # Regular full searches keep a rare violation from hiding, and the record of progress honest.
    if problem.sample and rounds % 10 and not run.expired:
        found = problem.sample(x)
        if not problem.certificate.promising(x, max(found.violation, residual), lower_bound):
            return found, None
    found = problem.oracle.find(x, run)
    return found, problem.certificate.judge(x, max(found.violation, residual), lower_bound, run)


def _slow(violations: list[float]) -> bool:
    """True on rounds 4, 8, 16 and so on, if the later half did not quarter the violation."""
    rounds = len(violations)
    if rounds < 4 or rounds & (rounds - 1):
        return False
    return min(violations[rounds // 2 :]) > 0.25 * min(violations[: rounds // 2])


def _reason_to_stop(shortfalls: list[float], budget: float, run: Run) -> Stop | None:
    if run.expired:
        return run.stopped_by
    if budget <= 0:
        return "work"
    if len(shortfalls) > _PATIENCE and shortfalls[-1] >= 0.9 * shortfalls[-_PATIENCE]:
        return "stall"
    return None


def _share_done(shortfalls: list[float]) -> float:
    """The error falls geometrically, so its logarithm measures progress."""
    first = next((shortfall for shortfall in shortfalls if shortfall < math.inf), math.inf)
    return 1 - math.log(shortfalls[-1]) / math.log(first) if first < math.inf else 0.0
