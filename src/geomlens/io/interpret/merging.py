"""Merging the repeated and reversed arcs of a pair into one edge."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from geomlens.core.arrays import Flags, Floats
from geomlens.core.data import Graph, Names, Sides
from geomlens.core.errors import warned
from geomlens.core.wording import counted, figure

_ROUNDING = 1e-9


def merged(
    names: Names,
    first: NDArray[np.integer[Any]],
    second: NDArray[np.integer[Any]],
    values: Floats | None,
    *,
    used: bool,
) -> Graph:
    """Each pair once, in sorted order, with the mean of its known values in `Graph.values`.

    Values that disagree get a warning if they are `used`. There must be no loops.
    """
    keys = np.minimum(first, second).astype(np.int64) * len(names)
    keys += np.maximum(first, second)
    backward = first > second
    if values is None:
        # The last bit carries the direction through a sort that needs no permutation.
        keys = 2 * keys + backward
        keys.sort()
        backward = (keys & 1).astype(np.bool_)
        keys >>= 1
    else:
        order = np.argsort(keys, kind="stable")
        keys, values, backward = keys[order], values[order], backward[order]
    is_first = np.diff(keys, prepend=-1) > 0
    sources, targets = (ends.astype(np.int32) for ends in np.divmod(keys[is_first], len(names)))
    directions = 1 - 2 * backward[is_first].astype(np.int8)
    graph = Graph(
        names=names,
        sources=sources,
        targets=targets,
        values=None if values is None else values[is_first],
        directions=directions,
    )
    if is_first.all():
        return graph
    # From here on, only the rows of repeated pairs count.
    rows = np.flatnonzero(~is_first | np.append(~is_first[1:], False))
    starts = np.flatnonzero(is_first[rows])
    edges = rows[starts] - (starts - np.arange(len(starts)))
    has_both = np.logical_or.reduceat(backward[rows], starts) > np.logical_and.reduceat(
        backward[rows], starts
    )
    directions[edges[has_both]] = 0
    note = f"Merged {counted(len(keys) - len(sources), 'repeated or reversed edge')}"
    if values is None:
        return replace(graph, notes=(f"{note}.",))
    return _averaged(graph, edges, values[rows], backward[rows], starts, note, used)


def _averaged(
    graph: Graph,
    edges: NDArray[np.intp],
    values: Floats,
    backward: Flags,
    starts: NDArray[np.intp],
    note: str,
    used: bool,
) -> Graph:
    """Put the mean of each run of `values`, which begin at `starts`, on these `edges`."""
    means = graph.values
    assert means is not None
    repeats = (~np.isnan(means)).astype(np.int32)
    repeats[edges] = counts = np.add.reduceat(~np.isnan(values), starts, dtype=np.int32)
    least, most = np.fmin.reduceat(values, starts), np.fmax.reduceat(values, starts)
    spread = np.nan_to_num(most - least)
    sums = np.add.reduceat(np.nan_to_num(values), starts)
    # Equal values stay exact, which their sum over their count need not be.
    means[edges] = np.where(spread > 0, sums / np.maximum(counts, 1), least)
    if not spread.any():
        return replace(graph, repeats=repeats, notes=(f"{note}.",))
    note += (
        f", and averaged the values of {counted(int(np.count_nonzero(spread)), 'pair')}, with a "
        f"largest difference of {figure(spread.max())}."
    )
    sides = None
    if (apart := spread > _ROUNDING * np.nanmax(np.abs(means))).any():
        if used:
            warned(note)
        rises = np.fmin.reduceat(np.where(backward, np.inf, values), starts) == least
        ways = np.where(rises, [least, most], [most, least])[:, apart]
        sides = Sides(graph.sources[edges[apart]], graph.targets[edges[apart]], *ways)
    return replace(graph, repeats=repeats, sides=sides, notes=(note,))
