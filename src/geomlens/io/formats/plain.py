"""Text that holds a table, a triangle, a PHYLIP matrix or a Newick tree."""

from dataclasses import replace

from geomlens.core.data import Data
from geomlens.distances.tree import Tree
from geomlens.io.formats import newick, phylip
from geomlens.io.formats.triangular import is_triangle, parse_triangle
from geomlens.io.interpret.columns import names_a_title, refuse_columns, refuse_key
from geomlens.io.interpret.kinds import from_table
from geomlens.io.interpret.matrices import from_square
from geomlens.io.interpret.options import Options
from geomlens.io.raw.files import File, text_of
from geomlens.io.tables.sheet import find_sheet
from geomlens.io.tables.text import parse_table


def from_text(file: File, options: Options) -> Data | Tree:
    content = text_of(file, options.encoding)
    if options.format is None and newick.is_newick(content):
        return newick.from_newick(content.decode(), file.where, options)
    refuse_key(file.where, options)
    return from_plain_text(content, file.where, options, suffix=file.suffix)


def from_plain_text(
    content: bytes, where: str, options: Options, *, suffix: str = "", notes: tuple[str, ...] = ()
) -> Data:
    """Read text in the form that `text_of` gives, after the `notes` of whatever held it."""
    format = options.format
    is_phylip = format == "phylip" or (format is None and suffix in phylip.SUFFIXES)
    if format is None and phylip.is_spaced(content):
        format = "phylip"
    sheet = find_sheet(content, where, format, suffix)
    sheet = replace(sheet, notes=(*notes, *sheet.notes))
    if options.kind != "points":
        if is_phylip or phylip.is_phylip(sheet.sample):
            refuse_columns(where, options)
            return from_square(replace(phylip.parse_phylip(sheet), declared=True), options)
        if is_triangle(sheet.sample):
            refuse_columns(where, options)
            return from_square(parse_triangle(sheet), options)
    header = True if options.header is None and names_a_title(options) else options.header
    return from_table(parse_table(sheet, header), options)
