"""Pairs whose ids come from several sets, in which equal ids are not the same node."""

from collections.abc import Hashable, Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from geomlens.core.arrays import Floats, Offsets
from geomlens.core.data import Distances, Graph, Names
from geomlens.core.errors import InputError
from geomlens.io.interpret.arcs import Arcs
from geomlens.io.interpret.edges import from_arcs
from geomlens.io.interpret.options import Options
from geomlens.io.raw.sizes import refuse_unreadable
from geomlens.io.tables import end_titles
from geomlens.io.tables.table import Table

LEFT, RIGHT = "left", "right"


class Nodes(NamedTuple):
    """The `names`, each row's `pairs` of numbers, and the columns that `qualify` the ids."""

    names: Names
    pairs: Offsets
    qualify: tuple[int, ...]


def qualified(group: Hashable, name: Hashable) -> str:
    """The name of a node whose id only holds within its side, data set or family."""
    return f"{group}:{name}"


def nodes_of(table: Table, ends: tuple[int, int], bipartite: bool) -> Nodes:
    """The nodes of a list of pairs, told apart by their data set, family or side where need be."""
    names, pairs = table.nodes(*ends)
    for find in (end_titles.data_sets, end_titles.families):
        columns = [table.columns[place] for place in find(table.titles) or ()]
        if not columns or not set(columns).isdisjoint(ends):
            continue
        if (1, 0) in end_titles.twins([table.title(end) for end in ends]).values():
            columns.reverse()
        groups, places = table.nodes(columns[0], columns[1])
        if len(groups) > 1:
            found = _within(groups, places, names, pairs, table.where)
            # A family is only part of a name where an id is in two of them.
            if find is end_titles.data_sets or len(found[0]) > len(names):
                return Nodes(*found, (columns[0], columns[1]))
    if bipartite:
        sides = np.broadcast_to(np.arange(2), pairs.shape)
        return Nodes(*_within((LEFT, RIGHT), sides, names, pairs, table.where), ())
    return Nodes(names, pairs, ())


def _within(
    groups: Names, places: Offsets, names: Names, pairs: Offsets, where: str
) -> tuple[Names, Offsets]:
    refuse_unreadable(60 * len(pairs) + 200 * len(names), where)
    codes, keys = pd.factorize((places * len(names) + pairs).ravel())
    both = tuple(
        qualified(groups[key // len(names)], names[key % len(names)]) for key in keys.tolist()
    )
    if len(set(both)) < len(both):
        raise InputError(
            f"{where}: two nodes would have one name, as a:b and c have with a and b:c. Remove the "
            "colons from the names of the data sets."
        )
    return both, codes.reshape(-1, 2)


def sides_of(rows: Iterable[Hashable], columns: Iterable[Hashable]) -> Names:
    """The nodes of a matrix whose rows and columns are two sets."""
    return (*(qualified(LEFT, row) for row in rows), *(qualified(RIGHT, name) for name in columns))


def from_two_sets(
    names: Names,
    rows: int,
    left: Offsets,
    right: Offsets,
    values: Floats,
    where: str,
    notes: tuple[str, ...],
    options: Options,
) -> Graph | Distances:
    """The graph of the entries of such a matrix. Entries that are all 1 only mark the edges."""
    is_right = np.arange(len(names)) >= rows
    second = rows + right.astype(np.int64)
    arcs = Arcs(where=where, names=names, first=left, second=second, right=is_right, notes=notes)
    only_marks = (values == 1).all() and not options.weights and not options.purpose
    return from_arcs(arcs if only_marks else replace(arcs, values=values), options)
