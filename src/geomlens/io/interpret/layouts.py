"""Tables that well-known programs write: the titles that they leave out, or put in a comment."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from geomlens.core.errors import InputError
from geomlens.io.tables import end_titles, titles
from geomlens.io.tables.cells import is_word
from geomlens.io.tables.dialect import split
from geomlens.io.tables.sheet import Sheet
from geomlens.io.tables.table import Table


class _Layout(NamedTuple):
    """`roles` has the first letter of each column's role, and `fits` judges the values."""

    program: str
    titles: str
    roles: str
    fits: Callable[[Table], Any]


def _is_mash(table: Table) -> Any:
    return re.fullmatch(r"\d+/\d+", str(table.cells[4].iloc[0]))


def _is_fastani(table: Table) -> Any:
    """An identity in percent, then the fragments that were mapped and those of the whole query."""
    identity, mapped, fragments = table.numbers([2, 3, 4]).T
    is_per_query = table.cells[4].groupby(table.cells[0]).nunique().max() == 1
    repeats = not (table.cells[0].is_unique and table.cells[1].is_unique)
    return is_per_query and repeats and all((abs(identity - 85) <= 15) & (mapped <= fragments))


def _is_blast(table: Table) -> Any:
    """The default columns of -outfmt 6, which DIAMOND and MMseqs2 share, and any after them."""
    identity, span, mismatches, *places = table.numbers([2, 3, 4, 6, 7, 8, 9]).T
    return all((abs(identity - 50) <= 50) & (mismatches <= span)) and np.min(places) >= 1


_BLAST = "qseqid sseqid pident span mismatch gapopen qstart qend sstart send evalue bitscore"
_LAYOUTS = (
    _Layout("Mash", "reference query distance p hashes", "..[in]{2}t", _is_mash),
    _Layout("FastANI", "query reference ANI mapped fragments", "tt[in]ii", _is_fastani),
    # Between numbered sequences, only the identities and the E-values tell it from counts.
    _Layout("BLAST", _BLAST, "((t[ti]|it)[in]i{7}[in]|iini{7}n)[in].*", _is_blast),
)


def with_known_titles(table: Table, sheet: Sheet, suffix: str) -> Table:
    if table.header is not None or list(table.columns) != list(range(len(table.columns))):
        return table
    roles = "".join(table.role(column)[0] for column in table.columns[:13])
    for layout in _LAYOUTS:
        with suppress(InputError):
            if re.fullmatch(layout.roles, roles) and layout.fits(table):
                return _titled(table, layout.program, layout.titles.split())
    if suffix == ".eigenvec" and len(table.columns) > 2 and table.role(1) != "number":
        axes = [f"PC{axis}" for axis in range(1, len(table.columns) - 1)]
        return _titled(table, "PLINK", ["FID", "IID", *axes])
    commented = _in_comment(table, sheet)
    return replace(table, header=commented) if commented else table


def _in_comment(table: Table, sheet: Sheet) -> list[str]:
    """The last comment, if it has a word for each column. Above ids, they must be known titles."""
    comment = sheet.preamble.rpartition("\n")[2].lstrip("#% ")
    words = split(comment, sheet.separator)
    are_titles = all(map(is_word, words)) and not re.search("[:=]", comment)
    is_known = end_titles.edge_ends(words) or sum(map(titles.is_axis, words)) > 1
    has_fractions = any(table.role(column) == "number" for column in table.columns[:2])
    fits = are_titles and len(words) == len(table.columns)
    return words if fits and (is_known or has_fractions) else []


def _titled(table: Table, program: str, header: list[str]) -> Table:
    note = f"The table has the layout that {program} writes."
    header += ["more"] * (len(table.columns) - len(header))
    return replace(table, header=header, implied=True, notes=(*table.notes, note))
