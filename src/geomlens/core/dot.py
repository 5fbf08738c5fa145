"""Sums and inner products in vector instructions, always added up in the same order.

The compiler vectorizes a sum only if it may choose the order, and BLAS wakes threads.
"""

from functools import reduce
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from geomlens.core.arrays import Floats
from geomlens.core.kernel import inlined_kernel, instructions

_LANES = 8


@instructions
def _in_lanes(_: Any, turns: Any, factors: Any) -> Any:
    """Over the first ``turns * _LANES`` places, the sum of the product of a tuple of arrays."""

    def generate(context: Any, build: Any, signature: Any, arguments: Any) -> Any:
        vector, number = ir.VectorType(ir.DoubleType(), _LANES), context.get_value_type(types.intp)
        arrays = list(zip(factors, cgutils.unpack_tuple(build, arguments[1]), strict=True))

        def load(kind: Any, array: Any, first: Any) -> Any:
            # Entry by entry, which suits any strides. Adjacent loads are merged later.
            array, entries = context.make_array(kind)(context, build, array), vector(None)
            for lane in map(number, range(_LANES)):
                at = cgutils.get_item_pointer(context, build, kind, array, [build.add(first, lane)])
                entry = context.cast(build, build.load(at), kind.dtype, types.float64)
                entries = build.insert_element(entries, entry, lane)
            return entries

        totals = cgutils.alloca_once_value(build, vector(None))
        with cgutils.for_range(build, arguments[0]) as loop:
            first = build.mul(loop.index, number(_LANES))
            terms = reduce(build.fmul, [load(*array, first) for array in arrays])
            build.store(build.fadd(build.load(totals), terms), totals)
        sums = [build.extract_element(build.load(totals), number(lane)) for lane in range(_LANES)]
        while half := len(sums) // 2:
            sums = list(map(build.fadd, sums[:half], sums[half:]))
        return sums[0]

    return types.float64(types.intp, factors), generate


@inlined_kernel
def sum_to(count: int, values: Floats) -> float:
    """The sum of the first `count` values."""
    total: float = _in_lanes(count // _LANES, (values,))
    for place in range(count - count % _LANES, count):
        total += values[place]
    return total


@inlined_kernel
def dot_to(count: int, left: Floats, right: Floats) -> float:
    """The inner product of the first `count` entries."""
    total: float = _in_lanes(count // _LANES, (left, right))
    for place in range(count - count % _LANES, count):
        total += left[place] * right[place]
    return total


@inlined_kernel
def dot(left: Floats, right: Floats) -> float:
    return dot_to(len(left), left, right)
