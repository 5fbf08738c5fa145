"""Descent on the ranking loss of a hierarchy, from nested caps of directions.

Seen from far out, node v is as near as its angle divided by exp(-r_v / 2). So each node owns a cap
of directions of about that width, and a perfect ranking has each cap inside those of its parents.
"""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from geomlens.core.arrays import Floats, Indices
from geomlens.core.kernel import kernel
from geomlens.embedding.hierarchy.closure import Hierarchy
from geomlens.fitting.losses.ranking import MOST_SHARES, Contest, Lists, Ranking, Rules
from geomlens.fitting.steppers import Adam
from geomlens.runtime.pacing import paced
from geomlens.runtime.run import Run
from geomlens.spaces.gradients import to_tangents
from geomlens.spaces.layouts import Shape, directions, from_polar
from geomlens.spaces.steps import FAR_RADII, LEAST_RADIUS, advance, to_polar

_RULES = Rules(most_wanted=48, most_rivals=12, walks=8, slightest=1e-5)
_EPOCHS, _LEAST_EPOCHS, _MOST_VISITS = 400, 100, 1.2e7
# Long chains settle slowly, so a small hierarchy takes more epochs while they cost little.
_MOST_EPOCHS, _CHEAP_VISITS = 1600, 5e5
# An angular step is this share of a cap's width. Radial steps shrink as its root.
_MOST_RATE, _LAST_RATE, _RADIAL_STEP = 0.6, 0.01, 0.05
# Large steps throw subtrees across each other, and few dimensions leave no way back around.
_RATE_PER_ANGLE = 0.15
# At the start, a cap is narrower than its share of its parent's by this factor.
_SHRINK, _OFFSET = 0.9, 0.8
_ROOT_RADIUS, _MOST_RADIUS, _MARGIN = 1.0, 20.0, 0.05
# The softmax is of this multiple of the distances. A sharper one needs less of the radius.
_MOST_SHARPNESS = 4


def hierarchy_bytes(size: int, dim: int) -> float:
    return size * (250 + 8 * (dim + 3) * (MOST_SHARES + 6))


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
    margin = min(_MARGIN, (FAR_RADII - _MOST_RADIUS) / len(hierarchy.levels))
    epochs = int(np.clip(_MOST_VISITS / size, _LEAST_EPOCHS, _EPOCHS))
    epochs = max(epochs, int(min(_CHEAP_VISITS / size, _MOST_EPOCHS)))
    first_rate = min(_RATE_PER_ANGLE * (dim - 1), _MOST_RATE)

    radii, headings = _start(hierarchy, mains, dim, rng)
    _keep_outside(radii, parents, margin)
    points, model = from_polar(radii, headings), Shape((dim,), (-1.0,)).model
    temperatures = np.full(size, 1 / min(dim, _MOST_SHARPNESS))
    contest = Contest(hierarchy.ancestors, hierarchy.relatives, temperatures, np.ones(size), _RULES)
    loss, adam = Ranking(contest, model, rng, run), Adam(size, model)
    rates = np.geomspace(first_rate, _LAST_RATE, epochs).tolist()
    for epoch in paced(epochs, run):
        rate = rates[epoch]
        moves = loss.gradients(points)[0]
        to_tangents(model, points, moves)
        to_polar(model, points, moves)
        # A node turns with its whole subtree.
        _add_upward(moves, mains)
        adam.to_moves(moves, np.append(_RADIAL_STEP * np.sqrt(rate / _MOST_RATE), [rate] * dim))
        _add_downward(moves, mains, np.exp(-radii / 2))
        radii += moves[:, 0]
        _keep_outside(radii, parents, margin)
        moves[:, 0] = radii - np.arccosh(points[:, 0])
        advance(model, points, moves, True)
        report((epoch + 1) / epochs)
    return points


def _start(
    hierarchy: Hierarchy, mains: Indices, dim: int, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """Radii and directions: caps whose areas follow the subtrees' sizes, each in its parent's."""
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
    return _ROOT_RADIUS + radii, vectors


@kernel
def _add_upward(turns: Floats, mains: Indices) -> None:
    for node in range(len(mains) - 1, -1, -1):
        for axis in range(1, turns.shape[1] if mains[node] >= 0 else 0):
            turns[mains[node], axis] += turns[node, axis]


@kernel
def _add_downward(turns: Floats, mains: Indices, widths: Floats) -> None:
    """Scale each turn to the width of the node's cap, and add its parent's."""
    for node in range(len(mains)):
        for axis in range(1, turns.shape[1]):
            carried = turns[mains[node], axis] if mains[node] >= 0 else 0.0
            turns[node, axis] = carried + widths[node] * turns[node, axis]


@kernel
def _keep_outside(radii: Floats, parents: Lists, margin: float) -> None:
    """Keep each node farther out than its parents."""
    for node in range(len(radii)):
        radii[node] = min(max(radii[node], LEAST_RADIUS), _MOST_RADIUS)
        for slot in range(parents.starts[node], parents.starts[node + 1]):
            radii[node] = max(radii[node], radii[parents.entries[slot]] + margin)
