"""Whether the noise is absolute, relative or a mix, by restricted maximum likelihood.

Residuals alone would confirm whatever kind the fit has assumed, since it follows the ranges that
it trusts most. Patterson and Thompson's likelihood (1971) allows for that.
"""

import numpy as np

from geomlens.core.arrays import Flags, Floats
from geomlens.ranges.adjustment import mixed_noise
from geomlens.ranges.cholesky import Cholesky, Springs
from geomlens.ranges.dissection import Dissection
from geomlens.ranges.network import Network, Noise, norms
from geomlens.ranges.patches import Grower

# The share of the noise at the median range that grows with the length. Some never does, or a
# range of length 0 would be infinitely precise.
_MIXES = (0.0, 0.3, 0.6, 0.85, 0.99)
# Twice the log likelihood by which a mix must beat both pure kinds of noise.
_MIX_EVIDENCE = 10.0
_SAMPLED_ROWS = 5000
_LEAST_POINTS = 150


def likeliest_noise(network: Network, positions: Floats, free: Flags) -> Noise:
    """The kind and size of the noise, with one number for `absolute`. No range may be wrong."""
    size = max(_SAMPLED_ROWS * network.points // len(network), _LEAST_POINTS)
    members = Grower(network).members(int(network.degrees.argmax()), size)
    sample = network.among(members)
    positions, free = positions[members], free[members]
    tree = Dissection(sample, positions, free)
    steps = sample.steps(positions)
    fitted = norms(steps)
    directions = steps / np.maximum(fitted, 1e-300)[:, None]
    misses = fitted - sample.lengths

    def factored(weights: Floats) -> Cholesky:
        return Cholesky(tree, Springs(directions, weights, 0 * weights, free, 1e-7))

    # Doubling the weights doubles every eigenvalue but those of the motions that stretch nothing.
    once, twice = (factored(np.full(len(sample), weight)).log_determinant for weight in (1.0, 2.0))
    freedom = max(len(sample) - (twice - once) / np.log(2), 0.5)
    found = []
    for mix in _MIXES:
        weights = mixed_noise(sample, mix).deviations((fitted + sample.lengths) / 2) ** -2.0
        pulls = (weights * misses)[:, None] * directions
        forces = sample.forces(pulls)
        factors = factored(weights)
        squares = max(float(weights @ misses**2 - np.sum(forces * factors.solve(forces))), 1e-100)
        cost = freedom * np.log(squares) + factors.log_determinant - np.log(weights).sum()
        if mix not in (_MIXES[0], _MIXES[-1]):
            cost += _MIX_EVIDENCE
        found.append((cost, mix, float(np.sqrt(squares / freedom))))
    _, mix, scale = min(found)
    return Noise(np.array([1 - mix]), mix).times(scale)
