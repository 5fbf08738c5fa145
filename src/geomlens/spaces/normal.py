"""Kernels between normal coordinates and model ones, where a curved factor has one more column."""

import math

from geomlens.core.arrays import Floats
from geomlens.core.kernel import kernel
from geomlens.spaces.distances import Model


@kernel
def fill_model(model: Model, normal: Floats, points: Floats) -> None:
    skipped = 0
    for factor in range(len(model.signs)):
        sign, unit = model.signs[factor], model.units[factor]
        skipped += abs(sign)
        first, last = model.starts[factor] + abs(sign), model.starts[factor + 1]
        for point in range(len(points)):
            square, shrink = 1e-200, 1.0
            if sign:
                for axis in range(first, last):
                    square += normal[point, axis - skipped] ** 2
                angle = math.sqrt(square) / unit
                sine = math.sin(angle) if sign > 0 else math.sinh(angle)
                points[point, first - 1] = math.cos(angle) if sign > 0 else math.sqrt(1 + sine**2)
                shrink = sine / (angle * unit)
            for axis in range(first, last):
                points[point, axis] = shrink * normal[point, axis - skipped]


@kernel
def fill_normal_gradients(
    model: Model,
    normal: Floats,
    points: Floats,
    tangents: Floats,
    gradients: Floats,
    outward: Floats,
) -> None:
    """The gradients by normal coordinates, and each factor's slope as all of those grow."""
    skipped = 0
    for factor in range(len(model.signs)):
        skipped += abs(model.signs[factor])
        first, last = model.starts[factor] + abs(model.signs[factor]), model.starts[factor + 1]
        outward[factor] = 0.0
        for point in range(len(points)):
            square, overlap, radial = 1e-200, 0.0, 0.0
            for axis in range(first, last):
                coordinate = normal[point, axis - skipped]
                square += coordinate * coordinate
                overlap += coordinate * points[point, axis]
                radial += coordinate * tangents[point, axis]
            # Lengths along the ray from the origin are true, and those across it are stretched.
            stretch = (model.units[factor] * overlap + 1e-200) / square
            along = (1 - stretch) * radial / square
            for axis in range(first, last):
                across = stretch * tangents[point, axis]
                gradients[point, axis - skipped] = across + along * normal[point, axis - skipped]
            outward[factor] += radial
