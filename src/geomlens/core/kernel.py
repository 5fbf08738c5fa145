"""The one way in which hot loops are compiled."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, TypeVar, cast

from numba.core.registry import CPUDispatcher
from numba.extending import intrinsic

from geomlens.core.kernel_cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile on first use, cache on disk if there is a place for it, and release the GIL.

    The cache follows changes to modules that import this one, so a kernel reads constants from
    those alone.
    """
    return _compiled(function, inlined=False)


def inlined_kernel(function: Function) -> Function:
    """A kernel that is copied into its callers, which spares counting references to its arrays."""
    return _compiled(function, inlined=True)


def instructions(definition: Callable[..., Any]) -> Callable[..., Any]:
    """A function for kernels alone, which is defined by a signature and a writer of LLVM code."""
    return cast("Callable[..., Any]", intrinsic(definition))


def _compiled(function: Function, *, inlined: bool) -> Function:
    # With fastmath, rounding would depend on what the process has compiled before.
    options = {"nopython": True, "error_model": "numpy", "fastmath": False, "forceinline": inlined}
    options["no_cfunc_wrapper"] = True
    return cast("Function", _Kernel(function, options))


class _Kernel(CPUDispatcher):  # type: ignore[misc]
    """The function that Python calls. Other kernels call a twin that has no wrapper for Python.

    For a small kernel, that wrapper takes longer to compile than the kernel does.
    """

    def __init__(self, function: Callable[..., Any], options: dict[str, Any]) -> None:
        self._twin_options = options | {"no_cpython_wrapper": True}
        super().__init__(function, targetoptions=options | {"nogil": True})
        self._cache = KernelCache(function)

    @cached_property
    def _twin(self) -> Any:
        return CPUDispatcher(self.py_func, targetoptions=self._twin_options)

    @property
    def _numba_type_(self) -> Any:
        return self._twin._numba_type_
