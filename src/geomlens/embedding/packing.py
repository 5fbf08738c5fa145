"""Laying out balls side by side, in rings around the origin of one factor."""

import math
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq

from geomlens.core.arrays import Floats
from geomlens.spaces.layouts import model_unit


class Packing(NamedTuple):
    """Each ball's center in polar coordinates, and how far from the origin the balls reach."""

    lengths: Floats
    angles: Floats
    extent: float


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
        sines = np.sin(radii) / np.sin(length) if curvature else radii / length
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
        length = float(brentq(excess, length, length + math.log(len(radii)) + 1)) + 1e-9
    angles = _spread(_half_angles(radii, length, -1.0))
    return Packing(np.full(len(radii), length), angles, length + float(radii[0]))
