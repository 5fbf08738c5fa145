"""Numba's cache on disk, made safe across upgrades and on a full disk."""

from collections.abc import Callable
from functools import cache
from hashlib import sha256
from pathlib import Path
from threading import Lock
from typing import Any

import numba
from numba.core.caching import CompileResultCacheImpl, FunctionCache, NullCache

from geomlens.core.errors import warned

# Taken, and never given back, by the one thread that warns.
_unwritable = Lock()


def cache_for(function: Callable[..., Any]) -> Any:
    try:
        return _Cache(function)
    except RuntimeError:
        _warn_once("Neither the installed package nor your cache folder can be written")
        return NullCache()


def kernels_are_cached() -> bool:
    return not _unwritable.locked()


class _Files(CompileResultCacheImpl):  # type: ignore[misc]
    def get_filename_base(self, *parts: str) -> str:
        # Numba checks a kernel against its own file only, though it holds code from others.
        return f"{super().get_filename_base(*parts)}.{_digest()}"


class _Cache(FunctionCache):  # type: ignore[misc]
    _impl_class = _Files

    def save_overload(self, *compiled: object) -> None:
        try:
            super().save_overload(*compiled)
        except OSError as error:
            _warn_once(f"{self.cache_path} cannot be written ({error.strerror})")


@cache
def _digest() -> str:
    """Changes with Numba's release, and with any module that defines or compiles kernels."""
    digest = sha256(numba.__version__.encode())
    for module in sorted(Path(__file__).parents[1].rglob("*.py")):
        if b"geomlens.core.kernel" in (source := module.read_bytes()):
            digest.update(source)
    return digest.hexdigest()[:10]


def _warn_once(cause: str) -> None:
    if _unwritable.acquire(blocking=False):
        warned(
            f"{cause}, so every run compiles its kernels again. Set NUMBA_CACHE_DIR to a folder "
            "of your own to keep them."
        )
