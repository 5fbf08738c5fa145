"""Which format a file has: the given one, else by how it starts, else by its ending."""

import re

from geomlens.core.errors import InputError
from geomlens.io.formats import newick
from geomlens.io.raw.files import File

_SIGNATURE_BYTES = 2048
_XML = rb"(?s)\s*(?=<[?!g])(?:.*?)<%b[\s>]"
_ZIP = rb"(?s)PK\x03\x04.{26}"

# How the content starts, and endings. Plain tables often end in .mat or .net, so those say nothing.
_KNOWN = {
    "graphml": (_XML % b"graphml", ".graphml"),
    "gexf": (_XML % b"gexf", ".gexf"),
    "gml": (rb"(#.*\n|Creator.*\n|Version.*\n|\s)*+graph\s*\[", ".gml"),
    "pajek": (rb"(?i)(%.*\n|\s)*+\*(vertices|network)\b", ".paj"),
    "mtx": (rb"(?i)\s*%%MatrixMarket", ".mtx"),
    "ply": (rb"ply\s+format", ".ply"),
    "off": (rb"C?OFF\s+(#|\d+ \d+ \d+\s)", ".off"),
    "obj": (rb"(#.*\n|(mtllib|o|g) .*\n|\s)*+(v( +-?\d+\.\d\S*){3}\s+){3}", ".obj"),
    "stl": (rb"solid.*\s+facet normal", ".stl"),
    "parquet": (rb"PAR1[\x00-\x08\x15]", ".parquet .pq"),
    "hdf5": (rb"\x89HDF|MATLAB 7\.3", ".h5ad .h5 .hdf5"),
    "mat": (rb"MATLAB \d\.\d MAT-file", ""),
    "npy": (rb"\x93NUMPY", ".npy"),
    "npz": (_ZIP + rb"[^\0]{1,200}\.npy", ".npz"),
    "xlsx": (_ZIP + rb"(\[Content_Types\]|docProps/|_rels/|xl/)", ".xlsx .xlsm"),
    "newick": (None, " ".join(newick.SUFFIXES)),
}

_EDGES = "an edge list in CSV, with the columns source and target"
_PLAIN = "it is, uncompressed or with gzip"
# Name, endings, how the content starts, and what to save it as.
_UNSUPPORTED = (
    ("XML", ".xml .html", rb"\s*<(\?xml|!DOC)", "GraphML or CSV"),
    ("DOT", ".dot .gv", rb"\s*(strict )?(di)?graph\b[^\n,]*\{", _EDGES),
    ("DIMACS", ".gr .col .dimacs", rb"(c\b.*\n)*p (edge|sp|col) \d", _EDGES),
    ("adjacency list", ".adjlist .metis", None, _EDGES),
    ("NEXUS", ".nex .nexus", rb"(?i)\s*#NEXUS", "Newick"),
    ("JSON", ".json .jsonl", rb'\s*(\{\s*"|\[\s*[\[{])', "CSV"),
    ("xls, ods or encrypted spreadsheet", ".xls .ods", rb"\xd0\xcf\x11\xe0", "plain xlsx or CSV"),
    ("pickle", ".pkl .pickle .gpickle", rb"\x80[\x02-\x05]", "npz, Parquet or CSV"),
    ("archive", ".zip .bz2 .xz .zst .tar .tgz", rb"PK\x03\x04|BZh\d1AY|\xfd7zXZ", _PLAIN),
)


def format_of(file: File, given: str | None) -> str | None:
    """One of the choices of `format`, or None for text that has to show what it is."""
    if given is not None:
        return "hdf5" if given == "h5ad" or _is_hdf5_matlab(file, given) else given
    start = file.start(_SIGNATURE_BYTES).removeprefix(b"\xef\xbb\xbf")
    for format, (signature, _) in _KNOWN.items():
        if signature and re.match(signature, start):
            return format
    for format, (_, suffixes) in _KNOWN.items():
        if file.suffix in suffixes.split() and not start.startswith((b"\xd0\xcf", b"#NEXUS")):
            return format
    if file.suffix == ".mat" and b"\0\0" in start:
        return "mat"
    for name, suffixes, signature, instead in _UNSUPPORTED:
        if file.suffix in suffixes.split() or (signature and re.match(signature, start)):
            raise InputError(
                f"{file.where}: the {name} format is not supported. Save it as {instead}."
            )
    return None


def _is_hdf5_matlab(file: File, given: str) -> bool:
    return given == "mat" and file.start(10) == b"MATLAB 7.3"
