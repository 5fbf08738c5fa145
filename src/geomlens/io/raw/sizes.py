"""Refusing files that do not fit in memory, or unpack to or claim far more than they hold."""

import zipfile

from geomlens.core.errors import InputError
from geomlens.runtime.limits import refuse_unfit

CHUNK = 2**22
#: A file may always unpack to this many bytes, and past that to `_MOST_RATIO` times its size.
ALWAYS_UNPACKED = 10**9
_MOST_RATIO = 100
_MOST_IDLE_NODES = 10_000_000


def refuse_unreadable(size: float, where: str) -> None:
    """Before a step of reading that takes `size` more bytes."""
    refuse_unfit(size, f"{where}: the next step of reading")


def refuse_swollen(unpacked: int, packed: int, where: str, always: int = ALWAYS_UNPACKED) -> None:
    if unpacked > max(always, _MOST_RATIO * packed):
        raise InputError(
            f"{where} unpacks to over {always / 1e9:g} GB and over {_MOST_RATIO} times its size, "
            "which is the limit. If the data is really that large, save it uncompressed, or as a "
            "sparse matrix or an edge list."
        )


def refuse_swollen_archive(
    archive: zipfile.ZipFile, packed: int, where: str, always: int = ALWAYS_UNPACKED
) -> None:
    """Deflate stops at the size that a member declares, and other methods need not."""
    members = archive.infolist()
    if {member.compress_type for member in members} - {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED}:
        raise ValueError("it is not compressed by deflate")
    refuse_swollen(sum(member.file_size for member in members), packed, where, always)


def refuse_idle_nodes(nodes: int, edges: int, where: str) -> None:
    """Nodes that are only counted cost memory, but no room in the file."""
    if nodes > 2 * edges + _MOST_IDLE_NODES:
        raise InputError(
            f"{where} claims {nodes:,} nodes, and the limit is {_MOST_IDLE_NODES:,} without an "
            "edge. Correct the size, or give an edge list, in which ids of any size are names."
        )
