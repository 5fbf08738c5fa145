"""Text with a node and its neighbors on each line: adjacency lists, SIF, and NetworkX's edges.

NetworkX's readers cut every line at a #, which is part of many names, and know no quotes.
"""

import ast
import re
from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from typing import Any

from geomlens.core.data import Data
from geomlens.core.errors import Ambiguity, Choice, InputError
from geomlens.io.interpret.arcs import Arcs
from geomlens.io.interpret.edges import from_arcs
from geomlens.io.interpret.graph_objects import arcs_of, from_attributed, refuse_for_graph
from geomlens.io.interpret.options import Options
from geomlens.io.raw.files import File, text_of
from geomlens.io.tables.cells import name_in_cell
from geomlens.io.tables.dialect import WHITESPACE, split

# NetworkX heads its adjacency lists with the command, the time and the graph's name.
ADJLIST_START = rb"\s*#.*\n# GMT .*\n#.*\n"
_COMMENT = re.compile(r"#(\s|$)")
_WITH_DATA = re.compile(r"(.+?)([ \t,;|])(\{(?:['\"].*)?\})\s*")
_FIRST_EDGE = re.compile(rb"(?:\s++|#.*+)*+[^\n{}\"]+[ \t,;|]\{(?:'.*)?\} *\n")
_NUMPY_SCALAR = re.compile(r"np\.\w+\(([^()]*)\)")
_TUPLE_OR_WORD = re.compile(r"\([^()]*\)|[^\s,;|]+")


def _lines(file: File, options: Options) -> list[tuple[int, str]]:
    content = text_of(file, options.encoding, 40)
    # The first line of NetworkX's heading has no space after its #.
    start = 2 if re.match(ADJLIST_START, content) else 0
    lines = list(enumerate(content.decode().split("\n")))[start:]
    return [(at, line) for at, line in lines if line.strip() and not _COMMENT.match(line)]


def _arcs(rows: Iterable[list[str]], where: str) -> Arcs:
    """From the first name of each row to each of its others."""
    number: dict[str, int] = {}
    pairs: list[tuple[int, int]] = []
    for row in rows:
        first, *others = (number.setdefault(name, len(number)) for name in row)
        pairs += [(first, other) for other in others]
    return arcs_of(where, tuple(number), pairs, directed=None)


def from_adjacency_list(file: File, options: Options) -> Data:
    """The first node may end in a colon. Names are apart by tabs, semicolons, commas or spaces."""
    refuse_for_graph(file.where, options)
    lines = [line for _, line in _lines(file, options)]
    if any(_WITH_DATA.fullmatch(line) for line in lines[:30]):
        raise InputError(
            f"{file.where} is a multiline adjacency list, which is not read. Save it with "
            "NetworkX's write_edgelist."
        )
    lines = lines[bool(options.header) :]
    separator = next((mark for mark in "\t;," if any(mark in line for line in lines)), WHITESPACE)
    if all(re.match(r"[^:]+:(\s|$)", line) for line in lines):
        lines = [line.replace(":", separator, 1) for line in lines]
    rows = ([name_in_cell(cell) for cell in split(line, separator) if cell] for line in lines)
    return from_arcs(_arcs(filter(None, rows), file.where), options)


def from_sif(file: File, options: Options) -> Data:
    """A node, a relation and any number of nodes. With a tab in the file, names may hold spaces."""
    refuse_for_graph(file.where, options)
    lines = _lines(file, options)
    separator = "\t" if any("\t" in line for _, line in lines) else None
    rows = []
    for at, line in lines[bool(options.header) :]:
        cells = [cell.strip() for cell in line.split(separator) if cell.strip()]
        if len(cells) == 2:
            raise Ambiguity(
                f"{file.where}, line {at:,} has a node and a relation, but no second node.",
                [Choice({"format": "text"}, "for an edge list")],
                fix="Add it.",
            )
        rows.append(cells[:1] + cells[2:])
    return from_arcs(_arcs(rows, file.where), options)


def has_edge_data(file: File, content: bytes) -> bool:
    """Whether edges end in a dictionary of attributes. If all are empty, it is any edge list."""
    return _FIRST_EDGE.match(content) is not None and b"{'" in content


def from_edges_with_data(file: File, options: Options) -> Data:
    """What NetworkX's ``write_edgelist`` writes by default: ``a b {'weight': 2}``."""
    parsed = cache(_attributes)
    rows, attributes = [], []
    for at, line in _lines(file, options):
        found = _WITH_DATA.fullmatch(line)
        names = found[1].split(found[2]) if found else []
        if found and len(names) != 2 and "(" in found[1]:
            names = _TUPLE_OR_WORD.findall(found[1])
        if (
            not found
            or len(names) != 2
            or not all(map(str.strip, names))
            or parsed(found[3]) is None
        ):
            raise InputError(
                f"{file.where}, line {at:,} is not two names and a dictionary of plain values. If "
                "names hold spaces, save the edges with a tab as delimiter."
            )
        rows.append([name.strip() for name in names])
        attributes.append(parsed(found[3]))
    arcs = replace(_arcs(rows, file.where), may_be_distances=True)
    return from_attributed(arcs, attributes, options)


def _attributes(text: str) -> dict[str, Any] | None:
    """Literals only: nothing in the file is run."""
    text = re.sub(r"(?<=: )(-?inf|nan)(?=[,}])", r"'\1'", _NUMPY_SCALAR.sub(r"\1", text))
    try:
        found = ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError, RecursionError):
        return None
    return found if isinstance(found, dict) else None
