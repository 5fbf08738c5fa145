"""`embed` with ``preserve="hierarchy"``."""

import re
from dataclasses import replace

import numpy as np

from geomlens.core.arrays import Indices
from geomlens.core.data import Data, Graph, Names
from geomlens.core.errors import InputError, Question
from geomlens.core.names import fresh_names
from geomlens.core.options import option, reading_option
from geomlens.core.wording import counted
from geomlens.distances.tree import Tree
from geomlens.embedding.hierarchy.closure import Hierarchy, hierarchy_of
from geomlens.embedding.hierarchy.fit import fit_hierarchy, hierarchy_bytes
from geomlens.embedding.hierarchy.quality import rank_ancestors
from geomlens.embedding.measuring import (
    cut_short_notes,
    in_best_unit,
    measured,
    measuring_bytes,
    whole_view,
)
from geomlens.embedding.result import Embedding
from geomlens.io.interpret.meanings import ask_for_meaning
from geomlens.paths.graphs import graph_of_pairs
from geomlens.runtime.limits import refuse_unfit
from geomlens.runtime.run import Run
from geomlens.spaces.layouts import Shape
from geomlens.spaces.spaces import HYPERBOLIC, Factor, Request

_PARENT_TITLES = {"parent", "ancestor", "hypernym", "superclass", "broader"}
_CHILD_TITLES = {"child", "descendant", "hyponym", "subclass", "narrower"}


def hierarchy_dimension(request: Request) -> int:
    dim = request.dim or 0
    if dim < 2 or (Factor(HYPERBOLIC, dim),) not in request.spaces(dim):
        raise InputError(
            "A hierarchy is embedded in one hyperbolic space of 2 or more dimensions. Give "
            f"{option('space', 'H2')} for a picture, or {option('space', 'H10')} for accuracy."
        )
    return dim


def with_directions(data: Data | Tree, parents_first: bool | None) -> tuple[Graph, bool | None]:
    """The data as a graph with `directions`, and whether they start at parents if that is said."""
    if isinstance(data, Tree):
        if parents_first:
            raise InputError(f"A tree has its own root. Leave out {option('parents_first')}.")
        return _graph_of_tree(data), False
    if not isinstance(data, Graph):
        raise InputError(
            f"A hierarchy is a list of pairs from child to parent, and the input is {data}. If it "
            f"is such a list, give {reading_option('kind', 'graph')}."
        )
    ask_for_meaning(data, links_only=True)
    if not len(data.sources):
        raise InputError("The hierarchy has no pair of a child and its parent.")
    if data.directions is None:
        raise InputError(
            "The graph is undirected, so nothing says which end of an edge is the parent. Give a "
            "directed graph, or a list of pairs from child to parent."
        )
    titled = _parents_first_by_titles(data)
    if titled is None:
        return data, parents_first
    note = f"The titles say that each row starts with the {'parent' if titled else 'child'}."
    if parents_first not in (None, titled):
        raise InputError(f"{note} Leave out {option('parents_first', parents_first)}.")
    return replace(data, notes=(*data.notes, note)), titled


def _parents_first_by_titles(graph: Graph) -> bool | None:
    """What the titles of the two columns say, such as parent_id and child_id, if anything."""
    roles = graph.column_roles or {}
    first, second = (
        set(re.findall("[a-z]+", " ".join(roles.get(end, ())).lower()))
        for end in ("source", "target")
    )
    downward = bool(first & _PARENT_TITLES or second & _CHILD_TITLES)
    upward = bool(first & _CHILD_TITLES or second & _PARENT_TITLES)
    return None if downward == upward else downward


def _graph_of_tree(tree: Tree) -> Graph:
    names, notes = tree.names, tree.notes
    if unnamed := len(tree.parents) - len(tree):
        names += tuple(fresh_names("branch", unnamed, names))
        notes += (f"Named {counted(unnamed, 'branch point')} from '{names[len(tree)]}' on.",)
    children = np.flatnonzero(tree.parents >= 0)
    graph = graph_of_pairs(names, children, tree.parents[children])
    upward = tree.parents[graph.sources] == graph.targets
    return replace(graph, directions=np.where(upward, 1, -1).astype(np.int8), notes=notes)


def embed_hierarchy(
    graph: Graph, parents_first: bool | None, dim: int, seed: int, run: Run
) -> Embedding:
    """`graph` and `parents_first` come from `with_directions`."""
    size, (fit_rng, measure_rng) = len(graph), np.random.default_rng(seed).spawn(2)
    needed = hierarchy_bytes(size, dim) + 80 * len(graph.sources) + measuring_bytes(graph, run)
    refuse_unfit(needed, f"Embedding a hierarchy of {size:,} nodes in {dim:,} dimensions")
    tails, heads = _arcs(graph)
    hierarchy = hierarchy_of(graph.names, *((heads, tails) if parents_first else (tails, heads)))
    notes = []
    if parents_first is None and _is_upside_down(hierarchy):
        hierarchy = hierarchy_of(graph.names, heads, tails)
        notes.append("Each row starts with the parent, since then each node has only one.")
    with run.share_of_time(0.8), run.task(f"Embedding the hierarchy in H{dim}") as update:
        points = fit_hierarchy(hierarchy, dim, fit_rng, run, update)
        notes += cut_short_notes(run)
    shape = Shape((dim,), (-1.0,))
    with run.share_of_time(0.6):
        ranks = rank_ancestors(points, shape, hierarchy.ancestors, measure_rng, run)
    view = whole_view(_direct_links(graph.names, hierarchy, graph.notes))
    points, shape, _ = in_best_unit(
        view, points[np.argsort(hierarchy.nodes)], shape, measure_rng, run
    )
    result = measured(view, points, shape, measure_rng, run, (*notes, *ranks.notes))
    return replace(
        result,
        preserve="hierarchy",
        mean_average_precision=ranks.mean_average_precision,
        mean_rank=ranks.mean_rank,
        ancestors_inside=ranks.ancestors_inside,
    )


def _arcs(graph: Graph) -> tuple[Indices, Indices]:
    """Where the rows start and end. An edge that runs both ways gives a cycle of two."""
    assert graph.directions is not None
    up, down = graph.directions >= 0, graph.directions <= 0
    tails = np.append(graph.sources[up], graph.targets[down])
    return tails, np.append(graph.targets[up], graph.sources[down])


def _direct_links(names: Names, hierarchy: Hierarchy, notes: tuple[str, ...]) -> Graph:
    """The edges that no others imply, so that a tree and its closure give the same result."""
    ends = hierarchy.nodes[hierarchy.parents.owners()], hierarchy.nodes[hierarchy.parents.entries]
    return replace(graph_of_pairs(names, *ends), notes=notes)


def _is_upside_down(hierarchy: Hierarchy) -> bool:
    """Whether the rows start with the parent. If the shape does not tell, the user is asked."""
    second_parents, second_children = (
        int((np.diff(lists.starts) - 1).clip(0).sum())
        for lists in (hierarchy.parents, hierarchy.children)
    )
    # Rows from child to parent are the custom, so it is enough that they are far more like a tree.
    if 2 * second_parents <= second_children:
        return False
    if not second_children:
        return True
    raise Question(
        "Some nodes have several parents whichever way the rows are read.",
        "parents_first",
        {True: "if each row starts with the parent", False: "if it starts with the child"},
    )
