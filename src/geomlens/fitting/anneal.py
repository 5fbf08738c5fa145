"""Annealed stochastic descent against pivots, on any number of threads with the same result.

Each pivot in turn moves all other points toward their distances from it. In a large layout, a
round's few pivots first take their turns among themselves. That tells where each stands at its
turn, so threads can then move all other points in any order, as if nothing had been split.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeAlias

import numpy as np

from geomlens.core.arrays import Floats, Indices
from geomlens.fitting.descent import Table, Targets, descend
from geomlens.runtime.pacing import Pace
from geomlens.runtime.run import Run, blocks, row_blocks
from geomlens.spaces.distances import TILE
from geomlens.spaces.isometries import centered
from geomlens.spaces.layouts import Layout, from_model, on_model, to_model

#: Another force, which moves the points in place. It gets the rate and a round's pairs per point.
Nudge: TypeAlias = Callable[[Floats, float, float], None]

FIRST_RATE, LAST_RATE = 10.0, 5e-4
#: The pivots between two nudges. After many more, nothing would be left of the first.
NUDGED_ROUND = 32
#: The last rate shakes apart pairs that are closer than this share of the mean distance.
TINY = 1e-5
# Up to this many points are pivots in every round.
_MOST_UNSPLIT, _ROUND = 1280, 256
# A block of points fills the first-level cache, and a call lasts some milliseconds.
_BLOCK_ENTRIES, _PAIRS_PER_CALL = 5120, 2**22
_CENTERINGS = 8
# An overdue cooling ends in one round of at most so many pairs, but with a few pivots.
_LAST_PAIRS, _LEAST_LAST_PIVOTS = 2**24, 16


class Cooling(NamedTuple):
    """About `updates` pairs for each point, at a rate that falls from `first_rate`.

    The `nudges` act after each round of `round_size` pivots.
    """

    updates: int
    first_rate: float = FIRST_RATE
    nudges: tuple[Nudge, ...] = ()
    round_size: int = NUDGED_ROUND
    last_rate: float = LAST_RATE


def anneal(
    start: Layout,
    targets: Targets,
    cooling: Cooling,
    rng: np.random.Generator,
    run: Run,
    report: Callable[[float], None] = lambda share: None,
    *,
    anchored: bool = False,
) -> Layout:
    """Fit the table's first points to each other.

    If they are `anchored`, fit every point to the places where those with a row began.
    """
    if run.overdue and not anchored:
        return start
    points, shape = to_model(start), start.shape
    size, rates = len(points), _rates(cooling, targets)
    count = min(size, len(targets.distances))
    first_places = points[:count].copy()
    if cooling.nudges or anchored or size > _MOST_UNSPLIT:
        rounds = _short_rounds(count, cooling.round_size if cooling.nudges else _ROUND, rng)
    else:
        rounds = _long_rounds(count, min(_PAIRS_PER_CALL // size, len(rates) // _CENTERINGS), rng)
    precision = np.float32 if targets.shortest > TINY else np.float64
    parts = _blocks(size, points.shape[1], run.threads)

    def move(part: slice) -> None:
        descend(points[part], part.start, shape.model, targets, pivots, own_rates, anchors, False)

    done = centerings = 0
    pace = Pace(run)
    while done < len(rates):
        pivots = next(rounds)
        if overdue := run.overdue:
            pivots = pivots[: max(_LAST_PAIRS // size, _LEAST_LAST_PIVOTS)]
        skip = pace.stride(-((done - len(rates)) // len(pivots)))
        own_rates = rates[done : (done := done + skip * len(pivots)) : skip].copy()
        pivots = pivots[: len(own_rates)]
        anchors = first_places[pivots].astype(precision)
        first, last = int(pivots.min()), int(pivots.max()) + 1
        whole = not anchored and last - first == size
        if not anchored:
            leaders = points if whole else points[first:last].copy()
            descend(leaders, first, shape.model, targets, pivots, own_rates, anchors, True)
        if not whole:
            run.map(move, parts)
        for nudge in () if overdue else cooling.nudges:
            nudge(points, float(own_rates[-1]), len(own_rates))
        if not anchored and done * _CENTERINGS >= (centerings + 1) * len(rates):
            # The cloud drifts, and coordinates lose digits far from the origin.
            points, centerings = centered(on_model(points, shape), shape), centerings + 1
        report(min(done / len(rates), 1.0))
    return from_model(on_model(points, shape), shape)


def _short_rounds(count: int, length: int, rng: np.random.Generator) -> Iterator[Indices]:
    """Runs of about `length` consecutive pivots, without end and in random order."""
    runs = np.array_split(np.arange(count, dtype=np.int32), -(-count // length))
    while True:
        for place in rng.permutation(len(runs)).tolist():
            yield rng.permutation(runs[place])


def _long_rounds(count: int, length: int, rng: np.random.Generator) -> Iterator[Indices]:
    """Several passes over all pivots at a time."""
    passes = np.tile(np.arange(count, dtype=np.int32), (length // count + 1, 1))
    while True:
        yield rng.permuted(passes, axis=1).ravel()


def _blocks(size: int, columns: int, threads: int) -> list[slice]:
    parts = -(-size * columns // _BLOCK_ENTRIES)
    if size > _MOST_UNSPLIT:
        parts = -(-parts // threads) * threads
    return blocks(size, TILE * -(-size // (TILE * parts)))


def targets_of(distances: Table, weights: Table | None) -> Targets:
    parts = (distances[part] for part in row_blocks(*distances.shape))
    shortest = min(float(np.where(part > 0, part, 1).min()) for part in parts)
    return Targets(distances, distances[:0] if weights is None else weights, shortest)


def _rates(cooling: Cooling, targets: Targets) -> Floats:
    """The rate of each update."""
    updates, last = cooling.updates, cooling.last_rate
    rates = np.geomspace(cooling.first_rate, last, updates)
    if targets.shortest > TINY or last > LAST_RATE:
        return rates
    # A pair settles once the rate is small beside the square of its distance.
    return np.append(rates, np.geomspace(last, last * targets.shortest**2, updates))
