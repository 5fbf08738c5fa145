"""Oracles for violated conflicts.

Most searches are rough: they look for rows that are short and differ from one another, which the
most violated ones do not. Only an exact search proves how large the violation is.
"""

from typing import NamedTuple

import numpy as np

from geomlens.clustering.relaxation.ball_search import search_balls
from geomlens.clustering.relaxation.conflict_paths import links_of, new_frontiers
from geomlens.clustering.relaxation.conflicts import Conflicts, PairVariables
from geomlens.clustering.relaxation.cut_pool import CutPool
from geomlens.clustering.relaxation.many_sources import roads_of
from geomlens.clustering.relaxation.packing import Packing, joined_by
from geomlens.clustering.relaxation.pair_search import Groups, search_pairs
from geomlens.clustering.relaxation.projector import ConflictProjector
from geomlens.clustering.relaxation.routing import route
from geomlens.clustering.relaxation.traffic import Traffic
from geomlens.core.arrays import Floats, Indices, Offsets
from geomlens.core.data import Adjacency
from geomlens.runtime.run import Run, blocks
from geomlens.solver.active_set import ONE_TILE
from geomlens.solver.oracle import Found
from geomlens.solver.rows import NO_ROWS, merged

# Each link counts this much longer, so that paths of few links win: in a rough search by a share
# of the violation, and in an exact one only where they tie.
_HOP_SHARE, _TIE_HOP = 0.05, 2.0**-44
# Rows far less violated than the worst cost more to carry than they bring.
_LEAST_SHARE, _LEAST_VIOLATION = 0.02, 1e-11
# Searches are exact below this violation, and otherwise for a small share of the work.
_EXACT_VIOLATION, _ROUGH_WORK_PER_EXACT = 0.015, 6
_PAIRS_PER_BLOCK, _NODES_PER_BLOCK = 512, 64
# Routing's hop, caution and least violation, as shares of the last routing's mean violation.
_TRAFFIC_SHARES, _FIRST_MEAN_VIOLATION = (0.15, 0.4, 0.02), 0.3
# Exact paths crowd together, so routing goes on between them however small the violation is.
_ROUNDS_PER_CLOSURE = 3
_ROWS_PER_NODE = 32
# Links that each kind of search scans in the time of one visit to a row.
_PAIR_SPEED, _BALL_SPEED = 1, 8
# Routing a pair takes this many visits besides, which is most of its time where paths are short.
_VISITS_PER_ROUTE = 80


class Metric(NamedTuple):
    """A point that obeys every conflict: its entries on the listed pairs, and its objective.

    Shortest paths through its alike pairs give a metric that costs no more.
    """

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
    _first_rough_rounds = 6

    def __init__(
        self, pairs: PairVariables, packing: Packing, projector: ConflictProjector
    ) -> None:
        self._pairs, self._signed, self._projector = pairs, pairs.signed, projector
        self._alike = np.flatnonzero(self._signed.scores > 0)
        self.best, self.exact = self._uncut_metric(packing), True
        # At the start every conflict is violated by 1, and a clustering at no cost leaves none.
        self._violation = float(self.best.value > 0)
        self._x, self._found = (
            projector.x,
            Found(packing.rows, self._violation, packing.work / _BALL_SPEED),
        )
        self._turn, self._rough_work_due = 0, 0.0

    def find(self, x: Floats, run: Run) -> Found:
        """A solver that was paused asks about the same point again, and gets the same answer."""
        if x is not self._x:
            self._found = self._found._replace(rows=NO_ROWS)
            self._x, self._found = x, self._find(x, run)
        return self._found

    def _find(self, x: Floats, run: Run) -> Found:
        self._turn += 1
        due = self._turn > self._first_rough_rounds and self._rough_work_due <= 0
        exact = due or self._nearly_done()
        hop = _TIE_HOP if exact else _HOP_SHARE * self._violation
        least = max(_LEAST_SHARE * self._violation, _LEAST_VIOLATION)
        searched = None if run.expired else self._search(x, exact, hop, least, run)
        # A search that time cut short says nothing new about the violation.
        parts, self._violation, cost, self.exact = searched or ([], self._violation, 0.0, False)
        self._rough_work_due = (
            _ROUGH_WORK_PER_EXACT * cost if exact else self._rough_work_due - cost
        )
        rows, _ = self._pairs.rows_of(parts)
        if (repeated := np.diff(rows.keys) == 0).any():
            rows, _ = merged(rows, np.append(1.0, ~repeated), NO_ROWS, run)
        return Found(rows, self._violation, cost)

    def _nearly_done(self) -> bool:
        return self._violation <= _EXACT_VIOLATION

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
    """For unknown unlisted pairs: a path for each unlike pair.

    Once it is given a `pool`, it also finds cuts.
    """

    _first_rough_rounds = 12

    def __init__(
        self, pairs: PairVariables, packing: Packing, projector: ConflictProjector
    ) -> None:
        super().__init__(pairs, packing, projector)
        self._roads = roads_of(pairs.signed)
        self.pool: CutPool | None = None
        projector.typical_violation = _FIRST_MEAN_VIOLATION

    def _nearly_done(self) -> bool:
        turn_has_come = self._turn % _ROUNDS_PER_CLOSURE == 0 or not self._violation
        return turn_has_come and super()._nearly_done()

    def _search(
        self, x: Floats, exact: bool, hop: float, least: float, run: Run
    ) -> _Searched | None:
        searched = self._close(x, least, run) if exact else self._route(x, run)
        if searched is None or self.pool is None:
            return searched
        cuts, work = self.pool.violated(np.abs(x - self._pairs.rest), run)
        return searched._replace(parts=[*searched.parts, *cuts], cost=searched.cost + work)

    def _route(self, x: Floats, run: Run) -> _Searched | None:
        signed, typical = self._signed, self._projector.typical_violation
        shares = (max(share * typical, _LEAST_VIOLATION) for share in _TRAFFIC_SHARES)
        traffic = Traffic((signed.sources, signed.targets), x, self._projector.state, *shares)
        routed = route(signed, self._roads, traffic, self._turn, run)
        if run.expired:
            return None
        violations = np.concatenate([[0.0], *(part.violations for part in routed)])
        self._projector.typical_violation = max(float(violations.mean()), typical / 4)
        cost = sum(part.work for part in routed) / _PAIR_SPEED + 10 * len(x)
        cost += _VISITS_PER_ROUTE * (len(x) - len(self._alike))
        return _Searched([part.conflicts for part in routed], float(violations.max()), cost, False)

    def _close(self, x: Floats, least: float, run: Run) -> _Searched | None:
        """Find the shortest path of every unlike pair."""
        ends = self._signed.sources, self._signed.targets
        groups, order = self._contract(x)
        shortest, lanes = x.copy(), run.threads
        shares = blocks(len(order), _PAIRS_PER_BLOCK)

        def search(lane: int) -> list[tuple[Conflicts, int]]:
            scratch = new_frontiers(groups.between), new_frontiers(groups.within)
            return [
                search_pairs(groups, ends, order[block], x, least, scratch, shortest)
                for block in shares[lane::lanes]
                if not run.expired
            ]

        done = [part for lane in run.map(search, range(lanes)) for part in lane]
        if len(done) < len(shares):
            return None
        self._offer(shortest)
        violation = float((x - shortest).max(initial=0.0))
        cost = sum(work for _, work in done) / _PAIR_SPEED + 40 * len(x)
        return _Searched([rows for rows, _ in done], violation, cost, True)

    def _contract(self, x: Floats) -> tuple[Groups, Offsets]:
        """The groups at distance zero, and the unlike pairs in order of their two groups."""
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
        unlike = np.flatnonzero(signed.scores < 0)
        return groups, unlike[np.argsort(couple[unlike], kind="stable")]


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
