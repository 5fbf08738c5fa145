"""Reading what `transform` is given: new points, and their distances or edges to known ones."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from geomlens.core.arrays import Floats, Indices, Offsets
from geomlens.core.data import Graph, Names, Points, entries_of, name_index
from geomlens.core.errors import InputError, warned
from geomlens.core.names import places_of
from geomlens.core.options import option, reading_option
from geomlens.core.rows import Meaning
from geomlens.core.wording import counted
from geomlens.distances.basis import Basis
from geomlens.io import load, load_as_given
from geomlens.paths.graphs import chosen

# A list of pairs has up to this many columns.
_WIDEST_PAIRS = 4


class Known(NamedTuple):
    """The embedded points, their components, and what they were fitted to."""

    names: Names
    left_out: Names
    labels: Indices
    basis: Basis
    meaning: Meaning | None


class NewPoints(NamedTuple):
    """Row i of `links` holds new point i's lengths to the known points, and then to the new ones.

    They are `edges` if a path through them gives the distance to any other point. `labels` are the
    components that they join.
    """

    names: Names
    links: csr_array
    edges: bool
    labels: Indices


class _Entries(NamedTuple):
    """The links as they were read. Rows count the new points, and columns start with the known."""

    names: Names
    rows: Offsets
    columns: Offsets
    lengths: Floats
    edges: bool


def read_new_points(new: Any, embedded: Known, weights: Meaning | None) -> NewPoints:
    """The new points that have a path to the known ones."""
    known, left_out, labels, basis, meaning = embedded
    names, rows, columns, lengths, edges = _entries(new, known, basis, weights, weights or meaning)
    if (faulty := lengths < 0).any():
        at = int(faulty.argmax())
        raise InputError(
            f"The distance between {names[rows[at]]} and {(*known, *names)[columns[at]]} is "
            f"{lengths[at]:g}. Correct it, or leave it out."
        )
    size, to_known = len(known), columns < len(known)
    ends = rows[~to_known], columns[~to_known] - size
    among_new = csr_array((np.ones(len(ends[0])), ends), (len(names), len(names)))
    groups = connected_components(among_new, directed=False)[1]
    # A group of new points joins the largest component that it touches.
    joined = np.full(len(names), size, np.int32)
    np.minimum.at(joined, groups[rows[to_known]], labels[columns[to_known]])
    labels, tied = np.append(labels, joined[groups]), joined[groups] < size
    if not tied.all():
        _check_unreached(chosen(names, ~tied), len(names), left_out)
    if (bridges := labels[size + rows] != labels[columns]).any():
        warned(
            f"{names[rows[bridges.argmax()]]} joins components that the embedding holds apart, so "
            "its links to the smaller ones were not used. Embed the grown data to use them."
        )
    kept = np.flatnonzero(tied[rows] & ~bridges)
    # The table is made by hand, so that zeros are kept as entries.
    kept = kept[np.argsort(rows[kept], kind="stable")]
    number = np.append(np.arange(size), size + np.cumsum(tied) - 1)
    starts = np.searchsorted(number[size + rows[kept]], size + np.arange(tied.sum() + 1))
    shape = len(starts) - 1, size + len(starts) - 1
    links = csr_array((lengths[kept], number[columns[kept]], starts), shape)
    return NewPoints(chosen(names, tied), links, edges, labels[size:][tied])


def _entries(
    new: Any, known: Names, given: Basis, weights: Meaning | None, meaning: Meaning | None
) -> _Entries:
    table = _as_table(new, known)
    if table is not None:
        if given != "direct" and table.shape[1] > 2 and table.isin([0, 1]).all(axis=None):
            raise InputError(
                "The table holds only 0 and 1, like rows of an adjacency matrix, and would be read "
                "as distances. List the new edges as pairs of names."
            )
        return _from_table(table, known)
    pairs = isinstance(new, list | tuple) and all(isinstance(row, tuple) for row in new)
    purpose = "lengths" if given == "direct" else None
    read = load_as_given(new, weights=weights, purpose=purpose, kind="graph" if pairs else None)
    if isinstance(read, Graph) and read.values is not None:
        weights = meaning or ("length" if given == "paths" else None)
    data = load(read, weights=weights, purpose="links" if given == "hops" else purpose)
    if isinstance(data, Points):
        if data.columns is None:
            raise InputError(
                f"The table has {data.coordinates.shape[1]:,} columns without titles. Give the "
                f"distances to all {len(known):,} known points, or title each column with a name. "
                f"If those names are numbers, give {reading_option('header', True)}."
            )
        frame = pd.DataFrame(data.coordinates, name_index(data.names), name_index(data.columns))
        return _from_table(frame, known)
    if isinstance(data, Graph):
        if data.lengths is None and given != "hops":
            raise InputError(
                "The pairs have no lengths, but the embedding was fitted to lengths. Add a third "
                f"column titled length, or say what their values are with {option('weights')}."
            )
        first, second = data.sources.astype(np.int64), data.targets.astype(np.int64)
        lengths = np.ones(len(first)) if given == "hops" else entries_of(data)
    else:
        first, second = np.nonzero(np.triu(~np.isnan(data.matrix), 1))
        lengths = data.matrix[first, second]
    places = places_of(data.names, known)
    if not (fresh := places < 0).any():
        raise InputError("Every name is in the embedding already, so there is nothing to place.")
    places[fresh] = len(known) + np.arange(fresh.sum())
    rows, columns = places[np.append(first, second)], places[np.append(second, first)]
    kept = rows >= len(known)
    entries = rows[kept] - len(known), columns[kept], np.tile(lengths, 2)[kept]
    return _Entries(chosen(data.names, fresh), *entries, edges=given != "direct")


def _check_unreached(unreached: Names, new: int, left_out: Names) -> None:
    """Refuse new points that nothing ties to the known ones, of `new` points in all.

    The grown graph may be given whole, so the parts that `embed` left out only get a warning, if
    there is anything else to place.
    """
    dropped = set(map(str, left_out))
    if lost := [name for name in unreached if str(name) not in dropped]:
        raise InputError(
            f"{lost[0]} has no distance or edge that leads to a point of the embedding. Add one, "
            "or leave the point out."
        )
    words = (
        f"Nothing ties {unreached[0]} to the embedded component, so it has no place. Embed with "
        f"{option('components', 'all')} to give coordinates to the "
        f"{counted(len(unreached), 'such point')}."
    )
    if len(unreached) == new:
        raise InputError(words)
    warned(words)


def _as_table(new: Any, known: Names) -> pd.DataFrame | None:
    """A table of distances from an object in memory, or None if the object is for `read`."""
    if isinstance(new, Mapping) and not hasattr(new, "toarray"):
        if not all(isinstance(row, Mapping | pd.Series) for row in new.values()):
            raise InputError("A mapping must have the form {new: {known: distance}}.")
        table = pd.DataFrame([dict(row) for row in new.values()])
        return table.set_axis(name_index(tuple(new)))
    if isinstance(new, pd.Series):
        return new.to_frame().T
    if isinstance(new, np.ma.MaskedArray):
        new = np.ma.filled(new.astype(np.float64), np.nan)
    if isinstance(new, pd.DataFrame) and _is_untitled(new) and new.shape[1] != len(known):
        # Its labels 0, 1, 2 may match the names of points, though it holds features.
        new = new.to_numpy()
    if isinstance(new, pd.DataFrame):
        return new if (places_of(new.columns, known) >= 0).all() and not _is_pairs(new) else None
    if isinstance(new, np.ndarray) or (
        isinstance(new, list | tuple) and len(known) > _WIDEST_PAIRS
    ):
        array = np.array(new, None if isinstance(new, np.ndarray) else object, ndmin=2)
        if array.shape[1:] == (len(known),) and array.dtype.kind not in "US":
            return pd.DataFrame(array, columns=name_index(known))
        if isinstance(new, np.ndarray) and array.shape[-1] > _WIDEST_PAIRS:
            raise InputError(
                f"The array has the shape {new.shape}. Give a row for each new point and a column "
                f"for each of the {len(known):,} known ones, with NaN where a distance is unknown. "
                "Coordinates cannot be placed."
            )
    return None


def _is_untitled(frame: pd.DataFrame) -> bool:
    return frame.shape[1] > _WIDEST_PAIRS and frame.columns.equals(pd.RangeIndex(frame.shape[1]))


def _is_pairs(frame: pd.DataFrame) -> bool:
    """Whether the column labels are only the default ones of a narrow table."""
    return isinstance(frame.columns, pd.RangeIndex) and 2 <= frame.shape[1] <= _WIDEST_PAIRS


def _from_table(table: pd.DataFrame, known: Names) -> _Entries:
    places = places_of(table.columns, known)
    if (absent := places < 0).any():
        raise InputError(
            f"{table.columns[int(absent.argmax())]} is not in the embedding. The columns must be "
            "known points, and hold the distances to them: coordinates cannot be placed."
        )
    try:
        lengths = table.to_numpy(np.float64, na_value=np.nan)
    except (TypeError, ValueError):
        raise InputError("The distances to known points must be numbers.") from None
    rows, columns = np.nonzero(lengths < np.inf)
    entries = rows, places[columns], lengths[rows, columns]
    return _Entries(tuple(table.index), *entries, edges=False)
