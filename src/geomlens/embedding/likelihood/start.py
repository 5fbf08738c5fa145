"""Directions to start from, in which neighbors already lie near each other."""

import numpy as np
from scipy.sparse import csr_array

from geomlens.core.arrays import Floats
from geomlens.core.data import Graph, adjacency
from geomlens.runtime.run import Run
from geomlens.spaces.layouts import directions

# This share of the mean degree is added to every degree, or the leading eigenvectors would only
# pick out small components and dangling trees.
_REGULARIZATION = 0.05
_ROUNDS, _DEGREE, _SPARE_VECTORS = 4, 12, 4
_SMOOTHINGS, _NOISE = 30, 0.15


def start_vectors(graph: Graph, count: int, rng: np.random.Generator, run: Run) -> Floats:
    """`count` columns for each node, of which any leading ones make a start.

    They are eigenvectors of the normalized adjacency matrix, plus noise that was averaged along
    the edges. The noise parts the nodes that the eigenvectors do not reach.
    """
    links, size = adjacency(graph), len(graph)
    degrees = np.diff(links.starts)[:, None]
    ones = np.ones(len(links.neighbors), np.float32)
    matrix = csr_array((ones, links.neighbors, links.starts), (size, size))
    scaling = ((degrees + _REGULARIZATION * degrees.mean()) ** -0.5).astype(np.float32)
    noise = rng.standard_normal((size, count), np.float32)
    for _ in range(_SMOOTHINGS):
        if run.overdue:
            break
        noise = (noise + matrix @ noise) / (degrees + 1).astype(np.float32)
        noise -= np.average(noise, axis=0, weights=degrees[:, 0])
    normalized = csr_array(matrix * scaling * scaling.T)
    vectors = _leading_eigenvectors(normalized, count + 1, rng, run)[:, 1:] * scaling
    vectors = np.pad(vectors, ((0, 0), (0, count - vectors.shape[1])))
    vectors /= np.median(np.linalg.norm(vectors, axis=1)[degrees[:, 0] > 0]) or 1.0
    jitter = rng.normal(scale=1e-3 * count**-0.5, size=(size, count))
    start: Floats = vectors + _NOISE * directions(noise.astype(np.float64)) + jitter
    return start


def _leading_eigenvectors(
    matrix: csr_array, count: int, rng: np.random.Generator, run: Run
) -> Floats:
    """Chebyshev-filtered subspace iteration. Unlike Lanczos, small gaps do not slow it."""
    size = matrix.shape[0]
    block, cut = rng.standard_normal((size, min(count + _SPARE_VECTORS, size)), np.float32), 0.5
    for _ in range(_ROUNDS):
        if run.overdue:
            break
        # The filter damps the eigenvalues from -1 to the cut.
        middle, half = (cut - 1) / 2, (cut + 1) / 2
        before, block = block, (matrix @ block - middle * block) / half
        for _ in range(_DEGREE - 1):
            if run.overdue:
                break
            before, block = block, 2 / half * (matrix @ block - middle * block) - before
        basis = np.linalg.qr(block)[0]
        values, rotation = np.linalg.eigh(basis.T @ (matrix @ basis))
        block, cut = basis @ rotation[:, ::-1], max(float(values[0]), 0.3)
    return np.asarray(block[:, :count], np.float64)
