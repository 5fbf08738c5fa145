"""Graphs drawn from the models that `predict_links` fits, with each pair's true probability."""

import numpy as np
from numba import njit
from scipy.optimize import brentq
from scipy.spatial.distance import pdist
from scipy.special import expit


def model_probabilities(letter, size, temperature, degree, rng):
    """The chance of each pair, in the order of ``triu_indices``, in E2, S2 or H2 (the S1 model)."""
    if letter == "H":
        first, second = np.triu_indices(size, 1)
        angles, hidden = rng.uniform(0, 2 * np.pi, size), rng.pareto(1.5, size) + 1
        arcs = np.pi - np.abs(np.pi - np.abs(angles[first] - angles[second]))
        lengths = np.log(arcs / (hidden[first] * hidden[second]))
    elif letter == "E":
        lengths = pdist(rng.random((size, 2))) * np.sqrt(size)
    else:
        lengths = np.arccos(1 - pdist(rng.normal(size=(size, 3)), "cosine"))
        lengths *= np.sqrt(size / (4 * np.pi))
    logits = -lengths / temperature
    shift = brentq(lambda shift: expit(logits + shift).sum() - size * degree / 2, -99, 99)
    return expit(logits + shift)


def drawn_edges(probabilities, size, rng):
    return np.column_stack(np.triu_indices(size, 1))[rng.random(len(probabilities)) < probabilities]


def large_hyperbolic_graph(size, degree, temperature, seed):
    """The S1 model with evenly spaced angles and a degree exponent of 2.5, in near-linear time."""
    rng = np.random.default_rng(seed)
    hidden = rng.pareto(1.5, size) + 1
    hidden *= degree / hidden.mean()
    density = np.sin(np.pi * temperature) / (2 * np.pi * temperature * degree)
    edges = np.array(_skip_ahead(hidden, density, 1 / temperature, seed))
    return rng.permutation(size)[edges]


@njit
def _skip_ahead(hidden, density, beta, seed):
    """Each node looks both ways for nodes of less weight, and skips as many as a bound allows."""
    np.random.seed(seed)  # noqa: NPY002, since this is Numba's own generator
    size, edges = len(hidden), []
    for node in range(size):
        for side in (-1, 1):
            gap = 0
            while True:
                bound = 1 / (1 + ((gap + 1) / (density * hidden[node] ** 2)) ** beta)
                gap += np.random.geometric(bound)  # noqa: NPY002
                if not 0 < gap < size / 2:
                    break
                other = (node + side * gap) % size
                chance = 1 / (1 + (gap / (density * hidden[node] * hidden[other])) ** beta)
                if hidden[other] < hidden[node] and np.random.random() * bound < chance:  # noqa: NPY002
                    edges.append((node, other))
    return edges
