"""From a table whose ends are known to a graph or distances."""

import re
from dataclasses import replace

import numpy as np

from geomlens.core.data import Distances, Graph
from geomlens.core.errors import InputError
from geomlens.core.options import reading_option
from geomlens.io.interpret.arcs import Arcs
from geomlens.io.interpret.edges import from_arcs
from geomlens.io.interpret.options import Options
from geomlens.io.interpret.points import has_row_names
from geomlens.io.interpret.suited import with_suited_values
from geomlens.io.interpret.suspect_names import check_names
from geomlens.io.interpret.two_sets import (
    from_two_sets,
    nodes_of,
    sides_of,
)
from geomlens.io.interpret.values import with_values
from geomlens.io.tables import end_titles, titles
from geomlens.io.tables.table import Table

# What KONECT and SNAP say in the comments above an edge list.
_DIRECTED = re.compile(r"% asym\b|# Directed\b")


def from_pair_list(table: Table, ends: tuple[int, int], options: Options) -> Graph | Distances:
    notes = list(table.notes)
    bipartite = bool(options.bipartite)
    names, pairs, qualify = nodes_of(table, ends, bipartite)
    tails = [end for end in ends if end_titles.is_tail(table.title(end))] or [min(ends)]
    if options.source_column is None and tails[0] != ends[0]:
        pairs, ends, qualify = pairs[:, ::-1], (ends[1], ends[0]), qualify[::-1]
    if table.origin and not all(table.cells[end].dtype.kind == "i" for end in ends):
        notes += check_names(names, table.where, options)
    arcs = Arcs(
        where=table.where,
        names=names,
        first=pairs[:, 0],
        second=pairs[:, 1],
        may_be_distances=True,
        order="directed" if _is_directed(table) else "listed",
        right=np.bincount(pairs[:, 1], minlength=len(names)) > 0 if bipartite else None,
        place=table.place,
        notes=tuple(notes),
    )
    others = [column for column in table.columns if column not in (*ends, *qualify)]
    arcs = with_suited_values(with_values(arcs, table, others, options), options)
    used = [c for c in others if arcs.values is not None and table.title(c) == arcs.title][:1]
    roles = table.roles(
        source=[*qualify[:1], ends[0]],
        target=[*qualify[1:], ends[1]],
        values=used,
        skipped=[column for column in others if column not in used],
    )
    return replace(from_arcs(arcs, options), column_roles=roles)


def from_incidence(table: Table, options: Options) -> Graph | Distances:
    """A matrix whose rows and columns are two sets, with an edge for each entry that is not 0."""
    first, *rest = table.columns
    is_named = has_row_names(table)
    columns = rest if is_named else table.columns
    row_names = table.labels(first) if is_named else range(len(table))
    column_names = map(table.title, columns) if table.header else range(len(columns))
    names = sides_of(row_names, column_names)
    if len(set(names)) < len(names):
        raise InputError(f"{table.where} has two rows or two columns of one name. Rename one.")
    matrix = np.nan_to_num(table.numbers(columns), posinf=np.inf, neginf=-np.inf)
    left, right = np.nonzero(matrix)
    values = matrix[left, right]
    note = (
        "The rows and the columns were read as the two sets; give "
        f"{reading_option('source_column')} and {reading_option('target_column')} if each row is a "
        "pair."
    )
    notes = (*table.notes, note)
    return from_two_sets(names, len(table), left, right, values, table.where, notes, options)


def _is_directed(table: Table) -> bool:
    """Whether a comment says so, or Gephi's column Type."""
    types = (c for c in table.columns if titles.plain(table.title(c)) == "type")
    words = {word.lower() for column in types for word in map(str, table.cells[column].iloc[:1000])}
    return "directed" in words or bool(_DIRECTED.match(table.preamble))
