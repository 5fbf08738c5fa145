"""Least squares on the ranges, and what its residuals say about their noise."""

from typing import NamedTuple

import numpy as np
from scipy.sparse.linalg import LinearOperator, cg

from geomlens.core.arrays import Flags, Floats
from geomlens.ranges.cholesky import Cholesky, Springs
from geomlens.ranges.dissection import Dissection
from geomlens.ranges.network import MEDIAN_MISS, Network, Noise, norms
from geomlens.ranges.placing import losses, settle, trust
from geomlens.runtime.run import Run

# Beside the stiffest point, this holds whatever the ranges leave free to move.
_RIDGE = 1e-11
_FIRST_DAMPING = 1e-3
# Gaining less than this, the fit is within a fraction of a standard error of its minimum.
_SETTLED_LOSS = 1.0
_SETTLED_SHARE = 2e-4
_TRIMMED = 3.5
_LEAST_SPARE = 1e-3


class Residuals(NamedTuple):
    """Each range as the others predict it, to first order.

    `misses` is the prediction less the range, in deviations, and `spare` is one less the leverage:
    0 for a range that nothing else checks. A miss has the variance 1 + `doubt`.
    """

    misses: Floats
    doubt: Floats
    spare: Floats

    @property
    def checked(self) -> Flags:
        return self.spare > _LEAST_SPARE

    @property
    def scores(self) -> Floats:
        """The misses over their own standard deviations."""
        return np.where(self.checked, self.misses / np.sqrt(1 + self.doubt), 0.0)


def total_loss(network: Network, noise: Noise, positions: Floats) -> float:
    return float(losses(noise.misses(network.fitted(positions), network.lengths)).sum())


def springs_at(
    network: Network, noise: Noise, positions: Floats, free: Flags, damping: float = 0.0
) -> tuple[Springs, Floats]:
    """Gauss and Newton's matrix, and the force on each point.

    Damping stiffens each range sideways. Unlike a tie to its present place, that does not slow the
    bending of a whole region.
    """
    steps = network.steps(positions)
    fitted = norms(steps)
    directions = steps / np.maximum(fitted, 1e-300)[:, None]
    misses = noise.misses(fitted, network.lengths)
    slopes = noise.slopes(fitted, network.lengths)
    weights = trust(misses)
    along = weights * slopes**2
    forces = network.forces(-(weights * slopes * misses)[:, None] * directions)
    ridge = _RIDGE * float(network.at_points(along).max()) + 1e-30
    return Springs(directions, along, damping * along, free, ridge), forces


def adjust(
    tree: Dissection, noise: Noise, positions: Floats, free: Flags, steps: int, run: Run
) -> bool:
    """Levenberg and Marquardt's method, in place. Returns whether it settled."""
    network = tree.network
    loss = total_loss(network, noise, positions)
    damping = _FIRST_DAMPING
    for _ in range(steps):
        if run.expired:
            return False
        springs, forces = springs_at(network, noise, positions, free, damping)
        # A part that no range holds would else drift far away.
        springs = springs._replace(
            ridge=max(springs.ridge, 0.01 / (positions.var(axis=0).sum() + 1))
        )
        step = newton_step(tree, Cholesky(tree, springs), springs, forces)
        before = loss
        for length in 1.0, 0.3, 0.1:
            trial = positions + length * step
            # A few weakly held points overshoot, and must not hold back the rest.
            settle(network, noise, trial, free, 1)
            if (found := total_loss(network, noise, trial)) < loss:
                positions[:] = trial
                loss = found
                break
            damping *= 10
        if length == 1.0:
            damping /= 5
        if before - loss < _SETTLED_LOSS + _SETTLED_SHARE * loss:
            return True
    return False


def newton_step(tree: Dissection, factors: Cholesky, springs: Springs, forces: Floats) -> Floats:
    """The movement under these forces. Factors that leave rows uncoupled only precondition."""
    if not tree.uncoupled.any():
        return factors.solve(forces)
    network = tree.network
    free = springs.free[:, None]

    def resistance(moves: Floats) -> Floats:
        moves = moves.reshape(forces.shape)
        steps = network.steps(moves)
        stretch = springs.along * np.einsum("ij,ij->i", steps, springs.direction)
        pulls = stretch[:, None] * springs.direction + springs.around[:, None] * steps
        return (free * network.forces(pulls) + springs.ridge * moves).ravel()

    shape = forces.size, forces.size
    matrix = LinearOperator(shape, resistance, dtype=np.float64)
    nearly = LinearOperator(
        shape, lambda flat: factors.solve(flat.reshape(forces.shape)).ravel(), dtype=np.float64
    )
    return cg(matrix, (free * forces).ravel(), rtol=1e-3, maxiter=20, M=nearly)[0].reshape(
        forces.shape
    )


def left_out(network: Network, noise: Noise, positions: Floats, variances: Floats) -> Residuals:
    """The residuals, given the `variances` of the fitted lengths."""
    fitted = network.fitted(positions)
    misses = noise.misses(fitted, network.lengths)
    variances = np.maximum(variances, 0.0) * noise.slopes(fitted, network.lengths) ** 2
    spare = np.maximum(1 - trust(misses) * variances, _LEAST_SPARE)
    return Residuals(misses / spare, variances / spare, spare)


def mixed_noise(network: Network, mix: float) -> Noise:
    """Noise of 1 at the median range, of which the share `mix` grows with the length."""
    return Noise(np.full(len(network), 1 - mix), mix)


def spread(scores: Floats, weights: Floats) -> float:
    """The standard deviation of the scores, but for the few that stand apart."""
    sizes = np.abs(scores)
    scale = float(np.quantile(sizes, 0.5, weights=weights, method="inverted_cdf")) / MEDIAN_MISS
    for _ in range(4):
        within = sizes <= _TRIMMED * scale
        scale = float(np.sqrt(np.average(sizes[within] ** 2, weights=weights[within])))
    return scale
