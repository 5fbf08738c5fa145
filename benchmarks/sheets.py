"""Generated points for the neighbor search and the maps."""

import numpy as np

GROUPS, COLUMNS = 20, 50


def _sheet(size, dim, rng):
    """A Gaussian of `dim` dimensions, turned into the columns, bent and moved."""
    latent, turn = rng.normal(size=(size, dim)), rng.normal(size=(dim, COLUMNS))
    return 2 * np.tanh(latent @ turn / np.sqrt(dim)) + 0.8 * rng.normal(size=COLUMNS)


def clustered_sheets(count, seed=0):
    """Noisy points on curved sheets of 3 to 8 dimensions, shuffled, and the sheet of each."""
    rng, size = np.random.default_rng(seed), count // GROUPS
    clean = np.concatenate([_sheet(size, 3 + group % 6, rng) for group in range(GROUPS)])
    shuffled = rng.permutation(len(clean))
    return (clean + rng.normal(scale=0.1, size=clean.shape))[shuffled], shuffled // size
