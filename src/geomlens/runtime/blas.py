"""Dense linear algebra without the threads of BLAS.

On busy cores they make small products many times slower, they ignore `threads`, and they let the
rounding depend on the number of cores.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from threading import Lock

from threadpoolctl import threadpool_limits

_lock = Lock()
_limit = ExitStack()
_users: list[None] = []


@contextmanager
def serial_blas() -> Iterator[None]:
    """The setting is the whole process's, so the last of several calls to end restores it."""
    with _lock:
        if not _users:
            _limit.enter_context(threadpool_limits(1, "blas"))
        _users.append(None)
    try:
        yield
    finally:
        with _lock:
            _users.pop()
            if not _users:
                _limit.close()
