"""Annealing for dense scores, with a table of each node's gain for each cluster.

Weighing a node then takes one look at each cluster, and only a move touches all nodes. That affords
the tens of thousands of sweeps that frustrated scores need.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from geomlens.core.arrays import Floats, Indices
from geomlens.core.draws import next_state
from geomlens.core.kernel import kernel
from geomlens.runtime.run import Run, blocks

# The shares of nodes that move in a sweep, at the first temperature and at the last. Clusters take
# their shape just below the first.
_HOT_SHARE, _COLD_SHARE = 0.43, 0.015
# A trial run finds those temperatures in this range, in units of a row's norm.
_TRIAL = np.geomspace(2, 0.002, 150)
_FIRST_SWEEPS, _SWEEP_GROWTH, _SWEEPS_PER_NODE = 500, 8, 15
# Heavier pairs count as this many typical ones, so that they do not round the others away.
_HEAVIEST, _LEAST_TYPICAL = 1e4, 20
# So that it is not just the start that comes back, no best is noted in the first sweeps.
_UNNOTED_SWEEPS = 30
_WORK_PER_CALL = 50_000_000
# Quantiles of the exponential distribution, which spare a logarithm for each node.
_QUANTILES = -np.log((np.arange(4096) + 0.5) / 4096)


class GainTable:
    """The scores as integers, whose sums do not drift, and the temperatures that suit them."""

    def __init__(self, scores: Floats, rng: np.random.Generator) -> None:
        unit, forbidden = np.median(scores[scores > 0]), scores == -np.inf
        weights = scores.clip(-_HEAVIEST * unit, _HEAVIEST * unit) / unit
        weights[forbidden] = 0.0
        norm = np.median(np.sqrt(np.einsum("ij,ij->i", weights, weights)))
        # A node would rather be alone than beside one that repels it by more than all others pull.
        strengths = weights.clip(min=0).sum(axis=1) + 1
        rows, columns = np.nonzero(forbidden)
        weights[rows, columns] = -np.minimum(strengths[rows], strengths[columns])
        widest = max((sign * weights).clip(min=0).sum(axis=1).max() for sign in (1, -1))
        # Short integers make a move twice as fast, if they leave a typical score enough digits.
        kind = np.int16 if _room(np.int16, len(scores)) >= _LEAST_TYPICAL * widest else np.int32
        scale = _room(kind, len(scores)) / widest
        self._weights = np.rint(weights * scale).astype(kind)
        temperatures, labels = _TRIAL * norm * scale, np.zeros(len(scores), np.int32)
        _, _, shares, works = _sweep(self._weights, labels, temperatures, int(rng.integers(2**62)))
        hot, cold = (
            min(int(np.count_nonzero(shares > share)), len(_TRIAL) - 1)
            for share in (_HOT_SHARE, _COLD_SHARE)
        )
        self._hot, self._cold = float(temperatures[hot]), float(temperatures[cold])
        used = slice(hot, cold + 1)
        self._sweep_work = float(np.average(works[used], weights=temperatures[used]))

    def plan(self, generation: int, allowance: float) -> tuple[int, float]:
        """The sweeps for one annealing in this generation, and their work."""
        ramp = _FIRST_SWEEPS * _SWEEP_GROWTH ** min(generation - 1, 10)
        wanted = min(ramp, (_SWEEPS_PER_NODE + generation // 4) * len(self._weights))
        sweeps = max(int(min(wanted, allowance / self._sweep_work)), _FIRST_SWEEPS)
        return sweeps, sweeps * self._sweep_work

    def anneal(
        self, start: Indices | None, sweeps: int, rng: np.random.Generator, run: Run
    ) -> Indices:
        """Cool from the top, or from a lower temperature at which some of `start` survives.

        Returns the best clustering on the way.
        """
        labels, hot = np.zeros(len(self._weights), np.int32), self._hot
        if start is not None:
            labels, hot = start.copy(), self._cold + rng.uniform(0.4, 0.9) * (hot - self._cold)
        temperatures = np.linspace(hot, self._cold, sweeps)
        at_once = max(_WORK_PER_CALL, 5 * self._weights.size) / self._sweep_work
        found = [
            _sweep(self._weights, labels, temperatures[block], int(rng.integers(2**62)))[:2]
            for block in blocks(sweeps, int(at_once) + 1)
            if not run.expired
        ]
        return max(found, key=lambda best: best[0])[1] if found else labels


def _room(kind: type[np.integer], nodes: int) -> int:
    """The largest sum of scores that fits, after each has been rounded."""
    return int(np.iinfo(kind).max) - nodes


@kernel
def _sweep(
    weights: NDArray[Any], labels: Indices, temperatures: Floats, state: int
) -> tuple[int, Indices, Floats, Floats]:
    """Offer each node its best other cluster, once at each temperature. Labels have no gaps.

    A move that loses L is taken with probability exp(-L / temperature). Returns the highest score
    inside clusters, its labels, and each sweep's share of moves that changed it and its work.
    """
    size, count, never = len(labels), 0, np.int32(np.iinfo(weights.dtype).min)
    for label in labels:
        count = max(count, label + 1)
    # The row after the last cluster's stands for a new one. Rows past it are never touched.
    table, members = np.empty((size + 1, size), weights.dtype), np.zeros(size + 1, np.int32)
    table[: count + 1] = 0
    best, record, worth = np.empty(size, np.int32), -(2**62), 0
    for node in range(size):
        members[labels[node]] += 1
        worth += table[labels[node], node]
        joined, row = table[labels[node]], weights[node]
        for other in range(size):
            joined[other] += row[other]
    shares, works = np.zeros(len(temperatures)), np.zeros(len(temperatures))
    for sweep, temperature in enumerate(temperatures):
        moves = changes = 0
        for node in range(size):
            own = labels[node]
            held, table[own, node] = table[own, node], never
            most, target = np.int32(0) if members[own] > 1 else never, count
            for label in range(count):
                most = max(most, table[np.uint32(label), np.uint32(node)])
            state = next_state(state)
            moving = held - most < temperature * _QUANTILES[(state >> 52) & 4095]
            for label in range(count if moving else 0):
                if table[np.uint32(label), np.uint32(node)] == most:
                    target = label
            table[own, node] = held
            if not moving or most == never:
                continue
            if most < held and worth > record and sweep >= _UNNOTED_SWEEPS:
                record = worth
                _copy(labels, best)
            worth += most - held
            moves, changes = moves + 1, changes + (most != held)
            left, joined, row = table[own], table[target], weights[node]
            for other in range(size):
                left[other] -= row[other]
            for other in range(size):
                joined[other] += row[other]
            labels[node] = target
            members[own] -= 1
            members[target] += 1
            if target == count:
                count += 1
                table[count] = 0
            if members[own] == 0:
                count -= 1
                members[own], members[count] = members[count], 0
                for other in range(size):
                    table[own, other], table[count, other] = table[count, other], 0
                    if labels[other] == count:
                        labels[other] = own
        shares[sweep], works[sweep] = changes / size, size * (6 + count) + moves * (35 + size / 9)
    if worth > record:
        record = worth
        _copy(labels, best)
    return record, best, shares, works


@kernel
def _copy(labels: Indices, into: Indices) -> None:
    for node in range(len(labels)):
        into[node] = labels[node]
