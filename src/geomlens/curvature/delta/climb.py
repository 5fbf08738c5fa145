"""Quadruples with a large gap, by local search.

The gap of four points is the largest of their three pair sums minus the next: twice their delta.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from geomlens.core.arrays import Floats
from geomlens.runtime.work_budget import Effort

_CLIMBS_PER_ROUND = 2
_MOST_STEPS = 16
_USUAL_ROWS = 10


class Quadruple(NamedTuple):
    gap: float
    points: tuple[int, ...]


NO_QUADRUPLE = Quadruple(0.0, ())


def wider(first: Quadruple, second: Quadruple) -> Quadruple:
    return second if second.gap > first.gap else first


def climb_from_random_points(
    row_of: Callable[[int], Floats],
    size: int,
    row_work: float,
    rounds: int,
    effort: Effort,
    rng: np.random.Generator,
) -> Quadruple:
    """The best of some rounds of climbs. One round is made however little effort is left."""
    best = NO_QUADRUPLE
    with effort.run.task("Looking for a large delta") as update:
        for turn in range(rounds):
            if turn and (effort.exhausted or effort.left < _USUAL_ROWS * row_work):
                break
            climbs = 1 if effort.run.expired else _CLIMBS_PER_ROUND
            starts = [rng.choice(size, 3, replace=False).tolist() for _ in range(climbs)]
            for found, rows in effort.run.map(lambda start: _climb(row_of, start, effort), starts):
                best = wider(best, found)
                effort.left -= rows * (row_work + 3e4 + 10 * size)
            update(turn / rounds)
    return best


def _climb(
    row_of: Callable[[int], Floats], points: list[int], effort: Effort
) -> tuple[Quadruple, int]:
    """Add the best fourth point and drop the oldest, until that stops helping. Count the rows."""
    rows = [row_of(point) for point in points]
    best, stalled, used = NO_QUADRUPLE, 0, len(rows)
    for _ in range(_MOST_STEPS):
        (a, b, c), (from_a, from_b, from_c) = points, rows
        one, two, three = from_a[b] + from_c, from_a[c] + from_b, from_b[c] + from_a
        high, low = np.maximum(one, two), np.minimum(one, two)
        gaps = np.maximum(high, three) - np.maximum(np.minimum(high, three), low)
        gaps[points] = -1
        fourth = int(gaps.argmax())
        stalled = 0 if gaps[fourth] > best.gap else stalled + 1
        best = wider(best, Quadruple(float(gaps[fourth]), (a, b, c, fourth)))
        if stalled == 3 or effort.run.expired:
            break
        points, rows, used = [b, c, fourth], [from_b, from_c, row_of(fourth)], used + 1
    return best, used
