"""Fitting a schedule of steps, such as a cooling, into the time that is left.

A descent that is stopped while its steps are large leaves little more than noise. So where time is
short, steps are left out evenly, and the schedule still reaches its end.
"""

import math
import time
from collections import deque
from collections.abc import Iterator
from statistics import median

from geomlens.runtime.run import Run

# The median of a few steps is not misled by one that had to load a kernel.
_LEAST_TIMED, _MOST_TIMED = 3, 15
# A block that took less than this many seconds is followed by one of twice its size.
_QUICK = 0.1


class Pace:
    """The clock of one schedule. Ask it for the `stride` before each step."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._seconds: deque[float] = deque(maxlen=_MOST_TIMED)
        self._began: float | None = None

    def stride(self, left: int) -> int:
        """How many of the steps that are `left` the next one must stand for."""
        now = time.monotonic()
        if self._began is not None:
            self._seconds.append(now - self._began)
        self._began = now
        # Once time is up, what is still done is done in the grace that follows it.
        seconds = self._run.grace_left if self._run.expired else self._run.seconds_left
        if not seconds:
            return left
        if len(self._seconds) < _LEAST_TIMED:
            return 1
        stride = min(math.ceil(left * median(self._seconds) / seconds), left)
        if stride > 1:
            self._run.cut_short()
        return max(stride, 1)


def paced(steps: int, run: Run) -> Iterator[int]:
    """The steps of ``range(steps)`` that there is time for."""
    pace, step = Pace(run), -1
    while step < steps - 1 and not run.overdue:
        step += pace.stride(steps - 1 - step)
        yield step


def timely_blocks(count: int, least: int, most: int, run: Run) -> Iterator[slice]:
    """Short pieces of ``range(count)``: the first one, and then more until the run is overdue.

    Their sizes depend on the clock, but are multiples of `least`.
    """
    done, size = 0, least
    while done < count and not (done and run.overdue):
        began = time.monotonic()
        yield slice(done, done := min(done + size, count))
        if time.monotonic() - began < _QUICK and 2 * size <= most:
            size *= 2
