"""Cutting a network, and the rank of its decompositions, to what a time limit allows.

Even its quickest fits and scores take several passes over a network, before and after the trial.
"""

import math
from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import breadth_first_order

from geomlens.core.arrays import Flags, Indices, Offsets
from geomlens.core.errors import InputError
from geomlens.core.options import option
from geomlens.io.links import Network
from geomlens.links.low_rank import RANKS
from geomlens.paths.graphs import chosen, subgraph
from geomlens.runtime.run import Run

# The least that a whole prediction takes, and what the decompositions add at their full rank.
_SECONDS_PER_PLACE, _SECONDS_PER_LINK = 1e-5, 8e-6
_FULL_RANK_SECONDS_PER_NODE = 4e-5


def least_seconds(network: Network) -> float:
    graph = network.graph
    return _SECONDS_PER_PLACE * len(graph) + _SECONDS_PER_LINK * len(graph.sources)


def affordable_rank(network: Network, run: Run) -> int:
    share = run.affords(_FULL_RANK_SECONDS_PER_NODE * len(network.names))
    return max(int(share * RANKS[-1]), RANKS[0])


def refuse_without_time(network: Network, run: Run) -> None:
    """Given pairs need the whole network around them."""
    if run.lacks_time_for(seconds := least_seconds(network)) and run.stopped_by == "time":
        raise InputError(
            f"Scoring pairs in {network.graph} takes at least about {seconds:.0f} s. Give "
            f"{option('time_limit', 2 * math.ceil(seconds))} or more."
        )


def affordable_part(network: Network, run: Run) -> tuple[Network, Flags]:
    """The network among as many well-linked nodes as there is time for, and which those are."""
    size = len(network.names)
    if (share := run.affords(least_seconds(network))) == 1:
        return network, np.ones(size, np.bool_)
    ends = network.graph.sources, network.nodes(network.graph.targets)
    by_degree = np.argsort(-np.bincount(np.concatenate(ends), minlength=size), kind="stable")
    links = csr_array((np.ones(len(ends[0])), ends), (size, size))
    around = breadth_first_order(
        links, int(by_degree[0]), directed=False, return_predecessors=False
    )

    def first_nodes(order: Offsets | Indices) -> Flags:
        place = np.full(size, size)
        place[order] = np.arange(len(order))
        joins = np.sort(np.maximum(place[ends[0]], place[ends[1]]))
        return np.asarray(place <= min(share * size, joins[int(share * len(joins))]))

    # Hubs hold most of the links where there are any, and a region does in a mesh.
    parts = first_nodes(by_degree), first_nodes(around)
    kept = max(parts, key=lambda part: int(np.count_nonzero(part[ends[0]] & part[ends[1]])))
    return replace(
        network,
        names=chosen(network.names, kept),
        graph=subgraph(network.graph, np.tile(kept, 1 + network.directed)),
        second_set=None if network.second_set is None else network.second_set[kept],
    ), kept
