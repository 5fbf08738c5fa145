"""The change of a repair, where a pair has several measurements that all get its one length."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from geomlens.core.arrays import Floats, Offsets
from geomlens.core.kernel import kernel
from geomlens.nearness.given import Given
from geomlens.nearness.norm import ChangeNorm
from geomlens.solver.terms import Box, Powers


@dataclass(frozen=True)
class PooledPowers:
    """The `Terms` of variables that each stand for a run of those in `each`, as `Given` has it."""

    passes_per_prox: ClassVar[int] = 1

    each: Powers
    starts: Offsets

    @cached_property
    def counts(self) -> Offsets:
        return np.diff(self.starts)

    @cached_property
    def about_mean(self) -> Powers:
        """Terms of about the same size. For p = 2 they differ only by a constant."""
        means = np.add.reduceat(self.each.target, self.starts[:-1]) / self.counts
        rates: Floats = self.counts.astype(np.float64) ** (1 / self.each.p)
        if self.each.rates is not None:
            rates *= self.each.rates[self.starts[:-1]]
        return replace(self.each, target=means, rates=rates)

    @cached_property
    def rest(self) -> Floats:
        if self.each.p > 1:
            return self.minimizer(np.zeros(len(self.counts)))
        middles = (self.starts[:-1] + (self.counts - below) // 2 for below in (0, 1))
        return np.asarray(sum(self.each.target[middle] for middle in middles) / 2)

    @cached_property
    def _strengths(self) -> Floats:
        """The slope of one measurement's term at a change of 1."""
        return np.asarray(self.each.p * self.about_mean.all_rates**self.each.p / self.counts)

    def take(self, places: Offsets) -> Self:
        starts = np.append(0, np.cumsum(self.counts[places]))
        shifts = np.repeat(self.starts[places] - starts[:-1], self.counts[places])
        return replace(self, each=self.each.take(np.arange(starts[-1]) + shifts), starts=starts)

    def value(self, x: Floats) -> float:
        return self.each.value(np.repeat(x, self.counts))

    def minimizer(self, pressure: Floats) -> Floats:
        shift = self.about_mean.minimizer(pressure) - self.about_mean.target
        low, high = (
            self.each.target[end] + shift for end in (self.starts[:-1], self.starts[1:] - 1)
        )
        return self._roots(0.0, -pressure, self._strengths, low, high)

    def give(self, x: Floats) -> Floats | None:
        return self.about_mean.give(x)

    def first_step(self, violation: float) -> float:
        return self.about_mean.first_step(violation)

    def prox(self, point: Floats, steps: Floats | float) -> Floats:
        if self.each.p == 1:
            return _shrink_to_median(point, steps * self._strengths, self.each.target, self.starts)
        low, high = np.minimum(point, self.rest), np.maximum(point, self.rest)
        return self._roots(1.0, point, steps * self._strengths, low, high)

    def _roots(
        self, linear: float, goals: Floats, strengths: Floats, low: Floats, high: Floats
    ) -> Floats:
        targets = self.each.target
        return _roots(linear, goals, strengths, low, high, targets, self.starts, self.each.p)

    def shares(self, pressure: Floats) -> Floats:
        """Each variable's pressure, shared among its measurements as it is at the optimum."""
        if self.each.p > 1:
            x = np.repeat(self.minimizer(pressure), self.counts)
            shares = -self.each.slope(x - self.each.target)
        else:
            # Each takes at most its strength either way, and the longest are pressed down first.
            most = np.repeat(self._strengths, self.counts)
            above = np.repeat(self.starts[1:] - 1, self.counts) - np.arange(len(most))
            total = np.repeat(pressure + self.counts * self._strengths, self.counts)
            shares = np.clip(total - 2 * most * above, 0, 2 * most) - most
        left = pressure - np.add.reduceat(shares, self.starts[:-1])
        return shares + np.repeat(left / self.counts, self.counts)


@dataclass(frozen=True)
class PooledNorm:
    """`ChangeNorm` over the measurements. Its bound holds however the pressure is shared."""

    terms: PooledPowers
    each: ChangeNorm

    def value(self, x: Floats) -> float:
        return self.each.value(np.repeat(x, self.terms.counts))

    def bound(self, pressure: Floats, offset: float = 0.0) -> float:
        return self.each.bound(self.terms.shares(pressure), offset)


def change_of(
    given: Given, each: Powers, box: Box
) -> tuple[Powers | PooledPowers, ChangeNorm | PooledNorm]:
    """The terms to project with, and the size of a change. `each` has a term for each length."""
    if given.starts is None:
        return each, ChangeNorm(each, box)
    terms = PooledPowers(each, given.starts)
    size = PooledNorm(terms, ChangeNorm(each, box.take(np.asarray(given.owners))))
    return terms.about_mean if each.p == 2 else terms, size


@kernel
def _shrink_to_median(point: Floats, by: Floats, targets: Floats, starts: Offsets) -> Floats:
    """Each target pulls its variable's point towards itself by the same amount, but not past it."""
    out = np.empty(len(point))
    for variable in range(len(point)):
        first, last = starts[variable], starts[variable + 1]
        x = point[variable] + by[variable] * (last - first)
        for place in range(first, last):
            if x > targets[place]:
                x = max(x - 2 * by[variable], targets[place])
        out[variable] = x
    return out


@kernel
def _roots(
    linear: float,
    goals: Floats,
    strengths: Floats,
    lows: Floats,
    highs: Floats,
    targets: Floats,
    starts: Offsets,
    p: float,
) -> Floats:
    """Where ``linear * x + strength * sum(sign(x - t) * |x - t|**(p - 1))`` meets each goal.

    Newton's method, with bisection wherever a step would leave the bracket.
    """
    out = np.empty(len(goals))
    for variable in range(len(goals)):
        low, high = lows[variable], highs[variable]
        x = (low + high) / 2
        for _ in range(60):
            excess, slope = linear * x - goals[variable], linear
            for place in range(starts[variable], starts[variable + 1]):
                change = x - targets[place]
                if change != 0:
                    stiffness = strengths[variable] * abs(change) ** (p - 2)
                    excess += stiffness * change
                    slope += stiffness * (p - 1)
            if excess > 0:
                high = x
            else:
                low = x
            moved = x - excess / slope if slope > 0 else x
            if abs(moved - x) <= 1e-13:
                break
            x = moved if low < moved < high else (low + high) / 2
        out[variable] = x
    return out
