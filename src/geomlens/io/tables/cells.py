"""What the text of one cell is: a number, a gap, a damaged number or a name."""

import re
from collections.abc import Sequence

MISSING = frozenset(
    {"", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NAN", "NULL", "null", "-", "\u2013", "\u2014"}
    # C prints the sign of a NaN.
    | {"-nan", "-NaN", "-NAN", "+nan", "-nan(ind)", "nan(ind)", "\u2212"}
    # Stata and SAS, MySQL and PostgreSQL, and Weka.
    | {".", "\\N", "?"}
)
SPREADSHEET_ERRORS = frozenset({"#N/A", "#DIV/0!", "#NAME?", "#NUM!", "#REF!", "#VALUE!"})

ANSWERS = dict.fromkeys(("yes", "y", "true", "same", "match"), 1.0) | dict.fromkeys(
    ("no", "n", "false", "different", "distinct", "nonmatch", "non-match", "no match"), 0.0
)
SIGNS = {"+": 1.0, "-": -1.0, "\u2212": -1.0}

_INTEGER = re.compile(r"[+-]?[0-9]+")
_NUMBER = re.compile(r"[+-]?(([0-9]++\.?[0-9]*+|\.[0-9]+)(e[+-]?[0-9]+)?|inf(inity)?)", re.I)
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([,.'\u2019\s]\d{3})+([.,]\d+)?")
_DECORATED = re.compile(r"[-+\u2212(<>~'$€£\s]*\d[\d.,]*(e[+-]?\d+)?(\s?[%°$€£)*]|\s[a-z]{1,5})?")
_MISTYPED = re.compile(r"[+-]?\d[\d.]*[OolI][\d.]*|[Oo]\.\d+")
# The apostrophes in front make the rule reversible for names that start with one.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")


def is_integer(cell: str) -> bool:
    return _INTEGER.fullmatch(cell) is not None


def is_number(cell: str) -> bool:
    """Whether the cell is a number, with a decimal point or a decimal comma."""
    return _NUMBER.fullmatch(_plain(cell)) is not None and "," not in (cell[0], cell[-1])


def _plain(cell: str) -> str:
    return cell.replace(",", ".").replace("\u2212", "-")


def is_zero(cell: str) -> bool:
    return is_number(cell) and float(_plain(cell)) == 0


def is_damaged_number(cell: str) -> bool:
    """Whether the cell was meant as a number but is none, such as 12O, 1,234.5 or 5 km."""
    return not is_number(cell) and any(
        pattern.fullmatch(cell) for pattern in (_GROUPED, _DECORATED, _MISTYPED)
    )


def is_word(cell: str) -> bool:
    return cell not in MISSING and not is_number(cell) and not is_damaged_number(cell)


def to_number(cell: str, decimal: str) -> float:
    """The value of a cell, NaN for a gap. Raises ValueError with the cause and the fix."""
    if cell in MISSING:
        return float("nan")
    if is_number(cell) and {".": ",", ",": "."}[decimal] not in cell:
        return float(_plain(cell))
    if _GROUPED.fullmatch(cell):
        raise ValueError(
            f"{cell!r} may have a thousands separator. Save the numbers without thousands "
            "separators and with a decimal point."
        )
    if is_number(cell):
        raise ValueError(
            f"{cell!r} has another decimal mark than the rest. Use a decimal point throughout."
        )
    raise ValueError(f"{shown(cell)} is not a number. Correct it: digits only, with no unit.")


def shown(cell: object) -> str:
    """A cell quoted for a message, cut short if it is long."""
    text = str(cell)
    return repr(text if len(text) <= 60 else f"{text[:57]}...")


def first_lines(titles: Sequence[object], rows: Sequence[Sequence[object]]) -> str:
    """A sentence that shows how the top of a table was split into cells."""

    def line(cells: Sequence[object]) -> str:
        return " | ".join(shown(str(cell)[:20]) for cell in cells[:6]) + " | ..." * (len(cells) > 6)

    header = f"the titles {line(titles)}, then " if titles else ""
    return f"It starts with {header}the rows {' / '.join(map(line, rows[:3]))}."


def guard_formula(name: str) -> str:
    """The name with an apostrophe in front if a spreadsheet would run it."""
    return f"'{name}" if _FORMULA.match(name) and not _NUMBER.fullmatch(name) else name


def name_in_cell(cell: str) -> str:
    """The name without the spaces around it and the apostrophe of `guard_formula`."""
    name = cell.strip()
    return name[1:] if name.startswith("'") and _FORMULA.match(name) else name
