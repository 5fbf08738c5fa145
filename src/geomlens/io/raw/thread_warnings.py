"""Hiding a library's warnings in one thread.

`warnings.catch_warnings` swaps the filters of the whole process. It would hide other threads'
warnings too and, where two uses overlap, go on hiding them for good.
"""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import Any

_hidden: ContextVar[tuple[type[Warning], ...]] = ContextVar("hidden_warnings", default=())


class _ByContext(type):
    def __subclasscheck__(cls, category: type) -> bool:
        return category is cls or issubclass(category, _hidden.get())


class _Hidden(Warning, metaclass=_ByContext):
    """To a filter, the base of whatever the current thread hides."""


_FILTER = ("ignore", None, _Hidden, None, 0)


@contextmanager
def silenced(category: type[Warning] = Warning) -> Iterator[None]:
    # `simplefilter` would merge the entries of overlapping uses, which each remove their own.
    filters: Any = warnings.filters
    filters.insert(0, _FILTER)
    token = _hidden.set((*_hidden.get(), category))
    try:
        yield
    finally:
        _hidden.reset(token)
        with suppress(ValueError):
            filters.remove(_FILTER)
