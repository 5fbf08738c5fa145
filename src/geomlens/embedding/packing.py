"""Setting components side by side, as balls in rings around the origin of one factor."""

import math
from typing import NamedTuple

import numpy as np
import scipy

from geomlens.core.arrays import Floats, Indices, Offsets
from geomlens.core.options import option
from geomlens.core.wording import figure
from geomlens.spaces.isometries import centered, translated
from geomlens.spaces.layouts import Shape, from_model, model_unit
from geomlens.spaces.spaces import space_name
from geomlens.spaces.steps import NEAR_RADII


class Packing(NamedTuple):
    """Each ball's center in polar coordinates, and how far from the origin the balls reach."""

    lengths: Floats
    angles: Floats
    extent: float


def each_centered(points: Floats, shape: Shape, labels: Indices | Offsets) -> Floats:
    """The points, with each of a few components centered on the origin."""
    moved = np.empty_like(points)
    for label in np.unique(labels):
        moved[labels == label] = centered(points[labels == label], shape)
    return moved


def with_room(points: Floats, shape: Shape, labels: Indices | Offsets, gap: float) -> Shape:
    """The shape, flattened until these centered components fit side by side."""
    factor, radii = _balls(points, shape, labels)
    # They grow a little as they are fitted again.
    bends, radii = list(shape.curvatures), 1.1 * radii
    while pack(radii, gap, shape.dims[factor], bends[factor]).extent > _reach(bends[factor]):
        bends[factor] /= 1.1
    return shape._replace(curvatures=tuple(bends))


def set_apart(points: Floats, shape: Shape, labels: Indices | Offsets, gap: float) -> str:
    """Move these centered components apart in place, as far as there is room, and say how far."""
    if not labels.any():
        return "The components share one map."
    factor, radii = _balls(points, shape, labels)
    part, curvature = list(shape.parts(points))[factor]
    # A Chebyshev distance can be shorter than the Euclidean one by the root of 2.
    room = gap * math.sqrt(2) if shape.space[factor].normed else gap
    lengths, angles, extent = pack(radii, room, shape.dims[factor], curvature)
    note = f"The coordinates of different components lie at least {figure(gap)} apart."
    if extent > (reach := _reach(curvature)):
        lengths = lengths * np.maximum(reach - radii, 0) / (extent - radii)
        name = space_name(shape.space)
        note = (
            f"The components lack room in {name}, so their coordinates may overlap. Give "
            f"{option('space', f'{name}xE1')} to set them apart."
        )
    headings = np.zeros((len(angles), shape.dims[factor] + 1))
    headings[:, 0], headings[:, 1] = np.cos(angles), np.sin(angles)
    part[:] = translated(part, curvature, headings[labels, :-1], lengths[labels])
    return note


def _balls(points: Floats, shape: Shape, labels: Indices | Offsets) -> tuple[int, Floats]:
    """The roomiest factor, and each component's radius there or in its plane of packing."""
    bends = shape.curvatures
    factor = min(range(len(bends)), key=lambda at: (bends[at] > 0, abs(bends[at]), -shape.dims[at]))
    normal = np.split(from_model(points, shape).normal, np.cumsum(shape.dims)[:-1], axis=1)[factor]
    radii = np.zeros(labels.max() + 1)
    np.maximum.at(radii, labels, np.linalg.norm(normal if bends[factor] else normal[:, :2], axis=1))
    return factor, radii


def _reach(curvature: float) -> float:
    """How far from the origin a point may lie."""
    if curvature == 0:
        return math.inf
    return (math.pi if curvature > 0 else NEAR_RADII) * model_unit(curvature)


def pack(radii: Floats, gap: float, dim: int, curvature: float) -> Packing:
    """Places at which no two balls are nearer than `gap`, if a sphere has room for the extent."""
    unit, order = model_unit(curvature), np.argsort(-radii, kind="stable")
    padded = (radii[order] + gap / 2) / unit
    if dim == 1:
        packing = _row(padded)
    else:
        packing = _rings(padded, curvature)
        if curvature < 0:
            packing = min(packing, _one_ring(padded), key=lambda each: each.extent)
    back = np.argsort(order)
    return Packing(packing.lengths[back] * unit, packing.angles[back], packing.extent * unit)


def _row(radii: Floats) -> Packing:
    centers = 2 * np.cumsum(radii) - radii - radii.sum()
    return Packing(np.abs(centers), np.where(centers < 0, math.pi, 0.0), float(radii.sum()))


def _half_angles(radii: Floats, length: float, curvature: float) -> Floats:
    """Half of the angle under which the origin sees each ball, at this distance."""
    if curvature < 0:
        sines = np.exp(radii - length) * np.expm1(-2 * radii) / np.expm1(-2 * length)
    else:
        sines = np.sin(radii) / np.sin(length) if curvature and length < math.pi else radii / length
    return np.asarray(np.arcsin(np.minimum(np.abs(sines), 1.0)))


def _spread(halves: Floats) -> Floats:
    return np.asarray((2 * np.cumsum(halves) - halves) * math.pi / halves.sum())


def _rings(radii: Floats, curvature: float) -> Packing:
    """The largest ball in the middle, and the others around it by falling size."""
    lengths, angles, extent, done = np.zeros(len(radii)), np.zeros(len(radii)), float(radii[0]), 1
    while done < len(radii):
        length = extent + radii[done]
        halves = _half_angles(radii[done:], length, curvature)
        count = int(np.searchsorted(np.cumsum(halves), math.pi, side="right"))
        lengths[done : done + count], angles[done : done + count] = length, _spread(halves[:count])
        extent, done = float(length + radii[done]), done + count
    return Packing(lengths, angles, extent)


def _one_ring(radii: Floats) -> Packing:
    """In hyperbolic space, a ring holds any number of balls for little more radius than two."""

    def excess(length: float) -> float:
        return float(_half_angles(radii, length, -1.0).sum() - math.pi)

    length = float(radii[0])
    if excess(length) > 0:
        ample = length + math.log(len(radii)) + 1
        length = float(scipy.optimize.brentq(excess, length, ample)) + 1e-9
    angles = _spread(_half_angles(radii, length, -1.0))
    return Packing(np.full(len(radii), length), angles, length + float(radii[0]))
