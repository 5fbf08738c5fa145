"""The trial on hidden edges: which space ranks them best, and what it adds to the baselines."""

from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from geomlens.core.data import Graph
from geomlens.core.errors import InputError, warned
from geomlens.core.wording import counted
from geomlens.embedding.likelihood.fit import LinkFit
from geomlens.embedding.likelihood.held_out import (
    Fold,
    Ranking,
    best_first,
    fit_folds,
    make_folds,
    rank,
    rank_fits,
)
from geomlens.links.blend import ALLOCATION, DEGREES, GEOMETRY, Blend, Clues, Evidence, fit_blend
from geomlens.runtime.run import Run
from geomlens.spaces.spaces import Space, space_name

BLEND = "blend"
#: With fewer hidden edges than this, little can be concluded.
FEW_HIDDEN = 50
_TELLTALE_AUC, _MANY_BRIDGES, _MANY_UNSCORED = 0.35, 0.25, 0.1


class Trial(NamedTuple):
    """The best `space`, with its `fit` to the first `fold` and the `evidence` there.

    `rankings` are by name, of each space from the best down, the baselines and the blend. The
    probabilities follow the one named `method`.
    """

    space: Space
    fit: LinkFit
    fold: Fold
    evidence: Evidence
    blend: Blend
    rankings: dict[str, Ranking]
    method: str
    beats_baselines: bool
    adds_to_degrees: bool

    def table(self) -> pd.DataFrame:
        rows = [(each.auc, each.average_precision) for each in self.rankings.values()]
        index = pd.Index(list(self.rankings), name="method")
        return pd.DataFrame(rows, index, ["auc", "average_precision"])


def run_trial(
    graph: Graph, spaces: list[Space], rng: np.random.Generator, run: Run, *, blended: bool
) -> Trial:
    folds = make_folds(graph, spaces, rng, run)
    if not folds:
        raise InputError(
            "No prediction can be tested on this graph. That takes a pair that is no edge, and an "
            "edge whose ends both have another, which a star or a clique lacks."
        )
    fits = fit_folds(folds, spaces, rng, run)

    with run.task("Blending the scores"):
        ranked = run.map(partial(rank_fits, folds), fits)
        order = best_first(ranked)
        best = fits[order[0]]
        evidence = [
            Clues(f.seen, fit).on(f.first, f.second) for f, fit in zip(folds, best, strict=True)
        ]

        def tried(uses: tuple[str, ...]) -> tuple[Blend, Ranking]:
            blend, scores = fit_blend(folds, evidence, uses)
            return blend, rank(folds, scores)

        name = space_name(spaces[order[0]])
        rankings = {space_name(spaces[at]): ranked[at] for at in order}
        rankings[ALLOCATION] = rank(folds, [each.allocation for each in evidence])
        # Rounding must not break the ties of equal products.
        rankings[DEGREES] = rank(folds, [np.round(e.smaller + e.larger, 9) for e in evidence])
        (_, plain), (_, placed) = run.map(tried, [(DEGREES,), (GEOMETRY, DEGREES)])
        own = rankings[name]
        beats = own.beats_chance() and all(own.beats(rankings[b]) for b in (ALLOCATION, DEGREES))
        adds = beats or (own.beats_chance() and placed.beats(plain))
        method = name
        if blended:
            blend, rankings[BLEND] = tried((*[GEOMETRY] * adds, ALLOCATION, DEGREES))
            # With few hidden edges, a regression can do worse than one of its inputs.
            better = [each for each in (name, ALLOCATION) if rankings[each].beats(rankings[BLEND])]
            better = [each for each in better if each == ALLOCATION or adds]
            method = max(better, key=lambda each: rankings[each].auc, default=BLEND)
        if method != BLEND:
            blend = tried((GEOMETRY if method == name else ALLOCATION,))[0]
    first = spaces[order[0]], best[0], folds[0], evidence[0]
    return Trial(*first, blend, rankings, method, beats, adds)


def trial_notes(trial: Trial) -> list[str]:
    """Warnings on what the figures of the trial do not show."""
    used, notes = trial.rankings[trial.method], []
    if (hidden := len(used.placements)) < FEW_HIDDEN:
        notes.append(
            f"Only {counted(hidden, 'hidden edge')} could be scored, so every figure is rough."
        )
    elif not used.beats_chance():
        notes.append(
            "No method ranks the hidden edges better than chance, so the order means nothing."
        )
    if trial.rankings[DEGREES].auc < _TELLTALE_AUC and DEGREES in trial.blend.uses:
        notes.append(
            "The degrees are so even that a hidden edge shows by the low degrees of its ends. The "
            "blend's figures hold only if the edges that you miss have left such a trace too."
        )
    if (bridges := trial.evidence.apart[trial.fold.hidden].mean()) > _MANY_BRIDGES:
        notes.append(
            f"The graph is close to a tree: {bridges:.0%} of the hidden edges were all that joined "
            "two parts of it. The figures may not hold for edges that close a cycle."
        )
    notes = list(map(warned, notes))
    if trial.fold.unscored > _MANY_UNSCORED:
        notes.append(
            f"The figures leave out the {trial.fold.unscored:.0%} of the hidden edges that were a "
            "node's last, since nothing is then known of that node."
        )
    return notes
