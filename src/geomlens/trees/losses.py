"""A tree's loss against rows of distances, and its slope along every edge, in quadratic time.

The relative loss is the mean of |tree - given| / given. Its kink is rounded off within a
`softness`, as in Huber's loss. Duplicate points count as the least positive distance apart, which
keeps them together. Unknown distances do not count.
"""

from typing import NamedTuple

import numpy as np

from geomlens.core.arrays import Floats, Indices
from geomlens.core.dot import sum_to
from geomlens.core.kernel import kernel
from geomlens.distances.tree_paths import Walk
from geomlens.runtime.run import Run, blocks

#: The softness that stands for the squared loss, and one at which the relative loss is exact.
SQUARED = 0.0
SHARP = 1e-12
_LEAST_PAIRS_PER_TASK = 2**18
_MOST_TASKS = 32


class Measured(NamedTuple):
    """The mean loss, and each edge's share of some sum over the pairs that it separates."""

    loss: float
    by_edge: Floats


class _Terms(NamedTuple):
    """A sum is of slopes or of `weights`, and takes each pair `once` or from both ends."""

    softness: float
    floor: float
    weights: bool
    once: bool


class _Lineup(NamedTuple):
    """The `points` in an order in which those below a node are ``points[starts[v]:ends[v]]``."""

    points: Indices
    starts: Indices
    ends: Indices
    depths: Floats


class Targets:
    """The `rows` of distances from some `sources` to every point."""

    def __init__(self, sources: Indices, rows: Floats) -> None:
        self._sources = sources
        self._rows = np.ascontiguousarray(rows)
        self._once = len(rows) == rows.shape[1]
        self.floor, self.largest = _positive_range(self._rows)
        self.pairs = len(rows) * (rows.shape[1] - 1) // (2 if self._once else 1)

    def slopes(self, walk: Walk, softness: float, run: Run) -> Measured:
        """The loss and its gradient, in the walk's order. Squares are halved."""
        return self._measure(walk, _Terms(softness, self.floor, False, self._once), run)

    def stiffness(self, walk: Walk, softness: float, run: Run) -> Floats:
        """The diagonal of the Hessian of the weighted squares that touch the loss from above."""
        return self._measure(walk, _Terms(softness, self.floor, True, self._once), run).by_edge

    def _measure(self, walk: Walk, terms: _Terms, run: Run) -> Measured:
        count, points = self._rows.shape
        lineup = _lineup(walk, points)

        def task(some: slice) -> tuple[float, Floats]:
            return _sums(walk, lineup, self._sources[some], self._rows[some], terms)

        rows_per_task = max(_LEAST_PAIRS_PER_TASK // points, count // _MOST_TASKS) + 1
        losses, sums = zip(*run.map(task, blocks(count, rows_per_task)), strict=True)
        return Measured(sum(losses) / self.pairs, np.sum(sums, axis=0) / self.pairs)


@kernel
def _positive_range(rows: Floats) -> tuple[float, float]:
    least = np.full(rows.shape[1], np.inf)
    largest = np.zeros(rows.shape[1])
    for row in range(len(rows)):
        for column in range(rows.shape[1]):
            value = rows[row, column]
            least[column] = value if (value > 0) & (value < least[column]) else least[column]
            largest[column] = value if value > largest[column] else largest[column]
    low, high = np.inf, 0.0
    for column in range(rows.shape[1]):
        low, high = min(low, least[column]), max(high, largest[column])
    return low, high


@kernel
def _lineup(walk: Walk, points: int) -> _Lineup:
    """The points are the tree's tips."""
    parents, lengths, place = walk
    counts = np.zeros(len(parents), np.int32)
    for point in range(points):
        counts[place[point]] = 1
    for node in range(len(parents) - 1, 0, -1):
        counts[parents[node]] += counts[node]
    starts = np.zeros(len(parents), np.int32)
    ends = np.zeros(len(parents), np.int32)
    depths = np.zeros(len(parents))
    for node in range(1, len(parents)):
        starts[node] = ends[node] = ends[parents[node]]
        ends[parents[node]] += counts[node]
        depths[node] = depths[parents[node]] + lengths[node]
    order = np.zeros(points, np.int32)
    for point in range(points):
        ends[place[point]] += 1
        order[starts[place[point]]] = point
    return _Lineup(order, starts, ends, depths)


@kernel
def _sums(
    walk: Walk, lineup: _Lineup, sources: Indices, rows: Floats, terms: _Terms
) -> tuple[float, Floats]:
    """The loss of these rows, and for each edge the sum over the pairs that it separates."""
    parents, _, place = walk
    points, starts, ends, depths = lineup
    size = len(points)
    tip_depths = np.empty(size)
    for at in range(size):
        tip_depths[at] = depths[place[points[at]]]
    given, values = np.zeros(size), np.zeros(size)
    losses, by_tip, by_node = np.zeros(size), np.zeros(size), np.zeros(len(parents))
    for row in range(len(sources)):
        tip = place[sources[row]]
        first = ends[tip] if terms.once else np.int32(0)
        # Memory is slow to give a row's entries out of order.
        for at in range(size):
            values[at] = rows[row, at]
        for at in range(np.uint32(first), np.uint32(size)):
            given[at] = values[np.uint32(points[at])]
        given[starts[tip]] = np.nan
        values[starts[tip]] = 0.0
        # The points that the tip meets at one of its ancestors lie in a run on either side of it.
        node = tip
        while node:
            upper = parents[node]
            offset = depths[tip] - 2 * depths[upper]
            for start, end in (max(starts[upper], first), starts[node]), (ends[node], ends[upper]):
                for at in range(np.uint32(start), np.uint32(end)):
                    values[at] = tip_depths[at] + offset
            node = upper
        _compare(given[first:], values[first:], terms, losses[first:], by_tip[first:])
        node = tip
        while node:
            upper = parents[node]
            total = sum_to(ends[upper] - ends[node], values[ends[node] :])
            if not terms.once:
                total += sum_to(starts[node] - starts[upper], values[starts[upper] :])
            by_node[tip] += total
            by_node[upper] -= 2 * total
            node = upper
    for at in range(size):
        by_node[place[points[at]]] += by_tip[at]
    for node in range(len(parents) - 1, 0, -1):
        by_node[parents[node]] += by_node[node]
    return sum_to(size, losses), by_node


@kernel
def _compare(given: Floats, values: Floats, terms: _Terms, losses: Floats, sums: Floats) -> None:
    """Turn the path lengths in `values` into slopes or weights, and add those to the `sums`."""
    softness, floor, weights, _ = terms
    if softness == SQUARED:
        for at in range(len(given)):
            error = values[at] - given[at] if given[at] >= 0 else 0.0
            losses[at] += error**2 / 2
            values[at] = value = (1.0 if given[at] >= 0 else 0.0) if weights else error
            sums[at] += value
    elif weights:
        for at in range(len(given)):
            scale = max(given[at], floor)
            weight = 1 / (scale * max(abs(values[at] - given[at]), softness * scale))
            values[at] = value = weight if given[at] >= 0 else 0.0
            sums[at] += value
    else:
        for at in range(len(given)):
            wanted = given[at] if given[at] >= 0 else values[at]
            rate = 1 / max(wanted, floor)
            error = (values[at] - wanted) * rate
            slope = min(max(error * (1 / softness), -1.0), 1.0)
            losses[at] += slope * (error - slope * softness / 2)
            values[at] = slope * rate
            sums[at] += slope * rate
