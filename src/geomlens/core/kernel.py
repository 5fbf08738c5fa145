"""The one way in which hot loops are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit

from geomlens.core.kernel_cache import cache_for

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile on first use, cache on disk if there is a place for it, and release the GIL.

    The cache follows changes to modules that define kernels, so a kernel reads constants from
    those alone.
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


def _compiled(function: Function, **options: Any) -> Function:
    dispatcher = njit(nogil=True, error_model="numpy", **options)(function)
    if dispatcher is not function:  # NUMBA_DISABLE_JIT is not set.
        dispatcher._cache = cache_for(function)
    return cast("Function", dispatcher)
