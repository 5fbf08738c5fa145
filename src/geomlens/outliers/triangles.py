"""What the triangles of trusted entries say about other entries."""

import math
from bisect import bisect_left
from collections.abc import Callable
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np

from geomlens.core.arrays import Flags, Indices
from geomlens.core.kernel import kernel
from geomlens.outliers.entries import Entries, Singles
from geomlens.outliers.settings import SETTINGS
from geomlens.runtime.run import Run, blocks

_TRIANGLES_PER_BLOCK = 2**25
_TRIANGLES_PER_PASS = 5e8
_FEWEST_CORNERS = 128
# A sound entry shares broken triangles with the wrong ones beside it, so the worst go first.
_BROKEN_SHARES = (0.9, 0.75, 0.6, 0.45, 0.3, 0.2, 0.1, 0.04, 0.0)
#: One broken triangle cannot tell which of its sides is wrong.
WITNESSES = 2
_SINGLE_ROUNDING = 1e-6
_EXCESS_STEP = 1.15
_MOST_EXCESS = 5.0


class Slack(NamedTuple):
    """A triangle holds if no side is over ``stretch * (the sum of the other two) + shift``."""

    stretch: float = 1.0
    shift: float = 0.0


class Bounds(NamedTuple):
    """For each entry, the range that its triangles allow, and how many of them say what."""

    low: Singles
    high: Singles
    too_long: Indices
    too_short: Indices
    triangles: Indices

    @classmethod
    def empty(cls, count: int) -> "Bounds":
        low, high = np.zeros(count, np.float32), np.full(count, np.inf, np.float32)
        return cls(low, high, *np.zeros((3, count), np.int32))

    def part(self, block: slice) -> "Bounds":
        return Bounds._make(column[block] for column in self)

    @property
    def against(self) -> Indices:
        """The triangles that the entry breaks in one direction."""
        return np.maximum(self.too_long, self.too_short)

    @property
    def broken_share(self) -> float:
        return float((self.too_long + self.too_short).sum() / max(self.triangles.sum(), 1))


#: Gives the bounds on some entries from their triangles with two trusted sides.
Witnesses: TypeAlias = Callable[[Entries, Slack], Bounds]
#: A way to find the triangles among the trusted entries.
Triangles: TypeAlias = Callable[[Entries, Flags, Run], Witnesses]


def all_triangles(entries: Entries, trusted: Flags, run: Run) -> Witnesses:
    return partial(bounds_in, entries.matrix(trusted), run)


def some_triangles(entries: Entries, trusted: Flags, run: Run) -> Witnesses:
    """Those with a random third corner, as many as every entry can be asked about."""
    count = max(int(_TRIANGLES_PER_PASS / max(len(entries), 1)), _FEWEST_CORNERS)
    corners = np.random.default_rng(0).permutation(entries.points)[:count]
    return partial(bounds_in, entries.matrix(trusted).take(corners, axis=1), run)


def bounds_in(rows: Singles, run: Run, asked: Entries, slack: Slack) -> Bounds:
    """From the `rows` of distances from each point to some third corners.

    Entries that are left when time is up have no bounds.
    """
    found = Bounds.empty(len(asked))
    is_slow = len(asked) * rows.shape[1] > 2 * _TRIANGLES_PER_PASS
    stretch, shift = np.float32(slack.stretch), np.float32(slack.shift)

    def fill(block: slice) -> None:
        if is_slow and run.expired:
            return
        some = asked.take(block)
        _scan(rows, some.first, some.second, some.given, stretch, shift, found.part(block))

    run.map(fill, blocks(len(asked), _TRIANGLES_PER_BLOCK // rows.shape[1]))
    return found


@kernel
def _scan(
    rows: Singles,
    first: Indices,
    second: Indices,
    given: Singles,
    stretch: np.float32,
    shift: np.float32,
    found: Bounds,
) -> None:
    shrink, zero, infinity = np.float32(1) / stretch, np.float32(0), np.float32(np.inf)
    for entry in range(len(given)):
        out, back, side = rows[first[entry]], rows[second[entry]], given[entry]
        # Positive floats are in the order of their bits, and only minima of integers vectorize.
        low, high = np.int32(0), np.float32(infinity).view(np.int32)
        too_long = too_short = triangles = np.int32(0)
        for corner in range(len(out)):
            a, b = out[corner], back[corner]
            top = (a + b) * stretch + shift
            bottom = (a - shift) * shrink - b if a > b else (b - shift) * shrink - a
            low = max(low, np.float32(bottom if bottom > zero else zero).view(np.int32))
            high = min(high, np.float32(top if top >= zero else infinity).view(np.int32))
            too_long = np.int32(too_long + (side > top))
            too_short = np.int32(too_short + (side < bottom))
            triangles = np.int32(triangles + (top >= zero))
        found.low[entry] = np.int32(low).view(np.float32)
        found.high[entry] = np.int32(high).view(np.float32)
        found.too_long[entry], found.too_short[entry] = too_long, too_short
        found.triangles[entry] = triangles


def gross_slack(entries: Entries) -> Slack:
    return Slack(SETTINGS.gross, 2 * entries.rounding)


def peel(entries: Entries, triangles: Triangles, run: Run) -> Flags:
    """Entries among which hardly a triangle is grossly broken. Some sound ones are left out too."""
    trusted = np.ones(len(entries), np.bool_)
    open_ = np.arange(len(entries))
    shares = None
    for least in _BROKEN_SHARES:
        if not len(open_) or run.expired:
            break
        if shares is None:
            found = triangles(entries, trusted, run)(entries.take(open_), gross_slack(entries))
            broken = found.against >= WITNESSES
            open_, shares = open_[broken], found.against[broken] / found.triangles[broken]
        if (worst := shares >= least).any():
            trusted[open_[worst]] = False
            open_, shares = open_[~worst], None
    return trusted


def measure_slack(
    entries: Entries, trusted: Flags, witnesses: Witnesses, covered: float = 0.99
) -> Slack:
    """The least slack with which this share of trusted entries lies in the range from others."""
    some = entries.sample(trusted, 10_000)
    allowed = int((1 - covered) * len(some))

    def outside(slack: Slack) -> Singles:
        found = witnesses(some, slack)
        return np.asarray(np.maximum(some.given - found.high, found.low - some.given))

    # Rounding three sides explains up to two of the last place. The rest grows with the lengths.
    excess = outside(Slack(1 + _SINGLE_ROUNDING))
    shift = min(float(np.sort(np.append(excess, 0.0))[-1 - allowed]), 2 * entries.rounding)
    shift = max(shift, 0.0)
    some = some.take(excess > 0)
    stretches = 1 + np.geomspace(_SINGLE_ROUNDING, 100, 256)
    enough = bisect_left(
        stretches[:-1],
        True,
        key=lambda stretch: bool((outside(Slack(stretch, shift)) > 0).sum() <= allowed),
    )
    return Slack(float(stretches[enough]), shift)


def excesses(asked: Entries, witnesses: Witnesses, least: float) -> Singles:
    """The logarithm of the stretch that each entry needs, rounded down. 0 below `least`."""
    found = np.zeros(len(asked), np.float32)
    open_ = np.arange(len(asked))
    excess = least
    while len(open_) and excess < _MOST_EXCESS:
        slack = Slack(math.exp(excess), 2 * asked.rounding)
        open_ = open_[witnesses(asked.take(open_), slack).against >= WITNESSES]
        found[open_] = excess
        excess *= _EXCESS_STEP
    return found
