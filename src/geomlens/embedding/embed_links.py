"""`embed` with ``preserve="links"``."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from geomlens.core.arrays import Flags
from geomlens.core.data import Distances, Graph
from geomlens.core.errors import InputError
from geomlens.core.options import call
from geomlens.distances.neighbors import as_graph
from geomlens.embedding.likelihood.ascent import MOST_BETA
from geomlens.embedding.likelihood.fit import LinkFit, fit_links, likelihood_bytes, start_columns
from geomlens.embedding.likelihood.held_out import (
    Ranking,
    best_first,
    fit_folds,
    fold_count,
    make_folds,
    rank_fits,
    trial_bytes,
)
from geomlens.embedding.likelihood.start import start_vectors
from geomlens.embedding.measuring import (
    cut_short_notes,
    in_best_unit,
    measured,
    measuring_bytes,
    whole_view,
)
from geomlens.embedding.result import Embedding, link_slope
from geomlens.io.links import Network, network_of
from geomlens.runtime.limits import refuse_unfit_on_threads
from geomlens.runtime.run import Run
from geomlens.spaces.spaces import HYPERBOLIC, Factor, Request, Space, space_name

# Few dimensions show the curvature and suit a graph that has one. Many suit most real networks.
_COMPARED_DIMENSIONS = 16, 2


def link_spaces(request: Request) -> list[Space]:
    """The spaces to compare, the most promising first in case time runs out."""
    dims = [request.dim] if request.dim else _COMPARED_DIMENSIONS
    spaces = [space for dim in dims for space in request.spaces(dim)]
    if not (spaces := [space for space in spaces if Factor(HYPERBOLIC, 1) not in space]):
        raise InputError("H1 is a line, with no room for a radius and a direction. Give E1 or H2.")
    return sorted(spaces, key=lambda space: space[0].sign != HYPERBOLIC)


def embed_links(
    data: Graph | Distances, directed: bool | None, spaces: list[Space], seed: int, run: Run
) -> Embedding:
    given = as_graph(data, run)
    trial_rng, fit_rng, measure_rng = np.random.default_rng(seed).spawn(3)
    if not len(given.sources):
        raise InputError("The graph has no edges, so nothing says where its nodes belong.")
    network = network_of(given, directed)
    graph, count = network.graph, fold_count(network.graph)
    notes = [] if given.lengths is None else ["Links are there or not, so lengths were not used."]
    if network.directed:
        notes.append(
            "The links are directed, so each node has a place as a source and as a target."
        )
    if isinstance(data, Distances):
        notes.append("Each point was linked to its nearest 5%, and at least 3.")

    def size(threads: int) -> float:
        fit = (
            trial_bytes(graph, spaces, count, threads)
            if spaces[1:]
            else likelihood_bytes(graph, spaces[0])
        )
        return fit + measuring_bytes(graph, run)

    refuse_unfit_on_threads(size, run.threads, f"Embedding the links of {graph}")
    candidates = pd.DataFrame({"space": pd.Series(dtype=str), "auc": pd.Series(dtype=float)})
    with run.share_of_time(0.85):
        with run.share_of_time(0.6):
            rankings = _rankings(network, spaces, count, trial_rng, run) if spaces[1:] else []
            reason = "Time ran out" if run.stopped_by else "No edge could be hidden and scored"
        if order := best_first(rankings):
            names = [space_name(spaces[at]) for at in order]
            aucs = [rankings[at].auc for at in order]
            candidates = pd.DataFrame({"space": names, "auc": aucs})
        elif spaces[1:]:
            notes.append(f"{reason}, so the spaces were not compared.")
        space = spaces[order[0] if order else 0]
        with run.task(f"Embedding in {space_name(space)}") as update:
            with run.share_of_time(0.4):
                start = start_vectors(graph, start_columns([space]), fit_rng, run)
            fit = fit_links(graph, space, start, fit_rng, run, update, right=network.right)
        notes += cut_short_notes(run)
    embedding = embedding_of_links(graph, network.right, fit, measure_rng, run, notes)
    return replace(embedding, candidates=candidates)


def _rankings(
    network: Network, spaces: list[Space], count: int, rng: np.random.Generator, run: Run
) -> list[Ranking]:
    """How well each of the first spaces, as many as there is time for, ranks hidden edges."""
    if run.overdue or not (folds := make_folds(network, spaces, count, rng, run)):
        return []
    return [rank_fits(folds, own) for own in fit_folds(folds, spaces, rng, run, timely=True)]


def embedding_of_links(
    graph: Graph,
    right: Flags | None,
    fit: LinkFit,
    rng: np.random.Generator,
    run: Run,
    notes: Sequence[str] = (),
) -> Embedding:
    """The fit in the unit that best matches hop counts, with its law in that unit."""
    view = whole_view(replace(graph, lengths=None))
    points, shape, factor = in_best_unit(view, fit.points, fit.shape, rng, run)
    temperature, notes = factor * link_slope(shape, 1.0), list(notes)
    notes.append(
        "The temperature and the precision are those of the edges that were fitted, and with many "
        f"dimensions even noise looks cold. {call('predict_links', 'links')} tests on hidden edges."
    )
    if shape.space == (Factor(HYPERBOLIC, shape.dims[0]),) and temperature < 1.05 / MOST_BETA:
        notes.append(
            f"The temperature is at its lower limit of 1/{MOST_BETA:g}, so it is no estimate."
        )
    return replace(
        measured(view, points, shape, rng, run, notes),
        preserve="links",
        _right=right,
        temperature=temperature,
        connection_radius=fit.intercept * factor,
    )
