"""The negative log-likelihood of a graph, where logit P(edge) = intercept - distance."""

from typing import NamedTuple

import numpy as np

from geomlens.core.arrays import Flags, Floats, Indices, Singles
from geomlens.core.data import Adjacency
from geomlens.core.kernel import kernel
from geomlens.core.lanes import every_lane, lane_sum, store
from geomlens.fitting.losses.partners import draw_partners, most_partners
from geomlens.spaces.distances import (
    ROW,
    TILE,
    Model,
    gather,
    load,
    measure,
    new_batch,
)
from geomlens.spaces.elementary import exp
from geomlens.spaces.gradients import add_gradients, over_squares


class Likelihood(NamedTuple):
    """The graph and the intercept, and the arguments of `draw_partners` with a row for each block.

    In a graph of two sets, `right` marks one, and only pairs across count. Otherwise it is empty.
    Only the nodes from `first_free` on get a gradient.
    """

    links: Adjacency
    right: Flags
    intercept: float
    first_free: int
    order: Indices
    masses: Floats
    offsets: Floats


@kernel
def add_likelihood(
    loss: Likelihood, model: Model, points: Singles, blocks: tuple[int, int], gradients: Floats
) -> Floats:
    """Add the gradient of each node in a range of blocks, from its edges and sampled non-edges.

    Return two rows, with a column for the logarithm of each factor's unit and one for the
    intercept: the slopes, and the intercept's row of the Fisher information.
    """
    (starts, neighbors, _), right, intercept, first_free, order, masses, offsets = loss
    size, levels, degree = len(points), offsets.shape[1], 0
    for node in order[blocks[0] * size >> levels : blocks[1] * size >> levels]:
        degree = max(degree, starts[node + 1] - starts[node])
    batch = new_batch(most_partners(levels) + degree + TILE, model, points)
    columns, _, rows = batch
    room, sums = rows.shape[1], np.zeros((2, len(model.signs) + 1))
    # A node that is not a partner has the last column, which is never read.
    partners, slots = np.empty(room, np.int32), np.full(size, room - 1, np.int32)
    by_scale, sides = sums[0], np.full(room, -1, np.float32)
    for block in range(*blocks):
        drawn = draw_partners(order, masses, block, offsets[block], partners, rows[ROW.spare])
        for at in range(drawn):
            slots[partners[at]], rows[ROW.given, at] = at, 0.0
            sides[at] = right[partners[at]] if len(right) else -1
            gather(points, partners[at], columns, at)
        for node in order[block * size >> levels : (block + 1) * size >> levels]:
            if node < first_free:
                continue
            side = np.float32(len(right) > 0 and right[node])
            for at in range(drawn):
                rows[ROW.weight, at] = rows[ROW.spare, at] * (sides[at] != side)
            rows[ROW.weight, slots[node]], count = 0.0, drawn
            for slot in range(starts[node], starts[node + 1]):
                rows[ROW.weight, slots[neighbors[slot]]] = 0.0
                rows[ROW.weight, count] = rows[ROW.given, count] = 1.0
                gather(points, neighbors[slot], columns, count)
                count += 1
            surplus = information = every_lane(load(rows, ROW.weight, 0), 0)
            store(rows, ROW.weight, count, surplus)
            measure(model, columns, points[node], rows, count)
            for at in range(0, count, TILE):
                length, weight = load(rows, ROW.length, at), load(rows, ROW.weight, at)
                chance = 1 / (1 + exp(length - intercept))
                slope = weight * (load(rows, ROW.given, at) - chance)
                variance = weight * chance * (1 - chance)
                surplus -= slope
                information += variance
                store(rows, ROW.slope, at, slope)
                store(rows, ROW.weight, at, variance / (length + 1e-20))
            sums[0, -1] += lane_sum(surplus)
            sums[1, -1] += lane_sum(information)
            for factor in range(len(model.signs)):
                sums[1, factor] -= over_squares(rows, ROW.weight, factor, count)
            add_gradients(model, batch, points[node], count, gradients[node], by_scale, False)
        for at in range(drawn):
            slots[partners[at]] = room - 1
    return sums
