"""The bound on sparse components: the prices of hubs and tags, and the relaxation of the rest."""

import math

import numpy as np

from geomlens.clustering.cost import TOLERANCE
from geomlens.clustering.incumbent import Incumbent
from geomlens.clustering.instance import Instance
from geomlens.clustering.relaxation.hubs import without_hubs
from geomlens.clustering.relaxation.scout import Scout
from geomlens.clustering.relaxation.solve import PLAIN_STAGES, Relaxation, Relaxed
from geomlens.clustering.relaxation.tags import without_tags
from geomlens.clustering.remainder import Remainder, by_reduced_costs
from geomlens.clustering.settling import renumbered
from geomlens.core.arrays import Flags, Floats, Offsets
from geomlens.core.signed import SignedGraph
from geomlens.io.output.checkpoint import Checkpoint
from geomlens.runtime.run import Run

_GAP_MARGIN = 1e-9
# A saved bound holds only for the scores that it was found on, and the prices of hubs change those.
_STAGES_WITHOUT_HUBS = ("without hubs",)


class SparseBound:
    """Raises an incumbent's bounds on the `instance` of its `nodes`, which are whole components.

    `advance`, `explore` and the search can run at once. `lengths` are then those from before or
    after the `advance`, and are never changed in place.
    """

    def __init__(
        self, best: Incumbent, nodes: Flags, instance: Instance, checkpoint: Checkpoint, run: Run
    ) -> None:
        self._best = best
        self._nodes = nodes
        self._checkpoint = checkpoint
        self._run = run
        self._own = np.bincount(best.components, nodes) > 0
        cheaper, hub_bounds = without_hubs(instance)
        self._signed, tag_bounds = without_tags(cheaper)
        self._priced = hub_bounds + tag_bounds
        self._stages = PLAIN_STAGES if cheaper is instance else _STAGES_WITHOUT_HUBS
        self._listed = _places_of_pairs(instance, self._signed)
        self._relaxation: Relaxation | None = None
        self._relaxed: Relaxed | None = None
        self._scout: Scout | None = None
        self._rounds_recorded = 0
        best.raise_bounds(best.by_component(self._priced, nodes))

    @property
    def lengths(self) -> Floats | None:
        """The relaxation's length of each of the instance's pairs, once it has any."""
        return self._relaxed.iterate[self._listed] if self._relaxed else None

    @property
    def packed(self) -> Floats:
        """Each component's bound from the best packing, before it is rounded up."""
        assert self._relaxed
        return self._best.by_component(self._relaxed.node_bounds + self._priced, self._nodes)

    @property
    def stopped(self) -> bool:
        """Whether the relaxation has run out of work, time or memory."""
        return bool(self._relaxed and self._relaxed.stopped_by)

    def advance(
        self, gamma: float | None, *, budget: float, tol: float, rounds: float = math.inf
    ) -> None:
        """As `Relaxation.advance`. The incumbent learns of it from `pass_on`."""
        best = self._best
        if self._relaxation is None:
            labels = best.labels[self._nodes]
            self._relaxation = Relaxation(
                self._signed, labels, gamma, self._run, self._checkpoint, self._stages
            )
        goal = (1 - TOLERANCE / 2) * best.costs[self._own].sum() - self._priced.sum()
        self._relaxed = self._relaxation.advance(budget=budget, goal=goal, tol=tol, rounds=rounds)

    def start_cutting(self) -> None:
        assert self._relaxation
        self._relaxation.start_cutting()

    def explore(self, rounds: int) -> None:
        """Look for other cuts, which `pass_on` gives to the relaxation."""
        self._scout = self._scout or Scout(self._signed, self._run)
        self._scout.advance(self._best.labels[self._nodes], rounds)

    def pass_on(self) -> None:
        """Raise the incumbent's bounds, and record the rounds that are new."""
        assert self._relaxation and self._relaxed
        best = self._best
        if self._scout:
            self._relaxation.take_cuts(self._scout.handed_over())
        rounds = self._relaxed.history[self._rounds_recorded :]
        self._rounds_recorded += len(rounds)
        best.out_of_memory |= self._relaxed.stopped_by == "memory"
        besides = float(best.bounds[~self._own].sum() + self._priced.sum())
        columns = ["lower_bound", "rows_kept", "max_violation", "rows_found"]
        for number, (bound, *figures) in enumerate(rounds[columns].to_numpy().tolist(), 1):
            best.floor = max(best.floor, bound + besides)
            if number == len(rounds):
                best.raise_bounds(self.packed)
            best.record("relaxation", *figures)

    def keep(self) -> None:
        if self._relaxation:
            self._relaxation.keep(now=True)

    def remainder(self, nodes: Flags) -> Remainder:
        """What the reduced costs leave of some of the components. Unlisted pairs are unknown."""
        assert self._relaxed
        best = self._best
        signed = self._signed
        # A better clustering costs at least a grain less.
        gaps = (best.costs - best.grain - self.packed).clip(min=0) + _GAP_MARGIN * best.costs
        kept = nodes[self._nodes]
        pairs = kept[signed.sources] & (signed.scores > 0)
        number = np.cumsum(kept, dtype=np.int32) - 1
        instance = best.part(nodes)
        spare = SignedGraph(
            names=instance.names,
            sources=number[signed.sources[pairs]],
            targets=number[signed.targets[pairs]],
            scores=self._relaxed.spare[pairs],
        )
        components = best.components[nodes]
        return by_reduced_costs(
            instance, renumbered(components), spare, gaps[np.unique(components)], self._run
        )


def _places_of_pairs(instance: Instance, signed: SignedGraph) -> Offsets | slice:
    """Where the instance's pairs stand among those of the relaxation, which may have more."""
    if len(signed.scores) == len(instance.scores):
        return slice(len(instance.scores))
    own, among = (
        each.sources.astype(np.int64) * len(each) + each.targets for each in (instance, signed)
    )
    return np.searchsorted(among, own)
