"""Graphs, distances and points laid out as the tables that `read` gets back."""

from pathlib import Path

import numpy as np
import pandas as pd

from geomlens.core.data import Data, Distances, Graph, Names, Points, name_index
from geomlens.core.errors import InputError
from geomlens.io.interpret.edges import distances_of
from geomlens.io.interpret.matrices import could_be_adjacency
from geomlens.io.output.atomic import Outputs
from geomlens.io.tables import titles
from geomlens.runtime.limits import refuse_large_matrix


def write_table(data: Data, path: Path, outputs: Outputs) -> None:
    frame, index = _frame_of(data)
    outputs.table(frame, path, index=index)


def _frame_of(data: Data) -> tuple[pd.DataFrame, bool]:
    """The table, and whether its index is part of it."""
    _check_names(data.names)
    if isinstance(data, Graph):
        return _edge_list(data), False
    return _matrix(data) if isinstance(data, Distances) else _rows(data), True


def as_distances(data: Data, path: Path, notes: list[str]) -> Distances:
    """For formats that hold only a matrix. A graph's other pairs become unknown entries."""
    if isinstance(data, Distances):
        return data
    if isinstance(data, Points) or data.lengths is None:
        raise InputError(f"{path} holds distances, and the data is {data}. Use the ending .csv.")
    refuse_large_matrix(len(data), "Write the graph to a .csv file.")
    notes.append(f"{path.name} holds the graph as a matrix: pairs without an edge are unknown.")
    return distances_of(data, data.lengths, [])


def _check_names(names: Names) -> None:
    seen = set()
    for name in names:
        text = str(name).strip()
        if not text or text in seen or "\n" in text or "\r" in text:
            raise InputError(
                f"The name {name!r} cannot be written: as text it is blank, has a line break or "
                "equals another name. Rename it."
            )
        seen.add(text)


def _edge_list(graph: Graph) -> pd.DataFrame:
    """Edges in an order in which the nodes first appear as in `names`.

    A node that no edge can introduce in its turn gets a loop, which `read` drops.
    """
    introduced = np.zeros(len(graph), bool)
    introduced[graph.targets] = True
    introduced[graph.sources[graph.targets == graph.sources + 1]] = True
    loops = np.flatnonzero(~introduced)
    sources, targets = np.hstack([graph.sources, loops]), np.hstack([graph.targets, loops])
    order = np.lexsort((-sources, targets))
    names = name_index(graph.names).to_numpy(object)
    # An edge between nodes of these names would look like a second header.
    first, second = ("from", "to") if "source" in graph.names else ("source", "target")
    frame = pd.DataFrame({first: names[sources[order]], second: names[targets[order]]})
    # A plain list of all pairs would come back as distances.
    complete = len(graph.sources) == len(graph) * (len(graph) - 1) // 2
    if graph.lengths is not None:
        title, values = titles.GRAPH_LENGTH if complete else "length", graph.lengths
    elif graph.values is not None:
        title, values = titles.GRAPH_VALUE if complete else "value", graph.values
    else:
        return frame
    frame[title] = np.append(values, np.zeros(len(loops)))[order]
    return frame


def _matrix(distances: Distances) -> pd.DataFrame:
    # Other programs expect an empty corner, so it is filled only where `read` would have to ask.
    doubtful = len(distances) < 3 or could_be_adjacency(distances.matrix)
    index = name_index(distances.names).rename(titles.DISTANCES_CORNER if doubtful else None)
    return pd.DataFrame(distances.matrix, index=index, columns=index, copy=False)


def _rows(points: Points) -> pd.DataFrame:
    axes = [f"{titles.COORDINATE}{axis + 1}" for axis in range(points.coordinates.shape[1])]
    frame = pd.DataFrame(points.coordinates, index=name_index(points.names), columns=axes)
    if points.attributes is None:
        return frame
    return pd.concat([frame, points.attributes.set_axis(frame.index)], axis=1)
