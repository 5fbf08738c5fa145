"""How geomlens reports bad input and choices that change the meaning of a result."""

import sys
import warnings
from collections.abc import Collection, Iterable, Mapping
from numbers import Integral, Real
from types import FrameType
from typing import Any, NamedTuple, Self

from geomlens.core.options import option, reading_options, spoken


class InputError(ValueError):
    """The input or an option cannot be used. The message gives the place, the cause and the fix."""


class Choice(NamedTuple):
    """Options that go together, the `words` for when they are right, and what they gave."""

    options: Mapping[str, Any]
    words: str = ""
    outcome: str = ""

    def __str__(self) -> str:
        outcome = self.outcome and f"({self.outcome})"
        return " ".join(filter(None, (reading_options(**self.options), self.words, outcome)))


class Ambiguity(InputError):
    """The input cannot be used as it is, and each of the `ways` is a choice of options that helps.

    A `fix` says how to mend the input, where it is likelier damaged than ambiguous. Without one, a
    command on a terminal asks for a choice and goes on.
    """

    def __init__(self, problem: str, ways: Iterable[Choice], *, fix: str = "") -> None:
        self.problem = problem
        self.fix = fix
        self.offering(ways)

    def offering(self, ways: Iterable[Choice]) -> Self:
        self.ways = list(ways)
        offers = list(map(str, self.ways))
        if len(offers) > 1:
            offers[-1] = f"or {offers[-1]}"
        advice = f" {'Or give' if self.fix else 'Give'} {', '.join(offers)}." if offers else ""
        self.args = (self.without_choices() + advice,)
        return self

    def without_choices(self) -> str:
        return f"{self.problem} {self.fix}".rstrip()

    def __reduce__(self) -> tuple[Any, ...]:
        return Ambiguity, (self.problem, self.ways), {"fix": self.fix, "args": self.args}


class Question(Ambiguity):
    """An ambiguity that one option settles. `choices` has its values, and when each is right."""

    def __init__(self, problem: str, keyword: str, choices: Mapping[Any, str]) -> None:
        ways = (Choice({keyword: value}, words) for value, words in choices.items())
        super().__init__(problem, ways)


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
