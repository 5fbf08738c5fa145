"""Kernels for the error of a layout over all pairs, smooth in the curvature K through zero.

A point at distance r from the origin in direction u has the half-angle coordinates
a = 2 sin_K(r / 2) u and c = cos_K(r / 2). The chord between two points is |a c' - a' c| and their
distance is 2 asin_K(chord / 2). Nothing cancels far out in H, and no point of S is singular.
In a product, each factor has its own K, and the distances add up as squares.
"""

import math
from typing import NamedTuple

import numpy as np

from geomlens.core.arrays import Floats, Offsets
from geomlens.core.dot import dot_to, sum_to
from geomlens.core.kernel import inlined_kernel, kernel
from geomlens.core.lanes import fused
from geomlens.spaces.arcs import fill_angles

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


@inlined_kernel
def _fill_arcs(
    curvature: float, count: int, chords: Floats, cosines: Floats, arcs: Floats, sines: Floats
) -> None:
    """Turn squared chords into chords, the distances they span and the cosines of half of those."""
    per_diameter = math.sqrt(abs(curvature)) / 2
    for pair in range(count):
        cosines[pair] = math.sqrt(max(1 - curvature * chords[pair] / 4, 1e-16))
        chords[pair] = arcs[pair] = math.sqrt(chords[pair])
        sines[pair] = per_diameter * chords[pair]
    if abs(curvature) > 1e-100:
        fill_angles(1 if curvature > 0 else -1, count, sines, cosines, arcs)
        diameter = 1 / per_diameter
        for pair in range(count):
            arcs[pair] *= diameter


@kernel
def evaluate(
    stress: Stress, starts: Offsets, unknowns: Floats, gradient: Floats, stiffness: Floats
) -> float:
    """Return the stress, and fill in its gradient and an estimate of its Hessian's diagonal.

    `unknowns` holds the normal coordinates axis by axis, and then each factor's curvature.
    Factor f has the axes ``starts[f]:starts[f + 1]``.
    """
    targets, weights, knee = stress
    size, dim, factors = len(targets), starts[-1], len(starts) - 1
    per_knee, bends = 1 / knee, dim * size
    # Row dim + f holds factor f's c, and the others hold a.
    half, by_half = np.zeros((dim + factors, size)), np.zeros((dim + factors, size))
    squares, chords = np.zeros((factors, size)), np.zeros((factors, size))
    cosines, arcs = np.zeros((factors, size)), np.zeros((factors, size))
    held, pulls, slopes, firmness = np.zeros(size), np.zeros(size), np.zeros(size), np.zeros(size)
    # A loop with one running sum does not vectorize, so sums are kept apart for each other point.
    losses, terms = np.zeros(size), np.zeros(size)
    by_curvatures, curvatures_held = np.zeros((factors, size)), np.zeros((factors, size))
    for factor in range(factors):
        for point in range(size):
            for axis in range(starts[factor], starts[factor + 1]):
                squares[factor, point] += unknowns[axis * size + point] ** 2
            square = unknowns[bends + factor] * squares[factor, point] / 4
            half[dim + factor, point], sinc, _ = _half_angle(square)
            for axis in range(starts[factor], starts[factor + 1]):
                half[axis, point] = sinc * unknowns[axis * size + point]

    for point in range(size):
        for other in range(point):
            slopes[other] = 0.0
        for factor in range(factors):
            c, chord, arc = half[dim + factor], chords[factor], arcs[factor]
            own_c = c[point]
            for other in range(point):
                chord[other] = 0.0
            for axis in range(starts[factor], starts[factor + 1]):
                a, own_a = half[axis], half[axis, point]
                for other in range(point):
                    # Not fused, so that equal points are exactly 0 apart.
                    gap = own_a * c[other] - a[other] * own_c
                    chord[other] = fused(gap, gap, chord[other])
            _fill_arcs(unknowns[bends + factor], point, chord, cosines[factor], arc, pulls)
            for other in range(point):
                slopes[other] += arc[other] ** 2
        for other in range(point):
            length, weight = math.sqrt(slopes[other]) + 1e-100, weights[point, other]
            error = weight * (length - targets[point, other])
            soften = math.sqrt(1 + (error * per_knee) ** 2)
            losses[other] += 2 * error * error / (1 + soften)
            firm = 2 * weight / (soften * length)
            slopes[other], firmness[other] = firm * error, firm * weight
            terms[other] = firm * weight * length
        for other in range(point):
            held[other] += terms[other]
        held[point] += sum_to(point, terms)
        for factor in range(factors):
            curvature = unknowns[bends + factor]
            c, by_c, per_curvature = half[dim + factor], by_half[dim + factor], 1 / curvature
            chord, arc, cosine, own_c = chords[factor], arcs[factor], cosines[factor], c[point]
            by_curvature, curvature_held = by_curvatures[factor], curvatures_held[factor]
            for other in range(point):
                slope, across = slopes[other] * arc[other], chord[other] ** 2
                per_sine = 1 / max(chord[other] * cosine[other], 1e-100)
                pulls[other] = slope * per_sine
                square = curvature * across / 4
                series = across * chord[other] * (1 / 24 + square * (3 / 80))
                closed = (across * per_sine - arc[other]) * per_curvature / 2
                by_curvature[other] += slope * (series if abs(square) < _SERIES else closed)
            for other in range(point):
                curvature_held[other] += firmness[other] * arc[other] ** 3
            for axis in range(starts[factor], starts[factor + 1]):
                a, by_a = half[axis], by_half[axis]
                own_a = a[point]
                for other in range(point):
                    terms[other] = pull = pulls[other] * (own_a * c[other] - a[other] * own_c)
                    by_a[other] = fused(pull, -own_c, by_a[other])
                    by_c[other] = fused(pull, own_a, by_c[other])
                by_a[point] += dot_to(point, terms, c)
                by_c[point] -= dot_to(point, terms, a)

    for factor in range(factors):
        curvature = unknowns[bends + factor]
        gradient[bends + factor] = sum_to(size, by_curvatures[factor])
        for point in range(size):
            _, sinc, sinc_slope = _half_angle(curvature * squares[factor, point] / 4)
            by_square = -sinc / 2 * by_half[dim + factor, point]
            for axis in range(starts[factor], starts[factor + 1]):
                by_square += sinc_slope * by_half[axis, point] * unknowns[axis * size + point]
            gradient[bends + factor] += by_square * squares[factor, point] / 4
            for axis in range(starts[factor], starts[factor + 1]):
                place = axis * size + point
                gradient[place] = (
                    sinc * by_half[axis, point] + by_square * curvature / 2 * unknowns[place]
                )
                stiffness[place] = held[point] / dim + 1e-30
        # A distance changes by a few percent per unit of curvature, and by less once that is large.
        change = 0.1 / max(4 - min(curvature, 0.0), curvature)
        stiffness[bends + factor] = sum_to(size, curvatures_held[factor]) * change**2 + 1e-30
    return sum_to(size, losses)
