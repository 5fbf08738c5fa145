"""Whether a product of spaces fits the landmarks far better than any single space."""

import numpy as np

from geomlens.core.run import Run
from geomlens.embedding.choice import fit_products, worth_products
from geomlens.embedding.landmarks import Landmarks
from geomlens.embedding.layouts import Layout, Shape, layout_distances
from geomlens.embedding.products import Heat, merit, scout_products
from geomlens.embedding.search import best_layouts, polish
from geomlens.embedding.spaces import SIGNS, Factor, in_order, products_of
from geomlens.embedding.spectral import spectral_layout
from geomlens.geometry.verdict_ladder import lowest_curvature

_MOST_DIMENSIONS, _MOST_SINGLE_DIMENSIONS = 6, 11
_HEATS = Heat(2, 5), Heat(6, 3), Heat(6, 2)
# The share of the best single space's distortion that a product may leave.
_FAR_BETTER = 0.6
# Below this distortion, nobody would trade one space for a product.
_GOOD_ENOUGH = 0.005
_NOISE_KURTOSIS = 2.6


def far_better_product(
    pool: Landmarks, singles: list[Layout], rng: np.random.Generator, run: Run
) -> Layout | None:
    """The product's layout, if there is one. `singles` are the best fits of each geometry."""
    least, dim, lowest = min(map(pool.distortion, singles)), singles[0].dim, lowest_curvature(pool)
    dims = range(2, min(dim + 1, _MOST_DIMENSIONS) + 1)
    spaces = [
        space for own in dims if worth_products(pool, own, least) for space in products_of(own)
    ]
    hopeless = not spaces or least < _GOOD_ENOUGH or dim > _MOST_SINGLE_DIMENSIONS
    if hopeless or run.expired or _is_noise(pool, min(singles, key=pool.distortion)):
        return None
    scouted = {
        space: layouts
        for space, layouts in scout_products(pool, spaces, _HEATS, lowest, rng, run).items()
        if pool.head(len(layouts[0].normal)).distortion(layouts[0]) < _FAR_BETTER * least
    }
    if not scouted:
        return None
    fitted = [_slimmed(pool, each, run) for each in fit_products(pool, scouted, lowest, rng, run)]
    best = min(fitted, key=lambda layout: merit(pool.distortion(layout), layout.space))
    if best.dim > dim and pool.distortion(best) < _FAR_BETTER * least:
        # A further dimension would help a single space too.
        roomier = best_layouts(
            pool, [(Factor(sign, best.dim),) for sign in SIGNS], lowest, rng, run
        )
        least = min(least, *map(pool.distortion, roomier))
    return best if pool.distortion(best) < _FAR_BETTER * least else None


def _slimmed(pool: Landmarks, layout: Layout, run: Run) -> Layout:
    """The layout without the dimensions that it does not need.

    Spare dimensions let a fit slip out of its tangles, so the right product often turns up inside
    a larger one.
    """
    dims, curvatures = layout.shape
    columns = np.split(layout.normal, np.cumsum(dims)[:-1], axis=1)
    parts = [
        Layout(own, Shape((own.shape[1],), (curvature,)))
        for own, curvature in zip(columns, curvatures, strict=True)
    ]
    for at, part in enumerate(parts):
        if part.dim == 1:
            continue
        # A hyperbolic line is a flat one.
        curvature = max(part.curvature, 0.0) if part.dim == 2 else part.curvature
        less = spectral_layout(layout_distances(part), part.dim - 1, curvature)
        kept = sorted([*parts[:at], less, *parts[at + 1 :]], key=lambda own: in_order(own.space[0]))
        shape = Shape(tuple(own.dim for own in kept), tuple(own.curvature for own in kept))
        start = Layout(np.hstack([own.normal for own in kept]), shape)
        slim = polish(pool, start, lowest_curvature(pool), run, steps=60)
        if merit(pool.distortion(slim), slim.space) < merit(pool.distortion(layout), layout.space):
            return _slimmed(pool, slim, run)
    return layout


def _is_noise(pool: Landmarks, layout: Layout) -> bool:
    """Whether a fit's errors have no pattern that another space could explain.

    The eigenvalues of independent errors have a kurtosis of 2, and a pattern raises it.
    """
    errors = np.where(pool.known, layout_distances(layout) - pool.distances, 0.0)
    square = np.einsum("ij,kj->ik", errors, errors)
    return bool(len(pool) * (square**2).sum() < _NOISE_KURTOSIS * np.trace(square) ** 2)
