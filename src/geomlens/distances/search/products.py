"""Kernels that find near vectors by matrix products.

Products in single precision only rule pairs out, with room for their rounding. Every pair that is
left is measured in double precision and in a fixed order, so the answer is exact and repeatable.
BLAS would wake threads of its own.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from geomlens.core.arrays import Floats, Indices, Offsets, Singles
from geomlens.core.bits import lowest_bit
from geomlens.core.dot import dot
from geomlens.core.kernel import kernel
from geomlens.core.lanes import as_bits, entry, fused, loader, store
from geomlens.paths.heap import drop_first, push
from geomlens.runtime.run import blocks

STRIP = 16
_load = loader(STRIP)
# A tile of six rows fills the vector registers, and this much of a strip the first-level cache.
_ROWS, _DEPTH = 6, 256
_UNDERFLOW = 1e-30
CACHED_ENTRIES = 2**16


class Panel(NamedTuple):
    """Vectors in `strips` of 16, each stored axis by axis, and a row of their `half_squares`."""

    strips: Singles
    half_squares: Singles


class Nearest(NamedTuple):
    """For each asker, a heap of the nearest points so far, with their distances negated."""

    keys: Floats
    points: Indices


class Scan(NamedTuple):
    """Some `askers`, which have these `rows` of `Nearest`, against the `members` of a cell.

    The columns of `products` and `halves` begin with some `skipped` points of other cells.
    """

    askers: Offsets
    rows: Offsets
    own_halves: Singles
    members: Offsets
    halves: Singles
    products: Singles
    skipped: int


def half_squares(vectors: Singles) -> Singles:
    """Half of each squared length, less all that rounding can add to a product.

    So ``half_squares[i] + half_squares[j] - product`` is at most half of the squared distance.
    """
    roundings = min(vectors.shape[1], _DEPTH) + vectors.shape[1] / _DEPTH + 16
    halves = np.einsum("ij,ij->i", vectors, vectors, dtype=np.float64) / 2
    return np.asarray(halves * (1 - roundings * 2.0**-23) - _UNDERFLOW, np.float32)


def panel_of(vectors: Singles, halves: Singles, order: Offsets) -> Panel:
    """The panel of these vectors in this order, which the last one fills up."""
    groups = np.pad(order, (0, -len(order) % STRIP), "edge").reshape(-1, STRIP)
    strips = np.empty((len(groups), vectors.shape[1], STRIP), np.float32)
    for block in blocks(len(groups), max(CACHED_ENTRIES // strips[0].size, 1)):
        strips[block] = vectors[groups[block]].transpose(0, 2, 1)
    return Panel(strips.reshape(-1, STRIP), halves[groups.reshape(1, -1)])


def products(vectors: Singles, askers: Offsets, panel: Panel, columns: slice) -> Singles:
    """The inner products of these vectors with all the strips that hold the panel's `columns`."""
    first, last = columns.start // STRIP, -(-columns.stop // STRIP)
    found = np.zeros((len(askers) + _ROWS, STRIP * (last - first)), np.float32)
    depth = vectors.shape[1]
    _add_products(vectors, askers, panel.strips[first * depth : last * depth], found)
    return found[: len(askers)]


@kernel
def _add_products(vectors: Singles, rows: Offsets, strips: Singles, out: Singles) -> None:
    depth, last = vectors.shape[1], len(rows) - 1
    for first in range(0, depth, _DEPTH):
        for column in range(0, out.shape[1], STRIP):
            strip = column // STRIP * depth
            for at in range(0, len(rows), _ROWS):
                r0, r1, r2 = rows[at], rows[min(at + 1, last)], rows[min(at + 2, last)]
                r3, r4 = rows[min(at + 3, last)], rows[min(at + 4, last)]
                r5 = rows[min(at + 5, last)]
                s0 = s1 = s2 = s3 = s4 = s5 = 0 * _load(strips, strip, 0)
                for axis in range(first, min(first + _DEPTH, depth)):
                    others = _load(strips, strip + axis, 0)
                    s0 = fused(entry(vectors, r0, axis), others, s0)
                    s1 = fused(entry(vectors, r1, axis), others, s1)
                    s2 = fused(entry(vectors, r2, axis), others, s2)
                    s3 = fused(entry(vectors, r3, axis), others, s3)
                    s4 = fused(entry(vectors, r4, axis), others, s4)
                    s5 = fused(entry(vectors, r5, axis), others, s5)
                store(out, at, column, _load(out, at, column) + s0)
                store(out, at + 1, column, _load(out, at + 1, column) + s1)
                store(out, at + 2, column, _load(out, at + 2, column) + s2)
                store(out, at + 3, column, _load(out, at + 3, column) + s3)
                store(out, at + 4, column, _load(out, at + 4, column) + s4)
                store(out, at + 5, column, _load(out, at + 5, column) + s5)


@kernel
def _distance(vectors: Floats, first: int, second: int, gaps: Floats) -> float:
    for axis in range(len(gaps)):
        gaps[axis] = entry(vectors, first, axis) - entry(vectors, second, axis)
    return math.sqrt(dot(gaps, gaps))


@kernel
def measure_kept(vectors: Floats, askers: Offsets, nearest: Nearest) -> None:
    """Replace the bounds in `nearest` by distances."""
    gaps = np.empty(vectors.shape[1])
    for row in range(len(askers)):
        for slot in range(nearest.keys.shape[1]):
            if nearest.keys[row, slot] > -math.inf:
                other: Any = np.int64(nearest.points[row, slot])
                nearest.keys[row, slot] = -_distance(vectors, askers[row], other, gaps)


@kernel
def admit(
    vectors: Floats, labels: Indices, scan: Scan, unit: float, nearest: Nearest, bounds: bool
) -> None:
    """Let a cell's members into `nearest`, where they are nearer and have another label.

    They are ranked by their distances, or else by lower `bounds` of those.
    """
    gaps, count, members = np.empty(vectors.shape[1]), nearest.keys.shape[1], scan.members
    for at in range(len(scan.rows)):
        keys, points = nearest.keys[scan.rows[at]], nearest.points[scan.rows[at]]
        asker, own_half = scan.askers[at], scan.own_halves[at]
        limit = (keys[0] / unit) ** 2 / 2
        for column in range(0, scan.products.shape[1], STRIP):
            least = _load(scan.halves, 0, column) + own_half - _load(scan.products, at, column)
            bits = as_bits(least < limit)
            while bits:
                lane = lowest_bit(bits)
                bits ^= 1 << lane
                place = column + lane - scan.skipped
                if not 0 <= place < len(members) or labels[members[place]] == labels[asker]:
                    continue
                half = scan.halves[0, column + lane] + own_half - scan.products[at, column + lane]
                key = -unit * math.sqrt(max(2 * half, 0.0))
                if key > keys[0] and not bounds:
                    key = -_distance(vectors, asker, members[place], gaps)
                if key > keys[0]:
                    drop_first(keys, points, count)
                    push(keys, points, count - 1, key, np.int32(members[place]))
                    limit = (keys[0] / unit) ** 2 / 2
