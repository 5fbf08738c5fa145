"""Branch and cut on one component, in steps of limited work."""

import heapq
import itertools
import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from geomlens.clustering.cost import TOLERANCE, rounded_up
from geomlens.clustering.exact.cuts import no_cuts
from geomlens.clustering.exact.separation import PARTITIONS, STARS, Family
from geomlens.clustering.exact.subproblem import Subproblem
from geomlens.core.arrays import Floats, Indices
from geomlens.runtime.limits import fits
from geomlens.runtime.run import Run

# A bound this far above a whole number has reached the next one.
_PAST_GRAIN = 1e-3
# Stars give way to wider cuts once two passes close less than this share of the gap.
_LEAST_STAR_GAIN = 0.1
# They do at once where this share of the pairs attract, and this share of their weight is lost.
_CROWDED_SHARE, _LOST_SHARE = 0.25, 0.75
# A subproblem is divided once so many passes gain less than a share of the gap and of the cost.
_PASSES, _LEAST_OF_GAP, _LEAST_OF_COST = 4, 0.15, 0.002
# Reductions take cubic time, so they wait for a round that closes less than this share of the gap.
_REDUCING_GAIN, _MOST_REDUCED_NODES = 0.3, 1500
# Branches wait in order of their bounds until they take this much. Then the search goes deep.
_MOST_WAITING_BYTES = 100e6


class Branch(NamedTuple):
    """A subproblem that is made only once its turn has come."""

    bound: float
    number: int
    bytes: int
    make: Callable[[], Subproblem]


class Proof:
    """Shows that nothing costs less than the best `labels`, or finds labels that do.

    If every score is a multiple of a `grain` other than 0, so is every cost, and bounds round up.
    The `scores` are then changed in place. `diving` finds better labels sooner, and bounds later.
    """

    def __init__(
        self,
        scores: Floats,
        labels: Indices,
        cost: float,
        rng: np.random.Generator,
        grain: float,
        *,
        diving: bool = False,
    ) -> None:
        # In whole grains, the unit of the scores cannot change the course of the work.
        if grain:
            np.rint(scores / grain, out=scores)
        self._grain = float(grain > 0)
        self._scale = grain or 1.0
        self._diving = diving
        self.labels = labels
        self._cost = cost = self._in_grains(cost)
        self.out_of_memory = False
        alike = scores[scores > 0]
        #: Whether the scores are like noise: many attract, and yet little of that can be kept.
        self.frustrated = bool(
            len(alike) > _CROWDED_SHARE * scores.size and cost > _LOST_SHARE * alike.sum() / 2
        )
        self._rng = rng
        self._unit = float(np.median(alike))
        self._current: Subproblem | None = Subproblem(
            scores,
            (scores > 0).astype(np.float64),
            no_cuts(),
            np.arange(len(scores), dtype=np.int32),
            0.0,
            0.0,
        )
        self._waiting: list[Branch] = []
        self._deep: list[Branch] = []
        self._waiting_bytes, self._numbers, self._passes = 0, itertools.count(), 0
        self._steps = self._search()

    def offer(self, labels: Indices, cost: float) -> None:
        self._offer(labels, self._in_grains(cost))

    @property
    def cost(self) -> float:
        return self._cost * self._scale

    @property
    def finished(self) -> bool:
        return self.lower_bound >= (1 - TOLERANCE) * self.cost

    @property
    def lower_bound(self) -> float:
        bounds = [branch.bound for branch in (*self._deep, *self._waiting[:1])]
        bound = min(self._cutoff, self._current.bound if self._current else math.inf, *bounds)
        return min(rounded_up(bound, self._grain), self._cost) * self._scale

    @property
    def starting(self) -> bool:
        """Whether some nodes have not yet been the center of a search for cuts."""
        return not self._passes

    def advance(self, allowance: float, run: Run) -> float:
        """Work until the proof is whole, or the time or `allowance` is spent. Returns the work."""
        work = 0.0
        while work < allowance and not run.expired:
            self.out_of_memory = self._current is not None and not fits(self._current.round_bytes)
            if self.out_of_memory or not (step := next(self._steps, None)):
                break
            work += step
        return work

    def _in_grains(self, cost: float) -> float:
        return round(cost / self._scale) if self._grain else cost

    def _offer(self, labels: Indices, cost: float) -> None:
        if cost < self._cost:
            self.labels, self._cost = labels, cost

    @property
    def _cutoff(self) -> float:
        """A subproblem whose bound reaches this holds nothing that is better than the labels."""
        return min((1 - TOLERANCE / 2) * self._cost, self._cost - (1 - _PAST_GRAIN) * self._grain)

    def _search(self) -> Iterator[float]:
        yield from self._settle(PARTITIONS if self.frustrated else STARS)
        while self._deep or self._waiting:
            if self._deep:
                branch = self._deep.pop()
            else:
                branch = heapq.heappop(self._waiting)
                self._waiting_bytes -= branch.bytes
            if branch.bound < self._cutoff:
                self._current = branch.make()
                yield from self._settle(PARTITIONS)

    def _settle(self, family: Family) -> Iterator[float]:
        """Tighten and reduce the current subproblem until it closes, or divide it if it stalls."""
        assert self._current is not None
        node = self._current
        by_round, by_pass = [node.bound], [node.bound]
        while node.bound < self._cutoff and (node.scores > 0).any():
            work = node.tighten(family, self._unit, self._rng)
            self._offer(*node.rounded(self._rng))
            by_round.append(node.bound)
            gap, size = self._cutoff - node.bound, len(node.scores)
            if not len(node.centers_left) and gap > 0:
                self._passes += 1
                by_pass.append(node.bound)
                if family is STARS and _gain(by_pass, 2) < _LEAST_STAR_GAIN * gap:
                    family, by_pass = PARTITIONS, [node.bound]
                if _gain(by_pass, _PASSES) < min(_LEAST_OF_GAP * gap, _LEAST_OF_COST * self._cost):
                    self._divide(node)
                    self._current = None
                    yield work
                    return
                if size <= _MOST_REDUCED_NODES and _gain(by_round, 1) < _REDUCING_GAIN * gap:
                    node = self._current = node.reduced(self._cutoff)
                    work += size**3 / 4
            yield work
        if node.bound < self._cutoff:
            # Nothing attracts, so leaving every node alone is best.
            self._offer(*node.rounded(self._rng))
        self._current = None

    def _divide(self, node: Subproblem) -> None:
        pair = node.doubtful_pair()
        for join in (False, True):
            make = partial(node.branch, pair, join=join)
            branch = Branch(node.bound, next(self._numbers), node.bytes // 2, make)
            if self._diving or self._deep or self._waiting_bytes > _MOST_WAITING_BYTES:
                self._deep.append(branch)
            else:
                heapq.heappush(self._waiting, branch)
                self._waiting_bytes += branch.bytes


def _gain(bounds: list[float], steps: int) -> float:
    """How much the last steps have raised the bound, or infinity if there were not so many."""
    return bounds[-1] - bounds[-1 - steps] if len(bounds) > steps else math.inf
