"""The leading eigenvectors of a small symmetric matrix, from LAPACK's dsyevr.

SciPy's wrapper of it holds the GIL, and NumPy's solver takes three times as long to find them all.
"""

import numpy as np
from llvmlite.binding import add_symbol
from numba import types
from numba.extending import get_cython_function_address

from geomlens.core.arrays import Floats
from geomlens.core.kernel import kernel

# Unlike an address, a symbol can be kept in a cached kernel.
add_symbol("geomlens_dsyevr", get_cython_function_address("scipy.linalg.cython_lapack", "dsyevr"))
_dsyevr = types.ExternalFunction("geomlens_dsyevr", types.void(*[types.voidptr] * 21))
# With vectors, a range of indices, and the lower triangle.
_MODES = np.frombuffer(b"VIL", np.uint8)
_REALS_PER_ROW, _INTEGERS_PER_ROW = 64, 10


def leading_eigenpairs(matrix: Floats, count: int) -> tuple[Floats, Floats]:
    """Up to `count` of the largest eigenvalues, largest first, and their vectors as rows."""
    count = min(count, len(matrix))
    values, vectors = np.empty(count), np.empty((count, len(matrix)))
    fill_eigenpairs(np.ascontiguousarray(matrix, np.float64), values, vectors)
    return values, vectors


@kernel
def fill_eigenpairs(matrix: Floats, values: Floats, vectors: Floats) -> None:
    """Only the upper triangle is read."""
    size = len(matrix)
    if not len(values):
        return
    ascending, rows = np.empty(size), np.empty((size, size))
    found = _solve(matrix.copy(), size - len(values) + 1, ascending, rows)
    if found < len(values):
        # Bisection cannot cut through a run of equal eigenvalues, such as a star's.
        found = _solve(matrix.copy(), 1, ascending, rows)
    if found < len(values):
        raise np.linalg.LinAlgError("The eigenvalues did not converge.")
    for rank in range(len(values)):
        values[rank] = ascending[found - 1 - rank]
        for column in range(size):
            vectors[rank, column] = rows[found - 1 - rank, column]


@kernel
def _solve(matrix: Floats, first: int, values: Floats, vectors: Floats) -> int:
    """Find the eigenpairs from the `first` smallest on, and return their number."""
    size = len(matrix)
    work = np.empty(_REALS_PER_ROW * size)
    iwork = np.empty(_INTEGERS_PER_ROW * size, np.int32)
    support, zero = np.empty(2 * size, np.int32), np.zeros(1)
    numbers = np.array([size, first, len(work), len(iwork), 0, 0], np.int32)
    n, il, lwork, liwork = numbers[0:], numbers[1:], numbers[2:], numbers[3:]
    found, info = numbers[4:], numbers[5:]
    # fmt: off
    _dsyevr(
        _MODES[0:].ctypes, _MODES[1:].ctypes, _MODES[2:].ctypes, n.ctypes, matrix.ctypes, n.ctypes,
        zero.ctypes, zero.ctypes, il.ctypes, n.ctypes, zero.ctypes, found.ctypes, values.ctypes,
        vectors.ctypes, n.ctypes, support.ctypes, work.ctypes, lwork.ctypes, iwork.ctypes,
        liwork.ctypes, info.ctypes,
    )
    # fmt: on
    return 0 if info[0] else int(found[0])
