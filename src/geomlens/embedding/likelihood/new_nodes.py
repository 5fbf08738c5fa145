"""The likeliest places of new nodes among known ones, which hold still."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import breadth_first_order

from geomlens.core.arrays import Flags, Floats, Offsets
from geomlens.core.data import Names, adjacency
from geomlens.core.errors import InputError
from geomlens.embedding.likelihood.ascent import Law, ascend
from geomlens.embedding.likelihood.fit import LinkFit, fit_of, likelihood_bytes
from geomlens.embedding.new_points import NewPoints
from geomlens.paths.graphs import graph_of_pairs
from geomlens.runtime.limits import refuse_unfit
from geomlens.runtime.run import Run
from geomlens.spaces.layouts import directions, from_polar
from geomlens.spaces.steps import LEAST_RADIUS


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
    its guide is not in.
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
    degrees = np.diff(adjacency(graph).starts)[size:]
    points, units = fit.points[guides[:-1]], fit.shape.model.units.copy()
    for at, (part, curvature) in enumerate(fit.shape.parts(points)):
        if not curvature:
            units[at] = np.sqrt(part[:size].var(axis=0).sum()) + 1e-9
            part /= units[at]
        if curvature < 0:
            rim = np.quantile(np.arccosh(part[:size, 0].clip(1)), 0.9)
            radii = (rim - np.log(degrees) / max(units[at], 1)).clip(LEAST_RADIUS)
            headings = rng.normal(directions(part[size:, 1:]), 1e-4)
            part[size:] = from_polar(radii, directions(headings))
        else:
            part[size:] = rng.normal(part[size:], 1e-4)
    law = Law(fit.intercept, fit.shape.model._replace(units=units))
    with run.task("Placing new nodes") as update:
        ascend(points, law, graph, rng, run, update, None if right is None else sets, size)
    return fit_of(points[size:], law, fit.shape.space).points
