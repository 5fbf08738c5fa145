"""The row of units or dashes that people put under a header."""

import re
from collections.abc import Sequence

from geomlens.io.tables import titles
from geomlens.io.tables.cells import MISSING, is_integer, is_number, is_word

_NO_UNIT = re.compile(r"|\[-?\]|\(-?\)|:?[-=\u2013\u2014]+:?")
_BRACKETED = re.compile(r"\[.*\]|\(.*\)")
_COLUMNS_TO_JUDGE = 200


def is_units_row(rows: Sequence[Sequence[str]]) -> bool:
    """Whether the second row has only dashes, and words above columns of measurements."""
    if len(rows) < 3 or not any(map(is_word, rows[0][:_COLUMNS_TO_JUDGE])):
        return False
    header, second, *below = rows
    if len(header) < 2 or len(second) < len(header) - (not header[-1]):
        return False

    def is_unit(place: int, cell: str) -> bool:
        if _NO_UNIT.fullmatch(cell):
            return True
        column = [row[place] for row in below if place < len(row) and row[place] not in MISSING]
        if not (column and all(map(is_number, column)) and is_word(cell) and place < len(header)):
            return False
        if is_number(header[place]):
            return False
        # A word above whole numbers in the first two columns may be a node.
        may_be_node = place < 2 and all(map(is_integer, column))
        is_measured = titles.is_axis(header[place]) or titles.is_value(header[place])
        return is_measured or not may_be_node or _BRACKETED.fullmatch(cell) is not None

    return all(is_unit(place, cell) for place, cell in enumerate(second[:_COLUMNS_TO_JUDGE]))
