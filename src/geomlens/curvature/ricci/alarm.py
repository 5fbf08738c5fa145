"""A flag that tells a long kernel that its run's time has ended."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import copy_context
from threading import Event, Thread

import numpy as np

from geomlens.core.arrays import Flags
from geomlens.runtime.run import Run

_SECONDS_BETWEEN_LOOKS = 0.1


@contextmanager
def alarm(run: Run) -> Iterator[Flags]:
    """An array whose one entry is set soon after the run has expired."""
    flag = np.zeros(1, np.bool_)
    done = Event()

    def watch() -> None:
        while not done.wait(_SECONDS_BETWEEN_LOOKS):
            flag[0] = run.expired

    watcher = Thread(target=copy_context().run, args=[watch], daemon=True)
    watcher.start()
    try:
        yield flag
    finally:
        done.set()
        watcher.join()
