"""The one way in which hot loops are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile on first use, cache on disk, and release the GIL.

    Numba checks a cached kernel against its own file only. After editing a kernel that another
    file calls, delete that file's cache.
    """
    return cast("Function", njit(cache=True, nogil=True, error_model="numpy")(function))


def reordered_kernel(function: Function) -> Function:
    """A kernel whose sums may be reordered, so that they vectorize. NaN and infinity still work."""
    options = {"cache": True, "nogil": True, "error_model": "numpy"}
    return cast("Function", njit(fastmath={"reassoc", "contract", "nsz"}, **options)(function))
