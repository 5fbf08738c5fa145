"""GraphML, GEXF and GML, through NetworkX."""

import io
import re
from typing import Any

from geomlens.core.data import Data, Names
from geomlens.io.interpret.objects import from_networkx
from geomlens.io.interpret.options import Options
from geomlens.io.raw.files import File, parsing, text_of

_TITLES = {"graphml": "GraphML", "gexf": "GEXF", "gml": "GML"}
# The memory that NetworkX takes for each byte of a file.
_GROWTH = {"graphml": 23, "gexf": 19, "gml": 12}
_XML_EDGE = re.compile(rb"(?s)<!--.*?(?:-->|\Z)|<!\[CDATA\[.*?(?:\]\]>|\Z)|<(e)dge\s")
_GML_START = re.compile(r"(?m)^\s*graph\s*\[")
_GML_EXPONENT = re.compile(r'"[^"]*"|#.*|(?<=\s)([+-]?\d++)(?=[eE][+-]?\d)')
_BOOKKEEPING = ("id", "networkx_key")


def from_graph_file(file: File, options: Options) -> Data:
    format = str(options.format)
    growth = _GROWTH[format]
    content = text_of(file, options.encoding, growth) if format == "gml" else file.take(growth)
    with parsing(file.where, _TITLES[format]):
        graph = _gml(content.decode()[1:]) if format == "gml" else _xml(content, format)
    defaults = graph.graph.get("edge_default")
    for *_, attributes in graph.edges(data=True):
        if isinstance(defaults, dict):
            attributes.update(defaults | attributes)
        for title in _BOOKKEEPING:
            attributes.pop(title, None)
    ids = tuple(map(str, graph))
    offered = [
        [labels.get(title) for labels in graph.nodes.values()] for title in ("label", "name")
    ]
    names, notes = labels_or_ids(ids, offered)
    return from_networkx(graph, options, file.where, names, notes)


def labels_or_ids(ids: Names, offered: list[list[Any]]) -> tuple[Names, tuple[str, ...]]:
    """The first list that gives each node a label of its own, or else the ids, and a note."""
    for labels in offered:
        names = tuple("" if label is None else " ".join(str(label).split()) for label in labels)
        if len(set(names) - {""}) == len(ids):
            return names, ()
    if any(label is not None for labels in offered for label in labels):
        return ids, ("Nodes are named by their ids, because labels are missing or repeated.",)
    return ids, ()


def _gml(text: str) -> Any:
    import networkx as nx

    # NetworkX takes 1e-05 for a 1, and refuses repeated edges unless the file announces them.
    text = _GML_EXPONENT.sub(lambda found: f"{found[1]}.0" if found[1] else found[0], text)
    return nx.parse_gml(_GML_START.sub(r"\g<0> multigraph 1 ", text, count=1), label="id")


def _xml(content: bytes, format: str) -> Any:
    import networkx as nx

    stream = io.BytesIO(content)
    graph: Any = (
        nx.read_gexf(stream) if format == "gexf" else nx.read_graphml(stream, force_multigraph=True)
    )
    listed = _XML_EDGE.findall(content).count(b"e")
    if graph.number_of_edges() < listed:
        raise ValueError(
            f"only {graph.number_of_edges():,} of its {listed:,} edges are in one flat graph"
        )
    # NetworkX gives this name to an end that the file leaves out.
    if "None" in graph and not re.search(rb"""=\s*["']None["']""", content):
        raise ValueError("an edge lacks its source or target, or a node its id")
    return graph
