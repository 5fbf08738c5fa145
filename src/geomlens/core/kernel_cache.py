"""Numba's cache on disk, made safe across upgrades and processes, and on a full disk."""

import inspect
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from hashlib import sha256
from pathlib import Path
from pickle import UnpicklingError
from threading import Event, Lock
from typing import Any

import numba
from llvmlite.binding import get_host_cpu_name, parse_assembly
from numba.core.caching import CompileResultCacheImpl, FunctionCache, IndexDataCacheFile
from numba.core.runtime import rtsys

from geomlens.core.errors import warned

_IMPORTED = re.compile(rb"^from (geomlens\.[\w.]+) import", re.MULTILINE)

# A kernel's file ends in digests of its sources and its signature. Earlier releases had just one.
_FILE = re.compile(r".+\.(?:([0-9a-f]{8})-[0-9a-f]{12}|[0-9a-f]{12})\.nbc")

#: Called once, when a kernel is first not found in the cache.
at_first_miss: list[Callable[[], None]] = []
# Those of all kernels that are defined so far.
_caches: list["KernelCache"] = []
# Taken, and never given back, by the one thread that warns.
_unwritable = Lock()
_homeless = Event()


def kernels_are_cached() -> bool:
    """Whether each kernel that has looked for a folder has found one that can be written."""
    return not (_homeless.is_set() or _unwritable.locked())


def cache_roots() -> set[Path]:
    """The folders below which the kernels that are defined so far are kept."""
    package = Path(__file__).parents[1]
    return {package if each.is_relative_to(package) else each.parent for each in _folders()}


def processor_name() -> str:
    """The kind of processor that kernels are compiled for. Any other compiles its own."""
    return str(numba.config.CPU_NAME or get_host_cpu_name())


def stale_files() -> list[Path]:
    """Cached kernels of other releases, and unfinished ones. Import every kernel first."""
    folders, digests = _folders(), {each.digest for each in _caches}
    found = [path for folder in folders for path in folder.glob("*.nbc.tmp.*")]
    for path in sorted(path for root in cache_roots() for path in root.rglob("*.nbc")):
        name = _FILE.fullmatch(path.name)
        if name and name[1] not in digests:
            # Other packages share the cache, and earlier releases had other folders in it.
            with suppress(OSError):
                if path.parent in folders or b"geomlens." in path.read_bytes():
                    found.append(path)
    return found


def _folders() -> set[Path]:
    return {each.find_folder() for each in _caches}


class _Files(IndexDataCacheFile):  # type: ignore[misc]
    """One file for each signature, named after it, and no index.

    Numba numbers its files, and two processes that save at once can take the same number.
    """

    #: Another folder to load from, which cannot be written.
    filled: Path | None = None

    def save(self, key: object, code: object) -> None:
        self._save_data(self._name_of(key), (key, code))

    def load(self, key: object) -> object:
        name = self._name_of(key)
        for path in (name, str(self.filled / name)) if self.filled else (name,):
            with suppress(OSError, EOFError, UnpicklingError):
                saved_key, code = self._load_data(path)
                if saved_key == key:
                    return code
        return None

    def _name_of(self, key: object) -> str:
        digest = sha256(repr(key).encode()).hexdigest()
        return f"{Path(self._index_name).stem}.{self._source_stamp}-{digest[:12]}.nbc"


# Numba first tries the folder that the user names, and then the one beside the package.
_NAMED, _BESIDE, *_ = CompileResultCacheImpl._locator_classes


class _Nowhere(_BESIDE):  # type: ignore[misc, valid-type]
    """The last resort, where Numba would refuse even to load."""

    @classmethod
    def from_function(cls, function: Callable[..., Any], file: str) -> "_Nowhere":
        _homeless.set()
        return cls(function, file)


class _Places(CompileResultCacheImpl):  # type: ignore[misc]
    _locator_classes = (*CompileResultCacheImpl._locator_classes, _Nowhere)

    def reduce(self, compiled: Any) -> tuple[Any, ...]:
        """Keep only the entry's name of the bitcode, which takes longer to load than the code.

        Numba keeps the bitcode for other kernels to link to, but those call the kernel's twin.
        """
        (name, kind, (machine_code, _)), *rest = super().reduce(compiled)
        entry = parse_assembly(f'@"{compiled.fndesc.llvm_cpython_wrapper_name}" = global i8 0')
        return (name, kind, (machine_code, entry.as_bitcode())), *rest


class KernelCache(FunctionCache):  # type: ignore[misc]
    """It looks for its folder on first use, since a run calls few of the kernels it imports."""

    _impl_class = _Places

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self._folder: Path | None = None
        # An upgrade may replace the sources before the first call.
        self.digest = _sources_digest(function.__module__)
        _caches.append(self)

    def find_folder(self) -> Path:
        if self._folder is None:
            super().__init__(self._function)
            self._cache_file = _Files(self.cache_path, self._impl.filename_base, self.digest)
            # Numba passes over a folder that it cannot write, such as a filled one in a container.
            locator = _NAMED if numba.config.CACHE_DIR else _BESIDE
            first = locator(self._function, inspect.getfile(self._function)).get_cache_path()
            if first != self.cache_path:
                self._cache_file.filled = Path(first).absolute()
            self._folder = Path(self.cache_path)
        return self._folder

    def load_overload(self, signature: object, context: object) -> object:
        self.find_folder()
        # Numba would first load its whole compiler, though finished code needs only the runtime.
        rtsys.initialize(context)
        code = self._load_overload(signature, context)
        if code is None and at_first_miss:
            at_first_miss.pop()()
        return code

    def save_overload(self, *compiled: object) -> None:
        if _homeless.is_set():
            _warn_once("Neither the installed package nor your cache folder can be written")
            return
        try:
            super().save_overload(*compiled)
        except OSError as error:
            _warn_once(f"{self.cache_path} cannot be written ({error.strerror})")


@cache
def _sources_digest(module: str) -> str:
    """Changes with Numba's release, and with any module of kernels that this one reads from.

    Numba checks a kernel against its own file only, though it holds code from others.
    """
    reached, waiting = set(), [module]
    while waiting:
        if (name := waiting.pop()) not in reached:
            reached.add(name)
            waiting += [each.decode() for each in _IMPORTED.findall(_kernel_source(name))]
    sources = b"".join(_kernel_source(name) for name in sorted(reached))
    return sha256(numba.__version__.encode() + sources).hexdigest()[:8]


@cache
def _kernel_source(module: str) -> bytes:
    """The text of a module that defines or compiles kernels, and nothing for any other."""
    path = Path(__file__).parents[2].joinpath(*module.split(".")).with_suffix(".py")
    source = path.read_bytes() if path.is_file() else b""
    return source if b"geomlens.core.kernel" in source else b""


def _warn_once(cause: str) -> None:
    if _unwritable.acquire(blocking=False):
        warned(
            f"{cause}, so later runs will compile their kernels again. To keep them, set "
            "NUMBA_CACHE_DIR to a folder of your own that has room."
        )
