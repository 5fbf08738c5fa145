"""The diameter of a connected graph, usually from a few searches."""

import numpy as np

from geomlens.core.data import Graph
from geomlens.paths.graphs import path_rows
from geomlens.runtime.work_budget import Effort, search_work

_ROUNDING = 1e-12


def diameter_bounds(graph: Graph, effort: Effort) -> tuple[float, float]:
    """Bounds that are equal unless the effort ran out, after Takes and Kosters.

    Each search bounds how far every other node is from its farthest. Searches start in turn from a
    node that may be central, whose bounds are tight, and from one that may end a longer path.
    """
    least, most = np.zeros(len(graph)), np.full(len(graph), np.inf)
    unsearched, may_end = np.ones((2, len(graph)), np.bool_)
    longest, sources = 0.0, np.zeros(1, np.int32)
    while True:
        effort.left -= len(sources) * (search_work(graph) + 3e4)
        for row in path_rows(graph, sources, effort.run):
            farthest = float(row.max())
            longest = max(longest, farthest)
            np.maximum(least, np.maximum(row, farthest - row), out=least)
            # A longer path than the longest so far has both of its ends among the candidates.
            np.minimum(most, row + (row * may_end).max(), out=most)
            may_end &= most > longest * (1 + _ROUNDING)
        unsearched[sources] = may_end[sources] = False
        if not may_end.any():
            return longest, longest
        if effort.exhausted:
            return longest, max(longest, float(most[may_end].max()))
        central, outer = np.where(unsearched, least, np.inf).argmin(), (most * may_end).argmax()
        sources = np.array(sorted({central, outer}), np.int32)
