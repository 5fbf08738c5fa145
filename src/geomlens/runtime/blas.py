"""Dense linear algebra without the threads of BLAS.

On busy cores they make small products many times slower, they ignore `threads`, and they let the
rounding depend on the number of cores.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from threading import Lock

import scipy.linalg  # noqa: F401
from threadpoolctl import ThreadpoolController

# It finds the libraries that are loaded by now. NumPy and SciPy may each have their own.
_libraries = ThreadpoolController()
_lock = Lock()
_limit = ExitStack()
_users = 0


@contextmanager
def serial_blas() -> Iterator[None]:
    """The setting is the whole process's, so the last of several calls to end restores it."""
    global _users
    with _lock:
        if not _users:
            _limit.enter_context(_libraries.limit(limits=1, user_api="blas"))
        _users += 1
    try:
        yield
    finally:
        with _lock:
            _users -= 1
            if not _users:
                _limit.close()
