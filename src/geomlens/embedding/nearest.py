"""Each point's nearest others in an embedding, a block of rows at a time."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from geomlens.core.arrays import Floats, Indices
from geomlens.distances.neighbors import nearest_in_rows
from geomlens.runtime.limits import refuse_unfit
from geomlens.runtime.run import Run, blocks

_ENTRIES_PER_BLOCK = 2**19


def nearest_points(
    rows: Callable[[Indices], Floats], size: int, sources: Indices, count: int, run: Run
) -> list[NDArray[Any]]:
    """Each source beside its `count` nearest others and their distances, where those are finite."""
    needed = 60 * len(sources) * count + 24 * run.threads * max(_ENTRIES_PER_BLOCK, size)
    work = f"Listing the {count:,} nearest of {len(sources):,} points"
    refuse_unfit(needed, work, fix="Ask for fewer.")

    def listed(block: slice) -> tuple[NDArray[Any], ...]:
        table = rows(sources[block])
        row, column = np.nonzero(nearest_in_rows(table, sources[block].astype(np.int64), count))
        order = np.lexsort((table[row, column], row))
        return sources[block][row], column[order], table[row, column][order]

    parts = blocks(len(sources), max(_ENTRIES_PER_BLOCK // size, 1)) or [slice(0)]
    return [
        *map(
            np.concatenate, zip(*run.each("Finding the nearest points", listed, parts), strict=True)
        )
    ]
