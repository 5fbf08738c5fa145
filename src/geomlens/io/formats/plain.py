"""Text that holds a table, a triangle or a PHYLIP matrix."""

import re
from dataclasses import replace

from geomlens.core.data import Data
from geomlens.io.formats.matrices import phylip
from geomlens.io.formats.matrices.triangular import is_triangle, parse_triangle
from geomlens.io.interpret.columns import names_a_title, refuse_columns
from geomlens.io.interpret.kinds import from_table
from geomlens.io.interpret.layouts import with_known_titles
from geomlens.io.interpret.matrices import from_square
from geomlens.io.interpret.options import Options
from geomlens.io.interpret.similarities import are_like_identities, identity_warning
from geomlens.io.interpret.square import Square
from geomlens.io.raw.files import File, text_of
from geomlens.io.tables.sheet import find_sheet
from geomlens.io.tables.text import parse_table

# Clustal's matrix of percent identities has one before each name.
_ROW_NUMBER = re.compile(rb"\n *\d+: ")


def from_text(file: File, options: Options) -> Data:
    return from_plain_text(text_of(file, options.encoding), file.where, options, suffix=file.suffix)


def from_plain_text(
    content: bytes, where: str, options: Options, *, suffix: str = "", notes: tuple[str, ...] = ()
) -> Data:
    """Read text in the form that `text_of` gives, after the `notes` of whatever held it."""
    format = options.format
    is_phylip = format == "phylip" or (format is None and suffix in phylip.SUFFIXES)
    content = phylip.without_indent(content)
    if b"created by Clustal" in content[:200]:
        content = _ROW_NUMBER.sub(b"\n", content)
    if format is None and phylip.is_spaced(content):
        format = "phylip"
    sheet = find_sheet(content, where, format, suffix)
    sheet = replace(sheet, notes=(*notes, *sheet.notes))
    square = None
    if options.kind != "points":
        if is_phylip or phylip.is_phylip(sheet.sample):
            square = phylip.with_gaps(replace(phylip.parse_phylip(sheet), declared=True), options)
        elif is_triangle(sheet.sample):
            square = parse_triangle(sheet)
    if square is not None:
        refuse_columns(where, options)
        return from_square(_judged_by_range(square, suffix, options), options)
    header = True if options.header is None and names_a_title(options) else options.header
    return from_table(with_known_titles(parse_table(sheet, header), suffix), options)


def _judged_by_range(square: Square, suffix: str, options: Options) -> Square:
    """FastANI's triangle has no diagonal to show what it holds, and no identity below about 75."""
    if options.weights or options.kind or not are_like_identities(square.matrix):
        return square
    if suffix == ".matrix" or square.matrix[0, 0] == 100:
        return replace(square, title="ANI, from 70 to 100")
    return replace(square, notes=(*square.notes, identity_warning()))
