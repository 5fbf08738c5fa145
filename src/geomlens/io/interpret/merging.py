"""Merging the repeated and reversed arcs of a pair into one edge."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from geomlens.core.arrays import Floats, Indices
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
    # The last bit carries the direction through the sort.
    keys = 2 * keys + (first > second)
    if values is None:
        keys.sort()
    else:
        order = np.argsort(keys >> 1, kind="stable")
        keys, values = keys[order], values[order]
    backward = (keys & 1).astype(np.bool_)
    keys >>= 1
    starts = np.flatnonzero(np.diff(keys, prepend=-1))
    sources, targets = (ends.astype(np.int32) for ends in np.divmod(keys[starts], len(names)))
    has_forward, has_backward = (
        np.logical_or.reduceat(way, starts) for way in (~backward, backward)
    )
    counts = sides = None
    notes = []
    if repeats := len(keys) - len(starts):
        notes.append(f"Merged {counted(repeats, 'repeated or reversed edge')}.")
    if repeats and values is not None:
        counts = np.add.reduceat(~np.isnan(values), starts, dtype=np.int32)
        least, most = np.fmin.reduceat(values, starts), np.fmax.reduceat(values, starts)
        spread = np.nan_to_num(most - least)
        means = _means(values, starts, counts, least, spread)
        if spread.any():
            notes[0] = (
                f"{notes[0][:-1]}, and averaged the values of "
                f"{counted(int(np.count_nonzero(spread)), 'pair')}, with a largest difference of "
                f"{figure(spread.max())}."
            )
            if (apart := spread > _ROUNDING * np.nanmax(np.abs(means))).any():
                if used:
                    warned(notes[0])
                rises = np.fmin.reduceat(np.where(backward, np.inf, values), starts) == least
                ways = np.where(rises, [least, most], [most, least])[:, apart]
                sides = Sides(sources[apart], targets[apart], *ways)
        values = means
    return Graph(
        names=names,
        notes=tuple(notes),
        sources=sources,
        targets=targets,
        values=values,
        repeats=counts,
        sides=sides,
        directions=has_forward.astype(np.int8) - has_backward,
    )


def _means(
    values: Floats, starts: NDArray[np.intp], counts: Indices, least: Floats, spread: Floats
) -> Floats:
    means = np.add.reduceat(np.nan_to_num(values), starts) / np.maximum(counts, 1)
    # Equal values stay exact, which their sum over their count need not be.
    return np.where(spread > 0, means, least)
