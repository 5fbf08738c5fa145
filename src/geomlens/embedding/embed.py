"""`embed`: coordinates that keep the data's distances, neighbors, links or hierarchy."""

from dataclasses import replace
from typing import Any, Literal

import numpy as np

from geomlens.core.arrays import Floats
from geomlens.core.data import Distances, Graph, attributes_of
from geomlens.core.errors import InputError, check_choice, warned, whole_number
from geomlens.core.options import option
from geomlens.distances.neighbors import resolve_points
from geomlens.distances.view import DistanceView, refuse_negative
from geomlens.embedding.components import labels_of, place_components
from geomlens.embedding.embed_hierarchy import directed, embed_hierarchy, hierarchy_dimension
from geomlens.embedding.embed_links import embed_links, link_spaces
from geomlens.embedding.embed_tree import embed_via_tree, route_options
from geomlens.embedding.fit_distances import Fit, fit_distances, lost_notes
from geomlens.embedding.footprint import refuse_large_embedding
from geomlens.embedding.measuring import measured, part_of, whole_view
from geomlens.embedding.result import PRESERVED, Embedding, Preserve
from geomlens.embedding.weights import read_weights, refuse_large_weights, without_ignored
from geomlens.fitting.descent import Table
from geomlens.io import Source, Weights, load, load_as_given
from geomlens.outliers.view import trusted_view
from geomlens.paths.all_distances import keeping_distances
from geomlens.paths.graphs import chosen
from geomlens.runtime.run import DaskClient, Run
from geomlens.spaces.layouts import Shape, centered, rescaled, to_model
from geomlens.spaces.spaces import Request, read_request


def embed(
    data: Source,
    *,
    weights: Weights | None = None,
    space: str = "auto",
    dim: int | str | None = None,
    preserve: Preserve = "distances",
    components: Literal["largest", "all"] | None = None,
    parents_first: bool = False,
    pair_weights: Any = None,
    via: Literal["tree"] | None = None,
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
        "distances" minimizes the mean of ``|embedded - given| / given``. "neighbors" keeps each
        node's neighbors nearest to it, and "balanced" does both, at a small cost. "links" gives
        the likeliest coordinates if the chance of an edge falls with distance, and chooses the
        space by hidden edges. "hierarchy" takes rows from child to parent, and puts each node's
        ancestors nearest to it in hyperbolic space, and nearer the origin.
    components
        "largest" leaves out the nodes outside the largest component, and "all" sets the components
        side by side. The default is "all" for links and hierarchies, and else "largest".
    parents_first
        Whether the rows of a hierarchy run from parent to child.
    pair_weights
        How much each pair counts, 1 by default and 0 to ignore it: a square matrix, a mapping from
        pairs of names, or a list of pairs with values.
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
    whole_number("seed", seed, least=0)
    _check_options(preserve, components, parents_first, weighted=pair_weights is not None)
    with Run(threads=threads, time_limit=time_limit, progress=progress, client=client) as run:
        if via is not None or epsilon is not None:
            fitted = preserve != "distances" or pair_weights is not None or components == "all"
            dim, epsilon = route_options(via, request, epsilon, fitted=fitted)
            view = trusted_view(load(data, weights=weights), run)
            return embed_via_tree(view, run, dim=dim, epsilon=epsilon, seed=seed)
        if preserve == "hierarchy":
            dim = hierarchy_dimension(request)
            whole = directed(load_as_given(data, weights="ignore"), parents_first=parents_first)
            graph = _largest(whole) if components == "largest" else whole
            assert isinstance(graph, Graph)
            embedding = embed_hierarchy(graph, dim, seed, run, parents_first=parents_first)
            return _with_left_out(embedding, whole)
        given = load(data, weights=weights, purpose="links" if preserve == "links" else None)
        if pair_weights is not None:
            refuse_large_weights(len(given))
        resolved = resolve_points(given, run)
        if preserve == "links":
            kept = _largest(resolved) if components == "largest" else resolved
            embedding = _with_left_out(embed_links(kept, link_spaces(request), seed, run), resolved)
        elif components == "all" and labels_of(resolved).any():
            if pair_weights is not None:
                raise InputError(
                    f"{option('pair_weights')} apply to one component. Leave them out, or "
                    f"{option('components', 'all')}."
                )
            embedding = _embed_all(resolved, request, preserve, seed, run)
        else:
            view, table = trusted_view(resolved, run), None
            if pair_weights is not None:
                table = read_weights(pair_weights, resolved, data, view)
                view = without_ignored(view, table, run)
            embedding = embed_view(
                view, run, space=space, dim=dim, seed=seed, preserve=preserve, weights=table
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
    """`embed`, for the distances of one component that are already read and checked."""
    fit_rng, measure_rng = np.random.default_rng(seed).spawn(2)
    with keeping_distances(view.paths if preserve != "neighbors" else None, run):
        with run.share_of_time(0.85):
            request = read_request(space, dim)
            fit, points, shape = _fit(view, request, preserve, weights, fit_rng, run)
        return _described(view, fit, points, shape, preserve, measure_rng, run)


def _check_options(
    preserve: str, components: object, parents_first: object, *, weighted: bool
) -> None:
    check_choice("preserve", preserve, PRESERVED)
    if components is not None:
        check_choice("components", components, ("largest", "all"))
    if parents_first not in (False, True):
        raise InputError(f"{option('parents_first')} must be True or False, not {parents_first!r}.")
    if parents_first and preserve != "hierarchy":
        raise InputError(f"{option('parents_first')} goes with {option('preserve', 'hierarchy')}.")
    if weighted and preserve not in ("distances", "balanced"):
        raise InputError(
            f"{option('pair_weights')} weigh distances. Preserve 'distances' or 'balanced'."
        )


def _fit(
    view: DistanceView,
    request: Request,
    preserve: str,
    weights: Table | None,
    rng: np.random.Generator,
    run: Run,
) -> tuple[Fit, Floats, Shape]:
    """The fit, with its model coordinates and their shape in the input's unit."""
    # A dimension that is searched for is seldom higher.
    refuse_large_embedding(view, request.dim or 10, preserve, run, weighted=weights is not None)
    fit = fit_distances(view, request, preserve, weights, rng, run)
    points = centered(to_model(fit.layout), fit.layout.shape)
    return fit, *rescaled(points, fit.layout.shape, fit.scale)


def _described(
    view: DistanceView,
    fit: Fit,
    points: Floats,
    shape: Shape,
    preserve: str,
    rng: np.random.Generator,
    run: Run,
) -> Embedding:
    embedding = measured(
        view,
        points,
        shape,
        rng,
        run,
        fit.notes,
        lambda quality: (*quality.notes, *lost_notes(quality, fit.mean_distance)),
    )
    return replace(embedding, preserve=preserve, candidates=fit.candidates)


def _embed_all(
    data: Graph | Distances, request: Request, preserve: str, seed: int, run: Run
) -> Embedding:
    refuse_negative(data)
    fit_rng, measure_rng, others_rng = np.random.default_rng(seed).spawn(3)
    labels = labels_of(data)
    largest = trusted_view(part_of(data, main := labels == 0), run)
    if isinstance(data, Distances) and isinstance(largest.data, Distances):
        # Entries that the view has set aside stay out of the figures too.
        data = replace(data, matrix=data.matrix.copy())
        data.matrix[np.ix_(main, main)] = largest.data.matrix
    with run.share_of_time(0.85):
        with run.share_of_time(0.8 * float(main.mean())):
            fit, points, shape = _fit(largest, request, preserve, None, fit_rng, run)
        alone = shape
        points, shape, notes = place_components(
            data, labels, largest, points, shape, preserve, others_rng, run
        )
    view = replace(whole_view(data), notes=largest.notes)
    # What was said of the largest component's curvature holds only while that stays.
    kept = [note for note in fit.notes if shape == alone or "curvature" not in note]
    fit = fit._replace(notes=[*kept, *notes])
    return _described(view, fit, points, shape, preserve, measure_rng, run)


def _largest(data: Graph | Distances) -> Graph | Distances:
    return part_of(data, labels_of(data) == 0)


def _with_left_out(embedding: Embedding, whole: Graph | Distances) -> Embedding:
    if len(embedding.names) == len(whole):
        return embedding
    left_out = chosen(whole.names, labels_of(whole) > 0)
    note = warned(f"Only the largest component is used, with {len(left_out):,} nodes left out.")
    return replace(embedding, left_out=left_out, notes=(*embedding.notes, note))
