"""Stochastic ascent of the likelihood, by Adam's steps in polar form.

In H, that parts a node's popularity, its radius, from its kind, its direction. All gradients of an
epoch are taken at the same places, so the result does not depend on threads.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from geomlens.core.arrays import Flags, Floats
from geomlens.core.data import Graph, adjacency
from geomlens.fitting.losses.likelihood import Likelihood, add_likelihood
from geomlens.fitting.losses.partners import halvings, spatial_order
from geomlens.fitting.steppers import FIRST_DECAY, SECOND_DECAY, Adam
from geomlens.runtime.pacing import paced
from geomlens.runtime.run import Run, blocks
from geomlens.spaces.distances import Model
from geomlens.spaces.gradients import to_tangents
from geomlens.spaces.layouts import factor_vectors
from geomlens.spaces.steps import advance, to_polar

# Steps and the blur start at these sizes, on a layout of size 1. They end at this share of the
# median edge's length, or at less in few dimensions, where points crowd more.
_FIRST_STEP, _FIRST_BLUR, _LAST_SHARE = 0.2, 0.4, 0.04
_RADIAL_STEP, _SCALE_STEP = 0.05, 0.04
# Without a limit, a model with many dimensions would learn the edges by heart, at temperature 0.
MOST_BETA, _LEAST_BETA = 6.0, 0.5
# In E and S, the logit falls along the median edge by at most this, over the root of the dimension.
_MOST_DROP = 10.0
# With few dimensions, points must pass each other, which takes longer.
_EPOCHS, _EPOCHS_IN_FEW_DIMENSIONS, _FEW_DIMENSIONS = 80, 200, 4
_MOST_NODES_IN_FULL = 20_000
_EPOCHS_PER_ORDER, _WARM_UP = 4, 4
_SAMPLED_EDGES = 2000
_BLOCKS_PER_TASK, _MOST_TASKS = 16, 32


class Law(NamedTuple):
    """logit P(edge) = intercept - distance, where the model's units are fitted too."""

    intercept: float
    model: Model


def ascend(
    points: Floats,
    law: Law,
    graph: Graph,
    rng: np.random.Generator,
    run: Run,
    report: Callable[[float], None],
    right: Flags | None,
    known: int = 0,
) -> Law:
    """Move the points in place, and return the law that was fitted with them.

    If the first points are `known`, those and the law stay as they are.
    """
    links, levels = adjacency(graph), halvings(len(points))
    degrees, widths = np.diff(links.starts), np.diff(law.model.starts)
    edges = rng.integers(len(graph.sources), size=_SAMPLED_EDGES)
    hyperbolic, dims = law.model.signs < 0, widths - abs(law.model.signs)
    epochs = _EPOCHS_IN_FEW_DIMENSIONS if dims.min() <= _FEW_DIMENSIONS else _EPOCHS
    epochs = round(epochs * float(np.clip(np.sqrt(_MOST_NODES_IN_FULL / len(points)), 0.5, 1)))
    times = law.model.starts[:-1][hyperbolic]
    free, first_radii = points[known:], np.arccosh(points[known:, times])
    adam, moments = Adam(len(free), law.model), np.zeros((2, len(dims)))
    parts = blocks(1 << levels, max(_BLOCKS_PER_TASK, (1 << levels) // _MOST_TASKS))
    sets = np.empty(0, np.bool_) if right is None else right

    def add(part: slice) -> Floats:
        return add_likelihood(loss, model, singles, (part.start, part.stop), gradients)

    # The first turns only find the intercept.
    warm_up = 0 if known else _WARM_UP
    for turn, step in enumerate(paced(warm_up + epochs, run)):
        epoch = step - warm_up
        share, singles = max(epoch, 0) / (epochs - 1), points.astype(np.float32)
        if turn % _EPOCHS_PER_ORDER == 0:
            vectors = factor_vectors(singles, law.model)
            order = spatial_order(np.hstack(vectors), rng)
            masses = np.append(0, np.cumsum(degrees[order] + 1.0))
            gaps = (part[graph.sources[edges]] - part[graph.targets[edges]] for part in vectors)
            lengths = np.median([np.linalg.norm(gap, axis=1) for gap in gaps], axis=1).clip(1e-5)
        last = (_LAST_SHARE * 0.1 ** (1 / dims) * lengths) ** share
        model = law.model._replace(blurs=(_FIRST_BLUR ** (1 - share) * last) ** 2)
        offsets, gradients = rng.random((1 << levels, levels)), np.zeros_like(points)
        loss = Likelihood(links, sets, law.intercept, known, order, masses, offsets)
        sums = np.sum(run.map(add, parts), axis=0)
        if not known:
            most = np.where(hyperbolic, MOST_BETA / 2, _MOST_DROP / np.sqrt(dims) / lengths)
            law = _next_law(law, sums, moments if epoch >= 0 else None, most)
        if epoch < 0:
            continue
        moves = gradients[known:]
        to_tangents(model, free, moves)
        to_polar(model, free, moves)
        # A standard normal prior keeps the term that a radius adds to the logit near its start.
        moves[:, times] += (np.arccosh(free[:, times]) - first_radii) * model.units[hyperbolic]
        steps = _FIRST_STEP ** (1 - share) * last * np.where(hyperbolic, 1, model.units)
        steps = np.repeat(steps, widths)
        steps[times] = _RADIAL_STEP * (1 - 0.8 * share)
        adam.to_moves(moves, steps)
        advance(model, free, moves, True)
        report((epoch + 1) / epochs)
    return law


def _next_law(law: Law, sums: Floats, moments: Floats | None, most_units: Floats) -> Law:
    """Half a Newton step for the intercept, and a step for each unit that keeps the edge count."""
    slopes, information = -sums[0], sums[1, :-1] / (sums[1, -1] + 1e-9)
    shift = min(max(float(slopes[-1] / (sums[1, -1] + 1e-9)), -2), 2)
    if moments is None:
        return law._replace(intercept=law.intercept + shift)
    slope, units = slopes[:-1] - slopes[-1] * information, law.model.units
    moments[0] += (1 - FIRST_DECAY) * (slope - moments[0])
    moments[1] += (1 - SECOND_DECAY) * (slope**2 - moments[1])
    wanted = _SCALE_STEP * moments[0] / np.sqrt(moments[1] + 1e-12)
    allowed = np.clip(wanted, np.log(_LEAST_BETA / 2 / units), np.log(most_units / units))
    growth = np.maximum(allowed, -2 * _SCALE_STEP)
    intercept = law.intercept + shift / 2 - float(growth @ information)
    return Law(intercept, law.model._replace(units=units * np.exp(growth)))
