"""Any kind of data as a graph, for the measures that need edges."""

from dataclasses import replace

import numpy as np

from geomlens.core.arrays import Floats
from geomlens.core.data import Data, Distances, Graph
from geomlens.core.errors import InputError
from geomlens.core.options import reading_option
from geomlens.distances.check import outsized_notes
from geomlens.distances.neighbors import as_graph, resolve_points
from geomlens.distances.view import refuse_negative
from geomlens.runtime.run import Run

JOINED = "Each point is joined to its nearest 5% (at least 3), and these edges count as one hop."


def load_graph(given: Data, run: Run) -> Graph:
    """The input as a graph that has edges, with notes on how it was made."""
    data = resolve_points(given, run, substitute=False)
    refuse_negative(data)
    graph = as_graph(data, run)
    refuse_no_edges(graph)
    notes = (JOINED,) if isinstance(data, Distances) else outsized_notes(data)
    # A new object would have to build its neighbor lists again.
    return replace(graph, notes=(*graph.notes, *notes)) if notes else graph


def refuse_no_edges(graph: Graph) -> None:
    if not len(graph.sources):
        raise InputError("The graph has no edges, so it has no neighborhoods to measure.")
    if graph.lengths is not None and not graph.lengths.any():
        raise InputError(
            f"Every edge has length zero. Give {reading_option('weights', 'ignore')} to count hops."
        )


def sums_at_nodes(graph: Graph, values: Floats) -> Floats:
    """For each node, the sum of its edges' values."""
    sums = np.bincount(graph.sources, values, len(graph))
    return np.asarray(sums + np.bincount(graph.targets, values, len(graph)), np.float64)
