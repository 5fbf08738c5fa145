"""How geomlens reports bad input and choices that change the meaning of a result."""

import sys
import warnings
from collections.abc import Collection, Mapping
from numbers import Integral, Real
from types import FrameType
from typing import Any

from geomlens.core.options import option, spoken


class InputError(ValueError):
    """The input or an option cannot be used. The message gives the place, the cause and the fix."""


class Question(InputError):
    """The input is ambiguous, and one of the `choices` for an option settles it.

    Each choice is a value of the option, with the words for when it is right. On a terminal, a
    command asks for one and goes on.
    """

    def __init__(self, problem: str, keyword: str, choices: Mapping[Any, str]) -> None:
        ways = [f"{option(keyword, value)} {words}" for value, words in choices.items()]
        ways[-1] = f"or {ways[-1]}" if len(ways) > 1 else ways[-1]
        super().__init__(f"{problem} Give {', '.join(ways)}.")
        self.problem, self.keyword, self.choices = problem, keyword, dict(choices)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.problem, self.keyword, self.choices)


class GeomlensWarning(UserWarning):
    """A note that changes the meaning of a result."""


def warned(note: str) -> str:
    """Issue `note` as a warning from the user's own line, and return it for a result's notes."""
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame is not None and frame.f_globals.get("__name__", "").startswith("geomlens."):
        frame, level = frame.f_back, level + 1
    warnings.warn(note, GeomlensWarning, stacklevel=level)
    return note


def _named(keyword: str) -> str:
    """An option's name at the start of a message. Other words stay as they are."""
    return spoken(python=keyword, command=option(keyword)) if keyword.isidentifier() else keyword


def whole_number(keyword: str, value: object, *, least: int) -> int:
    """Return the value of an integer option, or refuse it."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(
            f"{_named(keyword)} must be a whole number from {least} up, not {value!r}."
        )
    return int(value)


def number_between(keyword: str, value: object, least: float, most: float) -> float:
    """Return the value of a numeric option, or refuse it."""
    if isinstance(value, bool) or not isinstance(value, Real) or not least <= float(value) <= most:
        raise InputError(
            f"{_named(keyword)} must be a number from {least:g} to {most:g}, not {value!r}."
        )
    return float(value)


def check_choice(keyword: str, value: object, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{_named(keyword)} must be one of {', '.join(choices)}, not {value!r}.")
