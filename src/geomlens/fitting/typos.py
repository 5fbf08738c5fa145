"""Finding the few grossly wrong entries of a small matrix from the triangles that they break."""

import numpy as np

from geomlens.core.arrays import Flags, Floats, Indices
from geomlens.core.data import Data
from geomlens.core.kernel import kernel
from geomlens.distances.check import checked_view
from geomlens.distances.view import DistanceView
from geomlens.runtime.run import Run

# Noise of a few percent does not make one side this much longer than the other two together.
_GROSS = 1.12
# One broken triangle cannot tell which of its sides is wrong.
_LEAST_TRIANGLES = 3
# Past this share of pairs the data is simply no metric, and is fitted as it is.
_MOST_TYPOS = 0.1


def trusted_view(data: Data, run: Run) -> DistanceView:
    """The distances that a fit should use."""
    return checked_view(data, run)


def find_typos(distances: Floats) -> Flags:
    """Mark the pairs to blame for the grossly broken triangles. NaN entries are unknown."""
    rest = distances.copy()
    typos = np.zeros(distances.shape, np.bool_)
    while True:
        broken = np.zeros(distances.shape, np.int32)
        _count_broken(rest, broken)
        if broken.max() < _LEAST_TRIANGLES:
            return typos
        # A sound pair shares broken triangles with the typos beside it, so the worst go first.
        typos |= broken >= max(0.7 * broken.max(), _LEAST_TRIANGLES)
        if typos.sum() > max(_MOST_TYPOS * np.isfinite(distances).sum(), 2):
            return np.zeros_like(typos)
        rest[typos] = np.nan


@kernel
def _count_broken(distances: Floats, broken: Indices) -> None:
    """Count for each pair the grossly broken triangles of which it is a side."""
    for first in range(len(distances)):
        for second in range(first):
            side, count = distances[first, second], 0
            for third in range(len(distances)):
                left, right = distances[first, third], distances[second, third]
                count += (
                    (side > _GROSS * (left + right))
                    | (left > _GROSS * (side + right))
                    | (right > _GROSS * (side + left))
                )
            broken[first, second] = broken[second, first] = count
