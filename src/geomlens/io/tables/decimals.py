"""Lines of decimal numbers as floats, rounded exactly as `float` rounds them.

Parsing is most of the time that a large matrix takes, and the libraries first make a string of each
cell. This reads the bytes once, and leaves all that is unusual to the caller.
"""

from collections.abc import Sequence
from fractions import Fraction
from functools import cache
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numba import types
from numpy.typing import NDArray

from geomlens.core.arrays import Floats, Offsets
from geomlens.core.kernel import inlined_kernel, instructions, kernel
from geomlens.io.tables.cells import MISSING

Bytes: TypeAlias = NDArray[np.uint8]

_NEWLINE, _SPACE, _TAB, _QUOTE, _MINUS, _PLUS, _ZERO, _E = b'\n \t"-+0e'
_LOWER_CASE = 32
_MOST_EXPONENT = 200
# Below this, a whole number takes one more digit and still fits 64 bits.
_MOST_DIGITS = 10**18
_WORD_BYTES = 7
_WORDS = dict.fromkeys(MISSING, np.nan) | dict.fromkeys(("inf", "Inf", "INF"), np.inf)


class _Tables(NamedTuple):
    """Each power of ten as a sum of two floats, and short `words` as integers with their values."""

    powers: Floats
    words: Offsets
    meanings: Floats


def rows_of_numbers(lines: Sequence[bytes], separator: str, point: str) -> list[Floats] | None:
    """None if a cell is neither a plain number nor a gap. A space stands for any run of blanks."""
    text = np.frombuffer(b"\n".join([*lines, b""]), np.uint8)
    marks = ord(separator), ord(point)
    values = np.empty(_most_cells(text, marks[0]))
    ends = np.zeros(len(lines), np.int64)
    if not _parse(text, *marks, _tables(), values, ends):
        return None
    return np.split(values, ends)[:-1]


@cache
def _tables() -> _Tables:
    exact = (Fraction(10) ** power for power in range(-_MOST_EXPONENT, _MOST_EXPONENT + 1))
    powers = [(float(power), float(power - Fraction(float(power)))) for power in exact]
    short = [word for word in sorted(_WORDS) if len(word.encode()) <= _WORD_BYTES]
    words = [int.from_bytes(word.encode()) for word in short]
    return _Tables(np.array(powers), np.array(words), np.array([_WORDS[word] for word in short]))


@kernel
def _most_cells(text: Bytes, separator: int) -> int:
    count = 0
    for at in range(len(text)):
        count += (text[at] <= _SPACE) | (text[at] == separator)
    return count


@kernel
def _parse(
    content: Bytes, separator: int, point: int, tables: _Tables, values: Floats, ends: Offsets
) -> bool:
    """Fill in the `values`, and the count of them at each line's end. A newline ends the text."""
    text = _pointer(content)
    powers = _pointer(tables.powers)
    words = _pointer(tables.words)
    blank = _TAB if separator == _SPACE else _SPACE
    at = count = line = 0
    while line < len(ends):
        while text[at] == _SPACE or text[at] == blank:
            at += 1
        is_quoted = text[at] == _QUOTE
        start = at + is_quoted
        value, at = _number(text, start, point, powers)
        if np.isnan(value):
            at = start
            word = 0
            while text[at] > _QUOTE and text[at] != separator:
                word = word * 256 + int(text[at])
                at += 1
            known = 0
            while known < len(tables.words) and words[known] != word:
                known += 1
            if known == len(tables.words) or at - start > _WORD_BYTES:
                return False
            value = tables.meanings[known]
        if is_quoted and text[at] != _QUOTE:
            return False
        at += is_quoted
        while text[at] == _SPACE and separator != _SPACE:
            at += 1
        values[count] = value
        count += 1
        if text[at] == _NEWLINE:
            ends[line] = count
            line += 1
        elif text[at] != separator and text[at] != blank:
            return False
        at += 1
    return True


@instructions
def _pointer(_: Any, array: Any) -> Any:
    """To the first entry. Counting references to an array would take most of the time."""

    def generate(context: Any, build: Any, signature: Any, arguments: Any) -> Any:
        return context.make_array(array)(context, build, arguments[0]).data

    return types.CPointer(array.dtype)(array), generate


@inlined_kernel
def _number(text: Bytes, at: int, point: int, powers: Floats) -> tuple[float, int]:
    """The number that starts here, or NaN, and where it ends."""
    sign = -1.0 if text[at] == _MINUS else 1.0
    start = at + (text[at] == _MINUS or text[at] == _PLUS)
    digits, at = _digits(text, start, np.uint64(0))
    count = at - start
    exponent = 0
    if text[at] == point:
        start = at + 1
        digits, at = _digits(text, start, digits)
        exponent = start - at
        count -= exponent
    if text[at] | _LOWER_CASE == _E:
        is_negative = text[at + 1] == _MINUS
        start = at + 1 + (is_negative or text[at + 1] == _PLUS)
        size, at = _digits(text, start, np.uint64(0))
        if not 0 < at - start <= 3:
            return np.nan, at
        exponent += -int(np.int64(size)) if is_negative else int(np.int64(size))
    if not count or abs(exponent) > _MOST_EXPONENT:
        return np.nan, at
    row = 2 * (exponent + _MOST_EXPONENT)
    return sign * _product(digits, powers[row], powers[row + 1]), at


@inlined_kernel
def _digits(text: Bytes, at: int, number: np.uint64) -> tuple[np.uint64, int]:
    """Append digits to a number while it has room for them."""
    while _ZERO <= text[at] <= _ZERO + 9 and number < np.uint64(_MOST_DIGITS):
        number = number * np.uint64(10) + np.uint64(text[at] - _ZERO)
        at += 1
    return number, at


@inlined_kernel
def _product(digits: np.uint64, power: float, rest: float) -> float:
    """The float nearest to ``digits * (power + rest)``, or NaN if two are about as near.

    Dekker's product gives the error of the plain one, and so about 100 bits of the true value.
    """
    rounded = float(digits)
    lost = float(np.int64(digits - np.uint64(rounded)))
    a, b = _halves(rounded)
    c, d = _halves(power)
    plain = rounded * power
    error = (a * c - plain + a * d + b * c + b * d) + (rounded * rest + lost * power)
    doubt = plain * 2.0**-96
    low = plain + (error - doubt)
    return low if low == plain + (error + doubt) else np.nan


@inlined_kernel
def _halves(value: float) -> tuple[float, float]:
    """Two floats of 26 bits that add up to the value."""
    spread = value * (2**27 + 1)
    high = spread - (spread - value)
    return high, value - high
