"""Fitting data of any number of components: each one alone, in the space that suits the large."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from geomlens.core.arrays import Floats, Indices, Offsets
from geomlens.core.data import Distances, Graph, entries_of
from geomlens.core.errors import InputError
from geomlens.distances.components import part_of, parts_of
from geomlens.distances.view import DistanceView, view_distances
from geomlens.embedding.fit_distances import Goal, Placement, fit_connected, fit_in_shape
from geomlens.embedding.measuring import whole_view
from geomlens.embedding.packing import each_centered, set_apart
from geomlens.embedding.placement import fit_large, shared_view
from geomlens.paths.graphs import graph_of_pairs
from geomlens.runtime.limits import refuse_unfit
from geomlens.runtime.run import Run
from geomlens.spaces.layouts import Layout, to_model

# A component with a fifth of the largest one's nodes has 4% of its pairs.
_LARGE_SHARE = 0.2
_MOST_LARGE = 10
# Small components share about so many fits, since each fit has a fixed cost.
_SHARED_FITS = 100
_MOST_SHARING = 12
_MOST_SMALL_NODES = 16


def fit_components(
    data: Graph | Distances, labels: Indices, goal: Goal, rng: np.random.Generator, run: Run
) -> tuple[DistanceView, Placement]:
    """The distances that were fitted, and the place of every point."""
    refuse_unfit(3 * entries_of(data).nbytes, f"Parting {data} into components")
    longest = _longest_entries(data, labels)
    if not longest.any():
        raise InputError("The data has no two points with a positive distance between them.")
    # At this distance, no stranger passes for a neighbor.
    gap = longest.max() * (2 if isinstance(data, Graph) else 1.1)
    fits, large, alone = _plan(labels, longest)
    members = np.split(np.argsort(fits, kind="stable"), np.bincount(fits).cumsum()[:-1])
    parts = parts_of(data, fits)
    views = [goal.view_of(next(parts), run) for _ in range(alone)]
    nodes, spread = np.concatenate(members[:large]), longest[labels] > 0
    with run.share_of_time(0.9 * len(nodes) / spread.sum()):
        if large == 1:
            main = fit_connected(views[0], goal.among(nodes), rng, run)
        elif goal.preserve == "neighbors":
            # A map chooses its own scale, and keeps strangers apart by itself.
            nodes = np.sort(nodes)
            linked = _linked(part_of(data, fits < large), labels[nodes])
            main = fit_connected(view_distances(linked, run), goal, rng, run)
            labels = pd.factorize(np.where(fits < large, -1, labels))[0].astype(np.int32)
        else:
            main = fit_large(views[:large], goal.among(nodes), gap, rng, run)
    shape = main.shape
    points = to_model(Layout(np.zeros((len(data), sum(shape.dims))), shape))
    points[nodes] = main.points
    with run.task("Embedding the smaller components") as update:
        for at in range(large, int(fits[spread].max()) + 1):
            if run.overdue:
                break
            view = views[at] if at < alone else shared_view(_all_distances(next(parts), run))
            own = goal if at < alone else goal._replace(preserve="distances")
            fitted = fit_in_shape(view, shape, own.among(members[at]), rng, run)
            points[members[at]] = each_centered(fitted, shape, labels[members[at]])
            update((at + 1) / len(members))
    notes = [*main.notes, set_apart(points, shape, labels, gap)]
    return _trusted_whole(data, members[:alone], views, run), main._replace(
        points=points, notes=notes
    )


def _all_distances(data: Graph | Distances, run: Run) -> Floats:
    return whole_view(data).known_rows(np.arange(len(data), dtype=np.int32), run)


def _longest_entries(data: Graph | Distances, labels: Indices) -> Floats:
    """Each component's longest edge, or its largest known entry."""
    longest = np.zeros(labels.max() + 1)
    if isinstance(data, Graph):
        np.maximum.at(longest, labels[data.sources], 1.0 if data.lengths is None else data.lengths)
    else:
        np.maximum.at(longest, labels, np.nanmax(data.matrix, axis=1))
    return longest


def _plan(labels: Indices, longest: Floats) -> tuple[Indices, int, int]:
    """Each point's fit, the count of large components, and of all that are fitted alone.

    Small ones of like size and scale share a fit. The last holds those that lie in one place.
    """
    sizes = np.where(longest > 0, np.bincount(labels), 0)
    large = min(int((sizes >= _LARGE_SHARE * sizes.max()).sum()), _MOST_LARGE)
    alone = max(large, int((sizes > _MOST_SMALL_NODES).sum()))
    sharing = min((int(np.count_nonzero(sizes)) - alone) // _SHARED_FITS + 1, _MOST_SHARING)
    ranks = np.argsort(np.lexsort((-longest, -sizes)))
    fits = np.where(ranks < alone, ranks, alone + (ranks - alone) // sharing)
    fits[sizes == 0] = fits[sizes > 0].max() + 1
    return fits[labels].astype(np.int32), large, alone


def _linked(data: Graph | Distances, labels: Indices) -> Graph | Distances:
    """The data with one long link from the first component to each other."""
    first, *others = np.unique(labels, return_index=True)[1].tolist()
    length = np.nanmax(entries_of(data), initial=0.0)
    if isinstance(data, Distances):
        matrix = data.matrix.copy()
        matrix[first, others] = matrix[others, first] = length
        return Distances(names=data.names, matrix=matrix)
    ends = np.append(data.sources, [first] * len(others)), np.append(data.targets, others)
    lengths = None if data.lengths is None else np.append(data.lengths, [length] * len(others))
    return graph_of_pairs(data.names, *ends, lengths)


def _trusted_whole(
    data: Graph | Distances, members: list[Offsets], views: list[DistanceView], run: Run
) -> DistanceView:
    """All the data, less what the views of these members have set aside."""
    whole: Graph | Distances
    if isinstance(data, Distances):
        whole = Distances(names=data.names, matrix=data.matrix.copy())
        for nodes, view in zip(members, views, strict=True):
            whole.matrix[np.ix_(nodes, nodes)] = view.measured_rows(
                np.arange(len(nodes), dtype=np.int32), run
            )
    elif data.lengths is None:
        whole = data
    else:
        others = ~np.isin(data.sources, np.concatenate(members))
        edges: list[Any] = [(data.sources[others], data.targets[others], data.lengths[others])]
        for nodes, view in zip(members, views, strict=True):
            assert isinstance(view.data, Graph)
            edges.append(
                (nodes[view.data.sources], nodes[view.data.targets], entries_of(view.data))
            )
        first, second, lengths = map(np.concatenate, zip(*edges, strict=True))
        whole = graph_of_pairs(data.names, first, second, lengths)
    return replace(
        whole_view(whole),
        straight=views[0].straight,
        notes=tuple(dict.fromkeys(note for view in views for note in view.notes)),
        suspect_points=tuple(name for view in views for name in view.suspect_points),
    )
