"""The pairs that the blend learns from, and its test on pairs that it has not seen."""

import math
from collections.abc import Collection

import numpy as np

from geomlens.core.arrays import Floats
from geomlens.core.rows import pair_keys
from geomlens.embedding.likelihood.fit import LinkFit, fit_links
from geomlens.embedding.likelihood.held_out import (
    PARTS,
    Fold,
)
from geomlens.embedding.likelihood.non_edges import linked_places
from geomlens.io.links import Network
from geomlens.links.blend import Examples, learn
from geomlens.links.evidence import (
    Clues,
    Evidence,
    joined,
)
from geomlens.links.search import distinct_non_edges, well_connected
from geomlens.runtime.run import Run
from geomlens.spaces.spaces import Space

# The blend learns from further tenths, until this many edges were hidden.
_ENOUGH_EXAMPLES = 6000
#: Each kind of path adds at least this many of its best pairs to a fold's non-edges.
LEAST_HARD = 2000


def learning_folds(network: Network) -> int:
    edges = len(network.graph.sources)
    return min(math.ceil(_ENOUGH_EXAMPLES * PARTS / edges), PARTS, edges)


def gather(
    network: Network,
    folds: list[Fold],
    space: Space,
    fits: list[LinkFit],
    rank: int,
    rng: np.random.Generator,
    run: Run,
) -> tuple[list[Fold], Examples]:
    """The folds with their hard non-edges, and the evidence on them, as far as time allows."""
    streams = rng.spawn(len(folds))

    def gathered(at: int) -> tuple[Fold, Evidence] | None:
        fold, own = folds[at], streams[at]
        seen = fold.seen
        if at < len(fits):
            fit = fits[at]
        else:
            fit = fit_links(seen.graph, space, fold.start, own, run, right=seen.right)
            if run.expired:
                return None
        clues = Clues(seen, fit, rank, own, run)
        fold, parts = _with_hard_non_edges(fold, network, clues.walked, own, run), []
        for part in clues.batches(fold.first, fold.second, run):
            parts.append(part)
            if run.expired:
                break
        evidence = joined(parts)
        kept = slice(len(evidence.ceiling))
        return fold._replace(
            first=fold.first[kept],
            second=fold.second[kept],
            hidden=fold.hidden[kept],
            weights=fold.weights[kept] * len(fold.hidden) / kept.stop,
        ), evidence

    done = [each for each in run.each("Scoring hidden edges", gathered, range(len(folds))) if each]
    folds = [fold for fold, _ in done]
    hidden = np.concatenate([fold.hidden for fold in folds])
    weights = np.concatenate([fold.weights for fold in folds])
    return folds, Examples(joined([evidence for _, evidence in done]), hidden, weights)


def _with_hard_non_edges(
    fold: Fold, whole: Network, walked: Network, rng: np.random.Generator, run: Run
) -> Fold:
    """The fold in a random order, with the best connected non-edges each standing for itself."""
    count = max(LEAST_HARD, 2 * int(fold.hidden.sum()))
    first, second = distinct_non_edges(whole, well_connected(walked, count, run))
    linked, size = linked_places(fold.seen.graph, whole), len(whole.graph)
    first, second = (end[linked[first] & linked[second]] for end in (first, second))
    kept = ~np.isin(pair_keys(fold.first, fold.second, size), pair_keys(first, second, size))
    # A hidden edge stays in front, so that any first part of the fold can be ranked.
    order = np.append(0, 1 + rng.permutation(int(kept.sum()) + len(first) - 1))
    return fold._replace(
        first=np.append(fold.first[kept], first)[order],
        second=np.append(fold.second[kept], second)[order],
        hidden=np.append(fold.hidden[kept], np.zeros(len(first), np.bool_))[order],
        weights=np.append(fold.weights[kept], np.ones(len(first)))[order],
    )


def by_fold(folds: list[Fold], scores: Floats) -> list[Floats]:
    return np.split(scores, np.cumsum([len(fold.hidden) for fold in folds])[:-1])


def tested(
    folds: list[Fold],
    examples: Examples,
    names: Collection[str],
    baseline: str | None = None,
    *,
    rng: np.random.Generator,
    run: Run,
) -> list[Floats]:
    """Each fold's scores, from blends that were fitted to the other half of the pairs.

    The pairs are parted by their first end. A blend that knew the node from another fold could
    tell by its degree when it has lost an edge.
    """
    first = np.concatenate([fold.first for fold in folds])
    edges = np.bincount(first, examples.hidden)
    half = (np.argsort(np.argsort(edges, kind="stable")) % 2 == 0)[first]
    halves = [examples.take(each).only(names) for each in (half, ~half)]
    streams = rng.spawn(2)

    def scored(own: int) -> Floats:
        blend = learn(halves[1 - own], baseline, streams[own], run)
        return blend.logits(halves[own].evidence, run)

    scores = np.empty(len(first))
    scores[half], scores[~half] = run.map(scored, range(2))
    return by_fold(folds, scores)
