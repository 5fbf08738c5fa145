"""Kernels of the triangle oracle.

A row's key holds, from the top: its tile, the two ends of its long side, and the third point.
"""

import numpy as np

from geomlens.core.arrays import Floats, Indices, Offsets
from geomlens.core.kernel import kernel
from geomlens.paths.detours import ROUNDING_STEPS, Savings, Stops
from geomlens.paths.minplus import Entries

POINT_BITS = 15
TILE_SHIFT = 3 * POINT_BITS
_POINT_MASK = (1 << POINT_BITS) - 1


@kernel
def spread(x: Floats, pair: Indices, scale: float, first: int, last: int, grid: Entries) -> None:
    """Write these rows of the square matrix of x, as whole numbers."""
    for i in range(first, last):
        variables, row = pair[i].view(np.uint32), grid[i]
        for j in range(len(variables)):
            row[j] = np.rint(x[variables[j]] * scale)
        row[i] = 0


@kernel
def key_of(i: int, j: int, k: int, group: Indices, tile: Offsets) -> np.int64:
    corners = (((np.int64(i) << POINT_BITS) | j) << POINT_BITS) | k
    return np.int64((tile[group[i], group[j], group[k]] << TILE_SHIFT) | corners)


@kernel
def keys_between(
    savings: Savings,
    stops: Stops,
    first: int,
    most: float,
    group: Indices,
    tile: Offsets,
) -> tuple[Offsets, Offsets]:
    """The keys of a band's shortcuts: those that save less than `most`, and the others."""
    keys = np.empty(savings.size + 1, np.int64)
    small, large = 0, len(keys)
    for i in range(first, min(first + len(savings), len(group))):
        for j in range(i + 1, len(group)):
            saving, key = savings[i - first, j], key_of(i, j, stops[i - first, j], group, tile)
            # Writing at both ends, and keeping at most one, avoids unpredictable branches.
            keys[small] = keys[large - 1] = key
            small += (saving > ROUNDING_STEPS) & (saving < most)
            large -= (saving > ROUNDING_STEPS) & (saving >= most)
    return keys[:small].copy(), keys[large:].copy()


@kernel
def scan_pairs(grid: Entries, pairs: Offsets, parts: int, group: Indices, tile: Offsets) -> Offsets:
    """For each key's long side and each of `parts` ranges of stops, the best shortcut's key."""
    keys = np.empty(len(pairs) * parts + 1, np.int64)
    count, points = 0, len(group)
    for pair in pairs:
        i, j = (pair >> (2 * POINT_BITS)) & _POINT_MASK, (pair >> POINT_BITS) & _POINT_MASK
        out, back = grid[i], grid[j]
        for part in range(parts):
            # As in the product, each sum carries its stop in its lowest bits.
            best = np.int64(out[j]) << POINT_BITS
            for k in range(
                np.uint32(part * points // parts), np.uint32((part + 1) * points // parts)
            ):
                best = min(best, (np.int64(out[k] + back[k]) << POINT_BITS) | np.int64(k))
            keys[count] = key_of(i, j, int(best & _POINT_MASK), group, tile)
            count += best >> POINT_BITS < out[j]
    return keys[:count].copy()


@kernel
def decode(keys: Offsets, pair: Indices, sides: Indices) -> None:
    """Fill in the three variables of each key, the long side first."""
    for row in range(len(keys)):
        i = (keys[row] >> (2 * POINT_BITS)) & _POINT_MASK
        j = (keys[row] >> POINT_BITS) & _POINT_MASK
        k = keys[row] & _POINT_MASK
        sides[row, 0], sides[row, 1], sides[row, 2] = pair[i, j], pair[i, k], pair[j, k]


@kernel
def encode(
    sides: Indices, first: Indices, second: Indices, group: Indices, tile: Offsets
) -> Offsets:
    """The reverse of `decode`, for variables that join `first` and `second`."""
    keys = np.empty(len(sides), np.int64)
    for row in range(len(sides)):
        long, left = sides[row, 0], sides[row, 1]
        third = first[left] ^ second[left] ^ first[long]
        keys[row] = key_of(first[long], second[long], third, group, tile)
    return keys
