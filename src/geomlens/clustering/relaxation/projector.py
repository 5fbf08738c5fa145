"""Projections for the relaxation, whose variables come and go with its rows.

In terms of errors, a conflict says that those of its pairs sum to at least 1. A pair's load is the
sum of its conflicts' multipliers, and its error is ``center + give * (load - weight)``, or zero
where that is negative. The regularized form has its center at zero. The linear program is solved by
proximal steps, which move the center to the errors again and again, and keep the multipliers.
"""

from collections.abc import Sequence

import numpy as np

from geomlens.clustering.relaxation.conflicts import PairVariables
from geomlens.clustering.relaxation.packing import Packing, packed_shares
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
# Tying the moves to the sweeps makes each more exact when the loop asks for more sweeps.
_MOVES_PER_ROUND = 3
# Visits to rows between two looks at the clock.
_VISITS_PER_CALL = 5_000_000
# Most rows barely move. Between full sweeps, only those that moved by this share of the violation
# are visited.
_PASSES_PER_FULL_SWEEP, _RESTLESS_SHARE = 6, 0.02


class ConflictProjector:
    """Starts from a packing. `cost_bounds` has each round's bound on a clustering's cost.

    `node_bounds` splits the best packing among the nodes, so that it bounds each component too.
    """

    def __init__(self, pairs: PairVariables, packing: Packing) -> None:
        pairs.adopt(packing.rows)
        self._pairs, self._shares = pairs, packing.shares
        self._linear = not pairs.curvature
        self.step = _FIRST_STEP if self._linear else 0.5 / pairs.curvature
        self.cost_bound, self.node_bounds = 0.0, np.zeros(len(pairs.signed))
        self._pack(packing.rows, packing.shares)
        self.fewest_sweeps = 10 * _MOVES_PER_ROUND if self._linear else 8
        self.cost_bounds: list[float] = []
        self.x = pairs.rest.copy()
        self.state = np.zeros((len(self.x), 2))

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
        pressure = np.zeros(len(pairs.rest))
        conflicts.measure(pairs.rest, pressure)
        self.state = np.empty((len(pressure), 2))
        free, give = self.state[:, FREE], self.state[:, GIVE]
        give[:] = self.step / np.where(pairs.weights > 0, pairs.weights, np.inf)
        free[:] = center + give * (np.abs(pressure) - pairs.weights)
        moves = _MOVES_PER_ROUND if self._linear else 1
        for move in range(moves):
            if move:
                errors = free.clip(0, 1)
                free += errors - center
                center = errors
            self._sweep(conflicts, sweeps // moves, _RESTLESS_SHARE * violation, run)
        self.x = np.abs(pairs.rest - free.clip(0, 1))
        if self._linear:
            self.step = min(self.step * _STEP_GROWTH, _LARGEST_STEP)

    def assess(self, active: Sequence[ActiveSet]) -> tuple[float, list[float]]:
        (conflicts,), pairs = active, self._pairs
        self._pack(conflicts.rows, conflicts.multipliers)
        dual_value = self.cost_bound
        self.cost_bounds.append(self.cost_bound)
        pressure = np.zeros(len(self.x))
        violation = conflicts.measure(self.x, pressure)
        if not self._linear:
            # x minimizes the Lagrangian, so its value there is the dual function's.
            dual_value = max(dual_value, pairs.value(self.x) + dot(pressure, self.x))
        return dual_value, [violation]

    def _pack(self, rows: Rows, multipliers: Floats) -> None:
        shares = packed_shares(rows, multipliers, self._pairs.weights)
        if shares.sum() > self.node_bounds.sum():
            self.node_bounds = self._pairs.sums_by_node(rows, shares)
            self.cost_bound = max(self.cost_bound, float(shares.sum()))

    def _sweep(self, conflicts: ActiveSet, sweeps: int, settled: float, run: Run) -> None:
        groups = max(_VISITS_PER_CALL // max(_PASSES_PER_FULL_SWEEP * len(conflicts), 1), 1)
        at_once = groups * _PASSES_PER_FULL_SWEEP
        for done in range(0, sweeps, at_once):
            if not run.expired:
                passes = min(at_once, sweeps - done), _PASSES_PER_FULL_SWEEP
                _sweep_conflicts(conflicts.rows, conflicts.multipliers, self.state, passes, settled)


@kernel
def _sweep_conflicts(
    rows: Rows, multipliers: Floats, state: Floats, passes: tuple[int, int], settled: float
) -> None:
    """The solver's sweep in terms of errors, which needs no signs and one cache line for a pair.

    `passes` are how many to make, and how often one is full. A row that a full pass moves by less
    than `settled` waits for the next.
    """
    _, starts, columns = rows
    restless, count = np.empty(len(multipliers) + 1, np.uint32), 0
    for done in range(passes[0]):
        full = done % passes[1] == 0
        visits, count = (len(multipliers), 0) if full else (count, count)
        for visit in range(visits):
            row = np.uint32(visit) if full else restless[visit]
            first, last = np.uint32(starts[row]), np.uint32(starts[row + 1])
            lack, give = 1.0, 0.0
            for entry in range(first, last):
                pair = np.uint32(columns[entry])
                lack -= max(state[pair, FREE], 0.0)
                give += state[pair, GIVE]
            # A slack row gives back what it pushed earlier, and no more.
            step = max(lack * (_RELAXATION / give), -multipliers[row])
            multipliers[row] += step
            for entry in range(first, last):
                pair = np.uint32(columns[entry])
                state[pair, FREE] += step * state[pair, GIVE]
            if full:
                restless[count] = row
                count += abs(step * give) > settled
