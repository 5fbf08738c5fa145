"""Data in several components: which of them the verdict weighs."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from geomlens.core.data import Data, Distances, Graph, Points, entries_of
from geomlens.distances.view import known_pairs, submatrix
from geomlens.paths.graphs import component_labels, subgraph

# With the nodes in order of their components' sizes, those at these ranks choose the components.
# So one that holds a tenth of the nodes is never missed, and many small ones have their say too.
_RANKS = np.arange(1, 10) / 10


class Parts(NamedTuple):
    """The `largest` component, the `others` to examine, and the number of all components.

    `share` is that of the nodes whose components are large enough to have a geometry.
    """

    largest: Data
    others: list[Graph | Distances]
    total: int = 1
    share: float = 1.0


def parts_of(data: Data, least_points: int) -> Parts:
    if isinstance(data, Points):
        return Parts(data, [])
    graph = data if isinstance(data, Graph) else known_pairs(data)
    if graph is None or not (labels := component_labels(graph)).any():
        return Parts(data, [])

    def part(label: int) -> Graph | Distances:
        kept = labels == label
        return subgraph(data, kept) if isinstance(data, Graph) else submatrix(data, kept)

    sizes = np.bincount(labels)
    order = np.argsort(-sizes, kind="stable")
    places = np.unique(np.searchsorted(np.cumsum(sizes[order]), _RANKS * len(data), side="right"))
    drawn = [part(order[at]) for at in places if at > 0 and sizes[order[at]] >= least_points]
    others = [replace(each, notes=()) for each in drawn if not _is_one_place(each)]
    # A node without any distance says nothing for a geometry, or against it.
    share = sizes[sizes >= least_points].sum() / max(sizes[sizes > 1].sum(), 1)
    return Parts(part(order[0]), others, len(sizes), float(share))


def _is_one_place(part: Graph | Distances) -> bool:
    entries = entries_of(part)
    return bool(entries.size) and not (entries > 0).any()
