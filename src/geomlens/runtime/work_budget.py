"""Budgets and blocks of counted work, in units of roughly a nanosecond on one core."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import TypeVar

import numpy as np

from geomlens.core.arrays import Floats
from geomlens.core.data import Graph
from geomlens.runtime.run import Run

Shared = TypeVar("Shared")
Block = TypeVar("Block")
Value = TypeVar("Value")

#: Time limits and Ctrl-C take effect between blocks.
BLOCK_WORK = 2e8


@dataclass
class Effort:
    """The work that is `left` to a measure, within its run's time."""

    run: Run
    left: float

    @property
    def exhausted(self) -> bool:
        return self.left <= 0 or self.run.expired

    def take(self, work: float) -> bool:
        """Charge for `work` if there is room for it."""
        if work > self.left or self.run.expired:
            return False
        self.left -= work
        return True


def search_work(graph: Graph) -> float:
    """The work of one row of distances, and a few passes over it."""
    per_node, per_edge = (40, 6) if graph.lengths is None else (200, 20)
    cache_misses = 1 + min(len(graph) / 50_000, 2)
    return 2e4 + (per_node * len(graph) + per_edge * len(graph.sources)) * cache_misses


def cut_by_work(work: Floats, least: float, width: int = 1) -> list[slice]:
    """Slices of about equal work: enough for `width` threads, each worth `least` and none long."""
    total = np.cumsum(work)
    if not len(total):
        return []
    size = min(max(total[-1] / max(64, 2 * width), least), BLOCK_WORK)
    cuts = np.flatnonzero(np.diff(total // size)) + 1
    return [slice(*ends) for ends in pairwise([0, *cuts.tolist(), len(work)])]


def in_time(
    run: Run,
    description: str,
    work: Callable[[Shared, Block], Value],
    shared: Shared,
    blocks: Sequence[Block],
) -> list[Value | None]:
    """``work(shared, block)`` for each block, or None for those that the time limit cut off."""
    return run.each(description, lambda block: None if run.expired else work(shared, block), blocks)
