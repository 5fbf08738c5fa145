"""From a graph and a space to the likeliest coordinates."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from geomlens.core.arrays import Flags, Floats, Indices
from geomlens.core.data import Graph, adjacency
from geomlens.embedding.likelihood.ascent import MOST_BETA, Law, ascend
from geomlens.runtime.run import Run
from geomlens.spaces.layouts import Shape, directions, from_polar, pair_distances, shape_of
from geomlens.spaces.spaces import FLAT, HYPERBOLIC, Space

_FIRST_UNIT = 4.0
# The largest hub starts at this multiple of log n. Nearer in, its direction would not count.
_HUB_RADIUS = 0.85


class LinkFit(NamedTuple):
    """Model coordinates, in the unit in which logit P(edge) = intercept - distance."""

    points: Floats
    shape: Shape
    intercept: float

    def logits(self, first: Indices, second: Indices) -> Floats:
        return self.intercept - pair_distances(self.points, self.shape, first, second)


def start_columns(spaces: list[Space]) -> int:
    """How many columns of `start_vectors` any of these spaces needs."""
    return max(int(_widths(space).sum()) for space in spaces)


def likelihood_bytes(graph: Graph, space: Space) -> float:
    return len(graph) * (200 + 80 * start_columns([space])) + 90 * len(graph.sources)


def fit_links(
    graph: Graph,
    space: Space,
    start: Floats,
    rng: np.random.Generator,
    run: Run,
    report: Callable[[float], None] = lambda share: None,
    right: Flags | None = None,
) -> LinkFit:
    """Maximize the likelihood of the graph's edges and non-edges, from `start_vectors`.

    If the nodes are in two sets, of which `right` marks one, only pairs across those count.
    """
    degrees, parts = np.diff(adjacency(graph).starts), []
    units, ends = np.full(len(space), _FIRST_UNIT), np.cumsum(_widths(space))
    for at, (factor, vectors) in enumerate(zip(space, np.split(start, ends, axis=1), strict=False)):
        part = directions(vectors)
        if factor.sign == HYPERBOLIC:
            # Then the odds of an edge grow in proportion to each end's degree.
            units[at] = min(factor.dim, MOST_BETA) / 2
            logs = np.log(np.maximum(degrees, 0.5)) / units[at]
            part = from_polar(_HUB_RADIUS * np.log(len(graph)) + logs.max() - logs, part)
        elif factor.sign == FLAT:
            # Ranks spread the points evenly over a ball, however heavy the tails of the vectors.
            ranks = np.argsort(np.argsort(np.linalg.norm(vectors, axis=1), kind="stable")) + 1
            part *= (ranks[:, None] / len(graph)) ** (1 / factor.dim)
        parts.append(part)
    points, shape = np.hstack(parts), shape_of(space, (factor.sign for factor in space))
    law = Law(0.0, shape.model._replace(units=units))
    sample = rng.integers(len(graph), size=(2, 1000), dtype=np.int32)
    logits = fit_of(points, law, space).logits(*sample[:, sample[0] != sample[1]])
    crowd = np.logaddexp.reduce(logits) - np.log(len(logits))
    law = law._replace(intercept=float(np.log(degrees.mean() / len(graph)) - crowd))
    return fit_of(points, ascend(points, law, graph, rng, run, report, right), space)


def _widths(space: Space) -> Indices:
    return np.array([factor.dim + (factor.sign > 0) for factor in space], np.int32)


def fit_of(points: Floats, law: Law, space: Space) -> LinkFit:
    signs, starts, units = law.model[:3]
    stretches = np.repeat(np.where(signs, 1, units), np.diff(starts))
    return LinkFit(points * stretches, shape_of(space, (signs / units**2).tolist()), law.intercept)
