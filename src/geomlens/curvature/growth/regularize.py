"""`regularize`: a 3-regular graph with nearly the same distances."""

import sys
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from geomlens.core.arrays import Offsets
from geomlens.core.data import Graph, adjacency, name_index
from geomlens.core.errors import number_between, warned
from geomlens.core.result import BULK, Result
from geomlens.core.wording import counted, figure
from geomlens.curvature.as_edges import load_graph
from geomlens.io import Source, Weights, load
from geomlens.paths.graphs import chosen, graph_of_pairs
from geomlens.runtime.limits import graph_bytes, refuse_unfit
from geomlens.runtime.run import Run

# The edges within the gadget of a leaf, and within that of a node of degree 2.
_GADGETS = {
    1: ((0, 1), (0, 2), (1, 3), (1, 4), (2, 3), (2, 4), (3, 4)),
    2: ((0, 2), (0, 3), (1, 2), (1, 3), (2, 3)),
}


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Regularized(Result):
    """A simple 3-regular `graph` on the nodes 0, 1, ..., and each one's `origin` in the input.

    Two nodes whose origins are d apart are from d to ``stretch * d + offset`` apart.
    """

    epsilon: float
    stretch: float
    offset: float
    graph: Graph = field(metadata=BULK)
    origin: "pd.Series" = field(metadata=BULK)

    def _sentences(self) -> list[str]:
        size = f"{counted(len(self.graph), 'node')} and {counted(len(self.graph.sources), 'edge')}"
        bound = f"A distance d becomes at most {figure(self.stretch)} d + {figure(self.offset)}."
        return [
            f"A 3-regular graph of {size}. {bound if self.offset else 'Distances are unchanged.'}"
        ]


def regularize(
    graph: Source, *, weights: Weights | None = None, epsilon: float = 0.0
) -> Regularized:
    """Replace each node by a gadget in which every node has degree 3.

    A leaf becomes 5 nodes, a node of degree 2 becomes 4, and one of degree k > 3 a ring of k. The
    input's edges keep their length, or get 1, and edges within a gadget have length `epsilon`. A
    distance matrix joins each point to its nearest 5%. Isolated nodes are left out.

    Crossing a gadget takes at most c = max(2, largest degree // 2) edges. With a shortest edge of
    length s, a distance d therefore becomes at most (1 + c epsilon / s) d + c epsilon, and it never
    shrinks. Edges of length zero do not count for s, and each adds c epsilon.

    Parameters
    ----------
    graph : path, array, DataFrame or graph
        Anything that `read` takes.
    weights : str, optional
        What edge values are, as for `read`: "length", "similarity", "complement" or "ignore".
    epsilon : float
        The length of the edges within a gadget. The default of 0 keeps every distance.

    Returns
    -------
    Regularized
        The 3-regular graph, each node's origin, and the bound on its distances.

    References
    ----------
    M. Weber, "Neighborhood Growth Determines Geometric Priors for Relational Representation
    Learning", 2020.

    Examples
    --------
    >>> regularize([("a", "b"), ("b", "c")]).graph
    <Graph: a graph of 14 nodes and 21 edges with lengths>
    """
    epsilon = number_between("epsilon", epsilon, 0, sys.float_info.max)
    with Run() as run:
        graph = load_graph(load(graph, weights=weights), run)
    refuse_unfit(graph_bytes(graph, 200, 540), f"The 3-regular form of {graph}")
    links = adjacency(graph)
    degrees = np.diff(links.starts)
    sizes = gadget_sizes(degrees)
    firsts = np.cumsum(sizes) - sizes

    # A node's edges attach, in turn, to the first nodes of its gadget.
    owner = np.repeat(np.arange(len(graph)), degrees)
    turn = np.arange(len(owner)) - links.starts[owner]
    port = firsts[owner] + turn * (degrees[owner] != 3)
    ends = [port[np.argsort(links.edges, kind="stable")].reshape(-1, 2)]
    following = firsts[owner] + (turn + 1) % degrees[owner]
    ends.append(np.column_stack([port, following])[degrees[owner] > 3])
    for degree, gadget in _GADGETS.items():
        ends.append((firsts[degrees == degree, None, None] + np.array(gadget)).reshape(-1, 2))
    first, second = np.concatenate(ends).T
    lengths = np.full(len(first), epsilon)
    lengths[: len(graph.sources)] = 1.0 if graph.lengths is None else graph.lengths

    crossing, given = epsilon * max(2, int(degrees.max()) // 2), lengths[: len(graph.sources)]
    notes, left_out = graph.notes, chosen(graph.names, degrees == 0)
    if left_out:
        isolated = counted(len(left_out), "isolated node")
        notes += (warned(f"The 3-regular graph leaves out {isolated}."),)
    origin = name_index(graph.names).repeat(sizes)
    return Regularized(
        names=chosen(graph.names, degrees > 0),
        left_out=left_out,
        notes=notes,
        epsilon=epsilon,
        stretch=1 + crossing / float(given[given > 0].min()),
        offset=crossing * (1 + int((given == 0).sum())),
        graph=graph_of_pairs(tuple(range(len(origin))), first, second, lengths),
        origin=pd.Series(origin, pd.RangeIndex(len(origin), name="node"), name="origin"),
    )


def gadget_sizes(degrees: Offsets) -> Offsets:
    """How many nodes of degree 3 stand for a node of each degree."""
    return np.select([degrees == 1, degrees == 2, degrees == 3], [5, 4, 1], degrees)
