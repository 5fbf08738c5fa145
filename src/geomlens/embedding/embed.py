"""`embed`: coordinates whose distances match the data's."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from geomlens.core.arrays import Floats, Indices
from geomlens.core.data import Distances, attributes_of
from geomlens.core.errors import InputError, check_choice, warned, whole_number
from geomlens.core.wording import figure
from geomlens.distances.check import checked_view
from geomlens.distances.neighbors import resolve_points
from geomlens.distances.quality import Quality, measure_quality
from geomlens.distances.view import DistanceView
from geomlens.embedding.embed_tree import embed_via_tree, route_options
from geomlens.embedding.footprint import refuse_large_embedding
from geomlens.embedding.keep_neighbors import (
    SETTLING_RATE,
    neighbor_graph,
    rank_neighbors,
    ranking_nudge,
)
from geomlens.embedding.pivots import LANDMARKS, extend
from geomlens.embedding.result import PRESERVED, Embedding, given_kind
from geomlens.embedding.weights import read_weights, refuse_large_weights, without_ignored
from geomlens.fitting.anneal import TINY, Cooling, anneal
from geomlens.fitting.choice import choose_layout
from geomlens.fitting.descent import Table
from geomlens.fitting.landmarks import Landmarks, draw_landmarks
from geomlens.fitting.search import LEAST_CURVATURE, polish
from geomlens.io import Source, load
from geomlens.runtime.run import DaskClient, Run
from geomlens.spaces.layouts import (
    Layout,
    centered,
    layout_distances,
    model_rows,
    rescaled,
    to_model,
)
from geomlens.spaces.spaces import Request, read_request

_MOST_POLISHED = 500
_SETTLING_UPDATES = 5000
# Within 12 radii of the origin, the textbook formula for the hyperboloid keeps six digits.
_MOST_RADII_ACROSS = 24.0


class _Fit(NamedTuple):
    """A layout of every point, whose unit is the length `scale`."""

    layout: Layout
    scale: float
    mean_distance: float
    candidates: pd.DataFrame
    notes: list[str]


def embed(
    data: Source,
    *,
    space: str = "auto",
    dim: int | str | None = None,
    preserve: str = "distances",
    pair_weights: Any = None,
    via: str | None = None,
    epsilon: float | None = None,
    seed: int = 0,
    time_limit: float | None = None,
    threads: int | None = None,
    progress: bool = False,
    client: DaskClient = None,
) -> Embedding:
    """Place the data in a flat, spherical or hyperbolic space, or in a product of such spaces.

    Each curvature is fitted too. A graph's distances are its shortest paths, and a matrix's unknown
    entries are not fitted. No n-by-n matrix is made for a large graph.

    Args:
        data: A path, or anything that `read` takes.
        space: E, S or H with a dimension, such as "H2", or a product such as "H5xS5". "auto" takes
            the space or product that distorts least, and the simpler one on a near tie. "single"
            does the same without products.
        dim: The dimension, where `space` names none. The default is 2, and "auto" takes the least
            beyond which the distortion falls little.
        preserve: "distances" minimizes the mean of ``|embedded - given| / given``. "neighbors"
            keeps each node's neighbors nearest to it. "balanced" does both, at a small cost.
        pair_weights: How much each pair counts, 1 by default and 0 to ignore it: a square matrix, a
            mapping from pairs of names, or a list of pairs with values.
        via: "tree" fits a tree first, and places that in hyperbolic space as `embed_tree` does.
        epsilon: With `via`, as in `embed_tree`.
        seed: The same seed gives the same result on any number of threads.
        time_limit: Seconds after which the best layout so far is returned, with a note.
        threads: The default is every core.
        progress: Whether to show progress on standard error.
        client: A Dask client, or the address of a scheduler, whose workers share the work.
    """
    request = read_request(space, dim)
    whole_number("seed", seed, least=0)
    if via is not None or epsilon is not None:
        fitted = preserve != "distances" or pair_weights is not None
        dim, epsilon = route_options(via, request, epsilon, fitted=fitted)
        with Run(threads=threads, time_limit=time_limit, progress=progress, client=client) as run:
            view = checked_view(load(data), run)
            return embed_via_tree(view, run, dim=dim, epsilon=epsilon, seed=seed)
    check_choice("preserve", preserve, PRESERVED)
    if preserve == "neighbors" and pair_weights is not None:
        raise InputError("pair_weights weigh distances. Preserve 'distances' or 'balanced'.")
    with Run(threads=threads, time_limit=time_limit, progress=progress, client=client) as run:
        given = load(data)
        if pair_weights is not None:
            refuse_large_weights(len(given))
        resolved = resolve_points(given, run)
        view = checked_view(resolved, run)
        weights = None if pair_weights is None else read_weights(pair_weights, resolved, data, view)
        if weights is not None:
            view = without_ignored(view, weights, run)
        embedding = embed_view(
            view, run, space=space, dim=dim, seed=seed, preserve=preserve, weights=weights
        )
    return replace(embedding, _attributes=attributes_of(given))


def embed_view(
    view: DistanceView,
    run: Run,
    *,
    space: str = "auto",
    dim: int | str | None = None,
    seed: int = 0,
    preserve: str = "distances",
    weights: Table | None = None,
) -> Embedding:
    """`embed`, for data that is already read and checked."""
    request = read_request(space, dim)
    # A dimension that is searched for is seldom higher.
    axes = request.dim or 10
    refuse_large_embedding(view, axes, preserve, run, weighted=weights is not None)
    fit_rng, measure_rng = np.random.default_rng(seed).spawn(2)
    with run.share_of_time(0.85):
        fit = _fit(view, request, preserve, weights, fit_rng, run)
    points = centered(to_model(fit.layout), fit.layout.shape)
    coordinates, shape = rescaled(points, fit.layout.shape, fit.scale)

    def fitted_rows(sources: Indices) -> Floats:
        return model_rows(coordinates[sources], coordinates, shape)

    quality = measure_quality(view, fitted_rows, measure_rng, run)
    return Embedding(
        names=view.names,
        left_out=view.left_out,
        notes=(*view.notes, *fit.notes, *quality.notes, *_lost_notes(quality, fit.mean_distance)),
        stopped_by=run.stopped_by,
        space=fit.layout.name,
        coordinates=coordinates,
        curvatures=shape.curvatures,
        distortion=quality.distortion,
        mean_average_precision=quality.mean_average_precision,
        additive_distortion=quality.additive_distortion,
        multiplicative_distortion=quality.multiplicative_distortion,
        worst_pairs=quality.worst_pairs,
        worst_nodes=quality.worst_nodes,
        preserve=preserve,
        candidates=fit.candidates,
        _given=given_kind(view),
        _view=view,
    )


def _fit(
    view: DistanceView,
    request: Request,
    preserve: str,
    weights: Table | None,
    rng: np.random.Generator,
    run: Run,
) -> _Fit:
    whole = len(view) <= _MOST_POLISHED
    with run.share_of_time(1.0 if whole and preserve == "distances" else 0.3):
        landmarks = draw_landmarks(view, _MOST_POLISHED if whole else LANDMARKS, rng, run)
        if weights is not None:
            own = weights[np.ix_(landmarks.nodes, landmarks.nodes)]
            landmarks = replace(landmarks, weights=own, known=landmarks.known & (own > 0))
        lowest = -((_MOST_RADII_ACROSS / _diameter(view, landmarks, run)) ** 2)
        layout, candidates = choose_layout(landmarks, request, lowest, rng, run)
        if whole:
            with run.task(f"Embedding in {layout.name}"):
                layout = polish(landmarks, layout, lowest, run, steps=200)
        hurried = run.expired
    notes, scale = landmarks.typo_notes() + _curvature_notes(layout, lowest), landmarks.scale
    if whole:
        if preserve == "balanced":
            graph = neighbor_graph(view, landmarks.nodes, scale, run)
            nudge = ranking_nudge(graph, layout.shape, rng, run)
            cooling = Cooling(_SETTLING_UPDATES, SETTLING_RATE, (nudge,))
            layout = anneal(layout, landmarks.targets, cooling, rng, run)
        layout = Layout(layout.normal[np.argsort(landmarks.nodes)], layout.shape)
    else:
        if len(candidates) > 1 or any(layout.shape.curvatures):
            notes.append(f"The curvature was fitted on {len(landmarks)} random points.")
        with run.share_of_time(0.3 if preserve == "neighbors" else 1.0):
            layout, sampled, cut_short = extend(
                view, landmarks, layout, preserve, weights, rng, run
            )
        notes += sampled
        hurried |= cut_short
    if preserve == "neighbors":
        graph = neighbor_graph(view, np.arange(len(view), dtype=np.int32), scale, run)
        layout = rank_neighbors(graph, layout, rng, run)
        scale *= _best_scale(landmarks, Layout(layout.normal[landmarks.nodes], layout.shape))
    if hurried or run.expired:
        notes.append(warned("The time limit ended the fit early: a longer run may fit better."))
    return _Fit(layout, scale, landmarks.scale, candidates, notes)


def _best_scale(landmarks: Landmarks, layout: Layout) -> float:
    """The factor on a layout's distances that distorts least, which is a weighted median."""
    fitted = layout_distances(layout)
    counted = landmarks.known & (landmarks.distances > 0) & (fitted > 0)
    ratios = np.sort(fitted[counted] / landmarks.distances[counted])
    sums = np.cumsum(ratios)
    return float(1 / ratios[np.searchsorted(sums, sums[-1] / 2)]) if len(ratios) else 1.0


def _diameter(view: DistanceView, landmarks: Landmarks, run: Run) -> float:
    """About the largest distance, in the landmarks' unit."""
    longest = float(landmarks.distances.max())
    if isinstance(view.data, Distances):
        # The largest entry of a matrix may be a typo.
        return longest
    end = view.rows(landmarks.nodes[:1], run).argmax(axis=1).astype(np.int32)
    return max(longest, float(np.float32(view.rows(end, run).max() / landmarks.scale)))


def _curvature_notes(layout: Layout, lowest: float) -> list[str]:
    notes = []
    for factor, curvature in zip(layout.space, layout.shape.curvatures, strict=True):
        if curvature <= lowest:
            notes.append(
                "The curvature is the strongest that 53-bit coordinates can hold for this data."
            )
        elif 0 < abs(curvature) <= 10 * LEAST_CURVATURE:
            notes.append(f"The best {factor} is nearly flat, so its radius means little.")
    return list(dict.fromkeys(notes))


def _lost_notes(quality: Quality, mean_distance: float) -> list[str]:
    """A warning where a distance was too small beside the others to be kept."""
    worst = quality.worst_pairs
    lost = worst[(worst["distance"] < 10 * TINY * mean_distance) & (worst["relative_error"] > 0.5)]
    return [
        warned(
            f"The shortest distances are lost beside the mean of {figure(mean_distance)}: "
            f"{pair['source']} and {pair['target']} are {figure(pair['distance'])} apart in the "
            f"data, and {figure(pair['embedded'])} here. Merge such points, or embed them apart."
        )
        for pair in lost.head(1).to_dict("records")
    ]
