"""The option `seed`."""

from typing import TypeAlias

import numpy as np

from geomlens.core.errors import whole_number

Seed: TypeAlias = int | np.random.Generator


def whole_seed(seed: Seed) -> int:
    """A number from which every stage draws alike, on any worker. A generator gives its next."""
    if isinstance(seed, np.random.Generator):
        return int(seed.integers(2**62))
    return whole_number("seed", seed, least=0)
