"""The gradient of the log-likelihood, where logit P(edge) = intercept - distance.

A hyperbolic factor is held in polar form: a unit vector u, the radius r, and t = exp(-2r). Then

    log(2 cosh d) = r + r' + log(t + t' + (1 - t)(1 - t') |u - u'|² / 4),

which stands for d. It has no cancellation far from the origin, and there it separates a node's
popularity r from its kind u, so that each can take steps of its own size.
"""

from typing import NamedTuple

import numpy as np

from geomlens.core.arrays import Flags, Floats, Indices, Offsets, Singles
from geomlens.core.data import Adjacency
from geomlens.core.kernel import inlined_kernel, kernel
from geomlens.embedding.likelihood.elementary import (
    HALF,
    LANES,
    ONE,
    TWO,
    ZERO,
    arc,
    inner,
    log,
    logistic,
)
from geomlens.embedding.likelihood.partners import draw_partners, most_partners

PLAIN, ROUND, POLAR, SUM_OF_GAPS, WIDEST_GAP = range(5)
# The work table has a column for each partner of one node. These rows come first, then three for
# each factor, and then the partners' coordinates.
_ONES, _DRAWN, _WEIGHT, _TOTAL, _RESIDUAL, _VARIANCE, _PUSH, _FACTOR_ROWS = range(8)
_QUARTER, _TINY, _LEAST_COSINE = np.float32(0.25), np.float32(1e-20), np.float32(0.01)


class Columns(NamedTuple):
    """Factor f is of `kinds[f]`, and has its vector in the columns ``starts[f]:stops[f]``.

    A polar factor's r and t come next.
    """

    kinds: Offsets
    starts: Offsets
    stops: Offsets


class Law(NamedTuple):
    """Factor f's distances count `scales[f]` times, and `softening[f]` is added to its squares."""

    intercept: float
    scales: Floats
    softening: Floats


class Sample(NamedTuple):
    """The arguments of `draw_partners`, with a row of `offsets` for each block."""

    order: Indices
    masses: Floats
    offsets: Floats


@inlined_kernel
def _measure(
    points: Singles, node: int, work: Singles, count: int, columns: Columns, law: Law, f: int
) -> None:
    """Fill in factor f's distances, their slopes along the gap, and their slopes along r."""
    kind, stop, soft = columns.kinds[f], columns.stops[f], np.float32(law.softening[f])
    length, others = _FACTOR_ROWS + 3 * f, _FACTOR_ROWS + 3 * len(columns.kinds)
    slope, outward = length + 1, length + 2
    for at in range(count):
        work[length, at] = soft if kind < SUM_OF_GAPS else ZERO
    for axis in range(columns.starts[f], stop):
        here, row = points[node, axis], others + axis
        if kind == SUM_OF_GAPS:
            for at in range(count):
                work[length, at] += abs(here - work[row, at])
        elif kind == WIDEST_GAP:
            for at in range(count):
                work[length, at] = max(work[length, at], abs(here - work[row, at]))
        else:
            for at in range(count):
                work[length, at] += (here - work[row, at]) * (here - work[row, at])
    if kind == PLAIN:
        for at in range(count):
            root = np.sqrt(work[length, at])
            work[length, at], work[slope, at] = root, ONE / root
    elif kind == ROUND:
        for at in range(count):
            square = work[length, at]
            work[slope, at] = ONE / np.sqrt(square * max(ONE - _QUARTER * square, _LEAST_COSINE))
            work[length, at] = arc(square)
    elif kind == POLAR:
        r, t = points[node, stop], points[node, stop + 1]
        for at in range(count):
            other_r, other_t = work[others + stop, at], work[others + stop + 1, at]
            spread = _QUARTER * work[length, at] * (ONE - other_t)
            argument = t + other_t + (ONE - t) * spread
            inverse = ONE / argument
            work[slope, at] = HALF * (ONE - t) * (ONE - other_t) * inverse
            work[outward, at] = ONE - TWO * t * (ONE - spread) * inverse
            work[length, at] = r + other_r + log(argument)


@inlined_kernel
def _sum_gradient(
    points: Singles, node: int, work: Singles, count: int, columns: Columns, f: int, out: Singles
) -> None:
    """Factor f's gradient, where `_PUSH` has the log-likelihood's slope along each distance."""
    kind, length = columns.kinds[f], _FACTOR_ROWS + 3 * f
    slope, outward, others = length + 1, length + 2, _FACTOR_ROWS + 3 * len(columns.kinds)
    if kind >= SUM_OF_GAPS:
        for axis in range(columns.starts[f], columns.stops[f]):
            for at in range(count):
                gap = points[node, axis] - work[others + axis, at]
                counts = gap != ZERO and (kind == SUM_OF_GAPS or abs(gap) == work[length, at])
                work[slope, at] = (ONE if gap > ZERO else -ONE) if counts else ZERO
            out[node, axis] = inner(count, work, _PUSH, slope)
    else:
        if kind == POLAR:
            out[node, columns.stops[f]] = inner(count, work, _PUSH, outward)
        for at in range(count):
            work[slope, at] *= work[_PUSH, at]
        total = inner(count, work, slope, _ONES)
        for axis in range(columns.starts[f], columns.stops[f]):
            out[node, axis] = points[node, axis] * total - inner(count, work, slope, others + axis)


@kernel
def fill_gradients(
    points: Singles,
    columns: Columns,
    law: Law,
    links: Adjacency,
    sample: Sample,
    free: Flags,
    first_block: int,
    last_block: int,
    gradients: Singles,
    sums: Floats,
) -> None:
    """The gradient of each free node in these blocks, from its edges and the sampled non-edges.

    ``sums[block, 0]`` gets the slopes along the intercept and along the logarithm of each scale,
    and ``sums[block, 1]`` the intercept's row of the Fisher information.
    """
    (size, width), factors, levels = points.shape, len(columns.kinds), sample.offsets.shape[1]
    order, starts, most = sample.order, links.starts, 0
    for place in range(first_block * size >> levels, last_block * size >> levels):
        most = max(most, starts[order[place] + 1] - starts[order[place]])
    room, others = ((most_partners(levels) + most) // LANES + 2) * LANES, _FACTOR_ROWS + 3 * factors
    # A node that is not a partner has the last column, which is never read.
    partners, slots = np.empty(room, np.int32), np.full(size, room - 1, np.int32)
    work, intercept = np.zeros((others + width, room), np.float32), np.float32(law.intercept)
    for at in range(room):
        work[_ONES, at] = ONE
    for block in range(first_block, last_block):
        offsets = sample.offsets[block]
        drawn = draw_partners(order, sample.masses, block, offsets, partners, work[_DRAWN])
        for at in range(drawn):
            slots[partners[at]] = at
            for axis in range(width):
                work[others + axis, at] = points[partners[at], axis]
        for place in range(block * size >> levels, (block + 1) * size >> levels):
            node, count = order[place], drawn
            if not free[node]:
                continue
            for at in range(drawn):
                work[_WEIGHT, at] = work[_DRAWN, at]
            work[_WEIGHT, slots[node]] = ZERO
            for slot in range(starts[node], starts[node + 1]):
                neighbor = links.neighbors[slot]
                work[_WEIGHT, slots[neighbor]], work[_WEIGHT, count] = ZERO, ONE
                for axis in range(width):
                    work[others + axis, count] = points[neighbor, axis]
                count += 1
            while count % LANES:
                work[_WEIGHT, count] = ZERO
                count += 1
            for at in range(count):
                work[_TOTAL, at] = _TINY
            for f in range(factors):
                _measure(points, node, work, count, columns, law, f)
                length, square = _FACTOR_ROWS + 3 * f, np.float32(law.scales[f] ** 2)
                for at in range(count):
                    work[_TOTAL, at] += square * work[length, at] * work[length, at]
            for at in range(count):
                total, weight = np.sqrt(work[_TOTAL, at]), work[_WEIGHT, at]
                chance, linked = logistic(intercept - total), ONE if at >= drawn else ZERO
                work[_TOTAL, at] = ONE / total
                work[_RESIDUAL, at] = weight * (linked - chance)
                work[_VARIANCE, at] = weight * chance * (ONE - chance)
            sums[block, 0, 0] += inner(count, work, _RESIDUAL, _ONES)
            sums[block, 1, 0] += inner(count, work, _VARIANCE, _ONES)
            for f in range(factors):
                length, square = _FACTOR_ROWS + 3 * f, np.float32(law.scales[f] ** 2)
                for at in range(count):
                    share = -square * work[length, at] * work[_TOTAL, at]
                    work[_PUSH, at] = share * work[_RESIDUAL, at]
                    work[_WEIGHT, at] = share * work[_VARIANCE, at]
                sums[block, 0, 1 + f] += inner(count, work, _PUSH, length)
                sums[block, 1, 1 + f] += inner(count, work, _WEIGHT, length)
                _sum_gradient(points, node, work, count, columns, f, gradients)
        for at in range(drawn):
            slots[partners[at]] = room - 1
