"""From a graph and a space to the likeliest coordinates."""

from collections.abc import Callable
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from geomlens.core.arrays import Floats, Indices, Singles
from geomlens.core.data import Graph, adjacency
from geomlens.embedding.likelihood.ascent import MOST_BETA, ascend
from geomlens.embedding.likelihood.gradient import (
    PLAIN,
    POLAR,
    ROUND,
    SUM_OF_GAPS,
    WIDEST_GAP,
    Columns,
    Law,
)
from geomlens.embedding.pairs import pair_distances
from geomlens.runtime.run import Run
from geomlens.spaces.layouts import Shape, directions, model_unit, shape_of
from geomlens.spaces.spaces import CHEBYSHEV, EUCLIDEAN, HYPERBOLIC, MANHATTAN, SPHERICAL, Space

_CURVED = {SPHERICAL: ROUND, HYPERBOLIC: POLAR}
_FLAT = {EUCLIDEAN: PLAIN, MANHATTAN: SUM_OF_GAPS, CHEBYSHEV: WIDEST_GAP}
# With few dimensions, points must pass each other, which takes longer.
_EPOCHS, _EPOCHS_IN_FEW_DIMENSIONS, _FEW_DIMENSIONS = 80, 200, 4
_MOST_NODES_IN_FULL = 20_000
_FIRST_SCALE = 4.0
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


def fit_bytes(graph: Graph, space: Space) -> float:
    return len(graph) * (200 + 80 * start_columns([space])) + 90 * len(graph.sources)


def fit_links(
    graph: Graph,
    space: Space,
    start: Floats,
    rng: np.random.Generator,
    run: Run,
    report: Callable[[float], None] = lambda share: None,
) -> LinkFit:
    """Maximize the likelihood of the graph's edges and non-edges, from `start_vectors`."""
    columns, degrees = _columns(space), np.diff(adjacency(graph).starts)
    points = np.zeros((len(graph), _width(columns)), np.float32)
    scales, used = np.full(len(space), _FIRST_SCALE), 0
    for f, (kind, first, last) in enumerate(zip(*columns, strict=True)):
        vectors, used = start[:, used : used + last - first], used + last - first
        points[:, first:last] = directions(vectors)
        if kind == POLAR:
            # Then the odds of an edge grow in proportion to each end's degree.
            scales[f] = min(space[f].dim, MOST_BETA) / 2
            logs = np.log(np.maximum(degrees, 0.5)) / scales[f]
            _set_radii(points, last, _HUB_RADIUS * np.log(len(graph)) + logs.max() - logs)
        elif kind != ROUND:
            # Ranks spread the points evenly over a ball, however heavy the tails of the vectors.
            ranks = np.argsort(np.argsort(np.linalg.norm(vectors, axis=1), kind="stable")) + 1
            points[:, first:last] *= (ranks[:, None] / len(graph)) ** (1 / (last - first))
    law = Law(0.0, scales, np.zeros(len(space)))
    sample = rng.integers(len(graph), size=(2, 1000), dtype=np.int32)
    logits = _to_model(points, columns, law, space).logits(*sample[:, sample[0] != sample[1]])
    crowd = np.logaddexp.reduce(logits) - np.log(len(logits))
    law = law._replace(intercept=float(np.log(degrees.mean() / len(graph)) - crowd))
    law = ascend(points, columns, law, graph, _epochs(space, len(graph)), rng, run, report)
    return _to_model(points, columns, law, space)


def extend_fit(
    fit: LinkFit,
    graph: Graph,
    guides: Indices,
    rng: np.random.Generator,
    run: Run,
    report: Callable[[float], None],
) -> Floats:
    """The points of the graph's nodes after those of the fit. Each starts beside its guide."""
    space, known = fit.shape.space, len(fit.points)
    columns, degrees = _columns(space), np.diff(adjacency(graph).starts)[known:]
    points, scales = np.zeros((len(graph), _width(columns)), np.float32), np.ones(len(space))
    for f, (part, curvature) in enumerate(fit.shape.parts(fit.points)):
        kind, first, last = (each[f] for each in columns)
        scales[f] = model_unit(curvature) if curvature else np.sqrt(part.var(axis=0).sum()) + 1e-9
        vectors = (part[:, 1:] if kind == POLAR else part)[guides]
        vectors[known:] += rng.normal(scale=1e-4, size=vectors[known:].shape)
        points[:, first:last] = directions(vectors) if curvature else vectors / scales[f]
        if kind == POLAR:
            radii = np.arccosh(np.maximum(part[:, 0], 1))
            rim = np.quantile(radii, 0.9) - np.log(degrees) / max(scales[f], 1)
            _set_radii(points, last, np.maximum(np.append(radii, rim), 0.01))
    law, free = Law(fit.intercept, scales, np.zeros(len(space))), np.arange(len(graph)) >= known
    ascend(points, columns, law, graph, _epochs(space, len(graph)), rng, run, report, free)
    return _to_model(points[known:], columns, law, space).points


def _epochs(space: Space, size: int) -> int:
    few = min(factor.dim for factor in space) <= _FEW_DIMENSIONS
    share = float(np.clip(np.sqrt(_MOST_NODES_IN_FULL / size), 0.5, 1))
    return round(share * (_EPOCHS_IN_FEW_DIMENSIONS if few else _EPOCHS))


def _widths(space: Space) -> Indices:
    return np.array([factor.dim + (factor.sign > 0) for factor in space], np.int32)


def _columns(space: Space) -> Columns:
    kinds = np.array([_CURVED.get(each.sign, _FLAT[each.norm]) for each in space], np.int64)
    widths = _widths(space).astype(np.int64)
    starts = np.array([*accumulate(widths + 2 * (kinds == POLAR), initial=0)][:-1], np.int64)
    return Columns(kinds, starts, starts + widths)


def _width(columns: Columns) -> int:
    return int(columns.stops[-1] + 2 * (columns.kinds[-1] == POLAR))


def _set_radii(points: Singles, column: int, radii: Floats) -> None:
    points[:, column], points[:, column + 1] = radii, np.exp(-2 * radii)


def _to_model(points: Singles, columns: Columns, law: Law, space: Space) -> LinkFit:
    parts = []
    for kind, first, last, scale in zip(*columns, law.scales, strict=True):
        vectors = points[:, first:last].astype(np.float64)
        if kind == POLAR:
            radii = points[:, last : last + 1].astype(np.float64)
            parts += [np.cosh(radii), np.sinh(radii) * directions(vectors)]
        else:
            parts.append(directions(vectors) if kind == ROUND else vectors * scale)
    curvatures = (
        factor.sign / scale**2 for factor, scale in zip(space, law.scales.tolist(), strict=True)
    )
    return LinkFit(np.hstack(parts), shape_of(space, curvatures), law.intercept)
