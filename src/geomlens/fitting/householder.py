"""The leading eigenvectors of a small symmetric matrix, without threaded BLAS.

LAPACK's dense solvers wake BLAS threads for every column. On busy cores that made a fit several
times slower, it ignores `threads`, and it lets the rounding depend on the machine's core count.
"""

import math

import numpy as np
from scipy.linalg import eigh_tridiagonal, eigvalsh_tridiagonal

from geomlens.core.arrays import Floats
from geomlens.core.dot import dot_to
from geomlens.core.kernel import kernel


def eigenvalues(matrix: Floats) -> Floats:
    """All eigenvalues, smallest first."""
    diagonal, beside = np.zeros(len(matrix)), np.zeros(len(matrix))
    _tridiagonalize(np.array(matrix, order="C"), diagonal, beside)
    return np.asarray(eigvalsh_tridiagonal(diagonal, beside[1:], lapack_driver="sterf"), np.float64)


def leading_eigenpairs(matrix: Floats, count: int) -> tuple[Floats, Floats]:
    """Up to `count` of the largest eigenvalues, largest first, and their vectors as rows."""
    size = len(matrix)
    mirrors, diagonal, beside = np.array(matrix, order="C"), np.zeros(size), np.zeros(size)
    _tridiagonalize(mirrors, diagonal, beside)
    wanted = max(size - count, 0), size - 1
    try:
        values, columns = eigh_tridiagonal(diagonal, beside[1:], select="i", select_range=wanted)
    except np.linalg.LinAlgError:
        # Bisection cannot cut through a run of equal eigenvalues, such as a star's.
        values, columns = eigh_tridiagonal(diagonal, beside[1:], lapack_driver="stev")
    vectors = np.array(columns.T[::-1][:count], np.float64, order="C")
    _reflect_back(mirrors, vectors)
    return np.array(values[::-1][:count], np.float64), vectors


@kernel
def _tridiagonalize(matrix: Floats, diagonal: Floats, beside: Floats) -> None:
    """Clear each row, last first, with a reflection I - m m^T, and leave its m in that row."""
    image = np.zeros(len(matrix))
    for last in range(len(matrix) - 1, 0, -1):
        mirror = matrix[last]
        square = dot_to(last, mirror, mirror)
        diagonal[last] = mirror[last]
        if square < 1e-200:
            continue
        beside[last] = -math.copysign(math.sqrt(square), mirror[last - 1])
        scale = 1 / math.sqrt(square - beside[last] * mirror[last - 1])
        mirror[last - 1] -= beside[last]
        for column in range(last):
            mirror[column] *= scale
        for row in range(last):
            image[row] = dot_to(last, matrix[row], mirror)
        overlap = dot_to(last, image, mirror)
        for row in range(last):
            image[row] -= overlap / 2 * mirror[row]
        for row in range(last):
            entries, own_mirror, own_image = matrix[row], mirror[row], image[row]
            for column in range(last):
                entries[column] -= own_mirror * image[column] + own_image * mirror[column]
    diagonal[0] = matrix[0, 0]


@kernel
def _reflect_back(mirrors: Floats, vectors: Floats) -> None:
    """Turn eigenvectors of the tridiagonal matrix into those of the original, in place."""
    for row in range(len(vectors)):
        for last in range(1, len(mirrors)):
            overlap = dot_to(last, mirrors[last], vectors[row])
            for column in range(last):
                vectors[row, column] -= overlap * mirrors[last, column]
