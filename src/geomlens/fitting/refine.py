"""L-BFGS over a layout's positions and curvatures together, for any loss of its distances.

The unknowns are the normal coordinates and then each factor's curvature. They mean the same at
every curvature, so a factor can pass from hyperbolic through flat to spherical.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from geomlens.core.arrays import Floats, Indices
from geomlens.core.kernel import kernel
from geomlens.fitting.lbfgs import Search, new_search, proceed
from geomlens.runtime.run import Run
from geomlens.spaces.distances import Model, fill_pairs
from geomlens.spaces.gradients import pair_gradients, to_tangents
from geomlens.spaces.layouts import Layout
from geomlens.spaces.normal import fill_model, fill_normal_gradients

#: The range of each factor's curvature.
Bounds: TypeAlias = Sequence[tuple[float, float]]
#: From the distances of some pairs to a loss, and its slope along each. For a good first step, a
#: slope should grow about twice as fast as its distance.
PairLoss: TypeAlias = Callable[[Floats], tuple[float, Floats]]

# A free curvature counts as at least this. It changes no distance by more than a billionth.
_FLATTEST = 1e-8


class Sums(NamedTuple):
    """The `points` of a trial, and what a loss adds up there. See `add_gradients`.

    `firmness` is each point's sum of second derivatives along its distances. `scale_firmness` is
    each factor's sum over all pairs, times their squared distances in it.
    """

    model: Model
    points: Floats
    gradients: Floats
    by_scale: Floats
    firmness: Floats
    scale_firmness: Floats


def refine(
    take_turns: Callable[[Search, Sums], bool],
    start: Layout,
    bounds: Bounds,
    run: Run,
    steps: int,
    tolerance: float,
) -> tuple[Layout, float]:
    """The best layout and its loss. Each turn goes from `begin_trial` to `end_trial`."""
    ranges, factors = np.array(bounds, np.float64), len(bounds)
    unknowns = np.append(start.normal, np.clip(start.shape.curvatures, *ranges.T))
    search = new_search(unknowns, ranges, 0 if run.expired else steps, tolerance)
    curved = tuple(float(any(each)) for each in bounds)
    model = Model._make(map(np.copy, start.shape._replace(curvatures=curved).model))
    points, gradients = np.zeros((2, len(start.normal), model.starts[-1]))
    by_scale, scale_firmness = np.zeros((2, factors))
    sums = Sums(model, points, gradients, by_scale, np.zeros(len(points)), scale_firmness)
    while take_turns(search, sums) and not run.expired:
        pass
    shape = start.shape._replace(curvatures=tuple(unknowns[-factors:].tolist()))
    return Layout(unknowns[:-factors].reshape(start.normal.shape), shape), search.value


def refine_pairs(
    loss: PairLoss,
    first: Indices,
    second: Indices,
    start: Layout,
    bounds: Bounds,
    run: Run,
    *,
    steps: int,
    tolerance: float,
) -> tuple[Layout, float]:
    """`refine` for a loss of these pairs. Runs of pairs with the same `first` are quickest."""
    degrees = np.bincount(np.append(first, second), minlength=len(start.normal))
    lengths = np.empty(len(first))

    def take_turn(search: Search, sums: Sums) -> bool:
        model, points, gradients, by_scale, firmness, scale_firmness = sums
        begin_trial(search, sums)
        fill_pairs(model, points, first, second, lengths)
        value, slopes = loss(lengths)
        gradients[:], by_scale[:] = pair_gradients(model, points, first, second, slopes)
        firmness[:], scale_firmness[:] = 2 * degrees, 2 * len(first)
        return end_trial(search, sums, value)

    return refine(take_turn, start, bounds, run, steps, tolerance)


@kernel
def _normal_part(values: Floats, sums: Sums) -> Floats:
    return values[: len(values) - len(sums.by_scale)].reshape(len(sums.points), -1)


@kernel
def begin_trial(search: Search, sums: Sums) -> None:
    """Put the points where the search wants them, and clear the sums."""
    signs, _, units, _, _ = sums.model
    for factor in range(len(signs)):
        curvature = search.trial[factor - len(signs)]
        if signs[factor]:
            signs[factor] = 1 if curvature > 0 else -1
            units[factor] = 1 / math.sqrt(max(abs(curvature), _FLATTEST))
    fill_model(sums.model, _normal_part(search.trial, sums), sums.points)
    sums.gradients.fill(0.0)
    for values in sums.by_scale, sums.firmness, sums.scale_firmness:
        values.fill(0.0)


@kernel
def end_trial(search: Search, sums: Sums, value: float) -> bool:
    """Hand the loss and its gradient to the search. Return whether that goes on."""
    model, factors = sums.model, len(sums.by_scale)
    normal, outward = _normal_part(search.trial, sums), np.zeros(factors)
    to_tangents(model, sums.points, sums.gradients)
    gradients = _normal_part(search.gradient, sums)
    fill_normal_gradients(model, normal, sums.points, sums.gradients, gradients, outward)
    size, dim = normal.shape
    for point in range(size):
        for axis in range(dim):
            search.diagonal[point * dim + axis] = sums.firmness[point] / dim + 1e-30
    for factor in range(factors):
        # Growing all coordinates and the radius alike only scales the distances.
        by_radius = sums.by_scale[factor] - outward[factor]
        search.gradient[factor - factors] = (
            -by_radius * model.signs[factor] * model.units[factor] ** 2 / 2
        )
        # A distance changes by a few percent per unit of curvature, and by less once that is large.
        curvature = search.trial[factor - factors]
        change = 0.1 / max(4 - min(curvature, 0.0), curvature)
        search.diagonal[factor - factors] = sums.scale_firmness[factor] * change**2 + 1e-30
    return proceed(search, value)
