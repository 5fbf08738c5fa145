"""METIS graphs: a line of counts, then the neighbors of node i on line i, which may be empty."""

import re
from dataclasses import replace

import numpy as np

from geomlens.core.data import Data
from geomlens.core.errors import Ambiguity, Choice, InputError
from geomlens.core.wording import counted
from geomlens.io.interpret.arcs import Arcs
from geomlens.io.interpret.edges import from_arcs
from geomlens.io.interpret.graph_objects import arcs_of, refuse_for_graph
from geomlens.io.interpret.options import Options
from geomlens.io.raw.files import File, text_of
from geomlens.io.raw.sizes import refuse_idle_nodes, refuse_unreadable

_COUNTS = re.compile(
    rb"(?:\s++|%.*+)*+(\d{1,18})[ \t]+(\d{1,18})(?:[ \t]+([01]{1,3})(?:[ \t]+(\d{1,3}))?)?[ \t]*\n"
)
_COMMENT = re.compile(rb"(?m)^[ \t]*%.*\n")


def is_metis(file: File, content: bytes) -> bool:
    """Edge lists end in .graph too, so the lines must be right, or else differ in length."""
    header = _COUNTS.match(content)
    if header is None:
        return False
    if file.suffix == ".graph":
        lines = _COMMENT.sub(b"", content[header.end() : header.end() + 10_000]).split(b"\n")[:-1]
        if len({len(line.split()) for line in lines} - {0}) > 1:
            return True
    lines_below = content.count(b"\n", header.end()) - content.count(b"\n%", header.end() - 1)
    if not 1 < int(header[1]) <= lines_below <= int(header[1]) + 3 or not int(header[2]):
        return False
    try:
        _parse(content, file.where)
    except InputError:
        return False
    return True


def from_metis(file: File, options: Options) -> Data:
    refuse_for_graph(file.where, options)
    return from_arcs(_parse(text_of(file, options.encoding), file.where), options)


def _parse(content: bytes, where: str) -> Arcs:
    def refuse(problem: str) -> InputError:
        ways = [
            Choice({"format": "text"}, "for an edge list"),
            Choice({"format": "adjlist"}, "if each line starts with its node"),
        ]
        return Ambiguity(f"{where} cannot be read as METIS: {problem}.", ways, fix="Correct it.")

    header = _COUNTS.match(content)
    if header is None:
        raise refuse("it does not start with the numbers of nodes and edges")
    size, claimed = int(header[1]), int(header[2])
    has_size, has_weights, has_values = (
        digit == "1" for digit in (header[3] or b"").decode().zfill(3)
    )
    leading = has_size + has_weights * max(int(header[4] or 1), 1)
    refuse_idle_nodes(size, content.count(b"\n"), where)
    refuse_unreadable(40 * len(content) + 90 * size, where)
    lines = _COMMENT.sub(b"", content[header.end() :]).rstrip().split(b"\n")
    rows = [line.split()[leading:] for line in lines]
    step = 1 + has_values
    if len(rows) > size or any(len(row) % step for row in rows):
        raise refuse(f"its lines do not fit {counted(size, 'node')} and the format code")
    try:
        cells = np.array([cell for row in rows for cell in row], np.float64).reshape(-1, step)
    except ValueError:
        raise refuse("it has text among its numbers") from None
    if not np.isin(cells[:, 0], np.arange(1, size + 1)).all():
        raise refuse(f"a neighbor is not a node from 1 to {size:,}")
    first = np.repeat(np.arange(len(rows)), [len(row) // step for row in rows])
    second = cells[:, 0].astype(np.int64) - 1
    # The format lists each edge at both of its ends.
    if not np.array_equal(np.sort(first * size + second), np.sort(second * size + first)):
        raise refuse("an edge is listed at only one of its ends")
    once = first <= second
    if claimed not in (once.sum(), len(first)):
        raise refuse(f"it counts {counted(claimed, 'edge')}, and lists {int(once.sum()):,}")
    pairs = np.column_stack([first[once], second[once]])
    arcs = arcs_of(where, tuple(map(str, range(1, size + 1))), pairs, directed=False)
    return replace(arcs, values=cells[once, 1]) if has_values else arcs
