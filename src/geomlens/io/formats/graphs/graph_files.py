"""GraphML, GEXF and GML, through NetworkX."""

import io
import re
from typing import Any
from xml.etree import ElementTree

from geomlens.core.data import Data
from geomlens.io.interpret.edges import ARCS_NOTE
from geomlens.io.interpret.graph_objects import from_networkx, labels_or_ids
from geomlens.io.interpret.options import Options
from geomlens.io.raw.files import File, parsing, text_of

_TITLES = {"graphml": "GraphML", "gexf": "GEXF", "gml": "GML"}
# The memory that NetworkX takes for each byte of a file.
_GROWTH = {"graphml": 23, "gexf": 19, "gml": 12}
_XML_EDGE = re.compile(rb"(?s)<!--.*?(?:-->|\Z)|<!\[CDATA\[.*?(?:\]\]>|\Z)|<(e)dge\s")
_GML_START = re.compile(r"(?m)^\s*graph\s*\[")
_GML_EXPONENT = re.compile(r'"[^"]*"|#.*|(?<=\s)([+-]?\d++)(?=[eE][+-]?\d)')
_GML_NOT_FINITE = re.compile(r'"[^"]*"|#.*|(?<=\w\s)\s*+[+-]?(Inf|NaN|inf|nan)(?=\s+[A-Za-z\]]|\])')
_GEXF_NAMESPACE = re.compile(rb"https?://(?:www\.)?gexf\.net/1\.([123])(?:draft)?")
_NAMESPACES = {
    b"1": b"www.gexf.net/1.1draft",
    b"2": b"www.gexf.net/1.2draft",
    b"3": b"gexf.net/1.3",
}
_EDGE_TYPE = re.compile(rb"""(<edge\s[^<>]*?)(?<=\s)(?:directed|type)\s*=\s*["'](\w+)["']""")
_DEFAULT_TYPE = re.compile(rb"""\b(edgedefault|defaultedgetype)\s*=\s*["'](\w+)["']""")
_ARCS = {b"true", b"directed"}
_MIXED = "geomlens mixed"
_BOOKKEEPING = ("id", "networkx_key")


def from_graph_file(file: File, options: Options) -> Data:
    format = str(options.format)
    growth = _GROWTH[format]
    content = text_of(file, options.encoding, growth) if format == "gml" else file.take(growth)
    with parsing(file.where, _TITLES[format]):
        graph = _gml(content.decode()[1:]) if format == "gml" else _xml(content, format)
    defaults = graph.graph.get("edge_default")
    if format == "gexf" and (
        options.declares_values or any(w is not None for *_, w in graph.edges(data="weight"))
    ):
        defaults = {"weight": 1.0} | (defaults or {})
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
    if graph.graph.get(_MIXED):
        notes += (ARCS_NOTE,)
    return from_networkx(graph, options, file.where, names, notes)


def _gml(text: str) -> Any:
    import networkx as nx

    # NetworkX takes 1e-05 for a 1, and refuses repeated edges unless the file announces them.
    text = _GML_EXPONENT.sub(lambda found: f"{found[1]}.0" if found[1] else found[0], text)
    # It also knows infinity and NaN only in capitals, which is not how igraph writes them.
    text = _GML_NOT_FINITE.sub(lambda found: found[0].upper() if found[1] else found[0], text)
    return nx.parse_gml(_GML_START.sub(r"\g<0> multigraph 1 ", text, count=1), label="id")


def _of_one_type(content: bytes) -> tuple[bytes, bool]:
    """NetworkX refuses an arc among edges, and the reverse, so a mixed graph is made undirected."""
    default = _DEFAULT_TYPE.search(content)
    types = {kind in _ARCS for _, kind in _EDGE_TYPE.findall(content)}
    if types <= {default is not None and default[2] in _ARCS}:
        return content, False
    return _DEFAULT_TYPE.sub(rb'\1="undirected"', _EDGE_TYPE.sub(rb"\1", content)), True


def _defaults_for_all(content: bytes) -> dict[str, Any]:
    """The defaults of GraphML's keys for all elements, which NetworkX passes over."""
    defaults: dict[str, Any] = {}
    for event, element in ElementTree.iterparse(io.BytesIO(content), ("start", "end")):
        tag = element.tag.rpartition("}")[2]
        if tag == "graph":
            break
        if (event, tag, element.get("for", "all")) == ("end", "key", "all"):
            default = element.findtext("{*}default")
            if default and element.get("attr.type") in ("int", "long", "float", "double"):
                defaults[element.get("attr.name", "")] = float(default)
    return defaults


def _xml(content: bytes, format: str) -> Any:
    import networkx as nx

    content = _GEXF_NAMESPACE.sub(lambda found: b"http://" + _NAMESPACES[found[1]], content)
    content, is_mixed = _of_one_type(content)
    stream = io.BytesIO(content)
    graph: Any = (
        nx.read_gexf(stream) if format == "gexf" else nx.read_graphml(stream, force_multigraph=True)
    )
    graph.graph[_MIXED] = is_mixed
    if format == "graphml":
        graph.graph["edge_default"] = _defaults_for_all(content) | graph.graph.get(
            "edge_default", {}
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
