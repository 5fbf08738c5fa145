"""Sets of small numbers as the bits of 64-bit words."""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from geomlens.core.kernel import kernel

WORD = 64


@kernel
def lowest_bit(bits: int) -> int:
    """The place of the lowest bit that is set.

    Clear it with ``bits ^= 1 << place``: subtracting 1 overflows on the sign bit.
    """
    return np.int64(trailing_zeros(bits))  # type: ignore[return-value]
