"""From the rows of a list of pairs to its simple view: a graph of routes, or distances."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from geomlens.core.arrays import Flags, Floats
from geomlens.core.data import Distances, Graph, Names
from geomlens.core.errors import Choice, InputError
from geomlens.core.rows import Meaning
from geomlens.core.wording import counted
from geomlens.distances.measurements import digest_of
from geomlens.distances.merging import Rule, as_matrix, merged
from geomlens.io.interpret import similarities
from geomlens.io.interpret.arcs import Arcs
from geomlens.io.interpret.meanings import are_distances_by_content, meaning_of
from geomlens.io.interpret.options import Options
from geomlens.io.interpret.suited import with_suited_values
from geomlens.io.raw.sizes import refuse_unreadable
from geomlens.io.tables import titles
from geomlens.io.tables.cells import shown

_TRIAL_ROWS = 100_000
_AS_HOPS = Choice({"weights": "ignore"}, "to count every row as one hop")
ARCS_NOTE = "The graph is directed, and its distances ignore the direction of arcs."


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
    """Keep the rows, and beside them each pair once, with the length that its values mean."""
    if not arcs.names:
        raise InputError(f"{arcs.where} has no nodes. Give at least one edge.")
    if options.trial and len(arcs.first) > 2 * _TRIAL_ROWS and options.trial.cuts():
        arcs = arcs.take(np.arange(len(arcs.first)) < _TRIAL_ROWS)
    refuse_unreadable((70 if arcs.values is None else 110) * len(arcs.first), arcs.where)
    arcs = with_suited_values(arcs, options)
    meaning = meaning_of(arcs, options)
    if meaning == "ignore":
        arcs = replace(arcs, values=None, title="", columns={})
    data, notes = _view(arcs, meaning, options)
    notes = [*arcs.view_notes, *notes]
    if isinstance(data, Distances) and meaning is None:
        meaning = "length"
    is_dense = isinstance(data, Graph) and lists_most_pairs(data) and options.kind is None
    if arcs.doubt and meaning != "ignore" and (meaning or is_dense):
        raise arcs.doubt
    declared = bool(options.weights or options.kind == "distances")
    arcs = replace(arcs, may_be_distances=arcs.may_be_distances and options.kind != "graph")
    rows = arcs.as_rows(
        meaning=meaning, declared=declared, view_notes=tuple(notes), view_digest=digest_of(data)
    )
    if options.purpose == "scores":
        # Scores are checked next, and their faults are named by line.
        rows = replace(arcs, view_notes=rows.view_notes)
    return replace(data, rows=rows, notes=(*arcs.notes, *notes))


def _view(
    arcs: Arcs, meaning: Meaning | None, options: Options
) -> tuple[Graph | Distances, list[str]]:
    notes = []
    kept = arcs.first != arcs.second
    if loops := len(kept) - int(np.count_nonzero(kept)):
        notes.append(f"Dropped {counted(loops, 'loop')}.")
    values = None if arcs.values is None else _kept_values(arcs, kept, meaning, notes)
    first, second = (
        (arcs.first, arcs.second) if kept.all() else (arcs.first[kept], arcs.second[kept])
    )

    def merged_by(rule: Rule) -> Graph:
        return merged(arcs.names, first, second, values, rule)

    rule, how = _rule(arcs, meaning)
    graph = merged_by(rule)
    repeats = len(first) - len(graph.sources)
    is_matrix = _are_distances(arcs, graph, meaning, options)
    if is_matrix and meaning != "complement":
        how = ": each pair has the mean of its distances"
        graph = merged_by("mean") if repeats and rule != "mean" else graph
    elif rule == "sum" and repeats and _is_mirrored(graph, arcs):
        graph, how = merged_by("mean"), ""
    # A job on links keeps the directions, and says itself what it merged.
    are_routes = options.purpose != "links"
    if repeats and are_routes:
        notes.append(f"Merged {counted(repeats, 'repeated or reversed edge')}{how}.")
    if arcs.order == "none":
        graph = replace(graph, directions=None)
    elif arcs.order == "directed" and np.any(graph.directions) and are_routes:
        notes.append(ARCS_NOTE)
    if graph.values is None or arcs.values is None or not (is_matrix or meaning):
        return graph, notes
    lengths = graph.values
    if meaning == "similarity":
        lengths = 1 / np.abs(lengths)
    else:
        notes += similarities.zero_rounding(lengths)
    if meaning == "similarity" and not options.weights:
        notes.append(f"The values titled {shown(arcs.title)} are strengths: a length is 1 / value.")
    if is_matrix:
        if meaning is None:
            notes.append("The values were read as distances, since they behave as such.")
        return as_matrix(graph, lengths), notes
    if np.isnan(lengths).any():
        raise arcs.refuse(
            int(np.argmax(np.isnan(arcs.values) & kept)),
            "has no value.",
            "Fill it in, or remove the edge.",
            _AS_HOPS,
        )
    return replace(graph, lengths=lengths, values=None), notes


def _rule(arcs: Arcs, meaning: Meaning | None) -> tuple[Rule, str]:
    """What a route makes of several rows for one pair, and the words for that."""
    if meaning in (None, "ignore"):
        return "mean", ""
    if meaning == "length":
        return "least", ": each pair has its shortest length"
    is_bounded = titles.is_resemblance(arcs.title) or titles.is_two_faced(arcs.title)
    if meaning == "similarity" and not is_bounded:
        return "sum", ": the strengths of each pair add up"
    return "least", ": each pair has its best hit"


def _is_mirrored(summed: Graph, arcs: Arcs) -> bool:
    """Whether each edge is listed once each way with one value, as a symmetric matrix has it."""
    assert arcs.values is not None
    forward = (arcs.first < arcs.second) & (arcs.values != 0)
    if np.any(summed.directions) or np.count_nonzero(forward) != len(summed.sources):
        return False
    half = merged(
        arcs.names, arcs.first[forward], arcs.second[forward], arcs.values[forward], "sum"
    )
    return bool(np.array_equal(2 * np.asarray(half.values), np.asarray(summed.values)))


def _kept_values(arcs: Arcs, kept: Flags, meaning: Meaning | None, notes: list[str]) -> Floats:
    """The values of the `kept` rows, ready for their `_rule`. May keep fewer rows."""
    values = arcs.values
    assert values is not None
    if (infinite := np.isinf(values) & kept).any():
        raise arcs.refuse(int(infinite.argmax()), "has an infinite value. Correct or remove it.")
    if meaning == "complement":
        selves = similarities.self_similarities(arcs.selves(), values, arcs.title)
        notes.append(similarities.complement_note(selves))
        tops = selves[arcs.first[kept]] / 2 + selves[arcs.second[kept]] / 2
        return similarities.complement(values[kept], tops, arcs.where)
    if meaning != "similarity":
        return values if kept.all() else values[kept]
    if (negative := (values < 0) & kept).any():
        raise arcs.refuse(
            int(negative.argmax()),
            "has a negative similarity, which gives no length.",
            "Remove it.",
            Choice({"weights": "complement"}, "for the self-similarity less each value"),
            _AS_HOPS,
        )
    if zeros := int(np.count_nonzero(kept & (values == 0))):
        notes.append(f"Dropped {counted(zeros, 'pair')} with a similarity of zero.")
    kept &= values != 0
    if (tiny := kept & (values < 1 / np.finfo(np.float64).max * 2)).any():
        raise arcs.refuse(
            int(tiny.argmax()), "has a similarity too small to give a length. Set it to zero."
        )
    # The best hit is the least of the negatives.
    return values[kept] if _rule(arcs, meaning)[0] == "sum" else -values[kept]


def lists_most_pairs(graph: Graph) -> bool:
    """Whether it has half of all pairs, and as many as a network of roads can have at the most."""
    nodes = len(graph)
    return len(graph.sources) >= max(nodes * (nodes - 1) / 4, 3 * nodes - 6, 1)


def _are_distances(arcs: Arcs, graph: Graph, meaning: Meaning | None, options: Options) -> bool:
    if options.kind is not None:
        return options.kind == "distances"
    if meaning in ("similarity", "ignore") or options.purpose == "links":
        return False
    if arcs.may_be_distances and arcs.title != titles.GRAPH_LENGTH:
        return lists_most_pairs(graph) and (bool(meaning) or are_distances_by_content(arcs, graph))
    # What is a graph by its format stays one, unless it is a whole matrix to be mended or inverted.
    is_complete = len(graph.sources) == max(len(graph) * (len(graph) - 1) // 2, 1)
    return is_complete and (options.needs_lengths or meaning == "complement")
