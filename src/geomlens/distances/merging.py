"""The simple graph of a list of pairs: each pair once, whatever its rows."""

from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from geomlens.core.arrays import Floats
from geomlens.core.data import Distances, Graph, Names
from geomlens.core.options import reading_option
from geomlens.core.rows import Ends, pair_keys
from geomlens.runtime.limits import refuse_large_matrix

#: What a pair makes of the known values of its rows.
Rule: TypeAlias = Literal["least", "sum", "mean"]


def merged(names: Names, first: Ends, second: Ends, values: Floats | None, rule: Rule) -> Graph:
    """The pairs in sorted order, with their `values` and `directions`. There must be no loops."""
    keys, backward = pair_keys(first, second, len(names)), first > second
    if values is None:
        # The last bit carries the direction through a sort that needs no permutation.
        keys = 2 * keys + backward
        keys.sort()
        backward = (keys & 1).astype(np.bool_)
        keys >>= 1
    else:
        order = np.argsort(keys)
        keys, values, backward = keys[order], values[order], backward[order]
    is_first = np.diff(keys, prepend=-1) > 0
    sources, targets = (ends.astype(np.int32) for ends in np.divmod(keys[is_first], len(names)))
    directions = 1 - 2 * backward[is_first].astype(np.int8)
    merged_values = None if values is None else values[is_first]
    if not is_first.all():
        # Most lists repeat few pairs, so only the rows of those are looked at.
        rows = np.flatnonzero(~is_first | np.append(~is_first[1:], False))
        starts = np.flatnonzero(is_first[rows])
        edges = rows[starts] - (starts - np.arange(len(starts)))
        some_back = np.logical_or.reduceat(backward[rows], starts)
        all_back = np.logical_and.reduceat(backward[rows], starts)
        directions[edges[some_back & ~all_back]] = 0
        if values is not None and merged_values is not None:
            merged_values[edges] = _combined(values[rows], starts, rule)
    return Graph(
        names=names, sources=sources, targets=targets, values=merged_values, directions=directions
    )


def _combined(values: Floats, starts: NDArray[np.intp], rule: Rule) -> Floats:
    least = np.fmin.reduceat(values, starts)
    if rule == "least":
        return least
    sums = np.add.reduceat(np.nan_to_num(values), starts)
    counts = np.add.reduceat(~np.isnan(values), starts, dtype=np.int32)
    if rule == "sum":
        return np.where(counts > 0, sums, np.nan)
    # Equal values stay exact, which their sum over their count need not be.
    return np.where(np.fmax.reduceat(values, starts) > least, sums / np.maximum(counts, 1), least)


def as_matrix(graph: Graph, lengths: Floats) -> Distances:
    """The lengths of the graph's edges as distances, with the other pairs unknown."""
    refuse_large_matrix(len(graph), f"Give {reading_option('kind', 'graph')}.")
    matrix = np.full((len(graph), len(graph)), np.nan)
    matrix[graph.sources, graph.targets] = matrix[graph.targets, graph.sources] = lengths
    np.fill_diagonal(matrix, 0.0)
    return Distances(names=graph.names, matrix=matrix)
