"""Oracles for violated conflicts.

Most searches are rough: they look for rows that are short and differ from one another, which the
most violated ones do not. Only an exact search proves how large the violation is.
"""

import math
from typing import NamedTuple

import numpy as np

from geomlens.clustering.relaxation.ball_search import search_balls
from geomlens.clustering.relaxation.conflict_paths import links_of, new_frontiers
from geomlens.clustering.relaxation.conflicts import Conflicts, PairVariables
from geomlens.clustering.relaxation.packing import Packing, joined_by
from geomlens.clustering.relaxation.pair_search import Groups, route_pairs, search_pairs
from geomlens.clustering.relaxation.projector import ConflictProjector
from geomlens.core.arrays import Floats, Indices, Offsets
from geomlens.core.data import Adjacency
from geomlens.runtime.run import Run, blocks
from geomlens.solver.active_set import ONE_TILE
from geomlens.solver.oracle import Found

# Each link counts this much longer, so that paths of few links win: in a rough search by a share
# of the violation, and in an exact one only where they tie.
_HOP_SHARE, _TIE_HOP = 0.05, 2.0**-44
# Rows far less violated than the worst cost more to carry than they bring.
_LEAST_SHARE, _LEAST_VIOLATION = 0.02, 1e-11
# Searches are exact below this violation, and otherwise for a small share of the work.
_EXACT_VIOLATION, _ROUGH_WORK_PER_EXACT, _FIRST_ROUGH_ROUNDS = 0.015, 6, 6
_PAIRS_PER_BLOCK, _NODES_PER_BLOCK = 512, 64
# Routing runs in this many independent lanes, whatever the number of threads.
_LANES = 2
# On a random graph, two searches meet after about the square root of its size.
_ROUTING_WORK_PER_ROOT = 20
_ROWS_PER_NODE = 32
# Links that each kind of search scans in the time of one visit to a row.
_PAIR_SPEED, _BALL_SPEED = 1, 8


class Metric(NamedTuple):
    """A feasible point: its entries on the listed pairs, and its objective over all pairs."""

    x: Floats
    value: float
    linear_value: float


class _Searched(NamedTuple):
    parts: list[Conflicts]
    violation: float
    cost: float
    exact: bool


class ConflictOracle:
    """Answers first with a packing's rows.

    `best` is the best metric that has come up, and `exact` says whether the last search was.
    """

    tiles = ONE_TILE

    def __init__(
        self, pairs: PairVariables, packing: Packing, projector: ConflictProjector
    ) -> None:
        self._pairs, self._signed, self._projector = pairs, pairs.signed, projector
        self._alike = np.flatnonzero(self._signed.scores > 0)
        self.best, self.exact = self._uncut_metric(packing), True
        # At the start every conflict is violated by 1, and a clustering at no cost leaves none.
        self._violation = float(self.best.value > 0)
        self._first: Found | None = Found(packing.rows, self._violation, packing.work / _BALL_SPEED)
        self._turn, self._rough_work_due = 0, 0.0

    def find(self, x: Floats, run: Run) -> Found:
        if self._first is not None:
            found, self._first = self._first, None
            return found
        self._turn += 1
        due = self._turn > _FIRST_ROUGH_ROUNDS and self._rough_work_due <= 0
        exact = due or self._violation <= _EXACT_VIOLATION
        hop = _TIE_HOP if exact else _HOP_SHARE * self._violation
        least = max(_LEAST_SHARE * self._violation, _LEAST_VIOLATION)
        searched = None if run.expired else self._search(x, exact, hop, least, run)
        # A search that time cut short says nothing new about the violation.
        parts, self._violation, cost, self.exact = searched or ([], self._violation, 0.0, False)
        self._rough_work_due = (
            _ROUGH_WORK_PER_EXACT * cost if exact else self._rough_work_due - cost
        )
        return Found(self._pairs.rows_of(parts)[0], self._violation, cost)

    def _search(
        self, x: Floats, exact: bool, hop: float, least: float, run: Run
    ) -> _Searched | None:
        """The conflicts violated by more than `least`, or None if the time ran out."""
        raise NotImplementedError

    def _offer(self, closure: Floats, errors: float = 0.0, squares: float = 0.0) -> None:
        metric = self._metric(closure, errors, squares)
        if metric.value < self.best.value:
            self.best = metric

    def _metric(self, x: Floats, errors: float, squares: float) -> Metric:
        """The point whose unlisted pairs have these sums of errors and of squared errors."""
        pairs, weight = self._pairs, -self._signed.unlisted
        value = pairs.value(x) + weight * (errors + pairs.curvature * squares)
        return Metric(x, value, pairs.linear_value(x) + weight * errors)

    def _uncut_metric(self, packing: Packing) -> Metric:
        """The clustering that cuts the alike pairs whose weight the packing used up."""
        signed = self._signed
        labels = joined_by(signed, (signed.scores > 0) & (packing.spare > 0))
        apart = labels[signed.sources] != labels[signed.targets]
        sizes = np.bincount(labels)
        unlisted_together = int((sizes * (sizes - 1) // 2).sum() - (~apart).sum())
        return self._metric(apart.astype(np.float64), unlisted_together, unlisted_together)


class PairOracle(ConflictOracle):
    """For unknown unlisted pairs: one search from both ends of each unlike pair."""

    def _search(
        self, x: Floats, exact: bool, hop: float, least: float, run: Run
    ) -> _Searched | None:
        return self._close(x, least, run) if exact else self._route(x, hop, least, run)

    def _route(self, x: Floats, hop: float, least: float, run: Run) -> _Searched | None:
        """Project onto each row as it is found, on a copy, so that later paths go round it."""
        signed, ends = self._signed, (self._signed.sources, self._signed.targets)
        links = links_of(len(signed), *ends, x + hop, _by_length(self._alike, x))
        unlike = np.flatnonzero((signed.scores < 0) & (x > least))[:: (-1) ** self._turn]
        most_work = int(_ROUTING_WORK_PER_ROOT * math.sqrt(len(links.edges)))

        def route(lane: int) -> list[tuple[Conflicts, float, int]]:
            pairs, scratch = unlike[lane::_LANES].copy(), new_frontiers(links)
            copy = self._projector.state.copy(), np.zeros(len(x))
            return [
                route_pairs(links, ends, pairs[block], x, copy, hop, least, most_work, scratch)
                for block in blocks(len(pairs), _PAIRS_PER_BLOCK)
                if not run.expired
            ]

        done = [part for lane in run.map(route, range(_LANES)) for part in lane]
        if run.expired:
            return None
        violation = max((violation for _, violation, _ in done), default=0.0)
        cost = sum(work for _, _, work in done) / _PAIR_SPEED + 10 * len(x)
        return _Searched([rows for rows, _, _ in done], violation, cost, False)

    def _close(self, x: Floats, least: float, run: Run) -> _Searched | None:
        """Find the shortest path of every listed pair."""
        signed, ends = self._signed, (self._signed.sources, self._signed.targets)
        groups, order = self._contract(x)
        limits, unlike_x = np.where(signed.scores > 0, x, 1.0), x * self._pairs.rest
        shortest, lanes = np.empty(len(x)), run.threads
        shares = blocks(len(order), _PAIRS_PER_BLOCK)

        def search(lane: int) -> list[tuple[Conflicts, int]]:
            scratch = new_frontiers(groups.between), new_frontiers(groups.within)
            return [
                search_pairs(groups, ends, order[block], unlike_x, limits, least, scratch, shortest)
                for block in shares[lane::lanes]
                if not run.expired
            ]

        done = [part for lane in run.map(search, range(lanes)) for part in lane]
        if len(done) < len(shares):
            return None
        self._offer(shortest)
        violation = float((unlike_x - shortest).max(initial=0.0))
        cost = sum(work for _, work in done) / _PAIR_SPEED + 40 * len(x)
        return _Searched([rows for rows, _ in done], violation, cost, True)

    def _contract(self, x: Floats) -> tuple[Groups, Offsets]:
        """The groups at distance zero, and the listed pairs in order of their two groups."""
        signed, zero = self._signed, self._alike[x[self._alike] <= 0]
        group = joined_by(signed, zero)
        low = np.minimum(group[signed.sources], group[signed.targets])
        high = np.maximum(group[signed.sources], group[signed.targets])
        count = int(group.max()) + 1
        couple = low.astype(np.int64) * count + high
        crossing = _by_length(self._alike[(low != high)[self._alike]], x)
        # Of the edges that join the same two groups, only the shortest can lie on a shortest path.
        crossing = crossing[np.sort(np.unique(couple[crossing], return_index=True)[1])]
        between = links_of(count, low, high, x + _TIE_HOP, crossing)
        within = links_of(len(signed), signed.sources, signed.targets, x, zero)
        groups = Groups(group, between, within, self._pairs.weights, np.zeros(len(x)))
        return groups, np.argsort(couple, kind="stable")


class BallOracle(ConflictOracle):
    """For unlike unlisted pairs: one search from each node, out to distance 1."""

    def __init__(
        self, pairs: PairVariables, packing: Packing, projector: ConflictProjector
    ) -> None:
        super().__init__(pairs, packing, projector)
        self._listed = self._lists(pairs.signed.sources, pairs.signed.targets, 0)
        self._crowded = True

    def _search(
        self, x: Floats, exact: bool, hop: float, least: float, run: Run
    ) -> _Searched | None:
        signed, nodes, listed = self._signed, len(self._signed), self._pairs.listed
        edges = _by_length(self._alike, x)
        links = links_of(nodes, signed.sources, signed.targets, x[:listed] + hop, edges)
        first, second = np.divmod(self._pairs.made_codes, nodes)
        known = self._listed, self._lists(first.astype(np.int32), second.astype(np.int32), listed)
        quotas = _ROWS_PER_NODE + np.diff(links.starts)
        unlike_x, shortest = x * self._pairs.rest, np.empty(listed)
        # While most searches fill their quota, finishing them could mean visiting every pair.
        options = least, self._turn, exact and not self._crowded

        def search(block: slice) -> tuple[Conflicts, Floats, int] | None:
            if run.expired:
                return None
            sources, scratch = (block.start, block.stop), new_frontiers(links)
            return search_balls(
                links, known, unlike_x, sources, quotas, *options, scratch, shortest
            )

        parts = run.map(search, blocks(nodes, max(_NODES_PER_BLOCK, nodes // 256)))
        done = [part for part in parts if part is not None]
        if len(done) < len(parts):
            return None
        totals = np.array([totals for _, totals, _ in done])
        _, errors, squares, filled = totals.sum(axis=0).tolist()
        finished, self._crowded = options[-1] or not filled, filled > nodes / 2
        if finished:
            self._offer(shortest, errors, squares)
        # The path of a conflict has at least two links, which were counted too long.
        violation = min(float(totals[:, 0].max()) + 2 * hop, 1.0)
        cost = sum(work for _, _, work in done) / _BALL_SPEED + 4 * len(x)
        return _Searched([rows for rows, _, _ in done], violation, cost, exact and finished)

    def _lists(self, first: Indices, second: Indices, first_variable: int) -> Adjacency:
        count = len(first)
        links = links_of(len(self._signed), first, second, np.zeros(count), np.arange(count))
        return Adjacency(links.starts, links.neighbors, links.edges + np.int32(first_variable))


def _by_length(edges: Offsets, x: Floats) -> Offsets:
    """Those of the edges that are shorter than 1, the shortest first."""
    edges = edges[x[edges] < 1]
    return edges[np.argsort(x[edges], kind="stable")]
