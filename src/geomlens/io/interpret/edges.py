"""From arcs with values to a simple graph, or to distances where every pair has a value."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from geomlens.core.arrays import Flags, Floats
from geomlens.core.data import Distances, Graph, Names
from geomlens.core.errors import InputError, warned
from geomlens.core.options import reading_option
from geomlens.core.wording import counted
from geomlens.io.interpret import similarities
from geomlens.io.interpret.arcs import Arcs
from geomlens.io.interpret.merging import merged
from geomlens.io.interpret.options import Options
from geomlens.io.interpret.scores import sum_scores
from geomlens.io.raw.sizes import refuse_unreadable
from geomlens.io.tables import titles
from geomlens.io.tables.cells import shown
from geomlens.runtime.limits import refuse_large_matrix

_IGNORED = "The edge values were ignored, so every edge counts as one hop"
ARCS_NOTE = "The graph is directed, and its distances ignore the direction of arcs."


def with_values_in_use(notes: tuple[str, ...]) -> tuple[str, ...]:
    """The notes of a graph that is read again, less the one that says its values were ignored."""
    return tuple(note for note in notes if not note.startswith(_IGNORED))


def from_entries(
    names: Names,
    rows: NDArray[np.integer[Any]],
    columns: NDArray[np.integer[Any]],
    values: Floats,
    where: str,
    notes: tuple[str, ...],
    options: Options,
) -> Graph | Distances:
    """The graph of the listed entries of an adjacency matrix, given row by row."""
    order = np.argsort(columns, kind="stable")
    mirrored = ((rows, columns[order]), (columns, rows[order]), (values, values[order]))
    arcs = Arcs(where=where, names=names, first=rows, second=columns, notes=notes)
    if all(np.array_equal(*pair) for pair in mirrored):
        # The second half of a symmetric matrix is no repeat to report.
        upper = rows <= columns
        arcs, values = replace(arcs, first=rows[upper], second=columns[upper]), values[upper]
    else:
        # One triangle is a way to store an undirected graph.
        is_triangle = (rows <= columns).all() or (rows >= columns).all()
        arcs = replace(arcs, order="listed" if is_triangle else "directed")
    wanted = options.weights or options.needs_lengths or options.kind == "distances"
    only_marks = not wanted and options.purpose != "scores" and bool((values == 1).all())
    return from_arcs(arcs if only_marks else replace(arcs, values=values), options)


def from_arcs(arcs: Arcs, options: Options) -> Graph | Distances:
    """Drop loops, merge repeats, and give the values the meaning that was declared."""
    if not arcs.names:
        raise InputError(f"{arcs.where} has no nodes. Give at least one edge.")
    refuse_unreadable((60 if arcs.values is None else 100) * len(arcs.first), arcs.where)
    if options.purpose == "scores":
        return sum_scores(replace(arcs, values=None) if options.weights else arcs, options)
    if options.purpose == "pairs":
        sources, targets = arcs.first.astype(np.int32), arcs.second.astype(np.int32)
        return Graph(names=arcs.names, sources=sources, targets=targets)
    notes = list(arcs.notes)
    similar = _why_similar(arcs)
    meaning = _meaning(arcs, similar, options)
    if meaning == "length" and not options.weights and titles.is_similarity(arcs.title):
        notes.append(
            warned(
                f"The column {arcs.title} was read as lengths; give "
                f"{reading_option('weights', 'similarity')} if larger values mean nearer."
            )
        )
    kept = arcs.first != arcs.second
    if loops := len(kept) - int(np.count_nonzero(kept)):
        notes.append(f"Dropped {counted(loops, 'loop')}.")
    values = None if meaning == "ignore" else _kept_values(arcs, kept, meaning, notes)
    graph = merged(arcs.names, arcs.first[kept], arcs.second[kept], values, used=bool(meaning))
    notes += graph.notes
    if arcs.order == "none":
        graph = replace(graph, directions=None)
    elif arcs.order == "directed" and np.any(graph.directions):
        notes.append(ARCS_NOTE)
    if graph.values is None or arcs.values is None:
        return replace(graph, notes=tuple(notes))
    are_distances = (bool(meaning) or not similar) and _are_distances(arcs, graph, options)
    if arcs.doubt and (meaning or are_distances or similar):
        raise arcs.doubt
    if are_distances or meaning:
        _refuse_two_faced(arcs, options)
    if are_distances:
        if meaning is None and options.kind is None:
            notes.append(
                "Every pair is listed, so the values were read as distances; give "
                f"{reading_option('kind', 'graph')} if they are not."
            )
            notes += similarities.zero_rounding(graph.values)
            if similarities.are_like_identities(graph.values):
                notes.append(similarities.identity_warning())
        return distances_of(graph, graph.values, notes)
    if meaning is None:
        return _with_unused_values(graph, arcs, bool(similar), notes)
    if np.isnan(graph.values).any():
        raise arcs.refuse(
            int(np.argmax(np.isnan(arcs.values) & kept)),
            "has no value. Fill it in, remove the edge, or give "
            f"{reading_option('weights', 'ignore')}.",
        )
    return replace(graph, lengths=graph.values, values=None, notes=tuple(notes))


def _why_similar(arcs: Arcs) -> str | None:
    if arcs.values is None:
        return None
    if arcs.self_similarity:
        return f"each point has {arcs.self_similarity:g} with itself"
    return similarities.why_similar(arcs.title, arcs.selves(), arcs.values)


def _refuse_two_faced(arcs: Arcs, options: Options) -> None:
    is_declared = options.weights or options.kind == "distances"
    if titles.is_two_faced(arcs.title) and not is_declared and not (arcs.selves() == 0).any():
        raise InputError(
            f"{arcs.where}: the values titled {shown(arcs.title)} may be similarities or "
            f"distances. Give {reading_option('weights', 'complement')} if larger values mean "
            f"nearer, or {reading_option('weights', 'length')}."
        )


def _meaning(arcs: Arcs, similar: str | None, options: Options) -> str | None:
    """One of the choices of `weights`, or None where nothing says what the values are."""
    if arcs.values is None or options.weights == "ignore":
        if options.kind == "distances" or options.declares_values:
            given = (
                ("weights", options.weights) if options.declares_values else ("kind", "distances")
            )
            raise InputError(
                f"{arcs.where} has no edge values to use, which {reading_option(*given)} needs. "
                "Add a column of them, or leave out the option."
            )
        return "ignore"
    if options.weights or options.kind == "distances":
        return options.weights or "length"
    if not (options.needs_lengths or titles.is_length(arcs.title)):
        return None
    if similar:
        raise similarities.not_distances(arcs.where, similar)
    return "length"


def _kept_values(arcs: Arcs, kept: Flags, meaning: str | None, notes: list[str]) -> Floats:
    """The values of the `kept` arcs, as lengths if they have a meaning. May keep fewer arcs."""
    values = arcs.values
    assert values is not None
    if (infinite := np.isinf(values) & kept).any():
        raise arcs.refuse(int(infinite.argmax()), "has an infinite value. Correct or remove it.")
    if meaning == "complement":
        selves = similarities.self_similarities(arcs.selves(), values)
        notes.append(similarities.complement_note(selves))
        tops = selves[arcs.first[kept]] / 2 + selves[arcs.second[kept]] / 2
        return similarities.complement(values[kept], tops, arcs.where)
    if meaning == "similarity":
        if (negative := (values < 0) & kept).any():
            raise arcs.refuse(
                int(negative.argmax()),
                "has a negative similarity, which gives no length. Remove it, or give "
                f"{reading_option('weights', 'complement')} or "
                f"{reading_option('weights', 'ignore')}.",
            )
        if zeros := int(np.count_nonzero(kept & (values == 0))):
            notes.append(f"Dropped {counted(zeros, 'pair')} with a similarity of zero.")
        kept &= values != 0
        if (tiny := kept & (values < 1 / np.finfo(np.float64).max * 2)).any():
            raise arcs.refuse(
                int(tiny.argmax()), "has a similarity too small to give a length. Set it to zero."
            )
        return 1 / values[kept]
    values = values[kept]
    if meaning == "length":
        notes += similarities.zero_rounding(values)
    return values


def _with_unused_values(graph: Graph, arcs: Arcs, similar: bool, notes: list[str]) -> Graph:
    assert arcs.values is not None
    uses = [
        reading_option("weights", use)
        for use in ("complement" if similar else "length", "similarity")
    ]
    cause = "they are similarities, so " if similar else ""
    notes.append(warned(f"{_IGNORED}; {cause}give {' or '.join(uses)} to use them."))
    if similar:
        selves = similarities.self_similarities(arcs.selves(), arcs.values)
        graph = replace(graph, self_similarity=float(np.median(selves)))
    return replace(graph, notes=tuple(notes))


def refuse_hops_of_similarities(graph: Graph) -> None:
    """Where most pairs have a similarity, the hops between them say next to nothing."""
    pairs = len(graph) * (len(graph) - 1) // 2
    if graph.self_similarity and graph.lengths is None and 2 * len(graph.sources) > pairs:
        raise InputError(
            "The pairs' values are similarities, and not distances. Give "
            f"{reading_option('weights', 'complement')} for {graph.self_similarity:g} less each, "
            f"{reading_option('weights', 'similarity')} for 1 / value, "
            f"{reading_option('weights', 'length')} if they are distances after all, or "
            f"{reading_option('weights', 'ignore')} to count hops."
        )


def _are_distances(arcs: Arcs, graph: Graph, options: Options) -> bool:
    if options.kind is not None:
        return options.kind == "distances"
    if len(graph.sources) < max(len(graph) * (len(graph) - 1) // 2, 1):
        return False
    if options.weights == "similarity":
        return False
    if options.needs_lengths or options.weights == "complement":
        return True
    is_graph = arcs.title in (titles.GRAPH_LENGTH, titles.GRAPH_VALUE)
    is_alike = titles.is_similarity(arcs.title) or titles.is_match_value(arcs.title)
    return arcs.may_be_distances and not is_graph and not (options.weights is None and is_alike)


def distances_of(graph: Graph, lengths: Floats, notes: list[str]) -> Distances:
    refuse_large_matrix(len(graph), f"Give {reading_option('kind', 'graph')}.")
    matrix = np.full((len(graph), len(graph)), np.nan)
    matrix[graph.sources, graph.targets] = matrix[graph.targets, graph.sources] = lengths
    np.fill_diagonal(matrix, 0.0)
    return Distances(names=graph.names, matrix=matrix, sides=graph.sides, notes=tuple(notes))
