"""Entropy, and users' own functions, as terms for the splitting projector."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import ClassVar, Self, TypeAlias

import numpy as np
import scipy
from scipy.optimize.elementwise import find_root

from geomlens.core.arrays import Flags, Floats, Offsets
from geomlens.core.errors import InputError
from geomlens.solver.terms import Box

_HUGE = 1e150
_Function: TypeAlias = Callable[[Floats], Floats]


@dataclass(frozen=True)
class EntropyTerms:
    """The sum of ``weights * (x * log(x / rest) - x + rest)``."""

    passes_per_prox: ClassVar[int] = 2

    rest: Floats
    weights: Floats

    def take(self, places: Offsets) -> Self:
        return replace(self, rest=self.rest[places], weights=self.weights[places])

    def value(self, x: Floats) -> float:
        return float(np.sum(self.weights * scipy.special.kl_div(x, self.rest)))

    def minimizer(self, pressure: Floats) -> Floats:
        with np.errstate(over="ignore"):
            return np.asarray(self.rest * np.exp(-pressure / self.weights))

    def give(self, x: Floats) -> Floats:
        return np.asarray(np.maximum(x, self.rest / 10) / self.weights)

    def first_step(self, violation: float) -> float:
        return 1.0

    def prox(self, point: Floats, steps: Floats | float) -> Floats:
        # An entry held by its bounds has no step, and is clipped afterwards.
        pull = np.where(steps, steps, 1.0) * self.weights
        omega = scipy.special.wrightomega(point / pull + np.log(self.rest / pull))
        return np.asarray(pull * omega, np.float64)


@dataclass(frozen=True)
class UserTerms:
    """Terms known only by their values and derivatives, over all edges in the user's order.

    These terms are the entries `listed` of that vector. The others are held at `elsewhere`.
    """

    passes_per_prox: ClassVar[int] = 5

    values: Callable[[Floats], Floats]
    gradient: Callable[[Floats], Floats]
    listed: Offsets
    elsewhere: Floats
    low: Floats
    high: Floats

    @classmethod
    def within(cls, values: _Function, gradient: _Function, listed: Offsets, box: Box) -> Self:
        """The terms, at rest anywhere in the box."""
        low = box.clip(np.zeros(len(listed)))
        high = np.full(len(listed), np.inf) if box.high is None else box.high
        start = np.empty(len(listed))
        start[listed] = box.clip(np.ones(len(listed)))
        return cls(values, gradient, listed, start, low, high)

    @classmethod
    def of(cls, values: _Function, gradient: _Function, listed: Offsets, box: Box) -> Self:
        """The terms, at rest where they are least."""
        terms, start = cls.within(values, gradient, listed, box), np.empty(len(listed))
        start[listed] = terms.minimizer(np.zeros(len(listed)))
        if not np.isfinite(start).all():
            raise InputError(
                "The objective has no minimum: its gradient never turns positive for some edge. "
                "Check the gradient, or give an upper bound or rows that hold each edge down."
            )
        terms = replace(terms, elsewhere=start)
        movable, bends = terms._secants(terms.rest)
        # Far out, a gradient such as that of exp(-x) is too small to be seen rising.
        has_risen = (terms.slopes(terms.rest) > terms.slopes(terms.low))[movable]
        if ((bends < 0) | ((bends == 0) & ~has_risen)).any():
            raise InputError(
                "The objective must be strictly convex, but its gradient does not rise."
            )
        return terms

    @property
    def rest(self) -> Floats:
        return self.elsewhere[self.listed]

    def take(self, places: Offsets) -> Self:
        return replace(
            self, listed=self.listed[places], low=self.low[places], high=self.high[places]
        )

    def value(self, x: Floats) -> float:
        total = float(self._call(self.values, x, self.listed).sum())
        # Such as 0 * log(0), at the edge of the domain.
        return self.value(np.maximum(x, 1 / _HUGE)) if np.isnan(total) and x.min() == 0 else total

    def slopes(self, x: Floats) -> Floats:
        return self._slope(x, self.listed)

    def minimizer(self, pressure: Floats) -> Floats:
        return self._root(np.zeros(len(pressure)), -pressure)

    def give(self, x: Floats) -> Floats:
        movable, slopes = self._secants(x)
        give = np.zeros(len(x))
        if movable.any():
            typical = float(np.median(slopes)) or 1.0
            give[movable] = 1 / np.clip(slopes, typical / 100, typical * 100)
        return give

    def _secants(self, x: Floats) -> tuple[Flags, Floats]:
        """Which variables their bounds let move, and the second derivatives of those near x."""
        reach = (float(x.max(initial=0.0)) or 1.0) / 100
        above = np.minimum(x + reach, self.high)
        below = np.maximum(x - reach, self.low + (above - self.low) / 100)
        rise = self._slope(above, self.listed) - self._slope(below, self.listed)
        movable = above > below
        return movable, rise[movable] / (above - below)[movable]

    def first_step(self, violation: float) -> float:
        return 1.0

    def prox(self, point: Floats, steps: Floats | float) -> Floats:
        pull = np.broadcast_to(1 / np.where(steps, steps, 1.0), point.shape)
        return self._root(pull, pull * point)

    def _root(self, pull: Floats, goal: Floats) -> Floats:
        """Where ``pull * x + gradient(x)`` crosses `goal` within the bounds."""

        def excess(x: Floats, place: Offsets) -> Floats:
            return pull[place] * x + self._slope(x, self.listed[place]) - goal[place]

        everywhere, root = np.arange(len(goal)), self.low.copy()
        rising = everywhere[excess(root, everywhere) < 0]
        root[rising] = np.minimum(2 * self.rest + 1 / _HUGE**0.1, self.high)[rising]
        short = rising
        # A gradient that has underflowed to zero is still negative.
        while len(short := short[excess(root[short], short) <= 0]):
            at_end = root[short] >= np.minimum(self.high[short], _HUGE)
            root[short] = np.minimum(np.where(at_end, np.inf, 16 * root[short]), self.high[short])
            rising, short = np.setdiff1d(rising, short[at_end]), short[~at_end]
        if len(rising):
            bracket = (self.low[rising], root[rising])
            root[rising] = find_root(excess, bracket, args=(rising,), tolerances={"xrtol": 1e-13}).x
        return root

    def _slope(self, x: Floats, listed: Offsets) -> Floats:
        slope = self._call(self.gradient, x, listed)
        if np.isnan(slope[x > 0]).any():
            raise InputError("The objective's gradient gave NaN. Give bounds that keep it defined.")
        return np.clip(np.nan_to_num(slope, nan=-_HUGE), -_HUGE, _HUGE)

    def _call(self, function: Callable[[Floats], Floats], x: Floats, listed: Offsets) -> Floats:
        whole = self.elsewhere.copy()
        whole[listed] = x
        with np.errstate(all="ignore"):
            out = np.asarray(function(whole), np.float64)
        if out.shape != whole.shape:
            raise InputError(
                f"The objective's value and gradient must each give one number per edge: shape "
                f"{whole.shape}, not {out.shape}. Leave the sum to geomlens."
            )
        return out[listed]
