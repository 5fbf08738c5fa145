"""From the relaxed metric to clusters, by greedy contraction under scores that favor it.

See Lange, Karrenbauer and Andres, "Partial Optimality and Fast Lower Bounds for Weighted
Correlation Clustering" (ICML 2018).
"""

from dataclasses import replace

import numpy as np

from geomlens.clustering.instance import Instance
from geomlens.clustering.search.contraction import greedy_contraction
from geomlens.clustering.search.levels import finest_level
from geomlens.core.arrays import Floats, Indices
from geomlens.runtime.run import Run

# The given scores keep a random share of their say, up to this one.
_MOST_GIVEN = 0.3


def rounded(instance: Instance, lengths: Floats, rng: np.random.Generator, run: Run) -> Indices:
    """A pair attracts if its length is 0, and repels if it is 1."""
    given = rng.uniform(0, _MOST_GIVEN)
    scores = given * instance.scores + (1 - given) * np.abs(instance.scores) * (1 - 2 * lengths)
    return greedy_contraction(finest_level(replace(instance, scores=scores)), run)
