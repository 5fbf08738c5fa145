"""The likeliest places of new nodes among known ones, which hold still."""

from typing import Any

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import breadth_first_order

from geomlens.core.arrays import Floats, Offsets
from geomlens.core.data import Names
from geomlens.core.errors import InputError, whole_number
from geomlens.embedding.likelihood.fit import LinkFit, extend_fit, fit_bytes
from geomlens.embedding.new_points import check_unreached, read_new_points
from geomlens.paths.graphs import chosen, graph_of_pairs, subgraph
from geomlens.runtime.limits import refuse_unfit
from geomlens.runtime.run import Run


def place_new_nodes(
    fit: LinkFit, known: Names, left_out: Names, new: Any, seed: int, run: Run
) -> tuple[Names, Floats]:
    """The names and model coordinates of the new nodes, in the unit of the fit."""
    rng = np.random.default_rng(whole_number("seed", seed, least=0))
    names, links, edges = read_new_points(new, known, "hops")
    if not edges:
        raise InputError(
            "This embedding was fitted to links. List the new edges as pairs of names."
        )
    size, ends = len(known), links.tocoo().coords
    graph = graph_of_pairs((*known, *names), ends[0] + size, ends[1])
    refuse_unfit(fit_bytes(graph, fit.shape.space), f"Placing {len(names):,} new nodes")
    # A search from all known nodes at once gives each new one a neighbor to start beside.
    tails = np.append(graph.sources, np.full(size, len(graph)))
    heads: Offsets = np.append(graph.targets, np.arange(size))
    joined = coo_array((np.ones(len(tails)), (tails, heads)), (len(graph) + 1,) * 2).tocsr()
    order, guides = breadth_first_order(joined, len(graph), directed=False)
    guides[:size] = np.arange(size)
    for node in order[size + 1 :].tolist():
        guides[node] = guides[guides[node]]
    reached = guides[:-1] >= 0
    if not reached.all():
        check_unreached(chosen(graph.names, ~reached), len(names), left_out)
    graph = subgraph(graph, reached)
    with run.task("Placing new nodes") as update:
        return graph.names[size:], extend_fit(fit, graph, guides[:-1][reached], rng, run, update)
