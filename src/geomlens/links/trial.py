"""The trial on hidden edges: which space ranks them best, and what it adds to the baselines."""

from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from geomlens.core.arrays import Floats
from geomlens.core.errors import InputError, warned
from geomlens.core.wording import counted
from geomlens.embedding.likelihood.fit import LinkFit
from geomlens.embedding.likelihood.held_out import (
    CLEAR,
    Fold,
    Ranking,
    are_clear,
    best_first,
    fit_folds,
    fold_count,
    make_folds,
    rank,
    rank_fits,
)
from geomlens.io.links import Network
from geomlens.links.blend import Blend, learn
from geomlens.links.evidence import (
    BASELINES,
    DEGREES,
    GEOMETRY,
    OF_DEGREES,
    OF_GEOMETRY,
    Evidence,
)
from geomlens.links.examples import by_fold, gather, learning_folds, tested
from geomlens.links.hits import FIRST, precision_at_top
from geomlens.links.hurry import affordable_rank
from geomlens.paths.graphs import component_labels
from geomlens.runtime.run import Run
from geomlens.spaces.spaces import Space, space_name

BLEND = "blend"
WITHOUT_GEOMETRY = "blend without geometry"
PRECISION = f"precision_at_{FIRST}"
#: With fewer hidden edges than this, little can be concluded.
FEW_HIDDEN = 50
_KEPT_PAIRS = 2**15
_TELLTALE_AUC = 0.35
_MANY_BRIDGES = 0.25
_MANY_UNSCORED = 0.1


class Trial(NamedTuple):
    """The best `space`, with its `fit` to the first of the `folds`, and `evidence` on some pairs.

    `rankings` and the `table` are by name, of each space from the best down, the baselines and the
    blends. The probabilities follow the one named `method`, which gave the folds these `scores`.
    """

    space: Space
    #: Whether every space had its full fit.
    compared: bool
    fit: LinkFit
    #: That of the decompositions, which the blend is made for.
    rank: int
    folds: list[Fold]
    evidence: Evidence
    blend: Blend
    scores: list[Floats]
    rankings: dict[str, Ranking]
    table: pd.DataFrame
    method: str
    uses: tuple[str, ...]
    beats_baselines: bool
    adds_to_degrees: bool
    adds_to_baselines: bool | None
    beats_chance: bool


def run_trial(
    network: Network, spaces: list[Space], rng: np.random.Generator, run: Run, *, blended: bool
) -> Trial:
    with run.share_of_time(0.5):
        low_rank = affordable_rank(network, run)
    with run.share_of_time(0.5):
        folds = make_folds(network, spaces, learning_folds(network), rng, run)
        if not folds:
            raise InputError(
                "No prediction can be tested on this graph. That takes a pair that is no edge, and "
                "an edge whose ends both have another, which a star or a clique lacks."
            )
        # Every row of the table is measured on these first folds.
        shown = min(fold_count(network.graph), len(folds))
        fits = fit_folds(folds[:shown], spaces, rng, run, timely=True)
        fits = fits or fit_folds(folds[:shown], spaces[:1], rng, run)
        compared = run.stopped_by is None
    order = best_first(run.map(partial(rank_fits, folds[:shown]), fits))
    space, name = spaces[order[0]], space_name(spaces[order[0]])
    with run.share_of_time(0.6):
        folds, examples = gather(network, folds, space, fits[order[0]], low_rank, rng, run)
    scores = {
        space_name(spaces[at]): [
            fit.logits(fold.first, fold.second) for fold, fit in zip(folds, fits[at], strict=False)
        ]
        for at in order
    }
    evidence = examples.evidence
    baselines = [each for each in BASELINES if each in evidence.names]
    scores |= {each: by_fold(folds, evidence.score(each)) for each in baselines}
    test = partial(tested, folds, examples, rng=rng, run=run)

    def ranked(own: list[Floats]) -> Ranking:
        return rank(folds[:shown], own[:shown])

    with run.task("Learning from the hidden edges"):
        rankings = dict(zip(scores, run.map(ranked, scores.values()), strict=True))
        own = rankings[name]
        plain, placed = ranked(test(OF_DEGREES)), ranked(test([*OF_DEGREES, GEOMETRY]))
        beats = own.beats_chance() and all(own.beats(rankings[each]) for each in baselines)
        adds = beats or (own.beats_chance() and placed.beats(plain))
        best = max(baselines, key=lambda each: rankings[each].average_precision)
        method, names, gains = name, [GEOMETRY], None
        if blended:
            others = [each for each in evidence.names if each not in OF_GEOMETRY]
            names = list(evidence.names) if adds else others
            scores[WITHOUT_GEOMETRY] = test(others, best)
            scores[BLEND] = test(names, best) if adds else scores[WITHOUT_GEOMETRY]
            without = rankings[WITHOUT_GEOMETRY] = ranked(scores[WITHOUT_GEOMETRY])
            whole = rankings[BLEND] = ranked(scores[BLEND])
            gains = whole.beats(without) or are_clear(whole.precisions - without.precisions)
            # With few hidden edges, a blend can do worse than one of its inputs.
            better = [each for each in [name] * adds + baselines if rankings[each].beats(whole)]
            method = max(better, key=lambda each: rankings[each].auc, default=BLEND)
        # A blend can learn a little of a small graph by heart, and a plain score cannot.
        departs = [_departure(rankings[each], network) for each in (name, *baselines)]
        informed = max(map(abs, departs)) > CLEAR and _departure(rankings[method], network) > CLEAR
        if blended and not informed and len(own.placements) >= FEW_HIDDEN:
            method = DEGREES
        uses = (*[GEOMETRY] * adds, *baselines)
        if method != BLEND:
            uses = (GEOMETRY if method == name else method,)
            names = list(uses)
        blend = learn(examples.only(names), best if method == BLEND else None, rng, run)
    figures = [
        (each.auc, each.average_precision, precision_at_top(folds[:shown], scores[key][:shown]))
        for key, each in rankings.items()
    ]
    index = pd.Index(list(rankings), name="method")
    return Trial(
        space=space,
        compared=compared,
        fit=fits[order[0]][0],
        rank=low_rank,
        folds=folds,
        evidence=evidence.take(np.arange(min(len(folds[0].hidden), _KEPT_PAIRS))),
        blend=blend,
        scores=scores[method],
        rankings=rankings,
        table=pd.DataFrame(figures, index, ["auc", "average_precision", PRECISION]),
        method=method,
        uses=uses,
        beats_baselines=beats,
        adds_to_degrees=adds,
        adds_to_baselines=gains,
        beats_chance=informed,
    )


def _departure(ranking: Ranking, network: Network) -> float:
    """By how many standard errors the AUC is above a half.

    A chance excess of cycles raises the score of each of their edges, of which a cycle has up to
    four, so the hidden edges are not independent once they are a large share of all.
    """
    count = len(ranking.placements)
    dependence = 1 + 3 * count / len(network.graph.sources)
    variance = max(ranking.placements.var(), 1 / (12 * count)) * dependence / count
    return float((ranking.auc - 0.5) / np.sqrt(variance))


def trial_notes(trial: Trial) -> list[str]:
    """Warnings on what the figures of the trial do not show."""
    used, fold, notes = trial.rankings[trial.method], trial.folds[0], []
    if (hidden := len(used.placements)) < FEW_HIDDEN:
        notes.append(
            f"Only {counted(hidden, 'hidden edge')} could be scored, so every figure is rough."
        )
    elif not trial.beats_chance:
        notes.append(
            "No method ranks the hidden edges better than chance, so the order means nothing."
        )
    if trial.rankings[DEGREES].auc < _TELLTALE_AUC and trial.method == BLEND:
        notes.append(
            "The degrees are so even that a hidden edge shows by the low degrees of its ends. The "
            "blend's figures hold only if the edges that you miss have left such a trace too."
        )
    components = component_labels(fold.seen.undirected().graph)
    ends = (components[fold.seen.nodes(end[fold.hidden])] for end in (fold.first, fold.second))
    if (bridges := np.not_equal(*ends).mean()) > _MANY_BRIDGES:
        notes.append(
            f"The graph is close to a tree: {bridges:.0%} of the hidden edges were all that joined "
            "two parts of it. The figures may not hold for edges that close a cycle."
        )
    notes = list(map(warned, notes))
    if fold.unscored > _MANY_UNSCORED:
        notes.append(
            f"The figures leave out the {fold.unscored:.0%} of the hidden edges that were a "
            "node's last, since nothing is then known of that node."
        )
    return notes
