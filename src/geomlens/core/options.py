"""Options as the caller spells them: keywords in Python, and flags on the command line.

Messages and notes name options only through `option`, so that their advice can be followed.
"""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

# The flags that are not simply their keyword with dashes.
_FLAGS = {
    "client": "scheduler",
    "source_column": "source",
    "target_column": "target",
    "value_column": "value",
}
# The options that a job lacks. It takes `weights` itself.
_ONLY_OF_READ = {
    *("kind", "format", "encoding", "neighbors", "metric", "header", "key", "bipartite"),
    *("source_column", "target_column", "value_column", "transpose", "exact_neighbors"),
}
# The flags for False that are not their keyword after "no".
_OPPOSITES = {"directed": "undirected"}
_NO_VALUE = object()

_on_command_line = ContextVar("on_command_line", default=False)
_called_read = ContextVar("called_read", default=False)


@contextmanager
def command_line() -> Iterator[None]:
    """Word the enclosed work's messages for someone who typed a command."""
    token = _on_command_line.set(True)
    try:
        yield
    finally:
        _on_command_line.reset(token)


def spoken(*, python: str, command: str) -> str:
    """The words for this caller, where the two differ by more than an option's spelling."""
    return command if _on_command_line.get() else python


def option(keyword: str, value: object = _NO_VALUE) -> str:
    """An option, with its value if one is given: ``kind="graph"`` or ``--kind graph``.

    Call it as the message is made, and never at import.
    """
    flag = _FLAGS.get(keyword, keyword.replace("_", "-"))
    if value is _NO_VALUE:
        return spoken(python=f"`{keyword}`", command=f"--{flag}")
    if isinstance(value, bool):
        flag = flag if value else _OPPOSITES.get(keyword, f"no-{flag}")
        return spoken(python=f"{keyword}={value}", command=f"--{flag}")
    literal = f'"{value}"' if isinstance(value, str) else str(value)
    return spoken(python=f"{keyword}={literal}", command=f"--{flag} {shlex.quote(str(value))}")


@contextmanager
def called_as_read() -> Iterator[None]:
    """Word the enclosed messages for someone who called `read` itself."""
    token = _called_read.set(True)
    try:
        yield
    finally:
        _called_read.reset(token)


def reading_option(keyword: str, value: object = _NO_VALUE) -> str:
    """As `option`, for one of `read`'s. Callers of other functions, which lack it, go there."""
    if value is not _NO_VALUE:
        return reading_options(**{keyword: value})
    words = option(keyword)
    return words if _called_read.get() else spoken(python=f"`read`'s {words}", command=words)


def reading_options(**values: object) -> str:
    """Several of `read`'s options that go together, with their values."""
    words = [option(keyword, value) for keyword, value in values.items()]
    keywords = ", ".join(words)
    is_at_hand = _called_read.get() or _ONLY_OF_READ.isdisjoint(values)
    python = keywords if is_at_hand else f"read(..., {keywords})"
    return spoken(python=python, command=" ".join(words))


def column_place(index: int) -> int:
    """What the caller gives for the column that has `index` others before it."""
    return index + _on_command_line.get()


def call(function: str, command: str | None = None) -> str:
    """A public `function` by name, or the `command` that does the same if that differs."""
    return spoken(python=f"`{function}`", command=f"`geomlens {command or function}`")
