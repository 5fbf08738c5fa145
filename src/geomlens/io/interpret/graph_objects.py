"""Graphs whose nodes are listed, and whose edges have attributes: NetworkX, igraph and files."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from geomlens.core.data import Distances, Graph, Names
from geomlens.core.errors import InputError
from geomlens.core.options import reading_option
from geomlens.io.interpret.arcs import Arcs
from geomlens.io.interpret.columns import refuse_columns
from geomlens.io.interpret.edges import from_arcs
from geomlens.io.interpret.options import Options
from geomlens.io.interpret.values import with_values
from geomlens.io.raw.sizes import refuse_unreadable
from geomlens.io.tables.table import Table


def from_networkx(
    graph: Any,
    options: Options,
    where: str = "The NetworkX graph",
    names: Names | None = None,
    notes: tuple[str, ...] = (),
) -> Graph | Distances:
    """Any of the four graph classes."""
    refuse_unreadable(100 * len(graph) + 150 * graph.number_of_edges(), where)
    number = {node: place for place, node in enumerate(graph)}
    edges = list(graph.edges(data=True))
    pairs = [(number[first], number[second]) for first, second, _ in edges]
    arcs = arcs_of(where, names or tuple(number), pairs, directed=graph.is_directed())
    arcs = with_sets(arcs, [mark for _, mark in graph.nodes(data="bipartite")])
    return from_attributed(replace(arcs, notes=notes), [edge[2] for edge in edges], options)


def from_igraph(graph: Any, options: Options) -> Graph | Distances:
    """Vertices are named by their attribute name, or else label, or else by their numbers."""
    where = "The igraph graph"
    refuse_unreadable(100 * graph.vcount() + 250 * graph.ecount(), where)
    offered = [graph.vs[title] for title in ("name", "label") if title in graph.vs.attributes()]
    names, notes = labels_or_ids(tuple(range(graph.vcount())), offered)
    if offered and not notes and len(set(offered[0]) - {None}) == len(names):
        names = tuple(offered[0])
    arcs = arcs_of(where, names, graph.get_edgelist(), directed=graph.is_directed())
    if "type" in graph.vs.attributes():
        arcs = with_sets(arcs, graph.vs["type"])
    attributes = {title: graph.es[title] for title in graph.es.attributes()}
    return from_attributed(replace(arcs, notes=notes), attributes, options)


def with_sets(arcs: Arcs, marks: Any) -> Arcs:
    """The arcs with two sets, if each node is marked 0 or 1 and every arc joins one of each."""
    if not all(isinstance(mark, int | np.integer | np.bool_) and mark in (0, 1) for mark in marks):
        return arcs
    right = np.array(marks, np.bool_)
    crosses = len(arcs.first) and (right[arcs.first] != right[arcs.second]).all()
    return replace(arcs, right=right) if crosses else arcs


def arcs_of(where: str, names: Names, pairs: Any, *, directed: bool | None) -> Arcs:
    """`pairs` of node numbers. `directed` is None where the input does not say."""
    first, second = np.array(pairs, np.int64).reshape(-1, 2).T
    arcs = Arcs(where=where, names=names, first=first, second=second)
    return replace(arcs, order="listed" if directed is None else "directed" if directed else "none")


def from_attributed(arcs: Arcs, attributes: Any, options: Options) -> Graph | Distances:
    """The edges' attributes, in any form that makes a data frame, act as columns."""
    refuse_for_graph(arcs.where, replace(options, value_column=None))
    frame = pd.DataFrame(attributes)
    columns = range(frame.shape[1])
    table = Table(
        where=f"{arcs.where} (its edges)",
        cells=frame.set_axis(columns, axis=1),
        columns=columns,
        header=frame.columns.tolist(),
    )
    return from_arcs(with_values(arcs, table, columns, options), options)


def refuse_for_graph(where: str, options: Options) -> None:
    """Refuse the options that only a table can take."""
    refuse_columns(where, options)
    if options.kind == "points":
        raise InputError(f"{where} cannot be read as points. Leave out {reading_option('kind')}.")


def labels_or_ids(ids: Names, offered: list[list[Any]]) -> tuple[Names, tuple[str, ...]]:
    """The first list that gives each node a label of its own, or else the ids, and a note."""
    for labels in offered:
        names = tuple("" if label is None else " ".join(str(label).split()) for label in labels)
        if len(set(names) - {""}) == len(ids):
            return names, ()
    if any(label is not None for labels in offered for label in labels):
        return ids, ("Nodes are named by their ids, because labels are missing or repeated.",)
    return ids, ()
