"""A fixed number of threads for work that may hand out further work.

They are Python's own, running kernels that release the GIL. Unlike Numba's thread pool, they are
safe under fork and when several calls run at once.
"""

import math
import os
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextvars import ContextVar, copy_context
from functools import partial
from threading import Condition, Lock
from typing import Any, TypeVar

from geomlens.runtime.cgroups import cgroup_cores

Value = TypeVar("Value")

_enclosing: ContextVar[tuple["_Batch", ...]] = ContextVar("enclosing", default=())


def allotted_cores() -> int:
    """The cores that this process may run on, within a container's or batch job's quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return math.ceil(min([cores or 1, *cgroup_cores()]))


class _Batch:
    """The calls of one `gather`. Its `lineage` also has the batches whose calls led to it."""

    def __init__(self, calls: Iterable[Callable[[], Any]]) -> None:
        self.waiting = deque(enumerate(calls))
        self.values: list[Any] = [None] * len(self.waiting)
        self.running = 0
        self.failure: BaseException | None = None
        self.lineage = (*_enclosing.get(), self)
        self.context = copy_context()
        self.context.run(_enclosing.set, self.lineage)


class Threads:
    """At most `count` threads work at once. One that waits for a call helps with its parts."""

    def __init__(self, count: int) -> None:
        self._count = count
        self._pool = ThreadPoolExecutor(max(count - 1, 1))
        self._changed = Condition(Lock())
        self._batches: list[_Batch] = []
        self._closed = False

    def close(self) -> None:
        with self._changed:
            # Ctrl-C can strike where a call has been taken and will never be reported as done.
            self._closed = True
            self._changed.notify_all()
        self._pool.shutdown(cancel_futures=True)

    def gather(self, calls: list[Callable[[], Value]]) -> list[Value]:
        """The value of each call, in order. An error waits only for the calls under way."""
        if min(self._count, len(calls)) <= 1:
            return [call() for call in calls]
        batch = _Batch(calls)
        with self._changed:
            self._batches.append(batch)
            self._changed.notify_all()
        helpers = [self._pool.submit(self._work) for _ in range(min(self._count, len(calls)) - 1)]
        try:
            # The caller works too: waking a thread takes longer than many calls do.
            self._work(batch)
        finally:
            with self._changed:
                self._batches.remove(batch)
            for helper in helpers:
                helper.cancel()
        if batch.failure:
            raise batch.failure
        # A helper may still hold the batch, and must not keep its values alive.
        values, batch.values = batch.values, []
        return values

    def _work(self, own: _Batch | None = None) -> None:
        """Make the calls that one's `own` batch depends on, or without one, any that wait."""
        while turn := self._next(own):
            turn()
            del turn

    def _next(self, own: _Batch | None) -> Callable[[], None] | None:
        with self._changed:
            while not self._closed:
                for batch in self._batches:
                    if batch.waiting and (own is None or own in batch.lineage):
                        batch.running += 1
                        return partial(self._call, batch, *batch.waiting.popleft())
                if own is None or not own.running:
                    return None
                self._changed.wait()
        if own:
            raise CancelledError
        return None

    def _call(self, batch: _Batch, place: int, call: Callable[[], Any]) -> None:
        try:
            batch.values[place] = batch.context.copy().run(call)
        except BaseException as failure:
            with self._changed:
                batch.failure = batch.failure or failure
                batch.waiting.clear()
            if not isinstance(failure, Exception):
                raise
        finally:
            with self._changed:
                batch.running -= 1
                if not (batch.running or batch.waiting):
                    self._changed.notify_all()
