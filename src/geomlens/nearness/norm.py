"""The size of a repair, and lower bounds on the size of the smallest one."""

import math
from dataclasses import dataclass

import numpy as np

from geomlens.core.arrays import Floats
from geomlens.core.dot import dot
from geomlens.solver.terms import Box, Powers


def norm(entries: Floats, p: float) -> float:
    # Squares leave the range of floats long before the entries do.
    if p == 2 and 1e-200 < (square := dot(entries, entries)) < math.inf:
        return math.sqrt(square)
    sizes = np.abs(entries)
    if p == 1:
        return float(sizes.sum())
    largest = float(sizes.max(initial=0.0))
    if p == math.inf or largest == 0:
        return largest
    return largest * float(np.sum((sizes[sizes > 0] / largest) ** p) ** (1 / p))


@dataclass(frozen=True)
class ChangeNorm:
    """The weighted p-norm of the change from ``terms.target``, for metrics within a `box`."""

    terms: Powers
    box: Box

    def value(self, x: Floats) -> float:
        change = x - self.terms.target
        return norm(change if self.terms.rates is None else change * self.terms.rates, self.terms.p)

    def bound(self, pressure: Floats, offset: float = 0.0) -> float:
        """A lower bound from any pressure s, the rows weighted by non-negative multipliers.

        Every feasible x has s.x <= offset, which is 0 for the rows of a metric. So s.d - offset is
        at most s.(d - x), and Holder's inequality bounds the change.
        """
        terms, box = self.terms, self.box
        if terms.p == 2 and box.low is None and box.high is None:
            return _holder(terms, box, pressure, offset)[0]
        given = terms.target
        places = np.flatnonzero((pressure != 0) | (given < 0) | (given != box.clip(given)))
        terms, box, pressure = terms.take(places), box.take(places), pressure[places]
        best, size = _holder(terms, box, pressure, offset)
        if terms.p > 1 or size == 0 or offset:
            return best
        # For p = 1 one pair with too much pressure would scale the whole bound down. But some
        # optimum lies between 0 and the largest entry, which limits each pair's harm by itself.
        nothing, largest = np.zeros(len(places)), np.full(len(places), max(given.max(), 0.0))
        box = Box(box.clip(nothing), box.clip(largest))
        overshoot = size / terms.rate - 1
        scaled = (pressure / (1 + share * overshoot) for share in (0.0, 0.1, 0.3))
        return max(best, *(_holder(terms, box, trial, 0.0)[0] for trial in scaled))


def _holder(terms: Powers, box: Box, pressure: Floats, offset: float) -> tuple[float, float]:
    """The bound, and the dual norm of the pressure that the box does not take up."""
    total = dot(pressure, terms.target) - offset
    for limit, keep in ((box.low, np.minimum), (box.high, np.maximum)):
        if limit is not None:
            bounded = np.isfinite(limit)
            room = np.where(bounded, limit - terms.target, 0.0)
            kept = np.where(bounded, keep(pressure, -terms.slope(room)), pressure)
            total += dot(pressure - kept, room)
            pressure = kept
    conjugate = math.inf if terms.p == 1 else terms.p / (terms.p - 1)
    size = norm(pressure if terms.rates is None else pressure / terms.rates, conjugate)
    return (max(total / size, 0.0) if size else 0.0), size
