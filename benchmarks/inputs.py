"""Generated inputs for the solver's benchmarks. Each is symmetric with a zero diagonal."""

import numpy as np
from scipy.sparse import csr_array, triu
from scipy.spatial import KDTree
from scipy.spatial.distance import pdist, squareform


def gaussian(points, rng):
    return squareform(rng.normal(size=points * (points - 1) // 2))


def binary(points, rng):
    return squareform((rng.random(points * (points - 1) // 2) < 0.8).astype(float))


def labels(points, rng):
    """Each point has 20 of 100 labels. Points that share none are 1 apart, the others 1e-8."""
    held = rng.permuted(np.tile(np.arange(100) < 20, (points, 1)), axis=1).astype(float)
    return np.where(held @ held.T > 0, 1e-8, 1.0) * (1 - np.eye(points))


def with_noise(lengths, size, rng):
    """Add `size` times a standard normal to 5% of the lengths."""
    noise = size * rng.normal(size=len(lengths)) * (rng.random(len(lengths)) < 0.05)
    return np.abs(lengths + noise)


def noisy(points, rng):
    return squareform(with_noise(pdist(rng.random((points, 3))), 0.5, rng))


MATRICES = {make.__name__: make for make in (gaussian, binary, labels, noisy)}


def matrix(kind, points):
    return MATRICES[kind](points, np.random.default_rng(0))


def corrupted_neighbors(points):
    """The 10-nearest-neighbor graph of points in a cube, with 5% of lengths times 0.2 to 5."""
    rng = np.random.default_rng(0)
    coordinates = rng.random((points, 3))
    lengths, near = KDTree(coordinates).query(coordinates, 11, workers=-1)
    starts = np.arange(0, 10 * points + 1, 10)
    arcs = csr_array((lengths[:, 1:].ravel(), near[:, 1:].ravel(), starts), shape=(points, points))
    del lengths, near
    edges = triu(arcs.maximum(arcs.T), format="csr")
    wrong = rng.random(edges.nnz) < 0.05
    edges.data[wrong] *= 5 ** rng.uniform(-1, 1, wrong.sum())
    return edges
