"""Comparing spaces by how they rank edges that were hidden from the fit."""

import math
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from geomlens.core.arrays import Flags, Floats, Indices
from geomlens.core.data import Graph
from geomlens.embedding.likelihood.fit import LinkFit, fit_links, likelihood_bytes, start_columns
from geomlens.embedding.likelihood.non_edges import linked_places, sample_non_edges
from geomlens.embedding.likelihood.start import start_vectors
from geomlens.fitting.losses.partners import spatial_order
from geomlens.io.links import Network
from geomlens.runtime.run import Run
from geomlens.spaces.layouts import directions
from geomlens.spaces.spaces import Space

#: A fold hides every tenth edge of a random order.
PARTS = 10
# A small graph hides further tenths in turn, until this many edges were hidden.
_ENOUGH_HIDDEN, _MOST_FOLDS = 600, 5
_NON_EDGES_PER_HIDDEN = 15
_LEAST_NON_EDGES = 20_000
_MOST_NON_EDGES = 500_000
_MOST_SCORED = 50_000
#: A difference counts once it is this many standard errors.
CLEAR = 2.5


class Fold(NamedTuple):
    """The network that the fits have `seen`, and pairs to score: `hidden` edges, and non-edges.

    The weights of the pairs add up to about the numbers of both kinds in the whole graph. The share
    `unscored` of the hidden edges is not among them.
    """

    seen: Network
    start: Floats
    first: Indices
    second: Indices
    hidden: Flags
    weights: Floats
    unscored: float


class Ranking(NamedTuple):
    """How scores rank the hidden edges: for each, the share of non-edges below it, and the
    precision down to it."""

    placements: Floats
    precisions: Floats

    @property
    def auc(self) -> float:
        return float(self.placements.mean())

    @property
    def average_precision(self) -> float:
        return float(self.precisions.mean())

    def beats(self, other: "Ranking") -> bool:
        """Whether the AUC is clearly higher than another's on the same pairs."""
        return are_clear(self.placements - other.placements)

    def beats_chance(self) -> bool:
        return self.beats(self._replace(placements=np.full(len(self.placements), 0.5)))


def are_clear(gains: Floats) -> bool:
    """Whether the mean of these gains, one for each hidden edge, is clearly above zero."""
    return len(gains) > 1 and bool(gains.mean() > CLEAR * gains.std(ddof=1) / len(gains) ** 0.5)


def make_folds(
    network: Network, spaces: list[Space], count: int, rng: np.random.Generator, run: Run
) -> list[Fold]:
    """Those of `count` folds that have something to rank.

    A node that lost all its edges must have a hidden one, so its pairs are not scored.
    """
    part = rng.permutation(len(network.graph.sources)) % PARTS

    def fold(task: tuple[int, np.random.Generator]) -> Fold | None:
        if task[0] >= fold_count(network.graph) and run.expired:
            return None
        return _fold(network, part == task[0], start_columns(spaces), task[1], run)

    folds = run.each("Hiding edges", fold, enumerate(rng.spawn(count)))
    return [each for each in folds if each is not None]


def fold_count(graph: Graph) -> int:
    """How many folds it takes to compare spaces."""
    edges = len(graph.sources)
    # In a tiny graph, the few edges that can be scored may all be in later tenths.
    most = PARTS if edges < 10 * PARTS else _MOST_FOLDS
    return min(math.ceil(_ENOUGH_HIDDEN * PARTS / edges), most, edges)


def non_edge_count(hidden: int) -> int:
    return min(max(_NON_EDGES_PER_HIDDEN * hidden, _LEAST_NON_EDGES), _MOST_NON_EDGES)


def _fold(
    network: Network, hidden: Flags, columns: int, rng: np.random.Generator, run: Run
) -> Fold | None:
    graph, seen = network.graph, network.keeping(~hidden)
    linked = linked_places(seen.graph, network)
    scored = np.flatnonzero(hidden & linked[graph.sources] & linked[graph.targets])
    if not len(scored):
        return None
    weight, scored = max(len(scored) / _MOST_SCORED, 1.0), rng.permutation(scored)[:_MOST_SCORED]
    start = start_vectors(seen.graph, columns, rng, run)
    order = spatial_order(directions(start).astype(np.float32), rng)
    others = sample_non_edges(seen.graph, network, order, non_edge_count(len(scored)), rng)
    if not len(others.first):
        return None
    return Fold(
        seen,
        start,
        np.append(graph.sources[scored], others.first),
        np.append(graph.targets[scored], others.second),
        np.arange(len(scored) + len(others.first)) < len(scored),
        np.append(np.full(len(scored), weight), others.weights),
        1 - weight * len(scored) / int(hidden.sum()),
    )


def fit_folds(
    folds: list[Fold],
    spaces: list[Space],
    rng: np.random.Generator,
    run: Run,
    *,
    timely: bool = False,
) -> list[list[LinkFit]]:
    """For each space, its fit to each fold. If `timely`, only the first spaces that have time."""
    tasks = [(space, fold) for space in spaces for fold in folds]
    shares, streams = np.zeros(len(tasks)), rng.spawn(len(tasks))

    def fit(number: int) -> LinkFit | None:
        def report(share: float) -> None:
            shares[number] = share
            update(float(shares.mean()))

        if timely and run.overdue:
            return None
        space, fold = tasks[number]
        graph, right = fold.seen.graph, fold.seen.right
        return fit_links(graph, space, fold.start, streams[number], run, report, right=right)

    with run.task("Comparing spaces on hidden edges") as update:
        found = run.map(fit, range(len(tasks)))
    fits = list(filter(None, takewhile(bool, found)))
    return [fits[at - len(folds) : at] for at in range(len(folds), len(fits) + 1, len(folds))]


def rank(folds: list[Fold], scores: list[Floats]) -> Ranking:
    """Rank each fold's pairs by its scores. A tie counts half for the AUC."""
    placements, precisions = [], []
    for fold, own in zip(folds, scores, strict=True):
        found, order = own[fold.hidden], np.argsort(own[~fold.hidden])
        others = own[~fold.hidden][order]
        sums = np.append(0, np.cumsum(fold.weights[~fold.hidden][order]))
        below = sums[np.searchsorted(others, found, side="left")]
        level = sums[np.searchsorted(others, found, side="right")]
        hits = (len(found) - np.searchsorted(np.sort(found), found)) * fold.weights[fold.hidden][0]
        placements.append((below + level) / (2 * sums[-1]))
        precisions.append(hits / (hits + sums[-1] - below))
    return Ranking(np.concatenate(placements), np.concatenate(precisions))


def rank_fits(folds: list[Fold], fits: list[LinkFit]) -> Ranking:
    return rank(folds, [fit.logits(f.first, f.second) for f, fit in zip(folds, fits, strict=True)])


def best_first(rankings: list[Ranking]) -> list[int]:
    """The places of the rankings by falling AUC."""
    return sorted(range(len(rankings)), key=lambda at: -rankings[at].auc)


def trial_bytes(graph: Graph, spaces: list[Space], folds: int, threads: int) -> float:
    """The memory of the folds and of their fits."""
    edges = len(graph.sources)
    pairs = min(non_edge_count(edges // PARTS), len(graph) ** 2 // 2)
    kept = 70 * edges + 8 * len(graph) * start_columns(spaces) * (len(spaces) + 1)
    fitting = min(threads, folds * len(spaces)) * max(
        likelihood_bytes(graph, each) for each in spaces
    )
    return folds * kept + fitting + 100 * folds * pairs
