"""Kernels that project onto rows one after another, for a separable quadratic objective.

Numba compiles each kernel apart for the optional arrays that are None, and drops their branches.
"""

from typing import NamedTuple

import numpy as np

from geomlens.core.arrays import Floats, Indices, Offsets
from geomlens.core.kernel import kernel
from geomlens.runtime.phased_tasks import claim, finish


class Variables(NamedTuple):
    """A push of size t moves ``free[e]`` by ``t * give[e]``. The value is `free` within bounds."""

    free: Floats
    give: Floats | None = None
    low: Floats | None = None
    high: Floats | None = None


class Schedule(NamedTuple):
    """Task t visits rows ``range(first[t], last[t], step[t])``, once earlier phases are done."""

    first: Offsets
    last: Offsets
    step: Offsets
    phase_start: Offsets


@kernel
def value_of(free: Floats, low: Floats | None, high: Floats | None, variable: int) -> float:
    value: float = free[variable]
    if low is not None:
        value = max(value, low[variable])
    if high is not None:
        value = min(value, high[variable])
    return value


@kernel
def entry_or(entries: Floats | None, place: int, default: float) -> float:
    if entries is None:
        return default
    return float(entries[place])


@kernel
def coefficient_of(coefficients: Floats | None, entry: int, first: int) -> float:
    """Without coefficients a row is a cycle: its first edge, less all the others."""
    return entry_or(coefficients, entry, 1.0 if entry == first else -1.0)


@kernel
def sweep_triangles(
    board: Offsets,
    schedule: Schedule,
    passes: int,
    columns: Indices,
    multipliers: Floats,
    variables: Variables,
    relaxation: float,
) -> int:
    """Work on rows ``x[long] <= x[left] + x[right]`` until no task can be claimed."""
    free, give, low, high = variables
    # Unsigned indices spare the check for negative ones.
    sides = columns.view(np.uint32).reshape(-1, 3)
    while True:
        task = claim(board, schedule.phase_start, passes)
        if task < 0:
            return task
        for signed_row in range(schedule.first[task], schedule.last[task], schedule.step[task]):
            row = np.uint32(signed_row)
            long, left, right = sides[row, 0], sides[row, 1], sides[row, 2]
            excess = (
                value_of(free, low, high, long)
                - value_of(free, low, high, left)
                - value_of(free, low, high, right)
            )
            long_give = entry_or(give, long, 1.0)
            left_give, right_give = entry_or(give, left, 1.0), entry_or(give, right, 1.0)
            total_give = long_give + left_give + right_give
            if total_give > 0:
                # A slack row gives back what it pushed earlier, and no more.
                step = max(excess * (relaxation / total_give), -multipliers[row])
                multipliers[row] += step
                free[long] -= step * long_give
                free[left] += step * left_give
                free[right] += step * right_give
        finish(board)


@kernel
def sweep_rows(
    schedule: Schedule,
    passes: int,
    starts: Indices,
    columns: Indices,
    coefficients: Floats | None,
    limits: Floats | None,
    multipliers: Floats,
    variables: Variables,
    relaxation: float,
) -> None:
    """Sweep over rows of any length."""
    free, give, low, high = variables
    for ticket in range(passes * len(schedule.first)):
        task = ticket % len(schedule.first)
        for row in range(schedule.first[task], schedule.last[task], schedule.step[task]):
            first, last = starts[row], starts[row + 1]
            excess, total_give = -entry_or(limits, row, 0.0), 0.0
            for entry in range(first, last):
                coefficient = coefficient_of(coefficients, entry, first)
                excess += coefficient * value_of(free, low, high, columns[entry])
                total_give += coefficient**2 * entry_or(give, columns[entry], 1.0)
            if total_give > 0:
                step = max(excess * relaxation / total_give, -multipliers[row])
                multipliers[row] += step
                for entry in range(first, last):
                    push = step * coefficient_of(coefficients, entry, first)
                    free[columns[entry]] -= push * entry_or(give, columns[entry], 1.0)


@kernel
def measure_rows(
    starts: Indices,
    columns: Indices,
    coefficients: Floats | None,
    limits: Floats | None,
    multipliers: Floats,
    x: Floats,
    pressure: Floats,
) -> float:
    """Add the multipliers times the rows to `pressure`, and return the largest violation at `x`."""
    violation = 0.0
    for row in range(len(multipliers)):
        first, excess = starts[row], -entry_or(limits, row, 0.0)
        for entry in range(first, starts[row + 1]):
            coefficient = coefficient_of(coefficients, entry, first)
            variable = np.uint32(columns[np.uint32(entry)])
            excess += coefficient * x[variable]
            pressure[variable] += coefficient * multipliers[row]
        violation = max(violation, excess)
    return violation
