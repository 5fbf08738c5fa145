"""`embed`: coordinates that keep the data's distances, neighbors, links or hierarchy."""

from dataclasses import replace
from typing import Any, Literal

import numpy as np

from geomlens.core.data import Data, Graph, Points
from geomlens.core.errors import InputError, check_choice
from geomlens.core.options import option
from geomlens.core.seeds import Seed, whole_seed
from geomlens.distances.components import Components, labels_of, taken
from geomlens.distances.neighbors import resolve_points
from geomlens.distances.view import DistanceView, refuse_negative
from geomlens.embedding.components import fit_components
from geomlens.embedding.embed_hierarchy import embed_hierarchy, hierarchy_dimension, with_directions
from geomlens.embedding.embed_links import embed_links, link_spaces
from geomlens.embedding.embed_tree import embed_via_tree, route_options
from geomlens.embedding.fit_distances import Goal, Placement, fit_connected
from geomlens.embedding.footprint import refuse_large_embedding
from geomlens.embedding.keep_order import measure_order
from geomlens.embedding.measuring import cut_short_notes, lost_notes, measured, whole_view
from geomlens.embedding.result import PRESERVED, Embedding, Preserve, with_input
from geomlens.embedding.weights import weighted
from geomlens.io import Source, Weights, load, load_as_given
from geomlens.outliers.view import trusted_view
from geomlens.paths.all_distances import keeping_distances
from geomlens.runtime.run import DaskClient, Run
from geomlens.spaces.spaces import read_request


def embed(
    data: Source,
    *,
    weights: Weights | None = None,
    space: str = "auto",
    dim: int | str | None = None,
    preserve: Preserve = "distances",
    components: Components = "all",
    parents_first: bool | None = None,
    directed: bool | None = None,
    pair_weights: Any = None,
    via: Literal["tree"] | None = None,
    epsilon: float | None = None,
    seed: Seed = 0,
    time_limit: float | None = None,
    threads: int | None = None,
    progress: bool = False,
    client: DaskClient = None,
) -> Embedding:
    """Place the data in a flat, spherical or hyperbolic space, or in a product of such spaces.

    Each curvature is fitted too. A graph's distances are its shortest paths, and a matrix's unknown
    entries are not fitted. No n-by-n matrix is made for a large graph.

    Parameters
    ----------
    data
        A path, or anything that `read` takes.
    weights
        What edge values are, as for `read`: "length", "similarity", "complement" or "ignore".
    space
        E, S or H with a dimension, such as "H2", the normed M (Manhattan) or C (Chebyshev), or a
        product such as "H5xS5". "auto" takes the space or product of E, S and H that distorts
        least, and the simpler one on a near tie. "single" does the same without products, and
        "any" tries M and C too.
    dim
        The dimension, where `space` names none. The default is 2, and "auto" takes the least
        beyond which the distortion falls little.
    preserve
        "distances" minimizes the mean of ``|embedded - given| / given``. "order" keeps only the
        distances' order, by Kruskal's stress (non-metric scaling). "neighbors" keeps each node's
        neighbors nearest to it, and "balanced" does that at a small cost in distances. "links"
        gives the likeliest coordinates if the chance of an edge falls with distance, and chooses
        the space by hidden edges. "hierarchy" takes rows from child to parent, and puts each node's
        ancestors nearest to it in hyperbolic space, and nearer the origin.
    components
        "all" gives every node coordinates, and the distance between two components is infinite.
        "largest" leaves out the nodes outside the largest component.
    parents_first
        Whether the rows of a hierarchy run from parent to child. By default the column titles say,
        or else the direction in which each node has one parent.
    directed
        For links, as in `predict_links`. A node v of a directed graph gets two points, named
        "source:v" and "target:v".
    pair_weights
        How much each pair counts, 1 by default and 0 to ignore it: a square matrix, a mapping from
        pairs of names, or a list of pairs with values. For up to 5,000 points.
    via
        "tree" fits a tree first, and places that in hyperbolic space as `embed_tree` does.
    epsilon
        With `via`, as in `embed_tree`.
    seed
        The same seed gives the same result on any number of threads.
    time_limit
        Seconds after which the best layout so far is returned, with a note.
    threads
        The default is every core.
    progress
        Whether to show progress on standard error.
    client
        A Dask client, or the address of a scheduler, whose workers share the fit of distances.

    Returns
    -------
    Embedding
        The coordinates, and how well they keep the data.

    References
    ----------
    Gu et al., "Learning mixed-curvature representations in product spaces", 2019.
    Krioukov et al., "Hyperbolic geometry of complex networks", 2010.
    Nickel and Kiela, "Poincaré embeddings for learning hierarchical representations", 2017.
    """
    request = read_request(space, dim)
    seed = whole_seed(seed)
    _check_options(preserve, parents_first, directed, weighted=pair_weights is not None)
    with Run(threads=threads, time_limit=time_limit, progress=progress, client=client) as run:
        if by_tree := via is not None or epsilon is not None:
            fitted = preserve != "distances" or pair_weights is not None
            dim, epsilon = route_options(via, request, epsilon, fitted=fitted)
        given: Data
        if preserve == "hierarchy":
            listed = load_as_given(data, weights=weights, purpose="links")
            given, parents_first = with_directions(listed, parents_first)
        else:
            given = load(data, weights=weights, purpose="links" if preserve == "links" else None)
        kept, left_out = taken(given, components, by="a tree" if by_tree else None)
        if isinstance(dim, int) and epsilon is not None:
            view = trusted_view(kept, run)
            embedding = embed_via_tree(view, run, dim=dim, epsilon=epsilon, seed=seed)
        elif preserve == "hierarchy":
            assert isinstance(kept, Graph)
            embedding = embed_hierarchy(
                kept, parents_first, hierarchy_dimension(request), seed, run
            )
        elif preserve == "links":
            embedding = embed_links(
                resolve_points(kept, run), directed, link_spaces(request), seed, run
            )
        else:
            table = None
            if pair_weights is not None:
                kept, table = weighted(kept, pair_weights, given, data)
            embedding = embed_data(kept, Goal(request, preserve, table), seed, run)
    return with_input(replace(embedding, left_out=left_out), given)


def embed_data(data: Data, goal: Goal, seed: int, run: Run) -> Embedding:
    """`embed`, for data that is already read."""
    labels = labels_of(data)
    if isinstance(data, Points) or not labels.any():
        return embed_view(goal.view_of(data, run), goal, seed, run)
    refuse_negative(data)
    _refuse_large(whole_view(data), goal, run)
    fit_rng, measure_rng = np.random.default_rng(seed).spawn(2)
    with run.share_of_time(0.85):
        view, placement = fit_components(data, labels, goal, fit_rng, run)
        placement.notes.extend(cut_short_notes(run))
    return _described(view, placement, goal, measure_rng, run)


def embed_view(view: DistanceView, goal: Goal, seed: int, run: Run) -> Embedding:
    """`embed`, for the distances of one component that are already read and checked."""
    _refuse_large(view, goal, run)
    fit_rng, measure_rng = np.random.default_rng(seed).spawn(2)
    with keeping_distances(view.paths if goal.preserve != "neighbors" else None, run):
        with run.share_of_time(0.85):
            placement = fit_connected(view, goal, fit_rng, run)
            placement.notes.extend(cut_short_notes(run))
        return _described(view, placement, goal, measure_rng, run)


def _check_options(
    preserve: str, parents_first: object, directed: object, *, weighted: bool
) -> None:
    check_choice("preserve", preserve, PRESERVED)
    if parents_first not in (None, False, True):
        raise InputError(f"{option('parents_first')} must be True or False, not {parents_first!r}.")
    if parents_first and preserve != "hierarchy":
        raise InputError(f"{option('parents_first')} goes with {option('preserve', 'hierarchy')}.")
    if directed is not None and preserve != "links":
        raise InputError(f"{option('directed')} goes with {option('preserve', 'links')}.")
    if weighted and preserve not in ("distances", "balanced"):
        raise InputError(
            f"{option('pair_weights')} weigh distances. Preserve 'distances' or 'balanced'."
        )


def _refuse_large(view: DistanceView, goal: Goal, run: Run) -> None:
    # A dimension that is searched for is seldom higher.
    dim = goal.request.dim or 10
    refuse_large_embedding(view, dim, goal.preserve, run, weighted=goal.weights is not None)


def _described(
    view: DistanceView, placement: Placement, goal: Goal, rng: np.random.Generator, run: Run
) -> Embedding:
    points, shape, mean_distance, candidates, notes = placement
    embedding = measured(view, points, shape, rng, run, notes)
    if goal.preserve == "order":
        figures, notes = measure_order(view, points, shape, rng, run)
        embedding = replace(embedding, **figures)
    else:
        notes = lost_notes(embedding, mean_distance)
    notes = [*embedding.notes, *notes]
    return replace(
        embedding,
        preserve=goal.preserve,
        candidates=candidates,
        notes=tuple(notes),
        stopped_by=run.stopped_by,
    )
