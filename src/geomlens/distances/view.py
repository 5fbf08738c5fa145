"""Any kind of data as a source of distances, for stages that need all of them."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from geomlens.core.arrays import Flags, Floats, Indices
from geomlens.core.data import (
    Data,
    Distances,
    Graph,
    Names,
    Points,
    adjacency,
    entries_of,
    has_unknown,
)
from geomlens.core.errors import InputError
from geomlens.core.options import call, reading_option
from geomlens.distances.basis import Basis
from geomlens.distances.bends import is_bent
from geomlens.distances.compositions import COMPOSITIONS
from geomlens.distances.direct import direct_table, spanned_dimensions
from geomlens.distances.metrics import GREAT_CIRCLE, Measure
from geomlens.distances.neighbors import NeighborGraph, neighbor_count, resolve_points
from geomlens.paths.graphs import (
    chosen,
    component_labels,
    path_rows,
    paths_between,
    subgraph,
)
from geomlens.runtime.limits import refuse_unfit
from geomlens.runtime.pacing import timely_blocks
from geomlens.runtime.run import Run, row_blocks

_QUICK_ENTRIES, _LEAST_ROWS = 2**20, 4


@dataclass(frozen=True, eq=False)
class DistanceView:
    """Two or more connected points whose distances are made row by row, never all at once.

    `paths` is the graph whose shortest paths give the distances that `data` does not hold.
    `suspect_points` are those whose rows the audit distrusts. The edges of a `straight` graph are
    measured ranges, and its paths mean nothing.
    """

    data: Graph | Distances
    paths: Graph | None
    left_out: Names
    notes: tuple[str, ...]
    suspect_points: Names = field(default=(), kw_only=True)
    straight: bool = field(default=False, kw_only=True)

    @property
    def names(self) -> Names:
        return self.data.names

    @property
    def basis(self) -> Basis:
        """What `known_rows` gives, and so what an error is measured against."""
        if isinstance(self.data, Distances) or self.straight:
            return "direct"
        return "hops" if self.data.lengths is None else "paths"

    @property
    def has_gaps(self) -> bool:
        """Whether the data is a matrix whose unknown entries `paths` must fill."""
        return isinstance(self.data, Distances) and self.paths is not None

    def __len__(self) -> int:
        return len(self.data)

    def known_rows(self, sources: Indices, run: Run) -> Floats:
        """A new array of the distances from each source to every point, NaN where unknown."""
        if isinstance(self.data, Distances):
            return self.data.matrix[sources]
        return path_rows(self.data, sources, run)

    def measured_rows(self, sources: Indices, run: Run) -> Floats:
        """What a fit is judged by: as `known_rows`, but of ranges only those that were measured."""
        if not (self.straight and isinstance(self.data, Graph)):
            return self.known_rows(sources, run)
        rows = np.full((len(sources), len(self)), np.nan)
        links, lengths = adjacency(self.data), entries_of(self.data)
        for row, source in zip(rows, sources.tolist(), strict=True):
            slots = slice(links.starts[source], links.starts[source + 1])
            row[links.neighbors[slots]] = lengths[links.edges[slots]]
            row[source] = 0.0
        return rows

    @property
    def least_rows(self) -> int:
        """As many rows as take no time to speak of, and are measured even when there is none."""
        edges = 0 if self.paths is None else len(self.paths.sources)
        return max(_QUICK_ENTRIES // (len(self) + edges), _LEAST_ROWS)

    def timely_rows(self, count: int, run: Run) -> Iterator[slice]:
        """Blocks of as many of `count` rows as there is time for."""
        most = max(row_blocks(count, len(self))[0].stop, 16)
        return timely_blocks(count, self.least_rows, most, run)

    def timely_known_rows(self, sources: Indices, run: Run) -> Floats:
        """The `known_rows` of as many of the first sources as there is time for."""
        parts = self.timely_rows(len(sources), run)
        return np.concatenate([self.known_rows(sources[part], run) for part in parts])

    def between(self, nodes: Indices, run: Run, *, timely: bool = False) -> Floats:
        """The symmetric matrix of `rows` among these points, or if `timely` the first of them."""
        if isinstance(self.data, Graph) and self.paths is not None:
            distances = paths_between(self.data, nodes, run, self.least_rows if timely else None)
        else:
            count = len(nodes)
            parts = self.timely_rows(count, run) if timely else row_blocks(count, len(self))
            distances = np.concatenate([self.rows(nodes[part], run)[:, nodes] for part in parts])
            distances = distances[:, : len(distances)]
        return np.ascontiguousarray(np.minimum(distances, distances.T))

    def rows(self, sources: Indices, run: Run) -> Floats:
        """As `known_rows`, with unknown entries filled by shortest paths through known ones."""
        rows = self.known_rows(sources, run)
        if isinstance(self.data, Distances) and self.paths is not None:
            np.copyto(rows, path_rows(self.paths, sources, run), where=np.isnan(rows))
        return rows


@dataclass(frozen=True, eq=False)
class PointView(DistanceView):
    """The direct distances of points. Their graph, which is `data`, only says who is near whom."""

    data: NeighborGraph

    @property
    def basis(self) -> Basis:
        return "direct"

    @property
    def is_flat(self) -> bool:
        """Whether the metric is the Euclidean distance between some vectors."""
        return self.data.points.metric in ("euclidean", *COMPOSITIONS)

    @cached_property
    def _measure(self) -> Measure:
        return Measure(self.data.points)

    def known_rows(self, sources: Indices, run: Run) -> Floats:
        return direct_table(self._measure, sources, np.arange(len(self), dtype=np.int32), run)

    def between(self, nodes: Indices, run: Run, *, timely: bool = False) -> Floats:
        table = direct_table(self._measure, nodes, nodes, run)
        return np.minimum(table, table.T)


def as_viewed(points: Points, view: DistanceView) -> Points:
    """The points with the view's choice made explicit, so that their controls share it."""
    return replace(points, neighbors=0 if view.basis == "direct" else neighbor_count(points))


def _view_points(graph: NeighborGraph, run: Run) -> DistanceView:
    points = graph.points
    if graph.makeshift:
        note = "Distances are direct, and not along the neighbors."
        return PointView(graph, None, (), (*graph.notes, note))
    along_paths = points.neighbors is not None or (
        # Great circles already follow the surface, and no path leads from group to group.
        points.metric != GREAT_CIRCLE
        and not graph.grouped
        and all(
            is_bent(Measure(points), among, graph, run)
            for among in (np.arange(len(points)), graph.main)
        )
    )
    if along_paths:
        other = f"give {reading_option('neighbors', 0)} for direct distances"
        note = f"Distances are shortest paths through the neighbors ({other})."
        return DistanceView(graph, graph, (), (*graph.notes, note))
    return _direct_view(graph)


def direct_if_flat_in(view: DistanceView, dim: int) -> DistanceView:
    """The view, or the direct one where these many flat dimensions hold the points as they are."""
    graph = view.paths
    if not isinstance(graph, NeighborGraph) or graph.points.neighbors is not None:
        return view
    direct = _direct_view(graph)
    fits = direct.is_flat and (spanned_dimensions(Measure(graph.points)) or math.inf) <= dim
    return direct if fits else view


def _direct_view(graph: NeighborGraph) -> PointView:
    count = neighbor_count(graph.points)
    other = f"give {reading_option('neighbors', count)} for paths through them"
    note = f"Distances are direct, and not along the neighbors ({other})."
    return PointView(graph, None, (), (*graph.notes, note))


def view_distances(data: Data, run: Run) -> DistanceView:
    """The distances within the data's largest connected part."""
    data = resolve_points(data, run)
    refuse_negative(data)
    left_out: Names = ()
    paths = data if isinstance(data, Graph) else known_pairs(data)
    # A graph of neighbors is made connected.
    if paths is not None and not isinstance(paths, NeighborGraph):
        labels = component_labels(paths)
        if labels.any():
            kept = labels == np.bincount(labels).argmax()
            left_out, paths = chosen(data.names, ~kept), subgraph(paths, kept)
            data = paths if isinstance(data, Graph) else submatrix(data, kept)
            if isinstance(data, Distances) and not has_unknown(data):
                paths = None
    if len(data) < 2:
        raise InputError("The data has no two points with a distance between them.")
    entries = entries_of(data)
    if entries.size and not (entries > 0).any():
        raise InputError("Every distance is zero, so the data has no geometry.")
    if isinstance(data, NeighborGraph):
        return _view_points(data, run)
    return DistanceView(data, paths, left_out, data.notes)


def known_pairs(distances: Distances) -> Graph | None:
    """The graph of known pairs, or None where every pair is known."""
    if not has_unknown(distances):
        return None
    known = ~np.isnan(distances.matrix)
    refuse_unfit(50 * int(known.sum()), f"Listing the known pairs of {len(known):,} points")
    first, second = np.nonzero(np.triu(known, 1))
    return Graph(
        names=distances.names,
        sources=first.astype(np.int32),
        targets=second.astype(np.int32),
        lengths=distances.matrix[first, second],
    )


def refuse_negative(data: Graph | Distances) -> None:
    entries = entries_of(data).ravel()
    if not (negative := entries < 0).any():
        return
    place = int(negative.argmax())
    if isinstance(data, Graph):
        first, second = data.sources[place], data.targets[place]
    else:
        first, second = divmod(place, len(data))
    raise InputError(
        f"The distance between {data.names[first]} and {data.names[second]} is negative "
        f"({entries[place]:g}). Correct it, or run {call('audit')} first."
    )


def submatrix(distances: Distances, kept: Flags) -> Distances:
    matrix = distances.matrix[np.ix_(kept, kept)]
    rows = distances.rows and distances.rows.among(kept)
    sides = distances.sides and distances.sides.among(kept)
    names = chosen(distances.names, kept)
    return replace(distances, names=names, matrix=matrix, sides=sides, rows=rows)
