"""The options of `read` in messages, worded so that the caller can follow them."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from geomlens.core.options import option, spoken

_called_read = ContextVar("called_read", default=False)


@contextmanager
def called_as_read() -> Iterator[None]:
    """Word the enclosed messages for someone who called `read` itself."""
    token = _called_read.set(True)
    try:
        yield
    finally:
        _called_read.reset(token)


def read_option(keyword: str, *value: object) -> str:
    """As `option`. Callers of other functions, which lack these options, are sent to `read`."""
    return _of_read(option(keyword, *value)) if value else _named(option(keyword))


def read_options(**values: object) -> str:
    """Several options that go together, with their values."""
    return _of_read(*(option(keyword, value) for keyword, value in values.items()))


def column_place(index: int) -> int:
    """What the caller gives for the column that has `index` others before it."""
    return index + int(spoken(python="0", command="1"))


def _named(words: str) -> str:
    return words if _called_read.get() else spoken(python=f"`read`'s {words}", command=words)


def _of_read(*words: str) -> str:
    keywords = ", ".join(words)
    python = keywords if _called_read.get() else f"read(..., {keywords})"
    return spoken(python=python, command=" ".join(words))
