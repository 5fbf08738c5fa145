"""The direct distances of any number of points, a few rows at a time."""

import numpy as np

from geomlens.core.arrays import Floats, Indices
from geomlens.distances.metrics import Measure
from geomlens.runtime.run import Run, blocks

_ENTRIES_PER_TASK = 2**17
# An axis counts where the points spread along it by this share of the longest.
_LEAST_SPREAD = 1e-3
_MOST_DECOMPOSED = 1000


def direct_table(measure: Measure, sources: Indices, targets: Indices, run: Run) -> Floats:
    table, own = np.empty((len(sources), len(targets))), sources.astype(np.int64)

    def fill(block: slice) -> None:
        table[:, block] = measure.lengths(measure.between(own, targets[block].astype(np.int64)))

    width = _ENTRIES_PER_TASK // max(len(sources), measure.vectors.shape[1])
    run.map(fill, blocks(len(targets), max(width, 64)))
    return table


def spanned_dimensions(measure: Measure) -> int | None:
    """How many flat dimensions hold the vectors. None where that would take long to find."""
    if min(measure.vectors.shape) > _MOST_DECOMPOSED:
        return None
    centered = measure.vectors - measure.vectors.mean(axis=0)
    centered /= np.abs(centered).max() or 1.0
    narrow = centered if len(centered) > centered.shape[1] else centered.T
    variances = np.linalg.eigvalsh(narrow.T @ narrow)
    return int((variances > _LEAST_SPREAD**2 * variances[-1]).sum())
