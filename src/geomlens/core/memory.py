"""How much memory a job may still take, and refusing one that needs more."""

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

import psutil

from geomlens.core.errors import InputError

_UNITS = {"k": 1, "m": 2, "g": 3, "t": 4}
_SIZE = re.compile(r"\s*(\d+\.?\d*|\.\d+)\s*([kmgt])(i?)b?\s*", re.IGNORECASE)
_limit: ContextVar[float] = ContextVar("memory_limit", default=math.inf)


class Room(NamedTuple):
    """The bytes that are `free`, and the `limit` that leaves no more, in words."""

    free: float
    limit: str


@contextmanager
def memory_limit(size: str | float | None) -> Iterator[None]:
    """Keep the process under `size` in the enclosed calls: "2GB", "500MiB" or a number of bytes.

    A job that would need more raises `InputError` before it allocates. Without a limit, jobs may
    take what is available.
    """
    token = _limit.set(_limit.get() if size is None else _bytes(size))
    try:
        yield
    finally:
        _limit.reset(token)


def room() -> Room:
    available = psutil.virtual_memory().available
    rooms = [Room(available, f"the {in_words(available)} that is available")]
    if (limit := _limit.get()) < math.inf:
        free = max(limit - psutil.Process().memory_info().rss, 0)
        rooms.append(Room(free, f"the {in_words(free)} left of --max-memory {in_words(limit)}"))
    return min(rooms)


def require(size: float, work: str, fix: str) -> None:
    """Refuse `work`, such as "Repairing 9,000 points", if `size` more bytes do not fit."""
    free, limit = room()
    if size > free:
        raise InputError(f"{work} needs about {in_words(size)} of memory, more than {limit}. {fix}")


def in_words(size: float) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:.0f} MB"


def _bytes(size: str | float) -> float:
    if isinstance(size, str) and (parts := _SIZE.fullmatch(size)):
        return float(parts[1]) * float((1024 if parts[3] else 1000) ** _UNITS[parts[2].lower()])
    if isinstance(size, int | float) and size >= 1e6:
        return size
    raise InputError(
        f"--max-memory takes a size with its unit, such as 2GB or 500MB, not {size!r}."
    )
