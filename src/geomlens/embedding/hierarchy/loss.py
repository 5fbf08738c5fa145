"""The gradient of the ranking loss: each ancestor in a softmax against the node's rivals.

Rivals are the nearest non-ancestors that a node has met. Random ones would almost all be too far
away to matter. Points are in the polar form of likelihood/gradient.py: a unit vector, and then
r, t = exp(-2r) and exp(-r).
"""

from typing import NamedTuple

import numpy as np

from geomlens.core.arrays import Floats, Indices
from geomlens.core.kernel import inlined_kernel, kernel
from geomlens.embedding.hierarchy.closure import Hierarchy, Lists

RIVALS, PROPOSALS = 12, 16
# A node with more ancestors takes only every so many of them in an epoch.
_MOST_ANCESTORS = 48


class Rivals(NamedTuple):
    """Each node's rivals from the last epoch and for the next one, or -1."""

    last: Indices
    next: Indices


@inlined_kernel
def _pick(lists: Lists, node: int, draw: int, otherwise: int) -> int:
    start, count = lists.starts[node], lists.starts[node + 1] - lists.starts[node]
    return lists.entries[start + (draw * count >> 24)] if count else otherwise


@kernel
def add_gradients(
    points: Floats,
    hierarchy: Hierarchy,
    rivals: Rivals,
    draws: Indices,
    first: int,
    stride: int,
    power: int,
    gradients: Floats,
) -> None:
    """Add the gradients of every `stride`-th node's loss. `draws` are random numbers of 24 bits."""
    size, dim = len(points), points.shape[1] - 3
    _, _, parents, children, ancestors = hierarchy
    room = _MOST_ANCESTORS + RIVALS + PROPOSALS
    met, others = np.full(size, -1, np.int32), np.empty(room, np.int32)
    spreads, inverses, scores = np.empty(room), np.empty(room), np.empty(room)
    for node in range(first, size, stride):
        low, high = ancestors.starts[node], ancestors.starts[node + 1]
        if low == high:
            continue
        met[node], count, skip = node, 0, (high - low - 1) // _MOST_ANCESTORS + 1
        for slot in range(low, high):
            met[ancestors.entries[slot]] = node
        for slot in range(low + draws[node] % skip, high, skip):
            others[count] = ancestors.entries[slot]
            count += 1
        kin = count
        for turn in range(RIVALS + PROPOSALS):
            draw, again = draws[node + 2 * turn + 1], draws[node + 2 * turn + 2]
            if turn < RIVALS:
                other = rivals.last[node, turn]
            elif turn % 8 == 0:
                other = draw * size >> 24
            elif turn % 8 == 1:
                other = _pick(children, node, draw, again * size >> 24)
            elif turn % 8 < 4:
                other = _pick(children, _pick(ancestors, node, draw, node), again, node)
            elif turn % 8 == 4:
                other = rivals.last[_pick(parents, node, draw, node), again % RIVALS]
            else:
                other = max(rivals.last[node, draw % RIVALS], 0)
                if turn % 8 == 5:
                    other = rivals.last[other, again % RIVALS]
                elif turn % 8 == 6:
                    other = _pick(parents, other, again, node)
                else:
                    other = _pick(children, other, again, node)
            if other >= 0 and met[other] != node:
                met[other], others[count] = node, other
                count += 1

        t, crowd = points[node, dim + 1], 0.0
        for at in range(count):
            other, square = others[at], 0.0
            for axis in range(dim):
                square += (points[node, axis] - points[other, axis]) ** 2
            spreads[at] = square / 4
            other_t = points[other, dim + 1]
            inverses[at] = 1 / (t + other_t + (1 - t) * (1 - other_t) * spreads[at])
            scores[at] = (points[other, dim + 2] * inverses[at]) ** power
            crowd += scores[at] * (at >= kin)
        pressure = 0.0
        for at in range(count):
            if at < kin:
                share = 1 / (kin * (scores[at] + crowd))
                slope, pressure = crowd * share, pressure + share
            else:
                slope = -scores[at] * pressure
            other, other_t = others[at], points[others[at], dim + 1]
            sideways = slope * (1 - t) * (1 - other_t) * inverses[at] / 2
            for axis in range(dim):
                pull = sideways * (points[node, axis] - points[other, axis])
                gradients[node, axis] += pull
                gradients[other, axis] -= pull
            twice = 2 * inverses[at]
            gradients[node, dim] += slope * (1 - twice * t * (1 - (1 - other_t) * spreads[at]))
            gradients[other, dim] += slope * (1 - twice * other_t * (1 - (1 - t) * spreads[at]))

        # The nearest stay: each newcomer takes the place of the farthest, if it is nearer.
        for at in range(kin + RIVALS, count):
            worst = kin
            for rival in range(kin + 1, kin + RIVALS):
                worst = rival if scores[rival] < scores[worst] else worst
            if scores[at] > scores[worst]:
                scores[worst], others[worst] = scores[at], others[at]
        for rival in range(RIVALS):
            rivals.next[node, rival] = others[kin + rival] if kin + rival < count else -1
