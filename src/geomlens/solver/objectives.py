"""The objectives that `solve` takes.

A `target` or `weights` is one number, a vector over the edges, a square matrix, or a mapping from
pairs of names. The default target is the graph's own lengths, and the default weight is 1.
"""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from numbers import Real
from typing import Any, TypeAlias

import numpy as np

from geomlens.core.arrays import Floats
from geomlens.core.errors import InputError
from geomlens.solver.pair_options import PairOptions, relative_weights
from geomlens.solver.smooth_terms import EntropyTerms, UserTerms
from geomlens.solver.terms import Box, Powers, Terms


@dataclass(frozen=True, eq=False)
class WeightedSquares:
    """The sum of ``weights * (x - target) ** 2``."""

    target: Any = None
    _: KW_ONLY
    weights: Any = None


@dataclass(frozen=True, eq=False)
class PowerSum:
    """The sum of ``weights * abs(x - target) ** p``, for p above 1 and up to 10."""

    target: Any = None
    _: KW_ONLY
    p: float
    weights: Any = None


@dataclass(frozen=True, eq=False)
class Entropy:
    """The sum of ``weights * (x * log(x / target) - x + target)``, for a positive target."""

    target: Any = None
    _: KW_ONLY
    weights: Any = None


@dataclass(frozen=True, eq=False)
class Separable:
    """A sum of your own strictly convex functions, one per edge.

    `value` and `gradient` take the vector x of all edges, and return a vector with each function's
    value or derivative. They are only called within the bounds, and never with a negative entry.
    """

    value: Callable[[Floats], Floats]
    gradient: Callable[[Floats], Floats]


Objective: TypeAlias = WeightedSquares | PowerSum | Entropy | Separable


def closed_box(objective: Separable, options: PairOptions, box: Box, most: Floats) -> Box:
    """The box, with a bound for each term that still falls far beyond the `most` that x can be.

    The solver starts from each term's minimum, so a term such as -log x needs one. At twice the
    most, the bound never binds, and has no multiplier.
    """
    terms = UserTerms.within(objective.value, objective.gradient, options.listed("Separable"), box)
    high = np.minimum(terms.high, 2 * most)
    falling = np.isfinite(high) & (terms.slopes(np.where(np.isfinite(high), high, terms.rest)) <= 0)
    return Box(box.low, np.where(falling, high, terms.high)) if falling.any() else box


def terms_of(objective: Objective, options: PairOptions, box: Box) -> Terms:
    if isinstance(objective, Separable):
        return UserTerms.of(objective.value, objective.gradient, options.listed("Separable"), box)
    if not isinstance(objective, Objective):
        raise InputError("The objective must be WeightedSquares, PowerSum, Entropy or Separable.")
    target = options.pairs.lengths()
    if objective.target is not None:
        target = options.finite("target", objective.target)
    if target is None:
        raise InputError("The graph has no lengths, so the objective needs a target.")
    weights = None if objective.weights is None else options.positive("weights", objective.weights)
    if isinstance(objective, Entropy):
        if (target <= 0).any():
            pair = options.pairs.describe(int(target.argmin()))
            raise InputError(f"Entropy needs a positive target, which {pair} lack.")
        return EntropyTerms(target, np.ones(len(target)) if weights is None else weights)
    p = objective.p if isinstance(objective, PowerSum) else 2.0
    if not (isinstance(p, Real) and 1 < p <= 10):
        raise InputError(f"p must be above 1 and at most 10, not {p!r}. `repair` takes any p.")
    weights, heaviest = relative_weights(weights)
    rates = None if weights is None else weights ** (1 / p)
    return Powers(target, float(p), rates, heaviest ** (1 / p))
