"""Stochastic ascent of the likelihood, with Adam's steps for each node and factor.

All gradients of an epoch are taken at the same places, so the result does not depend on threads.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from geomlens.core.arrays import Flags, Floats, Indices, Offsets, Singles
from geomlens.core.data import Graph, adjacency
from geomlens.core.kernel import kernel
from geomlens.embedding.likelihood.gradient import (
    POLAR,
    ROUND,
    Columns,
    Law,
    Sample,
    fill_gradients,
)
from geomlens.embedding.likelihood.partners import halvings, spatial_order
from geomlens.runtime.run import Run, blocks

# Steps and the softening start at these sizes, on a layout of size 1. They end at these shares of
# the median edge's length, or at less in few dimensions, where points crowd more.
_FIRST_STEP, _LAST_STEP = 0.2, 0.04
_FIRST_SOFTENING, _LAST_SOFTENING = 0.4, 0.04
_RADIAL_STEP, _SCALE_STEP = 0.05, 0.04
_MOMENTUM, _MEMORY = 0.8, 0.9
# A normal prior keeps the term that a radius adds to the logit this near its start.
_RADIAL_VARIANCE = 1.0
_LEAST_RADIUS, _MOST_RADIUS = 0.05, 24.0
# Without a limit, a model with many dimensions would learn the edges by heart, at temperature 0.
MOST_BETA, _LEAST_BETA = 6.0, 0.5
# In E and S, the logit falls along the median edge by at most this, over the root of the dimension.
_MOST_DROP = 10.0
_EPOCHS_PER_ORDER, _WARM_UP = 4, 4
_SAMPLED_EDGES = 2000
_BLOCKS_PER_TASK, _MOST_TASKS = 16, 32


class Adam(NamedTuple):
    """Running means of the gradient, and of its square for each factor's vector and radius."""

    first: Singles
    second: Singles


def ascend(
    points: Singles,
    columns: Columns,
    law: Law,
    graph: Graph,
    epochs: int,
    rng: np.random.Generator,
    run: Run,
    report: Callable[[float], None],
    free: Flags | None = None,
) -> Law:
    """Move the points in place, and return the law that was fitted with them.

    If only some points are `free`, the others and the law stay as they are.
    """
    links, size, levels = adjacency(graph), len(points), halvings(len(points))
    fits_law, moving = free is None, np.ones(size, np.bool_) if free is None else free
    gradients, anchors = np.zeros_like(points), points.copy()
    adam = Adam(np.zeros_like(points), np.zeros((size, len(columns.kinds), 2), np.float32))
    edges = rng.integers(len(graph.sources), size=_SAMPLED_EDGES)
    ends, masses = (graph.sources[edges], graph.targets[edges]), np.diff(links.starts) + 1.0
    axes = np.concatenate([np.arange(*each) for each in zip(*columns[1:], strict=True)])
    tasks = blocks(1 << levels, max(_BLOCKS_PER_TASK, (1 << levels) // _MOST_TASKS))
    fine = 0.1 ** (1 / _freedoms(columns))
    slope_moments = np.zeros((2, len(columns.kinds)))

    def fill(task: slice) -> None:
        span = task.start, task.stop
        fill_gradients(points, columns, law, links, sample, moving, *span, gradients, sums)

    # The first turns only find the intercept.
    for epoch in range(-_WARM_UP if fits_law else 0, epochs):
        if run.expired:
            break
        share = max(epoch, 0) / (epochs - 1)
        if epoch % _EPOCHS_PER_ORDER == 0:
            order = spatial_order(np.ascontiguousarray(points[:, axes]), rng)
            running, lengths = np.append(0, np.cumsum(masses[order])), _edge(points, columns, *ends)
        softening = _FIRST_SOFTENING ** (1 - share) * (_LAST_SOFTENING * fine * lengths) ** share
        law = law._replace(softening=softening**2)
        sample = Sample(order, running, rng.random((1 << levels, levels)))
        sums = np.zeros((1 << levels, 2, 1 + len(columns.kinds)))
        run.map(fill, tasks)
        if fits_law:
            moments = slope_moments if epoch >= 0 else None
            law = _next_law(law, columns, sums.sum(axis=0), moments, lengths)
        if epoch >= 0:
            steps = _FIRST_STEP ** (1 - share) * (_LAST_STEP * fine * lengths) ** share
            radial, fresh = _RADIAL_STEP * (1 - 0.8 * share), max(1 - _MEMORY, 1 / (epoch + 1))
            _step(points, columns, law, gradients, anchors, moving, adam, steps, radial, fresh)
            report((epoch + 1) / epochs)
    return law


def _freedoms(columns: Columns) -> Offsets:
    """The number of directions in which each factor's vectors can move."""
    unit = (columns.kinds == POLAR) | (columns.kinds == ROUND)
    return np.asarray(columns.stops - columns.starts - unit)


def _edge(points: Singles, columns: Columns, first: Indices, second: Indices) -> Floats:
    """The median length of these edges in each factor's vectors."""
    gaps = points[first] - points[second]
    lengths = [np.linalg.norm(gaps[:, a:b], axis=1) for a, b in zip(*columns[1:], strict=True)]
    return np.maximum(np.median(lengths, axis=1).astype(np.float64), 1e-5)


def _next_law(
    law: Law, columns: Columns, sums: Floats, moments: Floats | None, lengths: Floats
) -> Law:
    """Half a Newton step for the intercept, and a step for each scale that keeps the edge count."""
    slopes, information = sums[0], sums[1] / (sums[1, 0] + 1e-9)
    shift = float(np.clip(slopes[0] / (sums[1, 0] + 1e-9), -2, 2))
    if moments is None:
        return law._replace(intercept=law.intercept + shift)
    slope = slopes[1:] - slopes[0] * information[1:]
    moments[0] += (1 - _MOMENTUM) * (slope - moments[0])
    moments[1] += (1 - _MEMORY) * (slope**2 - moments[1])
    drop = _MOST_DROP / np.sqrt(_freedoms(columns))
    most = np.where(columns.kinds == POLAR, MOST_BETA / 2, drop / lengths)
    wanted = _SCALE_STEP * moments[0] / np.sqrt(moments[1] + 1e-12)
    allowed = np.clip(wanted, np.log(_LEAST_BETA / 2 / law.scales), np.log(most / law.scales))
    growth = np.maximum(allowed, -2 * _SCALE_STEP)
    intercept = law.intercept + shift / 2 - float(growth @ information[1:])
    return law._replace(intercept=intercept, scales=law.scales * np.exp(growth))


@kernel
def _step(
    points: Singles,
    columns: Columns,
    law: Law,
    gradients: Singles,
    anchors: Singles,
    free: Flags,
    adam: Adam,
    steps: Floats,
    radial_step: float,
    fresh: float,
) -> None:
    """Move each free node. The newest squared gradient has the weight `fresh` in their mean."""
    first, second = adam
    for f in range(len(columns.kinds)):
        start, stop, polar = columns.starts[f], columns.stops[f], columns.kinds[f] == POLAR
        unit = polar or columns.kinds[f] == ROUND
        for node in range(len(points)):
            if not free[node]:
                continue
            outward, square, length = 0.0, 0.0, 0.0
            for axis in range(start, stop if unit else start):
                outward += points[node, axis] * gradients[node, axis]
            for axis in range(start, stop):
                slope = gradients[node, axis] - outward * points[node, axis]
                first[node, axis] += (1 - _MOMENTUM) * (slope - first[node, axis])
                square += slope * slope
            second[node, f, 0] += fresh * (square - second[node, f, 0])
            rate = steps[f] / np.sqrt(second[node, f, 0] + 1e-12)
            for axis in range(start, stop):
                points[node, axis] += rate * first[node, axis]
                length += points[node, axis] ** 2
            for axis in range(start, stop if unit else start):
                points[node, axis] /= np.sqrt(length)
            if polar:
                stray = (points[node, stop] - anchors[node, stop]) * law.scales[f] ** 2
                slope = gradients[node, stop] - stray / _RADIAL_VARIANCE
                first[node, stop] += (1 - _MOMENTUM) * (slope - first[node, stop])
                second[node, f, 1] += fresh * (slope * slope - second[node, f, 1])
                move = radial_step * first[node, stop] / np.sqrt(second[node, f, 1] + 1e-12)
                radius = min(max(points[node, stop] + move, _LEAST_RADIUS), _MOST_RADIUS)
                points[node, stop], points[node, stop + 1] = radius, np.exp(-2 * radius)
