"""Tables that well-known programs write: the titles that some lack, and those with no pairs."""

import re
from dataclasses import replace

import numpy as np

from geomlens.core.errors import InputError
from geomlens.core.options import reading_option
from geomlens.io.interpret.vocabulary import holds_ids, is_distinct
from geomlens.io.tables import titles
from geomlens.io.tables.table import Table

_LEADING = 50
_SHARED_HASHES = re.compile(r"\d+/\d+")
_BLAST = "qseqid sseqid pident span mismatch gapopen qstart qend sstart send evalue bitscore"


def with_known_titles(table: Table, suffix: str) -> Table:
    if table.header is not None or list(table.columns) != list(range(len(table.columns))):
        return table
    for program, titles_of in (("Mash", _mash), ("FastANI", _fastani), ("BLAST", _blast)):
        if header := titles_of(table):
            return _titled(table, program, header.split())
    if suffix == ".eigenvec" and len(table.columns) > 2 and holds_ids(table, 1):
        axes = [f"PC{axis}" for axis in range(1, len(table.columns) - 1)]
        return _titled(table, "PLINK", ["FID", "IID", *axes])
    return table


def refuse_other_tables(table: Table, *, declared: bool) -> None:
    """Gephi's table of nodes and Cytoscape's of edges, whose numbers are no coordinates."""
    header = list(map(titles.plain, table.titles[:_LEADING]))
    if {"sharedname", "sharedinteraction"} <= set(header):
        raise InputError(
            f"{table.where} is Cytoscape's table of edges, which has no column for either end. "
            "Export the network as SIF or GraphML."
        )
    if declared or header[:2] != ["id", "label"] or sum(map(titles.is_axis, table.titles)) >= 2:
        return
    label = table.columns[1]
    has_numbers = any(map(table.holds_numbers, table.columns[2:]))
    if has_numbers and table.role(label) == "text" and is_distinct(table, label):
        raise InputError(
            f"{table.where} is a table of nodes, with an id and a label for each, and has no "
            f"edges. Give the table of edges instead, or {reading_option('kind', 'points')} if its "
            "numbers are coordinates."
        )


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
    if (
        not _has_numbers(table, max(len(table.columns), 12), range(2, 12))
        or table.role(0) != "text"
        or table.role(1) != "text"
    ):
        return None
    identity = table.numbers([2])
    has_counts = all(table.role(column) == "integer" for column in range(3, 10))
    header = " ".join([_BLAST, *["more"] * (len(table.columns) - 12)])
    return header if has_counts and np.all((identity >= 0) & (identity <= 100)) else None
