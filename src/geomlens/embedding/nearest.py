"""Each point's nearest others in an embedding, a block of rows at a time."""

from collections.abc import Callable

import numpy as np

from geomlens.core.arrays import Floats, Indices
from geomlens.runtime.limits import refuse_unfit
from geomlens.runtime.run import Run, blocks

_ENTRIES_PER_BLOCK = 2**19


def nearest_points(
    rows: Callable[[Indices], Floats], size: int, sources: Indices, count: int, run: Run
) -> tuple[Indices, Floats]:
    """For each source, its `count` nearest others and their distances. Ties go by their order.

    Where a source has fewer others at a finite distance, the rest of its row is infinite.
    """
    needed = 60 * len(sources) * count + 24 * run.threads * max(_ENTRIES_PER_BLOCK, size)
    work = f"Listing the {count:,} nearest of {len(sources):,} points"
    refuse_unfit(needed, work, fix="Ask for fewer.")
    found = np.zeros((len(sources), count), np.int32)
    distances = np.full((len(sources), count), np.inf)

    def fill(block: slice) -> None:
        table = rows(sources[block])
        table[np.arange(len(table)), sources[block]] = np.inf
        reach = np.partition(table, count - 1, axis=1)[:, count - 1 : count]
        row, column = np.nonzero(table <= np.nan_to_num(reach))
        order = np.lexsort((table[row, column], row))
        rank = np.arange(len(row)) - np.searchsorted(row, row)
        kept, rank = order[rank < count], rank[rank < count]
        found[block][row[kept], rank] = column[kept]
        distances[block][row[kept], rank] = table[row[kept], column[kept]]

    parts = blocks(len(sources), max(_ENTRIES_PER_BLOCK // size, 1))
    run.each("Finding the nearest points", fill, parts)
    return found, distances
