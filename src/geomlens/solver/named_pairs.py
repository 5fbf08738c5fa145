"""Pairs of names, as users give them to options."""

import os
from collections.abc import Hashable, Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from geomlens.core.arrays import Offsets
from geomlens.core.data import Distances, Graph, Names
from geomlens.core.errors import InputError
from geomlens.distances.measurements import measurements
from geomlens.io import load_as_given
from geomlens.io.verdicts import refuse_verdicts

Pair: TypeAlias = tuple[Hashable, Hashable]


def edges_of(graph: Graph) -> list[Pair]:
    ends = zip(graph.sources.tolist(), graph.targets.tolist(), strict=True)
    return [(graph.names[first], graph.names[second]) for first, second in ends]


def measured_pairs(data: Graph | Distances) -> tuple[list[Pair], list[float]]:
    """Each row's pair, in one order whichever way round it was given, and each row's value."""
    first, second, values = measurements(data)
    ends = zip(np.minimum(first, second).tolist(), np.maximum(first, second).tolist(), strict=True)
    return [(data.names[low], data.names[high]) for low, high in ends], values.tolist()


def named_pairs(
    option: str,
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
    if isinstance(given, pd.DataFrame) and given.shape[1] == 2:
        given = given.to_numpy(object)
    if isinstance(given, str | os.PathLike | pd.DataFrame | Graph) or hasattr(given, "edges"):
        graph = load_as_given(given, kind="graph", purpose="pairs", encoding=encoding)
        assert isinstance(graph, Graph)
        refuse_verdicts(option, given, graph, encoding, denies=denies)
        if notes is not None and isinstance(given, str | os.PathLike):
            notes += [f"{option}: {note}" for note in graph.notes]
        return edges_of(graph)
    try:
        rows = given.tolist() if isinstance(given, np.ndarray) else list(given)
        if not any(isinstance(row, str) for row in rows):
            return list(dict.fromkeys((first, second) for first, second in rows))
    except (TypeError, ValueError):
        pass
    raise InputError(f"{option} must list pairs of names, such as [('a', 'b'), ('a', 'c')].")


def numbered(option: str, pairs: Sequence[Pair], names: Names) -> tuple[Offsets, Offsets]:
    """The places in `names` of each pair's two ends, the lower one first."""
    # A file's names are text, and an array's are numbers, so either finds the other.
    number: dict[Hashable, int] = {str(name): place for place, name in enumerate(names)}
    number |= {name: place for place, name in enumerate(names)}
    listed = [name for pair in pairs for name in pair]
    ends = np.array([number.get(name, number.get(str(name), -1)) for name in listed], np.int64)
    if (absent := ends < 0).any():
        raise InputError(f"{option} names {listed[absent.argmax()]}, which is not in the data.")
    return np.minimum(ends[::2], ends[1::2]), np.maximum(ends[::2], ends[1::2])
