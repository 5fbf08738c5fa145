"""One record for each file format: how it is recognized, read and written, and what it needs."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple, TypeAlias

from geomlens.core.data import Data
from geomlens.distances.tree import Tree
from geomlens.io.formats import json_files, newick, nexus, word2vec
from geomlens.io.formats.frames import write_table
from geomlens.io.formats.graphs import dimacs, metis, node_lines
from geomlens.io.formats.graphs.graph_files import from_graph_file
from geomlens.io.formats.graphs.meshes import from_mesh
from geomlens.io.formats.graphs.pajek import from_pajek
from geomlens.io.formats.hdf5 import from_hdf5
from geomlens.io.formats.matlab import from_mat
from geomlens.io.formats.matrices import mega, phylip, plink, tsplib
from geomlens.io.formats.matrix_market import from_matrix_market
from geomlens.io.formats.numpy_files import from_npy, from_npz, write_npy
from geomlens.io.formats.parquet import from_parquet
from geomlens.io.formats.plain import from_text
from geomlens.io.formats.workbook import from_workbook
from geomlens.io.interpret.options import Options
from geomlens.io.output.atomic import Outputs
from geomlens.io.raw.files import File

FormatName: TypeAlias = Literal[
    "csv", "tsv", "text", "xlsx", "parquet", "phylip", "newick",
    "graphml", "gexf", "gml", "pajek", "obj", "ply", "off", "stl",
    "mtx", "npy", "npz", "mat", "h5ad", "hdf5",
    "nexus", "mega", "plink", "tsplib", "dimacs", "metis", "sif", "adjlist", "edgelist",
    "json", "word2vec", "biom",
]  # fmt: skip


class Extra(NamedTuple):
    """A `module` that is not installed with geomlens, and the `name` of the extra that has it."""

    name: str
    module: str


@dataclass(frozen=True)
class Format:
    """A file has this format if its start matches `signature`, or failing that by its `endings`.

    Any other text has it if it `fits`, which is given the file and what `text_of` makes of it.
    A `keyed` format holds several arrays, sheets or sets of points, of which `key` chooses one.
    Data goes through `write` where its path has one of the endings in `written_as`.
    """

    name: FormatName
    read: Callable[[File, Options], Data | Tree]
    signature: bytes | None = None
    endings: str = ""
    fits: Callable[[File, bytes], bool] | None = None
    keyed: bool = False
    needs: Extra | None = None
    write: Callable[[Data, Path, Outputs], None] | None = None
    written_as: str = ""


class Unread(NamedTuple):
    """A format that is recognized only to be refused by name, and what to save it as `instead`."""

    title: str
    signature: bytes | None
    endings: str
    instead: str


_XML = rb"(?s)\s*(?=<[?!g])(?:.*?)<%b[\s>]"
_ZIP = rb"(?s)PK\x03\x04.{26}"
_HDF5, _MESHES = Extra("hdf5", "h5py"), Extra("meshes", "trimesh")

# The first signature that matches decides. Plain tables often end in .mat, .net or .dist, and
# .csv files have any separator, so those endings say nothing.
_FORMATS = (
    Format("csv", from_text, write=write_table, written_as=".csv"),
    Format("tsv", from_text, write=write_table, written_as=".tsv"),
    Format("text", from_text, write=write_table, written_as=".txt"),
    Format("phylip", from_text, write=phylip.write_phylip, written_as=".phy .phylip .dist"),
    Format(
        "newick", newick.from_newick_file, endings=newick.ENDINGS, fits=newick.is_newick, keyed=True
    ),
    Format("nexus", nexus.from_nexus, nexus.START, ".nex .nexus .nxs", keyed=True),
    Format("mega", mega.from_mega, mega.START, ".meg"),
    Format("tsplib", tsplib.from_tsplib, fits=tsplib.is_tsplib),
    Format("plink", plink.from_plink, fits=plink.is_plink),
    Format("json", json_files.from_json, json_files.START, ".json .jsonl .cyjs"),
    Format("dimacs", dimacs.from_dimacs, endings=".dimacs .clq", fits=dimacs.is_dimacs),
    Format("metis", metis.from_metis, endings=".metis", fits=metis.is_metis),
    Format("sif", node_lines.from_sif, endings=".sif"),
    Format("adjlist", node_lines.from_adjacency_list, node_lines.ADJLIST_START, ".adjlist"),
    Format("edgelist", node_lines.from_edges_with_data, fits=node_lines.has_edge_data),
    Format("word2vec", word2vec.from_word2vec, fits=word2vec.is_word2vec),
    Format("graphml", from_graph_file, _XML % b"graphml", ".graphml"),
    Format("gexf", from_graph_file, _XML % b"gexf", ".gexf"),
    Format("gml", from_graph_file, rb"(#.*\n|Creator.*\n|Version.*\n|\s)*+graph\s*\[", ".gml"),
    Format("pajek", from_pajek, rb"(?i)(%.*\n|\s)*+\*(vertices|network)\b", ".paj"),
    Format("mtx", from_matrix_market, rb"(?i)\s*%%MatrixMarket", ".mtx"),
    Format("ply", from_mesh, rb"ply\s+format", ".ply", needs=_MESHES),
    Format("off", from_mesh, rb"C?OFF\s+(#|\d+ \d+ \d+\s)", ".off", needs=_MESHES),
    Format(
        "obj",
        from_mesh,
        rb"(#.*\n|(mtllib|o|g) .*\n|\s)*+(v( +-?\d+\.\d\S*){3}\s+){3}",
        ".obj",
        needs=_MESHES,
    ),
    Format("stl", from_mesh, rb"solid.*\s+facet normal", ".stl", needs=_MESHES),
    Format(
        "parquet",
        from_parquet,
        rb"PAR1[\x00-\x08\x15]",
        ".parquet .pq",
    ),
    Format("hdf5", from_hdf5, rb"\x89HDF|MATLAB 7\.3", ".h5 .hdf5", keyed=True, needs=_HDF5),
    Format("h5ad", from_hdf5, endings=".h5ad", keyed=True, needs=_HDF5),
    Format("biom", from_hdf5, keyed=True, needs=_HDF5),
    Format("mat", from_mat, rb"MATLAB \d\.\d MAT-file", keyed=True),
    Format("npy", from_npy, rb"\x93NUMPY", ".npy", write=write_npy, written_as=".npy"),
    Format("npz", from_npz, _ZIP + rb"[^\0]{1,200}\.npy", ".npz", keyed=True),
    Format(
        "xlsx",
        from_workbook,
        _ZIP + rb"(\[Content_Types\]|docProps/|_rels/|xl/)",
        ".xlsx .xlsm",
        keyed=True,
        needs=Extra("xlsx", "openpyxl"),
    ),
)
FORMATS: dict[str, Format] = {format.name: format for format in _FORMATS}
WRITERS = {
    ending: format.write
    for format in _FORMATS
    for ending in format.written_as.split()
    if format.write
}

_EDGES = "an edge list in CSV, with the columns source and target"
_ALIGNED = "distances between its sequences, with a program such as Mash or IQ-TREE"
_PLAIN = "it is, uncompressed or with gzip"
UNREAD = (
    Unread("phyloXML", _XML % b"phyloxml", ".phyloxml", "Newick"),
    Unread("NeXML", _XML % rb"(nex:)?nexml", ".nexml", "Newick"),
    Unread("XML", rb"\s*<(\?xml|!DOC)", ".xml .html", "GraphML or CSV"),
    Unread("DOT", rb"\s*(strict )?(di)?graph\b[^\n,]*\{", ".dot .gv", _EDGES),
    Unread("UCINET DL", rb"(?i)\s*dl(\s*,)?\s+(n[rcm]?\s*=|n\s+\d|format\b)", ".dl", _EDGES),
    Unread("GDF", rb"(?i)\s*nodedef>", ".gdf", "GEXF or GraphML"),
    Unread("VNA", rb"(?i)\s*\*(node|tie) data", ".vna", _EDGES),
    Unread("LEDA", rb"(#.*\n|\s)*+LEDA\.GRAPH", ".gw .leda", _EDGES),
    Unread("Tulip", rb"\s*\(tlp ", ".tlp", "GML"),
    Unread("Trivial Graph", None, ".tgf", "GraphML"),
    Unread("LGL", None, ".lgl", _EDGES),
    Unread("graph6", rb">>(di)?(graph|sparse)6<<", ".g6 .s6 .d6", _EDGES),
    Unread("GAL spatial weights", None, ".gal", _EDGES),
    Unread("TNTP", rb"\s*<NUMBER OF (ZONES|NODES)>", ".tntp", _EDGES),
    Unread("ARFF", rb"(?i)(%.*\n|\s)*+@relation\s", ".arff", "CSV"),
    Unread("LIBSVM", rb"([-+]?[\d.]+( +\d+:\S+)+ *\r?\n){2}", ".libsvm", "CSV, or a sparse npz"),
    Unread("Harwell-Boeing", None, ".hb .rb .rua .rsa .psa", "Matrix Market"),
    Unread("Gephi or Cytoscape session", None, ".gephi .cys", "GraphML"),
    Unread("FASTA", rb">.*\n[A-Za-z*.?-]{4,}\s", ".fasta .fa .fna .faa", _ALIGNED),
    Unread("Clustal or Stockholm", rb"CLUSTAL |# STOCKHOLM", ".sto", _ALIGNED),
    Unread("VCF", rb"##fileformat=VCF", ".vcf .bcf", "a distance matrix, with PLINK"),
    Unread("PLINK genotype", rb"\x6c\x1b[\x00\x01\x10]", ".pgen", "a distance matrix, with PLINK"),
    Unread("GCTA relationship", None, ".grm", "a .rel matrix, with PLINK"),
    Unread("Mash sketch", None, ".msh", "distances, with mash dist or mash triangle"),
    Unread("QIIME 2 artifact", None, ".qza .qzv", "a plain file, with qiime tools export"),
    Unread("scikit-bio ordination", rb"Eigvals\t\d+\s", "", "a table of the samples' coordinates"),
    Unread("binary word2vec", rb"\d+ \d+\n\S+ (?s:.{0,400}?)[\x00-\x08]", "", "word2vec text"),
    Unread("R data", rb"RD[AX][23]\n|X\n\0\0\0", ".rds .rdata .rda", "CSV or Parquet"),
    Unread("Arrow or Feather", rb"ARROW1|FEA1", ".feather .arrow", "Parquet"),
    Unread("SQLite", rb"SQLite format 3\0", ".sqlite", "CSV or Parquet"),
    Unread("Stata, SPSS or SAS", rb"<stata_dta>|\$FL[23]@", ".dta .sav .sas7bdat", "CSV"),
    Unread(
        "xls, ods or encrypted spreadsheet", rb"\xd0\xcf\x11\xe0", ".xls .ods", "plain xlsx or CSV"
    ),
    Unread("pickle", rb"\x80[\x02-\x05]", ".pkl .pickle .gpickle", "npz, Parquet or CSV"),
    Unread("archive", rb"PK\x03\x04|BZh\d1AY|\xfd7zXZ", ".zip .bz2 .xz .zst .tar .tgz", _PLAIN),
)
