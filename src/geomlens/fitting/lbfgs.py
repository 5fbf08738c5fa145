"""Limited-memory BFGS, which asks its caller for each value, in Python or in a kernel.

SciPy's version holds the GIL, spends longer on a step than small problems take to evaluate, and
takes no preconditioner. The names are those of Nocedal and Wright, Numerical Optimization,
algorithm 7.4: s is a step, y the change of gradient over it, and sy their inner product.
"""

from typing import Any, NamedTuple

import numpy as np

from geomlens.core.arrays import Floats
from geomlens.core.dot import dot
from geomlens.core.kernel import kernel

_MEMORY = 8
_PATIENCE = 10
_STATE = np.dtype(
    [(name, np.float64) for name in ("value", "checkpoint", "slope", "length", "gamma")]
    + [("kept", np.int64), ("steps", np.int64)]
)


class Search(NamedTuple):
    """The caller fills in the `gradient` at `trial`, and an estimate of the Hessian's `diagonal`.

    The last unknowns each stay within a row of `bounds`. The search ends after so many `steps`, or
    once `_PATIENCE` of them gain less than the share `tolerance`.
    """

    trial: Floats
    gradient: Floats
    diagonal: Floats
    best: Floats
    bounds: Floats
    steps: int
    tolerance: float
    best_gradient: Floats
    q: Floats
    s: Floats
    y: Floats
    sy: Floats
    state: Any

    @property
    def value(self) -> float:
        return float(self.state["value"][0])


def new_search(unknowns: Floats, bounds: Floats, steps: int, tolerance: float) -> Search:
    """A search that keeps the best point so far in `unknowns`."""
    gradient, diagonal, best_gradient, q = np.zeros((4, len(unknowns)))
    s, y = np.zeros((2, _MEMORY, len(unknowns)))
    state = np.array([(np.inf, np.inf, 0.0, 0.0, 0.5, 0, -1)], _STATE)
    memory = best_gradient, q, s, y, np.zeros(_MEMORY), state
    return Search(unknowns.copy(), gradient, diagonal, unknowns, bounds, steps, tolerance, *memory)


@kernel
def proceed(search: Search, found: float) -> bool:
    """Take the value that was `found` at the trial point. Return whether there is another."""
    state, trial, bounds = search.state[0], search.trial, search.bounds
    # Backtracking, until Armijo's condition holds.
    if found < state["value"] - 1e-4 * state["length"] * state["slope"]:
        _accept(search)
        state["value"] = found
        if state["steps"] % _PATIENCE == 0:
            if found > (1 - search.tolerance) * state["checkpoint"]:
                return False
            state["checkpoint"] = found
        if state["steps"] >= search.steps:
            return False
        _choose_direction(search)
    else:
        state["length"] *= 0.3
    while not (state["slope"] > 0 and state["length"] > 1e-8):
        if state["kept"] == 0:
            return False
        state["kept"], state["gamma"] = 0, 0.5
        _choose_direction(search)
    _combine(trial, search.best, -state["length"], search.q)
    for row in range(len(bounds)):
        place = len(trial) - len(bounds) + row
        trial[place] = max(bounds[row, 0], min(trial[place], bounds[row, 1]))
    return True


@kernel
def _combine(out: Floats, base: Floats, factor: float, added: Floats) -> None:
    for place in range(len(out)):
        out[place] = base[place] + factor * added[place]


@kernel
def _hold(search: Search, values: Floats) -> None:
    """Zero the entries of the unknowns that are pressed against a bound."""
    best, bounds = search.best, search.bounds
    for row in range(len(bounds)):
        place = len(best) - len(bounds) + row
        falling = search.best_gradient[place] > 0
        if best[place] <= bounds[row, 0] if falling else best[place] >= bounds[row, 1]:
            values[place] = 0.0


@kernel
def _accept(search: Search) -> None:
    """Move to the trial point, and remember the step if it shows a positive curvature."""
    state, best, best_gradient = search.state[0], search.best, search.best_gradient
    # Neither array is needed again as it is.
    s, y = search.q, best_gradient
    _combine(s, search.trial, -1.0, best)
    _combine(y, search.gradient, -1.0, best_gradient)
    for row in range(len(best) - len(search.bounds), len(best)):
        y[row] = y[row] if s[row] else 0.0
    sy = dot(s, y)
    if sy > 0:
        i, yy = state["kept"] % _MEMORY, 0.0
        for place in range(len(best)):
            search.s[i, place], search.y[i, place] = s[place], y[place]
            yy += y[place] ** 2 / search.diagonal[place]
        search.sy[i], state["gamma"] = sy, sy / yy
        state["kept"] += 1
    for place in range(len(best)):
        best[place], best_gradient[place] = search.trial[place], search.gradient[place]
    state["steps"] += 1


@kernel
def _choose_direction(search: Search) -> None:
    """The two-loop recursion, from an inverse Hessian of gamma / diagonal. The direction is -q."""
    state, q, s, y, sy = search.state[0], search.q, search.s, search.y, search.sy
    alpha, oldest = np.zeros(_MEMORY), max(state["kept"] - _MEMORY, 0)
    _combine(q, search.best_gradient, 0.0, search.best_gradient)
    _hold(search, q)
    for age in range(state["kept"] - 1, oldest - 1, -1):
        i = age % _MEMORY
        alpha[i] = dot(s[i], q) / sy[i]
        _combine(q, q, -alpha[i], y[i])
    gamma = state["gamma"]
    for place in range(len(q)):
        q[place] *= gamma / search.diagonal[place]
    for age in range(oldest, state["kept"]):
        i = age % _MEMORY
        beta = dot(y[i], q) / sy[i]
        _combine(q, q, alpha[i] - beta, s[i])
    _hold(search, q)
    state["slope"], state["length"] = dot(search.best_gradient, q), 1.0
