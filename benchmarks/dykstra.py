"""The peer for p = 2: serial cyclic Dykstra over every triangle, in Numba.

Both ways of keeping the multipliers are here, and the faster one is the peer. The textbook way
holds three per triangle. The other holds only the positive ones, in the order of their next visit.
"""

import time

import numpy as np
from numba import njit

from geomlens.paths.minplus import closure
from geomlens.runtime.run import Run


@njit(cache=True, inline="always")
def _project(long, left, right, multiplier):
    step = max((long - left - right) * (1 / 3), -multiplier)
    return long - step, left + step, right + step, multiplier + step


@njit(cache=True)
def _sweep_all(x, y):
    row = 0
    for i in range(len(x)):
        for j in range(i + 1, len(x)):
            a, from_i, from_j = x[i, j], x[i, j + 1 :], x[j, j + 1 :]
            for k in range(len(from_i)):
                b, c, own = from_i[k], from_j[k], y[row]
                if max(a - b - c, b - a - c, c - a - b, own[0], own[1], own[2]) > 0:
                    a, b, c, own[0] = _project(a, b, c, own[0])
                    b, a, c, own[1] = _project(b, a, c, own[1])
                    c, a, b, own[2] = _project(c, a, b, own[2])
                    from_i[k], from_j[k] = b, c
                row += 1
            x[i, j] = a


@njit(cache=True)
def _sweep_positive(x, old_rows, old_y, new_rows, new_y):
    row = read = written = 0
    for i in range(len(x)):
        for j in range(i + 1, len(x)):
            a, from_i, from_j = x[i, j], x[i, j + 1 :], x[j, j + 1 :]
            for k in range(len(from_i)):
                b, c = from_i[k], from_j[k]
                known = old_rows[read] == row
                if known or max(a - b - c, b - a - c, c - a - b) > 0:
                    u = v = w = 0.0
                    if known:
                        u, v, w = old_y[read, 0], old_y[read, 1], old_y[read, 2]
                        read += 1
                    a, b, c, u = _project(a, b, c, u)
                    b, a, c, v = _project(b, a, c, v)
                    c, a, b, w = _project(c, a, b, w)
                    from_i[k], from_j[k] = b, c
                    if u + v + w > 0:
                        new_rows[written] = row
                        new_y[written, 0], new_y[written, 1], new_y[written, 2] = u, v, w
                        written += 1
                row += 1
            x[i, j] = a
    new_rows[written] = -1


def gap(x, given):
    """The certificate that geomlens stops on: the closure's change against the dual bound."""
    upper = np.triu_indices(len(x), 1)
    pressure = (given - x)[upper]
    bound = pressure @ given[upper] / np.linalg.norm(pressure)
    with Run() as run:
        metric = closure(np.triu(x, 1) + np.triu(x, 1).T, run)
    return 1 - bound / np.linalg.norm((metric - given)[upper])


def dykstra(given, tol, *, textbook, most_seconds):
    """Seconds of sweeping until the gap is `tol`, the sweeps, and the gap.

    Checking the gap is left off the clock, which favors this peer. Checks come ever more rarely,
    and the time reported is that of the sweep after the last check that failed.
    """
    points = len(given)
    x, triangles = given.copy(), points * (points - 1) * (points - 2) // 6
    if textbook:
        y = np.zeros((triangles, 3))
    else:
        old, new = [(np.empty(triangles + 1, np.int64), np.empty((triangles, 3))) for _ in "ab"]
        old[0][0] = -1
    elapsed, checked = [0.0], 0
    while True:
        for _ in range(max(checked // 16, 1)):
            start = time.perf_counter()
            if textbook:
                _sweep_all(x, y)
            else:
                _sweep_positive(x, *old, *new)
                old, new = new, old
            elapsed.append(elapsed[-1] + time.perf_counter() - start)
        reached = gap(x, given)
        if reached <= tol:
            return elapsed[checked + 1], checked + 1, reached
        checked = len(elapsed) - 1
        if elapsed[-1] > most_seconds:
            return elapsed[-1], checked, reached
