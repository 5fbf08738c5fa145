"""Limited-memory BFGS on the stress.

SciPy's version holds the GIL, spends longer on a step than these small problems take to evaluate,
and takes no preconditioner.
"""

import numpy as np

from geomlens.core.arrays import Floats, Offsets
from geomlens.core.dot import dot
from geomlens.core.kernel import kernel
from geomlens.fitting.stress import Stress, evaluate

_MEMORY = 8
_PATIENCE = 10


@kernel
def _combine(out: Floats, base: Floats, factor: float, added: Floats) -> None:
    for place in range(len(out)):
        out[place] = base[place] + factor * added[place]


@kernel
def _hold(values: Floats, pinned: Floats) -> None:
    """Zero the entries of the curvatures that are pressed against a bound."""
    for factor in range(len(pinned)):
        if pinned[factor]:
            values[len(values) - len(pinned) + factor] = 0.0


@kernel
def minimize(
    stress: Stress, starts: Offsets, unknowns: Floats, bounds: Floats, steps: int, tolerance: float
) -> float:
    """Lower the stress in place, with each curvature within its row of `bounds`, and return it.

    Stops once `_PATIENCE` steps gain less than the share `tolerance`.
    """
    size, pinned = len(unknowns), np.zeros(len(bounds))
    bends = size - len(bounds)
    moves, turns = np.zeros((_MEMORY, size)), np.zeros((_MEMORY, size))
    overlaps, shares = np.zeros(_MEMORY), np.zeros(_MEMORY)
    gradient, stiffness, uphill = np.zeros(size), np.zeros(size), np.zeros(size)
    trial, trial_gradient = np.zeros(size), np.zeros(size)
    value = checkpoint = evaluate(stress, starts, unknowns, gradient, stiffness)
    kept, reach = 0, 0.5
    for step in range(steps):
        for factor in range(len(bounds)):
            curvature, falling = unknowns[bends + factor], gradient[bends + factor] > 0
            lowest, highest = bounds[factor, 0], bounds[factor, 1]
            pinned[factor] = curvature <= lowest if falling else curvature >= highest
        _combine(uphill, gradient, 0.0, gradient)
        _hold(uphill, pinned)
        oldest = max(kept - _MEMORY, 0)
        for age in range(kept - 1, oldest - 1, -1):
            slot = age % _MEMORY
            shares[slot] = dot(moves[slot], uphill) / overlaps[slot]
            _combine(uphill, uphill, -shares[slot], turns[slot])
        for place in range(size):
            uphill[place] *= reach / stiffness[place]
        for age in range(oldest, kept):
            slot = age % _MEMORY
            share = shares[slot] - dot(turns[slot], uphill) / overlaps[slot]
            _combine(uphill, uphill, share, moves[slot])
        _hold(uphill, pinned)

        slope, length, found = dot(gradient, uphill), 1.0, value
        while slope > 0 and length > 1e-8:
            _combine(trial, unknowns, -length, uphill)
            for factor in range(len(bounds)):
                lowest, highest = bounds[factor, 0], bounds[factor, 1]
                trial[bends + factor] = max(lowest, min(trial[bends + factor], highest))
            found = evaluate(stress, starts, trial, trial_gradient, stiffness)
            if found <= value - 1e-4 * length * slope:
                break
            length *= 0.3
        if not found < value:
            if kept == 0:
                break
            kept, reach = 0, 0.5
            evaluate(stress, starts, unknowns, gradient, stiffness)
            continue

        _combine(uphill, trial, -1.0, unknowns)
        _combine(gradient, trial_gradient, -1.0, gradient)
        _hold(gradient, pinned)
        overlap = dot(uphill, gradient)
        if overlap > 0:
            slot, spread = kept % _MEMORY, 0.0
            for place in range(size):
                moves[slot, place], turns[slot, place] = uphill[place], gradient[place]
                spread += gradient[place] ** 2 / stiffness[place]
            overlaps[slot], reach = overlap, overlap / spread
            kept += 1
        for place in range(size):
            unknowns[place], gradient[place] = trial[place], trial_gradient[place]
        value = found
        if step % _PATIENCE == _PATIENCE - 1:
            if value > (1 - tolerance) * checkpoint:
                break
            checkpoint = value
    return value
