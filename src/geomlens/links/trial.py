"""The trial on hidden edges: which space ranks them best, and what it adds to the baselines."""

from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from geomlens.core.data import Graph
from geomlens.core.errors import InputError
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


class Trial(NamedTuple):
    """The best `space`, with its `fit` to the first `fold` and the `evidence` there.

    `rankings` are by name, of each space from the best down, the baselines and the blend.
    """

    space: Space
    fit: LinkFit
    fold: Fold
    evidence: Evidence
    blend: Blend
    rankings: dict[str, Ranking]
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
            "No prediction can be tested on this graph: each edge that was hidden left one of its "
            "ends without any, as in a star. Give a graph with more edges."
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

        (_, plain), (_, placed) = run.map(tried, [(DEGREES,), (GEOMETRY, DEGREES)])
        adds = placed.beats(plain)
        uses = (*[GEOMETRY] * adds, ALLOCATION, DEGREES) if blended else (GEOMETRY,)
        blend, together = tried(uses)
    rankings = {space_name(spaces[at]): ranked[at] for at in order}
    rankings[ALLOCATION] = rank(folds, [each.allocation for each in evidence])
    # Rounding must not break the ties of equal products.
    rankings[DEGREES] = rank(folds, [np.round(e.smaller + e.larger, 9) for e in evidence])
    rankings |= {BLEND: together} if blended else {}
    return Trial(spaces[order[0]], best[0], folds[0], evidence[0], blend, rankings, adds)
