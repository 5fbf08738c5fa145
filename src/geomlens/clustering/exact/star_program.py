"""The linear program over cuts, by the proximal method of multipliers, and the bound that it gives.

With scores w and cuts A z ≤ r, any multipliers y ≥ 0 give the reduced scores θ = w - Aᵀy, and

    cost(z)  ≥  Σ (w⁺ - θ⁺) - y·r  +  the cost of z under the scores θ.

The first two terms are the bound, and the last is what reductions work with. To find good
multipliers, z is tied to a center, ``z = clip(center + give * θ)``. Sweeps project onto one cut at
a time, and then the center moves to z.
"""

from typing import NamedTuple

import numpy as np

from geomlens.clustering.exact.cuts import Cuts
from geomlens.core.arrays import Floats, Indices
from geomlens.core.kernel import kernel

_RELAXATION = 1.5
_SWEEPS_PER_MOVE = 2
# Allowances for rounding: in the long sums of multipliers, and in each score that they meet.
_SUM_ROUNDING, _SCORE_ROUNDING = 1e-10, 1e-14


class Program(NamedTuple):
    """The cuts as rows over `pairs`, which are places above the diagonal of the flat matrix."""

    starts: Indices
    columns: Indices
    factors: Floats
    limits: Floats
    pairs: Indices


@kernel
def program_of(cuts: Cuts, scores: Floats) -> Program:
    """Pairs that must stay apart are left out of the rows."""
    starts, nodes, b, _ = cuts
    size, count, most = len(scores), len(starts) - 1, 0
    for cut in range(count):
        most += (starts[cut + 1] - starts[cut]) * (starts[cut + 1] - starts[cut] - 1) // 2
    row_starts, limits = np.zeros(count + 1, np.int32), np.zeros(count)
    columns, factors = np.empty(most, np.int32), np.empty(most)
    numbers, pairs = np.zeros(size * size, np.int32), np.empty(min(most, size * size), np.int32)
    used = variables = 0
    for cut in range(count):
        for first in range(starts[cut], starts[cut + 1]):
            limits[cut] += (b[first] * b[first] - b[first]) // 2
            for second in range(starts[cut], first):
                i, j = min(nodes[first], nodes[second]), max(nodes[first], nodes[second])
                if scores[i, j] > -np.inf:
                    if not numbers[i * size + j]:
                        pairs[variables] = i * size + j
                        variables += 1
                        numbers[i * size + j] = variables
                    columns[used], factors[used] = numbers[i * size + j] - 1, -b[first] * b[second]
                    used += 1
        row_starts[cut + 1] = used
    return Program(row_starts, columns[:used], factors[:used], limits, pairs[:variables])


@kernel
def ascend(
    program: Program, y: Floats, scores: Floats, give: Floats, z: Floats, moves: int
) -> None:
    """Improve the multipliers `y` and the center `z`, in place."""
    starts, columns, factors, limits, pairs = program
    size = len(scores)
    center, free, gives = np.empty(len(pairs)), np.empty(len(pairs)), np.empty(len(pairs))
    for column in range(len(pairs)):
        i, j = divmod(pairs[column], size)
        center[column], gives[column] = z[i, j], give[i, j]
        free[column] = z[i, j] + give[i, j] * scores[i, j]
    pushes, steps = np.empty(len(columns)), np.zeros(len(y))
    for row in range(len(y)):
        curvature = 0.0
        for entry in range(starts[row], starts[row + 1]):
            pushes[entry] = factors[entry] * gives[columns[entry]]
            curvature += factors[entry] * pushes[entry]
            free[columns[entry]] -= y[row] * pushes[entry]
        if curvature:
            steps[row] = _RELAXATION / curvature
        else:
            y[row] = 0.0
    for sweep in range(1, moves * _SWEEPS_PER_MOVE + 1):
        for row in range(len(y)):
            first, last = np.uint32(starts[row]), np.uint32(starts[row + 1])
            excess = -limits[row]
            for entry in range(first, last):
                excess += factors[entry] * min(max(free[np.uint32(columns[entry])], 0.0), 1.0)
            # A slack row gives back what it pushed earlier, and no more.
            step = max(excess * steps[row], -y[row])
            if step:
                y[row] += step
                for entry in range(first, last):
                    free[np.uint32(columns[entry])] -= step * pushes[entry]
        if sweep % _SWEEPS_PER_MOVE == 0:
            for column in range(len(pairs)):
                moved = min(max(free[column], 0.0), 1.0)
                free[column] += moved - center[column]
                center[column] = moved
    # The pairs that no cut holds just follow their scores.
    for i in range(size):
        for j in range(size):
            if give[i, j]:
                z[i, j] = min(max(z[i, j] + moves * give[i, j] * scores[i, j], 0.0), 1.0)
    for column in range(len(pairs)):
        i, j = divmod(pairs[column], size)
        z[i, j] = z[j, i] = center[column]


@kernel
def reduced_scores(program: Program, y: Floats, scores: Floats) -> tuple[Floats, float]:
    """The matrix θ, and the bound on the cost of a clustering beyond its cost under θ."""
    starts, columns, factors, limits, pairs = program
    loads, bound, magnitude = np.zeros(len(pairs)), 0.0, 0.0
    for row in range(len(y)):
        bound -= y[row] * limits[row]
        magnitude += y[row] * limits[row]
        for entry in range(starts[row], starts[row + 1]):
            loads[columns[entry]] += y[row] * factors[entry]
            magnitude += y[row] * abs(factors[entry])
    reduced = scores.copy()
    for column in range(len(pairs)):
        i, j = divmod(pairs[column], len(scores))
        reduced[i, j] = reduced[j, i] = scores[i, j] - loads[column]
        bound += max(scores[i, j], 0.0) - max(reduced[i, j], 0.0)
        bound -= _SCORE_ROUNDING * max(scores[i, j], 0.0)
    return reduced, bound - _SUM_ROUNDING * magnitude
