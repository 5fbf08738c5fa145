"""Pajek networks.

NetworkX takes every line after the first list of edges for an edge, later headings included, and
merges nodes that have the same label.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from geomlens.core.data import Data
from geomlens.core.errors import InputError, warned
from geomlens.io.interpret.arcs import Arcs
from geomlens.io.interpret.edges import from_arcs
from geomlens.io.interpret.graph_objects import labels_or_ids, refuse_for_graph, with_sets
from geomlens.io.interpret.options import Options
from geomlens.io.raw.files import File, text_of
from geomlens.io.raw.sizes import refuse_idle_nodes, refuse_unreadable
from geomlens.io.tables.cells import is_word, shown, to_number

_CELL = re.compile(r'"[^"]*"|\S+')
_PAIRS, _LISTS = ("*edges", "*arcs"), ("*edgeslist", "*arcslist")
_OTHER_DATA = ("*partition", "*vector", "*permutation", "*cluster", "*hierarchy")


@dataclass
class _Network:
    size: int = 0
    #: In a network of two modes, the number of nodes of the first, which are a matrix's rows.
    first_mode: int = 0
    labels: dict[int, str] = field(default_factory=dict)
    arcs: list[tuple[int, int, float, int]] = field(default_factory=list)
    has_values: bool = False
    has_arcs: bool = False
    matrix_cells: int = 0

    def node(self, cell: str) -> int:
        if not (cell.isdecimal() and len(cell) < 19 and 1 <= int(cell) <= self.size):
            raise ValueError(
                f"{shown(cell)} is not a node from 1 to {self.size:,}. Correct it, or the count "
                "after *Vertices."
            )
        return int(cell) - 1

    def count(self, cells: list[str]) -> None:
        if self.size:
            raise ValueError("a second network starts here. Save one network to a file.")
        if len(cells) < 2 or not all(c.isdecimal() and len(c) < 19 for c in cells[1:3]):
            raise ValueError("*Vertices needs the number of nodes after it. Add it.")
        self.size, self.first_mode = int(cells[1]), int(cells[2]) if cells[2:] else 0
        if not self.first_mode < self.size < 2**62:
            raise ValueError("the counts after *Vertices leave no nodes. Correct them.")

    def add(self, section: str, cells: list[str], line: int) -> None:
        self.has_arcs |= section.startswith("*arcs")
        if section == "*vertices":
            node = self.node(cells[0])
            if node in self.labels or (cells[1:] and cells[1].count('"') == 1):
                raise ValueError("a node is listed twice, or its quote is not closed. Correct it.")
            self.labels[node] = cells[1].strip('"') if cells[1:] else cells[0]
        elif section in _LISTS:
            first, *others = map(self.node, cells)
            self.arcs += [(first, second, 1.0, line) for second in others]
        elif section in _PAIRS and len(cells) > 1:
            # A word in the third place starts the options for drawing the edge.
            has_value = len(cells) > 2 and not (len(cells) > 3 and is_word(cells[2]))
            value = to_number(cells[2], ".") if has_value else 1.0
            self.has_values |= has_value
            self.arcs.append((self.node(cells[0]), self.node(cells[1]), value, line))
        elif section == "*matrix":
            self._add_entries(cells, line)
        else:
            raise ValueError("this is neither a node nor an edge. Correct or remove the line.")

    def _add_entries(self, cells: list[str], line: int) -> None:
        width = self.size - self.first_mode
        for place, cell in enumerate(cells, self.matrix_cells):
            if value := to_number(cell, "."):
                row, column = divmod(place, width)
                self.arcs.append(
                    (row % (self.first_mode or width), self.first_mode + column, value, line)
                )
                self.has_values |= value != 1
        self.matrix_cells += len(cells)


def from_pajek(file: File, options: Options) -> Data:
    where = file.where
    refuse_for_graph(where, options)
    text = text_of(file, options.encoding).decode()
    refuse_unreadable(len(text) + 300 * text.count("\n"), where)
    network, skipped = _parse(text, where)
    del text
    refuse_idle_nodes(network.size, len(network.arcs), where)
    refuse_unreadable(90 * network.size + 100 * len(network.arcs), where)
    ids = tuple(map(str, range(1, network.size + 1)))
    labels = [
        network.labels.get(node, ids[node]) for node in range(len(ids) * bool(network.labels))
    ]
    names, notes = labels_or_ids(ids, [labels])
    if skipped:
        notes += (f"Skipped the sections {', '.join(skipped)}.",)
    if not network.arcs:
        notes += (warned("The network has no edges, so the file may be cut off."),)
    first, second, values, lines = np.array(network.arcs, np.float64).reshape(-1, 4).T
    arcs = Arcs(
        where=where,
        names=names,
        first=first.astype(np.int64),
        second=second.astype(np.int64),
        values=values if network.has_values else None,
        place=lambda arc: f"{where}, line {int(lines[arc]):,}",
        order="directed" if network.has_arcs else "none",
        notes=notes,
    )
    if network.first_mode:
        arcs = with_sets(arcs, np.arange(network.size) >= network.first_mode)
    return from_arcs(arcs, options)


def _lines(text: str) -> Iterator[tuple[int, list[str]]]:
    for line, content in enumerate(text.split("\n")):
        cells = _CELL.findall(content) if '"' in content else content.split()
        if cells and not cells[0].startswith(("%", "#")):
            yield line, cells


def _parse(text: str, where: str) -> tuple[_Network, list[str]]:
    """The network, and the headings of the sections that a project file has beside it."""
    network, section, skipped = _Network(), "", []
    for line, cells in _lines(text):
        heading = cells[0].lower() if cells[0].startswith("*") else None
        try:
            if heading in _OTHER_DATA:
                section = heading
                skipped.append(heading)
            elif section in _OTHER_DATA and heading in (None, "*vertices"):
                continue
            elif heading is None:
                network.add(section, cells, line)
            elif heading == "*vertices":
                section = heading
                network.count(cells)
            elif heading == "*network" or (
                network.size and heading in (*_PAIRS, *_LISTS, "*matrix")
            ):
                section = heading
            else:
                raise ValueError(
                    f"{shown(cells[0])} cannot stand here. Start with *Vertices, and go on with "
                    "*Edges, *Arcs, *Edgeslist, *Arcslist or *Matrix."
                )
        except ValueError as error:
            raise InputError(f"{where}, line {line:,}: {error}") from None
    whole = (network.first_mode or network.size) * (network.size - network.first_mode)
    if network.matrix_cells % max(whole, 1):
        raise InputError(
            f"{where}: *Matrix has {network.matrix_cells:,} entries, where the count after "
            f"*Vertices needs {whole:,}. Correct one of them."
        )
    return network, list(dict.fromkeys(skipped))
