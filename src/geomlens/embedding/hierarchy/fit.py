"""Descent on the ranking loss of a hierarchy, from nested caps of directions.

Seen from far out, node v is as near as its angle divided by exp(-r_v / 2). So each node owns a cap
of directions of about that width, and a perfect ranking has each cap inside those of its parents.
"""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from geomlens.core.arrays import Floats, Indices
from geomlens.core.kernel import kernel
from geomlens.embedding.hierarchy.closure import Hierarchy, Lists
from geomlens.embedding.hierarchy.loss import PROPOSALS, RIVALS, Rivals, add_gradients
from geomlens.runtime.run import Run
from geomlens.spaces.layouts import directions

_EPOCHS, _LEAST_EPOCHS, _MOST_VISITS = 400, 100, 1.2e7
# Long chains settle slowly, so a small hierarchy takes more epochs while they cost little.
_MOST_EPOCHS, _CHEAP_VISITS = 1600, 5e5
# An angular step is this share of a cap's width. Radial steps shrink as its root.
_MOST_RATE, _LAST_RATE, _RADIAL_STEP = 0.6, 0.01, 0.05
# Large steps throw subtrees across each other, and few dimensions leave no way back around.
_RATE_PER_ANGLE = 0.15
_MOMENTUM, _MEMORY = 0.8, 0.9
# At the start, a cap is narrower than its share of its parent's by this factor.
_SHRINK, _OFFSET = 0.9, 0.8
_ROOT_RADIUS, _MOST_RADIUS, _MARGIN = 1.0, 20.0, 0.05
# The softmax is of this multiple of the distances. A sharper one needs less of the radius.
_MOST_SHARPNESS = 4
# Each share of the nodes adds up its gradients apart, so that no sum depends on the threads.
_SHARES = 4


def fit_bytes(size: int, dim: int) -> float:
    return size * (250 + 8 * (dim + 3) * (_SHARES + 6))


def fit_hierarchy(
    hierarchy: Hierarchy,
    dim: int,
    rng: np.random.Generator,
    run: Run,
    report: Callable[[float], None],
) -> Floats:
    """Points on the unit hyperboloid, in the hierarchy's own order."""
    size, parents = len(hierarchy.nodes), hierarchy.parents
    # Each node hangs from its deepest parent, and moves with it.
    mains = np.where(
        np.diff(parents.starts) > 0, np.append(parents.entries, -1)[parents.starts[:-1]], -1
    )
    mains = mains.astype(np.int32)
    points = _start(hierarchy, mains, dim, rng)
    rivals = Rivals(*np.full((2, size, RIVALS), -1, np.int32))
    gradients, moments = np.empty((_SHARES, size, dim + 1)), np.zeros((size, dim + 3))
    margin = min(_MARGIN, _MOST_RADIUS / 4 / len(hierarchy.levels))
    epochs = int(np.clip(_MOST_VISITS / size, _LEAST_EPOCHS, _EPOCHS))
    epochs = max(epochs, int(min(_CHEAP_VISITS / size, _MOST_EPOCHS)))
    first_rate = min(_RATE_PER_ANGLE * (dim - 1), _MOST_RATE)

    def add(share: int) -> None:
        gradients[share], power = 0.0, min(dim, _MOST_SHARPNESS)
        add_gradients(points, hierarchy, rivals, draws, share, _SHARES, power, gradients[share])

    _set_radii(points, parents, margin)
    for epoch, rate in enumerate(np.geomspace(first_rate, _LAST_RATE, epochs).tolist()):
        if run.expired:
            break
        draws = rng.integers(2**24, size=size + 2 * (RIVALS + PROPOSALS), dtype=np.int32)
        run.map(add, range(_SHARES))
        rivals = Rivals(rivals.next, rivals.last)
        _step(
            points, mains, gradients.sum(axis=0), moments, rate, max(1 - _MEMORY, 1 / (epoch + 1))
        )
        _set_radii(points, parents, margin)
        report((epoch + 1) / epochs)
    radii = points[:, dim : dim + 1]
    return np.hstack([np.cosh(radii), np.sinh(radii) * points[:, :dim]])


def _start(hierarchy: Hierarchy, mains: Indices, dim: int, rng: np.random.Generator) -> Floats:
    """Caps whose areas follow the sizes of the subtrees, each around a point of its parent's."""
    size, levels = len(mains), [slice(*ends) for ends in pairwise(hierarchy.levels.tolist())]
    sizes = np.ones(size)
    for level in reversed(levels[1:]):
        np.add.at(sizes, mains[level], sizes[level])
    depths = np.repeat(np.arange(len(levels)), np.diff(hierarchy.levels))
    radii = 2 * (np.log(size / sizes) / (dim - 1) - depths * np.log(_SHRINK))
    radii *= min(1, 0.9 * (_MOST_RADIUS - _ROOT_RADIUS) / radii.max())
    if dim == 2:
        # On a circle, subtrees cannot pass each other, so each starts on an arc of its own.
        order = np.lexsort((rng.random(size), mains))
        before = np.cumsum(sizes[order]) - sizes[order]
        begins = np.empty(size)
        begins[order] = before - before[np.searchsorted(mains[order], mains[order])]
        for level in levels[1:]:
            begins[level] += begins[mains[level]] + rng.random(level.stop - level.start)
        angles = 2 * np.pi * (begins + sizes / 2) / size
        vectors = np.column_stack([np.cos(angles), np.sin(angles)])
    else:
        vectors = directions(rng.standard_normal((size, dim)))
        # A root of everything has the whole sphere.
        widths = np.where(sizes == size, 5, 1) * _OFFSET * np.exp(-radii / 2)
        for level in levels[1:]:
            above = mains[level]
            vectors[level] = directions(vectors[above] + widths[above, None] * vectors[level])
    return np.column_stack([vectors, _ROOT_RADIUS + radii, np.zeros((size, 2))])


@kernel
def _step(
    points: Floats, mains: Indices, gradients: Floats, moments: Floats, rate: float, fresh: float
) -> None:
    """Adam's step, in which a node turns with its whole subtree. It overwrites the gradients."""
    size, dim = len(points), points.shape[1] - 3
    for node in range(size - 1, -1, -1):
        for axis in range(dim if mains[node] >= 0 else 0):
            gradients[mains[node], axis] += gradients[node, axis]
    radial_step = _RADIAL_STEP * np.sqrt(rate / _MOST_RATE)
    for node in range(size):
        outward, square, length = 0.0, 0.0, 0.0
        for axis in range(dim):
            outward += points[node, axis] * gradients[node, axis]
        for axis in range(dim):
            slope = gradients[node, axis] - outward * points[node, axis]
            moments[node, axis] += (1 - _MOMENTUM) * (slope - moments[node, axis])
            square += slope * slope
        slope = gradients[node, dim]
        moments[node, dim] += (1 - _MOMENTUM) * (slope - moments[node, dim])
        moments[node, dim + 1] += fresh * (square - moments[node, dim + 1])
        moments[node, dim + 2] += fresh * (slope * slope - moments[node, dim + 2])
        reach = rate * np.sqrt(points[node, dim + 2] / (moments[node, dim + 1] + 1e-30))
        for axis in range(dim):
            carried = gradients[mains[node], axis] if mains[node] >= 0 else 0.0
            gradients[node, axis] = carried - reach * moments[node, axis]
            points[node, axis] += gradients[node, axis]
            length += points[node, axis] ** 2
        for axis in range(dim):
            points[node, axis] /= np.sqrt(length)
        points[node, dim] -= (
            radial_step * moments[node, dim] / np.sqrt(moments[node, dim + 2] + 1e-12)
        )


@kernel
def _set_radii(points: Floats, parents: Lists, margin: float) -> None:
    """Keep each node farther out than its parents, and fill in the powers of its radius."""
    dim = points.shape[1] - 3
    for node in range(len(points)):
        radius = min(max(points[node, dim], margin), _MOST_RADIUS)
        for slot in range(parents.starts[node], parents.starts[node + 1]):
            radius = max(radius, points[parents.entries[slot], dim] + margin)
        points[node, dim], points[node, dim + 2] = radius, np.exp(-radius)
        points[node, dim + 1] = points[node, dim + 2] ** 2
