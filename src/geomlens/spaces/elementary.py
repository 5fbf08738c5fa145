"""Angles from their sines and cosines, and the exponential, for single numbers or for lanes.

A library call for each pair would take longer than the rest of a descent step.
"""

import math

from geomlens.core.kernel import inlined_kernel
from geomlens.core.lanes import (
    Lanes,
    at_least,
    at_most,
    binade,
    every_lane,
    fused,
    is_single,
    where,
)

_ROOT_TWO, _ROOT_HALF, _LOG_TWO = math.sqrt(2), math.sqrt(0.5), math.log(2)
_SINE_OF_EIGHTH = math.sin(math.pi / 8)


@inlined_kernel
def _series(square: Lanes) -> Lanes:
    """atanh(z) / z from the square of z, to full precision for |z| up to 0.2."""
    fourth = square * square
    if is_single(square):
        return fused(square, fused(fourth, 1 / 7, 1 / 3), fused(fourth, 1 / 5, 1))
    even, odd = fused(fourth, 1 / 17, 1 / 13), fused(fourth, 1 / 19, 1 / 15)
    even, odd = fused(fourth, even, 1 / 9), fused(fourth, odd, 1 / 11)
    even, odd = fused(fourth, even, 1 / 5), fused(fourth, odd, 1 / 7)
    even, odd = fused(fourth, even, 1), fused(fourth, odd, 1 / 3)
    return fused(square, odd, even)


@inlined_kernel
def circular_angle(sine: Lanes, cosine: Lanes) -> Lanes:
    """An angle of up to a right one."""
    # Turn back by the nearest multiple of 45 degrees.
    low, high = sine < _SINE_OF_EIGHTH, cosine < _SINE_OF_EIGHTH
    rise = where(low, sine, where(high, 0 - cosine, (sine - cosine) * _ROOT_HALF))
    run = where(low, cosine, where(high, sine, (sine + cosine) * _ROOT_HALF))
    turned = where(low, 0, where(high, math.pi / 2, every_lane(sine, math.pi / 4)))
    tangent = rise / (1 + run)
    return fused(2 * tangent, _series(0 - tangent * tangent), turned)


@inlined_kernel
def hyperbolic_angle(sine: Lanes, cosine: Lanes) -> Lanes:
    # The angle is the logarithm of their sum, whose exponent gives all but a small rest.
    grown = sine + cosine
    power, doublings = binade(grown * _ROOT_TWO)
    small = power < 1.5
    tangent = where(small, sine, grown - power) / where(small, 1 + cosine, grown + power)
    return fused(2 * tangent, _series(tangent * tangent), doublings * _LOG_TWO)


@inlined_kernel
def exp(power: Lanes) -> Lanes:
    """Good to six digits for powers of up to 10 either way. Those beyond 30 are cut off."""
    small = at_least(at_most(power, 30), -30) * (1 / 64)
    value = fused(small, fused(small, fused(small, 1 / 120, 1 / 24), 1 / 6), 1 / 2)
    value = fused(small, fused(small, value, 1), 1)
    for _ in range(6):
        value *= value
    return value
