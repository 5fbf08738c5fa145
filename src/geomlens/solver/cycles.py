"""The oracle for sparse graphs: an edge longer than a path between its ends closes a cycle."""

from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import reverse_cuthill_mckee

from geomlens.core.arrays import Floats, Indices, Offsets
from geomlens.core.data import Adjacency, Graph, adjacency
from geomlens.paths.frontier import new_search
from geomlens.paths.graphs import edge_closure, node_blocks, shortest_path
from geomlens.runtime.run import Run, blocks
from geomlens.solver.active_set import ONE_TILE
from geomlens.solver.cycle_search import cycle_keys, violated_cycles
from geomlens.solver.oracle import RESOLUTION, Found
from geomlens.solver.rows import Rows, starts_of

# The cost of reaching a node, apart from its edges, in visits to a row.
_VISITS_PER_NODE = 4


class _Network(NamedTuple):
    """A graph in which node v's edges to later nodes are numbered from ``first_edges[v]``."""

    links: Adjacency
    other_end: Indices
    first_edges: Offsets


class CycleOracle:
    """Runs one short Dijkstra search per node, in memory that follows the number of edges.

    Nodes are renumbered so that neighbors lie close in memory, and edges are sorted to match:
    variable e is edge ``order[e]`` of the graph.
    """

    tiles = ONE_TILE
    closure_is_free = True

    def __init__(self, graph: Graph) -> None:
        ends = (graph.sources, graph.targets)
        links = csr_array((np.ones(len(ends[0]), np.bool_), ends), shape=(len(graph), len(graph)))
        number = np.argsort(reverse_cuthill_mckee(links)).astype(np.int32)
        low = np.minimum(number[graph.sources], number[graph.targets])
        high = np.maximum(number[graph.sources], number[graph.targets])
        self.order = np.argsort(low, kind="stable").astype(np.int32)
        self.first, self.second = graph.sources[self.order], graph.targets[self.order]
        self._graph = Graph(names=graph.names, sources=low[self.order], targets=high[self.order])
        self._searched: tuple[Floats, Floats] | None = None

    def find(self, x: Floats, run: Run) -> Found:
        self._searched = None
        found, shortest = self._search(x, np.arange(len(self._graph), dtype=np.int32), run)
        self._searched = x.copy(), shortest
        return found

    def sample(self, x: Floats, share: float, generator: np.random.Generator, run: Run) -> Found:
        """Search only from a random share of the nodes."""
        nodes = len(self._graph)
        sources = np.sort(generator.choice(nodes, max(int(share * nodes), 1), replace=False))
        return self._search(x, sources.astype(np.int32), run)[0]

    def closure(self, x: Floats, run: Run) -> Floats:
        # The search for violated rows has usually just found it.
        if self._searched and np.array_equal(self._searched[0], x):
            return self._searched[1]
        return edge_closure(self._graph, x, run)

    def path(self, x: Floats, variable: int) -> list[int]:
        start, end = int(self._graph.sources[variable]), int(self._graph.targets[variable])
        return shortest_path(self._graph, x, start, end)[1]

    def keys_of(self, starts: Indices, columns: Indices) -> Offsets:
        return cycle_keys(starts, columns)

    @cached_property
    def _network(self) -> _Network:
        graph = self._graph
        first_edges = np.searchsorted(graph.sources, np.arange(len(graph) + 1))
        return _Network(adjacency(graph), graph.sources ^ graph.targets, first_edges)

    def _search(self, x: Floats, sources: Indices, run: Run) -> tuple[Found, Floats]:
        search = partial(_search_from, x, RESOLUTION * float(np.abs(x).max()))
        parts = [sources[some] for some in blocks(len(sources), node_blocks(self._graph)[0].stop)]
        keys, lengths, columns, work, edges, paths = zip(
            *run.spread(search, self._network, parts), strict=True
        )
        shortest = x.copy()
        for span, values in zip(edges, paths, strict=True):
            shortest[span] = values
        # Edges are numbered by source and then by slot, so the keys come out in order.
        rows = Rows(
            np.concatenate(keys), starts_of(np.concatenate(lengths)), np.concatenate(columns)
        )
        cost = sum(work) * (_VISITS_PER_NODE + len(x) / len(self._graph) / 2)
        return Found(rows, float(np.abs(x - shortest).max()), cost), shortest


def _search_from(
    x: Floats, least: float, network: _Network, sources: Indices, run: Run
) -> tuple[Offsets, Indices, Indices, int, slice, Floats]:
    """As `violated_cycles`, and then the span of these sources' edges with their shortest paths."""
    links, other_end, first_edges = network
    span = slice(first_edges[sources[0]], first_edges[sources[-1] + 1])
    shortest = np.empty(len(x))
    shortest[span] = x[span]
    keys, lengths, columns, work = violated_cycles(
        links, other_end, x, sources, least, new_search(links), shortest
    )
    return keys.copy(), lengths.copy(), columns.copy(), work, span, shortest[span].copy()
