"""The parts of the data between which there is no distance."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Literal, TypeAlias, get_args

import numpy as np

from geomlens.core.arrays import Flags, Indices
from geomlens.core.data import Data, Distances, Graph, Names, Points, entries_of, has_unknown
from geomlens.core.errors import Question, check_choice
from geomlens.core.wording import counted
from geomlens.distances.view import submatrix
from geomlens.paths.graphs import chosen, component_labels, subgraph

Components: TypeAlias = Literal["all", "largest"]


def labels_of(data: Data) -> Indices:
    """Each point's component, numbered from the largest down."""
    if isinstance(data, Points) or (isinstance(data, Distances) and not has_unknown(data)):
        return np.zeros(len(data), np.int32)
    labels = component_labels(data) if isinstance(data, Graph) else _groups(~np.isnan(data.matrix))
    ranks = np.argsort(np.argsort(-np.bincount(labels), kind="stable"))
    return ranks[labels].astype(np.int32)


def _groups(known: Flags) -> Indices:
    """A breadth-first search on the matrix itself, since a list of its pairs is 50 times larger."""
    labels = np.full(len(known), -1, np.int32)
    while (labels < 0).any():
        label, frontier = labels.max() + 1, np.flatnonzero(labels < 0)[:1]
        while len(frontier):
            labels[frontier] = label
            frontier = np.flatnonzero(known[frontier].any(axis=0) & (labels < 0))
    return labels


def part_of(data: Graph | Distances, kept: Flags) -> Graph | Distances:
    return subgraph(data, kept) if isinstance(data, Graph) else submatrix(data, kept)


def parts_of(data: Graph | Distances, groups: Indices) -> Iterator[Graph | Distances]:
    """The data of each group in turn. Halving keeps this quick for any number of groups."""
    middle = (int(groups.min()) + int(groups.max())) // 2
    if (lower := groups <= middle).all():
        yield data
        return
    for kept in (lower, ~lower):
        yield from parts_of(part_of(data, kept), groups[kept])


def is_one_place(data: Graph | Distances) -> bool:
    entries = entries_of(data)
    return bool(entries.size) and not (entries > 0).any()


def taken(data: Data, components: Components, *, by: str | None = None) -> tuple[Data, Names]:
    """The data that `components` asks for, and the names that this leaves out.

    `by` names what is made of the data, if that can hold only one component.
    """
    check_choice("components", components, get_args(Components))
    if components == "all" and by is None:
        return data, ()
    labels = labels_of(data)
    if isinstance(data, Points) or not labels.any():
        return data, ()
    largest = labels == 0
    size = f"{int(largest.sum()):,} of the {counted(len(data), 'node')}"
    if components == "all":
        raise Question(
            f"The data has {labels.max() + 1:,} components with no distance between them, and {by} "
            "holds only one.",
            "components",
            {"largest": f"to use the largest, which has {size}"},
        )
    note = f"Only the largest component is used, which has {size}."
    return replace(part_of(data, largest), notes=(*data.notes, note)), chosen(data.names, ~largest)


def covering(left_out: Names) -> str:
    """Words for the first line of a result that holds only the largest component."""
    return f" (the largest component, without {counted(len(left_out), 'node')})" if left_out else ""
