"""A quick look at every entry of a large matrix, which tells noise from entries worth a search.

Each entry is tried in its triangles with the nearest neighbors of its ends, which are the tightest,
and with two random points. Noise breaks such triangles about as badly in every row. A wrong entry
stands out from that.
"""

from typing import NamedTuple

import numpy as np

from geomlens.core.arrays import Floats, Indices
from geomlens.core.data import Distances
from geomlens.core.kernel import inlined_kernel, kernel
from geomlens.distances.check import Violation
from geomlens.outliers.settings import SETTINGS
from geomlens.runtime.run import Run, row_blocks

# An entry stands out past this many times the excess that nine rows in ten stay below.
_BEYOND_USUAL = 5.0
_NEARLY_USUAL = 1.5
# Only heavy noise makes one side of a triangle twice as long as the other two.
_BEYOND_NOISE = 2.0
# The low bits of a number that are given over to its column.
_TAG = 2**20 - 1


class Screened(NamedTuple):
    """The most broken triangle that was seen, and whether that is more than noise.

    If so, it is `widespread` where many rows are nearly as bad, as heavy noise can make them too.
    """

    violation: Violation
    stands_out: bool
    widespread: bool


def screen(data: Distances, allowed: float, run: Run) -> Screened | None:
    """None if no triangle that is tried is broken by more than is `allowed`."""
    matrix = np.ascontiguousarray(data.matrix)
    points = np.arange(len(matrix), dtype=np.int32)
    corners = np.column_stack([points, points, np.random.default_rng(0).permutation(points)])
    ratios = np.empty(len(matrix))

    def look(block: slice) -> None:
        _worst_triangles(matrix, allowed, corners[block], ratios[block])

    run.map(look, row_blocks(len(matrix), len(matrix)))
    if ratios.max() <= 1:
        return None
    usual = min(max(float(np.quantile(ratios, 0.9)), 1.0), 1e30)
    limit = min(max(usual**_BEYOND_USUAL, SETTINGS.gross), _BEYOND_NOISE)
    triangle = corners[ratios.argmax()]
    opposite = matrix[np.roll(triangle, 1), np.roll(triangle, 2)]
    detour = np.roll(triangle, 1 - int(opposite.argmax())).tolist()
    size = float(2 * opposite.max() - opposite.sum())
    violation = Violation(size, tuple(data.names[point] for point in detour))
    return Screened(
        violation, bool(ratios.max() > limit), bool(ratios.max() < usual**_NEARLY_USUAL)
    )


@kernel
def _worst_triangles(matrix: Floats, allowed: float, corners: Indices, ratios: Floats) -> None:
    """Each row of `corners` comes with its point first and a random one last.

    It gets the triangle whose longest side is the most times the other two and `allowed` together.
    """
    for at in range(len(corners)):
        point = corners[at, 0]
        row = matrix[point]
        least = _tagged(np.inf, 0)
        for other in range(len(row)):
            is_known = (other != point) & (row[other] >= 0)
            least = min(least, _tagged(row[other] if is_known else np.inf, other))
        worst = 0
        for partner in (least & _TAG, np.int64(corners[at, 2])):
            apart, beside = row[partner], matrix[partner]
            most = 0
            for other in range(len(row)):
                longest = max(row[other], beside[other], apart)
                ratio = longest / (row[other] + beside[other] + apart - longest + allowed)
                most = max(most, _tagged(ratio if ratio > 0 else 0.0, other))
            if most > worst:
                worst = most
                corners[at, 1] = partner
                corners[at, 2] = most & _TAG
        ratios[at] = np.int64(worst & ~_TAG).view(np.float64)


@inlined_kernel
def _tagged(value: float, column: int) -> int:
    """Positive floats are in the order of their bits, and only extremes of integers vectorize."""
    return int(np.float64(value).view(np.int64) & ~_TAG | column)
