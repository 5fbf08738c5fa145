"""Progress on standard error: bars on a terminal, and an occasional plain line elsewhere."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol

from numba.core import event
from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

from geomlens.core.kernel import kernels_are_cached

_SECONDS_BETWEEN_LINES = 10.0


class Update(Protocol):
    """Report the share of a task that is done, from 0 to 1, and optionally its state in words."""

    def __call__(self, share: float, state: str = "") -> None: ...


class _CompileNotice(event.Listener):  # type: ignore[misc]
    def __init__(self, console: Console) -> None:
        self._console = console
        self._shown = False

    def on_start(self, started: event.Event) -> None:
        if not self._shown and started.data["dispatcher"].__module__.startswith("geomlens."):
            self._shown = True
            later = " Later runs load them from a cache." * kernels_are_cached()
            self._console.print(f"Compiling kernels on first use.{later}")

    def on_end(self, ended: event.Event) -> None:
        pass


class Display:
    """Shows the tasks of one run, and a notice when a kernel has to be compiled."""

    def __init__(self) -> None:
        self._console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)
        self._bars = Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            TimeElapsedColumn(),
            TextColumn("{task.fields[state]}", markup=False),
            console=self._console,
            transient=True,
            redirect_stdout=False,
        )
        self._last_line = time.monotonic()

    @contextmanager
    def shown(self) -> Iterator[None]:
        with event.install_listener("numba:compile", _CompileNotice(self._console)):
            if self._console.is_terminal:
                with self._bars:
                    yield
            else:
                yield

    @contextmanager
    def task(self, description: str) -> Iterator[Update]:
        bar = self._bars.add_task(description, total=1.0, state="")

        def update(share: float, state: str = "") -> None:
            self._bars.update(bar, completed=share, state=state)
            now = time.monotonic()
            if not self._console.is_terminal and now - self._last_line > _SECONDS_BETWEEN_LINES:
                self._last_line = now
                self._console.print(f"{description}: {state or format(share, '.0%')}")

        try:
            yield update
        finally:
            self._bars.remove_task(bar)
