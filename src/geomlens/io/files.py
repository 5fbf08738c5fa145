"""From a path to its format and its text."""

import gzip
import re
import zlib
from pathlib import Path

from geomlens.core.errors import InputError

_EDGES = "an edge list in CSV, with the columns source and target"
_TABLE = "CSV"
_PLAIN = "plain or gzip-compressed text"

# Name, suffixes, how the content starts, and what to save it as.
_UNSUPPORTED = (
    ("XML (GraphML, GEXF)", ".graphml .gexf .xml .html", rb"\s*<(\?xml|graphml|gexf|!DOC)", _EDGES),
    ("Pajek", ".net .paj", rb"(?i)(%.*\n|\s)*\*(vertices|network)\b", _EDGES),
    ("GML", ".gml", rb"(Creator.*\n|Version.*\n|\s)*graph\s*\[", _EDGES),
    ("DOT", ".dot .gv", rb"\s*(strict )?(di)?graph\b[^\n,]*\{", _EDGES),
    ("DIMACS", ".gr .col .dimacs", rb"(c\b.*\n)*p (edge|sp|col) \d", _EDGES),
    ("adjacency list", ".adjlist .metis", None, _EDGES),
    ("mesh", ".obj .ply .off .stl", rb"(?s)ply\s+format|OFF\s|(.*\n)?v [-\d].*\nf \d", _EDGES),
    ("NEXUS", ".nex .nexus", rb"(?i)\s*#NEXUS", "Newick"),
    ("JSON", ".json .jsonl", rb'\s*(\{\s*"|\[\s*[\[{])', _TABLE),
    ("Parquet", ".parquet", rb"PAR1[\x00-\x08\x15]", _TABLE),
    ("HDF5 (AnnData)", ".h5ad .h5 .hdf5", rb"\x89HDF", _TABLE),
    ("spreadsheet", ".xlsx .xls .ods", rb"\xd0\xcf\x11\xe0", _TABLE),
    ("NumPy", ".npy .npz", rb"\x93NUMPY", _TABLE),
    ("MATLAB", ".mat", rb"MATLAB \d", _TABLE),
    ("archive", ".zip .bz2 .xz .zst .tar .tgz", rb"PK\x03\x04|BZh\d1AY|\xfd7zXZ", _PLAIN),
)
# Plain tables often carry these suffixes, and the real formats are known by their content.
_SHARED_SUFFIXES = (".mat", ".net")
_SIGNATURE_BYTES = 2048


def suffix_of(path: Path) -> str:
    """The suffix in lower case, without a final .gz."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def text_of(path: Path, encoding: str | None, *, any_suffix: bool) -> bytes:
    """The file's text as UTF-8, with a plain newline before and after every line.

    Bytes are what the parsers take, and a quarter of the size of a StringIO.
    """
    content = _unpacked(path)
    _refuse_other_formats(path, content[:_SIGNATURE_BYTES], any_suffix)
    encoding = encoding or "utf-8"
    try:
        text = content.decode(encoding)
    except LookupError:
        raise InputError(
            f"--encoding {encoding!r} is unknown. Try utf-8, utf-16, cp1252 or latin-1."
        ) from None
    except UnicodeError as error:
        line = content.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise InputError(
            f"{path}, line {line:,}: this is not {encoding} text. Save the file as UTF-8 text, or "
            "give its --encoding, such as cp1252 or utf-16."
        ) from None
    del content
    if "\0" in text:
        raise InputError(
            f"{path} is binary, or text in another encoding. Save it as UTF-8 text, or give its "
            "--encoding, such as utf-16-le."
        )
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    text = text.removeprefix("\ufeff")
    text = f"\n{text}\n"
    return text.encode(errors="replace")


def _unpacked(path: Path) -> bytes:
    try:
        content = path.read_bytes()
    except FileNotFoundError:
        raise InputError(f"{path} does not exist. Check the name and the folder.") from None
    except (OSError, ValueError) as error:
        if path.is_dir():
            raise InputError(f"{path} is a folder. Give the path of a file in it.") from None
        cause = getattr(error, "strerror", error)
        raise InputError(f"{path} cannot be read: {cause}. Check its path and access.") from None
    if not content.startswith(b"\x1f\x8b"):
        return content
    try:
        return gzip.decompress(content)
    except (EOFError, OSError, zlib.error):
        raise InputError(
            f"{path} is a damaged or cut-off gzip file. Download or compress it again."
        ) from None


def _refuse_other_formats(path: Path, start: bytes, any_suffix: bool) -> None:
    suffix = "" if any_suffix or suffix_of(path) in _SHARED_SUFFIXES else suffix_of(path)
    start = start.removeprefix(b"\xef\xbb\xbf")
    for name, suffixes, signature, instead in _UNSUPPORTED:
        if suffix in suffixes.split() or (signature and re.match(signature, start)):
            raise InputError(f"{path}: the {name} format is not supported. Save it as {instead}.")
