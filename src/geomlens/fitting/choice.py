"""Choosing the space and the dimension by the distortion of the landmarks."""

import numpy as np
import pandas as pd

from geomlens.fitting.landmarks import Landmarks
from geomlens.fitting.products import Heat, product_starts, scout_products
from geomlens.fitting.search import SETTLED, best_layouts, penalized
from geomlens.runtime.run import Run
from geomlens.spaces.layouts import Layout
from geomlens.spaces.spaces import Request, Space

_HEATS = Heat(4, 6), Heat(8, 4), Heat(8, 3)
_MOST_PRODUCT_DIMENSIONS = 32
# With fewer points for each dimension, some product fits by chance.
_POINTS_PER_DIMENSION = 5

_DIMENSIONS = (*range(1, 11), 12, 16, 24, 32)
_DIMENSION_POINTS, _MOST_SEARCHED_WITH_PRODUCTS = 150, 6
# A dimension will do if its distortion is within this factor of the least, and this margin.
_NEARLY, _MARGIN = 1.15, 0.002


def choose_layout(
    landmarks: Landmarks, request: Request, lowest: float, rng: np.random.Generator, run: Run
) -> tuple[Layout, pd.DataFrame]:
    """The best layout that the request allows, and the table of those that had a full fit."""
    dim = request.dim or _choose_dimension(landmarks, request, lowest, rng, run)
    layouts = sorted(
        _rivals(landmarks, request, dim, lowest, rng, run),
        key=lambda layout: penalized(landmarks.distortion(layout), layout.space),
    )
    table = {
        "space": [layout.name for layout in layouts],
        "distortion": [landmarks.distortion(layout) for layout in layouts],
    }
    return layouts[0], pd.DataFrame(table)


def best_products(
    landmarks: Landmarks,
    spaces: list[Space],
    lowest: float,
    rng: np.random.Generator,
    run: Run,
) -> list[Layout]:
    """The full fit of the most promising of these products."""
    scouted = scout_products(landmarks, spaces, _HEATS, lowest, rng, run)
    starts = {space: product_starts(own, landmarks, lowest, rng) for space, own in scouted.items()}
    return best_layouts(landmarks, list(starts), lowest, rng, run, starts)


def worth_products(landmarks: Landmarks, dim: int, distortion: float) -> bool:
    """Whether a product could be shown to beat a single space that distorts this much."""
    most = min(_MOST_PRODUCT_DIMENSIONS, len(landmarks) / _POINTS_PER_DIMENSION)
    return 2 <= dim <= most and distortion > SETTLED


def _rivals(
    landmarks: Landmarks,
    request: Request,
    dim: int,
    lowest: float,
    rng: np.random.Generator,
    run: Run,
) -> list[Layout]:
    if request.named and len(request.named) > 1:
        layouts, products = [], [request.named]
    else:
        layouts = best_layouts(landmarks, request.spaces(dim), lowest, rng, run)
        least = min(map(landmarks.distortion, layouts))
        if run.expired or not (request.products and worth_products(landmarks, dim, least)):
            return layouts
        products = request.products_in(dim)
    return layouts + best_products(landmarks, products, lowest, rng, run)


def _choose_dimension(
    landmarks: Landmarks, request: Request, lowest: float, rng: np.random.Generator, run: Run
) -> int:
    """The least dimension that distorts about as little as any."""
    sample = landmarks.head(round(_DIMENSION_POINTS / max(float(landmarks.known.mean()), 0.05)))
    pairs, errors = sample.known.sum() / 2, list[float]()
    with run.share_of_time(0.7):
        for dim in _DIMENSIONS:
            # More coordinates always fit better, so only the pairs that are left over count.
            spare = 1 - (len(sample) * dim - dim * (dim + 1) / 2) / max(pairs, 1)
            level = len(errors) > 2 and errors[-1] > errors[-3] / _NEARLY
            if dim > 1 and (min(errors) < _MARGIN or level or spare < 0 or run.expired):
                break
            own = request._replace(
                products=request.products and dim <= _MOST_SEARCHED_WITH_PRODUCTS
            )
            least = min(map(sample.distortion, _rivals(sample, own, dim, lowest, rng, run)))
            errors.append(min([least / max(spare, 0.1), *errors]))
    allowed = _NEARLY * errors[-1] + _MARGIN
    return next(dim for dim, error in zip(_DIMENSIONS, errors, strict=False) if error <= allowed)
