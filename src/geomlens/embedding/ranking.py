"""Kernels for the ranking loss, which wants each node's neighbors nearer than all other nodes.

An epoch has two phases. The first reads the layout and records each node's pulls on a few others,
and the second moves each node by all pulls on it. Neither depends on how the nodes are shared out.
"""

import math
from typing import NamedTuple

import numpy as np

from geomlens.core.arrays import Floats, Indices
from geomlens.core.data import Adjacency
from geomlens.core.kernel import inlined_kernel, kernel
from geomlens.core.lanes import fused
from geomlens.fitting.descent import Table
from geomlens.spaces.geodesics import Model, measure_from, new_spans

#: Each node remembers this many of the nearest non-neighbors that it has seen.
POOL = 16
_NEIGHBORS, _UNIFORM, _WALKS, _THROUGH_POOLS = 8, 2, 3, 11
SLOTS = _NEIGHBORS + POOL + _UNIFORM + _WALKS + _THROUGH_POOLS
_SLIGHTEST_PULL = 0.005
_LONGEST_ARC = 0.3
# Farther out on the hyperboloid than this, a tangent loses its direction to rounding.
_LATEST_TIME = math.cosh(13.0)


class Pulls(NamedTuple):
    """Each node pulls on its first `counts` of `others`, with a slope of the loss for each.

    `strengths` has a last axis for the factors, and multiplies differences of coordinates.
    """

    counts: Indices
    others: Indices
    slopes: Table
    strengths: Table


class StepSizes(NamedTuple):
    """The rate of descent, the longest step in temperatures, and the share that carries on."""

    rate: float
    longest: float
    momentum: float


@kernel
def _draw(state: np.uint64, size: int) -> tuple[np.uint64, int]:
    state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return state, int(np.intp(state >> np.uint64(33)) * size >> 31)


@kernel
def _gather(
    graph: Adjacency, pools: Indices, node: int, seed: np.uint64, seen: Indices, others: Indices
) -> tuple[int, int]:
    """List some neighbors and then distinct non-neighbors. Return the neighbors and the total."""
    starts, neighbors, _ = graph
    first, degree = starts[node], starts[node + 1] - starts[node]
    state = (seed + np.uint64(node)) * np.uint64(0x9E3779B97F4A7C15)
    state ^= state >> np.uint64(29)
    seen[node] = node
    for slot in range(first, first + degree):
        seen[neighbors[slot]] = node
    near = count = min(degree, _NEIGHBORS)
    state, offset = _draw(state, degree)
    for at in range(near):
        place = offset + at * degree // near
        others[at] = neighbors[first + (place if place < degree else place - degree)]
    for turn in range(SLOTS - _NEIGHBORS):
        if turn < POOL:
            other = pools[node, turn]
        elif turn < POOL + _UNIFORM:
            state, other = _draw(state, len(pools))
        elif turn < POOL + _UNIFORM + _WALKS:
            # Two steps, of which one may be to a member of the pool.
            state, place = _draw(state, near + near * (turn == POOL + _UNIFORM))
            middle = others[place] if place < near else pools[node, place - near]
            state, place = _draw(state, starts[middle + 1] - starts[middle])
            other = neighbors[starts[middle] + place]
        else:
            state, place = _draw(state, count)
            middle = others[place]
            state, place = _draw(state, POOL)
            other = pools[middle, place]
        others[count] = other
        count += seen[other] != node
        seen[other] = node
    return near, count


@inlined_kernel
def _about_exp(power: float) -> float:
    """Near enough to the exponential for a softmax, and several times quicker."""
    base = 1 + power / 16
    base = 0.0 if base < 0 else 8.0 if base > 8 else base
    fourth = (base * base) * (base * base)
    return (fourth * fourth) * (fourth * fourth)


@kernel
def _keep_nearest(others: Indices, lengths: Floats, first: int, last: int) -> None:
    """Bring the `POOL` nearest of these entries to their front. Most are there already."""
    worst = -1
    for at in range(first + POOL, last):
        if worst < 0:
            worst, longest = first, lengths[first]
            for place in range(first + 1, first + POOL):
                worst = place if lengths[place] > longest else worst
                longest = max(longest, lengths[place])
        if lengths[at] < lengths[worst]:
            others[worst], lengths[worst], worst = others[at], lengths[at], -1


@kernel
def record_pulls(
    points: Floats,
    model: Model,
    graph: Adjacency,
    temperatures: Floats,
    pools: Indices,
    next_pools: Indices,
    pulls: Pulls,
    first: int,
    last: int,
    seed: np.uint64,
) -> None:
    """For these nodes, put each neighbor in a softmax against the non-neighbors."""
    seen, others = np.full(len(points), -1, np.int32), np.empty(SLOTS, np.int32)
    spans, slopes = new_spans(model, len(others)), np.empty(SLOTS)
    lengths = spans.lengths
    for node in range(first, last):
        near, count = _gather(graph, pools, node, seed, seen, others)
        measure_from(points[node], points, model, others, count, spans)
        nearest = math.inf
        for at in range(near, count):
            nearest = min(nearest, lengths[at])
        sharpness, crowd, pressure = 1 / temperatures[node], 0.0, 0.0
        for at in range(count):
            slopes[at] = _about_exp(sharpness * (nearest - lengths[at]))
        for at in range(near, count):
            crowd += slopes[at]
        # One intruder costs a node with many neighbors less precision.
        allowance = math.sqrt(graph.starts[node + 1] - graph.starts[node])
        for at in range(near):
            slopes[at] = crowd / (near * (crowd + allowance * slopes[at]) + 1e-300)
            pressure += slopes[at]
        for at in range(near, count):
            slopes[at] *= -pressure / crowd
        kept = 0
        for at in range(count):
            slope = slopes[at]
            if abs(slope) < _SLIGHTEST_PULL:
                continue
            pulls.others[node, kept], pulls.slopes[node, kept] = others[at], slope
            for factor in range(len(model.signs)):
                across = spans.sines[factor, at] * spans.cosines[factor, at] * lengths[at]
                along = model.units[factor] * spans.angles[factor, at]
                pulls.strengths[node, kept, factor] = slope * along / max(across, 1e-25)
            kept += 1
        pulls.counts[node] = kept
        _keep_nearest(others, lengths, near, count)
        for place in range(POOL):
            next_pools[node, place] = others[near + place] if near + place < count else node


@kernel
def apply_pulls(
    points: Floats,
    model: Model,
    temperatures: Floats,
    pulls: Pulls,
    step: StepSizes,
    velocities: Floats,
    moved: Floats,
    first: int,
    last: int,
) -> None:
    """Write these nodes' next places to `moved`."""
    forces, loads = moved, np.zeros(last - first)
    for node in range(first, last):
        for axis in range(points.shape[1]):
            forces[node, axis] = 0.0
    for node in range(len(points)):
        for slot in range(pulls.counts[node]):
            for end in range(2):
                mover, other = node, int(np.intp(pulls.others[node, slot]))
                if end:
                    mover, other = other, mover
                if not first <= mover < last:
                    continue
                loads[mover - first] += abs(pulls.slopes[node, slot])
                # Unsigned indices spare the test for negative ones.
                to, at = np.uintp(other), np.uintp(mover)
                for factor in range(len(model.signs)):
                    strength, starts = pulls.strengths[node, slot, factor], model.starts
                    axes = np.uintp(starts[factor]), np.uintp(starts[factor + 1])
                    if model.norms[factor] != 2:
                        _pull_in_norm(points, at, to, axes, model.norms[factor], strength, forces)
                        continue
                    for axis in range(axes[0], axes[1]):
                        gap = points[to, axis] - points[at, axis]
                        forces[at, axis] = fused(strength, gap, forces[at, axis])
    for node in range(first, last):
        # Dividing by the load keeps a hub, on which many nodes pull at once, from overshooting.
        load = loads[node - first] / (step.longest * temperatures[node])
        reach = step.rate / (1 + step.rate * load)
        for axis in range(points.shape[1]):
            velocity = step.momentum * velocities[node, axis] + reach * forces[node, axis]
            velocities[node, axis] = velocity
        _advance(points[node], model, velocities[node], moved[node])


@inlined_kernel
def _pull_in_norm(
    points: Floats,
    mover: np.uintp,
    other: np.uintp,
    axes: tuple[np.uintp, np.uintp],
    norm: float,
    strength: float,
    forces: Floats,
) -> None:
    """Add a force as long as the Euclidean one would be, along the gradient of this norm."""
    length = 0.0
    for axis in range(axes[0], axes[1]):
        gap = abs(points[other, axis] - points[mover, axis])
        length = length + gap if norm == 1 else max(length, gap)
    part = length / math.sqrt(axes[1] - axes[0]) if norm == 1 else length
    for axis in range(axes[0], axes[1]):
        gap = points[other, axis] - points[mover, axis]
        if norm == 1 or abs(gap) == length:
            forces[mover, axis] += strength * math.copysign(part, gap)


@inlined_kernel
def _advance(point: Floats, model: Model, velocity: Floats, moved: Floats) -> None:
    """Make the velocity tangent at the point, and go about that far along it."""
    for factor in range(len(model.signs)):
        sign, first, last = model.signs[factor], model.starts[factor], model.starts[factor + 1]
        per_unit, outward, square = 1 / model.units[factor], 0.0, 0.0
        if sign != 0:
            outward = point[first] * velocity[first]
            for axis in range(first + 1, last):
                outward += sign * point[axis] * velocity[axis]
        speed = 0.0
        for axis in range(first, last):
            velocity[axis] -= outward * point[axis]
            speed += velocity[axis] ** 2 * (sign if axis == first else abs(sign))
        # The tangent follows a curved space only for a fraction of its radius.
        brake = min(_LONGEST_ARC / (per_unit * math.sqrt(abs(speed))), 1.0)
        for axis in range(first, last):
            velocity[axis] *= 0.0 if sign < 0 and point[first] > _LATEST_TIME else brake
            moved[axis] = point[axis] + per_unit * velocity[axis]
            square += moved[axis] ** 2 if sign > 0 or axis > first else 0.0
        if sign < 0:
            moved[first] = math.sqrt(1 + square)
        for axis in range(first, last if sign > 0 else first):
            moved[axis] /= math.sqrt(square)
