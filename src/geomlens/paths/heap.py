"""A binary heap of nodes by distance, in two arrays. The caller keeps its size."""

import numpy as np

from geomlens.core.arrays import Floats, Indices
from geomlens.core.kernel import kernel

_ONE = np.uint64(1)


@kernel
def push(keys: Floats, nodes: Indices, size: int, key: float, node: int | np.int32) -> None:
    """Add an entry to a heap of `size`."""
    # Unsigned places spare the test for a negative index.
    hole = np.uint64(size)
    while hole:
        parent = (hole - _ONE) >> _ONE
        if keys[parent] <= key:
            break
        keys[hole], nodes[hole] = keys[parent], nodes[parent]
        hole = parent
    keys[hole], nodes[hole] = key, node


@kernel
def drop_first(keys: Floats, nodes: Indices, size: int) -> None:
    """Remove the least entry of a heap of `size`."""
    last, hole, child = np.uint64(size - 1), np.uint64(0), _ONE
    key = keys[last]
    while child < last:
        child += np.uint64(keys[child + _ONE] < keys[child])
        if keys[child] >= key:
            break
        keys[hole], nodes[hole] = keys[child], nodes[child]
        hole, child = child, child + child + _ONE
    keys[hole], nodes[hole] = key, nodes[last]
