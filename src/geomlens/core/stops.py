"""Why work ended before it was finished."""

from typing import Literal, TypeAlias

#: The time limit, the memory limit, the default budget of work, Ctrl-C, or a lack of progress.
Stop: TypeAlias = Literal["time", "memory", "work", "interrupt", "stall"]

STOP_WORDS: dict[Stop, str] = {
    "interrupt": "Ctrl-C",
    "time": "the time limit",
    "memory": "the memory limit",
    "work": "its work budget",
    "stall": "a lack of progress",
}
