"""The table of all distances in a graph."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from geomlens.core.bits import WORD
from geomlens.core.data import Graph, adjacency, entries_of
from geomlens.paths.bit_parallel_bfs import hop_columns
from geomlens.paths.dijkstra import length_rows
from geomlens.paths.frontier import new_search
from geomlens.paths.reordering import packed
from geomlens.runtime.limits import fits
from geomlens.runtime.run import Run, blocks
from geomlens.runtime.work_budget import BLOCK_WORK, in_time, search_work

#: Hop counts as 32-bit floats, which hold them exactly, or lengths as 64-bit floats.
Table: TypeAlias = NDArray[Any]

# Up to this size, an embedding wants every row.
_MOST_KEPT, _MOST_KEPT_BYTES = 8192, 2**28
# A table is kept only with this many times its memory and its seconds to spare.
_SPARE = 8
_kept: ContextVar[tuple[Graph, Table] | None] = ContextVar("kept", default=None)


def table_work(graph: Graph) -> float:
    if graph.lengths is None:
        return len(graph) * (8.0 * len(graph) + len(graph.sources) / 2)
    return len(graph) * search_work(graph)


def all_distances(graph: Graph, run: Run) -> Table | None:
    """The distances, or None if the time ran out. Without lengths, the graph must be connected."""
    kind = np.float32 if graph.lengths is None else np.float64
    table = kept_table(graph)
    return _measured(graph, kind, run) if table is None else table.astype(kind)


@contextmanager
def keeping_distances(graph: Graph | None, run: Run) -> Iterator[None]:
    """Find a small connected graph's distances once, for all the enclosed work that wants them.

    Nothing is kept where memory or time is short. The distances are the same either way.
    """
    if graph is None or kept_table(graph) is not None:
        yield
        return
    kind = np.uint16 if graph.lengths is None else np.float64
    size, table = np.dtype(kind).itemsize * len(graph) ** 2, None
    quick = _SPARE * table_work(graph) / 1e9 < run.seconds_left
    if len(graph) <= _MOST_KEPT and size <= _MOST_KEPT_BYTES and quick and fits(_SPARE * size):
        table = _measured(graph, kind, run)
    token = _kept.set(None if table is None else (graph, table))
    try:
        yield
    finally:
        _kept.reset(token)


def kept_table(graph: Graph) -> Table | None:
    """The table that `keeping_distances` holds for these edges and lengths. Do not write to it."""
    if (
        (kept := _kept.get())
        and kept[0].sources is graph.sources
        and kept[0].lengths is graph.lengths
    ):
        return kept[1]
    return None


def _measured(graph: Graph, kind: type[np.number], run: Run) -> Table | None:
    nodes = len(graph)
    table: Table = np.empty((nodes, nodes), kind)
    everyone, size = np.arange(nodes, dtype=np.int32), WORD
    if graph.lengths is None:
        # Consecutive nodes of the packed graph are near each other.
        links, _, place = packed(graph)
        order = np.argsort(place)
    else:
        links, size = adjacency(graph), int(np.clip(BLOCK_WORK // search_work(graph), 1, WORD))

    def fill(rows: Table, block: slice) -> bool:
        if graph.lengths is None:
            rows[order[block]] = hop_columns(links, everyone[block])[place].T
        else:
            length_rows(links, entries_of(graph), everyone[block], new_search(links), rows[block])
        return True

    done = in_time(run, "Finding shortest paths", fill, table, blocks(nodes, size))
    return table if all(done) else None
