"""Graphs, distances and points laid out as the tables that `read` gets back."""

from pathlib import Path

import numpy as np
import pandas as pd

from geomlens.core.arrays import Floats, Offsets
from geomlens.core.data import Data, Distances, Graph, Names, Points, has_unknown, name_index
from geomlens.core.errors import InputError
from geomlens.core.rows import Ends
from geomlens.distances.measurements import as_given, measured_rows, measurements
from geomlens.distances.merging import as_matrix
from geomlens.distances.metrics import GREAT_CIRCLE
from geomlens.io.interpret.edges import lists_most_pairs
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
    if isinstance(data, Points):
        return _rows(data), True
    if isinstance(data, Distances) and _is_whole_matrix(data):
        return _matrix(data), True
    return _edge_list(data), False


def _is_whole_matrix(distances: Distances) -> bool:
    """A list stays one where a matrix would have gaps, or lose the repeats of a pair."""
    if distances.rows is None or measured_rows(distances) is None:
        return True
    first, second, lengths = measurements(distances)
    return np.array_equal(distances.matrix[first, second], lengths) and not has_unknown(distances)


def as_distances(data: Data, path: Path, notes: list[str]) -> Distances:
    """For formats that hold only a matrix. A graph's other pairs become unknown entries."""
    if isinstance(data, Distances):
        return data
    if isinstance(data, Points) or data.lengths is None:
        raise InputError(f"{path} holds distances, and the data is {data}. Use the ending .csv.")
    refuse_large_matrix(len(data), "Write the graph to a .csv file.")
    notes.append(f"{path.name} holds the graph as a matrix: pairs without an edge are unknown.")
    return as_matrix(data, data.lengths)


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


def _edge_list(data: Graph | Distances) -> pd.DataFrame:
    """Each row that has a value as it was given, or else each edge."""
    # Lengths that were made from similarities at the caller's word must come back as lengths.
    is_converted = data.rows and data.rows.declared and data.rows.meaning != "length"
    values: Floats | None
    if data.rows and data.rows.values is not None and not is_converted:
        first, second, values = data.rows.first, data.rows.second, data.rows.values
    else:
        assert isinstance(data, Graph)
        first, second = data.sources, data.targets
        values = data.values if data.lengths is None else data.lengths
    first, second, places = _introducing(first, second, len(data))
    names = name_index(data.names).to_numpy(object)
    # An edge between nodes of these names would look like a second header.
    ends = ("from", "to") if "source" in data.names else ("source", "target")
    frame = pd.DataFrame({ends[0]: names[first], ends[1]: names[second]})
    if values is None:
        return frame
    if isinstance(data, Distances):
        title = "distance"
    elif data.rows and not data.rows.declared and titles.is_similarity(data.rows.title):
        title = str(data.rows.title)
    elif data.lengths is None:
        title = "value"
    else:
        # A plain list of most pairs would come back as distances.
        title = titles.GRAPH_LENGTH if lists_most_pairs(data) else "length"
    frame[title] = np.append(values, 0.0 if titles.is_length(title) else np.nan)[places]
    return frame


def _introducing(first: Ends, second: Ends, nodes: int) -> tuple[Ends, Ends, Offsets]:
    """The pairs, and their former places, in an order in which the nodes first appear in turn.

    A node that no pair can introduce in its turn gets a loop, whose place is -1.
    """
    places = np.arange(len(first))
    if np.array_equal(pd.unique(np.column_stack([first, second]).ravel()), np.arange(nodes)):
        return first, second, places
    low, high = np.minimum(first, second), np.maximum(first, second)
    introduced = np.zeros(nodes, bool)
    introduced[high] = True
    introduced[low[high == low + 1]] = True
    loops = np.flatnonzero(~introduced)
    low, high = np.append(low, loops), np.append(high, loops)
    order = np.lexsort((-low, high))
    return low[order], high[order], np.append(places, np.full(len(loops), -1))[order]


def _matrix(distances: Distances) -> pd.DataFrame:
    # Other programs expect an empty corner, so it is filled only where `read` would have to ask.
    doubtful = len(distances) < 3 or could_be_adjacency(distances.matrix)
    index = name_index(distances.names).rename(titles.DISTANCES_CORNER if doubtful else None)
    return pd.DataFrame(as_given(distances), index=index, columns=index, copy=False)


def _rows(points: Points) -> pd.DataFrame:
    axes = [f"{titles.COORDINATE}{axis + 1}" for axis in range(points.coordinates.shape[1])]
    axes = ["lat", "lon"] if points.metric == GREAT_CIRCLE else axes
    frame = pd.DataFrame(points.coordinates, index=name_index(points.names), columns=axes)
    if points.attributes is None:
        return frame
    return pd.concat([frame, points.attributes.set_axis(frame.index)], axis=1)
