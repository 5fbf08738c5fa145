"""JSON: node-link graphs as NetworkX, D3 and Cytoscape write them, and BIOM 1.

NetworkX's reader makes a new node of any end that it does not know, such as a mistyped position.
"""

import json
from dataclasses import replace
from typing import Any

from geomlens.core.data import Data
from geomlens.core.errors import InputError
from geomlens.io.formats.biom import counts_of_json, from_counts
from geomlens.io.interpret.arcs import Arcs
from geomlens.io.interpret.graph_objects import arcs_of, from_attributed, labels_or_ids
from geomlens.io.interpret.options import Options
from geomlens.io.raw.files import File, parsing, text_of
from geomlens.io.tables.cells import shown

START = rb'\s*(\{\s*"|\[\s*[\[{])'
_BOOKKEEPING = {"source", "target", "id", "key", "index", "SUID", "selected"}


def from_json(file: File, options: Options) -> Data:
    content = text_of(file, options.encoding, 25)
    with parsing(file.where, "JSON"):
        found, end = json.JSONDecoder().raw_decode(text := content.decode().strip())
    if end < len(text):
        raise InputError(f"{file.where}: the JSON Lines format is not supported. Save it as CSV.")
    keys = found.keys() if isinstance(found, dict) else set()
    if keys >= {"rows", "columns", "data"}:
        with parsing(file.where, "BIOM"):
            counts = counts_of_json(found)
        return from_counts(counts, file.where, options)
    if "elements" not in keys and not ("nodes" in keys and keys & {"links", "edges"}):
        raise InputError(
            f"{file.where}: JSON is read if it is BIOM, or a graph with nodes and links (or "
            "edges). Save other data as CSV."
        )
    with parsing(file.where, "node-link JSON"):
        arcs, attributes = _graph(found, file.where)
    return from_attributed(arcs, attributes, options)


def _graph(found: dict[str, Any], where: str) -> tuple[Arcs, list[dict[str, Any]]]:
    lists = found.get("elements", found)
    if isinstance(lists, list):
        # Cytoscape.js also takes one list, in which the elements that have a source are edges.
        edges = [each for each in lists if "source" in each["data"]]
        lists = {"nodes": [each for each in lists if "source" not in each["data"]], "edges": edges}
    nodes, links = lists["nodes"], lists.get("links") or lists.get("edges") or []
    if "elements" in found:
        nodes, links = ([each["data"] for each in part] for part in (nodes, links))
    nodes = [node if isinstance(node, dict) else {"id": node} for node in nodes]
    if not all(isinstance(link, dict) and link.keys() >= {"source", "target"} for link in links):
        raise InputError(f"{where}: links need a source and a target. Give each both, or save CSV.")
    ends = [link[end] for link in links for end in ("source", "target")]
    # After a layout, D3 holds the nodes themselves there.
    ends = [end.get("id", end.get("index")) if isinstance(end, dict) else end for end in ends]
    title = next((t for t in ("id", "key", "name") if all(t in node for node in nodes)), None)
    ids = tuple(_text(node[title] if title else place) for place, node in enumerate(nodes))
    number = {name: place for place, name in enumerate(ids)}
    if len(number) < len(ids) and title != "name":
        raise ValueError("two of its nodes have the same id")
    are_places = all(type(end) is int and 0 <= end < len(nodes) for end in ends)
    is_known = len(number) == len(ids) and all(_text(end) in number for end in ends)
    if not is_known and not are_places:
        unknown = next(
            (
                end
                for end in ends
                if _text(end) not in number and not (type(end) is int and 0 <= end < len(nodes))
            ),
            ends[0],
        )
        raise ValueError(f"a link ends at {shown(unknown)}, which is not among the nodes")
    pairs = (
        ends
        if not is_known or (are_places and title == "name")
        else [number[_text(end)] for end in ends]
    )
    offered = [[node.get(label) for node in nodes] for label in ("label", "name")]
    names, notes = labels_or_ids(
        ids if title != "name" else tuple(map(str, range(len(ids)))), offered
    )
    directed = found.get("directed")
    arcs = arcs_of(where, names, pairs, directed=directed if isinstance(directed, bool) else None)
    attributes = [
        {
            key: value
            for key, value in (link | link.get("attributes", {})).items()
            if key not in _BOOKKEEPING and not isinstance(value, dict | list)
        }
        for link in links
    ]
    return replace(arcs, notes=notes), attributes


def _text(name: Any) -> str:
    """JSON holds NetworkX's tuples as lists."""
    return str(tuple(name) if isinstance(name, list) else name)
