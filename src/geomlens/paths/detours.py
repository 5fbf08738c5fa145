"""Each pair's shortest detour through one other point, from a single min-plus product.

Entries are rounded to whole numbers, and each sum carries its middle point in the bits below them.
The minimum then names its own place at no cost.
"""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from geomlens.core.arrays import Floats
from geomlens.core.kernel import kernel
from geomlens.paths.minplus import Entries, bands, lower_by_product, padded

Savings: TypeAlias = NDArray[np.float32]
Stops: TypeAlias = NDArray[np.int16]

#: Rounding three entries changes a saving by no more than this many steps of the grid.
ROUNDING_STEPS = 1.5


class Grid:
    """A symmetric matrix of whole numbers, in `entries`.

    With 1,000 points a step of the grid is 1e-12 of the largest entry, or 2e-6 where the grid is
    `coarse`, which is several times faster. The step grows in proportion to the number of points.
    """

    def __init__(self, points: int, *, coarse: bool = False) -> None:
        self.coarse, self._points, self._bits = coarse, points, points.bit_length()
        # A sum of two entries fits 31 bits, or the 53 of a float, above the bits of its stop.
        # The cap for few points leaves 15 bits of a 64-bit integer free, for the oracle's scans.
        self._most: int = 2 ** ((29 if coarse else 50) - max(self._bits, 4))
        self.entries = padded(points, (np.int32 if coarse else np.float64)(0))
        self.bands = bands(len(self.entries))

    def fit(self, values: Floats) -> float:
        """The factor that brings these values to the grid's range."""
        return self._most / (float(max(values.max(), -values.min())) or 1.0)

    def shortcuts(self, band: slice) -> tuple[Savings, Stops]:
        """For rows i of `band` and columns j > i, the steps saved by the best stop, and that."""
        entries, slots = self.entries, 1 << self._bits
        sums = np.full_like(entries[band], 3 * self._most * slots)
        tags = np.arange(self._points, dtype=entries.dtype)
        lower_by_product(
            entries[band] * slots, entries[: self._points], slots, tags, sums, band.start
        )
        savings, stops = np.zeros(sums.shape, np.float32), np.zeros(sums.shape, np.int16)
        _read_sums(entries, sums, self._points, self._bits, band.start, savings, stops)
        return savings, stops


@kernel
def _read_sums(
    entries: Entries,
    sums: Entries,
    points: int,
    bits: int,
    first: int,
    savings: Savings,
    stops: Stops,
) -> None:
    for i in range(first, min(first + len(sums), points)):
        for j in range(np.uint32(i + 1), np.uint32(points)):
            total = np.int64(sums[i - first, j])
            savings[i - first, j] = np.int64(entries[i, j]) - (total >> bits)
            stops[i - first, j] = total & ((1 << bits) - 1)
