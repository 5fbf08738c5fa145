"""Progress on standard error: bars on a terminal, and an occasional plain line elsewhere."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Lock
from typing import Protocol

from numba.core import event
from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

from geomlens.core.kernel_cache import kernels_are_cached

_SECONDS_BETWEEN_LINES = 10.0
# Held by the one display that draws bars. Bars stand in for standard error while they last, and two
# that start at once can write through each other and wait forever.
_terminal = Lock()


class Update(Protocol):
    """Report the share of a task that is done, from 0 to 1, and optionally its state in words."""

    def __call__(self, share: float, state: str = "") -> None: ...


class _CompileNotice(event.Listener):  # type: ignore[misc]
    def __init__(self) -> None:
        self._shown = False

    def on_start(self, started: event.Event) -> None:
        if not self._shown and started.data["dispatcher"].__module__.startswith("geomlens."):
            self._shown = True
            later = " Later runs load them from a cache." * kernels_are_cached()
            _say(f"Compiling kernels on first use.{later}")

    def on_end(self, ended: event.Event) -> None:
        pass


class Display:
    """Shows the tasks of one run, and a notice when a kernel has to be compiled."""

    def __init__(self) -> None:
        self._bars = Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            TimeElapsedColumn(),
            TextColumn("{task.fields[state]}", markup=False),
            console=Console(stderr=True, markup=False, highlight=False, soft_wrap=True),
            transient=True,
            redirect_stdout=False,
        )
        self._has_terminal = False
        self._last_line = time.monotonic()

    @contextmanager
    def shown(self) -> Iterator[None]:
        with event.install_listener("numba:compile", _CompileNotice()):
            on_terminal = self._bars.console.is_terminal
            self._has_terminal = on_terminal and _terminal.acquire(blocking=False)
            if not self._has_terminal:
                yield
                return
            try:
                # Unlike a `with`, this gives standard error back after Ctrl-C during the start.
                self._bars.start()
                yield
            finally:
                try:
                    self._bars.stop()
                finally:
                    _terminal.release()

    @contextmanager
    def task(self, description: str) -> Iterator[Update]:
        bar = self._bars.add_task(description, total=1.0, state="")

        def update(share: float, state: str = "") -> None:
            self._bars.update(bar, completed=share, state=state)
            now = time.monotonic()
            if not self._has_terminal and now - self._last_line > _SECONDS_BETWEEN_LINES:
                self._last_line = now
                _say(f"{description}: {state or format(share, '.0%')}")

        try:
            yield update
        finally:
            self._bars.remove_task(bar)


def _say(line: str) -> None:
    # Rich puts what comes through standard error above the bars, whichever display draws them.
    print(f"{line}\n", end="", file=sys.stderr)


def _leave_bars_to_the_parent() -> None:
    """A forked child must not write through the bars, whose lock may be held for good in it."""
    if _terminal.locked():
        sys.stderr = getattr(sys.stderr, "rich_proxied_file", sys.stderr)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_leave_bars_to_the_parent)
