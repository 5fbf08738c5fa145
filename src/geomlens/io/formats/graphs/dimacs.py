"""DIMACS graphs, and PACE's .gr: a line ``p problem nodes edges``, then an edge on each line."""

import io
import re
from dataclasses import replace

import numpy as np

from geomlens.core.data import Data
from geomlens.core.errors import Ambiguity, Choice, InputError
from geomlens.core.wording import counted
from geomlens.io.interpret.edges import from_arcs
from geomlens.io.interpret.graph_objects import arcs_of, refuse_for_graph
from geomlens.io.interpret.options import Options
from geomlens.io.raw.files import File, parsing, refusal, text_of
from geomlens.io.raw.sizes import refuse_idle_nodes, refuse_unreadable
from geomlens.io.tables.cells import shown

_PROBLEM = re.compile(
    rb"(?:\s++|c(?![^ \t\n]).*+)*+p[ \t]+([A-Za-z]+)((?:[ \t]+\d{1,18}){2,4})[ \t]*(?=\n)"
)
# Comments, and the lines about nodes.
_SKIPPED = re.compile(rb"\n[ \t]*[cnvdx](?![^ \t\n])[^\n]*")
_NO_EDGE = re.compile(
    rb"\n(?![ \t]*+(?:(?:[ea][ \t]++)?+\d{1,15}+[ \t]++\d{1,15}+"
    rb"(?:[ \t]++[-+\d.eE]++)*+[ \t]*+)?+(?:\n|\Z)).*"
)


def is_dimacs(file: File, content: bytes) -> bool:
    """An edge list may start with an edge from p, but its second name is then no problem's."""
    found = _PROBLEM.match(content)
    if found is None:
        return False
    below = _SKIPPED.sub(b"\n", content[found.end() : found.end() + 10_000]).rpartition(b"\n")[0]
    return (
        file.suffix in (".gr", ".col", ".clq", ".dimacs")
        or found[1] == b"cnf"
        or not _NO_EDGE.search(below)
    )


def from_dimacs(file: File, options: Options) -> Data:
    """Nodes are named "1" to "n". The values of a shortest-path problem are lengths."""
    where = file.where
    refuse_for_graph(where, options)
    content = text_of(file, options.encoding, 8)
    header = _PROBLEM.match(content)
    if header is None:
        raise Ambiguity(
            f"{where} lacks a line such as 'p edge 5 7', with which DIMACS counts nodes and edges.",
            [Choice({"format": "text"}, "for a plain edge list")],
            fix="Add it.",
        )
    problem, counts = header[1].decode().lower(), list(map(int, header[2].split()))
    if problem in ("cnf", "wcnf", "hs", "htd"):
        raise InputError(
            f"{where} is a DIMACS formula or hypergraph, and not a graph. Save pairs of nodes as "
            "CSV."
        )
    # PACE's crossing problem counts its two layers apart.
    size, claimed = (
        (counts[0] + counts[1], counts[2]) if problem == "ocr" and counts[2:] else counts[:2]
    )
    body = _SKIPPED.sub(
        b"\n", b"\n" * content.count(b"\n", 0, header.end()) + content[header.end() :]
    )
    if odd := _NO_EDGE.search(body):
        raise refusal(
            file,
            body,
            odd.start(),
            f"{shown(odd[0][1:].decode())} is not an edge. Correct or remove it.",
        )
    is_directed = re.search(rb"\n[ \t]*a", body) is not None
    with parsing(where, "DIMACS"):
        rows = np.loadtxt(io.BytesIO(re.sub(rb"\n[ \t]*[ea]", b"\n", body)), ndmin=2)
    # Some files count each edge once and list it both ways, and some the reverse.
    ends = np.sort(rows[:, :2], axis=1)
    is_halved = (
        2 * len(rows) == claimed and not is_directed and len(np.unique(ends, axis=0)) == len(rows)
    )
    if len(rows) not in (claimed, 2 * claimed) and not is_halved:
        raise InputError(
            f"{where} counts {counted(claimed, 'edge')}, and lists {len(rows):,}. Correct the "
            "count, or save the file again if it is cut off."
        )
    pairs = rows[:, :2].astype(np.int64).reshape(-1, 2) - 1
    if (outside := (pairs < 0) | (pairs >= size)).any():
        raise InputError(
            f"{where} has an edge at node {pairs[outside][0] + 1}, and its nodes are 1 to "
            f"{size:,}. Correct it, or the count."
        )
    refuse_idle_nodes(size, len(pairs), where)
    refuse_unreadable(90 * size, where)
    arcs = arcs_of(where, tuple(map(str, range(1, size + 1))), pairs, directed=is_directed)
    if rows.shape[1] > 2:
        # In a flow problem, the cost comes after the bounds.
        arcs = replace(arcs, values=rows[:, -1], title="length" if problem == "sp" else "")
    return from_arcs(arcs, options)
