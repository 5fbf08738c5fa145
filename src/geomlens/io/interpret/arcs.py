"""The rows of a list of pairs, while their input is still at hand."""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from geomlens.core.arrays import Floats
from geomlens.core.data import Graph, Named, Names
from geomlens.core.errors import Ambiguity, Choice, InputError
from geomlens.core.rows import Rows
from geomlens.io.tables.cells import shown


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Arcs(Rows):
    """`Rows` with the `names` of their nodes, the `notes` so far, and the `place` of each row."""

    names: Names
    place: Callable[[int], str] | None = None
    notes: tuple[str, ...] = ()

    def refuse(self, arc: int, problem: str, fix: str = "", *ways: Choice) -> InputError:
        ends = " and ".join(shown(self.names[end[arc]]) for end in (self.first, self.second))
        where = self.place(arc) if self.place else self.where
        problem = f"{where}: the edge between {ends} {problem}"
        return Ambiguity(problem, ways, fix=fix) if ways else InputError(problem)

    def selves(self) -> Floats:
        """Each node's value with itself, or NaN."""
        found = np.full(len(self.names), np.nan)
        if self.values is not None:
            loops = self.first == self.second
            found[self.first[loops]] = self.values[loops]
        return found

    def as_rows(self, **changes: Any) -> Rows:
        """What the data keeps, which holds on to nothing of the input."""
        ends = {end: getattr(self, end).astype(np.int32, copy=False) for end in ("first", "second")}
        return Rows(**_fields_of(self) | ends | changes)


def arcs_of_data(data: Named, rows: Rows) -> Arcs:
    """The rows of data that was read already, as they were before their values had a meaning."""
    notes = tuple(note for note in data.notes if note not in rows.view_notes)
    return Arcs(**_fields_of(replace(rows, view_notes=())), names=data.names, notes=notes)


def rows_of(graph: Graph) -> Rows:
    """The graph's rows, or one for each edge and direction if it was not read from any."""
    if graph.rows is not None:
        return graph.rows
    ways = np.ones(len(graph.sources), np.int8) if graph.directions is None else graph.directions
    edges = np.append(np.flatnonzero(ways >= 0), np.flatnonzero(ways <= 0))
    is_forward = np.arange(len(edges)) < np.count_nonzero(ways >= 0)
    values = graph.values if graph.lengths is None else graph.lengths
    return Rows(
        first=np.where(is_forward, graph.sources[edges], graph.targets[edges]),
        second=np.where(is_forward, graph.targets[edges], graph.sources[edges]),
        values=None if values is None else values[edges],
        title="" if graph.lengths is None else "length",
        meaning=None if graph.lengths is None else "length",
        order="none" if graph.directions is None else "listed",
        where=repr(graph),
    )


def _fields_of(rows: Rows) -> dict[str, Any]:
    return {field.name: getattr(rows, field.name) for field in fields(Rows)}
