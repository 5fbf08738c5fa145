"""Giving up a step that is of no use unless it is whole, such as a factorization.

`Run.attempt` sets the moment. Every block of `Run.map` is a place to give up, so only long loops on
one thread need to call `give_up_if_late` themselves.
"""

import math
import time
from collections.abc import Callable
from contextvars import ContextVar
from typing import TypeVar

Value = TypeVar("Value")

#: Work of so few seconds is always finished, so that on small data compiling costs no answer.
BRIEF_SECONDS = 0.2

_last_moment: ContextVar[float] = ContextVar("last_moment", default=math.inf)


class _TooLateError(Exception):
    """Ends the work of an attempt."""


def give_up_if_late() -> None:
    """Leave the enclosing attempt, if there is one and its time has passed."""
    if (moment := _last_moment.get()) < math.inf and time.monotonic() >= moment:
        raise _TooLateError


def attempted(work: Callable[[], Value], last_moment: float) -> Value | None:
    """The value of the work, or None if it was given up."""
    token = _last_moment.set(min(last_moment, _last_moment.get()))
    try:
        give_up_if_late()
        return work()
    except _TooLateError:
        return None
    finally:
        _last_moment.reset(token)


def is_long(seconds: float) -> bool:
    return seconds > BRIEF_SECONDS
