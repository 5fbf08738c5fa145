"""Text that holds a table, a triangle or a PHYLIP matrix, and the evidence on which it is."""

import re
from collections.abc import Sequence
from dataclasses import replace

from geomlens.core.data import Data
from geomlens.core.errors import Ambiguity, Choice
from geomlens.io.formats.matrices import phylip
from geomlens.io.formats.matrices.long_matrix import parse_long_matrix, starts_long_matrix
from geomlens.io.formats.matrices.triangular import is_triangle, parse_triangle
from geomlens.io.interpret.columns import chosen_columns, names_a_title, refuse_columns
from geomlens.io.interpret.layouts import with_known_titles
from geomlens.io.interpret.matrices import from_square
from geomlens.io.interpret.options import Options
from geomlens.io.interpret.similarities import are_like_identities
from geomlens.io.raw.files import File, text_of
from geomlens.io.readings.choosing import from_table
from geomlens.io.tables.cells import is_integer, shown
from geomlens.io.tables.header import header_question, is_one_short
from geomlens.io.tables.sheet import Sheet, extent, find_sheet
from geomlens.io.tables.text import parse_table

# Clustal's matrix of percent identities has one before each name.
_ROW_NUMBER = re.compile(rb"\n *\d+: ")
# Whole numbers, and perhaps the names of what they count.
_SIZES = re.compile(r"\d+( (\d+|[^\d\s.,+-]\S*)){0,3}")
_MOST_SIZE_LINES = 2
# In a shorter list, the first edge may equal the counts by chance.
_LEAST_TELLING_ROWS = 10
_TRIAL_BYTES = 2**20


def from_text(file: File, options: Options) -> Data:
    return from_plain_text(text_of(file, options.encoding), file.where, options, suffix=file.suffix)


def from_long_matrix(file: File, head: bytes, options: Options) -> Data | None:
    """A matrix that is read as it streams by, if the `head` of a large file starts one."""
    sheet = _sheet_of(head, file.where, options, file.suffix)
    last_line = head[head.rindex(b"\n", 0, -1) :]
    if chosen_columns(options) or not sheet.content.endswith(last_line):
        return None
    sheet = replace(sheet, rest=(file.stream, file.stream.tell()))
    may_be_rows = options.kind != "points" and not _count_size_lines(sheet)
    if may_be_rows and (found := _from_rows(sheet, options, file.suffix)):
        return found
    if options.kind == "points" and phylip.is_phylip(sheet.sample):
        sheet = sheet.without_top(1, "Skipped the count above the table.")
    if starts_long_matrix(sheet.sample):
        return from_table(parse_long_matrix(sheet, options), options)
    return None


def from_plain_text(
    content: bytes, where: str, options: Options, *, suffix: str = "", notes: tuple[str, ...] = ()
) -> Data:
    """Read text in the form that `text_of` gives, after the `notes` of whatever held it."""
    if b"created by Clustal" in content[:200]:
        content = _ROW_NUMBER.sub(b"\n", content)
    sheet = _sheet_of(content, where, options, suffix)
    sheet = replace(sheet, notes=(*notes, *sheet.notes))
    header = True if options.header is None and names_a_title(options) else options.header
    if not _is_phylip(options, suffix) and (below := _below_sizes(sheet, options)):
        sheet, header = below, None
    elif options.kind != "points" and (found := _from_rows(sheet, options, suffix)):
        return found
    is_long = len(sheet.sample[0]) < 100 and len(sheet.content) > 2 * _TRIAL_BYTES
    if options.trial and is_long and options.trial.cuts():
        end = sheet.content.find(b"\n", _TRIAL_BYTES)
        sheet = replace(sheet, content=sheet.content[: end + 1])
    return from_table(with_known_titles(parse_table(sheet, header), sheet, suffix), options)


def _sheet_of(content: bytes, where: str, options: Options, suffix: str) -> Sheet:
    content = phylip.without_indent(content)
    format = options.format or ("phylip" if phylip.is_spaced(content) else None)
    return find_sheet(content, where, format, suffix)


def _is_phylip(options: Options, suffix: str) -> bool:
    return options.format == "phylip" or (options.format is None and suffix in phylip.SUFFIXES)


def _from_rows(sheet: Sheet, options: Options, suffix: str) -> Data | None:
    """PHYLIP or a bare triangle, whose rows differ in length and so make no table."""
    is_declared = _is_phylip(options, suffix)
    if is_declared or phylip.is_phylip(sheet.sample):
        square = replace(phylip.parse_phylip(sheet, options), declared=is_declared)
    elif is_triangle(sheet.sample):
        square = parse_triangle(sheet)
    else:
        return None
    refuse_columns(sheet.where, options)
    # FastANI's and skani's triangles have no diagonal to show what they hold.
    corner = square.matrix[:100, :100]
    has_zeros = (corner.diagonal() == 0).any()
    if not has_zeros and (corner > 0).any() and are_like_identities(corner[corner != 0]):
        square = replace(square, title="ANI, from 70 to 100")
    return from_square(square, options)


def _count_size_lines(sheet: Sheet) -> int:
    """How many short lines that start with a count stand above rows of another, even width."""
    rows = [row[: extent(row)] for row in sheet.sample]
    width = len(rows[-1])
    count = next(at for at, row in enumerate(rows) if len(row) == width)
    is_even = len(rows) - count > 2 and all(len(row) == width for row in rows[count:])
    if not is_even or not 0 < count <= _MOST_SIZE_LINES or is_one_short(sheet.sample):
        return 0
    cells = [cell for row in rows[:count] for cell in row]
    if not _SIZES.fullmatch(" ".join(cells)):
        return 0
    # A row of PHYLIP is no narrower than the count above it.
    return 0 if len(cells) == 1 and len(cells[0]) < 9 and 1 < int(cells[0]) <= width else count


def _below_sizes(sheet: Sheet, options: Options) -> Sheet | None:
    """The table without the lines above it that count its rows or nodes, if it has any."""
    first, count = sheet.sample[0], _count_size_lines(sheet)
    if options.kind == "points" and extent(first) == 1 < extent(sheet.sample[-1]):
        count = count or int(first[0].isdecimal())
    note = f"Skipped the sizes above the table, from {shown(' '.join(first).strip())}."
    if count:
        sizes = [cell for row in sheet.sample[:count] for cell in row]
        below = sheet.without_top(count, note)
        if options.header or sheet.has_rows(sizes, below=count) or _has_nodes(below, sizes):
            return below
        raise Ambiguity(
            f"{sheet.where}, line {sheet.line_of(0):,}: {shown(' '.join(first).strip())} is not as "
            "wide as the rows below it, and does not count them.",
            [Choice({"header": True}, "to skip it")],
            fix="Correct the line, or save the file again if it is cut off.",
        )
    cells = [cell for row in sheet.sample for cell in row[:2]]
    is_whole = 1 < len(first) < 4 and all(c.isdecimal() and len(c) < 19 for c in (*first, *cells))
    if options.header is False or not is_whole or len(sheet.sample) < _LEAST_TELLING_ROWS:
        return None
    if int(first[0]) < max(map(int, cells[2:])) or not sheet.has_rows(first[-1:], below=1):
        return None
    below = sheet.without_top(1, note)
    # A path that is listed from its far end starts with its own two counts.
    is_path = int(first[0]) == int(first[-1]) + 1
    if options.header is None and (is_path or not _has_nodes(below, first[:1])):
        raise header_question(sheet, "may count the nodes and the edges")
    return below


def _has_nodes(sheet: Sheet, counts: Sequence[str]) -> bool:
    """Whether one of these cells is the number of ids in the first two columns."""
    if not all(len(row) > 1 and all(map(is_integer, row[:2])) for row in sheet.sample):
        return False
    table = parse_table(sheet, header=False)
    nodes = len(table.nodes(table.columns[0], table.columns[1])[0])
    return nodes >= _LEAST_TELLING_ROWS and str(nodes) in counts
