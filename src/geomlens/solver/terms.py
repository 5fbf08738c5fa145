"""Separable convex objectives, as the projectors need them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple, Protocol, Self

import numpy as np

from geomlens.core.arrays import Floats, Offsets
from geomlens.core.kernel import kernel

#: A lower bound on the optimum, from the pressure (A transposed times y) and from b times y.
DualBound = Callable[[Floats, float], float]

# A wider range of stiffness than this unsettles problems with weights or bounds.
_LEAST_STIFFNESS = 1e-2


class Box(NamedTuple):
    """Bounds on the variables, where None is no bound."""

    low: Floats | None = None
    high: Floats | None = None

    def clip(self, x: Floats) -> Floats:
        """`x` itself where there are no bounds."""
        return x if self.low is None and self.high is None else np.clip(x, self.low, self.high)

    def take(self, places: Offsets) -> "Box":
        return Box(take(self.low, places), take(self.high, places))


def take(entries: Floats | None, places: Offsets) -> Floats | None:
    return None if entries is None else entries[places]


class Terms(Protocol):
    """A sum of convex functions f, one for each variable."""

    #: How many passes over the rows are worth making for each call of `prox`, given its cost.
    passes_per_prox: ClassVar[int]

    @property
    def rest(self) -> Floats:
        """Where f is least."""

    def take(self, places: Offsets) -> Self:
        """The terms of these variables alone."""

    def value(self, x: Floats) -> float: ...

    def minimizer(self, pressure: Floats) -> Floats:
        """Where ``f(x) + pressure * x`` is least."""

    def give(self, x: Floats) -> Floats | None:
        """About how far each variable moves from x under a unit push, relative to the others."""

    def first_step(self, violation: float) -> float:
        """The factor on `give` that suits changes of about this size."""

    def prox(self, point: Floats, steps: Floats | float) -> Floats:
        """Where ``steps * f(x) + (x - point)**2 / 2`` is least."""


@dataclass(frozen=True)
class Powers:
    """The sum of ``(rate * rates * |x - target|) ** p``, with `rates` 1 where None."""

    passes_per_prox: ClassVar[int] = 1

    target: Floats
    p: float
    rates: Floats | None = None
    rate: float = 1.0
    #: The size of the largest changes, where it is known. High powers are sensitive to it.
    typical: float | None = None

    @property
    def rest(self) -> Floats:
        return self.target

    @property
    def all_rates(self) -> Floats | float:
        return self.rate if self.rates is None else self.rate * self.rates

    def take(self, places: Offsets) -> Self:
        return replace(self, target=self.target[places], rates=take(self.rates, places))

    def value(self, x: Floats) -> float:
        return float(np.sum((self.all_rates * np.abs(x - self.target)) ** self.p))

    def slope(self, change: Floats) -> Floats:
        """The derivative at ``target + change``, taken as zero at the kink of p = 1."""
        rates = self.all_rates
        with np.errstate(over="ignore"):
            return np.sign(change) * self.p * rates * (rates * np.abs(change)) ** (self.p - 1)

    def minimizer(self, pressure: Floats) -> Floats:
        rates = self.all_rates
        with np.errstate(over="ignore"):
            size = (np.abs(pressure) / (self.p * rates)) ** (1 / (self.p - 1)) / rates
        return self.target - np.sign(pressure) * size

    def give(self, x: Floats) -> Floats | None:
        give = None if self.rates is None else self.rates ** -min(self.p, 2.0)
        if self.p <= 2 or not (sizes := self.all_rates * np.abs(x - self.target)).any():
            return give
        # High powers are nearly flat where the change is small.
        stiffness = np.maximum((sizes / sizes.max()) ** (self.p - 2), _LEAST_STIFFNESS)
        return np.asarray((1.0 if give is None else give) / stiffness)

    def first_step(self, violation: float) -> float:
        change = self.typical or violation / (10 if self.p < 2 else 3)
        return float(change / (self.p * self.rate * (self.rate * change) ** (self.p - 1)))

    def prox(self, point: Floats, steps: Floats | float) -> Floats:
        rates = self.all_rates
        if self.p == 1:
            return _shrink(point, self.target, np.atleast_1d(steps * rates))
        change = (point - self.target) * rates
        _shrink_power(change, np.broadcast_to(steps * self.p * rates**2, point.shape), self.p)
        return self.target + change / rates


@kernel
def _shrink(point: Floats, target: Floats, by: Floats) -> Floats:
    """Move each point towards its target by its own amount, or all by the one given."""
    out = np.empty(len(point))
    for place in range(len(point)):
        change, most = point[place] - target[place], by[min(place, len(by) - 1)]
        out[place] = target[place] + (change - min(max(change, -most), most))
    return out


@kernel
def _shrink_power(change: Floats, strength: Floats, p: float) -> None:
    """Replace each change v by the t with ``t + strength * t**(p - 1) = v``, keeping its sign."""
    for place in range(len(change)):
        size = abs(change[place])
        if size == 0 or strength[place] == 0:
            continue
        # In t above p = 2, and in t**(p - 1) below, the left side is convex. Newton's method
        # then falls to the root from any point above it.
        linear, curved, power = 1.0, strength[place], p - 1
        if p < 2:
            linear, curved, power = strength[place], 1.0, 1 / (p - 1)
        root = min(size / linear, (size / curved) ** (1 / power))
        for _ in range(60):
            bent = curved * root**power
            step = (linear * root + bent - size) / (linear + power * bent / root)
            if not step > 0:
                break
            root -= step
            if step * power < 1e-7 * root:
                break
        shrunk = root if p > 2 else max(size - linear * root, 0.0)
        change[place] = shrunk if change[place] > 0 else -shrunk
