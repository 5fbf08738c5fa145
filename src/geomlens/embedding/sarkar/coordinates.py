"""Coordinates for a tree's layout, in as many bits as its distances need."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from geomlens.core.errors import InputError
from geomlens.embedding.sarkar.layout import TreeLayout
from geomlens.runtime.limits import refuse_unfit

FLOAT_BITS = 53
#: Limits on the bits in one coordinate, and in all of them (1 GB).
MOST_BITS, MOST_TOTAL_BITS = 2**20, 2**33
# What is left of an inner product once its leading bits have cancelled.
_KEPT_BITS = 36
_GUARD_BITS = 64


def bits_needed(layout: TreeLayout) -> int:
    """The terms of ``x0 y0 - x . y`` are as large as exp(2 radius), and their sum as small as 1."""
    return max(math.ceil(2 * layout.radius / math.log(2)) + _KEPT_BITS, FLOAT_BITS)


def too_many_bits(layout: TreeLayout) -> str | None:
    """Why the coordinates cannot be made, if they cannot."""
    bits, (nodes, dim) = bits_needed(layout), layout.mirrors.shape
    if bits <= MOST_BITS and bits * nodes * (dim + 1) <= MOST_TOTAL_BITS:
        return None
    return (
        f"This tree has distances but no coordinates: they need {bits:,} bits each, and the limits "
        f"are {MOST_BITS:,} bits and 1 GB in all. The bits follow its depth over its shortest "
        f"edge, of {layout.lengths[1:].min() / layout.scale:.2g}. Raise epsilon, or set the "
        "shortest edges to zero."
    )


def coordinates_of(layout: TreeLayout) -> NDArray[Any]:
    """The points on the unit hyperboloid: floats where those suffice, and else mpmath numbers."""
    from mpmath import MPContext

    bits, (nodes, dim) = bits_needed(layout), layout.mirrors.shape
    if refusal := too_many_bits(layout):
        raise InputError(refusal)
    refuse_unfit(
        (nodes + len(layout.place)) * (dim + 1) * (250 + bits / 7),
        f"Making coordinates of {bits:,} bits for {len(layout.place):,} points",
        fix="The embedding's distances and its saved file need no coordinates.",
    )
    # A context of their own gives the numbers their precision wherever they are used.
    numbers = MPContext()
    numbers.prec = bits + _GUARD_BITS
    # Column 0 of a node's frame is its position, and the others are its axes.
    frames = {0: np.eye(dim + 1, dtype=np.int64).astype(object) * numbers.one}
    positions = [frames[0][:, 0]]
    parents = layout.parents.tolist()
    inner = set(parents)
    for node in range(1, nodes):
        frame = _next_frame(frames[parents[node]], layout, node, numbers, whole=node in inner)
        positions.append(frame[:, 0].copy())
        if node in inner:
            frames[node] = frame
        if node + 1 == nodes or parents[node + 1] != parents[node]:
            del frames[parents[node]]
    numbers.prec = bits
    rounded = +np.array(positions)[layout.place]
    return rounded.astype(np.float64) if bits == FLOAT_BITS else rounded


def _next_frame(
    frame: NDArray[Any], layout: TreeLayout, node: int, numbers: Any, *, whole: bool
) -> NDArray[Any]:
    """Reflect the parent's frame, move along its first axis, and turn round."""
    mirror = np.array([numbers.mpf(entry) for entry in layout.mirrors[node].tolist()])
    position, axes = frame[:, 0], frame[:, 1:]
    # Dividing by the mirror's exact square keeps the reflection an isometry to the last bit.
    square = mirror @ mirror
    push = axes @ mirror * 2 / square if square else position * 0
    axes = axes - np.outer(push, mirror) if whole else axes[:, :1] - np.outer(push, mirror[:1])
    # So does using one short number for exp(length) on both of the light cone's directions.
    stretch = numbers.exp(layout.lengths[node].item(), prec=_GUARD_BITS)
    forward = (position + axes[:, 0]) * stretch / 2
    backward = (position - axes[:, 0]) / stretch / 2
    return np.column_stack([forward + backward, backward - forward, axes[:, 1:]])
