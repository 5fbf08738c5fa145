"""Lengths as measurements: each row of a list, and each direction of a matrix, on its own."""

from dataclasses import replace
from typing import Any, NamedTuple
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from geomlens.core.arrays import Flags, Floats, Indices
from geomlens.core.data import Distances, Graph, Sides, entries_of
from geomlens.core.rows import Ends, Rows
from geomlens.distances.merging import as_matrix, merged

_ROUNDING = 1e-9


class Measurements(NamedTuple):
    """Measurement m gives ``lengths[m]`` from ``first[m]`` to ``second[m]``."""

    first: Indices
    second: Indices
    lengths: Floats


def digest_of(data: Graph | Distances) -> int:
    arrays: list[NDArray[Any] | None] = [entries_of(data)]
    if isinstance(data, Graph):
        arrays += [data.sources, data.targets, data.values]
    digest = 0
    for array in arrays:
        digest = crc32(b"" if array is None else np.ascontiguousarray(array).data, digest)
    return digest


def as_it_stands(data: Graph | Distances) -> Graph | Distances:
    """The data without the rows or sides that a user's changes to it have outdated."""
    if data.rows and data.rows.view_digest not in (None, digest_of(data)):
        return replace(data, rows=None)
    if isinstance(data, Graph) or data.sides is None:
        return data
    first, second, forward, backward = data.sides
    holds = np.isclose(
        np.nanmean([forward, backward], axis=0), data.matrix[first, second], 1e-12, 0
    )
    if holds.all():
        return data
    return replace(data, sides=Sides._make(column[holds] for column in data.sides))


def measured_rows(data: Graph | Distances) -> tuple[Rows, Flags] | None:
    """The data's rows if each one measures a length, and those that are no loop and no gap."""
    rows = data.rows
    if rows is None or rows.values is None or rows.meaning != "length":
        return None
    return rows, (rows.first != rows.second) & ~np.isnan(rows.values)


def measurements(data: Graph | Distances) -> Measurements:
    """A list's rows in their order. Or a matrix's known pairs row by row, from its upper triangle,
    and then the lower entries that differ from those.

    Lengths that were made from similarities have one measurement for each pair.
    """
    if found := measured_rows(data):
        rows, kept = found
        assert rows.values is not None
        ends = (end[kept].astype(np.int32, copy=False) for end in (rows.first, rows.second))
        return Measurements(next(ends), next(ends), rows.values[kept])
    if isinstance(data, Graph):
        return Measurements(data.sources, data.targets, entries_of(data))
    matrix = as_given(data)
    known = ~np.isnan(matrix)
    cells: list[tuple[Ends, ...]] = [np.nonzero(np.triu(known, 1))]
    if data.sides is not None:
        lower = known[data.sides.second, data.sides.first]
        cells.append((data.sides.second[lower], data.sides.first[lower]))
    first, second = (np.concatenate(end, dtype=np.int32) for end in zip(*cells, strict=True))
    return Measurements(first, second, matrix[first, second])


def sides_of(data: Graph | Distances) -> Sides | None:
    """The pairs whose measurements differ. Of a list's rows, the least and the greatest count."""
    if measured_rows(data) is None:
        return data.sides if isinstance(data, Distances) else None
    first, second, lengths = measurements(data)
    if isinstance(data, Graph) and len(lengths) == len(data.sources):
        return None
    graph = merged(data.names, first, second, lengths, "least")
    least = np.asarray(graph.values)
    most = -np.asarray(merged(data.names, first, second, -lengths, "least").values)
    apart = most - least > _ROUNDING * np.abs(lengths).max(initial=0)
    return Sides(graph.sources[apart], graph.targets[apart], least[apart], most[apart])


def disagreeing_pairs(data: Graph | Distances) -> int:
    sides = sides_of(data)
    return 0 if sides is None else int(np.isfinite(sides.forward - sides.backward).sum())


def as_given(distances: Distances) -> Floats:
    """The matrix with both directions as they were given. It may be the data's own array."""
    if distances.sides is None:
        return distances.matrix
    first, second, forward, backward = distances.sides
    matrix = distances.matrix.copy()
    matrix[first, second], matrix[second, first] = forward, backward
    return matrix


def remeasured(data: Graph | Distances, lengths: Floats) -> Graph | Distances:
    """The data in the same form, with these lengths for its `measurements`, and with no notes."""
    first, second, given = measurements(data)
    if isinstance(data, Distances) and data.rows is None and data.sides is None:
        # A large matrix has few changes, and merging would sort all of its entries.
        matrix = data.matrix.copy()
        changed = lengths != given
        first, second = first[changed], second[changed]
        matrix[first, second] = matrix[second, first] = lengths[changed]
        return Distances(names=data.names, matrix=matrix)
    rows = None
    if found := measured_rows(data):
        rows, kept = found
        values = np.array(rows.values)
        values[kept] = lengths
        rows = rows.with_values(values)
    if isinstance(data, Graph):
        if rows is not None:
            lengths = np.asarray(merged(data.names, first, second, lengths, "least").values)
        return _with_rows(replace(data, lengths=lengths, notes=()), rows)
    graph = merged(data.names, first, second, lengths, "mean")
    clean = as_matrix(graph, np.asarray(graph.values))
    if rows is not None or data.sides is None:
        return _with_rows(clean, rows)
    given = np.full(data.matrix.shape, np.nan)
    given[first, second] = lengths
    low, high = data.sides.first, data.sides.second
    return replace(clean, sides=Sides(low, high, given[low, high], given[high, low]))


def _with_rows(data: Graph | Distances, rows: Rows | None) -> Graph | Distances:
    return replace(data, rows=rows and replace(rows, view_digest=digest_of(data)))
