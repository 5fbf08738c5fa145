"""Links between the groups of a neighbor graph, which make it connected."""

from typing import TypeAlias

import numpy as np

from geomlens.core.arrays import Floats, Indices, Offsets
from geomlens.core.data import Graph
from geomlens.distances.metrics import Measure
from geomlens.distances.search.searches import Search
from geomlens.paths.graphs import component_labels, graph_of_pairs
from geomlens.runtime.run import Run

#: Both ends of some links, and their lengths.
_Links: TypeAlias = tuple[Offsets, Indices, Floats]


def connected(
    graph: Graph, labels: Indices, search: Search, measure: Measure, run: Run
) -> tuple[Graph, bool]:
    """The graph with its components joined, and whether time was too short to search for that."""
    links, labels = _shortest_links(labels, search, run)
    if makeshift := bool(labels.any()):
        links.append(_quick_links(labels, measure))
    if not links:
        return graph, False
    columns = zip((graph.sources, graph.targets, graph.lengths), *links, strict=True)
    first, second, lengths = map(np.concatenate, columns)
    return graph_of_pairs(graph.names, first, second, lengths), makeshift


def _shortest_links(labels: Indices, search: Search, run: Run) -> tuple[list[_Links], Indices]:
    """The links of Boruvka's algorithm while there is time, and the components that they leave."""
    # Each point's nearest outsider. Once that has joined its group, the length is a lower bound.
    lengths, partners = np.zeros(len(labels)), np.arange(len(labels), dtype=np.int32)
    links: list[_Links] = []
    while labels.any() and not run.overdue:
        known, best = labels[partners] != labels, np.full(labels.max() + 1, np.inf)
        np.minimum.at(best, labels[known], lengths[known])
        # The largest group need not search: the others reach it in the end.
        searching = labels != np.bincount(labels).argmax()
        if len(askers := np.flatnonzero(searching & ~known & (lengths < best[labels]))):
            found = search.outsiders(askers, labels)
            if np.isinf(found.lengths).any():
                break
            lengths[askers], partners[askers] = found.lengths[:, 0], found.nearest[:, 0]
        ends = np.flatnonzero(searching & (labels[partners] != labels))
        ends = ends[np.argsort(lengths[ends], kind="stable")]
        ends = ends[np.unique(labels[ends], return_index=True)[1]]
        links.append((ends, partners[ends], lengths[ends]))
        among = graph_of_pairs(tuple(range(len(best))), labels[ends], labels[partners[ends]])
        labels = component_labels(among)[labels]
    return links, labels


def _quick_links(labels: Indices, measure: Measure) -> _Links:
    """Along one direction, the first point of each component and the point before it."""
    direction = np.random.default_rng(0).normal(size=measure.vectors.shape[1])
    order = np.argsort(np.einsum("ij,j->i", measure.vectors, direction))
    places = np.full(labels.max() + 1, len(order))
    np.minimum.at(places, labels[order], np.arange(len(order)))
    places = places[places > 0]
    first, second = order[places], order[places - 1]
    return first, second.astype(np.int32), measure.paired(first, second)
