"""The `compile` command, and the processes that compile ahead of another command's first run."""

import importlib
import os
import pkgutil
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Thread
from typing import TYPE_CHECKING, Annotated

import typer

import geomlens as gl
from geomlens.cli.terminal import put
from geomlens.core.options import command_line
from geomlens.core.wording import counted, in_words
from geomlens.runtime.memory import room

if TYPE_CHECKING:
    from geomlens.runtime.run import Run

# The rehearsals that each command's later stages need, the last first: the two then meet halfway.
_AHEAD = {
    "analyze": ("quality", "delta", "ricci", "growth", "descent"),
    "diagnose": ("growth", "descent"),
    "embed": ("quality", "descent"),
    "curvature": ("delta", "ricci"),
}
_PROCESS_BYTES, _MOST_PROCESSES = 5e8, 8
# A command keeps most of its memory for its own work.
_SHARE_FOR_HELPERS = 0.2
_SECONDS_BETWEEN_LOOKS = 0.2


def compile_kernels(
    threads: Annotated[
        int | None, typer.Option(help="How many processes compile (default: all cores).")
    ] = None,
    quiet: Annotated[bool, typer.Option("--quiet", help="Show no progress.")] = False,
) -> None:
    """Compile the kernels ahead of time, and remove those of other releases from the cache."""
    from geomlens.cli.job import BAD_INPUT

    try:
        with command_line():
            put(_fill_cache(threads, progress=not quiet), sys.stdout)
    except gl.InputError as error:
        put(f"Error: {error}", sys.stderr)
        raise typer.Exit(BAD_INPUT) from None


def _fill_cache(threads: int | None, *, progress: bool) -> str:
    from geomlens.core.kernel_cache import (
        cache_roots,
        kernels_are_cached,
        processor_name,
        stale_files,
    )
    from geomlens.runtime.run import Run

    with Run(threads=threads, progress=progress) as run:
        _import_kernels()
        places = " and ".join(map(str, sorted(cache_roots())))
        if not kernels_are_cached():
            raise gl.InputError("There is no cache to fill. Set NUMBA_CACHE_DIR to a folder.")
        removed = []
        for path in stale_files():
            with suppress(OSError):
                size = path.stat().st_size
                path.unlink()
                removed.append(size)
        # Numba compiles one kernel at a time in a process.
        processes = max(min(run.threads, _MOST_PROCESSES, int(room().free / _PROCESS_BYTES)), 1)
        if not _rehearse_all(processes, run):
            cause = "by Ctrl-C" if run.expired else "by the system, perhaps for lack of memory"
            raise gl.InputError(
                f"Compiling was stopped {cause}. What is done is kept, so run it again to finish."
            )
    said = f"The kernels for {processor_name()} processors are in {places}."
    if removed:
        files = counted(len(removed), "file")
        said += f" Removed {files} of other releases ({in_words(sum(removed))})."
    return said


def _rehearse_all(processes: int, run: "Run") -> bool:
    """Whether all were finished."""
    from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, ProcessPoolExecutor, wait
    from multiprocessing import active_children, get_context

    from geomlens.cli.rehearsals import REHEARSALS, rehearse

    pool = ProcessPoolExecutor(processes, get_context("spawn"), _start_worker)
    try:
        with run.task("Compiling") as update:
            left = {pool.submit(rehearse, name) for name in REHEARSALS}
            while left and not run.expired:
                done, left = wait(left, _SECONDS_BETWEEN_LOOKS, FIRST_COMPLETED)
                if not all(job.result() for job in done):
                    raise gl.InputError(
                        "The cache cannot be written. Set NUMBA_CACHE_DIR to a folder with room."
                    )
                update(1 - len(left) / len(REHEARSALS))
    except BrokenExecutor:
        return False
    finally:
        for worker in active_children():
            worker.kill()
        pool.shutdown(cancel_futures=True)
    return not left


def _start_worker() -> None:
    from multiprocessing import parent_process

    if parent := parent_process():
        end_after(parent.join)


def end_after(wait: Callable[[], object]) -> None:
    """Make this process end with its parent, however that ends, and silently at Ctrl-C."""

    def watch() -> None:
        wait()
        os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_DFL)
    Thread(target=watch, daemon=True).start()


def _import_kernels() -> None:
    for module in pkgutil.walk_packages(gl.__path__, "geomlens."):
        path = Path(gl.__path__[0]).joinpath(*module.name.split(".")[1:]).with_suffix(".py")
        if not module.ispkg and b"from geomlens.core.kernel import" in path.read_bytes():
            importlib.import_module(module.name)


@contextmanager
def compiling_ahead(command: str, threads: int | None) -> Iterator[None]:
    """Once the enclosed command has to compile, let other cores compile what it will need later."""
    if command not in _AHEAD:
        yield
        return
    from geomlens.core.kernel_cache import at_first_miss, kernels_are_cached
    from geomlens.runtime.run import Run

    helpers: list[subprocess.Popen[bytes]] = []

    def start() -> None:
        affordable = int(_SHARE_FOR_HELPERS * room().free / _PROCESS_BYTES)
        count = min(Run(threads=threads).threads - 1, len(_AHEAD[command]), affordable)
        for first in range(count if kernels_are_cached() else 0):
            names = _AHEAD[command][first::count]
            script = f"from geomlens.cli.compile import help_parent; help_parent(*{names})"
            # With -P, no module in the working folder can stand in for a library.
            words, nowhere = [sys.executable, "-P", "-c", script], subprocess.DEVNULL
            with suppress(OSError):
                helpers.append(
                    subprocess.Popen(words, stdin=subprocess.PIPE, stdout=nowhere, stderr=nowhere)
                )

    at_first_miss.append(start)
    try:
        yield
    finally:
        at_first_miss.clear()
        for helper in helpers:
            helper.kill()
            helper.communicate()


def help_parent(*names: str) -> None:
    """The work of a process that compiles ahead. Its input is a pipe that the parent holds open."""
    end_after(lambda: os.read(0, 1))
    from geomlens.cli.rehearsals import rehearse

    rehearse(*names)
