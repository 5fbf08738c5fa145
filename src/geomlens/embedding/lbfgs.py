"""Limited-memory BFGS on the stress.

SciPy's version holds the GIL, spends longer on a step than these small problems take to evaluate,
and takes no preconditioner.
"""

import numpy as np

from geomlens.core.arrays import Floats
from geomlens.core.dot import dot
from geomlens.core.kernel import reordered_kernel
from geomlens.embedding.stress import Stress, evaluate

_MEMORY = 8
_PATIENCE = 10


@reordered_kernel
def _combine(out: Floats, base: Floats, factor: float, added: Floats) -> None:
    for place in range(len(out)):
        out[place] = base[place] + factor * added[place]


@reordered_kernel
def minimize(
    stress: Stress, unknowns: Floats, lowest: float, highest: float, steps: int, tolerance: float
) -> float:
    """Lower the stress in place, with the curvature (the last unknown) in bounds, and return it.

    Stops once `_PATIENCE` steps gain less than the share `tolerance`.
    """
    size = len(unknowns)
    moves, turns = np.zeros((_MEMORY, size)), np.zeros((_MEMORY, size))
    overlaps, shares = np.zeros(_MEMORY), np.zeros(_MEMORY)
    gradient, stiffness, uphill = np.zeros(size), np.zeros(size), np.zeros(size)
    trial, trial_gradient = np.zeros(size), np.zeros(size)
    value = checkpoint = evaluate(stress, unknowns, gradient, stiffness)
    kept, reach = 0, 0.5
    for step in range(steps):
        pinned = unknowns[-1] <= lowest if gradient[-1] > 0 else unknowns[-1] >= highest
        _combine(uphill, gradient, 0.0, gradient)
        if pinned:
            uphill[-1] = 0.0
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
        if pinned:
            uphill[-1] = 0.0

        slope, length, found = dot(gradient, uphill), 1.0, value
        while slope > 0 and length > 1e-8:
            _combine(trial, unknowns, -length, uphill)
            trial[-1] = max(lowest, min(trial[-1], highest))
            found = evaluate(stress, trial, trial_gradient, stiffness)
            if found <= value - 1e-4 * length * slope:
                break
            length *= 0.3
        if not found < value:
            if kept == 0:
                break
            kept, reach = 0, 0.5
            evaluate(stress, unknowns, gradient, stiffness)
            continue

        _combine(uphill, trial, -1.0, unknowns)
        _combine(gradient, trial_gradient, -1.0, gradient)
        if pinned:
            gradient[-1] = 0.0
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
