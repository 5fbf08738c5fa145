"""`embed`: coordinates whose distances match the data's."""

from dataclasses import replace
from typing import Any

import numpy as np

from geomlens.core.arrays import Floats, Indices
from geomlens.core.data import attributes_of
from geomlens.core.errors import InputError, check_choice, whole_number
from geomlens.distances.neighbors import resolve_points
from geomlens.distances.quality import measure_quality
from geomlens.distances.view import DistanceView
from geomlens.embedding.embed_tree import embed_via_tree, route_options
from geomlens.embedding.fit_distances import fit_distances, lost_notes
from geomlens.embedding.footprint import refuse_large_embedding
from geomlens.embedding.result import PRESERVED, Embedding, given_kind
from geomlens.embedding.weights import read_weights, refuse_large_weights, without_ignored
from geomlens.fitting.descent import Table
from geomlens.fitting.typos import trusted_view
from geomlens.io import Source, load
from geomlens.runtime.run import DaskClient, Run
from geomlens.spaces.layouts import (
    centered,
    model_rows,
    rescaled,
    to_model,
)
from geomlens.spaces.spaces import read_request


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
            view = trusted_view(load(data), run)
            return embed_via_tree(view, run, dim=dim, epsilon=epsilon, seed=seed)
    check_choice("preserve", preserve, PRESERVED)
    if preserve == "neighbors" and pair_weights is not None:
        raise InputError("pair_weights weigh distances. Preserve 'distances' or 'balanced'.")
    with Run(threads=threads, time_limit=time_limit, progress=progress, client=client) as run:
        given = load(data)
        if pair_weights is not None:
            refuse_large_weights(len(given))
        resolved = resolve_points(given, run)
        view = trusted_view(resolved, run)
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
        fit = fit_distances(view, request, preserve, weights, fit_rng, run)
    points = centered(to_model(fit.layout), fit.layout.shape)
    coordinates, shape = rescaled(points, fit.layout.shape, fit.scale)

    def fitted_rows(sources: Indices) -> Floats:
        return model_rows(coordinates[sources], coordinates, shape)

    quality = measure_quality(view, fitted_rows, measure_rng, run)
    return Embedding(
        names=view.names,
        left_out=view.left_out,
        notes=(*view.notes, *fit.notes, *quality.notes, *lost_notes(quality, fit.mean_distance)),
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
