"""Limited-memory BFGS on the stress.

SciPy's version holds the GIL, spends longer on a step than these small problems take to evaluate,
and takes no preconditioner. The names are those of Nocedal and Wright, Numerical Optimization,
algorithm 7.4: s is a step, y the change of gradient over it, and sy their inner product.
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
    s, y = np.zeros((_MEMORY, size)), np.zeros((_MEMORY, size))
    sy, alpha = np.zeros(_MEMORY), np.zeros(_MEMORY)
    gradient, diagonal, q = np.zeros(size), np.zeros(size), np.zeros(size)
    trial, trial_gradient = np.zeros(size), np.zeros(size)
    value = checkpoint = evaluate(stress, starts, unknowns, gradient, diagonal)
    kept, gamma = 0, 0.5
    for step in range(steps):
        for factor in range(len(bounds)):
            curvature, falling = unknowns[bends + factor], gradient[bends + factor] > 0
            lowest, highest = bounds[factor, 0], bounds[factor, 1]
            pinned[factor] = curvature <= lowest if falling else curvature >= highest

        # The two-loop recursion, from an inverse Hessian of gamma / diagonal. The direction is -q.
        _combine(q, gradient, 0.0, gradient)
        _hold(q, pinned)
        oldest = max(kept - _MEMORY, 0)
        for age in range(kept - 1, oldest - 1, -1):
            i = age % _MEMORY
            alpha[i] = dot(s[i], q) / sy[i]
            _combine(q, q, -alpha[i], y[i])
        for place in range(size):
            q[place] *= gamma / diagonal[place]
        for age in range(oldest, kept):
            i = age % _MEMORY
            beta = dot(y[i], q) / sy[i]
            _combine(q, q, alpha[i] - beta, s[i])
        _hold(q, pinned)

        # Backtracking, until Armijo's condition holds.
        slope, length, found = dot(gradient, q), 1.0, value
        while slope > 0 and length > 1e-8:
            _combine(trial, unknowns, -length, q)
            for factor in range(len(bounds)):
                lowest, highest = bounds[factor, 0], bounds[factor, 1]
                trial[bends + factor] = max(lowest, min(trial[bends + factor], highest))
            found = evaluate(stress, starts, trial, trial_gradient, diagonal)
            if found <= value - 1e-4 * length * slope:
                break
            length *= 0.3
        if not found < value:
            if kept == 0:
                break
            kept, gamma = 0, 0.5
            evaluate(stress, starts, unknowns, gradient, diagonal)
            continue

        # Neither array is needed again in this step.
        new_s, new_y = q, gradient
        _combine(new_s, trial, -1.0, unknowns)
        _combine(new_y, trial_gradient, -1.0, gradient)
        _hold(new_y, pinned)
        new_sy = dot(new_s, new_y)
        if new_sy > 0:
            i, yy = kept % _MEMORY, 0.0
            for place in range(size):
                s[i, place], y[i, place] = new_s[place], new_y[place]
                yy += new_y[place] ** 2 / diagonal[place]
            sy[i], gamma = new_sy, new_sy / yy
            kept += 1
        for place in range(size):
            unknowns[place], gradient[place] = trial[place], trial_gradient[place]
        value = found
        if step % _PATIENCE == _PATIENCE - 1:
            if value > (1 - tolerance) * checkpoint:
                break
            checkpoint = value
    return value
