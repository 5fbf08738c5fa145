"""The best clustering so far and the best bound, which every stage works to bring together."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from geomlens.clustering.cost import TOLERANCE, costs_by_node, grain_of, rounded_up
from geomlens.clustering.instance import Instance, sums, within_components
from geomlens.core.arrays import Flags, Floats, Indices

_LEAST_GAIN = 1e-9


class HistoryRow(NamedTuple):
    """A row of the history. Only rounds of the relaxation have the last three figures."""

    stage: str
    cost: float
    lower_bound: float
    rows_kept: float = math.nan
    max_violation: float = math.nan
    rows_found: float = math.nan


class Incumbent:
    """The best `labels`, each component's entry of `costs` and of `bounds`, and their `history`.

    Components are numbered from 0, and no pair leaves one. A label is a node of its component.
    `floor` bounds the whole cost, where a bound is not known by component. `on_record` is told of
    each new row of the history.
    """

    def __init__(self, instance: Instance, components: Indices) -> None:
        self.instance, self.components = instance, components
        self.grain = grain_of(instance.scores, instance.unlisted)
        self.labels = np.arange(len(instance), dtype=np.int32)
        self.costs = np.full(components.max() + 1, np.inf)
        self.bounds = np.zeros(len(self.costs))
        self.floor = 0.0
        self.history: list[HistoryRow] = []
        self.on_record: Callable[[HistoryRow], None] = lambda row: None
        self.out_of_memory = False

    @property
    def cost(self) -> float:
        return float(self.costs.sum())

    @property
    def lower_bound(self) -> float:
        return min(max(float(np.minimum(self.bounds, self.costs).sum()), self.floor), self.cost)

    @property
    def optimal(self) -> bool:
        return self.lower_bound >= (1 - TOLERANCE) * self.cost

    @property
    def open(self) -> Flags:
        """The components that may have a better clustering."""
        return np.asarray((self.bounds < (1 - TOLERANCE) * self.costs) & (not self.optimal))

    def part(self, nodes: Flags) -> Instance:
        """The instance on some whole components."""
        if nodes.all():
            return self.instance
        return within_components(self.instance, self.components, nodes)

    def by_component(self, values: Floats, nodes: Flags) -> Floats:
        """The sums of one value for each of these nodes."""
        return sums(self.components[nodes], values, len(self.costs))

    def offer(self, labels: Indices, nodes: Flags) -> Floats:
        """Take these labels of some whole components, for each in which they cost less.

        Returns what they cost in each component.
        """
        codes = self.components[nodes].astype(np.int64) * len(nodes) + labels
        _, firsts, clusters = np.unique(codes, return_index=True, return_inverse=True)
        tried = self.labels.copy()
        tried[nodes] = np.flatnonzero(nodes)[firsts][clusters]
        costs = sums(self.components, costs_by_node(self.instance, tried))
        better = (costs < self.costs * (1 - _LEAST_GAIN)) & (sums(self.components, nodes) > 0)
        self.costs[better] = costs[better]
        self.labels[better[self.components]] = tried[better[self.components]]
        return costs

    def raise_bounds(self, bounds: Floats) -> None:
        self.bounds = np.maximum(self.bounds, rounded_up(bounds, self.grain))

    def record(self, stage: str, *of_a_round: float) -> None:
        """Add a row to the history, if anything has been gained or a round has been made."""
        row = HistoryRow(stage, self.cost, self.lower_bound, *of_a_round)
        noise = _LEAST_GAIN * row.cost
        if (
            of_a_round
            or not self.history
            or row.cost < self.history[-1].cost - noise
            or row.lower_bound > self.history[-1].lower_bound + noise
        ):
            self.history.append(row)
            self.on_record(row)
