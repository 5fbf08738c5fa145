"""Tables that well-known programs write: the titles that they leave out, or put in a comment."""

import re
from dataclasses import replace

import numpy as np

from geomlens.io.tables import end_titles, titles
from geomlens.io.tables.cells import is_word
from geomlens.io.tables.dialect import split
from geomlens.io.tables.sheet import Sheet
from geomlens.io.tables.table import Table

_SHARED_HASHES = re.compile(r"\d+/\d+")
_BLAST = "qseqid sseqid pident span mismatch gapopen qstart qend sstart send evalue bitscore"


def with_known_titles(table: Table, sheet: Sheet, suffix: str) -> Table:
    if table.header is not None or list(table.columns) != list(range(len(table.columns))):
        return table
    for program, titles_of in (("Mash", _mash), ("FastANI", _fastani), ("BLAST", _blast)):
        if header := titles_of(table):
            return _titled(table, program, header.split())
    if suffix == ".eigenvec" and len(table.columns) > 2 and table.role(1) != "number":
        axes = [f"PC{axis}" for axis in range(1, len(table.columns) - 1)]
        return _titled(table, "PLINK", ["FID", "IID", *axes])
    commented = _in_comment(table, sheet)
    return replace(table, header=commented) if commented else table


def _in_comment(table: Table, sheet: Sheet) -> list[str]:
    """The last comment, if it has a word for each column. Above ids, they must be known titles."""
    comment = sheet.preamble.rpartition("\n")[2].lstrip("#% ")
    words = split(comment, sheet.separator)
    if (
        len(words) != len(table.columns)
        or not all(map(is_word, words))
        or re.search("[:=]", comment)
    ):
        return []
    is_known = end_titles.edge_ends(words) or sum(map(titles.is_axis, words)) > 1
    has_fractions = any(table.role(column) == "number" for column in table.columns[:2])
    return words if is_known or has_fractions else []


def _titled(table: Table, program: str, header: list[str]) -> Table:
    note = f"The table has the layout that {program} writes."
    return replace(table, header=header, implied=True, notes=(*table.notes, note))


def _has_numbers(table: Table, width: int, numeric: range) -> bool:
    return len(table.columns) == width and all(map(table.is_parsed, numeric))


def _mash(table: Table) -> str | None:
    if _has_numbers(table, 5, range(2, 4)) and _SHARED_HASHES.fullmatch(
        str(table.cells[4].iloc[0])
    ):
        return "reference query distance p hashes"
    return None


def _fastani(table: Table) -> str | None:
    """An identity in percent, then the fragments that were mapped and those of the whole query."""
    if not _has_numbers(table, 5, range(2, 5)) or not table.role(0) == table.role(1) == "text":
        return None
    identity, mapped, fragments = table.numbers([2, 3, 4]).T
    fits = (identity >= 70) & (identity <= 100) & (mapped <= fragments)
    is_per_query = table.cells[4].groupby(table.cells[0]).nunique().max() == 1
    repeats = not (table.cells[0].is_unique and table.cells[1].is_unique)
    if table.role(3) == table.role(4) == "integer" and fits.all() and is_per_query and repeats:
        return "query reference ANI mapped fragments"
    return None


def _blast(table: Table) -> str | None:
    """The default columns of -outfmt 6, which DIAMOND and MMseqs2 share, and any after them."""
    if not _has_numbers(table, max(len(table.columns), 12), range(2, 12)):
        return None
    # Between numbered sequences, only the identities and the E-values tell it from counts.
    is_named = "text" in (table.role(0), table.role(1))
    if "number" in (table.role(0), table.role(1)) or not (
        is_named or table.role(2) == table.role(10) == "number"
    ):
        return None
    identity = table.numbers([2])
    has_counts = all(table.role(column) == "integer" for column in range(3, 10))
    header = " ".join([_BLAST, *["more"] * (len(table.columns) - 12)])
    is_hit = (table.numbers([6, 7, 8, 9]) >= 1).all() and (
        table.numbers([4]) <= table.numbers([3])
    ).all()
    return header if has_counts and is_hit and np.all((identity >= 0) & (identity <= 100)) else None
