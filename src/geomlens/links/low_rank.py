"""Scores from the leading singular vectors of the adjacency matrix."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import qr, svd
from scipy.sparse import csr_array, diags_array

from geomlens.core.arrays import Indices, Singles
from geomlens.io.links import Network
from geomlens.runtime.run import Run

#: The ranks at which the plain matrix is cut off, and those for the one normalized by degrees.
RANKS = 4, 12, 32, 96
NORMALIZED_RANKS = 12, 48
#: The penalties of the linear model.
PENALTIES = 10, 100, 1000
_POWER_STEPS = 3
_LEAST_PRECISION = 0.02


class Factors(NamedTuple):
    """The matrix is about ``left * values @ right.T``, with the largest values first."""

    left: Singles
    values: Singles
    right: Singles

    def cut_at(self, ranks: tuple[int, ...]) -> Singles:
        """The values, with a row for each rank that is zero beyond it."""
        return np.asarray(self.values * (np.arange(len(self.values)) < np.array(ranks)[:, None]))

    def entries(self, spectra: Singles, rows: Indices, columns: Indices) -> Singles:
        """Chosen entries of the matrix, with each row of `spectra` in place of its values."""
        # BLAS would round an entry differently according to its place among the others.
        return np.asarray(np.einsum("sk,pk->sp", spectra, self.left[rows] * self.right[columns]))

    def lengths(self, spectra: Singles) -> tuple[Singles, Singles]:
        """The squared length of each row's and each column's vector, under each spectrum."""
        return spectra @ (self.left**2).T, spectra @ (self.right**2).T


class LowRank:
    """Truncated decompositions, and Steck's closed-form linear model (EASE) in sparse form.

    With the singular values s and a penalty p, that model scores a pair by the matrix whose values
    are s³ / (s² + p), over a diagonal entry of p (AᵀA + p)⁻¹. For small s the first grows as s³,
    which counts paths of three edges. So only the leading vectors have to be known, up to a `rank`.
    """

    def __init__(self, network: Network, rank: int, rng: np.random.Generator, run: Run) -> None:
        graph, size = network.graph, len(network.names)
        ones = np.ones(len(graph.sources), np.float32)
        matrix = csr_array((ones, (graph.sources, network.nodes(graph.targets))), (size, size))
        matrix = csr_array(matrix + matrix.T) if network.right is None else matrix
        degrees: list[Singles] = [matrix.sum(axis=1), matrix.sum(axis=0)]
        self._plain = _decomposed(matrix, rank, rng, run)
        rows, columns = (diags_array((k + k[k > 0].mean() / 2) ** -0.5) for k in degrees)
        normalized = csr_array(rows @ matrix @ columns)
        self._normalized = _decomposed(normalized, min(rank, NORMALIZED_RANKS[-1]), rng, run)
        self._lengths = self._normalized.lengths(self._normalized.cut_at(NORMALIZED_RANKS))

        values, penalties = self._plain.values, np.array(PENALTIES, np.float32)[:, None]
        # The values that were not found are taken to be somewhat below the last one.
        self._tail = 1 / (penalties + values[-1] ** 2 / 2)
        leading = values**2 * (1 / (values**2 + penalties) - self._tail)
        self._spectra = np.vstack([self._plain.cut_at(RANKS), values * leading])
        self._precisions = [
            np.maximum(1 - own - k * self._tail, _LEAST_PRECISION)
            for own, k in zip(self._plain.lengths(leading), degrees, strict=True)
        ]

    def scores(self, rows: Indices, columns: Indices, three_steps: Singles) -> dict[str, Singles]:
        """The scores of non-edges, which have these numbers of paths of three edges."""
        entries = self._plain.entries(self._spectra, rows, columns)
        found = {f"rank {rank}": each for rank, each in zip(RANKS, entries, strict=False)}
        smooth = entries[len(RANKS) :] + self._tail * three_steps
        for at, penalty in enumerate(PENALTIES):
            found[f"linear {penalty} by rows"] = smooth[at] / self._precisions[0][at, rows]
            found[f"linear {penalty} by columns"] = smooth[at] / self._precisions[1][at, columns]
        entries = self._normalized.entries(self._normalized.cut_at(NORMALIZED_RANKS), rows, columns)
        lengths = np.sqrt(self._lengths[0][:, rows] * self._lengths[1][:, columns] + 1e-12)
        for at, rank in enumerate(NORMALIZED_RANKS):
            found[f"normalized rank {rank}"] = entries[at]
            found[f"cosine at rank {rank}"] = entries[at] / lengths[at]
        return found


def _decomposed(matrix: csr_array, rank: int, rng: np.random.Generator, run: Run) -> Factors:
    """Randomized subspace iteration (Halko, Martinsson and Tropp), whose cost is fixed."""
    # NumPy would decompose in double precision, which takes four times as long.
    block = rng.standard_normal((matrix.shape[1], min(rank, matrix.shape[1])), np.float32)
    basis = qr(matrix @ block, mode="economic")[0]
    for _ in range(_POWER_STEPS):
        if not run.expired:
            basis = qr(matrix @ (matrix.T @ basis), mode="economic")[0]
    right, values, rotation = svd(matrix.T @ basis, full_matrices=False)
    return Factors(basis @ rotation.T, values, np.ascontiguousarray(right))
