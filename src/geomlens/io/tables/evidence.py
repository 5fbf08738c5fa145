"""How strongly a file speaks for one way to read it."""

from enum import IntEnum
from functools import partial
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


ruled_out = partial(Evidence, Grade.RULED_OUT)
possible = partial(Evidence, Grade.POSSIBLE, "nothing rules it out")
likely = partial(Evidence, Grade.LIKELY)
shown_by = partial(Evidence, Grade.SHOWN)
stated = partial(Evidence, Grade.STATED)
