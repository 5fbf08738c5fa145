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
from geomlens.distances.tree_paths import NO_PARENT, Walk
from geomlens.runtime.run import Run, blocks

#: The softness that stands for the squared loss, and one at which the relative loss is exact.
SQUARED, SHARP = 0.0, 1e-12
# Sources go through the tree side by side, so that its loops vectorize.
_LANES = 32
_BLOCKS_PER_TASK = 4


class Measured(NamedTuple):
    """The mean loss, and each edge's share of some sum over the pairs that it separates."""

    loss: float
    by_edge: Floats


class Targets:
    """The `rows` of distances from some `sources` to every point."""

    def __init__(self, sources: Indices, rows: Floats) -> None:
        self.points = rows.shape[1]
        self.unit = float(np.nanmean(rows))
        self.floor = float(rows.min(where=rows > 0, initial=np.inf))
        self.pairs = len(sources) * (self.points - 1)
        self._blocks = [
            (sources[lanes].copy(), np.ascontiguousarray(rows[lanes].T))
            for lanes in blocks(len(sources), _LANES)
        ]

    def slopes(self, walk: Walk, softness: float, run: Run) -> Measured:
        """The loss and its gradient, in the walk's order. Squares are halved."""
        return self._measure(walk, softness, False, run)

    def stiffness(self, walk: Walk, softness: float, run: Run) -> Floats:
        """The diagonal of the Hessian of the squared errors, relative ones unless `SQUARED`."""
        return self._measure(walk, softness, True, run).by_edge

    def _measure(self, walk: Walk, softness: float, weights_only: bool, run: Run) -> Measured:
        def task(share: slice) -> Measured:
            loss, by_edge = 0.0, np.zeros(len(walk.parents))
            for sources, given in self._blocks[share]:
                loss += _add_slopes(
                    walk, sources, given, softness, self.floor, weights_only, by_edge
                )
            return Measured(loss, by_edge)

        losses, sums = zip(*run.map(task, blocks(len(self._blocks), _BLOCKS_PER_TASK)), strict=True)
        return Measured(sum(losses) / self.pairs, np.sum(sums, axis=0) / self.pairs)


@kernel
def _add_slopes(
    walk: Walk,
    sources: Indices,
    given: Floats,
    softness: float,
    floor: float,
    weights_only: bool,
    by_edge: Floats,
) -> float:
    """Add to `by_edge`, and return the loss. Points are tips, and `given` has a row for each."""
    parents, lengths, place = walk
    lanes = len(sources)
    # First each node's distance from each source. On a source's way to the root, it shrinks.
    table = np.zeros((len(parents), lanes))
    for lane in range(lanes):
        node = place[sources[lane]]
        while node != NO_PARENT:
            table[node, lane] -= 2 * lengths[node]
            table[0, lane] += lengths[node]
            node = parents[node]
    is_inner = np.zeros(len(parents), np.bool_)
    for node in range(1, len(parents)):
        upper, length = np.uint32(parents[node]), lengths[node]
        is_inner[upper] = True
        for lane in range(lanes):
            table[node, lane] += table[upper, lane] + length
    # Then each point's slope, and their sums over subtrees.
    losses = np.zeros(lanes)
    for point in range(len(given)):
        node = np.uint32(place[point])
        if weights_only:
            for lane in range(lanes):
                scale = 1.0 if softness == SQUARED else max(given[point, lane], floor)
                table[node, lane] = 1 / scale**2 if given[point, lane] >= 0 else 0.0
        elif softness == SQUARED:
            for lane in range(lanes):
                error = table[node, lane] - given[point, lane] if given[point, lane] >= 0 else 0.0
                losses[lane] += error**2 / 2
                table[node, lane] = error
        else:
            for lane in range(lanes):
                wanted = given[point, lane] if given[point, lane] >= 0 else table[node, lane]
                rate = 1 / max(wanted, floor)
                error = (table[node, lane] - wanted) * rate
                slope = min(max(error * (1 / softness), -1.0), 1.0)
                losses[lane] += slope * (error - slope * softness / 2)
                table[node, lane] = slope * rate
    for node in range(len(parents)):
        if is_inner[node]:
            for lane in range(lanes):
                table[node, lane] = 0.0
    for lane in range(lanes):
        table[place[sources[lane]], lane] = 0.0
    for node in range(len(parents) - 1, 0, -1):
        upper = np.uint32(parents[node])
        for lane in range(lanes):
            table[upper, lane] += table[node, lane]
        by_edge[node] += sum_to(lanes, table[node])
    # An edge above a source separates it from the points that are not below.
    for lane in range(lanes):
        node = place[sources[lane]]
        while node != 0:
            by_edge[node] += table[0, lane] - 2 * table[node, lane]
            node = parents[node]
    return sum_to(lanes, losses)
