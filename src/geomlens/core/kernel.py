"""The one way in which hot loops are compiled."""

from collections.abc import Callable
from threading import Lock
from typing import Any, TypeVar, cast

from numba import njit

from geomlens.core.errors import warned

Function = TypeVar("Function", bound=Callable[..., Any])

# Taken, and never given back, by the one thread that warns.
_no_cache = Lock()


def kernel(function: Function) -> Function:
    """Compile on first use, cache on disk if there is a place for it, and release the GIL.

    Numba checks a cached kernel against its own file only. After editing a kernel that another
    file calls, delete that file's cache.
    """
    # An option that is left out is inherited from whichever caller is compiled first.
    return _compiled(function, fastmath=False, forceinline=False)


def reordered_kernel(function: Function) -> Function:
    """A kernel whose sums may be reordered, so that they vectorize. NaN and infinity still work.

    It is inlined into the kernels that call it. Otherwise each would bring a copy that rounds in
    its own way, and all would use whichever copy was loaded first. So a plain kernel that calls
    one must itself be called from Python alone.
    """
    return _compiled(function, fastmath={"reassoc", "contract", "nsz"}, forceinline=True)


def kernels_are_cached() -> bool:
    return not _no_cache.locked()


def _compiled(function: Function, **options: Any) -> Function:
    dispatcher = njit(nogil=True, error_model="numpy", **options)(function)
    if dispatcher is function:  # NUMBA_DISABLE_JIT is set.
        return function
    try:
        dispatcher.enable_caching()
    except RuntimeError:
        if _no_cache.acquire(blocking=False):
            warned(
                "Neither the installed package nor your cache folder can be written, so every run "
                "compiles its kernels again. Set NUMBA_CACHE_DIR to a folder of your own to keep "
                "them."
            )
    return cast("Function", dispatcher)
