"""The table of all distances in a graph."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from geomlens.core.bits import WORD
from geomlens.core.data import Graph, adjacency, entries_of
from geomlens.paths.bit_parallel_bfs import hop_columns
from geomlens.paths.dijkstra import hop_rows, length_rows
from geomlens.paths.frontier import new_search
from geomlens.paths.reordering import packed
from geomlens.paths.sweeps import MOST_SWEPT_HOPS, SWEPT_SOURCES, swept_columns
from geomlens.runtime.limits import fits
from geomlens.runtime.run import Run, blocks, row_blocks
from geomlens.runtime.work_budget import BLOCK_WORK, in_time, search_work

#: Hop counts as integers that hold the sum of any two, or lengths as 64-bit floats.
Table: TypeAlias = NDArray[Any]

# Up to this size, an embedding wants every row.
_MOST_KEPT, _MOST_KEPT_BYTES = 8192, 2**28
# A table is kept only with this many times its memory and its seconds to spare.
_SPARE = 8
_kept: ContextVar[tuple[Graph, Table] | None] = ContextVar("kept", default=None)


def table_work(graph: Graph) -> float:
    if graph.lengths is not None:
        # One search after another finds the graph in the cache.
        return len(graph) * search_work(graph) / 3
    if (hops := _most_hops(graph)) > MOST_SWEPT_HOPS:
        return len(graph) * (8.0 * len(graph) + len(graph.sources) / 2)
    sweep = 10 * len(graph) + 2 * len(graph.sources)
    return len(graph) * (len(graph) + hops * sweep / SWEPT_SOURCES)


def table_type(graph: Graph) -> np.dtype[Any]:
    """For hops, this is narrowest where the first node is central."""
    if graph.lengths is not None:
        return np.dtype(np.float64)
    return np.min_scalar_type(-2 * _most_hops(graph) - 1)


def _most_hops(graph: Graph) -> int:
    """A bound on the diameter of a connected graph, from the way through its first node."""
    row = np.full((1, len(graph)), np.inf)
    hop_rows(adjacency(graph), np.zeros(1, np.int32), row)
    return int(min(2 * row.max(), len(graph)))


def all_distances(graph: Graph, run: Run) -> Table | None:
    """The distances, or None if the time ran out. Without lengths, the graph must be connected."""
    table = kept_table(graph)
    kind = table_type(graph)
    return _measured(graph, kind, run) if table is None else table.astype(kind)


@contextmanager
def keeping_distances(graph: Graph | None, run: Run) -> Iterator[None]:
    """Find a small connected graph's distances once, for all the enclosed work that wants them.

    Nothing is kept where memory or time is short. The distances are the same either way.
    """
    if graph is None or kept_table(graph) is not None:
        yield
        return
    kind = np.dtype(np.uint16 if graph.lengths is None else np.float64)
    size = kind.itemsize * len(graph) ** 2
    table = None
    small = len(graph) <= _MOST_KEPT and size <= _MOST_KEPT_BYTES and fits(_SPARE * size)
    if small and _SPARE * table_work(graph) / 1e9 < run.seconds_left:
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


def _measured(graph: Graph, kind: np.dtype[Any], run: Run) -> Table | None:
    nodes = len(graph)
    everyone = np.arange(nodes, dtype=np.int32)
    table: Table = np.empty((nodes, nodes), kind)
    if graph.lengths is not None:
        links = adjacency(graph)
        size = int(np.clip(BLOCK_WORK // search_work(graph), 1, WORD))

        def fill(block: slice) -> None:
            length_rows(links, entries_of(graph), everyone[block], new_search(links), table[block])

    elif _most_hops(graph) <= MOST_SWEPT_HOPS:
        links = adjacency(graph)
        size = SWEPT_SOURCES
        # The first block of columns would have to wait for every page of the table.
        _in_blocks(run, lambda rows: table[rows].fill(0), row_blocks(nodes, nodes))

        def fill(block: slice) -> None:
            table[:, block] = swept_columns(links, block)

    else:
        # Consecutive nodes of the packed graph are near each other.
        links, _, place = packed(graph)
        order = np.argsort(place)
        size = WORD

        def fill(block: slice) -> None:
            table[order[block]] = hop_columns(links, everyone[block])[place].T

    return table if _in_blocks(run, fill, blocks(nodes, size)) else None


def _in_blocks(run: Run, work: Callable[[slice], None], parts: list[slice]) -> bool:
    """Whether there was time for all."""

    def done(_: None, part: slice) -> bool:
        work(part)
        return True

    return all(in_time(run, "Finding shortest paths", done, None, parts))
