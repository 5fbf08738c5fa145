"""Forman's curvature of every edge, and the triangles on it."""

import numpy as np

from geomlens.core.arrays import Floats, Indices
from geomlens.core.data import Adjacency, Graph, adjacency
from geomlens.core.kernel import kernel
from geomlens.curvature.as_edges import sums_at_nodes
from geomlens.paths.graphs import node_blocks
from geomlens.runtime.run import Run
from geomlens.runtime.work_budget import in_time


def forman_values(graph: Graph) -> Floats:
    """NaN for an edge of length zero, which the edges beside it do not count."""
    roots = np.ones(len(graph.sources))
    if graph.lengths is not None:
        roots = np.sqrt(np.where(graph.lengths > 0, graph.lengths, np.nan))
    sums = sums_at_nodes(graph, np.nan_to_num(1 / roots))
    return 4 - roots * (sums[graph.sources] + sums[graph.targets])


def triangle_counts(graph: Graph, run: Run) -> Floats:
    """NaN where the time ran out."""
    counts = np.full(len(graph.sources), np.nan)
    parts = in_time(run, "Counting triangles", count_around, adjacency(graph), node_blocks(graph))
    for edges, found in filter(None, parts):
        counts[edges] = found
    return counts


def count_around(links: Adjacency, nodes: slice) -> tuple[Indices, Indices]:
    """The edges of which these nodes are the end with more neighbors, and their triangles."""
    edges = links.edges[links.starts[nodes.start] : links.starts[nodes.stop]]
    counts = np.full(len(edges), -1, np.int32)
    _count(links, nodes.start, nodes.stop, np.full(len(links.starts), -1, np.int32), counts)
    return edges[counts >= 0], counts[counts >= 0]


@kernel
def _count(graph: Adjacency, first: int, last: int, next_to: Indices, counts: Indices) -> None:
    starts, neighbors, _ = graph
    for node in range(first, last):
        for slot in range(starts[node], starts[node + 1]):
            next_to[neighbors[slot]] = node
        for slot in range(starts[node], starts[node + 1]):
            other = neighbors[slot]
            lead = (starts[node + 1] - starts[node]) - (starts[other + 1] - starts[other])
            if lead > 0 or (lead == 0 and node < other):
                shared = 0
                for onward in range(starts[other], starts[other + 1]):
                    shared += next_to[neighbors[onward]] == node
                counts[slot - starts[first]] = shared
