"""`cluster`: groups that disagree with few scored pairs, and a bound on how few is possible."""

import math
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from geomlens.clustering.components import connected_parts, settle, within_components
from geomlens.clustering.cost import cost_of
from geomlens.clustering.search import Search, Step
from geomlens.core.arrays import Indices
from geomlens.core.data import counted, name_index
from geomlens.core.errors import InputError, whole_number
from geomlens.core.result import BULK, Result, figure
from geomlens.core.run import Run
from geomlens.core.signed import SignedGraph
from geomlens.io import Source
from geomlens.io.signed import load_signed


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Clustering(Result):
    """Each node's cluster in `labels`, numbered from 0 with the largest first.

    `cost` is the weight of the pairs that the labels get wrong. No clustering costs less than
    `lower_bound`, and `optimal` says whether the two meet, to a millionth. `history` has a row for
    each gain of the search and each round of the relaxation, and a last one for the result.
    """

    labels: "pd.Series[int]" = field(metadata=BULK)
    cost: float
    lower_bound: float
    optimal: bool
    history: pd.DataFrame

    def to_dict(self) -> dict[str, Any]:
        return {**super().to_dict(), "nodes": len(self.labels), "clusters": self.labels.nunique()}

    def __str__(self) -> str:
        sizes = np.bincount(self.labels)
        found = (
            f"{counted(len(self.labels), 'node')} in {counted(len(sizes), 'cluster')}, with "
            f"{sizes[0]:,} in the largest and {np.count_nonzero(sizes == 1):,} alone."
        )
        if self.cost == 0:
            return f"{found}\nEvery pair is on the side that its score favors, which is optimal."
        wrong = f"The pairs on the wrong side weigh {figure(self.cost)}"
        if self.optimal:
            return f"{found}\n{wrong}, which is optimal: no clustering does better."
        # Rounded up, so that the claim stays true.
        saving = math.ceil(1e4 * (1 - self.lower_bound / self.cost)) / 100
        return (
            f"{found}\n{wrong}. No clustering gets below {figure(self.lower_bound)}, so none "
            f"saves more than {saving:g}%."
        )


def cluster(
    signed: Source | SignedGraph,
    *,
    missing: str | float | None = None,
    threshold: float | None = None,
    gamma: float | None = None,
    seed: int = 0,
    time_limit: float | None = None,
    threads: int | None = None,
    progress: bool = False,
) -> Clustering:
    """Cluster so that the pairs on the wrong side weigh least (correlation clustering).

    A positive pair costs its score if it is split, and a negative one its size if it is joined.
    The number of clusters follows from the scores. Small components are solved exactly. The rest
    get a local search, and a lower bound from the metric relaxation.

    Args:
        signed: Pairs with scores, or a matrix of them, in any form that `read` takes; or the
            result of `jaccard_signs`. Repeated and reversed pairs are summed. Two columns titled
            positive and negative, or w+ and w-, are separate weights for and against.
        missing: What a pair that is not listed means: "unknown" (it costs nothing, the default),
            "negative" (it is unlike, with the median weight of the listed pairs), or the negative
            score that it gets. A `SignedGraph` brings its own default.
        threshold: Declares the values to be probabilities of a match. A probability q scores
            logit(q) - logit(threshold).
        gamma: Regularizes the relaxation by a quadratic term over `gamma`, which is faster to
            solve and gives a weaker bound. The default is the plain linear program.
        seed: For the search's random choices.
        time_limit: Seconds to keep searching, unless the clusters are proved optimal sooner.
            Without a finite one, the work done depends on the size of the input.
        threads: The default is every core. The result does not depend on it.
        progress: Whether to show progress on standard error.

    Examples:
        >>> result = cluster([("a", "b", 3), ("b", "c", 1), ("a", "c", -2)])
        >>> result.labels.to_dict(), result.cost, result.optimal
        ({'a': 0, 'b': 0, 'c': 1}, 1.0, True)
    """
    rng = np.random.default_rng(whole_number("seed", seed, least=0))
    if gamma is not None and not (isinstance(gamma, Real) and 0 < gamma < math.inf):
        raise InputError(f"--gamma must be a positive number, such as 1, not {gamma!r}.")
    with Run(threads=threads, time_limit=time_limit, progress=progress) as run:
        data = load_signed(signed, missing=missing, threshold=threshold)
        components = connected_parts(data, np.zeros(len(data), np.int32))
        with run.share_of_time(0.5):
            labels, settled = settle(data, components, run)
        search = None
        if not settled.all():
            search = Search(within_components(data, components, ~settled), rng, run)
            search.solve(gamma, timed=time_limit is not None and time_limit < math.inf)
            labels[~settled] = search.labels
    return _result(data, _largest_first(connected_parts(data, labels)), search)


def _largest_first(labels: Indices) -> Indices:
    order = np.argsort(-np.bincount(labels), kind="stable")
    return np.argsort(order).astype(np.int32)[labels]


def _result(signed: SignedGraph, labels: Indices, search: Search | None) -> Clustering:
    cost = bound = cost_of(signed, labels)
    history = []
    if search:
        # The search saw neither the settled components nor the constant.
        rest = max(cost - search.cost, 0.0)
        history = [
            step._replace(cost=step.cost + rest, lower_bound=step.lower_bound + rest)
            for step in search.history
        ]
        bound = min(rest + search.lower_bound, cost)
    history.append(Step("result", cost, bound))
    return Clustering(
        names=signed.names,
        notes=signed.notes,
        labels=pd.Series(labels, name_index(signed.names), np.int64, "cluster"),
        cost=cost,
        lower_bound=bound,
        optimal=search is None or search.optimal,
        history=pd.DataFrame(history),
    )
