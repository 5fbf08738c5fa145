"""Single-precision arithmetic in vector instructions: five-digit functions, and inner products.

A library call for each pair would take several times as long as the rest of its gradient.
"""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from geomlens.core.kernel import inlined_kernel, instructions

#: The lengths that `inner` takes are multiples of this.
LANES = 32
ZERO, HALF, ONE, TWO = (np.float32(value) for value in (0, 0.5, 1, 2))
_LOG_TWO, _ROOT_TWO, _PI = (np.float32(value) for value in (math.log(2), math.sqrt(2), math.pi))
_THIRD, _FIFTH, _SIXTH, _24TH = (np.float32(1 / value) for value in (3, 5, 6, 24))
_PER_LOG_TWO, _LARGEST_EXPONENT = np.float32(1 / math.log(2)), np.float32(40)
# Abramowitz and Stegun, formula 4.4.45, scaled to be exact at 0.
_ARCCOS = tuple(
    np.float32(term * 1.000043) for term in (1.5707288, -0.2121144, 0.074261, -0.0187293)
)
_ARCCOS_0, _ARCCOS_1, _ARCCOS_2, _ARCCOS_3 = _ARCCOS


@inlined_kernel
def log(value: Any) -> Any:
    biased = np.int32(np.float32(value * _ROOT_TWO).view(np.int32) >> 23)
    power = np.int32(biased << 23).view(np.float32)
    z = (value - power) / (value + power)
    series = ONE + z * z * (_THIRD + z * z * _FIFTH)
    return TWO * z * series + np.float32(np.int32(biased - 127)) * _LOG_TWO


@inlined_kernel
def logistic(value: Any) -> Any:
    exponent = min(max(-value, -_LARGEST_EXPONENT), _LARGEST_EXPONENT)
    doublings = np.floor(exponent * _PER_LOG_TWO + HALF)
    rest = exponent - doublings * _LOG_TWO
    series = ONE + rest * (ONE + rest * (HALF + rest * (_SIXTH + rest * _24TH)))
    power = np.int32((np.int32(doublings) + 127) << 23).view(np.float32)
    return ONE / (ONE + series * power)


@inlined_kernel
def arc(squared_chord: Any) -> Any:
    """The angle between two unit vectors."""
    cosine = ONE - HALF * squared_chord
    size = abs(cosine)
    series = _ARCCOS_0 + size * (_ARCCOS_1 + size * (_ARCCOS_2 + size * _ARCCOS_3))
    versine = HALF * squared_chord if cosine > ZERO else max(ONE - size, ZERO)
    acute = np.sqrt(versine) * series
    return acute if cosine > ZERO else _PI - acute


@instructions
def inner(_: Any, count: Any, table: Any, first: Any, second: Any) -> Any:
    """The inner product of the first `count` entries of two rows, in a fixed order."""

    def generate(context: Any, build: Any, signature: Any, arguments: Any) -> Any:
        vector, number = ir.VectorType(ir.FloatType(), LANES), context.get_value_type(types.intp)
        array = context.make_array(table)(context, build, arguments[1])

        def load(row: Any, column: Any) -> Any:
            at = cgutils.get_item_pointer(context, build, table, array, [row, column])
            return build.load(build.bitcast(at, vector.as_pointer()), align=4)

        totals = cgutils.alloca_once_value(build, vector(None))
        with cgutils.for_range(build, build.udiv(arguments[0], number(LANES))) as loop:
            column = build.mul(loop.index, number(LANES))
            terms = build.fmul(load(arguments[2], column), load(arguments[3], column))
            build.store(build.fadd(build.load(totals), terms), totals)
        sums = build.load(totals)
        while half := sums.type.count // 2:
            kind = ir.VectorType(ir.IntType(32), half)
            halves = (kind(list(range(start, start + half))) for start in (0, half))
            sums = build.fadd(*(build.shuffle_vector(sums, sums, lanes) for lanes in halves))
        return build.extract_element(sums, number(0))

    if table != types.Array(types.float32, 2, "C"):
        return None
    return types.float32(types.intp, table, types.intp, types.intp), generate
