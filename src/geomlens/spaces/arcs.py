"""Angles from their sines and cosines, circular or hyperbolic, in loops that vectorize.

A library call to asin or log for each pair would take longer than the rest of a descent step.
"""

import math

import numpy as np

from geomlens.core.arrays import Floats
from geomlens.core.fused import fused
from geomlens.core.kernel import inlined_kernel

_ROOT_TWO, _ROOT_HALF, _LOG_TWO = math.sqrt(2), math.sqrt(0.5), math.log(2)
_SINE_OF_EIGHTH = math.sin(math.pi / 8)


@inlined_kernel
def _series(square: float) -> float:
    """atanh(z) / z from the square of z, to full precision for |z| up to 0.2."""
    fourth = square * square
    even, odd = fused(fourth, 1 / 17, 1 / 13), fused(fourth, 1 / 19, 1 / 15)
    even, odd = fused(fourth, even, 1 / 9), fused(fourth, odd, 1 / 11)
    even, odd = fused(fourth, even, 1 / 5), fused(fourth, odd, 1 / 7)
    even, odd = fused(fourth, even, 1), fused(fourth, odd, 1 / 3)
    return float(fused(square, odd, even))


@inlined_kernel
def fill_angles(sign: int, count: int, sines: Floats, cosines: Floats, angles: Floats) -> None:
    """Fill in angles of up to a right one. They are hyperbolic where `sign` is negative."""
    if sign > 0:
        for at in range(count):
            # Turn back by the nearest multiple of 45 degrees.
            sine, cosine = sines[at], cosines[at]
            low, high = sine < _SINE_OF_EIGHTH, cosine < _SINE_OF_EIGHTH
            rise = sine if low else -cosine if high else (sine - cosine) * _ROOT_HALF
            run = cosine if low else sine if high else (sine + cosine) * _ROOT_HALF
            turned = 0.0 if low else math.pi / 2 if high else math.pi / 4
            tangent = rise / (1 + run)
            angles[at] = fused(2 * tangent, _series(-tangent * tangent), turned)
    else:
        for at in range(count):
            # The angle is the logarithm of their sum, whose exponent gives all but a small rest.
            sine, cosine = sines[at], cosines[at]
            grown = sine + cosine
            exponent = np.float64(grown * _ROOT_TWO).view(np.int64) >> 52
            power = float(np.int64(exponent << 52).view(np.float64))
            small = power < 1.5
            tangent = (sine if small else grown - power) / (1 + cosine if small else grown + power)
            doublings = float(np.int32(exponent)) - 1023
            angles[at] = fused(2 * tangent, _series(tangent * tangent), doublings * _LOG_TWO)
