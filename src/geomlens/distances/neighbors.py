"""Nearest-neighbor graphs of points and of distance matrices."""

import math
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from geomlens.core.arrays import Flags, Floats, Indices, Offsets
from geomlens.core.data import Data, Distances, Graph, Names, Points, entries_of, mirror_upper
from geomlens.core.errors import warned
from geomlens.core.options import reading_option
from geomlens.core.stops import STOP_WORDS
from geomlens.core.wording import counted
from geomlens.distances.metrics import Measure, is_euclidean
from geomlens.distances.search.cells import NearPoints
from geomlens.distances.search.searches import Search, search_for, uses_tree
from geomlens.paths.graphs import component_labels, graph_of_pairs
from geomlens.runtime.limits import refuse_large_matrix, refuse_unfit_on_threads
from geomlens.runtime.run import Run, blocks, row_blocks

# Each task copies the later points, which must be cheap beside measuring them.
_ROWS_PER_TASK = 32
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
    """

    points: Points
    main: Offsets
    grouped: bool


def neighbor_count(points: Points) -> int:
    """How many nearest others each point is joined to, or 0 where all pairs are measured."""
    count = _USUAL_NEIGHBORS if points.neighbors is None else points.neighbors
    return count if count < len(points) - 1 else 0


def resolve_points(data: Data, run: Run) -> Graph | Distances:
    """Turn points into their neighbor graph, or into all their distances. Pass the rest on."""
    if not isinstance(data, Points):
        return data
    if neighbor_count(data):
        return _neighbor_graph(data, run)
    fix = f"Give {reading_option('neighbors', 15)}, or another small number."
    refuse_large_matrix(len(data), fix, entry_bytes=9.5)
    everyone, measure = np.arange(len(data)), Measure(data)
    matrix = np.empty((len(data), len(data)))

    def fill(block: slice) -> None:
        later = slice(block.start, None)
        matrix[block, later] = measure.lengths(measure.between(everyone[block], everyone[later]))

    run.each("Measuring distances", fill, blocks(len(data), _ROWS_PER_TASK))
    mirror_upper(matrix)
    np.fill_diagonal(matrix, 0.0)
    return Distances(names=data.names, matrix=matrix, notes=data.notes)


def joining_bytes(data: Graph | Distances, threads: int) -> float:
    """The memory that `as_graph` takes."""
    if isinstance(data, Graph):
        return 0
    return max(4.5 * len(data) ** 2, len(data) ** 2 + 38 * _entries_in_work(len(data), threads))


def _entries_in_work(points: int, threads: int) -> int:
    """The distances in the blocks of rows that these threads hold at one time."""
    return points * min(points, threads * row_blocks(points, points)[0].stop)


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

    def nearest(block: slice) -> tuple[Offsets, Offsets]:
        rows = np.nan_to_num(data.matrix[block], nan=np.inf)
        row, column = nearest_in_rows(rows, np.arange(size)[block], count)
        return block.start + row, column

    first, second = map(np.concatenate, zip(*run.map(nearest, row_blocks(size, size)), strict=True))
    return replace(graph_of_pairs(data.names, first, second), notes=data.notes)


def nearest_in_rows(rows: Floats, owners: Offsets, count: int) -> tuple[Offsets, Offsets]:
    """The cells of each owner's `count` nearest others, ties by order. Overwrites `rows`."""
    rows[np.arange(len(owners)), owners] = np.inf
    cut = np.partition(rows, count - 1, axis=1)[:, count - 1, None]
    taken, tied = rows < cut, (rows == cut) & np.isfinite(cut)
    taken |= tied & (np.cumsum(tied, axis=1) <= count - taken.sum(axis=1, keepdims=True))
    row, column = np.nonzero(taken)
    return row, column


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
        near = NearPoints(np.empty((1, 0)), np.empty((1, 0), np.int32))
        if len(firsts) > 1:
            near = search.neighbors(min(count, len(firsts) - 1))
        owners = np.arange(len(firsts), dtype=np.int32).repeat(near.nearest.shape[1])
        graph = graph_of_pairs(names, owners, near.nearest.ravel(), near.lengths.ravel())
        labels, main = component_labels(graph), _main_piece(graph, near, measure)
        graph = _joined(graph, labels, search)
        stop = run.stopped_by
    if len(firsts) < len(points):
        graph = _with_twins(graph, near, points.names, firsts, twins)
    sizes = np.bincount(labels[twins])
    note = f"Each point is joined to its {count} nearest neighbors"
    if len(sizes) > 1:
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
    copies = np.setdiff1d(np.arange(len(twins)), firsts)
    own = twins[copies]
    ends = firsts[np.column_stack([own, near.nearest[own]])]
    lengths = np.column_stack([np.zeros(len(own)), near.lengths[own]])
    return graph_of_pairs(
        names,
        np.append(firsts[graph.sources], copies.repeat(ends.shape[1])),
        np.append(firsts[graph.targets], ends),
        np.append(entries_of(graph), lengths),
    )


def _joined(graph: Graph, labels: Indices, search: Search) -> Graph:
    """The graph, whose components have these `labels`, made connected by Boruvka's algorithm."""
    size = len(graph)
    # Each point's nearest outsider. Once that has joined its group, the length is a lower bound.
    lengths, partners = np.zeros(size), np.arange(size, dtype=np.int32)
    links: list[tuple[Offsets, Indices, Floats]] = []
    while labels.max() > 0:
        known, best = labels[partners] != labels, np.full(labels.max() + 1, np.inf)
        np.minimum.at(best, labels[known], lengths[known])
        # The largest group need not search: the others reach it in the end.
        searching = labels != np.bincount(labels).argmax()
        if len(askers := np.flatnonzero(searching & ~known & (lengths < best[labels]))):
            found = search.outsiders(askers, labels)
            lengths[askers], partners[askers] = found.lengths[:, 0], found.nearest[:, 0]
        ends = np.flatnonzero(searching & (labels[partners] != labels))
        ends = ends[np.argsort(lengths[ends], kind="stable")]
        ends = ends[np.unique(labels[ends], return_index=True)[1]]
        links.append((ends, partners[ends], lengths[ends]))
        among = graph_of_pairs(tuple(range(len(best))), labels[ends], labels[partners[ends]])
        labels = component_labels(among)[labels]
    if not links:
        return graph
    columns = zip((graph.sources, graph.targets, graph.lengths), *links, strict=True)
    first, second, joined = map(np.concatenate, columns)
    return graph_of_pairs(graph.names, first, second, joined)
