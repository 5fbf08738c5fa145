"""The order of work on the components that could not be settled outright, and its budgets.

Sparse components first go through the multilevel search and the metric relaxation, all at once.
If these leave a much smaller remainder, that goes through the same stages in their place.
Then each component that is still open, and that fits in a matrix, is worked on by itself.
"""

import math

import numpy as np

from geomlens.clustering.component import DENSE_SHARE, Component
from geomlens.clustering.incumbent import HistoryRow, Incumbent
from geomlens.clustering.instance import Instance, splitter, sums, within_components
from geomlens.clustering.remainder import Remainder
from geomlens.clustering.search.evolution import Evolution
from geomlens.clustering.settling import connected_parts, renumbered, settle
from geomlens.clustering.sparse import SparseSearch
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
    """Improves an incumbent, whose `dense` nodes skip the relaxation.

    A `start` gives the search more labels to begin with.
    """

    def __init__(
        self,
        best: Incumbent,
        dense: Flags,
        seed: int,
        checkpoint: Checkpoint,
        run: Run,
        start: Indices | None = None,
    ) -> None:
        self._best, self._run = best, run
        self._checkpoint, self._seed, self._turns = checkpoint, seed, 0
        # By component: its matrix's entries, its pairs, its route, and its work so far.
        self._entries = np.bincount(best.components).astype(np.float64) ** 2
        self._pairs = np.bincount(best.components[best.instance.sources], minlength=len(best.costs))
        self._dense = np.bincount(best.components, dense) > 0
        self._large = ~self._dense & (self._entries > _MOST_MATRIX_NODES**2)
        self._as_matrix = ~self._large
        self._spent = np.zeros(len(self._entries))
        self._kept: dict[int, Component] = {}
        if saved := checkpoint.restore(_STAGE):
            best.offer(saved["labels"], np.ones(len(dense), np.bool_))
            best.raise_bounds(saved["bounds"])
            self._turns = int(saved["turns"])
        elif dense.any():
            first = Evolution(best.part(dense), np.random.default_rng(seed), run)
            best.offer(first.best.labels, dense)
        self._sparse = None
        if not dense.all():
            rng = np.random.default_rng(seed)
            self._sparse = SparseSearch(best, ~dense, rng, checkpoint, run)
            if start is not None:
                self._sparse.offer(start[~dense])
        best.record("search")

    def solve(self, gamma: float | None, *, timed: bool) -> Stop | None:
        """Work until the labels are proved optimal, the time is up or, unless `timed`, a budget.

        Returns what ended the work short of a proof.
        """
        run, best, sparse = self._run, self._best, self._sparse
        if sparse and best.open[~self._dense].any():
            with run.share_of_time((1 + self._share_of(self._large)) / 2):
                left = sparse.solve(gamma, self._large, timed=timed)
            if left:
                with run.share_of_time(self._share_of(~self._dense)):
                    self._solve_remainder(*left, timed=timed)
                self._as_matrix = self._dense
        with run.share_of_time(max(self._share_of(self._as_matrix), 0.3) if timed else 1):
            self._solve_matrices(timed)
        if timed and sparse:
            sparse.search_on()
        if best.optimal:
            return None
        # A share of the time may have run out, while the memory is what ended the work.
        return run.stopped_by if run.expired else "memory" if best.out_of_memory else "work"

    def _share_of(self, components: Flags) -> float:
        """Their share of the open components' pairs."""
        pairs = self._pairs * self._best.open
        return float(pairs[components].sum() / pairs.sum()) if pairs[components].any() else 1e-9

    def _solve_remainder(self, nodes: Flags, remainder: Remainder, *, timed: bool) -> None:
        """Work on what is left of these nodes, and pass each gain on to the incumbent."""
        best, instance, run = self._best, remainder.instance, self._run
        start = remainder.projected(best.labels[nodes], best.part(nodes))
        components = connected_parts(instance, np.zeros(len(instance), np.int32))
        labels, settled = settle(instance, components, run)
        # The labels of the others are nodes, and so are told from these by their sign.
        labels = -1 - labels
        group_owners = np.zeros(remainder.groups.max() + 1, np.int32)
        group_owners[remainder.groups] = best.components[nodes]
        among = sums(best.components, nodes) > 0

        def lift() -> Floats:
            return best.offer(remainder.lifted(labels), nodes)

        if settled.all():
            best.raise_bounds(np.where(among, np.minimum(lift(), best.costs), 0))
            best.record("reduction")
            self._keep(now=True)
            return
        rest = Incumbent(
            within_components(instance, components, ~settled), renumbered(components[~settled])
        )
        owners = np.zeros(len(rest.costs), np.int32)
        owners[rest.components] = group_owners[remainder.origin[~settled]]
        lifted_cost, costs = math.inf, best.costs

        def pass_on(row: HistoryRow) -> None:
            nonlocal lifted_cost, costs
            if row.cost != lifted_cost:
                labels[~settled] = rest.labels
                lifted_cost, costs = row.cost, lift()
            gaps = sums(owners, (rest.costs - rest.bounds).clip(min=0), len(costs))
            best.raise_bounds(np.where(among, np.minimum(costs - gaps, best.costs), 0))
            best.record(row.stage, *(() if math.isnan(row.rows_kept) else row[3:]))
            self._keep(now=False)

        rest.on_record = pass_on
        dense = dense_components(instance, components, ~settled)[~settled]
        stages = Stages(rest, dense, self._seed, Checkpoint(), run, renumbered(start[~settled]))
        stages.solve(None, timed=timed)
        pass_on(HistoryRow("reduction", rest.cost, rest.lower_bound))
        best.out_of_memory |= rest.out_of_memory
        self._keep(now=True)

    def _solve_matrices(self, timed: bool) -> None:
        run, entries, best = self._run, self._entries, self._best
        pairs = self._pairs[self._as_matrix].sum()
        total = min(max(_MOST_WORK, _WORK_PER_PAIR * pairs), _MOST_LARGE_WORK)
        budgets = _LEAST_WORK + _WORK_PER_ENTRY * entries
        if timed:
            budgets, total = np.full(len(entries), np.inf), math.inf
        chosen = best.open & self._as_matrix
        if not chosen.any():
            return
        self._split = splitter(best.instance, best.components)
        with run.task("Searching and proving") as update:
            while self._spent.sum() < total and not run.expired:
                chosen &= best.open & (self._spent < budgets)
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
                left = counted(int(best.open.sum()), "open component")
                update(done, f"{left}, cost {figure(best.cost)}, bound {figure(best.lower_bound)}")
        self._keep(now=True)

    def _turn(self, chosen: Offsets, allowances: Floats) -> Flags:
        """Visit each chosen component once. Returns whether each component fits in memory."""
        run, best = self._run, self._best
        cost, bound = best.cost, best.lower_bound
        self._turns += 1
        keeping = len(chosen) == 1 or self._entries[chosen].sum() <= _MOST_KEPT_ENTRIES
        fitting = np.ones(len(self._entries), np.bool_)

        def visit(number: int) -> None:
            component = self._kept.pop(number, None)
            if run.expired:
                return
            if component is None and not fits(_BYTES_PER_ENTRY * self._entries[number]):
                fitting[number], best.out_of_memory = False, True
                return
            if component is None:
                rng = np.random.default_rng([self._seed, number, self._turns])
                component = Component(best, number, self._split(number), rng, run)
            # A component that is not kept starts anew each time, so its visits grow.
            first = _FIRST_VISIT_PER_ENTRY * self._entries[number]
            wanted = 0 if keeping else max(first, _VISIT_GROWTH * self._spent[number])
            allowance = min(allowances[number], _WORK_PER_SECOND * run.seconds_left)
            work = component.step(allowance)
            while work < min(wanted, allowance) and not component.optimal and not run.expired:
                work += component.step(allowance - work)
            self._spent[number] += work
            if keeping and not component.optimal:
                self._kept[number] = component

        # The largest go first, so that no thread is left with one at the end.
        run.map(visit, chosen[np.argsort(-self._entries[chosen], kind="stable")].tolist())
        best.record("branch and cut" if best.lower_bound > bound or best.cost == cost else "search")
        return fitting

    def _keep(self, *, now: bool) -> None:
        state = {"labels": self._best.labels, "bounds": self._best.bounds, "turns": self._turns}
        self._checkpoint.keep(_STAGE, lambda: state, now=now)
