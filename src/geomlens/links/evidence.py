"""What a network says of a pair: the scores that the blend learns from."""

from collections.abc import Collection, Iterator
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np

from geomlens.core.arrays import Flags, Floats, Indices, Offsets, Singles
from geomlens.core.data import Graph, adjacency
from geomlens.embedding.likelihood.fit import LinkFit
from geomlens.io.links import Network
from geomlens.links.low_rank import PENALTIES, LowRank
from geomlens.links.walks import Walks, walks
from geomlens.paths.graphs import component_labels
from geomlens.runtime.run import Run, blocks
from geomlens.spaces.layouts import directions

GEOMETRY = "geometry"
ALLOCATION = "resource allocation"
DEGREES = "degree product"
PATHS = "three-step paths"
LINEAR = "linear model"
RECIPROCITY = "reciprocity"
#: The scores that `held_out` lists by themselves.
BASELINES = ALLOCATION, DEGREES, PATHS, LINEAR, RECIPROCITY
#: The scores that come from the embedding, and those that need only degrees and components.
OF_GEOMETRY = GEOMETRY, "angle"
OF_DEGREES = "first degree", "second degree", "apart"
# The walks of a batch start from each node once, so large batches save time.
_FIRST_BATCH = 2**14
PAIRS_PER_BATCH = 2**19
# With a power of two, a table's rows would all fall on the same lines of the cache.
PAIRS_PER_TASK = 4000
_LEAST_FORKS = 2**29
_FORKS_PER_EDGE = 500

Scores = dict[str, Singles | Floats | Flags]


class Evidence(NamedTuple):
    """A `table` with a row for each of the `names` and a column for each pair.

    The first `logs` rows add to the log odds as they are. The others are sums, with heavy tails.
    No pair's log odds can be above its `ceiling`.
    """

    names: tuple[str, ...]
    logs: int
    table: Singles
    ceiling: Singles

    def score(self, name: str) -> Floats:
        return np.asarray(self.table[self.names.index(name)], np.float64)

    def only(self, names: Collection[str]) -> "Evidence":
        kept = np.array([name in names for name in self.names])
        if kept.all():
            return self
        chosen = tuple(name for name in self.names if name in names)
        return Evidence(chosen, int(kept[: self.logs].sum()), self.table[kept], self.ceiling)

    def take(self, pairs: Offsets) -> "Evidence":
        return self._replace(table=self.table.take(pairs, axis=1), ceiling=self.ceiling[pairs])


def joined(parts: list[Evidence]) -> Evidence:
    table = np.hstack([part.table for part in parts])
    return parts[0]._replace(table=table, ceiling=np.concatenate([part.ceiling for part in parts]))


def score_count(network: Network) -> int:
    """At least as many scores as a pair has."""
    return 150 if network.directed else 65


def within_budget(network: Network, rng: np.random.Generator) -> Network:
    """The network, less as many of its largest hubs' edges as it takes to walk all paths of two."""
    graph, degrees = network.graph, np.diff(adjacency(network.graph).starts)
    budget, widest = max(_LEAST_FORKS, _FORKS_PER_EDGE * len(graph.sources)), degrees.max()
    while (np.minimum(degrees, widest) ** 2).sum() > budget:
        widest = 9 * widest // 10
    if widest == degrees.max():
        return network
    larger = np.maximum(degrees[graph.sources], degrees[graph.targets])
    return network.keeping(rng.random(len(larger)) * larger < widest)


class Clues:
    """The source of `Evidence` on the non-edges of one network, which the `fit` has embedded."""

    def __init__(
        self, network: Network, fit: LinkFit, rank: int, rng: np.random.Generator, run: Run
    ) -> None:
        self.network = network
        self.fit = fit
        self.walked = within_budget(network, rng)
        self._low_rank = LowRank(self.walked, rank, rng, run)
        self._plain = self.walked.undirected().graph if network.directed else self.walked.graph
        self._components = component_labels(network.undirected().graph)
        graph, size = network.graph, len(network.graph)
        self._degrees = _degrees(graph)
        self._twins = ((np.arange(size) + network.offset) % size).astype(np.int32)
        parts = fit.shape.parts(fit.points)
        headings = [part[:, 1:] if bend < 0 else part - part.mean(axis=0) for part, bend in parts]
        self._headings = directions(np.hstack(headings))
        if network.directed:
            mutual = network.has(self._twins[graph.sources], self._twins[graph.targets])
            counts = np.bincount(np.append(graph.sources, graph.targets), np.tile(mutual, 2), size)
            self._reciprocity = (counts + mutual.mean()) / (self._degrees + 1)
            self._plain_degrees = _degrees(self._plain)

    def batches(self, first: Indices, second: Indices, run: Run) -> Iterator[Evidence]:
        """The evidence on pairs of places. The first batch is small, in case time is up."""
        start, stop = 0, _FIRST_BATCH
        while start < len(first):
            yield self._batch(first[start:stop], second[start:stop], run)
            start, stop = stop, stop + PAIRS_PER_BATCH

    def _batch(self, first: Indices, second: Indices, run: Run) -> Evidence:
        network = self.network
        if network.right is None:
            # An undirected pair has the same scores in either order.
            own, other = self._degrees[first], self._degrees[second]
            swap = (own > other) | ((own == other) & (first > second))
            first, second = np.where(swap, second, first), np.where(swap, first, second)
        views = [walks(self.walked.graph, self._twins, first, second, run)]
        if network.directed:
            back = self._twins[second], self._twins[first]
            views.append(walks(self.walked.graph, self._twins, *back, run))
            nodes = np.arange(network.offset, dtype=np.int32)
            views.append(walks(self._plain, nodes, first, network.nodes(second), run))

        def evidence(block: slice) -> Evidence:
            own = [[Walks(*(sums[block] for sums in end)) for end in view] for view in views]
            return self._evidence(first[block], second[block], own)

        return joined(run.map(evidence, blocks(len(first), PAIRS_PER_TASK)))

    def _evidence(self, first: Indices, second: Indices, views: list[list[Walks]]) -> Evidence:
        network, target = self.network, self.network.nodes(second)
        degrees = self._degrees[first], self._degrees[second]
        apart = self._components[first] != self._components[target]
        gaps = self._headings[first] - self._headings[second]
        logs, sums = self._of_walks(views[0], degrees)
        # Products let the regression see which degrees go together.
        sizes = [f"{end} {size}" for end in ("first", "second") for size in ("degree", "company")]
        for one, other in combinations_with_replacement(sizes, 2):
            logs[f"{one} by {other}"] = logs[one] * logs[other]
        logs["apart"] = apart
        logs[GEOMETRY] = self.fit.logits(first, second)
        logs["angle"] = np.log(np.einsum("pk,pk->p", gaps, gaps) + 1e-6)
        sums |= self._low_rank.scores(first, target, views[0][0].three_steps)
        sums[LINEAR] = np.maximum(
            *(sums[f"linear {PENALTIES[1]} by {side}"] for side in ("rows", "columns"))
        )
        if network.directed:
            back = self._twins[second], self._twins[first]
            logs[RECIPROCITY] = network.has(*back)
            for at, places in enumerate((first, second, *back)):
                sums[f"reciprocity {at}"] = self._reciprocity[places]
            for name, view, ends in (
                ("backward", views[1], (self._degrees[back[0]], self._degrees[back[1]])),
                ("undirected", views[2], (self._plain_degrees[first], self._plain_degrees[target])),
            ):
                for scores, more in zip((logs, sums), self._of_walks(view, ends), strict=True):
                    scores |= {f"{name} {key}": score for key, score in more.items()}
        # Nothing ties such a pair, so it is no likelier than in a random graph of these degrees.
        # Hiding would teach otherwise: it parts the ends of bridges, and isolates no scored node.
        slots = len(network.graph.sources) * (2 if network.right is None else 1)
        ceiling = np.where(apart, np.log(degrees[0] * degrees[1] / slots), np.inf)
        table = np.array([*logs.values(), *sums.values()], np.float32)
        return Evidence((*logs, *sums), len(logs), table, ceiling.astype(np.float32))

    def _of_walks(
        self, ends: list[Walks], degrees: tuple[Singles, Singles]
    ) -> tuple[Scores, Scores]:
        both, product = ends[0], degrees[0] * degrees[1]
        logs: Scores = {DEGREES: np.log(product)}
        sums: Scores = {
            PATHS: both.damped,
            "three steps": both.three_steps,
            "three-step allocation": both.allocated,
            "three-step density": both.three_steps / product,
        }
        has_triangles = self.network.second_set is None
        if has_triangles:
            sums[ALLOCATION] = both.allocation
            sums["two steps"] = both.two_steps
            sums["jaccard"] = both.two_steps / np.maximum(sum(degrees) - both.two_steps, 1)
            sums["overlap"] = both.two_steps / np.minimum(*degrees)
        if self.network.graph.values is not None:
            sums["valued paths"] = both.valued
            sums["valued allocation"] = both.valued_allocation
        for end, own, degree, other in zip(
            ("first", "second"), ends, degrees, degrees[::-1], strict=True
        ):
            logs[f"{end} degree"] = np.log(degree)
            logs[f"{end} company"] = own.company
            sums[f"{end} mean likeness"] = own.likeness / other
            sums[f"{end} share alike"] = own.alike / other
            names = ["likeness", "sharp_likeness", "best_likeness", "alike", "contained", "squares"]
            names += ["cohesion", "triangles"] * has_triangles + [
                "parallel"
            ] * self.network.directed
            sums |= {f"{end} {name}": getattr(own, name) for name in names}
        return logs, sums


def _degrees(graph: Graph) -> Singles:
    """A node without an edge is taken to be half way to having one."""
    return np.maximum(np.diff(adjacency(graph).starts), 0.5).astype(np.float32)
