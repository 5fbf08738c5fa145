"""Kernels for the error of a layout over all pairs, smooth in the curvature K through zero.

A point at distance r from the origin in direction u has the half-angle coordinates
a = 2 sin_K(r / 2) u and c = cos_K(r / 2). The chord between two points is |a c' - a' c| and their
distance is 2 asin_K(chord / 2). Nothing cancels far out in H, and no point of S is singular.
"""

import math
from typing import NamedTuple

import numpy as np

from geomlens.core.arrays import Floats
from geomlens.core.kernel import kernel, reordered_kernel

# Below this, closed forms cancel and three terms of a series are exact enough.
_SERIES = 1e-4


class Stress(NamedTuple):
    """The sum of a loss over pairs, each with the error ``weights * (distance - targets)``.

    The loss is the error's square up to about `knee`, and grows in a straight line beyond it.
    """

    targets: Floats
    weights: Floats
    knee: float = math.inf


@kernel
def _half_angle(square: float) -> tuple[float, float, float]:
    """cos x, sin x / x and its derivative by x squared, from a square that may be negative."""
    if abs(square) < _SERIES:
        cosine = 1 - square / 2 * (1 - square / 12 * (1 - square / 30))
        return cosine, 1 - square / 6 * (1 - square / 20), square / 60 - 1 / 6
    angle = math.sqrt(abs(square))
    cosine = math.cos(angle) if square > 0 else math.cosh(angle)
    sinc = (math.sin(angle) if square > 0 else math.sinh(angle)) / angle
    return cosine, sinc, (cosine - sinc) / (2 * square)


@reordered_kernel
def _fill_arcs(curvature: float, count: int, chords: Floats, cosines: Floats, arcs: Floats) -> None:
    """Turn squared chords into chords, the distances they span and the cosines of half of those.

    The library calls have loops of their own, so that the other loops vectorize.
    """
    root = math.sqrt(abs(curvature))
    for pair in range(count):
        cosines[pair] = math.sqrt(max(1 - curvature * chords[pair] / 4, 1e-16))
        chords[pair] = math.sqrt(chords[pair])
    if curvature > 0:
        for pair in range(count):
            arcs[pair] = math.asin(min(root * chords[pair] / 2, 1.0))
    elif curvature < 0:
        for pair in range(count):
            arcs[pair] = math.log(root * chords[pair] / 2 + cosines[pair])
    diameter = 2 / root
    for pair in range(count):
        square = curvature * chords[pair] ** 2 / 4
        series = chords[pair] * (1 + square * (1 / 6 + square * (3 / 40)))
        closed = diameter * arcs[pair]
        arcs[pair] = series if abs(square) < _SERIES else closed


@reordered_kernel
def evaluate(stress: Stress, unknowns: Floats, gradient: Floats, stiffness: Floats) -> float:
    """Return the stress, and fill in its gradient and an estimate of its Hessian's diagonal.

    `unknowns` holds the normal coordinates axis by axis, and then the curvature.
    """
    targets, weights, knee = stress
    size = len(targets)
    dim = (len(unknowns) - 1) // size
    curvature = unknowns[-1]
    per_knee, per_curvature = 1 / knee, 1 / curvature
    # The last row holds c, and the others hold a.
    half, by_half = np.zeros((dim + 1, size)), np.zeros((dim + 1, size))
    squares, held, pulls = np.zeros(size), np.zeros(size), np.zeros(size)
    chords, cosines, arcs = np.zeros(size), np.zeros(size), np.zeros(size)
    for point in range(size):
        for axis in range(dim):
            squares[point] += unknowns[axis * size + point] ** 2
        half[dim, point], sinc, _ = _half_angle(curvature * squares[point] / 4)
        for axis in range(dim):
            half[axis, point] = sinc * unknowns[axis * size + point]

    total = by_curvature = curvature_held = 0.0
    for point in range(size):
        own_c = half[dim, point]
        for other in range(point):
            chords[other] = 0.0
        for axis in range(dim):
            own_a = half[axis, point]
            for other in range(point):
                chords[other] += (own_a * half[dim, other] - half[axis, other] * own_c) ** 2
        _fill_arcs(curvature, point, chords, cosines, arcs)
        own_held = 0.0
        for other in range(point):
            chord, arc, weight = chords[other], arcs[other], weights[point, other]
            error = weight * (arc - targets[point, other])
            soften = math.sqrt(1 + (error * per_knee) ** 2)
            total += 2 * error * error / (1 + soften)
            firm = 2 * weight / soften
            per_sine = 1 / max(chord * cosines[other], 1e-100)
            pulls[other] = firm * error * per_sine
            square = curvature * chord * chord / 4
            series = chord * chord * chord * (1 / 24 + square * (3 / 80))
            closed = (chord * chord * per_sine - arc) * per_curvature / 2
            by_curvature += firm * error * (series if abs(square) < _SERIES else closed)
            curvature_held += firm * weight * arc * arc
            own_held += firm * weight
            held[other] += firm * weight
        held[point] += own_held
        for axis in range(dim):
            own_a, by_own_a, by_own_c = half[axis, point], 0.0, 0.0
            for other in range(point):
                pull = pulls[other] * (own_a * half[dim, other] - half[axis, other] * own_c)
                by_own_a += pull * half[dim, other]
                by_own_c -= pull * half[axis, other]
                by_half[axis, other] -= pull * own_c
                by_half[dim, other] += pull * own_a
            by_half[axis, point] += by_own_a
            by_half[dim, point] += by_own_c

    for point in range(size):
        _, sinc, sinc_slope = _half_angle(curvature * squares[point] / 4)
        by_square = -sinc / 2 * by_half[dim, point]
        for axis in range(dim):
            by_square += sinc_slope * by_half[axis, point] * unknowns[axis * size + point]
        by_curvature += by_square * squares[point] / 4
        for axis in range(dim):
            place = axis * size + point
            gradient[place] = (
                sinc * by_half[axis, point] + by_square * curvature / 2 * unknowns[place]
            )
            stiffness[place] = held[point] / dim + 1e-30
    gradient[-1] = by_curvature
    # A distance changes by a few percent per unit of curvature, and by less once that is large.
    stiffness[-1] = curvature_held * (0.1 / (4 - min(curvature, 0.0))) ** 2 + 1e-30
    return total
