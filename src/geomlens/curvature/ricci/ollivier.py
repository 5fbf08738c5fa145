"""Ollivier's curvature of every edge, one biconnected piece at a time.

Mass that lies outside an edge's piece can enter it only through the edge's own end. Bringing it
there has a fixed cost, which leaves a smaller problem, and for a bridge none at all.
"""

import numpy as np

from geomlens.core.arrays import Floats
from geomlens.core.data import Graph, adjacency
from geomlens.curvature.as_edges import sums_at_nodes
from geomlens.curvature.ricci.alarm import alarm
from geomlens.curvature.ricci.hops import by_rising_degree, hop_costs, hop_work
from geomlens.curvature.ricci.lengths import Roads, length_costs, plan_by_length
from geomlens.curvature.ricci.masses import Moves
from geomlens.paths.biconnected import split_at_cuts
from geomlens.paths.graphs import subgraph
from geomlens.paths.reordering import patch_places
from geomlens.runtime.run import Run
from geomlens.runtime.work_budget import Effort, cut_by_work

_PATCH = 512
_TASK = "Moving mass across edges"


def transport_costs(graph: Graph, alpha: float, effort: Effort) -> tuple[Floats, Floats]:
    """For each edge, the distance between its ends' measures, and between the ends themselves.

    The first is NaN where the work or the time ran out.
    """
    apart, origin, _ = split_at_cuts(graph)
    degrees = np.diff(adjacency(graph).starts)[origin].astype(np.float64)
    share = (1 - alpha) / degrees
    distances = np.ones(len(graph.sources)) if graph.lengths is None else graph.lengths.copy()
    costs = np.abs(1 - share[apart.sources] - share[apart.targets]) * distances
    on_cycle = sums_at_nodes(apart, np.ones(len(costs))) > 1
    if on_cycle.any():
        inner = on_cycle[apart.sources]
        found = _within_pieces(subgraph(apart, on_cycle), degrees[on_cycle], alpha, effort)
        costs[inner] = found[0]
        if graph.lengths is not None:
            distances[inner] = found[1]

    def outside(values: Floats) -> Floats:
        within = sums_at_nodes(apart, values)
        return np.asarray(np.bincount(origin, within)[origin] - within, np.float64)

    fetching = share * outside(np.nan_to_num(distances))
    fetching[outside(np.isnan(distances).astype(np.float64)) > 0] = np.nan
    return costs + fetching[apart.sources] + fetching[apart.targets], distances


def _within_pieces(graph: Graph, degrees: Floats, alpha: float, effort: Effort) -> Floats:
    run = effort.run
    found = np.full((2, len(graph.sources)), np.nan)
    if run.expired:
        return found
    links = adjacency(graph)
    within = np.diff(links.starts)
    flipped = within[graph.targets] > within[graph.sources]
    owners = np.where(flipped, graph.targets, graph.sources)
    others = np.where(flipped, graph.sources, graph.targets)
    order = np.argsort(patch_places(links, _PATCH)[owners], kind="stable")
    moves = Moves(links, degrees, owners[order], others[order], alpha)
    blocks: list[slice] = []
    parts: list[Floats | None] = []
    if run.expired:
        return found
    if graph.lengths is None:
        work = hop_work(moves)
        if effort.take(work.sum()):
            moves = moves._replace(links=by_rising_degree(links))
            blocks = cut_by_work(work, 1e6 + 50 * len(graph), run.width)
            parts = run.spread(_costs_in_time, moves, blocks, _TASK)
    elif plan := plan_by_length(graph, moves, effort):
        roads, blocks = plan
        parts = run.spread(_costs_in_time, roads, blocks, _TASK)
    for block, part in zip(blocks, parts, strict=True):
        if part is not None:
            found[:, order[block]] = part
    return found


def _costs_in_time(plan: Moves | Roads, edges: slice, run: Run) -> Floats | None:
    if run.expired:
        return None
    if isinstance(plan, Moves):
        return hop_costs(plan, edges)
    # With lengths, one edge between two hubs can take minutes.
    with alarm(run) as halt:
        return length_costs(plan, edges, halt)
