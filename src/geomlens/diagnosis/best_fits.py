"""The closer fits that follow the verdict: its curvature, its held-out error and their spread."""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd

from geomlens.diagnosis.dimensions import lowest_curvature
from geomlens.diagnosis.held_out import Split, fold_count, splits_of
from geomlens.diagnosis.reading import explained_share
from geomlens.fitting.choice import best_products
from geomlens.fitting.landmarks import Landmarks
from geomlens.fitting.search import best_layouts
from geomlens.runtime.run import Run
from geomlens.spaces.layouts import Layout
from geomlens.spaces.spaces import Space

#: A fit in one space needs this many known pairs for each coordinate.
PAIRS_PER_COORDINATE = 6
_REFITS, _PART, _MOST_SHARE = 8, 100, 0.8
# Four times in five, a tenth normal value lies within this many standard deviations of nine others.
_DEVIATIONS = 1.5


class HeldOut(NamedTuple):
    """Fits without some pairs: their mean relative error on those, and the share explained."""

    distortion: float
    explained: float
    layouts: list[Layout]


def fit_held_out(pool: Landmarks, space: Space, rng: np.random.Generator, run: Run) -> HeldOut:
    """Fit the space anew to each split, in the same way as to the whole pool."""
    splits, lowest = splits_of(pool, fold_count(pool), rng), lowest_curvature(pool)
    if not len(splits[0].truth) or run.expired:
        return HeldOut(math.nan, math.nan, [])

    def fit(split: Split) -> Layout:
        if len(space) > 1:
            return best_products(split.shown, [space], lowest, rng, run)[0]
        return best_layouts(split.shown, [space], lowest, rng, run)[0]

    layouts = [fit(split) for split in splits if not run.expired]
    if run.expired:
        return HeldOut(math.nan, math.nan, [])
    predicted = np.concatenate(list(map(Split.predicted, splits, layouts)))
    truth, star = np.concatenate([(split.truth, split.star) for split in splits], axis=1)
    relative = np.abs(predicted[truth > 0] / truth[truth > 0] - 1)
    explained = explained_share((predicted - truth) ** 2, (star - truth) ** 2)
    return HeldOut(float(relative.mean()) if len(relative) else math.nan, explained, layouts)


def curvature_spread(
    pool: Landmarks, layout: Layout, refits: list[Layout], rng: np.random.Generator, run: Run
) -> tuple[float, float]:
    """The range of factors by which a fit to part of the data is likely to change the curvature.

    Each starts anew, since seeds differ in the minimum that they find as well as in their sample.
    The held-out `refits` are such fits, and random parts of the points make up the number.
    """
    if not layout.curvature:
        return 1.0, 1.0
    size, refits = min(_PART, math.ceil(_MOST_SHARE * len(pool))), list(refits)
    while len(refits) < _REFITS and not run.expired:
        part = pool.subset(rng.permutation(len(pool))[:size].astype(np.int32))
        part = part.rigid(PAIRS_PER_COORDINATE * layout.dim)
        refits += best_layouts(part, [layout.space], lowest_curvature(pool), rng, run)
    factors = [each.curvature / layout.curvature for each in (layout, *refits)]
    if len(factors) < 2:
        return 1.0, 1.0
    middle, reach = float(np.median(factors)), _DEVIATIONS * float(np.std(factors, ddof=1))
    return min(max(middle - reach, 0.0), 1.0), max(middle + reach, 1.0)


def fits_table(pool: Landmarks, layouts: list[Layout]) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "space": [layout.name for layout in layouts],
            "dimension": [layout.dim for layout in layouts],
            "curvature": [
                layout.curvature / pool.scale**2 if len(layout.space) == 1 else math.nan
                for layout in layouts
            ],
            "distortion": [pool.distortion(layout) for layout in layouts],
        }
    )
