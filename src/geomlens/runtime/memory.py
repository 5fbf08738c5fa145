"""How much memory a job may still take."""

import math
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from numbers import Real
from typing import NamedTuple

from geomlens.core.errors import InputError
from geomlens.core.options import option, spoken
from geomlens.core.wording import in_words
from geomlens.runtime.cgroups import cgroup_caps

_UNITS = {"": 0, "k": 1, "m": 2, "g": 3, "t": 4}
_SIZE = re.compile(r"\s*((?:\d+\.?\d*|\.\d+)(?:e\+?\d+)?)\s*(?:([kmgt])(i?))?b?\s*", re.IGNORECASE)
# A smaller number was meant in some unit.
_LEAST_BARE_LIMIT = 1e6
# A thread's stack, and the heap that glibc sets aside for it.
_THREAD_ADDRESSES = 72 * 2**20
_limit: ContextVar[float | None] = ContextVar("memory_limit", default=None)


class Room(NamedTuple):
    """The bytes that are `free`, and the `limit` that leaves no more, in words."""

    free: float
    limit: str


@contextmanager
def memory_limit(size: str | float | None) -> Iterator[None]:
    """Keep the process under `size` in the enclosed calls.

    A job that would need more raises `InputError` before it allocates. Without a limit, jobs may
    take what is available. The caps of a container, a batch system and ``ulimit`` always hold.

    Parameters
    ----------
    size
        Such as "2GB" or "500MiB", or a number of bytes. None keeps the current limit.
    """
    token = _limit.set(_limit.get() if size is None else _bytes(size))
    try:
        yield
    finally:
        _limit.reset(token)


def limit_option() -> str:
    """How the caller sets a limit on memory."""
    return spoken(python="`memory_limit`", command=option("max_memory"))


def room() -> Room:
    """What the tightest limit leaves now."""
    # The command loads this module even for --help.
    import psutil

    # A given limit replaces what is available, since only the user knows whether swapping will do.
    if (limit := _limit.get()) is None:
        available = psutil.virtual_memory().available
        words = f"the {in_words(available)} that is available (see {limit_option()})"
        rooms = [Room(available, words)]
    else:
        rooms = [_left(limit, psutil.Process().memory_info().rss, limit_option())]
    rooms += [_left(*cap, "the container's or batch job's") for cap in cgroup_caps()]
    return min(rooms + _ulimit_rooms())


def fitting_threads(wanted: int) -> int:
    """`ulimit` counts what threads reserve and never use, so they get a quarter of what is left."""
    for cap in _ulimit_rooms():
        wanted = min(wanted, 1 + int(cap.free / 4 / _THREAD_ADDRESSES))
    return wanted


def _ulimit_rooms() -> list[Room]:
    rooms: list[Room] = []
    # Windows has no such limits, and macOS does not keep to them.
    if sys.platform == "linux":
        import resource

        for kind, use, flag in (
            (resource.RLIMIT_AS, "vms", "v"),
            (resource.RLIMIT_DATA, "data", "d"),
        ):
            if (limit := resource.getrlimit(kind)[0]) != resource.RLIM_INFINITY:
                import psutil

                used = getattr(psutil.Process().memory_info(), use)
                rooms.append(_left(limit, used, f"ulimit -{flag}"))
    return rooms


def _left(limit: float, used: float, source: str) -> Room:
    free = max(limit - used, 0)
    return Room(free, f"the {in_words(free)} left of {source} {in_words(limit)}")


def _bytes(size: object) -> float:
    count, least = math.nan, _LEAST_BARE_LIMIT
    if isinstance(size, Real):
        count = float(size)
    elif isinstance(size, str) and (parts := _SIZE.fullmatch(size)):
        number, unit, binary = parts.groups("")
        count = float(number) * (1024 if binary else 1000) ** _UNITS[unit.lower()]
        least = 1 if unit else least
    if not count >= least:
        raise InputError(
            f"{limit_option()} takes a size with its unit, such as 2GB or 500MB, not {size!r}."
        )
    return count
