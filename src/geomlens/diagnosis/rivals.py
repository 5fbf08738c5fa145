"""Two models without curvature that hyperbolic space can imitate, scored on the hidden pairs.

A dissimilarity such as Bray-Curtis or Jaccard has a noise floor, saturates, and depends on each
row's total. All of that makes far points look like the leaves of a tree.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from geomlens.core.arrays import Floats
from geomlens.diagnosis.dimensions import fit_flat, stacked
from geomlens.diagnosis.held_out import Split
from geomlens.fitting.star import star_reach
from geomlens.runtime.run import Run
from geomlens.spaces.layouts import layout_distances

_KNOTS = np.linspace(0.0, 0.8, 5)
_MOST_DIMENSIONS = 4


class Rivals(NamedTuple):
    """Squared errors by draw and pair.

    `center` is that of a smooth function of two points' distances from a center. `link` has one
    layer for each of 1, 2, ... dimensions: that of a_i + a_j + g(flat distance), for a smooth g.
    """

    center: Floats
    link: Floats


def fit_rivals(draws: Sequence[Split], run: Run, *, with_links: bool) -> Rivals:
    def linked(draw: Split, dim: int) -> Floats:
        flat = layout_distances(fit_flat(draw, dim, run))
        knots = np.quantile(flat[draw.shown.known], _KNOTS)
        return _errors_beside_star(draw, [np.maximum(flat - knot, 0.0) for knot in knots])

    def all_of(draw: Split) -> list[Floats]:
        reach = star_reach(draw.shown.distances, draw.shown.known)
        gap, total = np.abs(reach[:, None] - reach), reach[:, None] + reach
        center = _errors_beside_star(draw, [gap, gap**2, gap * total, gap**2 * total])
        return [center, *(linked(draw, dim + 1) for dim in range(_MOST_DIMENSIONS * with_links))]

    center, *link = map(stacked, zip(*run.map(all_of, draws), strict=True))
    return Rivals(center, np.array(link))


def _errors_beside_star(draw: Split, features: list[Floats]) -> Floats:
    """The squared errors of a least-squares fit of a_i + a_j plus multiples of these matrices."""
    known, left = draw.shown.known, []
    for matrix in (draw.shown.distances, *features):
        reach = star_reach(matrix, known)
        left.append(matrix - (reach[:, None] + reach))
    target, design = left[0], np.stack(left[1:], axis=-1)
    weights = np.linalg.lstsq(design[known], target[known], rcond=1e-6)[0]
    predicted = draw.star + design[draw.first, draw.second] @ weights
    return np.asarray((predicted - draw.truth) ** 2)
