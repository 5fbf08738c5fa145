"""Whether the first row of a text table is a header."""

from collections.abc import Sequence
from itertools import pairwise

from geomlens.core.errors import InputError, warned
from geomlens.core.options import reading_option
from geomlens.io.tables import end_titles, titles
from geomlens.io.tables.cells import (
    MISSING,
    is_damaged_number,
    is_integer,
    is_number,
    is_word,
    is_zero,
    shown,
)
from geomlens.io.tables.sheet import SAMPLE_ROWS, Rows, Sheet, extent
from geomlens.io.tables.table import MOST_EDGE_COLUMNS

_COLUMNS_TO_JUDGE = 40


def is_one_short(rows: Rows) -> bool:
    """Whether the first row lacks a cell above a column of row names, as R writes it."""
    first, below = rows[0], rows[1:]
    if not below or any(len(row) <= len(first) for row in below):
        return False
    if _labels_match(["", *first], below):
        return True
    if max(map(extent, below)) != extent(first) + 1 or titles.names_rows(first[0]):
        return False
    # Unquoted decimal commas make rows one cell too long as well, so the names must convince.
    names = _column(below, 0)
    if end_titles.edge_ends(first):
        return names[0] in ("0", "1") and _counts_up(names, least=1)
    return _counts_up(names, least=1) or (len(set(names)) == len(names) and is_word(names[0]))


def has_header(sheet: Sheet, notes: list[str]) -> bool:
    """Decide from the first rows, or ask."""
    first, below = sheet.sample[0], sheet.sample[1:]
    ends = end_titles.edge_ends(first)
    if (
        (ends and ends.sure)
        or first[0] == titles.DISTANCES_CORNER
        or titles.lists_features(first[0])
    ):
        return True
    if not below:
        return ends is not None or not first[0] or all(map(titles.is_axis, first))
    if is_one_short(sheet.sample):
        # A first edge or point that lacks a cell is ragged, and not a header.
        all_words = all(map(is_word, filter(None, first))) and any(map(is_number, below[0]))
        are_titles = (all_words and not _names_a_node(sheet)) or _counts_up(first, least=3)
        return are_titles or _labels_match(["", *first], below) or _has_zero_diagonal(below, 1)
    numeric = [
        place for place in range(min(len(first), _COLUMNS_TO_JUDGE)) if _is_numeric(below, place)
    ]
    if any(is_word(first[place]) for place in numeric):
        verdict = _words_above_numbers(sheet, numeric)
    elif any(place > 1 for place in numeric) or not any(map(is_word, first)):
        verdict = _numbers_above_numbers(first, below)
    else:
        verdict = _words_above_words(sheet, notes)
    if verdict is None:
        raise InputError(
            f"{sheet.where}, line {sheet.line_of(0):,}: {shown(sheet.separator.join(first))} may "
            f"be a header or data. Give {reading_option('header', True)} or "
            f"{reading_option('header', False)}, or correct the line."
        )
    return verdict


def _column(rows: Rows, place: int) -> list[str]:
    return [row[place] if place < len(row) else "" for row in rows]


def _is_numeric(rows: Rows, place: int) -> bool:
    cells = [cell for cell in _column(rows, place) if cell not in MISSING]
    return 2 * sum(not is_word(cell) for cell in cells) > len(cells)


def _labels_match(first: Sequence[str], below: Rows) -> bool:
    names = _column(below, 0)
    return len(set(names)) == len(names) > 1 and set(names) <= set(first[1:]) - {""}


def _counts_up(cells: Sequence[str], least: int) -> bool:
    """Whether these are rising whole numbers, as years and ids are."""
    if len(cells) < least or not all(is_integer(cell) and len(cell) < 20 for cell in cells):
        return False
    return all(int(left) < int(right) for left, right in pairwise(cells))


def _names_a_node(sheet: Sheet) -> bool:
    return any(cell and sheet.has_twice(cell) for cell in sheet.sample[0][:2])


def _words_above_numbers(sheet: Sheet, numeric: list[int]) -> bool | None:
    first, below = sheet.sample[0], sheet.sample[1:]
    known = titles.names_rows(first[0]) or any(map(titles.is_value, first[2:4]))
    if known or _labels_match(first, below):
        return True
    words = [place for place in numeric if is_word(first[place])]
    if len(first) <= 4 and _names_a_node(sheet) and not all(map(titles.is_axis, first)):
        if words[-1] <= 1:
            return False
        if numeric[0] > 1 and not _has_zero_diagonal(below, 1):
            return None
    numbers = [first[place] for place in numeric if is_number(first[place])]
    if not numbers or 2 * len(words) > len(numeric):
        return True
    return True if words == [0] and _counts_up(numbers, least=3) else None


def _numbers_above_numbers(first: Sequence[str], below: Rows) -> bool | None:
    first = first[: max(extent(first), 1)]
    rest = first[1:]
    if any(map(is_damaged_number, rest)):
        return _labels_match(first, below)
    if not first[0]:
        return _blank_corner(first, below)
    if is_word(first[0]) and (_labels_match(first, below) and _has_zero_diagonal(below, 1)):
        return True
    if is_word(first[0]) and titles.names_rows(first[0]) and _counts_up(rest, least=2):
        return True
    labelled = is_word(first[0])
    labels = rest if labelled else first
    if len(set(labels)) == len(labels) >= 3 and _has_zero_diagonal(below, int(labelled)):
        return all(map(is_integer, labels))
    if not _counts_up(labels, least=2):
        return False
    from_zero = labels[0] == "0" and labels[-1] == str(len(labels) - 1)
    fractions = all(
        not any(map(is_integer, _column(below, place)))
        for place in range(int(labelled), min(len(first), _COLUMNS_TO_JUDGE))
    )
    # pandas titles unnamed columns 0, 1, 2 and so on.
    if from_zero and len(labels) >= (3 if fractions else 5) and not labelled:
        return True if fractions else None
    return None if fractions and len(below) > 1 else False


def _blank_corner(first: Sequence[str], below: Rows) -> bool | None:
    """Tell a matrix with numbers as labels from a bare one whose diagonal is empty."""
    rest, names = first[1:], _column(below, 0)
    if not all(names) or not all(rest) or len(set(rest)) < len(rest):
        return False
    if any(map(is_word, names)):
        return True
    diagonal = [row[place] for place, row in enumerate(below, 1) if place < len(row)]
    if any(diagonal) and _labels_match(first, below):
        return True
    if any(diagonal) and _counts_up(rest, least=1):
        is_pandas = rest[0] == "0" and _counts_up(names, least=2)
        return True if is_pandas or len(rest) > 3 else None
    return None if _counts_up(rest, least=2) else False


def _has_zero_diagonal(rows: Rows, skipped: int) -> bool:
    """Whether the rows start a matrix after `skipped` columns of names."""
    diagonal = [row[place] for place, row in enumerate(rows, skipped) if place < len(row)]
    whole = len(diagonal) == len(rows) and len(rows) in (SAMPLE_ROWS - 1, len(rows[0]) - skipped)
    beside = [*rows[0][skipped + 1 : skipped + 4], *_column(rows, skipped)]
    return whole and all(map(_is_blank, diagonal)) and not all(map(_is_blank, beside))


def _is_blank(cell: str) -> bool:
    return cell in MISSING or is_zero(cell)


def _words_above_words(sheet: Sheet, notes: list[str]) -> bool | None:
    """An edge list of names: a node is likely to come up again, and a title is not."""
    first, below = sheet.sample[0], sheet.sample[1:]
    if any(_is_numeric(below, place) and is_number(cell) for place, cell in enumerate(first[:2])):
        return False
    if not first[0] or any(map(titles.is_value, first[2:4])):
        return True
    if _names_a_node(sheet):
        return False
    if (
        end_titles.edge_ends(first)
        or titles.names_rows(first[0])
        or all(map(titles.is_axis, first))
    ):
        return True
    names = _column(below, 0) + _column(below, 1)
    if extent(first) > MOST_EDGE_COLUMNS:
        names = [cell for row in below for cell in row]
    if extent(first) < 2 or (extent(first) > MOST_EDGE_COLUMNS and len(set(names)) == len(names)):
        return False
    if extent(first) > 2 or len(sheet.sample) == SAMPLE_ROWS or len(set(names)) < len(names):
        return None
    notes.append(
        warned(
            f"The first row was read as data; give {reading_option('header', True)} if it is a "
            "header."
        )
    )
    return False
