"""A quick look at every entry of a large matrix, which tells noise from entries worth a search.

Each entry is tried in its triangles with the nearest neighbors of its ends, which are the tightest,
and with two random points. Noise breaks such triangles about as badly in every part of every row.
A wrong entry or a wrong point stands out from that.
"""

from typing import NamedTuple

import numpy as np

from geomlens.core.arrays import Floats, Indices, Offsets
from geomlens.core.data import Distances
from geomlens.core.kernel import inlined_kernel, kernel
from geomlens.distances.check import Violation
from geomlens.outliers.settings import SETTINGS
from geomlens.runtime.run import Run, row_blocks

# A row's noise is the median of its parts' worst triangles, which a few wrong entries do not move.
_PARTS = 5
# The worst triangle of noise has up to this many times the excess of a noisy row.
_TAIL = 7.0
# Past this ratio, the tail of even heavy noise is no longer than twice that excess.
_HEAVY = 2.0
# The low bits of a number that are given over to its column.
_TAG = 2**20 - 1


class Screened(NamedTuple):
    """The most broken triangle that was seen, its `corners`, and whether it `stands_out`.

    Gross faults are `widespread` where noise is heavy, and where very many entries are wrong.
    """

    violation: Violation
    corners: Offsets
    stands_out: bool
    widespread: bool


def screen(data: Distances, allowed: float, run: Run) -> Screened | None:
    """None if no triangle that is tried is broken by more than is `allowed`."""
    matrix = np.ascontiguousarray(data.matrix)
    size = len(matrix)
    partners = np.random.default_rng(0).permutation(size).repeat(2).reshape(-1, 2).astype(np.int32)
    worst = np.empty((size, 2, _PARTS), np.int64)

    def look(block: slice) -> None:
        _worst_triangles(matrix, allowed, block.start, partners[block], worst[block])

    run.map(look, row_blocks(size, size))
    ratios = (worst & ~_TAG).view(np.float64)
    if ratios.max() <= 1:
        return None
    # A point whose distances are too short is the nearest of many rows, and counts only once.
    rows = np.unique(partners[:, 0], return_index=True)[1]
    noise = float(np.quantile(np.median(ratios[rows].max(axis=1), axis=1), 0.9).clip(1.0, 1e30))
    limit = np.clip(noise**_TAIL, SETTINGS.gross, max(noise**2, _HEAVY))
    point, turn, part = np.unravel_index(ratios.argmax(), ratios.shape)
    corners = np.array([point, partners[point, turn], worst[point, turn, part] & _TAG])
    opposite = matrix[np.roll(corners, 1), np.roll(corners, 2)]
    detour = np.roll(corners, 1 - int(opposite.argmax())).tolist()
    excess = float(2 * opposite.max() - opposite.sum())
    violation = Violation(excess, tuple(data.names[point] for point in detour))
    return Screened(violation, corners, bool(ratios.max() > limit), noise > SETTINGS.gross)


@kernel
def _worst_triangles(
    matrix: Floats, allowed: float, first: int, partners: Indices, worst: Offsets
) -> None:
    """Make each row's nearest point its first partner, and find the `worst` third corners.

    Theirs is the largest ratio of the longest side to the other two and `allowed` together.
    """
    size = len(matrix)
    for at in range(len(partners)):
        row = matrix[first + at]
        least = _tagged(np.inf, 0)
        for other in range(size):
            is_known = (other != first + at) & (row[other] >= 0)
            least = min(least, _tagged(row[other] if is_known else np.inf, other))
        partners[at, 0] = least & _TAG
        for turn in range(2):
            apart, beside = row[partners[at, turn]], matrix[partners[at, turn]]
            for part in range(_PARTS):
                start, end = part * size // _PARTS, (part + 1) * size // _PARTS
                most = 0
                for other in range(np.uint32(start), np.uint32(end)):
                    longest = max(row[other], beside[other], apart)
                    ratio = longest / (row[other] + beside[other] + apart - longest + allowed)
                    most = max(most, _tagged(ratio if ratio > 0 else 0.0, other))
                worst[at, turn, part] = most


@inlined_kernel
def _tagged(value: float, column: int) -> int:
    """Positive floats are in the order of their bits, and only extremes of integers vectorize."""
    return int(np.float64(value).view(np.int64) & ~_TAG | column)
