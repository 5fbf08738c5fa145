"""Placing points among fixed ones, each by its own list of distances."""

from collections.abc import Sequence

import numpy as np

from geomlens.core.arrays import Floats
from geomlens.fitting.anneal import LAST_RATE
from geomlens.fitting.descent import Listed, descend_listed
from geomlens.runtime.run import Run, blocks
from geomlens.spaces.distances import Reals
from geomlens.spaces.layouts import Layout, Shape, from_model, to_model

_POINTS_PER_TASK = 512


def listed_rows(distances: Reals, weights: Reals) -> Listed:
    """From tables with a row for each point and a column for each anchor, NaN where unknown."""
    partners = np.tile(np.arange(distances.shape[1], dtype=np.int32), (len(distances), 1))
    return Listed(partners, distances.astype(np.float32), weights.astype(np.float32))


def place(
    anchors: Floats,
    shape: Shape,
    listed: Listed,
    rng: np.random.Generator,
    run: Run,
    starts: Floats | None = None,
    # A hot start escapes a mirror image, and a cool one cannot get lost.
    first_rates: Sequence[float] = (10.0, 10.0, 0.3),
    last_rate: float = LAST_RATE,
    steps: int = 2048,
) -> tuple[Floats, Floats]:
    """Model coordinates, and the weighted sum of relative errors that each minimizes.

    Each point takes the best of a descent from each of the `first_rates`. It starts at its nearest
    partner, unless `starts` are given. The unit should be about the mean distance. All points
    share the random draws, so none depends on which others are placed with it.
    """
    everyone = np.arange(len(listed.partners))
    if starts is None:
        closest = np.nan_to_num(listed.distances, nan=np.inf).argmin(axis=1)
        starts = anchors[listed.partners[everyone, closest]]
    normal = from_model(starts, shape).normal
    order = rng.permutation(listed.partners.shape[1])
    mixed = Listed._make(np.take(table, order, axis=1) for table in listed)
    tries, errors = [], []
    for rate in first_rates:
        tries.append(to_model(Layout(normal + rng.normal(0, 1e-4, normal.shape[1]), shape)))
        rates = np.geomspace(rate, last_rate, steps)
        errors.append(pull_listed(tries[-1], anchors, shape, mixed, rates, run))
    return np.array(tries)[np.argmin(errors, axis=0), everyone], np.min(errors, axis=0)


def pull_listed(
    points: Floats, anchors: Floats, shape: Shape, listed: Listed, rates: Floats, run: Run
) -> Floats:
    """Move the points in place by `descend_listed`, and return their errors."""
    errors = np.zeros(len(points))

    def pull(part: slice) -> None:
        own = Listed._make(table[part] for table in listed)
        descend_listed(points[part], anchors, shape.model, own, rates, errors[part])

    run.map(pull, blocks(len(points), _POINTS_PER_TASK))
    return errors
