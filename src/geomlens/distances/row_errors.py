"""Comparing rows of fitted distances with the given ones."""

from typing import NamedTuple

import numpy as np

from geomlens.core.arrays import Floats, Indices, Offsets
from geomlens.core.data import Adjacency
from geomlens.core.kernel import kernel


class RowErrors(NamedTuple):
    """Relative `errors`, which are -1 where the given distance is unknown or zero, and totals.

    `by_row` and `by_column` each hold a row of sums and a row of counts. `extremes` are the largest
    absolute error, and the least and the largest ratio of fitted to given.
    """

    errors: Floats
    by_row: Floats
    by_column: Floats
    extremes: Floats
    precisions: Floats


def row_errors(sources: Indices, given: Floats, fitted: Floats, links: Adjacency) -> RowErrors:
    """Compare these sources' rows. Average precisions are those of their `links`."""
    degrees = links.starts[sources + 1] - links.starts[sources]
    starts, rows = np.append(0, np.cumsum(degrees)), np.repeat(np.arange(len(sources)), degrees)
    neighbors = links.neighbors[(links.starts[sources] - starts[:-1])[rows] + np.arange(len(rows))]
    neighbors = neighbors[np.lexsort((fitted[rows, neighbors], rows))]
    found = RowErrors(
        np.empty(given.shape),
        np.empty((2, len(given))),
        np.zeros((2, given.shape[1])),
        np.empty(3),
        np.empty(len(given)),
    )
    _compare(np.ascontiguousarray(given), np.ascontiguousarray(fitted), starts, neighbors, found)
    return found


@kernel
def _compare(
    given: Floats, fitted: Floats, starts: Offsets, neighbors: Indices, found: RowErrors
) -> None:
    """Row r has the neighbors ``neighbors[starts[r]:starts[r + 1]]``, nearest first in the fit.

    A neighbor's precision is the share of neighbors among the nodes that the fit has no farther
    away. A node counts against it only if the data has that node farther away, since an exact fit
    would otherwise lose precision wherever the neighbors are not the nearest.
    """
    gap, least, largest = 0.0, np.inf, 0.0
    size = given.shape[1]
    # `entering[i]` intruders count against neighbor i and all after it, `passing[i]` against i.
    entering, passing, neighbor_of = np.zeros(size + 1), np.zeros(size), np.zeros(size)
    own_given, own_fitted = np.empty(size), np.empty(size)
    for row in range(len(given)):
        own, reach, longest = neighbors[starts[row] : starts[row + 1]], -1.0, 0.0
        for rank in range(len(own)):
            own_given[rank] = given[row, own[rank]]
            own_fitted[rank] = reach = fitted[row, own[rank]]
            longest = max(longest, own_given[rank])
            neighbor_of[own[rank]], entering[rank], passing[rank] = row + 1, 0, 0
        total = pairs = 0.0
        for column in range(size):
            wanted, length = given[row, column], fitted[row, column]
            gap = abs(length - wanted) if abs(length - wanted) > gap else gap
            found.errors[row, column] = -1.0
            if not wanted > 0:
                continue
            ratio = length / wanted
            found.errors[row, column] = error = abs(ratio - 1)
            least, largest = min(least, ratio), max(largest, ratio)
            total, pairs = total + error, pairs + 1
            found.by_column[0, column] += error
            found.by_column[1, column] += 1
            if length <= reach and neighbor_of[column] != row + 1:
                low, high = 0, len(own) - 1
                while low < high:
                    middle = (low + high) >> 1
                    low, high = (middle + 1, high) if own_fitted[middle] < length else (low, middle)
                entering[low] += wanted > longest
                for rank in range(np.uint32(low), np.uint32(low if wanted > longest else len(own))):
                    passing[rank] += wanted > own_given[rank]
        precision, intruders, hits = 0.0, 0.0, 0
        for rank in range(len(own)):
            while hits < len(own) and own_fitted[hits] <= own_fitted[rank]:
                hits += 1
            intruders += entering[rank]
            precision += hits / (hits + intruders + passing[rank])
        found.by_row[0, row], found.by_row[1, row] = total, pairs
        found.precisions[row] = precision / len(own) if len(own) else 1.0
    found.extremes[0], found.extremes[1], found.extremes[2] = gap, least, largest
