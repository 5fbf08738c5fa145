"""`cluster`: groups that disagree with few scored pairs, and a bound on how few is possible."""

import math
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from geomlens.clustering.components import connected_parts, settle, within_components
from geomlens.clustering.cost import cost_of
from geomlens.clustering.stages import ClusterSearch, HistoryRow
from geomlens.core.arrays import Flags, Indices
from geomlens.core.data import name_index
from geomlens.core.errors import InputError, warned, whole_number
from geomlens.core.options import option
from geomlens.core.result import BULK, Result
from geomlens.core.signed import SignedGraph
from geomlens.core.wording import counted, figure
from geomlens.io import Source
from geomlens.io.output.atomic import Destination
from geomlens.io.output.checkpoint import Checkpoint, fingerprint
from geomlens.io.signed import load_signed
from geomlens.runtime.limits import refuse_unfit
from geomlens.runtime.run import Run

_BYTES_PER_PAIR, _BYTES_PER_NODE = 220, 150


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
    checkpoint: Destination | None = None,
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
        checkpoint: A file to keep the progress in. If it exists, the search goes on from there.

    Examples:
        >>> result = cluster([("a", "b", 3), ("b", "c", 1), ("a", "c", -2)])
        >>> result.labels.to_dict(), result.cost, result.optimal
        ({'a': 0, 'b': 0, 'c': 1}, 1.0, True)
    """
    seed = whole_number("seed", seed, least=0)
    if gamma is not None and not (isinstance(gamma, Real) and 0 < gamma < math.inf):
        raise InputError(f"{option('gamma')} must be a positive number, such as 1, not {gamma!r}.")
    with Run(threads=threads, time_limit=time_limit, progress=progress) as run:
        data = load_signed(signed, missing=missing, threshold=threshold)
        size = _BYTES_PER_PAIR * len(data.scores) + _BYTES_PER_NODE * len(data)
        fix = "Cluster its components one at a time, or leave out the weakest pairs."
        refuse_unfit(size, f"Clustering {counted(len(data.scores), 'pair')}", fix=fix)
        kept = Checkpoint() if checkpoint is None else _open(checkpoint, data, gamma, seed)
        components = connected_parts(data, np.zeros(len(data), np.int32))
        labels, settled, in_time = _settle(data, components, kept, run)
        notes = []
        if not in_time and kept.path:
            # The later stages are about the rest, which a longer run would draw otherwise.
            notes.append(warned("The time ran out before there was any progress to keep."))
            kept = Checkpoint()
        search = None
        if not settled.all():
            rest = within_components(data, components, ~settled)
            search = ClusterSearch(rest, np.random.default_rng(seed), kept, run)
            search.solve(gamma, timed=time_limit is not None and time_limit < math.inf)
            labels[~settled] = search.labels
            if search.out_of_memory:
                notes.append(warned("The memory limit ended the work on the lower bound early."))
    notes = [*data.notes, *kept.notes, *notes]
    return _result(data, _largest_first(connected_parts(data, labels)), search, notes)


def _open(path: Destination, signed: SignedGraph, gamma: float | None, seed: int) -> Checkpoint:
    others = np.array([signed.unlisted, signed.constant])
    data = fingerprint(signed.names, signed.sources, signed.targets, signed.scores, others)
    settings = {"gamma": None if gamma is None else float(gamma), "seed": seed}
    return Checkpoint.open(path, "cluster", data, settings, 4 * len(signed))


def _settle(
    signed: SignedGraph, components: Indices, checkpoint: Checkpoint, run: Run
) -> tuple[Indices, Flags, bool]:
    """As `settle`, and whether the time was enough."""
    if saved := checkpoint.restore("components"):
        return saved["labels"], saved["settled"], True
    with run.share_of_time(0.5):
        labels, settled = settle(signed, components, run)
        if run.expired:
            return labels, settled, False
    checkpoint.keep("components", lambda: {"labels": labels, "settled": settled}, now=True)
    return labels, settled, True


def _largest_first(labels: Indices) -> Indices:
    order = np.argsort(-np.bincount(labels), kind="stable")
    return np.argsort(order).astype(np.int32)[labels]


def _result(
    signed: SignedGraph, labels: Indices, search: ClusterSearch | None, notes: list[str]
) -> Clustering:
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
    history.append(HistoryRow("result", cost, bound))
    return Clustering(
        names=signed.names,
        notes=tuple(notes),
        labels=pd.Series(labels, name_index(signed.names), np.int64, "cluster"),
        cost=cost,
        lower_bound=bound,
        optimal=search is None or search.optimal,
        stopped_by=search.stopped_by if search else None,
        history=pd.DataFrame(history),
    )
