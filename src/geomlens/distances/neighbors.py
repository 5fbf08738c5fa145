"""Nearest-neighbor graphs of points and of distance matrices."""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from geomlens.core.arrays import Floats, Indices, Offsets
from geomlens.core.data import Data, Distances, Graph, Points, mirror_upper
from geomlens.core.errors import InputError
from geomlens.core.options import reading_option
from geomlens.core.wording import counted
from geomlens.paths.graphs import component_labels, graph_of_pairs
from geomlens.runtime.limits import refuse_large_matrix, refuse_unfit_on_threads
from geomlens.runtime.run import Run, row_blocks

# A k-d tree beats brute force only in few dimensions.
_TREE_DIMENSIONS = 12
_TREE_NORMS = {"euclidean": 2.0, "cityblock": 1.0, "chebyshev": math.inf}
#: The metric of points that are latitude and longitude in degrees. It gives kilometers.
GREAT_CIRCLE = "great-circle"
_EARTH_RADIUS = 6371.0088


def resolve_points(data: Data, run: Run) -> Graph | Distances:
    """Turn points into their neighbor graph, or into all their distances. Pass the rest on."""
    if not isinstance(data, Points):
        return data
    if 0 < data.neighbors < len(data) - 1:
        return _neighbor_graph(data, run)
    fix = f"Join few neighbors: give {reading_option('neighbors', 15)}."
    refuse_large_matrix(len(data), fix, entry_bytes=9.5)
    everyone = np.arange(len(data))
    matrix = _between(data, everyone, everyone)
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
        return _smallest(rows, np.arange(size)[block], count)

    first, second = map(np.concatenate, zip(*run.map(nearest, row_blocks(size, size)), strict=True))
    return replace(graph_of_pairs(data.names, first, second), notes=data.notes)


def _smallest(rows: Floats, owners: Offsets, count: int) -> tuple[Offsets, Offsets]:
    """Pair each row's owner with its `count` nearest others, ties by order. Overwrites `rows`."""
    rows[np.arange(len(owners)), owners] = np.inf
    cut = np.partition(rows, count - 1, axis=1)[:, count - 1, None]
    taken, tied = rows < cut, (rows == cut) & np.isfinite(cut)
    taken |= tied & (np.cumsum(tied, axis=1) <= count - taken.sum(axis=1, keepdims=True))
    row, column = np.nonzero(taken)
    return owners[row], column


def _in_space(points: Points) -> Points:
    """Places on the globe as unit vectors, whose chords are in the order of the arcs."""
    latitude, longitude = np.radians(points.coordinates).T
    ring = np.cos(latitude)
    vectors = np.column_stack(
        [ring * np.cos(longitude), ring * np.sin(longitude), np.sin(latitude)]
    )
    return replace(points, coordinates=vectors, metric="euclidean")


def _arcs(chords: Floats) -> Floats:
    return 2 * _EARTH_RADIUS * np.arcsin(np.minimum(chords / 2, 1.0))


def _between(points: Points, first: Offsets, second: Offsets) -> Floats:
    # Only points need scipy.spatial, which is slow to load.
    from scipy.spatial.distance import cdist

    if points.metric == GREAT_CIRCLE:
        return _arcs(_between(_in_space(points), first, second))
    found: Floats = cdist(points.coordinates[first], points.coordinates[second], points.metric)  # type: ignore[call-overload]
    if not np.isfinite(found).all():
        row, column = np.argwhere(~np.isfinite(found))[0]
        raise InputError(
            f"The {points.metric} distance between {points.names[first[row]]} and "
            f"{points.names[second[column]]} is undefined. Remove the point, or give another "
            f"{reading_option('metric')}."
        )
    return np.maximum(found, 0.0, out=found)


def _nearest(
    points: Points, askers: Offsets, among: Offsets, count: int, run: Run
) -> tuple[Floats, Offsets]:
    """For each asker, the distances and numbers of its `count` nearest points `among` these."""
    from scipy.spatial import KDTree

    if points.metric == GREAT_CIRCLE:
        chords, near = _nearest(_in_space(points), askers, among, count, run)
        return _arcs(chords), near
    if norm := _tree_norm(points):
        tree = KDTree(points.coordinates[among])
        ranks = list(range(1, count + 1))
        lengths, places = tree.query(points.coordinates[askers], ranks, p=norm, workers=run.threads)
        return np.asarray(lengths), among[places]

    def scan(block: slice) -> tuple[Floats, Offsets]:
        rows = _between(points, askers[block], among)
        places = np.argpartition(rows, count - 1, axis=1)[:, :count]
        return np.take_along_axis(rows, places, axis=1), among[places]

    parts = run.map(scan, row_blocks(len(askers), len(among)))
    return np.concatenate([part[0] for part in parts]), np.concatenate([part[1] for part in parts])


def _tree_norm(points: Points) -> float | None:
    """The norm for a k-d tree, where one is used."""
    metric = "euclidean" if points.metric == GREAT_CIRCLE else points.metric
    return _TREE_NORMS.get(metric) if points.coordinates.shape[1] <= _TREE_DIMENSIONS else None


def _neighbor_bytes(points: Points, neighbors: int, threads: int) -> float:
    size, copy = len(points), points.coordinates.nbytes
    busy = min(threads, math.ceil(size / row_blocks(size, size)[0].stop))
    scanning = busy * copy + 18 * _entries_in_work(size, threads)
    searching = 2 * copy if _tree_norm(points) else scanning
    return max(searching + 32 * size * neighbors, 110 * size * neighbors) + 100 * size


def _neighbor_graph(points: Points, run: Run) -> Graph:
    refuse_unfit_on_threads(
        partial(_neighbor_bytes, points, points.neighbors),
        run.threads,
        f"Joining each of {len(points):,} points to its {points.neighbors:,} nearest",
        *(
            (f"Give {reading_option('neighbors', few)}.", _neighbor_bytes(points, few, run.threads))
            for few in (15, 5)
        ),
    )
    everyone = np.arange(len(points))
    lengths, near = _nearest(points, everyone, everyone, points.neighbors + 1, run)
    first = np.broadcast_to(everyone[:, None], near.shape)
    other = near != first
    graph = graph_of_pairs(points.names, first[other], near[other], lengths[other])
    note = f"Distances are shortest paths through each point's {points.neighbors} nearest neighbors"
    labels = component_labels(graph)
    if labels.max() > 0:
        note += f", with {counted(int(labels.max()) + 1, 'group')} joined by their shortest links"
    while labels.max() > 0:
        graph = _join_groups(points, graph, labels, run)
        labels = component_labels(graph)
    direct = f"give {reading_option('neighbors', 0)} for direct distances"
    return replace(graph, notes=(*points.notes, f"{note} ({direct})."))


def _join_groups(points: Points, graph: Graph, labels: Indices, run: Run) -> Graph:
    """One round of Boruvka's algorithm: link each group to the nearest point outside it."""
    shortest = np.full(len(points), np.inf)
    partner = np.zeros(len(points), np.int64)
    # Two groups differ in some bit of their labels, so a few searches cover all pairs of groups.
    for bit in range(int(labels.max()).bit_length()):
        side = (labels >> bit) & 1 == 1
        for askers in (side, ~side):
            ask = np.flatnonzero(askers)
            lengths, near = _nearest(points, ask, np.flatnonzero(~askers), 1, run)
            nearer = lengths[:, 0] < shortest[ask]
            shortest[ask[nearer]], partner[ask[nearer]] = lengths[nearer, 0], near[nearer, 0]
    order = np.argsort(shortest, kind="stable")
    ends = order[np.unique(labels[order], return_index=True)[1]]
    assert graph.lengths is not None
    return graph_of_pairs(
        graph.names,
        np.concatenate([graph.sources, ends]),
        np.concatenate([graph.targets, partner[ends]]),
        np.concatenate([graph.lengths, shortest[ends]]),
    )
