"""Two ways to project: exactly for squares, and through a quadratic model for other objectives."""

from collections.abc import Sequence

import numpy as np

from geomlens.core.arrays import Floats
from geomlens.core.dot import dot
from geomlens.core.kernel import kernel
from geomlens.runtime.run import Run
from geomlens.solver.active_set import ONE_TILE, ActiveSet, sweep_all
from geomlens.solver.sweep import Variables
from geomlens.solver.terms import Box, DualBound, Powers, Terms


class _Separable:
    #: The stored multipliers are the objective's own times this.
    step: float

    def __init__(self, bound: DualBound) -> None:
        self._bound = bound

    @property
    def x(self) -> Floats:
        raise NotImplementedError

    def assess(self, active: Sequence[ActiveSet]) -> tuple[float, list[float]]:
        x = self.x
        pressure = np.zeros(len(x))
        residuals = [rows.measure(x, pressure) for rows in active]
        offset = sum(
            dot(rows.limits, rows.multipliers) for rows in active if rows.limits is not None
        )
        pressure /= self.step
        return self._bound(pressure, offset / self.step), residuals


class SquaresProjector(_Separable):
    """Bregman projections for a weighted sum of squares, which have a closed form."""

    fewest_sweeps = 14
    _RELAXATION = 1.5

    def __init__(self, terms: Powers, box: Box, bound: DualBound) -> None:
        super().__init__(bound)
        self.step = 1 / (2 * terms.rate**2)
        self._box, self._target = box, terms.target
        self._variables = Variables(terms.target.copy(), _give(terms, terms.target, box), *box)

    @property
    def x(self) -> Floats:
        return self._box.clip(self._variables.free)

    @property
    def point(self) -> Floats:
        """With `step` and the multipliers, all that `resume` needs."""
        return self._variables.free

    def resume(self, point: Floats, step: float) -> None:
        self._variables.free[:] = point

    def assess(self, active: Sequence[ActiveSet]) -> tuple[float, list[float]]:
        if len(active) > 1 or active[0].tiles is ONE_TILE or self._variables.give is not None:
            return super().assess(active)
        # The displacement is the pressure, which spares a pass over the rows. The oracle measures
        # the violation exactly, and the loop needs this one only to choose the number of sweeps.
        pressure = (self._target - self._variables.free) / self.step
        return self._bound(pressure, 0.0), [active[0].sampled_violation(self.x)]

    def project(self, active: Sequence[ActiveSet], sweeps: int, violation: float, run: Run) -> None:
        sweep_all(active, self._variables, self._RELAXATION, sweeps, run)


class SplittingProjector(_Separable):
    """Projections for any convex terms, by the alternating direction method of multipliers.

    The sweeps see a quadratic centered on an anchor. After each sweep and its reverse, the true
    terms move the anchor through their proximal map. The reverse sweep is what keeps this stable
    with so few sweeps per move. On linear programs the iterates circle the optimum, so a round
    ends on their average, and it sets the step so that primal and dual move equally far.
    """

    fewest_sweeps = 50
    _RELAXATION, _ANCHOR_RELAXATION = 1.3, 1.6
    _MOST_STEP_CHANGE = 4.0

    def __init__(self, terms: Terms, box: Box, bound: DualBound) -> None:
        super().__init__(bound)
        self._terms, self._rest, self._box = terms, box.clip(terms.rest), box
        self._x = self._rest.copy()
        self.step, self._started = 1.0, False

    @property
    def x(self) -> Floats:
        return self._x

    point = x

    def resume(self, point: Floats, step: float) -> None:
        self._x, self.step, self._started = point, step, True

    def project(self, active: Sequence[ActiveSet], sweeps: int, violation: float, run: Run) -> None:
        if not self._started:
            self.step, self._started = self._terms.first_step(violation), True
        # Most variables rest and lie in no row. Leaving them out makes each move far cheaper.
        used = self._x != self._rest
        pressure = np.zeros(len(used))
        for rows in active:
            used[rows.rows.columns] = True
            rows.measure(self._x, pressure)
        places, numbering = np.flatnonzero(used), np.cumsum(used, dtype=np.int32) - 1
        terms, box = self._terms.take(places), self._box.take(places)
        start, rest, pressure = self._x[places], self._rest[places], pressure[places]
        give = _give(terms, start, box, stiff_at_bounds=True)
        steps = self.step if give is None else self.step * give

        x = start.copy()
        mirrored = x - (pressure if give is None else give * pressure)
        anchor = 2 * x - mirrored
        sweepers = [
            rows.sweeper(
                Variables(x, give), self._RELAXATION, run, and_back=True, numbering=numbering
            )
            for rows in active
        ]
        before = [rows.multipliers.copy() for rows in active]
        totals, moves = [np.zeros(len(rows)) for rows in active], 0
        offsets = np.zeros(len(x))
        while 2 * moves * terms.passes_per_prox < sweeps and not (moves and run.expired):
            for sweep in sweepers * terms.passes_per_prox:
                sweep(1)
            for total, rows in zip(totals, active, strict=True):
                total += rows.multipliers
            np.subtract(np.add(x, x, out=mirrored), anchor, out=mirrored)
            proximal = box.clip(terms.prox(mirrored, steps))
            _move_anchor(proximal, rest, self._ANCHOR_RELAXATION, x, anchor, offsets)
            moves += 1

        end = box.clip(rest + offsets / moves)
        self._x[places] = end
        shift = end - start
        primal = dot(shift, shift if give is None else shift / np.where(give > 0, give, 1.0))
        dual = 0.0
        for rows, total, earlier in zip(active, totals, before, strict=True):
            total /= moves
            earlier -= total
            dual += dot(
                earlier, earlier if give is None else earlier * rows.mean_of(give, numbering)
            )
        change = self._step_change(primal, dual)
        self.step *= change
        for rows, total in zip(active, totals, strict=True):
            np.multiply(total, change, out=rows.multipliers)

    def _step_change(self, primal: float, dual: float) -> float:
        """Half the way, in logarithms, to the step at which both squared moves would be equal."""
        if primal == dual:
            return 1.0
        most = self._MOST_STEP_CHANGE
        return float(np.clip((primal / dual) ** 0.25 if dual else most, 1 / most, most))


def projector_for(
    terms: Terms, box: Box, bound: DualBound
) -> SquaresProjector | SplittingProjector:
    if isinstance(terms, Powers) and terms.p == 2:
        return SquaresProjector(terms, box, bound)
    return SplittingProjector(terms, box, bound)


def _give(terms: Terms, x: Floats, box: Box, *, stiff_at_bounds: bool = False) -> Floats | None:
    """The terms' give, with none for a variable that its bounds hold in place."""
    give = terms.give(x)
    if stiff_at_bounds and give is not None and give.any():
        # However flat its term, a variable pressed against a bound does not move.
        give = np.where((x == box.low) | (x == box.high), give[give > 0].min(initial=np.inf), give)
    if box.low is not None and box.high is not None and (held := box.low == box.high).any():
        return np.where(held, 0.0, 1.0 if give is None else give)
    return give


@kernel
def _move_anchor(
    proximal: Floats, rest: Floats, relaxation: float, x: Floats, anchor: Floats, offsets: Floats
) -> None:
    for place in range(len(x)):
        move = relaxation * (proximal[place] - x[place])
        anchor[place] += move
        x[place] += move
        offsets[place] += proximal[place] - rest[place]
