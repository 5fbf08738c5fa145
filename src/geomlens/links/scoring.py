"""Using what the trial has learned: the likeliest links, or the log odds of given pairs."""

import math
from typing import NamedTuple

import numpy as np

from geomlens.core.arrays import Floats, Indices
from geomlens.core.rows import pair_keys
from geomlens.embedding.likelihood.fit import LinkFit, fit_links
from geomlens.embedding.likelihood.held_out import PARTS
from geomlens.embedding.likelihood.start import start_vectors
from geomlens.io.links import Network
from geomlens.links.blend import Blend
from geomlens.links.evidence import Clues, joined
from geomlens.links.search import ScoredPairs, all_pairs, distinct_non_edges, near, well_connected
from geomlens.links.trial import Trial
from geomlens.runtime.run import Run
from geomlens.spaces.spaces import space_name

# Each way to find candidates gives this many, and a few more for each link that is wanted.
_LEAST_CANDIDATES = 100_000
_CANDIDATES_PER_LINK = 3
# Up to this many times as many pairs, all are scored.
_WAYS = 4


class Scorer(NamedTuple):
    """The `clues` of the whole network, and the trial's blend at the level that suits them."""

    clues: Clues
    blend: Blend

    def logits(self, first: Indices, second: Indices, run: Run, *, least: float = np.inf) -> Floats:
        """Those of all non-edges given, or if time runs out of at `least` so many of the first."""
        parts, done = [np.empty(0)], 0
        with run.task("Scoring the pairs") as update:
            for evidence in self.clues.batches(first, second, run):
                parts.append(self.blend.logits(evidence, run))
                done += len(parts[-1])
                update(done / len(first))
                if least <= done < len(first) and run.expired:
                    break
        return np.concatenate(parts)


def make_scorer(network: Network, trial: Trial, rng: np.random.Generator, run: Run) -> Scorer:
    with run.share_of_time(0.5):
        fit = _fit(network, trial, rng, run) if trial.compared else trial.fit
        # The blend suits only a fit that was finished.
        fit = trial.fit if run.stopped_by else fit
    clues, fold = Clues(network, fit, trial.rank, rng, run), trial.folds[0]
    # The hidden edges are back, which raises every score, though the graph is as dense as before.
    sample = np.flatnonzero(~fold.hidden[: len(trial.evidence.ceiling)])
    after = joined(list(clues.batches(fold.first[sample], fold.second[sample], run)))
    before = trial.evidence.take(sample)
    return Scorer(clues, trial.blend.leveled(before, after, fold.weights[sample], run))


def _fit(network: Network, trial: Trial, rng: np.random.Generator, run: Run) -> LinkFit:
    with run.task(f"Embedding in {space_name(trial.space)}") as update:
        start = start_vectors(network.graph, trial.folds[0].start.shape[1], rng, run)
        return fit_links(network.graph, trial.space, start, rng, run, update, right=network.right)


def candidate_count(top: int) -> int:
    """The most pairs that a search for the `top` scores."""
    return _WAYS * (_LEAST_CANDIDATES + _CANDIDATES_PER_LINK * top)


def likeliest(
    scorer: Scorer, top: int, rng: np.random.Generator, run: Run
) -> tuple[ScoredPairs, bool]:
    """The `top` non-edges, the likeliest first, and whether all pairs were candidates."""
    clues, network = scorer.clues, scorer.clues.network
    exhaustive = network.possible_links() - len(network.graph.sources) <= candidate_count(top)
    count = candidate_count(top) // _WAYS
    with run.task("Searching for links"), run.share_of_time(0.5):
        if exhaustive:
            found = [all_pairs(network)]
        else:
            found = well_connected(clues.walked, count, run)
            found.append(near(network, clues.fit, count, rng, run))
    first, second = distinct_non_edges(network, found)
    # The nearest go first, so that a search that is cut short has the best chances.
    order = np.argsort(-clues.fit.logits(first, second), kind="stable")
    logits = scorer.logits(first[order], second[order], run, least=top)
    first, second = first[order[: len(logits)]], second[order[: len(logits)]]
    best = np.lexsort((second, first, -logits))[:top]
    return ScoredPairs(first, second, logits).take(best), exhaustive


def logits_of_links(
    network: Network,
    trial: Trial,
    first: Indices,
    second: Indices,
    rng: np.random.Generator,
    run: Run,
) -> Floats:
    """The log odds of pairs that are links, each judged while it is in a hidden tenth."""
    graph = network.graph
    keys = pair_keys(graph.sources, graph.targets, len(graph))
    by_key = np.argsort(keys)
    edges = by_key[np.searchsorted(keys[by_key], pair_keys(first, second, len(graph)))]
    # The links that are asked about are hidden first, so that few fits are needed.
    urgency = rng.random(len(keys))
    urgency[edges] = urgency[edges] + 1
    part = np.argsort(np.argsort(-urgency)) // math.ceil(len(keys) / PARTS)
    logits = np.empty(len(first))

    def fill(task: tuple[int, np.random.Generator]) -> None:
        seen, own = network.keeping(part != task[0]), part[edges] == task[0]
        clues = Clues(seen, _fit(seen, trial, task[1], run), trial.rank, task[1], run)
        logits[own] = Scorer(clues, trial.blend).logits(first[own], second[own], run)

    run.map(fill, enumerate(rng.spawn(part[edges].max() + 1)))
    return logits
