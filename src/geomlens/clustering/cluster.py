"""`cluster`: groups that disagree with few scored pairs, and a bound on how few is possible."""

import math
import os
from collections.abc import Hashable, Iterable, Mapping
from numbers import Real
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from geomlens.clustering import review
from geomlens.clustering.constraints import Constraints, constrained
from geomlens.clustering.cost import TOLERANCE, cost_of, plain_costs
from geomlens.clustering.given_pairs import lists_no_pairs, numbered_pairs
from geomlens.clustering.incumbent import HistoryRow, Incumbent
from geomlens.clustering.instance import Instance, unconstrained, within_components
from geomlens.clustering.result import Clustering
from geomlens.clustering.settling import connected_parts, renumbered, settle
from geomlens.clustering.stages import Stages, dense_components
from geomlens.clustering.ties import tied_nodes
from geomlens.core.arrays import Flags, Floats, Indices
from geomlens.core.data import name_index
from geomlens.core.errors import InputError, warned
from geomlens.core.options import called_as_read, option
from geomlens.core.seeds import Seed, whole_seed
from geomlens.core.signed import SignedGraph
from geomlens.core.stops import Stop
from geomlens.core.wording import counted
from geomlens.io import Source
from geomlens.io.formats.registry import FormatName
from geomlens.io.output.atomic import Destination
from geomlens.io.output.checkpoint import Checkpoint, fingerprint
from geomlens.io.records import with_records
from geomlens.io.signed import load_signed
from geomlens.runtime.limits import refuse_unfit
from geomlens.runtime.run import Run

_BYTES_PER_PAIR, _BYTES_PER_NODE = 220, 150
_BYTES_PER_CONSTRAINED_PAIR, _BYTES_PER_TAG = 200, 300
# The last step, the margins and the disagreements are finished whatever the time is.
_CLOSING_SECONDS_PER_PAIR = 4e-7
_NO_PAIRS = SignedGraph(
    names=(), sources=np.empty(0, np.int32), targets=np.empty(0, np.int32), scores=np.empty(0)
)


def cluster(
    signed: "Source | SignedGraph | pd.Series[Any]",
    *,
    missing: Literal["unknown", "negative"] | float | None = None,
    threshold: float | None = None,
    records: str | os.PathLike[str] | pd.DataFrame | Iterable[Hashable] | None = None,
    together: Source | Iterable[tuple[Hashable, Hashable]] | None = None,
    apart: Source | Iterable[tuple[Hashable, Hashable]] | None = None,
    one_per: "Mapping[Any, Any] | pd.Series[Any] | str | None" = None,
    gamma: float | None = None,
    seed: Seed = 0,
    time_limit: float | None = None,
    threads: int | None = None,
    progress: bool = False,
    checkpoint: Destination | None = None,
    source_column: Hashable = None,
    target_column: Hashable = None,
    value_column: Hashable = None,
    bipartite: bool | None = None,
    header: bool | None = None,
    format: FormatName | None = None,
    encoding: str | None = "utf-8",
    key: str | None = None,
) -> Clustering:
    """Cluster so that the pairs on the wrong side weigh least (correlation clustering).

    A positive pair costs its score if it is split, and a negative one its size if it is joined.
    The number of clusters follows from the scores, and positive or `together` pairs connect each.

    Parameters
    ----------
    signed
        Pairs with scores, or a matrix of them, in any form that `read` takes; a Series indexed by
        pairs; or the result of `jaccard_signs`. Repeated and reversed pairs are summed. Two columns
        titled positive and negative, or w+ and w-, are separate weights for and against.
    missing
        What a pair that is not listed means: "unknown" (it costs nothing, the default), "negative"
        (it is unlike, with the median weight of the listed pairs), or the negative score that it
        gets. A `SignedGraph` brings its own default.
    threshold
        Declares the values to be probabilities of a match. A probability q scores
        logit(q) - logit(threshold).
    records
        Every record, with or without pairs: a list of names, or a DataFrame or file with a column
        or index of them. The result has their order.
    together, apart
        Pairs of records that must share a cluster, and pairs that must not: a list of pairs, a
        table of two columns, a graph or a file.
    one_per
        Groups of which no cluster may hold two records, such as the shops that each list a product
        once: a mapping from record to group, or the title of a column of `records`.
    gamma
        Regularizes the metric relaxation by a quadratic term over `gamma`, which is faster to solve
        and gives a weaker bound. The default is the plain linear program.
    seed
        For the search's random choices.
    time_limit
        Seconds to keep working, unless the clusters are proved optimal sooner. Without a finite
        one, the work done depends on the size of the input.
    threads
        The default is every core. The result does not depend on it.
    progress
        Whether to show progress on standard error.
    checkpoint
        A file to keep the progress in. If it exists, the work goes on from there.
    source_column, target_column, value_column, bipartite, header, format, key
        As for `read`. They apply to `signed`.
    encoding
        The encoding of all files that are given.

    Returns
    -------
    Clustering
        The labels, their cost, a lower bound on any clustering's cost, and what to review.

    Raises
    ------
    InputError
        If the constraints contradict each other. The message shows the chain of pairs.

    References
    ----------
    Bansal, Blum and Chawla, "Correlation Clustering", Machine Learning 56 (2004).

    Grötschel and Wakabayashi, "Facets of the Clique Partitioning Polytope", Mathematical
    Programming 47 (1990).

    Examples
    --------
    >>> result = cluster([("a", "b", 3), ("b", "c", 1), ("a", "c", -2)])
    >>> result.labels.to_dict(), result.cost, result.optimal
    ({'a': 0, 'b': 0, 'c': 1}, 1.0, True)
    """
    seed = whole_seed(seed)
    if gamma is not None and not (isinstance(gamma, Real) and 0 < gamma < math.inf):
        raise InputError(f"{option('gamma')} must be a positive number, such as 1, not {gamma!r}.")
    with Run(threads=threads, time_limit=time_limit, progress=progress) as run:
        with called_as_read():
            if records is not None and lists_no_pairs(signed, encoding):
                data = _NO_PAIRS
            else:
                data = load_signed(
                    signed,
                    missing=missing,
                    threshold=threshold,
                    constrained=one_per is not None or not lists_no_pairs(apart, encoding),
                    source_column=source_column,
                    target_column=target_column,
                    value_column=value_column,
                    bipartite=bipartite,
                    header=header,
                    format=format,
                    encoding=encoding,
                    key=key,
                )
            data, groups, group_names = with_records(data, records, one_per, encoding)
        notes: list[str] = []
        constraints = Constraints(
            numbered_pairs("together", together, data.names, encoding, notes),
            numbered_pairs("apart", apart, data.names, encoding, notes),
            groups,
            group_names,
        )
        _refuse_unfit(data, constraints)
        instance, nodes = constrained(data, constraints)
        kept = Checkpoint()
        if checkpoint is not None:
            settings = {"gamma": None if gamma is None else float(gamma), "seed": seed}
            kept = _open(checkpoint, data, settings | constraints.fingerprints())
        components = connected_parts(instance, np.zeros(len(instance), np.int32))
        labels, settled, dense, in_time = _settle(instance, components, kept, run)
        if not in_time and kept.path:
            # The later stages are about the rest, which a longer run would draw otherwise.
            notes.append(warned("The time ran out before there was any progress to keep."))
            kept = Checkpoint()
        search = stopped_by = None
        proved = settled.copy()
        if not settled.all():
            rest = within_components(instance, components, ~settled)
            search = Incumbent(rest, renumbered(components[~settled]))
            timed = time_limit is not None and time_limit < math.inf
            closing = min(_CLOSING_SECONDS_PER_PAIR * len(data.scores), run.seconds_left / 4)
            with run.share_of_time(spare=closing):
                stages = Stages(search, dense[~settled], seed, kept, run)
                stopped_by = stages.solve(gamma, timed=timed)
            labels[~settled] = search.labels
            proved[~settled] = ~search.open[search.components]
            if search.out_of_memory:
                notes.append(warned("The memory limit ended the work on the lower bound early."))
        labels = connected_parts(instance, labels)
        margins = review.margins(instance, labels)
        tied = tied_nodes(instance, components, labels, margins, proved, run)
    answer = _Answer(labels, margins, tied)
    notes = [*data.notes, *kept.notes, *notes]
    return _result(data, instance, nodes, answer, search, stopped_by, notes)


class _Answer(NamedTuple):
    """By node, where records that must be together are one."""

    labels: Indices
    margins: Floats
    tied: Flags


def _refuse_unfit(signed: SignedGraph, constraints: Constraints) -> None:
    size = _BYTES_PER_PAIR * len(signed.scores) + _BYTES_PER_NODE * len(signed)
    tags = 2 * len(constraints.apart[0]) + int((constraints.groups >= 0).sum())
    if tags or len(constraints.together[0]):
        size += _BYTES_PER_CONSTRAINED_PAIR * len(signed.scores) + _BYTES_PER_TAG * tags
    fix = "Cluster its components one at a time, or leave out the weakest pairs."
    refuse_unfit(size, f"Clustering {counted(len(signed.scores), 'pair')}", fix=fix)


def _open(path: Destination, signed: SignedGraph, settings: dict[str, Any]) -> Checkpoint:
    others = np.array([signed.unlisted, signed.constant])
    data = fingerprint(signed.names, signed.sources, signed.targets, signed.scores, others)
    return Checkpoint.open(path, "cluster", data, settings, 4 * len(signed))


def _settle(
    instance: Instance, components: Indices, checkpoint: Checkpoint, run: Run
) -> tuple[Indices, Flags, Flags, bool]:
    """As `settle`, with the nodes of dense components, and whether the time was enough."""
    if saved := checkpoint.restore("components"):
        # A file without `dense` has searched all that is not settled as sparse.
        dense = saved.get("dense", np.zeros(len(instance), np.bool_))
        return saved["labels"], saved["settled"], dense, True
    with run.share_of_time(0.5):
        labels, settled = settle(instance, components, run)
        in_time = not run.stopped_by
    dense = dense_components(instance, components, ~settled)
    if in_time:
        state = {"labels": labels, "settled": settled, "dense": dense}
        checkpoint.keep("components", lambda: state, now=True)
    return labels, settled, dense, in_time


def _result(
    signed: SignedGraph,
    instance: Instance,
    nodes: Indices,
    answer: _Answer,
    search: Incumbent | None,
    stopped_by: Stop | None,
    notes: list[str],
) -> Clustering:
    largest_first = np.argsort(-np.bincount(answer.labels[nodes]), kind="stable")
    labels = np.argsort(largest_first).astype(np.int32)[answer.labels[nodes]]
    cost = bound = cost_of(unconstrained(signed), labels)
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
    # A huge cost that the constraints force must not pass off the gap in the rest as rounding.
    optimal = search is None or search.optimal or cost - bound <= TOLERANCE * search.cost
    index = name_index(signed.names)
    return Clustering(
        names=signed.names,
        notes=tuple(notes),
        labels=pd.Series(labels, index, np.int64, "cluster"),
        cost=cost,
        lower_bound=bound,
        optimal=optimal,
        stopped_by=None if optimal else stopped_by,
        history=pd.DataFrame(history),
        disagreements=review.disagreements(signed, labels, nodes, instance.tags),
        margins=pd.Series(answer.margins[nodes], index, name="margin"),
        tied=pd.Series(answer.tied[nodes], index, name="tied"),
        _constrained=len(instance) < len(signed) or len(instance.tags.values) > 0,
        _plain_costs=plain_costs(signed),
    )
