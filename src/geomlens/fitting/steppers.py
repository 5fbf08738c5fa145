"""First-order steps, for losses whose gradients are sampled or approximate."""

import math

import numpy as np

from geomlens.core.arrays import Floats, Offsets
from geomlens.core.kernel import kernel
from geomlens.spaces.distances import Model
from geomlens.spaces.gradients import to_tangents
from geomlens.spaces.steps import advance

#: The share of Adam's running means that each step keeps: of the gradient, and of its square.
FIRST_DECAY, SECOND_DECAY = 0.8, 0.9


class Momentum:
    """Descent in which a share of each move carries on.

    With a `gain`, a point's rate grows by that much for each step that keeps its direction.
    """

    def __init__(self, size: int, model: Model, momentum: float, gain: float = 0.0) -> None:
        self._model, self._momentum, self._gain = model, momentum, gain
        self._velocities, self._gains = np.zeros((size, model.starts[-1])), np.ones(size)
        # A Manhattan distance has a slope of 1 along every axis, and so a longer gradient.
        widths = np.diff(model.starts)
        self._shares = np.repeat(np.where(model.norms == 1, widths**-0.5, 1.0), widths)

    def step(self, points: Floats, gradients: Floats, rates: Floats, longest: float) -> None:
        """Move the points in place, by no more than `longest`. The summed gradients are used up."""
        to_tangents(self._model, points, gradients)
        settings = self._momentum, self._gain, longest
        _accelerate(self._velocities, self._gains, gradients * self._shares, rates, *settings)
        advance(self._model, points, self._velocities, False)


@kernel
def _accelerate(
    velocities: Floats,
    gains: Floats,
    gradients: Floats,
    rates: Floats,
    momentum: float,
    gain: float,
    longest: float,
) -> None:
    for point in range(len(gains)):
        velocity, gradient = velocities[point], gradients[point]
        uphill, square = 0.0, 0.0
        if gain:
            for axis in range(len(velocity)):
                uphill += velocity[axis] * gradient[axis]
            gains[point] = gains[point] + gain if uphill < 0 else max(0.8 * gains[point], 0.05)
        for axis in range(len(velocity)):
            velocity[axis] = (
                momentum * velocity[axis] - gains[point] * rates[point] * gradient[axis]
            )
            square += velocity[axis] ** 2
        for axis in range(len(velocity) if square > longest**2 else 0):
            velocity[axis] *= longest / math.sqrt(square)


class Adam:
    """Adam's moves, scaled apart for each point's factors, and in H for radius and direction."""

    def __init__(self, size: int, model: Model) -> None:
        self._edges = np.union1d(model.starts, model.starts[:-1][model.signs < 0] + 1)
        self._first = np.zeros((size, model.starts[-1]))
        self._second, self._steps = np.zeros((size, len(self._edges) - 1)), 0

    def to_moves(self, gradients: Floats, steps: Floats) -> None:
        """Turn the gradients into moves, in place, with one of the `steps` for each column."""
        self._steps += 1
        fresh = max(1 - SECOND_DECAY, 1 / self._steps)
        _normalize(gradients, self._edges, self._first, self._second, fresh, steps)


@kernel
def _normalize(
    gradients: Floats, edges: Offsets, first: Floats, second: Floats, fresh: float, steps: Floats
) -> None:
    for point in range(len(gradients)):
        for group in range(len(edges) - 1):
            square = 0.0
            for axis in range(np.uintp(edges[group]), np.uintp(edges[group + 1])):
                slope = gradients[point, axis]
                first[point, axis] += (1 - FIRST_DECAY) * (slope - first[point, axis])
                square += slope * slope
            second[point, group] += fresh * (square - second[point, group])
            rate = -steps[edges[group]] / math.sqrt(second[point, group] + 1e-12)
            for axis in range(np.uintp(edges[group]), np.uintp(edges[group + 1])):
                gradients[point, axis] = rate * first[point, axis]
