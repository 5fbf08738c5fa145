"""The rows of a graph as links: each once, with its direction and its two sets."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from geomlens.core.arrays import Flags, Floats, Indices, Offsets
from geomlens.core.data import Graph, Names
from geomlens.core.errors import InputError, Question
from geomlens.core.options import option
from geomlens.core.rows import Ends, Rows, pair_keys
from geomlens.core.wording import counted
from geomlens.io.interpret.arcs import rows_of
from geomlens.io.interpret.edges import ARCS_NOTE
from geomlens.io.interpret.two_sets import qualified
from geomlens.paths.graphs import component_labels, graph_of_pairs

SOURCE, TARGET = "source", "target"
# Each independent cycle is even by chance about half of the time.
_TELLING_CYCLES = 16


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Network:
    """Links as the edges of a `graph` of places, and the pairs of places that could be links.

    A node has one place, or if the links are `directed` two: place v as a source, and place n + v
    as a target. Where the nodes are two sets, `second_set` marks one of them. The graph's `values`
    are ranks between 0 and 1.
    """

    names: Names
    graph: Graph
    directed: bool = False
    second_set: Flags | None = None

    @property
    def offset(self) -> int:
        """What a node's number gains as a target."""
        return len(self.names) if self.directed else 0

    @cached_property
    def right(self) -> Flags | None:
        """Where every link joins two sets of places, the set that links end in."""
        return np.arange(len(self.graph)) >= self.offset if self.directed else self.second_set

    @cached_property
    def _keys(self) -> Offsets:
        return np.sort(pair_keys(self.graph.sources, self.graph.targets, len(self.graph)))

    def nodes(self, places: Ends) -> Indices:
        return (places % len(self.names)).astype(np.int32)

    def allows(self, first: Ends, second: Ends) -> Flags:
        """Whether a link could join these places, in either order."""
        ends = self.nodes(first), self.nodes(second)
        allowed: Flags = ends[0] != ends[1]
        if self.right is not None:
            allowed &= self.right[first] != self.right[second]
        if self.second_set is not None:
            allowed &= self.second_set[ends[0]] != self.second_set[ends[1]]
        return allowed

    def has(self, first: Ends, second: Ends) -> Flags:
        """Whether a link joins these places."""
        keys = pair_keys(first, second, len(self.graph))
        return np.asarray(np.take(self._keys, self._keys.searchsorted(keys), mode="clip") == keys)

    def oriented(self, first: Ends, second: Ends) -> tuple[Indices, Indices]:
        """The pairs with the left place first, or without two sets the lower one."""
        swap = first > second if self.right is None else self.right[first]
        ends = np.where(swap, second, first), np.where(swap, first, second)
        return ends[0].astype(np.int32), ends[1].astype(np.int32)

    def possible_links(self) -> int:
        size = len(self.names)
        pairs = size * (size - 1) // 2
        if self.second_set is not None:
            pairs = int(self.second_set.sum()) * int((~self.second_set).sum())
        return 2 * pairs if self.directed else pairs

    def keeping(self, edges: Flags) -> "Network":
        graph = self.graph
        values = None if graph.values is None else graph.values[edges]
        sources, targets = graph.sources[edges], graph.targets[edges]
        return replace(self, graph=replace(graph, sources=sources, targets=targets, values=values))

    def undirected(self) -> "Network":
        ends = self.graph.sources, self.nodes(self.graph.targets)
        return replace(self, graph=graph_of_pairs(self.names, *ends), directed=False)


def network_of(graph: Graph, directed: bool | None = None) -> Network:
    """The graph's links. The notes of its `graph` say what was concluded about them."""
    if directed is not None and not isinstance(directed, bool | np.bool_):
        raise InputError(f"{option('directed')} must be True, False or None, not {directed!r}.")
    rows = rows_of(graph)
    directed = _is_directed(graph, rows) if directed is None else bool(directed)
    if directed and graph.directions is None:
        raise InputError(f"The edges have no direction. Leave out {option('directed', True)}.")
    # What the reader said of routes does not hold for links.
    notes = [note for note in graph.notes if note not in (*rows.view_notes, ARCS_NOTE)]
    if loops := int(np.count_nonzero(rows.first == rows.second)):
        notes.append(f"Dropped {counted(loops, 'loop')}.")
    second_set = rows.right
    if second_set is None and (second_set := _two_coloring(graph, rows)) is not None:
        sizes = f"{(~second_set).sum():,} and {second_set.sum():,}"
        notes.append(
            f"No cycle is odd, so the nodes are two sets, of {sizes}, and links only join the two."
        )
    if second_set is not None and not second_set[rows.first].any():
        # The sets say all that the directions do.
        directed = False
    network = Network(names=graph.names, graph=graph, directed=directed, second_set=second_set)
    names, (first, second) = graph.names, network.oriented(graph.sources, graph.targets)
    if directed:
        assert graph.directions is not None
        names = tuple(qualified(role, name) for role in (SOURCE, TARGET) for name in graph.names)
        ahead, back = graph.directions >= 0, graph.directions <= 0
        first = np.append(graph.sources[ahead], graph.targets[back])
        second = np.append(graph.targets[ahead], graph.sources[back]) + np.int32(network.offset)
    if repeats := len(rows.first) - loops - len(first):
        notes.append(f"Each link counts once, so {counted(repeats, 'row')} added none.")
    values = _ranked_values(rows, network.offset, pair_keys(first, second, len(names)), len(names))
    places = Graph(names=names, sources=first, targets=second, values=values, notes=tuple(notes))
    return replace(network, graph=places)


def _is_directed(graph: Graph, rows: Rows) -> bool:
    if graph.directions is None or not (one_way := int(np.count_nonzero(graph.directions))):
        return False
    both_ways = len(graph.directions) - one_way
    if rows.order == "listed" and both_ways:
        raise Question(
            f"{rows.where} has {counted(both_ways, 'pair')} both ways and {one_way:,} one way "
            "only, so its links may have a direction.",
            "directed",
            {True: "if a link from a to b is not one from b to a", False: "if they are the same"},
        )
    return rows.order == "directed"


def _two_coloring(graph: Graph, rows: Rows) -> Flags | None:
    """The set that rows tend to end in, if the graph has many cycles and none of them is odd."""
    size, components = len(graph), component_labels(graph)
    if len(graph.sources) - size + components.max(initial=0) + 1 < _TELLING_CYCLES:
        return None
    # In the double cover, only a walk of odd length leads from a node to its copy.
    tails, heads = np.append(graph.sources, graph.targets), np.append(graph.targets, graph.sources)
    cover = Graph(names=graph.names * 2, sources=tails, targets=heads + np.int32(size))
    own, copies = component_labels(cover).reshape(2, size)
    if (own == copies).any():
        return None
    color = own > copies
    votes = color[rows.second].astype(np.int8) - color[rows.first]
    return np.asarray(color ^ (np.bincount(components[rows.first], votes, size) < 0)[components])


def _ranked_values(rows: Rows, offset: int, keys: Offsets, size: int) -> Floats | None:
    """The rank of each link's mean value, which serves whatever the values mean."""
    if rows.values is None:
        return None
    of_rows = pair_keys(rows.first, rows.second.astype(np.int64) + offset, size)
    means = pd.Series(rows.values).groupby(of_rows).mean().reindex(keys)
    ranks = np.asarray(means.rank(pct=True).fillna(0.5), np.float64)
    return ranks if means.nunique() > 1 else None
