"""Models without curvature that a curved space can imitate, scored on the hidden pairs.

A dissimilarity such as Bray-Curtis or Jaccard has a noise floor, saturates, and depends on each
row's total. All of that makes far points look like the leaves of a tree. So do separate groups.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from geomlens.core.arrays import Floats
from geomlens.diagnosis.dimensions import fit_flat, stacked
from geomlens.diagnosis.groups import fit_groups, ward_groups
from geomlens.diagnosis.held_out import Split
from geomlens.diagnosis.measurements import Measurements
from geomlens.diagnosis.reading import best_error, root_mean
from geomlens.fitting.star import less_star, star_reach, star_residuals
from geomlens.runtime.run import Run
from geomlens.spaces.layouts import layout_distances
from geomlens.spaces.spaces import FLAT, SPHERICAL, Factor


class Settings(NamedTuple):
    # Quantiles of the flat distances, between which the curve that gives the data's is straight.
    knots: tuple[float, ...] = (0.0, 0.01, 0.03, 0.07, 0.15, 0.28, 0.45, 0.65, 0.85)
    rank_rounds: int = 3
    # The order is fitted in further dimensions while each leaves less than this share of the error.
    level: float = 0.97
    # Up to here the ladder has every dimension, so that no sphere is read in one too many.
    sphere_dimensions: int = 6
    group_counts: tuple[int, ...] = (2, 3, 4, 5, 6, 8, 10)
    group_sweeps: int = 6


SETTINGS = Settings()


class Rivals(NamedTuple):
    """Root mean square errors, which are infinite for a model that was not fitted.

    Each model has a term a_i + a_j. To that, `center` adds a smooth function of the two a, `order`
    a smooth function of a flat distance, and `groups` a number for each pair of groups.
    """

    center: float = math.inf
    order: float = math.inf
    groups: float = math.inf


def fit_rivals(draws: Sequence[Split], found: Measurements, space: Factor, run: Run) -> Rivals:
    """The rivals of the `space` that was read from these draws."""
    if not found.ladder.star.size:
        return Rivals()
    center = root_mean(stacked(run.map(_center_errors, draws))) if found.direct else math.inf
    by_count = zip(*run.map(_group_errors, draws), strict=True)
    groups = min(root_mean(stacked(errors)) for errors in by_count)
    # No curve was applied to a graph's own lengths.
    if space.sign == FLAT or not (found.direct or found.of_points):
        return Rivals(center, groups=groups)
    # The arcs of a sphere are in the order of its chords, which are flat in one more dimension.
    most = min(space.dim, SETTINGS.sphere_dimensions) if space.sign == SPHERICAL else math.inf
    errors = [math.inf]
    for dim in found.ladder.dims:
        if dim > most or run.expired or errors[-1] <= best_error(found.ladder):
            break
        errors.append(root_mean(stacked(run.map(partial(_order_errors, dim, run), draws))))
        if dim >= space.dim and errors[-1] > SETTINGS.level * errors[-2]:
            break
    return Rivals(center, min(errors), groups)


def _center_errors(draw: Split) -> Floats:
    reach = star_reach(draw.shown.distances, draw.shown.known)
    gap, total = np.abs(reach[:, None] - reach), reach[:, None] + reach
    return _errors_beside_star(draw, [gap, gap**2, gap * total, gap**2 * total])


def _order_errors(dim: int, run: Run, draw: Split) -> Floats:
    """Nonmetric scaling by Guttman's rank images: a fit's distances, in the order of the data's."""
    shown, pairs = draw.shown, np.triu(draw.shown.known)
    given = np.sort(shown.distances[pairs])
    # A fit of saturated values is bent, so the first images are distances in a box.
    box = np.random.default_rng(dim).random((len(shown), dim))
    flat = np.linalg.norm(box[:, None] - box, axis=2)
    for turn in range(SETTINGS.rank_rounds):
        flat /= flat.mean()
        images = np.interp(shown.distances, given, np.sort(flat[pairs]))
        images = np.where(shown.known, images, flat) if turn else images
        np.fill_diagonal(images, 0.0)
        ranked = draw._replace(shown=replace(shown, distances=images))
        flat = layout_distances(fit_flat(ranked, dim, run))
    knots = np.quantile(flat[pairs], SETTINGS.knots)
    return _errors_beside_star(draw, [np.maximum(flat - knot, 0.0) for knot in knots])


def _group_errors(draw: Split) -> list[Floats]:
    """The squared errors with each number of groups, which are cut from a tree of the points."""
    known = draw.shown.known
    residuals = star_residuals(draw.shown.distances, known)
    # A hidden pair is as close as some third point is to both of its ends.
    worst = np.where(known, residuals, residuals.max())
    guessed, ends = residuals.copy(), (draw.first, draw.second)
    guesses = np.maximum(worst[draw.first], worst[draw.second]).min(axis=1)
    guessed[ends] = guessed[ends[::-1]] = guesses
    nested = ward_groups(guessed, max(SETTINGS.group_counts))
    errors = []
    for count in SETTINGS.group_counts:
        fitted = fit_groups(residuals, known, nested[count - 1], count, SETTINGS.group_sweeps)
        errors.append((draw.star + fitted[ends] - draw.truth) ** 2)
    return errors


def _errors_beside_star(draw: Split, features: list[Floats]) -> Floats:
    """The squared errors of a least-squares fit of a_i + a_j plus multiples of these matrices."""
    known = draw.shown.known
    target = less_star(draw.shown.distances, known)
    design = np.stack([less_star(feature, known) for feature in features], axis=-1)
    weights = np.linalg.lstsq(design[known], target[known], rcond=1e-6)[0]
    predicted = draw.star + design[draw.first, draw.second] @ weights
    return np.asarray((predicted - draw.truth) ** 2)
