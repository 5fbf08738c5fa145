"""`jaccard_signs`: scores for and against, from a graph that has only edges."""

import math
from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array, triu, vstack

from geomlens.clustering.cost import plain_costs
from geomlens.core.data import Distances, Graph, adjacency
from geomlens.core.errors import InputError
from geomlens.core.options import option, reading_option
from geomlens.core.signed import SignedGraph
from geomlens.distances.neighbors import as_graph, resolve_points
from geomlens.io import Source, load
from geomlens.runtime.limits import refuse_unfit
from geomlens.runtime.run import Run, blocks

# The Jaccard index that speaks neither for nor against a pair, and the least weight of a pair.
_NEUTRAL = 0.05
_MARGIN = 0.01
_MOST_PAIRS = 30_000_000
_ROWS_PER_BLOCK = 512
_BYTES_PER_PAIR = 64


def _fix() -> str:
    unlisted = option("missing", "negative")
    return f"Remove the largest hubs, or cluster the edges themselves with {unlisted}."


def jaccard_signs(graph: Source) -> SignedGraph:
    """Score each pair of nodes by the share of their neighbors that they have in common.

    With J the Jaccard index of two open neighborhoods, S = ln((0.95 + J) / (1.05 - J)). A pair
    with a common neighbor scores S + 0.01 sign(S); where S = 0, adjacency gives the sign. Every
    other pair, adjacent or not, is unlisted and scores ln(0.95 / 1.05). Edge values are ignored.
    Points, and `Distances` from `read`, are first joined to their nearest neighbors.

    Parameters
    ----------
    graph
        A graph, points or distances, in any form that `read` takes.

    Returns
    -------
    SignedGraph
        The scores, for `cluster`.

    References
    ----------
    Veldt, Gleich, Wirth and Saunderson, "Metric-Constrained Optimization for Graph Clustering
    Algorithms", SIAM Journal on Mathematics of Data Science 1 (2019).

    Examples
    --------
    >>> jaccard_signs([("a", "b"), ("b", "c"), ("c", "d")]).scores.round(2)
    array([0.98, 0.98])
    """
    data = _plain_graph(graph)
    starts, neighbors, _ = adjacency(data)
    links = csr_array(
        (np.ones(len(neighbors), np.int32), neighbors, starts), shape=(len(data), len(data))
    )
    common = _common_neighbors(links).tocoo()
    sources, targets = common.row.astype(np.int32), common.col.astype(np.int32)
    degrees = np.diff(starts)
    excess = common.data / (degrees[sources] + degrees[targets] - common.data) - _NEUTRAL
    signs = np.sign(excess)
    if (tied := signs == 0).any():
        signs[tied] = 2 * links[sources[tied], targets[tied]] - 1
    signed = SignedGraph(
        names=data.names,
        notes=data.notes,
        sources=sources,
        targets=targets,
        scores=np.log((1 + excess) / (1 - excess)) + _MARGIN * signs,
        unlisted=math.log((1 - _NEUTRAL) / (1 + _NEUTRAL)),
    )
    together, alone = plain_costs(signed)
    if together >= alone:
        return signed
    note = (
        "Most nodes share so many neighbors that these scores favor one large cluster. For smaller "
        f"ones, cluster the edges themselves with {option('missing', -0.1)}, or a lower score."
    )
    return replace(signed, notes=(*signed.notes, note))


def _plain_graph(source: Source) -> Graph:
    data = source if isinstance(source, Distances) else load(source, weights="ignore")
    with Run() as run:
        graph = as_graph(resolve_points(data, run, substitute=False), run)
    if len(graph) > 3 and 2 * len(graph.sources) == len(graph) * (len(graph) - 1):
        raise InputError(
            "Every pair of nodes is an edge, so shared neighbors tell none apart. If the values "
            f"are distances, give {reading_option('kind', 'distances')}."
        )
    return graph


def _common_neighbors(links: "csr_array[np.int32]") -> "csr_array[np.int32]":
    """The counts above the diagonal, made in blocks so that an oversized graph is refused early."""
    parts, pairs = [], 0
    for rows in blocks(links.shape[0], _ROWS_PER_BLOCK):
        parts.append(triu(links[rows] @ links, rows.start + 1, format="csr"))
        pairs += parts[-1].nnz
        if pairs > _MOST_PAIRS:
            raise InputError(
                f"Over {_MOST_PAIRS:,} pairs of nodes have a common neighbor, which is too many "
                f"for Jaccard scores. {_fix()}"
            )
    refuse_unfit(
        _BYTES_PER_PAIR * pairs, f"Scoring {pairs:,} pairs with a common neighbor", fix=_fix()
    )
    counts = vstack(parts, format="csr")
    counts.sort_indices()
    return counts
