"""Pairs whose ids come from several sets, in which equal ids are not the same node."""

import re
from collections.abc import Hashable, Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from geomlens.core.arrays import Flags, Floats, Offsets
from geomlens.core.data import Distances, Graph, Names
from geomlens.core.errors import InputError, Question
from geomlens.core.wording import counted
from geomlens.io.interpret.arcs import Arcs
from geomlens.io.interpret.edges import from_arcs
from geomlens.io.interpret.options import Options
from geomlens.io.interpret.similarities import are_self_values
from geomlens.io.raw.sizes import refuse_unreadable
from geomlens.io.tables import end_titles
from geomlens.io.tables.table import Table

LEFT, RIGHT = "left", "right"
# Two sets of fewer nodes than this may well be equally large.
_FEW = 10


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


def are_two_sets(table: Table, ends: tuple[int, int]) -> bool:
    """Whether KONECT's comment says so, or titles such as user and film over ids that collide."""
    if re.match(r"% bip\b", table.preamble):
        return True
    if not end_titles.two_sets([table.title(end) for end in ends]):
        return False
    first, second = ({*map(str, pd.unique(table.cells[end]))} for end in ends)
    return not first.isdisjoint(second)


def ask_about_sets(table: Table, ends: tuple[int, int], arcs: Arcs) -> None:
    """Ask if a number that is in both columns may mean one thing on each side."""
    header = [table.title(end) for end in ends]
    is_sided = end_titles.are_sides(*header)
    is_one_set = end_titles.edge_ends(header) or re.match(r"% a?sym\b", table.preamble)
    if (is_one_set and not is_sided) or any(table.role(end) != "integer" for end in ends):
        return
    first, second = (pd.to_numeric(table.cells[end], errors="coerce").to_numpy() for end in ends)
    size = len(arcs.names)
    left, right = (np.bincount(side, minlength=size) > 0 for side in (arcs.first, arcs.second))
    shared = int(np.count_nonzero(left & right))
    loops = first == second
    has_values = arcs.values is not None and (arcs.values != arcs.values[0]).any()
    # In one set, a node's value with itself is 0, 1 or 100 throughout.
    are_selves = loops.any() and has_values and are_self_values(np.asarray(arcs.values)[loops])
    # A list that compares one set with itself has a self pair for each node, or for none.
    has_stray_loops = 0 < loops.sum() < shared or (loops.any() and not are_selves)
    fewer, more = sorted([int(left.sum()), int(right.sum())])
    # One set has its pairs in one order, or about the same names on both sides.
    is_mixed = (first < second).any() and (first > second).any()
    if is_sided:
        start_alike = first.min() == second.min() <= 1 and not _is_mirrored(arcs)
        is_doubtful = has_stray_loops or start_alike
    elif not (is_mixed and _counts_its_own(first, left) and _counts_its_own(second, right)):
        is_doubtful = False
    elif has_stray_loops:
        is_doubtful = more > 1.2 * fewer or (has_values and not are_selves and more < _FEW)
    else:
        is_doubtful = has_values and more >= 1.5 * fewer > 6
    if shared and is_doubtful:
        raise Question(
            f"{table.where}: {table.describe(ends[0])} and {table.describe(ends[1])} have "
            f"{counted(shared, 'id')} in common, but may each number a set of their own.",
            "bipartite",
            {True: "if they are two sets, such as users and films", False: "if they are one"},
        )


def _counts_its_own(ids: Offsets, is_used: Flags) -> bool:
    """Whether a column has nearly every number from 0 or 1 on, and some of them twice."""
    count = int(is_used.sum())
    return bool(ids.min() <= 1 and 0.9 * (np.ptp(ids) + 1) <= count < len(ids))


def _is_mirrored(arcs: Arcs) -> bool:
    """Whether each pair is also listed the other way round."""
    first, second = arcs.first.astype(np.int64), arcs.second.astype(np.int64)
    size = len(arcs.names)
    return bool(np.isin(first * size + second, second * size + first).all())
