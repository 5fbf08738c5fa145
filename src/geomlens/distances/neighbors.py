"""Nearest-neighbor graphs of points and of distance matrices."""

import math
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from geomlens.core.arrays import Flags, Floats, Indices, Offsets
from geomlens.core.data import Data, Distances, Graph, Names, Points, entries_of, mirror_upper
from geomlens.core.errors import InputError, warned
from geomlens.core.options import reading_option
from geomlens.core.stops import STOP_WORDS
from geomlens.core.wording import counted
from geomlens.distances.metrics import Measure, is_euclidean
from geomlens.distances.search.cells import NearPoints
from geomlens.distances.search.connecting import connected
from geomlens.distances.search.searches import search_for, uses_tree
from geomlens.paths.graphs import component_labels, graph_of_pairs
from geomlens.runtime.limits import refuse_large_matrix, refuse_unfit_on_threads
from geomlens.runtime.run import Run, blocks, row_blocks
from geomlens.runtime.work_budget import BLOCK_WORK

# Each task copies the later points, which must be cheap beside measuring them.
_ROWS_PER_TASK = 32
# All pairs may take this share of the time. A job's passes over their matrix take about so many
# seconds for each entry, and cannot be stopped.
_MATRIX_SHARE, _SECONDS_PER_ENTRY = 0.4, 2e-8
_USUAL_NEIGHBORS = 15
# Groups that together hold less than this share of the points are strays.
_STRAYS = 0.02
# A gap of under this share of the mean distance may be one of sampling, as curves often have.
_CHANCE_GAP = 0.1
_SPREAD_SAMPLE = 50


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class NeighborGraph(Graph):
    """The `points`, each joined to its nearest, with their groups joined by the shortest links.

    The points are `grouped` where more than a few strays lie outside the largest group. `main`
    lists the distinct points of the largest piece that holds together without its long edges.
    The edges of a `makeshift` graph, which a lack of time leaves, are true distances, but its
    paths are not the ones that were asked for.
    """

    points: Points
    main: Offsets
    grouped: bool
    makeshift: bool = False


def neighbor_count(points: Points) -> int:
    """How many nearest others each point is joined to, or 0 where all pairs are measured."""
    count = _USUAL_NEIGHBORS if points.neighbors is None else points.neighbors
    return count if count < len(points) - 1 else 0


def resolve_points(data: Data, run: Run, *, substitute: bool = True) -> Graph | Distances:
    """Turn points into their neighbor graph, or into all their distances. Pass the rest on.

    Where there is no time for all distances, a makeshift graph is their `substitute`. A view of it
    has the same distances. A job about the pairs themselves must not take it.
    """
    if not isinstance(data, Points):
        return data
    if neighbor_count(data):
        return _neighbor_graph(data, run)
    fix = f"Give {reading_option('neighbors', 15)}, or another small number."
    refuse_large_matrix(len(data), fix, entry_bytes=9.5)
    with run.share_of_time(_MATRIX_SHARE if substitute else 1.0):
        matrix = _all_pairs(data, run)
        stop = run.stopped_by
    if matrix is not None:
        return Distances(names=data.names, matrix=matrix, notes=data.notes)
    assert stop
    lack = f"Measuring all pairs of {len(data):,} points was cut short by {STOP_WORDS[stop]}"
    if not substitute:
        raise InputError(f"{lack}, and there is no result without them. Allow more time.")
    note = warned(f"{lack}, so no matrix was made, and each point has fewer neighbors.")
    count = min(_USUAL_NEIGHBORS, len(data) - 2)
    graph = _neighbor_graph(replace(data, neighbors=count, notes=(*data.notes, note)), run)
    return replace(graph, makeshift=True)


def _all_pairs(points: Points, run: Run) -> Floats | None:
    """The matrix, or None if there is no time for it. A small one is always finished."""
    size, measure = len(points), Measure(points)
    is_large = size > _ROWS_PER_TASK and size * (measure.vectors.size + 20 * size) > BLOCK_WORK
    if is_large and run.lacks_time_for(_SECONDS_PER_ENTRY * size**2):
        return None
    everyone, matrix = np.arange(size), np.empty((size, size))

    def fill(block: slice) -> bool:
        if is_large and run.overdue:
            return False
        later = slice(block.start, None)
        rows = measure.lengths(measure.between(everyone[block], everyone[later]))
        mirror_upper(rows[:, : len(rows)])
        matrix[block, later], matrix[later, block] = rows, rows.T
        return True

    if not all(run.each("Measuring distances", fill, blocks(size, _ROWS_PER_TASK))):
        return None
    np.fill_diagonal(matrix, 0.0)
    return matrix


def joining_bytes(data: Graph | Distances, threads: int) -> float:
    """The memory that `as_graph` takes."""
    if isinstance(data, Graph):
        return 0
    size = len(data)
    return 2 * size**2 + 20 * size * min(size, threads * _rows_per_block(size))


def _rows_per_block(size: int) -> int:
    """Few enough for the cache, and enough that a strip of as many columns reads whole lines."""
    return max(2**18 // size, 64)


def as_graph(data: Graph | Distances, run: Run) -> Graph:
    """A graph as it is, or each point joined without lengths to its nearest 5%, at least 3."""
    if isinstance(data, Graph):
        return data
    size = len(data)
    refuse_unfit_on_threads(
        partial(joining_bytes, data),
        run.threads,
        f"Joining each of {size:,} points to its nearest",
    )
    count = min(max(math.ceil(size / 20), 3), size - 1)

    chosen, parts = np.empty((size, size), np.bool_), blocks(size, _rows_per_block(size))

    def choose(block: slice) -> None:
        chosen[block] = nearest_in_rows(data.matrix[block].copy(), np.arange(size)[block], count)

    def edges(block: slice) -> Indices:
        later = slice(block.start, None)
        either = np.triu(chosen[block, later] | chosen[later, block].T)
        return np.array(np.nonzero(either), np.int32) + np.int32(block.start)

    run.map(choose, parts)
    sources, targets = np.hstack(run.map(edges, parts))
    return Graph(names=data.names, sources=sources, targets=targets, notes=data.notes)


def nearest_in_rows(rows: Floats, owners: Offsets, count: int) -> Flags:
    """The cells of each owner's `count` nearest others, ties by order. Overwrites `rows`."""
    rows[np.arange(len(owners)), owners] = np.inf
    cuts = np.partition(rows, count - 1, axis=1)[:, count - 1, None]
    taken: Flags = rows <= np.fmin(cuts, np.finfo(np.float64).max)
    surplus = np.count_nonzero(taken, axis=1) - count
    for row in np.flatnonzero(surplus > 0).tolist():
        taken[row, np.flatnonzero(rows[row] == cuts[row])[-surplus[row] :]] = False
    return taken


def _neighbor_bytes(points: Points, neighbors: int, threads: int) -> float:
    size, copy = len(points), points.coordinates.nbytes
    kept = copy * (is_euclidean(points.metric) and points.metric != "euclidean")
    searching = 2.0 * copy
    if not uses_tree(points.metric, points.coordinates.shape[1]):
        # A block of askers holds its distances to the centers, and to the points of one cell.
        askers = min(1024 * threads, size)
        searching = 1.2 * copy + askers * (30 * math.sqrt(size) + 40 * neighbors + copy / size)
    return kept + searching + size * (76 * neighbors + 100)


def _neighbor_graph(points: Points, run: Run) -> NeighborGraph:
    count = neighbor_count(points)
    refuse_unfit_on_threads(
        partial(_neighbor_bytes, points, count),
        run.threads,
        f"Joining each of {len(points):,} points to its {count:,} nearest",
        *(
            (f"Give {reading_option('neighbors', few)}.", _neighbor_bytes(points, few, run.threads))
            for few in (15, 5)
        ),
    )
    measure, names = Measure(points), points.names
    firsts, twins = _distinct(measure.vectors)
    if len(firsts) < len(points):
        names = tuple(names[first] for first in firsts.tolist())
        measure = Measure(replace(points, names=names, coordinates=points.coordinates[firsts]))
    # The job that wants the graph needs some of the time too.
    with run.share_of_time(0.6):
        search = search_for(measure, run, exact=points.exact_neighbors)
        near = NearPoints.unknown(1, 0)
        if len(firsts) > 1:
            near = search.neighbors(min(count, len(firsts) - 1))
        owners = np.arange(len(firsts), dtype=np.int32).repeat(near.nearest.shape[1])
        graph = _graph_of_found(names, owners, near.nearest.ravel(), near.lengths.ravel())
        labels, main = component_labels(graph), _main_piece(graph, near, measure)
        graph, makeshift = connected(graph, labels, search, measure, run)
        stop = run.stopped_by
    if len(firsts) < len(points):
        graph = _with_twins(graph, near, points.names, firsts, twins)
    sizes = np.bincount(labels[twins])
    note = f"Each point is joined to its {count} nearest neighbors"
    if len(sizes) > 1 and not makeshift:
        note += f", and {counted(len(sizes), 'group')} by their shortest links"
    notes = [*points.notes, f"{note}.", *search.notes]
    if stop:
        notes.append(
            warned(
                f"The search for neighbors was cut short by {STOP_WORDS[stop]}, so many points are "
                "joined to others that are not their nearest."
            )
        )
    return NeighborGraph(
        names=points.names,
        notes=tuple(notes),
        sources=graph.sources,
        targets=graph.targets,
        lengths=measure.lengths(entries_of(graph)),
        points=points,
        main=firsts[main],
        grouped=bool(sizes.max() < (1 - _STRAYS) * len(points)),
        makeshift=makeshift,
    )


def _main_piece(graph: Graph, near: NearPoints, measure: Measure) -> Flags:
    """Sparse points can tie flat layers, such as those of a 0/1 column, into one bent shape."""
    some = np.linspace(0, len(graph) - 1, min(len(graph), _SPREAD_SAMPLE)).astype(np.int64)
    reach = np.median(near.lengths.max(axis=1, initial=0.0))
    short = entries_of(graph) <= max(reach, _CHANCE_GAP * measure.between(some, some).mean())
    pieces = component_labels(
        Graph(names=graph.names, sources=graph.sources[short], targets=graph.targets[short])
    )
    return np.asarray(pieces == np.bincount(pieces).argmax())


def _distinct(vectors: Floats) -> tuple[Offsets, Offsets]:
    """The first of each set of equal rows, and each row's place among those."""
    everyone = np.arange(len(vectors))
    # Sorting one random mix of the columns is far quicker than sorting whole rows.
    keys = np.einsum("ij,j->i", vectors, np.random.default_rng(0).random(vectors.shape[1]))
    _, firsts, places = np.unique(keys, return_index=True, return_inverse=True)
    twins = firsts[places]
    for block in row_blocks(*vectors.shape):
        rows = everyone[block][twins[block] != everyone[block]]
        unequal = rows[(vectors[rows] != vectors[twins[rows]]).any(axis=1)]
        twins[unequal] = unequal
    return np.unique(twins, return_inverse=True)


def _with_twins(
    graph: Graph, near: NearPoints, names: Names, firsts: Offsets, twins: Offsets
) -> Graph:
    """The graph of the distinct points, with each copy joined to its first and to its neighbors."""
    copies = np.delete(np.arange(len(twins)), firsts)
    own = twins[copies]
    ends = firsts[np.column_stack([own, near.nearest[own]])]
    lengths = np.column_stack([np.zeros(len(own)), near.lengths[own]])
    return _graph_of_found(
        names,
        np.append(firsts[graph.sources], copies.repeat(ends.shape[1])),
        np.append(firsts[graph.targets], ends),
        np.append(entries_of(graph), lengths),
    )


def _graph_of_found(
    names: Names, first: NDArray[np.integer], second: NDArray[np.integer], lengths: Floats
) -> Graph:
    """The graph of the pairs that the search had time for."""
    if not (found := np.isfinite(lengths)).all():
        first, second, lengths = first[found], second[found], lengths[found]
    return graph_of_pairs(names, first, second, lengths)
