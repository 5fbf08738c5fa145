"""The likeliest places of new nodes among known ones, which hold still."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import breadth_first_order

from geomlens.core.arrays import Flags, Floats, Offsets
from geomlens.core.data import Names
from geomlens.core.errors import InputError
from geomlens.embedding.likelihood.fit import LinkFit, extend_fit, likelihood_bytes
from geomlens.embedding.new_points import NewPoints
from geomlens.paths.graphs import graph_of_pairs
from geomlens.runtime.limits import refuse_unfit
from geomlens.runtime.run import Run


def place_new_nodes(
    fit: LinkFit,
    known: Names,
    right: Flags | None,
    new: NewPoints,
    rng: np.random.Generator,
    run: Run,
) -> Floats:
    """The model coordinates of the new nodes, in the unit of the fit.

    Where the known nodes are two sets, of which `right` marks one, a new node joins the set that
    its neighbors are not in.
    """
    names, links, edges, _ = new
    if not edges:
        raise InputError(
            "This embedding was fitted to links. List the new edges as pairs of names."
        )
    size, ends = len(known), links.tocoo().coords
    graph = graph_of_pairs((*known, *names), ends[0] + size, ends[1])
    refuse_unfit(likelihood_bytes(graph, fit.shape.space), f"Placing {len(names):,} new nodes")
    # A search from all known nodes at once gives each new one a neighbor to start beside.
    tails = np.append(graph.sources, np.full(size, len(graph)))
    heads: Offsets = np.append(graph.targets, np.arange(size))
    joined = coo_array((np.ones(len(tails)), (tails, heads)), (len(graph) + 1,) * 2).tocsr()
    order, guides = breadth_first_order(joined, len(graph), directed=False)
    guides[:size] = np.arange(size)
    sets = np.zeros(len(graph), np.bool_)
    sets[:size] = False if right is None else right
    for node in order[size + 1 :].tolist():
        sets[node] = not sets[guides[node]]
        guides[node] = guides[guides[node]]
    if right is not None and (within := sets[graph.sources] == sets[graph.targets]).any():
        name = graph.names[graph.targets[within.argmax()]]
        raise InputError(
            f"{name} has links to both of the embedding's two sets, so it belongs to neither. "
            "Correct its links."
        )
    with run.task("Placing new nodes") as update:
        return extend_fit(
            fit, graph, guides[:-1], rng, run, update, None if right is None else sets
        )
