"""The greedy search for cuts that a fractional clustering violates."""

from typing import NamedTuple

import numpy as np

from geomlens.clustering.exact.cuts import Cuts
from geomlens.core.arrays import Floats, Indices, Offsets
from geomlens.core.draws import next_state
from geomlens.core.kernel import inlined_kernel, kernel

# The search counts in integers, whose extremes vectorize. This one stands for 1.
_ONE = 1 << 22
_MOST_STEPS = 100


class Family(NamedTuple):
    """The cuts to look for. Large ones are slow to project onto, so each node must earn its place.

    A cut of k nodes takes one more only if that raises its violation by a share `growth` / k.
    """

    most_centers: int
    growth: float


STARS, PARTITIONS = Family(1, 1.0), Family(_MOST_STEPS, 1.5)


@kernel
def separate(
    scores: Floats,
    free: Floats,
    give: Floats,
    centers: Offsets,
    family: Family,
    least: float,
    salt: int,
    room: int,
    allowance: int,
) -> tuple[Cuts, int, int]:
    """Grow a cut from each center and each node that it attracts and is partly joined to.

    z is `free`, clipped. Each cut that is violated by more than `least` is projected onto at once,
    so that later ones differ from it. Stops once `room` pairs are in cuts, or past an `allowance`
    of work. Returns the cuts, how many centers were done, and the work.
    """
    size, mask = len(free), 1
    z = np.empty((size, size), np.int32)
    for i in range(size):
        for j in range(size):
            z[i, j] = _ONE * min(max(free[i, j], 0.0), 1.0)
        z[i, i] = _ONE
    while mask < size:
        mask = 2 * mask + 1
    most = room + 2 * _MOST_STEPS
    starts, multipliers = np.zeros(most // 3, np.int32), np.empty(most // 3)
    nodes, b = np.empty(most, np.int32), np.empty(most, np.int32)
    field, numbers = np.empty(size, np.int32), np.zeros(size, np.int32)
    count = done = work = 0
    while done < len(centers) and room > 0 and work < allowance:
        center = centers[done]
        done += 1
        for leaf in range(size):
            if scores[center, leaf] <= 0 or z[center, leaf] <= least * _ONE or room <= 0:
                continue
            salt = next_state(salt)
            first = last = int(np.int64(starts[count]))
            scratch = field, numbers, nodes[first:]
            steps, violation = _grow(z, center, leaf, family, (salt >> 32) & mask, mask, scratch)
            work += steps * (size + 100) // 5
            for entry in range(first, first + steps):
                node = nodes[entry]
                if numbers[node]:
                    nodes[last], b[last], numbers[node] = node, numbers[node], 0
                    last += 1
            if violation > least * _ONE and last - first >= 3:
                cut = nodes[first:last], b[first:last]
                multipliers[count] = _project(*cut, violation / _ONE, free, give, z)
                count += 1
                starts[count] = last
                room -= (last - first) * (last - first - 1) // 2
                work += 8 * (last - first) ** 2
    used = starts[count]
    return Cuts(starts[: count + 1], nodes[:used], b[:used], multipliers[:count]), done, work


@inlined_kernel
def _grow(
    z: Indices,
    center: int,
    leaf: int,
    family: Family,
    salt: int,
    mask: int,
    scratch: tuple[Indices, Indices, Indices],
) -> tuple[int, int]:
    """Change one of the `numbers` at a time. Returns how many were `changed`, and the violation.

    With the field h = z b, raising b_i adds -h_i to the violation and lowering it adds h_i - 1.
    """
    field, numbers, changed = scratch
    for node in range(len(field)):
        field[node] = -z[center, node]
    numbers[center], changed[0] = -1, center
    node, sign, steps, violation, centers = leaf, 1, 1, -_ONE, 1
    while steps < _MOST_STEPS:
        gain = -field[node] if sign > 0 else field[node] - _ONE
        if gain <= 0 or gain * steps < family.growth * violation:
            break
        violation += gain
        numbers[node] += sign
        centers += sign < 0
        changed[steps] = node
        steps += 1
        # The center stays, since dropping it leads to the empty cut.
        field[center] = _ONE // 2 - sign * z[node, center]
        low, high = _add_row(field, z[node], np.int32(sign), np.int32(salt), np.int32(mask))
        sign = 1 if -low >= high - _ONE or centers >= family.most_centers else -1
        node = ((low if sign > 0 else high) & mask) ^ salt
    return steps, violation


@inlined_kernel
def _add_row(
    field: Indices, row: Indices, sign: np.int32, salt: np.int32, mask: np.int32
) -> tuple[int, int]:
    """Update the field. Returns its extremes, with their salted places in the low bits."""
    low, high = np.int32(2**31 - 1), np.int32(-(2**31))
    for node in range(len(field)):
        value = np.int32(field[node] + sign * row[node])
        field[node] = value
        key = np.int32((value & ~mask) | (np.int32(node) ^ salt))
        low, high = min(low, key), max(high, key)
    return int(low), int(high)


@inlined_kernel
def _project(
    nodes: Indices, b: Indices, violation: float, free: Floats, give: Floats, z: Indices
) -> float:
    curvature = 0.0
    for first in range(len(nodes)):
        for second in range(first):
            curvature += (b[first] * b[second]) ** 2 * give[nodes[first], nodes[second]]
    multiplier = violation / curvature if curvature else 0.0
    for first in range(len(nodes)):
        for second in range(first):
            i, j = nodes[first], nodes[second]
            free[i, j] = free[j, i] = free[i, j] + multiplier * b[first] * b[second] * give[i, j]
            z[i, j] = z[j, i] = _ONE * min(max(free[i, j], 0.0), 1.0)
    return multiplier
