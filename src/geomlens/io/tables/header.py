"""The evidence that the first row of a text table holds titles, and that it holds data."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from geomlens.core.errors import Ambiguity, Choice
from geomlens.io.tables import end_titles, titles
from geomlens.io.tables.cells import MISSING, is_integer, is_number, is_word, is_zero, shown
from geomlens.io.tables.evidence import Evidence, Grade, likely, possible, shown_by, stated
from geomlens.io.tables.sheet import SAMPLE_ROWS, Rows, Sheet, extent

_COLUMNS_TO_JUDGE = 40


def has_header(sheet: Sheet) -> bool:
    """Whichever has the better evidence. Where neither has, it asks."""
    if (as_titles := _as_titles(sheet).grade) == Grade.STATED:
        return True
    as_data = _as_data(sheet).grade
    if as_titles == as_data:
        raise header_question(sheet, "may be a header or data")
    return as_titles > as_data


def header_question(sheet: Sheet, doubt: str) -> Ambiguity:
    return Ambiguity(
        f"{sheet.where}, line {sheet.line_of(0):,}: "
        f"{shown(sheet.separator.join(sheet.sample[0]))} {doubt}.",
        [Choice({"header": True}, "if it is a header"), Choice({"header": False}, "if it is data")],
    )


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
        return names[0] in ("0", "1") and _rises(names, least=1)
    return _rises(names, least=1) or (len(set(names)) == len(names) and is_word(names[0]))


def numeric_places(rows: Rows, width: int) -> list[int]:
    """The columns in which most cells are numbers."""
    columns = (_column(rows, place) for place in range(min(width, _COLUMNS_TO_JUDGE)))
    filled = ([cell for cell in column if cell not in MISSING] for column in columns)
    return [at for at, cells in enumerate(filled) if 2 * sum(map(is_word, cells)) < len(cells)]


def _as_titles(sheet: Sheet) -> Evidence:
    below = sheet.sample[1:]
    first = [""] * is_one_short(sheet.sample) + list(sheet.sample[0])
    first = first[: max(extent(first), 1)]
    corner, rest = first[0], first[1:]
    ends = end_titles.edge_ends(first)
    if (ends and ends.sure) or corner == titles.DISTANCES_CORNER or titles.lists_features(corner):
        return stated("it has standard titles")
    numeric = numeric_places(below, len(first))
    words = [place for place in numeric if is_word(first[place])]
    # In a bare matrix with an empty diagonal, the first row repeats the first column too.
    is_bare = not any(map(is_word, first)) and below[:1] and below[0][1:2] == [corner]
    if not is_number(corner) and not is_bare and numeric[1:] and _labels_match(first, below):
        return stated("it repeats the names of the rows")
    is_known = bool(corner and titles.names_rows(corner)) or any(map(titles.is_value, first[2:4]))
    if words and (is_known or all(map(titles.is_axis, first))):
        return stated("it has known titles above numbers")
    if words:
        rising = words == [0] and _rises(rest, least=3)
        is_most = 2 * len(words) > len(numeric) or rising or not any(map(is_number, first))
        return shown_by("it has words above numbers") if is_most else likely("it has some words")
    if _is_default_of_pandas(first, sheet):
        return (shown_by if is_word(corner) else likely)("it has the titles that pandas gives")
    if any(map(is_number, first)) or (numeric and any(first[place] for place in numeric)):
        is_cut = len(first) > len(sheet.sample[0]) and len(first) < 4
        return possible() if is_cut else _as_numbered_titles(first, below)
    if ends or is_known or not corner or all(map(titles.is_axis, first)):
        return (likely if below else shown_by)("it has known titles")
    differs = (_usual_look(below, at) not in (None, _look(cell)) for at, cell in enumerate(first))
    return likely("it does not look like the rows") if sum(differs) > 1 else possible()


def _is_default_of_pandas(first: Sequence[str], sheet: Sheet) -> bool:
    """Whether it is 0,1 or level_0,level_1,0, and the rows below have no such nodes."""
    if first not in (["0", "1"], ["0", "1", "2"], ["level_0", "level_1", "0"]):
        return False
    is_far = not {"2", "3"} & {cell for row in sheet.sample[1:] for cell in row[:2]}
    return is_far and len(sheet.sample) > 4 and not any(map(sheet.has_twice, first[:2]))


def _as_numbered_titles(first: Sequence[str], below: Rows) -> Evidence:
    """Years, ids and pandas' 0, 1, 2 are titles that are numbers."""
    has_corner = not is_number(first[0])
    labels, names = first[has_corner:], _column(below, 0)
    if len(set(labels)) < len(labels) or not all(labels) or (not first[0] and not all(names)):
        return possible()
    if not first[0] and any(map(is_word, names)):
        return shown_by("its corner is empty above names")
    if not all(map(is_integer, labels)) or len(labels) < 2:
        return possible()
    if len(labels) > 2 and _has_blank_diagonal(below, has_corner):
        return shown_by("a matrix starts below it")
    places = range(has_corner, min(len(first), _COLUMNS_TO_JUDGE))
    fractions = len(below) > 1 and not any(is_integer(c) for p in places for c in _column(below, p))
    if not _rises(labels, least=2):
        return (
            likely("it is whole above fractions") if fractions and len(labels) > 3 else possible()
        )
    counts = labels[0] == "0" and labels[-1] == str(len(labels) - 1)
    if not first[0]:
        is_labelled = len(labels) > 3 or (counts and _rises(names, least=2))
        return shown_by("its corner is empty") if is_labelled else likely("its corner is empty")
    if titles.names_rows(first[0]) or (fractions and counts and len(labels) > 2):
        return shown_by("it numbers the columns")
    return likely("its numbers rise") if fractions or (counts and len(labels) > 4) else possible()


def _as_data(sheet: Sheet) -> Evidence:
    first, below = sheet.sample[0], sheet.sample[1:]
    numeric = numeric_places(below, len(first))
    is_narrow = len(first) <= 4 or not numeric
    if is_narrow and any(is_word(cell) and sheet.has_twice(cell) for cell in first[:2]):
        return shown_by("its names come up again")
    if any(map(is_number, first)) or any(place and not is_word(first[place]) for place in numeric):
        return likely("it has numbers or gaps where the rows have")
    if not below:
        return likely("it is the only row")
    looks = [_usual_look(below, place) for place in range(min(len(first), 2))]
    is_alike = looks == list(map(_look, first[:2])) and set(looks) <= {"9", "a"}
    is_plain = is_alike and not end_titles.edge_ends(first)
    return likely("it looks like the rows below") if is_plain else possible()


def _look(cell: str) -> str:
    """Whether a name has digits, and else whether it is a letter, or starts with a capital."""
    if re.search(r"\d", cell):
        return "9"
    return "a" if len(cell) == 1 else "Aa" if cell[:1].isupper() else "aa"


def _usual_look(rows: Rows, place: int) -> str | None:
    look, count = [*Counter(map(_look, _column(rows, place))).most_common(1), ("", 0)][0]
    return look if 10 * count >= 9 * len(rows) and (len(rows) > 3 or look in ("9", "a")) else None


def _column(rows: Rows, place: int) -> list[str]:
    return [row[place] if place < len(row) else "" for row in rows]


def _labels_match(first: Sequence[str], below: Rows) -> bool:
    names = _column(below, 0)
    return len(set(names)) == len(names) > 1 and set(names) <= set(first[1:]) - {""}


def _rises(cells: Sequence[str], least: int) -> bool:
    """Whether these are rising whole numbers, as years and ids are."""
    if len(cells) < least or not all(is_integer(cell) and len(cell) < 20 for cell in cells):
        return False
    return all(int(left) < int(right) for left, right in pairwise(cells))


def _has_blank_diagonal(rows: Rows, skipped: int) -> bool:
    """Whether the rows start a matrix after `skipped` columns of names."""

    def is_blank(cell: str) -> bool:
        return cell in MISSING or is_zero(cell)

    diagonal = [row[place] for place, row in enumerate(rows, skipped) if place < len(row)]
    if not rows or len(diagonal) < len(rows):
        return False
    is_whole = len(rows) >= SAMPLE_ROWS - 1 or len(rows) == len(rows[0]) - skipped
    beside = [*rows[0][skipped + 1 : skipped + 4], *_column(rows, skipped)]
    return is_whole and all(map(is_blank, diagonal)) and not all(map(is_blank, beside))
