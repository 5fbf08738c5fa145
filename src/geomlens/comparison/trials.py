"""Quick fits in each space, and their scores on pairs or labels that they never saw."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, diags_array
from scipy.sparse.linalg import eigsh

from geomlens.comparison.labels import LEAST_POINTS, Labels
from geomlens.core.arrays import Floats
from geomlens.core.data import Graph, adjacency
from geomlens.core.names import places_of
from geomlens.diagnosis.best_fits import PAIRS_PER_COORDINATE
from geomlens.diagnosis.dimensions import lowest_curvature
from geomlens.diagnosis.held_out import Split, fold_count, splits_of
from geomlens.distances.neighbors import as_graph
from geomlens.distances.view import DistanceView
from geomlens.embedding.likelihood.fit import LinkFit, fit_links, start_columns
from geomlens.embedding.likelihood.start import start_vectors
from geomlens.embedding.pivots import LANDMARKS
from geomlens.fitting.anneal import Cooling, anneal, targets_of
from geomlens.fitting.landmarks import draw_landmarks
from geomlens.fitting.search import best_layouts
from geomlens.fitting.star import star_reach
from geomlens.runtime.run import Run, row_blocks
from geomlens.spaces.layouts import Layout, Shape, model_rows, to_model
from geomlens.spaces.spaces import HYPERBOLIC, SIGNS, Factor, Space, space_name

SPECTRAL = "spectral"
_PLACING_UPDATES = 3000
_MOST_DENSE = 500
_EIGENVALUE_TOLERANCE = 1e-4


class Trial(NamedTuple):
    """One row of the table. Its score is the mean of `by_node`. A fit to links is kept whole."""

    space: str
    dimension: int
    preserve: str | None
    by_node: Floats
    fit: LinkFit | None = None


def distortion_trials(
    view: DistanceView, dims: Sequence[int], rng: np.random.Generator, run: Run
) -> tuple[Floats, Iterator[Trial]]:
    """Each sampled node's mean relative error on its hidden pairs: of a guess, and of each fit."""
    # One pool for all rows, so that they are scored on the same pairs.
    pool = draw_landmarks(view, LANDMARKS, rng, run, least=LEAST_POINTS)
    pool = pool.rigid(PAIRS_PER_COORDINATE * dims[0])
    splits = splits_of(pool, fold_count(pool), rng)
    truth = np.concatenate([split.truth for split in splits])
    ends = np.hstack([(split.first, split.second) for split in splits])[:, truth > 0].ravel()
    counts = np.bincount(ends)

    def by_node(predicted: list[Floats]) -> Floats:
        errors = np.abs(np.concatenate(predicted)[truth > 0] / truth[truth > 0] - 1)
        return np.asarray(np.bincount(ends, np.tile(errors, 2))[counts > 0] / counts[counts > 0])

    def trial(space: Space) -> Trial:
        predicted = [
            split.predicted(best_layouts(split.shown, [space], lowest_curvature(pool), rng, run)[0])
            for split in splits
        ]
        return Trial(space_name(space), space[0].dim, "distances", by_node(predicted))

    trials = (trial((Factor(sign, dim),)) for dim in dims for sign in SIGNS)
    return by_node([_guesses(split) for split in splits]), trials


def _guesses(split: Split) -> Floats:
    """The star model's, in which a point has no place, at the scale of least relative error."""
    shown = split.shown
    reach, counted = star_reach(shown.distances, shown.known), shown.known & (shown.distances > 0)
    ratios = ((reach[:, None] + reach)[counted] / shown.distances[counted]).clip(1e-9)
    return np.asarray(split.star / np.quantile(ratios, 0.5, method="inverted_cdf", weights=ratios))


def label_trials(
    view: DistanceView,
    graph: Graph,
    labels: Labels,
    dims: Sequence[int],
    rng: np.random.Generator,
    run: Run,
) -> Iterator[Trial]:
    """Whether each labelled node's neighbors tell its class. `graph` has all components."""
    pool = draw_landmarks(view, LANDMARKS, rng, run)
    parts = row_blocks(len(pool), len(view))
    rows = np.vstack([view.rows(pool.nodes[part], run)[:, labels.nodes] for part in parts])
    targets = targets_of(np.hstack([pool.distances, rows / pool.scale]).astype(np.float32), None)
    in_graph = places_of([view.names[node] for node in labels.nodes], graph.names)
    spectral = _spectral_coordinates(as_graph(view.data, run), dims[-1], rng)[labels.nodes]

    def hits(points: Floats, shape: Shape) -> Floats:
        return labels.hits(partial(_rows, np.ascontiguousarray(points), shape))

    for dim in dims:
        spaces: list[Space] = [(Factor(sign, dim),) for sign in SIGNS]
        start = start_vectors(graph, start_columns(spaces), rng, run)
        for space in spaces:
            (layout,) = best_layouts(pool, [space], lowest_curvature(pool), rng, run)
            beside = rng.normal(layout.normal[rows.argmin(axis=0)], 0.003)
            layout = Layout(np.vstack([layout.normal, beside]), layout.shape)
            layout = anneal(layout, targets, Cooling(_PLACING_UPDATES), rng, run, anchored=True)
            placed = to_model(layout)[len(pool) :]
            yield Trial(space_name(space), dim, "distances", hits(placed, layout.shape))
            # A hyperbolic line has no room for a radius and a direction.
            if space != (Factor(HYPERBOLIC, 1),):
                fit = fit_links(graph, space, start, rng, run)
                by_node = hits(fit.points[in_graph], fit.shape)
                yield Trial(space_name(space), dim, "links", by_node, fit)
        yield Trial(SPECTRAL, dim, None, hits(spectral[:, :dim], Shape((dim,), (0.0,))))


def _rows(points: Floats, shape: Shape, block: slice) -> Floats:
    return model_rows(points[block], points, shape)


def _spectral_coordinates(graph: Graph, dim: int, rng: np.random.Generator) -> Floats:
    """Laplacian eigenmaps: the leading eigenvectors of the random walk, after the constant one."""
    links, size = adjacency(graph), len(graph)
    scaling = diags_array(np.diff(links.starts) ** -0.5)
    edges = csr_array((np.ones(len(links.neighbors)), links.neighbors, links.starts), (size, size))
    normalized = scaling @ edges @ scaling
    if size <= max(_MOST_DENSE, 2 * dim):
        vectors = np.linalg.eigh(normalized.toarray())[1]
    else:
        start = rng.normal(size=size)
        vectors = eigsh(normalized, dim + 1, which="LA", v0=start, tol=_EIGENVALUE_TOLERANCE)[1]
    return np.asarray(scaling @ vectors[:, ::-1][:, 1 : dim + 1])
