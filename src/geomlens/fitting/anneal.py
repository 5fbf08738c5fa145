"""Annealed stochastic descent on pairs, on any number of threads with the same result.

Each round deals the points into rows that share none, so threads may take the rows in any order.
"""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from geomlens.core.arrays import Floats, Indices
from geomlens.fitting.descent import BATCH, Table, Targets, descend
from geomlens.runtime.run import Run, blocks, row_blocks
from geomlens.spaces.layouts import Layout, centered, from_model, to_model

#: Another force on the points: it gets them, the rate and the round's pairs per point, and
#: returns them.
Nudge: TypeAlias = Callable[[Floats, float, float], Floats]

FIRST_RATE, LAST_RATE = 10.0, 5e-4
SHIFTS = 32
#: The last rate shakes apart pairs that are closer than this share of the mean distance.
TINY = 1e-5
_MOST_ROUNDS = 1000
_ROUNDS_PER_CENTERING = 16
# In a table too large for the cache, runs of this many points stay together.
_RUN, _MOST_SHUFFLED = 16, 1024
_LEAST_ROWS_PER_TASK = 4
# Once time is up, the rest of the cooling keeps one round in this many.
_HURRIED = 16


class Cooling(NamedTuple):
    """About `updates` pairs for each point, at a rate that falls from `first_rate`."""

    updates: int
    first_rate: float = FIRST_RATE
    nudges: tuple[Nudge, ...] = ()
    shifts: int = SHIFTS


def anneal(
    start: Layout,
    targets: Targets,
    cooling: Cooling,
    rng: np.random.Generator,
    run: Run,
    report: Callable[[float], None] = lambda share: None,
) -> Layout:
    """Fit the table's first points, which must be in random order, to each other."""
    points, size, model = to_model(start), len(start.normal), start.shape.model
    rows = -(-size // (2 * BATCH))
    width = size // (2 * rows)
    shifts = min(cooling.shifts, width)
    rounds = -(-2 * cooling.updates // shifts)
    rounds = rounds if shifts == cooling.shifts else min(rounds, _MOST_ROUNDS)
    rates = _rates(cooling, rounds, targets)
    alone = not cooling.nudges and rows < 2 * _LEAST_ROWS_PER_TASK
    for stretch in blocks(len(rates), _ROUNDS_PER_CENTERING):
        # A layout that is stopped while it is hot is little more than noise.
        own_rates = rates[stretch][:: _HURRIED if run.expired else 1]
        dealt = _deal(size, len(own_rates), rng)[:, : 2 * rows * width]
        movers, partners = np.moveaxis(dealt.reshape(-1, 2, rows, width), 1, 0).copy()
        if alone:
            # One call for many rounds, since each is over in microseconds.
            sides = movers.reshape(-1, width), partners.reshape(-1, width)
            descend(points, points, model, targets, *sides, own_rates.repeat(rows), shifts, False)
        else:
            for own, other, rate in zip(movers, partners, own_rates.tolist(), strict=True):
                _turn(points, points, start, targets, own, other, rate, shifts, run)
                for nudge in cooling.nudges:
                    points = nudge(points, rate, shifts / 2)
        # The cloud drifts, and hyperboloid coordinates lose digits far from the origin.
        points = centered(points, start.shape)
        report(stretch.stop / len(rates))
    return from_model(points, start.shape)


def place(
    start: Layout,
    targets: Targets,
    cooling: Cooling,
    rng: np.random.Generator,
    run: Run,
    report: Callable[[float], None],
) -> Layout:
    """Fit every point to the places where the points that have a row in the table began."""
    points, size, pivots = to_model(start), len(start.normal), len(targets.distances)
    anchors = points[:pivots].copy()
    everyone = np.arange(size, dtype=np.int32)
    groups = [everyone[: size - size % BATCH].reshape(-1, BATCH)]
    if size % BATCH:
        # A short last row would meet too few pivots, so it takes in some earlier points.
        groups.append(everyone[None, -BATCH:])
    rates = _rates(cooling, -(-cooling.updates // cooling.shifts), targets)
    for number, rate in enumerate(rates.tolist()):
        if run.expired and (len(rates) - 1 - number) % _HURRIED:
            continue
        order = rng.permutation(pivots).astype(np.int32)
        for movers in groups:
            partners = np.resize(order, movers.shape)
            _turn(points, anchors, start, targets, movers, partners, rate, cooling.shifts, run)
        for nudge in cooling.nudges:
            points = nudge(points, rate, cooling.shifts)
        report((number + 1) / len(rates))
    return from_model(points, start.shape)


def targets_of(distances: Table, weights: Table | None) -> Targets:
    parts = (distances[part] for part in row_blocks(*distances.shape))
    shortest = min(float(np.where(part > 0, part, 1).min()) for part in parts)
    return Targets(distances, distances[:0] if weights is None else weights, shortest)


def _rates(cooling: Cooling, rounds: int, targets: Targets) -> Floats:
    rates = np.geomspace(cooling.first_rate, LAST_RATE, rounds)
    if targets.shortest > TINY:
        return rates
    # A pair settles once the rate is small beside the square of its distance.
    return np.append(rates, np.geomspace(LAST_RATE, LAST_RATE * targets.shortest**2, rounds))


def _deal(size: int, rounds: int, rng: np.random.Generator) -> Indices:
    """An order of the points for each round."""
    length = _RUN if size > _MOST_SHUFFLED else 1
    runs = rng.permuted(np.tile(np.arange(size // length), (rounds, 1)), axis=1)
    order = (length * runs[:, :, None] + np.arange(length)).reshape(rounds, -1)
    rest = np.tile(np.arange(order.shape[1], size), (rounds, 1))
    order = np.hstack([order, rest]) + rng.integers(size, size=(rounds, 1))
    return np.asarray(order % size, np.int32)


def _turn(
    points: Floats,
    anchors: Floats,
    layout: Layout,
    targets: Targets,
    movers: Indices,
    partners: Indices,
    rate: float,
    shifts: int,
    run: Run,
) -> None:
    """One round, with its rows shared out among the threads."""
    model, rates, anchored = layout.shape.model, np.full(len(movers), rate), anchors is not points

    def move(rows: slice) -> None:
        sides = movers[rows], partners[rows]
        descend(points, anchors, model, targets, *sides, rates[rows], shifts, anchored)

    run.map(move, blocks(len(movers), max(-(-len(movers) // run.threads), _LEAST_ROWS_PER_TASK)))
