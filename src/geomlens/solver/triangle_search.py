"""Kernels of the triangle oracle.

A row's key holds, from the top: its tile, the two ends of its long side, and the third point.
"""

import numpy as np

from geomlens.core.arrays import Floats, Indices, Offsets
from geomlens.core.kernel import kernel

POINT_BITS = 15
TILE_SHIFT = 3 * POINT_BITS
_POINT_MASK = (1 << POINT_BITS) - 1


@kernel
def spread(x: Floats, pair: Indices, scale: float, first: int, last: int, grid: Floats) -> None:
    """Write these rows of the square matrix of x, as whole numbers."""
    for i in range(first, last):
        variables, row = pair[i].view(np.uint32), grid[i]
        for j in range(len(variables)):
            row[j] = np.rint(x[variables[j]] * scale)
        row[i] = 0.0


@kernel
def excess_by_stops(
    x: Floats, pair: Indices, first: int, stops: Indices, excess: Floats, via: Indices
) -> None:
    """For each pair in the rows from `first` on, note its stop and how much shorter that way is."""
    for i in range(first, min(first + len(stops), len(pair))):
        for j in range(i + 1, len(pair)):
            k, variable = stops[i - first, j], pair[i, j]
            via[variable] = k
            direct = k in (i, j)
            excess[variable] = 0.0 if direct else x[variable] - x[pair[i, k]] - x[pair[j, k]]


@kernel
def scan_pairs(
    grid: Floats, first: Indices, second: Indices, points: int, parts: int
) -> tuple[Offsets, Indices]:
    """For each pair and each of `parts` ranges of stops, the best stop if it is a shortcut."""
    places = np.empty(len(first) * parts, np.int64)
    stops = np.empty(len(first) * parts, np.int32)
    count = 0
    for place in range(len(first)):
        out, back = grid[first[place]], grid[second[place]]
        for part in range(parts):
            start, end = part * points // parts, (part + 1) * points // parts
            best, stop = out[second[place]], -1
            for k in range(np.uint32(start), np.uint32(end)):
                if out[k] + back[k] < best:
                    best, stop = out[k] + back[k], k
            if stop >= 0:
                places[count], stops[count] = place, stop
                count += 1
    return places[:count], stops[:count]


@kernel
def encode(
    variables: Offsets, stops: Indices, ends: tuple[Indices, Indices], group: Indices, tile: Offsets
) -> Offsets:
    """The keys of the triangles with these long sides and third points."""
    keys = np.empty(len(variables), np.int64)
    for row in range(len(keys)):
        i, j, k = np.int64(ends[0][variables[row]]), ends[1][variables[row]], stops[row]
        corners = (((i << POINT_BITS) | j) << POINT_BITS) | k
        keys[row] = (tile[group[i], group[j], group[k]] << TILE_SHIFT) | corners
    return keys


@kernel
def decode(keys: Offsets, pair: Indices, sides: Indices) -> None:
    """Fill in the three variables of each key, the long side first."""
    for row in range(len(keys)):
        i = (keys[row] >> (2 * POINT_BITS)) & _POINT_MASK
        j = (keys[row] >> POINT_BITS) & _POINT_MASK
        k = keys[row] & _POINT_MASK
        sides[row, 0], sides[row, 1], sides[row, 2] = pair[i, j], pair[i, k], pair[j, k]
