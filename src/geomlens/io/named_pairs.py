"""Pairs of names, as users give them to options."""

import os
from collections.abc import Hashable, Iterable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from geomlens.core.arrays import Indices, Offsets
from geomlens.core.data import Distances, Graph, Names, name_index
from geomlens.core.errors import InputError
from geomlens.core.names import places_of
from geomlens.core.options import option
from geomlens.distances.measurements import measurements
from geomlens.io.reader import load_as_given, load_pairs
from geomlens.io.verdicts import refuse_verdicts

Pair: TypeAlias = tuple[Hashable, Hashable]


class NamedPairs(NamedTuple):
    """Each pair's two places among the known names, and its two `labels` as the user gave them."""

    first: Indices
    second: Indices
    labels: NDArray[Any]

    def frame(self) -> pd.DataFrame:
        return pd.DataFrame(self.labels, columns=["source", "target"]).infer_objects()


def measured_pairs(data: Graph | Distances) -> tuple[list[Pair], list[float]]:
    """Each row's pair, in one order whichever way round it was given, and each row's value."""
    first, second, values = measurements(data)
    ends = zip(np.minimum(first, second).tolist(), np.maximum(first, second).tolist(), strict=True)
    return [(data.names[low], data.names[high]) for low, high in ends], values.tolist()


def named_pairs(
    named: str,
    given: Any,
    encoding: str | None = None,
    notes: list[str] | None = None,
    *,
    denies: bool = False,
) -> list[Pair]:
    """The pairs in a list, an array or table of two columns, a graph, or an edge list's file.

    How a file was read is added to `notes`. A list that `denies` holds pairs that are unlike.
    """
    if given is None:
        return []
    is_table = isinstance(given, pd.DataFrame) and given.shape[1] != 2
    if is_table or isinstance(given, str | os.PathLike | Graph) or hasattr(given, "edges"):
        graph = load_as_given(given, kind="graph", purpose="pairs", encoding=encoding)
        assert isinstance(graph, Graph)
        refuse_verdicts(named, given, graph, encoding, denies=denies)
        if notes is not None and isinstance(given, str | os.PathLike):
            notes += [f"{named}: {note}" for note in graph.notes]
        given = graph.to_frame()
    pairs = pair_labels(given, named).tolist()
    try:
        return list(dict.fromkeys(map(tuple, pairs)))
    except TypeError:
        raise _not_pairs(named) from None


def numbered(named: str, pairs: Sequence[Pair], names: Names) -> tuple[Offsets, Offsets]:
    """The places in `names` of each pair's two ends, the lower one first."""
    listed = [name for pair in pairs for name in pair]
    ends = places_of(listed, names)
    if (absent := ends < 0).any():
        raise InputError(f"{named} names {listed[absent.argmax()]}, which is not in the data.")
    return np.minimum(ends[::2], ends[1::2]), np.maximum(ends[::2], ends[1::2])


def known_places(names: Iterable[Hashable], known: Names, left_out: Names = ()) -> Indices:
    """As `places_of`, refusing a name that is not known."""
    names = list(names)
    try:
        places = places_of(names, known)
    except TypeError:
        raise InputError("A name must be text, a number or a tuple, and not a list.") from None
    if (absent := places < 0).any():
        name = names[int(absent.argmax())]
        if places_of([name], left_out)[0] >= 0:
            raise InputError(
                f"{name} is outside the largest component, so it has no coordinates. Embed with "
                f"{option('components', 'all')}."
            )
        raise InputError(f"No node is named {name!r}. The names look like {known[0]!r}.")
    return places.astype(np.int32)


def read_pairs(given: Any, known: Names, left_out: Names = ()) -> NamedPairs:
    """The pairs in a list, an array, a table, a graph or a file, in order and with repeats."""
    labels = pair_labels(given)
    try:
        codes, distinct = pd.factorize(labels.ravel(), use_na_sentinel=False)
    except TypeError:
        raise _not_pairs() from None
    ends = known_places(distinct.tolist(), known, left_out)[codes]
    return NamedPairs(ends[::2].copy(), ends[1::2].copy(), labels)


def labels_in(source: Any, **reading: Any) -> NDArray[Any]:
    """The two names in each row of a file or a table of pairs."""
    names, first, second = load_pairs(source, **reading)
    return np.asarray(name_index(names).to_numpy(object)[np.column_stack([first, second])])


def pair_labels(given: Any, named: str = "") -> NDArray[Any]:
    """The two names of each pair, in any form that `read_pairs` takes."""
    if isinstance(given, pd.DataFrame):
        if {"source", "target"} <= set(given.columns):
            given = given[["source", "target"]]
        if given.shape[1] != 2:
            return labels_in(given)
        given = given.to_numpy(None if given.dtypes.nunique() == 1 else object)
    if isinstance(given, str | os.PathLike | Graph):
        return labels_in(given)
    if isinstance(given, np.ndarray) and given.shape[1:] == (2,):
        return given
    try:
        rows = list(given.edges() if hasattr(given, "edges") else given)
        if not any(isinstance(row, str) or len(row) != 2 for row in rows):
            ends = (name for row in rows for name in row)
            return np.fromiter(ends, object, 2 * len(rows)).reshape(-1, 2)
    except TypeError:
        pass
    raise _not_pairs(named)


def _not_pairs(named: str = "") -> InputError:
    return InputError(
        f"{named or option('pairs')} must list pairs of names, such as [('a', 'b'), ('a', 'c')]."
    )
