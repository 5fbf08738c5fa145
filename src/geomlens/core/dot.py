"""The inner product, for kernels and for Python alike."""

from geomlens.core.arrays import Floats
from geomlens.core.kernel import reordered_kernel


@reordered_kernel
def dot(left: Floats, right: Floats) -> float:
    """An inner product that, unlike BLAS, wakes no threads and always rounds the same way."""
    total = 0.0
    for place in range(len(left)):
        total += left[place] * right[place]
    return total
