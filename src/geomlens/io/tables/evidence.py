"""How strongly a file speaks for one way to read it."""

from enum import IntEnum
from typing import NamedTuple


class Grade(IntEnum):
    RULED_OUT = 0
    #: Nothing speaks for it or against it.
    POSSIBLE = 1
    #: It is what files of this look usually hold.
    LIKELY = 2
    #: The cells would hardly be as they are if it were wrong.
    SHOWN = 3
    #: The file says so itself, or the caller did.
    STATED = 4


class Evidence(NamedTuple):
    """`reason` is a clause for messages, such as "the columns share their names"."""

    grade: Grade
    reason: str


def ruled_out(reason: str) -> Evidence:
    return Evidence(Grade.RULED_OUT, reason)


def possible(reason: str = "nothing rules it out") -> Evidence:
    return Evidence(Grade.POSSIBLE, reason)


def likely(reason: str) -> Evidence:
    return Evidence(Grade.LIKELY, reason)


def shown_by(reason: str) -> Evidence:
    return Evidence(Grade.SHOWN, reason)


def stated(reason: str) -> Evidence:
    return Evidence(Grade.STATED, reason)
