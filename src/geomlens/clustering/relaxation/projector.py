"""Projections for the relaxation, whose variables come and go with its rows.

In terms of errors, a conflict says that those of its pairs sum to at least 1. A pair's load is the
sum of its conflicts' multipliers, and its error is ``center + give * (load - weight)``, or zero
where that is negative. The regularized form has its center at zero. The linear program is solved by
proximal steps, which move the center to the errors again and again, and keep the multipliers.
"""

import math
from collections.abc import Sequence

import numpy as np

from geomlens.clustering.relaxation.conflicts import PairVariables
from geomlens.clustering.relaxation.packing import Packing, loads_of, packed_shares
from geomlens.core.arrays import Floats
from geomlens.core.dot import dot
from geomlens.core.kernel import kernel
from geomlens.runtime.run import Run
from geomlens.solver.active_set import ActiveSet
from geomlens.solver.rows import Rows

#: The columns of `ConflictProjector.state`: the error before it is clipped at zero, and the give.
FREE, GIVE = 0, 1
_RELAXATION = 1.5
# Small steps spread the load while rows are still missing, and large ones finish quickly.
_FIRST_STEP, _STEP_GROWTH, _LARGEST_STEP = 0.5, 1.15, 4.0
#: Each cut gains little, and moves the errors far.
LARGEST_STEP_WITH_CUTS = 16.0
# Tying the moves to the sweeps makes each more exact when the loop asks for more sweeps.
_MOVES_PER_ROUND = 3
# A round's fewest sweeps, in the linear and the regularized form. Routing is slow, and gets more.
_SWEEPS_AFTER_BALLS, _SWEEPS_AFTER_ROUTING = (30, 8), (90, 30)
# Visits to rows between two looks at the clock.
_VISITS_PER_CALL = 5_000_000
# Most rows barely move. Between full sweeps, only those that moved by this share of the violation
# are visited.
_PASSES_PER_FULL_SWEEP, _RESTLESS_SHARE = 6, 0.02


class ConflictProjector:
    """Starts from a packing, and from the `errors` of the listed pairs in a good clustering.

    `cost_bounds` has each round's bound on a clustering's cost. `node_bounds` splits the best
    packing among the nodes, so that it bounds each component too, and `spare` is the weight that
    it leaves to each listed pair. An oracle may say what the `typical_violation` is.
    """

    def __init__(self, pairs: PairVariables, packing: Packing, errors: Floats) -> None:
        pairs.adopt(packing.rows)
        self._pairs, self._shares = pairs, packing.shares
        self._linear = not pairs.curvature
        self.step = _FIRST_STEP if self._linear else 0.5 / pairs.curvature
        self.cost_bound, self.node_bounds = 0.0, np.zeros(len(pairs.signed))
        self.spare = np.abs(pairs.signed.scores)
        self._pack(packing.rows, packing.shares)
        sweeps = _SWEEPS_AFTER_BALLS if pairs.signed.unlisted else _SWEEPS_AFTER_ROUTING
        self.fewest_sweeps = sweeps[0] if self._linear else sweeps[1]
        self.largest_step = _LARGEST_STEP
        self.typical_violation = math.inf
        self.cost_bounds: list[float] = []
        self.x = pairs.rest.copy()
        self.state = np.zeros((len(self.x), 2))
        self.state[: len(errors), FREE] = errors

    def resume(self, errors: Floats, step: float, cost_bound: float) -> None:
        """Go on from an earlier run, whose rows and multipliers were the packing."""
        self.state[:, FREE], self.step = errors, step
        self.cost_bound = max(self.cost_bound, cost_bound)

    def project(self, active: Sequence[ActiveSet], sweeps: int, violation: float, run: Run) -> None:
        (conflicts,), pairs = active, self._pairs
        if len(self._shares):
            conflicts.multipliers[:], self._shares = self._shares, np.empty(0)
        codes = pairs.made_codes
        pairs.adopt(conflicts.rows)
        center = pairs.carried(self.state[:, FREE].clip(0, 1), codes) if self._linear else 0.0
        _, starts, columns = conflicts.rows
        load = loads_of(starts, columns, conflicts.multipliers, len(pairs.rest))
        self.state = np.empty((len(load), 2))
        free, give = self.state[:, FREE], self.state[:, GIVE]
        give[:] = self.step / np.where(pairs.weights > 0, pairs.weights, np.inf)
        free[:] = center + give * (load - pairs.weights)
        terms = np.column_stack(
            [pairs.needs_of(conflicts.rows), _rates(conflicts.rows, self.state)]
        )
        settled = _RESTLESS_SHARE * min(violation, self.typical_violation)
        moves = _MOVES_PER_ROUND if self._linear else 1
        for move in range(moves):
            if move:
                errors = free.clip(0, 1)
                free += errors - center
                center = errors
            self._sweep(conflicts, terms, sweeps // moves, settled, run)
        self.x = np.abs(pairs.rest - free.clip(0, 1))
        if self._linear:
            self.step = min(self.step * _STEP_GROWTH, self.largest_step)

    def assess(self, active: Sequence[ActiveSet]) -> tuple[float, list[float]]:
        (conflicts,), pairs = active, self._pairs
        self._pack(conflicts.rows, conflicts.multipliers)
        dual_value = self.cost_bound
        self.cost_bounds.append(self.cost_bound)
        errors = np.abs(self.x - pairs.rest)
        lacks = pairs.needs_of(conflicts.rows) - _row_sums(conflicts.rows, errors)
        if not self._linear:
            # x minimizes the Lagrangian, so its value there is the dual function's.
            dual_value = max(dual_value, pairs.value(self.x) + dot(conflicts.multipliers, lacks))
        return dual_value, [float(lacks.max(initial=0.0))]

    def _pack(self, rows: Rows, multipliers: Floats) -> None:
        pairs = self._pairs
        shares = packed_shares(rows, multipliers, pairs.weights)
        bounds = shares * pairs.needs_of(rows)
        if bounds.sum() > self.node_bounds.sum():
            self.node_bounds = pairs.sums_by_node(rows, bounds)
            self.cost_bound = max(self.cost_bound, float(bounds.sum()))
            load = loads_of(rows.starts, rows.columns, shares, len(pairs.weights))
            self.spare = (pairs.weights - load)[: pairs.listed].clip(min=0)

    def _sweep(
        self, conflicts: ActiveSet, terms: Floats, sweeps: int, settled: float, run: Run
    ) -> None:
        groups = max(_VISITS_PER_CALL // max(_PASSES_PER_FULL_SWEEP * len(conflicts), 1), 1)
        at_once = groups * _PASSES_PER_FULL_SWEEP
        for done in range(0, sweeps, at_once):
            if not run.expired:
                passes = min(at_once, sweeps - done), _PASSES_PER_FULL_SWEEP
                _sweep_conflicts(
                    conflicts.rows, terms, conflicts.multipliers, self.state, passes, settled
                )


@kernel
def _row_sums(rows: Rows, errors: Floats) -> Floats:
    totals = np.zeros(len(rows.keys))
    for row in range(len(totals)):
        for entry in range(rows.starts[row], rows.starts[row + 1]):
            totals[row] += errors[np.uint32(rows.columns[np.uint32(entry)])]
    return totals


@kernel
def _rates(rows: Rows, state: Floats) -> Floats:
    """How far each row's multiplier moves for each unit that its errors lack."""
    _, starts, columns = rows
    rates = np.empty(len(starts) - 1)
    for row in range(len(rates)):
        give, times = 0.0, 0
        for entry in range(starts[row], starts[row + 1]):
            pair = np.uint32(columns[np.uint32(entry)])
            times = times + 1 if entry > starts[row] and columns[entry - 1] == pair else 1
            # The first k odd numbers sum to k², which is what a pair held k times counts.
            give += (2 * times - 1) * state[pair, GIVE]
        rates[row] = _RELAXATION / give
    return rates


@kernel
def _sweep_conflicts(
    rows: Rows,
    terms: Floats,
    multipliers: Floats,
    state: Floats,
    passes: tuple[int, int],
    settled: float,
) -> None:
    """The solver's sweep in terms of errors, which needs no signs and one cache line for a pair.

    `terms` has each row's need and rate. `passes` are how many to make, and how often one is full.
    A row that a full pass moves by less than `settled` waits for the next.
    """
    _, starts, columns = rows
    restless, count = np.empty(len(multipliers) + 1, np.uint32), 0
    for done in range(passes[0]):
        full = done % passes[1] == 0
        visits, count = (len(multipliers), 0) if full else (count, count)
        for visit in range(visits):
            row = np.uint32(visit) if full else restless[visit]
            first, last = np.uint32(starts[row]), np.uint32(starts[row + 1])
            lack, rate = terms[row, 0], terms[row, 1]
            for entry in range(first, last):
                lack -= max(state[np.uint32(columns[entry]), FREE], 0.0)
            # A slack row gives back what it pushed earlier, and no more.
            step = max(lack * rate, -multipliers[row])
            multipliers[row] += step
            for entry in range(first, last):
                pair = np.uint32(columns[entry])
                state[pair, FREE] += step * state[pair, GIVE]
            if full:
                restless[count] = row
                count += abs(step) * _RELAXATION > settled * rate
