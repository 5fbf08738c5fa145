"""Annealed stochastic descent on pairs, on any number of threads with the same result.

A round is a set of tasks that move different points, each with its own random numbers.
"""

import math
from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from geomlens.core.arrays import Floats
from geomlens.core.run import Run, blocks
from geomlens.embedding.geodesics import BATCH, Block, Table, descend
from geomlens.embedding.spaces import Layout, centered, from_model, model_unit, to_model

_FIRST_RATE, _LAST_RATE = 10.0, 5e-4
_SWEEPS = 40
_POINTS_PER_BLOCK = 256
_MOST_BLOCKS = 16
_POINTS_PER_PLACING = 1024
# Once time is up, the rest of the cooling gets this share of its updates.
_HURRIED = 0.01


class _Task(NamedTuple):
    one: Block
    other: Block
    anchored: bool
    rate: float
    batches: int
    state: np.uint64


def anneal(
    start: Layout,
    table: Table,
    rng: np.random.Generator,
    run: Run,
    *,
    updates: int,
    report: Callable[[float], None] = lambda share: None,
) -> Layout:
    """Fit the table's first points to each other, with about `updates` pairs for each.

    The points must be in random order. They are split into blocks, which each round pairs off.
    Fewer than 512 points make one block, which runs on the calling thread.
    """
    points, size = to_model(start), len(start.normal)
    # With a power of two, XOR pairs the blocks off.
    count = min(2 ** (max(size // _POINTS_PER_BLOCK, 1).bit_length() - 1), _MOST_BLOCKS)
    edges = [size * at // count for at in range(count + 1)]
    parts = [Block(first, last - first) for first, last in pairwise(edges)]
    rounds = _SWEEPS * count
    for number, (rate, pairs) in enumerate(_schedule(rounds, updates * size / count, run)):
        shift = number % count
        if shift == 0:
            # The cloud drifts, and hyperboloid coordinates lose digits far from the origin.
            points = centered(points, start.space.sign)
        states = rng.integers(2**64, size=count, dtype=np.uint64)
        batches = math.ceil(pairs * (2 if shift else 1) / BATCH)
        tasks = [
            _Task(part, parts[at ^ shift], False, rate, batches, states[at])
            for at, part in enumerate(parts)
            if at <= at ^ shift
        ]
        run.map(partial(_move, points, start.curvature, table), tasks)
        report((number + 1) / rounds)
    return from_model(centered(points, start.space.sign), start.curvature)


def place(
    start: Layout,
    table: Table,
    rng: np.random.Generator,
    run: Run,
    *,
    updates: int,
    report: Callable[[float], None],
) -> Layout:
    """Fit each point that has no row in the table to those that have one, which stay put."""
    points, anchors = to_model(start), Block(0, len(table))
    parts = [
        Block(anchors.size + block.start, block.stop - block.start)
        for block in blocks(len(points) - anchors.size, _POINTS_PER_PLACING)
    ]
    for number, (rate, pairs) in enumerate(_schedule(_SWEEPS, updates, run)):
        states = rng.integers(2**64, size=len(parts), dtype=np.uint64)
        tasks = [
            _Task(anchors, part, True, rate, math.ceil(pairs * part.size / BATCH), state)
            for part, state in zip(parts, states, strict=True)
        ]
        run.map(partial(_move, points, start.curvature, table), tasks)
        report((number + 1) / _SWEEPS)
    return from_model(points, start.curvature)


def _schedule(rounds: int, pairs: float, run: Run) -> Iterator[tuple[float, float]]:
    """Each round's rate, and its share of the pairs."""
    for rate in np.geomspace(_FIRST_RATE, _LAST_RATE, rounds).tolist():
        # A layout that is stopped while it is hot is little more than noise.
        yield rate, pairs / rounds * (_HURRIED if run.expired else 1.0)


def _move(points: Floats, curvature: float, table: Table, task: _Task) -> None:
    descend(points, int(np.sign(curvature)), model_unit(curvature), table, *task)
