"""Whether a product of spaces fits the landmarks far better than any single space."""

import numpy as np

from geomlens.diagnosis.dimensions import lowest_curvature
from geomlens.fitting.choice import best_products, worth_products
from geomlens.fitting.landmarks import Landmarks
from geomlens.fitting.products import Heat, merit, scout_products
from geomlens.fitting.search import SETTLED, best_layouts, polish
from geomlens.runtime.run import Run
from geomlens.spaces.layouts import Layout, layout_distances
from geomlens.spaces.spaces import SIGNS, Factor, products_of

_MOST_DIMENSIONS = 6
_HEATS = Heat(2, 5), Heat(6, 3), Heat(6, 2)
# The share of the best single space's distortion that a product may leave.
_FAR_BETTER = 0.6
# Below this distortion, nobody would trade one space for a product.
_GOOD_ENOUGH = 0.005
_NOISE_KURTOSIS = 2.6
_REFIT_STEPS = 40


def far_better_product(
    pool: Landmarks, singles: list[Layout], rng: np.random.Generator, run: Run
) -> Layout | None:
    """The product's layout, if there is one. `singles` are the best fits of each geometry."""
    least, dim, lowest = min(map(pool.distortion, singles)), singles[0].dim, lowest_curvature(pool)
    dims = range(2, min(dim + 1, _MOST_DIMENSIONS) + 1)
    spaces = [
        space for own in dims if worth_products(pool, own, least) for space in products_of(own)
    ]
    hopeless = not spaces or least < _GOOD_ENOUGH
    if hopeless or run.expired or leaves_only_noise(pool, min(singles, key=pool.distortion)):
        return None
    scouted = [
        layouts[0] for layouts in scout_products(pool, spaces, _HEATS, lowest, rng, run).values()
    ]
    # Few points fit any space more closely, so the single one is refitted to the same few.
    scouts, single = pool.head(len(scouted[0].normal)), min(singles, key=pool.distortion)
    start = single._replace(normal=single.normal[: len(scouts)])
    rival = scouts.distortion(polish(scouts, start, lowest, run, steps=_REFIT_STEPS))
    hopeful = [layout.dim for layout in scouted if scouts.distortion(layout) < _FAR_BETTER * rival]
    if not hopeful:
        return None
    # Spare dimensions let a quick fit slip out of its tangles, so a smaller product may do as well.
    fitted: list[Layout] = []
    for own in range(2, hopeful[0] + 1):
        fitted += best_products(pool, products_of(own), lowest, rng, run)
        best = min(fitted, key=lambda layout: merit(pool.distortion(layout), layout.space))
        if run.expired or pool.distortion(best) < SETTLED:
            break
    if best.dim > dim and pool.distortion(best) < _FAR_BETTER * least:
        # A further dimension would help a single space too.
        roomier = best_layouts(
            pool, [(Factor(sign, best.dim),) for sign in SIGNS], lowest, rng, run
        )
        least = min(least, *map(pool.distortion, roomier))
    return best if pool.distortion(best) < _FAR_BETTER * least else None


def leaves_only_noise(pool: Landmarks, layout: Layout) -> bool:
    """Whether a fit's errors have no pattern that another space could explain.

    The eigenvalues of independent errors have a kurtosis of 2, and a pattern raises it.
    """
    errors = np.where(pool.known, layout_distances(layout) - pool.distances, 0.0)
    square = np.einsum("ij,kj->ik", errors, errors)
    return bool(len(pool) * (square**2).sum() < _NOISE_KURTOSIS * np.trace(square) ** 2)
