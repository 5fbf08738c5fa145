"""Flat and curved least-squares fits in ever more dimensions, judged on pairs that they never saw.

Distances have a mean of 1 here, so that a whole sphere has curvature 2.47.
"""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from geomlens.core.arrays import Floats
from geomlens.diagnosis.held_out import Split
from geomlens.fitting.landmarks import Landmarks
from geomlens.fitting.losses.stress import Stress, minimize_stress
from geomlens.fitting.search import MOST_CURVATURE, NEGLIGIBLE
from geomlens.fitting.spectral import spectral_layout, spectral_restart
from geomlens.runtime.run import Run
from geomlens.spaces.layouts import Layout, Shape, layout_distances
from geomlens.spaces.spaces import FLAT, Factor

_DIMENSIONS = (1, 2, 3, 4, 5, 6, 8, 11, 16, 23)
# A closed sphere and a strongly curved H are valleys that a flat start does not lead to.
_WHOLE_SPHERE, _HYPERBOLIC_STARTS = 2.4, (-8.0, -100.0)
# The angle between two points that are farther out than 30 radii is lost to rounding.
_MOST_RADII_ACROSS = 60.0
_SCOUTING_STEPS, _STEPS, _TOLERANCE = 8, 60, 1e-2
# The climb ends where two rungs leave more than this share of the error.
_LEVEL = 0.93
# A dimension between two rungs will do if it errs this factor more than the upper, or this little.
_AS_WELL, _EXACT = 1.1, 1e-3
# In few dimensions, a fit that is nearly right may be a tangled form of one that is exact.
_MOST_TANGLED_DIMENSIONS, _RETRIED_ERROR, _TANGLED = 3, 0.04, 0.8


class Rung(NamedTuple):
    """The held-out errors in one dimension, flat and with the best curvature, and that one."""

    dim: int
    flat_error: float
    error: float
    curvature: float


class Ladder(NamedTuple):
    """Squared errors on the hidden pairs, by rung, draw and pair, and curvatures by rung and draw.

    The `star` model has no rungs.
    """

    dims: tuple[int, ...]
    flat: Floats
    curved: Floats
    curvatures: Floats
    star: Floats

    @property
    def draws(self) -> int:
        return len(self.star)

    def of_draws(self, draws: Sequence[int]) -> "Ladder":
        own = list(draws)
        flat, curved = self.flat[:, own], self.curved[:, own]
        return Ladder(self.dims, flat, curved, self.curvatures[:, own], self.star[own])

    def rungs(self) -> tuple[Rung, ...]:
        """The root mean square errors over all draws, and their median curvatures."""
        flat, curved = (_root_mean(squares).tolist() for squares in (self.flat, self.curved))
        return tuple(map(Rung, self.dims, flat, curved, np.median(self.curvatures, 1).tolist()))


class Fits(NamedTuple):
    """One draw's fits in one dimension: their predictions of its hidden pairs.

    The `layout`, and the `value` of its stress, are those of the curved fit.
    """

    flat: Floats
    curved: Floats
    layout: Layout
    value: float


def lowest_curvature(landmarks: Landmarks) -> float:
    return -((_MOST_RADII_ACROSS / float(landmarks.distances.max(initial=1.0))) ** 2)


def climb(draws: Sequence[Split], run: Run) -> Ladder:
    """Add dimensions until the error is negligible or level. All draws have the same size."""
    found: dict[int, list[Fits]] = {}
    truth, errors = stacked([draw.truth for draw in draws]), list[float]()
    with run.task("Comparing geometries") as update:
        for dim in _DIMENSIONS:
            lower: Sequence[Fits | None] = found[max(found)] if found else [None] * len(draws)
            work = partial(_fit_draw, dim, run)
            found[dim] = run.map(work, list(zip(draws, lower, strict=True)))
            ladder = _ladder(found, truth, draws)
            errors.append(min(ladder.rungs()[-1][1:3]))
            update(len(found) / len(_DIMENSIONS))
            level = dim > 3 and min(errors[-2:]) > _LEVEL * min(errors[:-2])
            crowded = dim > 1 and 3 * dim > len(draws[0].shown)
            if errors[-1] <= NEGLIGIBLE or level or crowded or (dim > 2 and run.expired):
                break
        if 3 in found and ladder.rungs()[2].curvature < 0 and errors[2] < _TANGLED * errors[1]:
            found[2] = run.map(
                partial(_untangled, run), zip(draws, found[2], found[3], strict=True)
            )
    return _ladder(found, truth, draws)


def settle_dimension(draws: Sequence[Split], ladder: Ladder, space: Factor, run: Run) -> int:
    """The least dimension above the rung below this space's that fits about as well as it does."""
    if space.dim not in ladder.dims[1:]:
        return space.dim
    at, truth = ladder.dims.index(space.dim), stacked([draw.truth for draw in draws])
    allowed = _AS_WELL**2 * (ladder.flat if space.sign == FLAT else ladder.curved)[at].mean()
    too_few, enough = ladder.dims[at - 1], space.dim
    while enough - too_few > 1 and not run.expired:
        middle = (too_few + enough) // 2
        found = run.map(partial(fit_both, dim=middle, run=run, sign=space.sign), draws)
        predicted = stacked([fits.flat if space.sign == FLAT else fits.curved for fits in found])
        will_do = ((predicted - truth) ** 2).mean() <= max(allowed, _EXACT**2)
        too_few, enough = (too_few, middle) if will_do else (middle, enough)
    return enough


def _untangled(run: Run, task: tuple[Split, Fits, Fits]) -> Fits:
    """Points in a wide hyperbolic plane cannot pass each other, but in H3 they can."""
    split, plane, roomy = task
    if roomy.layout.curvature >= 0:
        return plane
    stress = Stress(split.shown.distances, split.shown.known.astype(np.float64))
    start = spectral_layout(layout_distances(roomy.layout), 2, roomy.layout.curvature)
    bounds = [(lowest_curvature(split.shown), 0.0)]
    layout, value = minimize_stress(stress, start, bounds, run, steps=_STEPS, tolerance=_TOLERANCE)
    return (
        Fits(plane.flat, split.predicted(layout), layout, value) if value < plane.value else plane
    )


def _fit_draw(dim: int, run: Run, task: tuple[Split, Fits | None]) -> Fits:
    return fit_both(task[0], dim, run, task[1])


def _ladder(found: dict[int, list[Fits]], truth: Floats, draws: Sequence[Split]) -> Ladder:
    flat = np.array([stacked([fits.flat for fits in rung]) for rung in found.values()])
    curved = np.array([stacked([fits.curved for fits in rung]) for rung in found.values()])
    curvatures = np.array([[fits.layout.curvature for fits in rung] for rung in found.values()])
    star = stacked([draw.star for draw in draws])
    return Ladder(
        tuple(found), (flat - truth) ** 2, (curved - truth) ** 2, curvatures, (star - truth) ** 2
    )


def stacked(rows: Sequence[Floats]) -> Floats:
    """Draws from a matrix with gaps differ a little in the number of pairs that they hide."""
    count = min(map(len, rows))
    return np.array([row[:count] for row in rows])


def _root_mean(squares: Floats) -> Floats:
    means = squares.sum(axis=(1, 2)) / max(squares[0].size, 1)
    return np.asarray(np.maximum(np.sqrt(means), NEGLIGIBLE))


def fit_flat(split: Split, dim: int, run: Run, guessed: Floats | None = None) -> Layout:
    """Fit the shown pairs flat, from classical scaling of the `guessed` distances."""
    shown = split.shown
    stress = Stress(shown.distances, shown.known.astype(np.float64))
    start = spectral_layout(shown.distances if guessed is None else guessed, dim, 0.0)
    return minimize_stress(stress, start, [(0.0, 0.0)], run, steps=_STEPS, tolerance=_TOLERANCE)[0]


def fit_both(split: Split, dim: int, run: Run, lower: Fits | None = None, sign: int = 0) -> Fits:
    """Fit the shown pairs flat, and with a curvature of this `sign`, or of either if it is 0.

    The fits of a `lower` dimension lend their start, and their guesses for the hidden pairs.
    """
    shown = split.shown
    stress = Stress(shown.distances, shown.known.astype(np.float64))
    guessed = split.filled(lower.curved) if lower else shown.distances
    # A hyperbolic line is a flat one.
    free = (lowest_curvature(shown) * (dim > 1 and sign <= 0), MOST_CURVATURE * (sign >= 0))

    def fit(start: Layout, steps: int) -> tuple[Layout, float]:
        return minimize_stress(stress, start, [free], run, steps=steps, tolerance=_TOLERANCE)

    def best(starts: Sequence[Layout], steps: int) -> tuple[Layout, float]:
        return min((fit(start, steps) for start in starts), key=lambda found: found[1])

    def scouted(starts: Sequence[Layout]) -> Layout:
        return starts[0] if len(starts) == 1 else best(starts, _SCOUTING_STEPS)[0]

    flat = fit_flat(split, dim, run, guessed)
    tried = [_WHOLE_SPHERE, *_HYPERBOLIC_STARTS]
    if lower and dim > _MOST_TANGLED_DIMENSIONS:
        tried = [_WHOLE_SPHERE, min(lower.layout.curvature, _HYPERBOLIC_STARTS[0])]
    cold = [spectral_layout(guessed, dim, each) for each in tried if each * free[each > 0] > 0]
    warm = [flat, _widened(lower.layout, dim)] if lower and dim > 2 else [flat]
    curved, value = best([scouted(starts) for starts in (warm, cold) if starts], _STEPS)
    nearly_right = value < _RETRIED_ERROR**2 * shown.known.sum() / 2
    if dim <= _MOST_TANGLED_DIMENSIONS and curved.curvature != 0 and nearly_right:
        restart = spectral_restart(split.filled(split.predicted(curved)), curved)
        curved, value = min((curved, value), fit(restart, _STEPS), key=lambda found: found[1])
    return Fits(split.predicted(flat), split.predicted(curved), curved, value)


def _widened(layout: Layout, dim: int) -> Layout:
    """The layout with further axes, on which its points stand just far enough apart to move."""
    size, spare = len(layout.normal), dim - layout.dim
    # Far out in H, a step across is longer than its normal coordinate says.
    reach = np.linalg.norm(layout.normal, axis=1, keepdims=True) * max(-layout.curvature, 0) ** 0.5
    shrink = (reach + 1e-9) / np.sinh(reach + 1e-9)
    added = np.random.default_rng(dim).normal(scale=0.03, size=(size, spare)) * shrink
    return Layout(np.hstack([layout.normal, added]), Shape((dim,), (layout.curvature,)))
