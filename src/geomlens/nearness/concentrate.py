"""Breaks the ties of a p = 1 repair in favor of few, large changes.

Where one triangle holds an entry in place, it costs the same to change the faulty entry further as
to change an innocent one beside it, and the solver ends between the two. Handing each change over
to a larger one keeps the metric and the total, and gives innocent entries their values back.
"""

import numpy as np

from geomlens.core.arrays import Floats, Indices
from geomlens.core.kernel import kernel
from geomlens.runtime.run import Run, blocks
from geomlens.solver.triangles import TriangleOracle

_ENTRIES_PER_CALL = 2**27


def concentrate(x: Floats, given: Floats, oracle: TriangleOracle, run: Run) -> Floats:
    """A metric whose total change is no larger than that of `x`."""
    if run.expired or run.stopped_by:
        return x
    goal = np.maximum(given, 0.0)
    changed = np.flatnonzero(x != goal)
    # Rounding the sizes keeps the order of equal changes the same in any unit.
    changed = changed[np.argsort(np.abs(x - goal)[changed].round(12), kind="stable")]
    matrix, goals = oracle.matrix(x), oracle.matrix(goal)
    for some in blocks(len(changed), _ENTRIES_PER_CALL // len(matrix)):
        if run.expired:
            break
        _hand_over(matrix, goals, oracle.first[changed[some]], oracle.second[changed[some]])
    return matrix[oracle.first, oracle.second]


@kernel
def _room(matrix: Floats, i: int, j: int, up: bool) -> tuple[float, int, float]:
    """How far an entry can move, the point whose triangle stops it, and the room without it."""
    room, stop, next_room = np.inf, -1, np.inf
    entry, out, back = matrix[i, j], matrix[i], matrix[j]
    for k in range(len(matrix)):
        slack = out[k] + back[k] - entry if up else entry - abs(out[k] - back[k])
        if slack < next_room and k != i and k != j:
            next_room = max(slack, room)
            if slack < room:
                room, stop = slack, k
    return max(room, 0.0), stop, max(next_room, 0.0)


@kernel
def _hand_over(matrix: Floats, goals: Floats, first: Indices, second: Indices) -> None:
    for place in range(len(first)):
        i, j = first[place], second[place]
        size, up = abs(goals[i, j] - matrix[i, j]), goals[i, j] > matrix[i, j]
        room, k, next_room = _room(matrix, i, j, up)
        moved = min(size, room)
        if moved < size:
            heir, heir_up, largest, found = i, True, size, False
            for end, other in ((i, j), (j, i)):
                # The triangle's long side helps by falling, and a short one by rising.
                rises = up or matrix[end, k] < matrix[other, k]
                change = (matrix[end, k] - goals[end, k]) * (1 if rises else -1)
                if change > largest - 1e-12:
                    heir, heir_up, largest, found = end, rises, change, True
            if found:
                handed = min(min(size, next_room) - moved, _room(matrix, heir, k, heir_up)[0])
                matrix[heir, k] = matrix[k, heir] = matrix[heir, k] + (
                    handed if heir_up else -handed
                )
                moved += handed
        matrix[i, j] = matrix[j, i] = matrix[i, j] + (moved if up else -moved)
