"""From arcs with values to a simple graph, or to distances where every pair has a value."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from geomlens.core.arrays import Floats, Indices
from geomlens.core.data import Distances, Graph, Names
from geomlens.core.errors import InputError, warned
from geomlens.core.wording import counted, figure
from geomlens.io.advice import read_option
from geomlens.io.interpret.columns import find_column
from geomlens.io.interpret.options import Options
from geomlens.io.interpret.scores import sum_scores, with_scores
from geomlens.io.raw.sizes import refuse_unreadable
from geomlens.io.tables import titles
from geomlens.io.tables.cells import shown
from geomlens.io.tables.table import Table
from geomlens.runtime.limits import refuse_large_matrix

_IGNORED = "The edge values were ignored, so every edge counts as one hop"
_ROUNDING = 1e-9


@dataclass(frozen=True, kw_only=True, eq=False)
class Arcs:
    """Pairs of node numbers as the input lists them, with loops and repeats.

    `title` is that of the values. Only a list of pairs `may_be_distances` without being told so.
    For clustering, values may be weights for a pair, beside weights `against` it.
    """

    where: str
    names: Names
    first: NDArray[np.integer[Any]]
    second: NDArray[np.integer[Any]]
    values: Floats | None = None
    against: Floats | None = None
    title: Hashable = ""
    may_be_distances: bool = False
    place: Callable[[int], str] | None = None
    notes: tuple[str, ...] = ()

    def refuse(self, arc: int, problem: str) -> InputError:
        ends = " and ".join(shown(self.names[end[arc]]) for end in (self.first, self.second))
        where = self.place(arc) if self.place else self.where
        return InputError(f"{where}: the edge between {ends} {problem}")


def with_values_in_use(notes: tuple[str, ...]) -> tuple[str, ...]:
    """The notes of a graph that is read again, less the one that says its values were ignored."""
    return tuple(note for note in notes if not note.startswith(_IGNORED))


def with_values(arcs: Arcs, table: Table, columns: Sequence[int], options: Options) -> Arcs:
    """Add the values of the likeliest of these columns, and say which ones were skipped."""
    if options.weights == "ignore":
        return arcs
    if options.value_column is not None:
        column = find_column(table, "value_column", options.value_column)
        if column not in columns:
            raise InputError(
                f"{table.where}: {table.describe(column)} holds an end of each edge. Give "
                f"{read_option('value_column')} another column, or choose the ends with "
                f"{read_option('source_column')} and {read_option('target_column')}."
            )
        return replace(arcs, values=table.numbers([column])[:, 0], title=table.title(column))
    if options.purpose == "scores":
        return with_scores(arcs, table, columns, options)
    numeric = [column for column in columns if table.role(column) in ("integer", "number")]
    lengths = [c for c in columns if titles.is_length(table.title(c)) and table.role(c) != "empty"]
    named = [column for column in numeric if titles.is_value(table.title(column))]
    if options.weights == "similarity":
        lengths = [column for column in named if titles.is_similarity(table.title(column))]
    others = [column for column in numeric if not titles.is_group(table.title(column))]
    chosen = next(iter([c for c in lengths if c in numeric] + named + lengths + others), None)
    chosen = next(iter(_wanted(table, numeric, options.purpose)), chosen)
    if skipped := [table.describe(column) for column in columns if column != chosen]:
        more = f" and {len(skipped) - 5:,} more" if len(skipped) > 5 else ""
        source = "" if chosen is None else f"; edge values come from {table.describe(chosen)}"
        if len({*lengths, *named, *others}) > 1:
            source += f" ({read_option('value_column')} chooses another)"
        arcs = replace(
            arcs, notes=(*arcs.notes, f"Skipped {', '.join(skipped[:5])}{more}{source}.")
        )
    if chosen is None:
        return arcs
    return replace(arcs, values=table.numbers([chosen])[:, 0], title=table.title(chosen))


def _wanted(table: Table, numeric: Sequence[int], purpose: str | None) -> list[int]:
    """The columns that suit a purpose, best first."""
    if purpose == "weights":
        return [column for column in numeric if "weight" in str(table.title(column)).lower()]
    if purpose == "marks":
        found = {column: set(np.unique(table.numbers([column]))) for column in numeric}
        return sorted((c for c in numeric if found[c] <= {-1, 1}), key=lambda c: -len(found[c]))
    return []


def from_entries(
    names: Names,
    rows: NDArray[np.integer[Any]],
    columns: NDArray[np.integer[Any]],
    values: Floats,
    where: str,
    notes: tuple[str, ...],
    options: Options,
) -> Graph | Distances:
    """The graph of the nonzero entries of an adjacency matrix, given row by row."""
    order = np.argsort(columns, kind="stable")
    mirrored = ((rows, columns[order]), (columns, rows[order]), (values, values[order]))
    if all(np.array_equal(*pair) for pair in mirrored):
        # The second half of a symmetric matrix is no repeat to report.
        upper = rows <= columns
        rows, columns, values = rows[upper], columns[upper], values[upper]
    wanted = options.weights or options.needs_lengths or options.kind == "distances"
    only_marks = not wanted and options.purpose != "scores" and bool((values == 1).all())
    arcs = Arcs(where=where, names=names, first=rows, second=columns, notes=notes)
    return from_arcs(arcs if only_marks else replace(arcs, values=values), options)


def from_arcs(arcs: Arcs, options: Options) -> Graph | Distances:
    """Drop loops, merge repeats, and give the values the meaning that was declared."""
    if not arcs.names:
        raise InputError(f"{arcs.where} has no nodes. Give at least one edge.")
    refuse_unreadable((50 if arcs.values is None else 90) * len(arcs.first), arcs.where)
    if options.purpose == "scores":
        return sum_scores(replace(arcs, values=None) if options.weights else arcs, options)
    notes = list(arcs.notes)
    meaning = _meaning(arcs, options)
    if meaning == "length" and not options.weights and titles.is_similarity(arcs.title):
        notes.append(
            warned(
                f"The column {arcs.title} was read as lengths; give "
                f"{read_option('weights', 'similarity')} if larger values mean nearer."
            )
        )
    values = None if meaning == "ignore" else arcs.values
    kept = arcs.first != arcs.second
    if loops := len(kept) - int(np.count_nonzero(kept)):
        notes.append(f"Dropped {counted(loops, 'loop')}.")
    if values is not None and (infinite := np.isinf(values) & kept).any():
        raise arcs.refuse(int(infinite.argmax()), "has an infinite value. Correct or remove it.")
    if values is not None and meaning == "similarity":
        if (negative := (values < 0) & kept).any():
            raise arcs.refuse(
                int(negative.argmax()),
                "has a negative similarity, which gives no length. Remove it, or give "
                f"{read_option('weights', 'ignore')}.",
            )
        if zeros := int(np.count_nonzero(kept & (values == 0))):
            notes.append(f"Dropped {counted(zeros, 'pair')} with a similarity of zero.")
        kept &= values != 0
        if (tiny := kept & (values < 1 / np.finfo(np.float64).max * 2)).any():
            raise arcs.refuse(
                int(tiny.argmax()), "has a similarity too small to give a length. Set it to zero."
            )
        values = 1 / np.where(kept, values, 1)
    graph = _merged(arcs, kept, values, meaning is not None, notes)
    if graph.values is None:
        return replace(graph, notes=tuple(notes))
    if _are_distances(arcs, graph, options):
        if meaning is None and options.kind is None:
            notes.append(
                "Every pair is listed, so the values were read as distances; give "
                f"{read_option('kind', 'graph')} if they are not."
            )
        return distances_of(graph, graph.values, notes)
    if meaning is None:
        note = (
            f"{_IGNORED}; give {read_option('weights', 'length')} or "
            f"{read_option('weights', 'similarity')} to use them."
        )
        return replace(graph, notes=(*notes, warned(note)))
    if np.isnan(graph.values).any():
        assert values is not None
        raise arcs.refuse(
            int(np.argmax(np.isnan(values) & kept)),
            "has no value. Fill it in, remove the edge, or give "
            f"{read_option('weights', 'ignore')}.",
        )
    return replace(graph, lengths=graph.values, values=None, notes=tuple(notes))


def _meaning(arcs: Arcs, options: Options) -> str | None:
    """One of the choices of `weights`, or None where nothing says what the values are."""
    as_lengths = options.kind == "distances"
    if arcs.values is None or options.weights == "ignore":
        if as_lengths or options.weights in ("length", "similarity"):
            given = ("kind", "distances") if as_lengths else ("weights", options.weights)
            raise InputError(
                f"{arcs.where} has no edge values to use, which {read_option(*given)} needs. Add a "
                "column of them, or leave out the option."
            )
        return "ignore"
    as_lengths = as_lengths or options.needs_lengths or titles.is_length(arcs.title)
    return options.weights or ("length" if as_lengths else None)


def _merged(
    arcs: Arcs, kept: NDArray[np.bool_], values: Floats | None, used: bool, notes: list[str]
) -> Graph:
    """Each pair once, in sorted order, with the mean of its known values in `Graph.values`."""
    size = len(arcs.names)
    keys = np.minimum(arcs.first, arcs.second).astype(np.int64) * size
    keys += np.maximum(arcs.first, arcs.second)
    keys = keys[kept]
    if values is None:
        keys.sort()
    else:
        order = np.argsort(keys, kind="stable")
        keys, values = keys[order], values[kept][order]
    starts = np.flatnonzero(np.diff(keys, prepend=-1))
    counts = None
    if repeats := len(keys) - len(starts):
        note = f"Merged {counted(repeats, 'repeated or reversed edge')}."
        if values is not None:
            counts = np.add.reduceat(~np.isnan(values), starts, dtype=np.int32)
            values, differing, spread = _means(values, starts, counts)
            if differing:
                note = (
                    f"{note[:-1]}, and averaged the values of {counted(differing, 'pair')}, with "
                    f"a largest difference of {figure(spread)}."
                )
                if used and spread > _ROUNDING * np.nanmax(np.abs(values)):
                    warned(note)
        notes.append(note)
    sources, targets = np.divmod(keys[starts], size)
    return Graph(
        names=arcs.names,
        sources=sources.astype(np.int32),
        targets=targets.astype(np.int32),
        values=values,
        repeats=counts,
    )


def _means(values: Floats, starts: NDArray[np.intp], counts: Indices) -> tuple[Floats, int, float]:
    """The mean of each run of values, how many runs disagree, and the widest disagreement."""
    least = np.fmin.reduceat(values, starts)
    spread = np.nan_to_num(np.fmax.reduceat(values, starts) - least)
    means = np.add.reduceat(np.nan_to_num(values), starts) / np.maximum(counts, 1)
    # Equal values stay exact, which their sum over their count need not be.
    return np.where(spread > 0, means, least), int(np.count_nonzero(spread)), float(spread.max())


def _are_distances(arcs: Arcs, graph: Graph, options: Options) -> bool:
    if options.kind is not None:
        return options.kind == "distances"
    if len(graph.sources) < max(len(graph) * (len(graph) - 1) // 2, 1):
        return False
    if options.weights == "similarity":
        return False
    if options.needs_lengths:
        return True
    is_graph = arcs.title in (titles.GRAPH_LENGTH, titles.GRAPH_VALUE)
    is_similarity = options.weights is None and titles.is_similarity(arcs.title)
    return arcs.may_be_distances and not is_graph and not is_similarity


def distances_of(graph: Graph, lengths: Floats, notes: list[str]) -> Distances:
    refuse_large_matrix(len(graph), f"Give {read_option('kind', 'graph')}.")
    matrix = np.full((len(graph), len(graph)), np.nan)
    matrix[graph.sources, graph.targets] = matrix[graph.targets, graph.sources] = lengths
    np.fill_diagonal(matrix, 0.0)
    return Distances(names=graph.names, matrix=matrix, notes=tuple(notes))
