"""The order of work on the components that could not be settled outright, and its budgets.

Sparse components first go through the multilevel search and the metric relaxation, all at once.
Then each component that is still open, and that fits in a matrix, is worked on by itself.
"""

import math

import numpy as np

from geomlens.clustering.component import DENSE_SHARE, Component
from geomlens.clustering.cost import TOLERANCE, costs_by_node, rounded_up
from geomlens.clustering.instance import Instance, splitter, sums, within_components
from geomlens.clustering.search.evolution import Evolution
from geomlens.clustering.sparse import HistoryRow, SparseSearch
from geomlens.core.arrays import Flags, Floats, Indices, Offsets
from geomlens.core.stops import Stop
from geomlens.core.wording import counted, figure
from geomlens.io.output.checkpoint import Checkpoint
from geomlens.runtime.limits import fits
from geomlens.runtime.run import Run

_STAGE = "matrices"
# A sparse component up to this size is also held as a matrix.
_MOST_MATRIX_NODES = 1000
# Components keep their matrices from turn to turn if these have no more entries in all.
_MOST_KEPT_ENTRIES, _BYTES_PER_ENTRY = 4_000_000, 60
# The default budgets, in about nanoseconds: a component's follows its entries, and all share one.
_WORK_PER_ENTRY, _LEAST_WORK, _MOST_WORK = 1e5, 5e7, 5.5e9
# Large inputs get this much for each pair instead, up to a limit.
_WORK_PER_PAIR, _MOST_LARGE_WORK = 12_000, 6e10
# With less for each entry, a sparse component's matrix would not catch up with its relaxation.
_LEAST_WORK_PER_ENTRY = 300
_FIRST_VISIT_PER_ENTRY, _VISIT_GROWTH = 4000, 3
# A generation that the time limit cuts off is lost, so it is planned for a slow machine.
_WORK_PER_SECOND = 7e8
_LEAST_GAIN = 1e-9


def dense_components(instance: Instance, components: Indices, among: Flags) -> Flags:
    """The nodes of those components in which many pairs have a score, listed or not."""
    sizes, owners = np.bincount(components), components[instance.sources]
    pairs = np.bincount(owners[owners == components[instance.targets]], minlength=len(sizes))
    dense = 2 * pairs >= DENSE_SHARE * sizes**2
    fitting = (sizes <= _MOST_MATRIX_NODES) & (np.bincount(components, among) > 0)
    if instance.unlisted and (sizes[fitting & ~dense] ** 2).sum() <= _MOST_KEPT_ENTRIES:
        dense |= fitting
    return np.asarray(dense[components] & among)


class Stages:
    """The best `labels` so far, their `cost`, a `lower_bound`, and the `history` of both.

    Components are numbered from 0, and no pair leaves one. A label is a node of its component.
    """

    def __init__(
        self,
        instance: Instance,
        components: Indices,
        dense: Flags,
        seed: int,
        checkpoint: Checkpoint,
        run: Run,
    ) -> None:
        self._instance, self._components, self._run = instance, components, run
        self._checkpoint, self._seed, self._turns = checkpoint, seed, 0
        # By component: its matrix's entries, its pairs, its route, its cost, bound and work so far.
        self._entries = np.bincount(components).astype(np.float64) ** 2
        self._pairs = np.bincount(components[instance.sources])
        self._dense = np.bincount(components, dense) > 0
        self._as_matrix = self._dense | (self._entries <= _MOST_MATRIX_NODES**2)
        self.labels = np.arange(len(instance), dtype=np.int32)
        self._costs = np.full(len(self._entries), np.inf)
        self._bounds, self._spent = np.zeros((2, len(self._entries)))
        self._kept: dict[int, Component] = {}
        self.history: list[HistoryRow] = []
        self.out_of_memory = False
        self._ended_by: Stop | None = None
        if saved := checkpoint.restore(_STAGE):
            self._take(saved["labels"], np.ones(len(instance), np.bool_))
            self._bounds, self._turns = saved["bounds"].copy(), int(saved["turns"])
        elif dense.any():
            first = Evolution(self._part(dense), np.random.default_rng(seed))
            self._take(first.best.labels, dense)
        self._sparse = None
        if not dense.all():
            rng = np.random.default_rng(seed)
            self._sparse = SparseSearch(self._part(~dense), rng, checkpoint, run)
            self._take(self._sparse.labels, ~dense)

    @property
    def cost(self) -> float:
        return float(self._costs.sum())

    @property
    def lower_bound(self) -> float:
        bounds = np.minimum(self._bounds, self._costs)
        sparse = max(bounds[~self._dense].sum(), self._sparse.lower_bound if self._sparse else 0)
        return min(float(bounds[self._dense].sum() + sparse), self.cost)

    @property
    def optimal(self) -> bool:
        return self.lower_bound >= (1 - TOLERANCE) * self.cost

    @property
    def stopped_by(self) -> Stop | None:
        """What ended the work short of a proof."""
        if self.optimal:
            return None
        return self._ended_by or ("memory" if self.out_of_memory else "work")

    def solve(self, gamma: float | None, *, timed: bool) -> None:
        """Work until the labels are proved optimal, the time is up or, unless `timed`, a budget."""
        run, sparse = self._run, self._sparse
        if sparse and self._open[~self._dense].any():
            with run.share_of_time((1 + self._large_share()) / 2):
                sparse.solve(gamma, timed=timed)
        self._take_sparse()
        if sparse:
            cost, bound = (values[self._dense].sum() for values in (self._costs, self._bounds))
            self.history = [
                row._replace(cost=row.cost + cost, lower_bound=row.lower_bound + bound)
                for row in sparse.history
            ]
        self._record("search")
        share = 1 - self._large_share()
        with run.share_of_time(max(share, 0.3) if timed else 1):
            self._solve_matrices(timed)
        if timed and sparse and self._open[~self._dense].any():
            sparse.search_on()
            self._take_sparse()
            self._record("search")
        # A share of the time may have run out, while the memory is what ended the work.
        self._ended_by = run.stopped_by if not self.optimal and run.expired else None

    @property
    def _open(self) -> Flags:
        closed = self._bounds >= (1 - TOLERANCE) * self._costs
        if self._sparse and self._sparse.optimal:
            closed |= ~self._dense
        return np.asarray(~closed)

    def _large_share(self) -> float:
        """The share of the open components' pairs that only the sparse search can work on."""
        pairs = self._pairs * self._open
        return float(pairs[~self._as_matrix].sum() / max(pairs.sum(), 1))

    def _solve_matrices(self, timed: bool) -> None:
        run, entries = self._run, self._entries
        pairs = self._pairs[self._as_matrix].sum()
        total = min(max(_MOST_WORK, _WORK_PER_PAIR * pairs), _MOST_LARGE_WORK)
        budgets = _LEAST_WORK + _WORK_PER_ENTRY * entries
        if timed:
            budgets, total = np.full(len(entries), np.inf), math.inf
        chosen = self._open & self._as_matrix
        if not chosen.any():
            return
        self._split = splitter(self._instance, self._components)
        with run.task("Searching and proving") as update:
            while not self.optimal and self._spent.sum() < total and not run.expired:
                chosen &= self._open & (self._spent < budgets)
                shares = (total - self._spent.sum()) * entries / max(entries[chosen].sum(), 1)
                chosen &= self._dense | (self._spent + shares >= _LEAST_WORK_PER_ENTRY * entries)
                if not chosen.any():
                    break
                chosen &= self._turn(
                    np.flatnonzero(chosen), np.minimum(budgets - self._spent, shares)
                )
                self._keep(now=False)
                done = self._spent.sum() / min(
                    total, np.where(chosen, budgets, self._spent).sum() + 1
                )
                left = counted(int(self._open.sum()), "open component")
                update(done, f"{left}, cost {figure(self.cost)}, bound {figure(self.lower_bound)}")
        self._keep(now=True)

    def _turn(self, chosen: Offsets, allowances: Floats) -> Flags:
        """Visit each chosen component once. Returns whether each component fits in memory."""
        run, cost, bound = self._run, self.cost, self.lower_bound
        self._turns += 1
        keeping = len(chosen) == 1 or self._entries[chosen].sum() <= _MOST_KEPT_ENTRIES
        fitting = np.ones(len(self._entries), np.bool_)

        def visit(number: int) -> None:
            component = self._kept.pop(number, None)
            if run.expired:
                return
            if component is None and not fits(_BYTES_PER_ENTRY * self._entries[number]):
                fitting[number], self.out_of_memory = False, True
                return
            if component is None:
                nodes, part = self._split(number)
                rng = np.random.default_rng([self._seed, number, self._turns])
                component = Component(part, nodes, self.labels[nodes], self._bounds[number], rng)
            # A component that is not kept starts anew each time, so its visits grow.
            first = _FIRST_VISIT_PER_ENTRY * self._entries[number]
            wanted = 0 if keeping else max(first, _VISIT_GROWTH * self._spent[number])
            allowance = min(allowances[number], _WORK_PER_SECOND * run.seconds_left)
            work = component.step(allowance, run)
            while work < min(wanted, allowance) and not component.optimal and not run.expired:
                work += component.step(allowance - work, run)
            self._spent[number] += work
            self.labels[component.nodes] = component.nodes[component.labels]
            self._costs[number], self._bounds[number] = component.cost, component.lower_bound
            if component.out_of_memory:
                self.out_of_memory = True
            if keeping and not component.optimal:
                self._kept[number] = component

        # The largest go first, so that no thread is left with one at the end.
        run.map(visit, chosen[np.argsort(-self._entries[chosen], kind="stable")].tolist())
        self._record(
            "branch and cut" if self.lower_bound > bound or self.cost == cost else "search"
        )
        return fitting

    def _part(self, nodes: Flags) -> Instance:
        return (
            self._instance
            if nodes.all()
            else within_components(self._instance, self._components, nodes)
        )

    def _take(self, labels: Indices, nodes: Flags) -> None:
        """Take these labels of some whole components, for each in which they cost less."""
        codes = self._components[nodes].astype(np.int64) * len(nodes) + labels
        _, firsts, clusters = np.unique(codes, return_index=True, return_inverse=True)
        tried = self.labels.copy()
        tried[nodes] = np.flatnonzero(nodes)[firsts][clusters]
        costs = sums(self._components, costs_by_node(self._instance, tried))
        better = (costs < self._costs) & (np.bincount(self._components, nodes) > 0)
        self._costs[better] = costs[better]
        self.labels[better[self._components]] = tried[better[self._components]]

    def _take_sparse(self) -> None:
        if sparse := self._sparse:
            nodes = ~self._dense[self._components]
            self._take(sparse.labels, nodes)
            bounds = sums(self._components[nodes], sparse.node_bounds, len(self._bounds))
            self._bounds = np.maximum(self._bounds, [rounded_up(b, sparse.grain) for b in bounds])
            self.out_of_memory |= sparse.out_of_memory

    def _record(self, stage: str) -> None:
        """Add a row to the history if anything has been gained."""
        row, last = HistoryRow(stage, self.cost, self.lower_bound), self.history[-1:]
        noise = _LEAST_GAIN * row.cost
        if (
            not last
            or row.cost < last[0].cost - noise
            or row.lower_bound > last[0].lower_bound + noise
        ):
            self.history.append(row)

    def _keep(self, *, now: bool) -> None:
        state = {"labels": self.labels, "bounds": self._bounds, "turns": self._turns}
        self._checkpoint.keep(_STAGE, lambda: state, now=now)
