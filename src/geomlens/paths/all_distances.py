"""The table of all distances in a graph."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from geomlens.core.arrays import Indices
from geomlens.core.bits import WORD, lowest_bit
from geomlens.core.data import Adjacency, Graph, adjacency, entries_of
from geomlens.core.kernel import kernel
from geomlens.paths.bit_parallel_bfs import Wave, advance, launch, new_wave
from geomlens.paths.dijkstra import length_rows
from geomlens.paths.frontier import new_search
from geomlens.paths.reordering import packed
from geomlens.runtime.run import Run, blocks
from geomlens.runtime.work_budget import BLOCK_WORK, in_time, search_work

#: Hop counts as 32-bit floats, which hold them exactly, or lengths as 64-bit floats.
Table: TypeAlias = NDArray[Any]


def table_work(graph: Graph) -> float:
    if graph.lengths is None:
        return len(graph) * (8.0 * len(graph) + len(graph.sources) / 2)
    return len(graph) * search_work(graph)


def all_distances(graph: Graph, run: Run) -> Table | None:
    """The distances, or None if the time ran out. Without lengths, the graph must be connected."""
    nodes = len(graph)
    table = np.empty((nodes, nodes), np.float32 if graph.lengths is None else np.float64)
    order, size = np.arange(nodes, dtype=np.int32), WORD
    if graph.lengths is None:
        links, _, place = packed(graph)
        order[place] = order.copy()
    else:
        links, size = adjacency(graph), int(np.clip(BLOCK_WORK // search_work(graph), 1, WORD))

    def fill(rows: Table, block: slice) -> bool:
        if graph.lengths is None:
            _hop_rows(links, block.start, block.stop - block.start, order, new_wave(links), rows)
        else:
            length_rows(links, entries_of(graph), order[block], new_search(links), rows[block])
        return True

    done = in_time(run, "Finding shortest paths", fill, table, blocks(nodes, size))
    return table if all(done) else None


@kernel
def _hop_rows(
    graph: Adjacency, first: int, count: int, order: Indices, wave: Wave, table: Table
) -> None:
    """Fill `count` rows from a packed graph, whose node v is ``order[v]`` in the table."""
    # Rows are gathered side by side first: writing to 64 of them in turn would thrash the cache.
    columns = np.empty((len(order), WORD), np.float32)
    launch(wave, first, count)
    hops, size = 0, count
    while size:
        for place in range(size):
            node, bits = order[wave.frontier[place]], wave.fresh[wave.frontier[place]]
            while bits:
                source = lowest_bit(bits)
                columns[np.uint32(node), np.uint32(source)] = hops
                bits ^= 1 << source
        hops, size = hops + 1, advance(graph, wave, size)
    for start in range(0, len(order), WORD):
        for source in range(count):
            row = np.uint32(order[first + source])
            for column in range(np.uint32(start), np.uint32(min(start + WORD, len(order)))):
                table[row, column] = columns[column, source]
