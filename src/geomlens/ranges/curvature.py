"""Whether the ranges of a flat layout would fit a curved space better: a score test."""

from typing import NamedTuple

import numpy as np

from geomlens.ranges.adjustment import newton_step
from geomlens.ranges.cholesky import Cholesky, Springs
from geomlens.ranges.network import norms
from geomlens.ranges.search import Layout


class Curvature(NamedTuple):
    """An `estimate` with its standard `error`, in 1 / the points' mean squared radius."""

    estimate: float
    error: float


def curvature_of(layout: Layout, springs: Springs, factors: Cholesky) -> Curvature:
    """For a layout that fits best in flat space, to first order in the curvature."""
    network, noise, positions = layout.tree.network, layout.noise, layout.positions
    centered = positions - positions.mean(axis=0)
    squares = norms(centered) ** 2
    fitted = network.fitted(positions)
    # How each length changes with the curvature, in stereographic coordinates.
    slopes = fitted * (fitted**2 / 24 - (squares[network.first] + squares[network.second]) / 8)
    slopes /= squares.mean()
    forces = network.forces((springs.along * slopes)[:, None] * springs.direction)
    moves = newton_step(layout.tree, factors, springs, forces)
    # Only the part that no movement of the points can imitate tells the curvature.
    slopes -= np.einsum("ij,ij->i", network.steps(moves), springs.direction)
    information = float(springs.along @ slopes**2) + 1e-300
    misses = noise.misses(fitted, network.lengths) / noise.slopes(fitted, network.lengths)
    return Curvature(-float(springs.along @ (slopes * misses)) / information, information**-0.5)
