"""Annealed stochastic descent on pairs, on any number of threads with the same result.

The points are split into blocks. A round pairs the blocks off, and each pair of blocks is one task
with its own random numbers, so no two tasks of a round touch the same point.
"""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from geomlens.core.arrays import Floats
from geomlens.core.run import Run
from geomlens.embedding.geodesics import BATCH, Block, Targets, descend
from geomlens.embedding.spaces import Layout, centered, from_model, model_unit, to_model

FIRST_RATE, LAST_RATE = 10.0, 5e-4
_SWEEPS = 40
_POINTS_PER_BLOCK = 256
_MOST_BLOCKS = 16
_MOST_BATCHES_PER_CALL = 20_000


def anneal(
    start: Layout,
    targets: Targets,
    rng: np.random.Generator,
    run: Run,
    *,
    updates: int,
    first_rate: float = FIRST_RATE,
    report: Callable[[float], None] | None = None,
) -> tuple[Layout, float]:
    """Make about `updates` moves per point, and return the layout and the rate that it reached.

    The points must be in random order, with the pivots spread evenly among them. Fewer than
    512 points make one block, which runs on the calling thread.
    """
    sign, unit = start.space.sign, model_unit(start.curvature)
    points = to_model(start)
    parts = _split(targets)
    all_batches = updates * len(points) / BATCH
    sweeps = max(_SWEEPS, math.ceil(all_batches / len(parts) ** 2 / _MOST_BATCHES_PER_CALL))
    batches = math.ceil(all_batches / (sweeps * len(parts) ** 2))

    def move(points: Floats, rate: float, task: tuple[Block, Block, np.uint64]) -> None:
        one, other, state = task
        count = batches if one is other else 2 * batches
        descend(points, sign, unit, targets, one, other, rate, count, state)

    rates = np.geomspace(first_rate, LAST_RATE, sweeps * len(parts)).tolist()
    for number, rate in enumerate(rates):
        if run.expired:
            break
        shift = number % len(parts)
        if shift == 0:
            # The cloud drifts, and hyperboloid coordinates lose digits far from the origin.
            points = centered(points, sign)
        states = rng.integers(2**64, size=len(parts), dtype=np.uint64)
        tasks = [
            (part, parts[place ^ shift], states[place])
            for place, part in enumerate(parts)
            if place <= place ^ shift
        ]
        run.map(partial(move, points, rate), tasks)
        if report:
            report((number + 1) / len(rates))
    return from_model(centered(points, sign), start.curvature), rate


def _split(targets: Targets) -> list[Block]:
    """Blocks of about one size. Their number is a power of two, so that XOR pairs them off."""
    size = targets.table.shape[1]
    count = min(2 ** (max(size // _POINTS_PER_BLOCK, 1).bit_length() - 1), _MOST_BLOCKS)
    edges = [size * place // count for place in range(count + 1)]
    rows = np.searchsorted(targets.pivots, edges).tolist()
    return [
        Block(edges[at], edges[at + 1] - edges[at], rows[at], rows[at + 1] - rows[at])
        for at in range(count)
    ]
