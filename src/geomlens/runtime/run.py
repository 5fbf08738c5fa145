"""The threads or workers, the deadline and the progress display of one call."""

import itertools
import math
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from numbers import Real
from threading import Event
from typing import TYPE_CHECKING, Any, Self, TypeAlias, TypeVar

from geomlens.core.errors import InputError, whole_number
from geomlens.core.options import option
from geomlens.core.stops import Stop
from geomlens.runtime import attempts, interruption
from geomlens.runtime.blas import serial_blas
from geomlens.runtime.limits import fits
from geomlens.runtime.memory import fitting_threads
from geomlens.runtime.progress import Display, Update
from geomlens.runtime.threads import Threads, allotted_cores

if TYPE_CHECKING:
    from geomlens.runtime.dask_workers import Workers

Item = TypeVar("Item")
Shared = TypeVar("Shared")
Value = TypeVar("Value")
#: A ``distributed.Client``, the address of a Dask scheduler, or None for this machine alone.
DaskClient: TypeAlias = Any
#: A share of the time that is left at its turn, and the work.
Stage: TypeAlias = tuple[float, Callable[["Run"], Any]]

_ENTRIES_PER_BLOCK = 2**22
# Seconds after a deadline in which work may still be brought to a good end.
_GRACE = 0.6
_default_threads: ContextVar[int | None] = ContextVar("default_threads", default=None)


@dataclass
class _Share:
    """Some of a run's time, within an `outer` share, and whether work in it was cut short."""

    deadline: float
    grace_ends: float
    outer: "_Share | None" = None
    is_cut_short: bool = False


class Run:
    """A context in which stages share threads, a deadline and a progress display."""

    def __init__(
        self,
        *,
        threads: int | None = None,
        time_limit: float | None = None,
        progress: bool = False,
        client: DaskClient = None,
    ) -> None:
        if time_limit is not None and not (isinstance(time_limit, Real) and time_limit >= 0):
            raise InputError(
                f"{option('time_limit')} must be 0 or more seconds, not {time_limit!r}."
            )
        threads = _default_threads.get() if threads is None else threads
        threads = allotted_cores() if threads is None else threads
        self.threads = fitting_threads(whole_number("threads", threads, least=1))
        deadline = math.inf if time_limit is None else time.monotonic() + time_limit
        self._whole = _Share(deadline, deadline + _GRACE)
        # Work that runs side by side enters shares of its own, which its blocks inherit.
        self._entered: ContextVar[_Share] = ContextVar("share")
        self._interrupted_at = math.inf
        self._display = Display() if progress else None
        self._pool = Threads(self.threads)
        self._open = ExitStack()
        self._client = client
        self._workers: Workers | None = None
        self._abandoned = Event()

    def __enter__(self) -> Self:
        if self._client is not None:
            from geomlens.runtime.dask_workers import connected

            self._workers = self._open.enter_context(connected(self._client, Run))
        if interruption.at_first_run:
            interruption.at_first_run.pop()()
        self._open.enter_context(serial_blas())
        self._open.callback(self._pool.close)
        if self._display:
            self._open.enter_context(self._display.shown())
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        # Other threads may still be at work that nobody waits for any more.
        if failure is not None:
            self._abandoned.set()
        self._open.close()

    @property
    def _share(self) -> _Share:
        return self._entered.get(self._whole)

    @property
    def seconds_left(self) -> float:
        if self._abandoned.is_set() or interruption.pressed.is_set():
            return 0.0
        return max(self._share.deadline - time.monotonic(), 0.0)

    @property
    def expired(self) -> bool:
        """Whether the time limit has passed, or Ctrl-C has ended the time."""
        if self.seconds_left:
            return False
        self.cut_short()
        return True

    @property
    def grace_left(self) -> float:
        """The seconds until the run is `overdue`."""
        now = time.monotonic()
        if self._abandoned.is_set() or interruption.pressed.is_set():
            self._interrupted_at = min(self._interrupted_at, now)
        return max(min(self._share.grace_ends, self._interrupted_at + _GRACE) - now, 0.0)

    @property
    def overdue(self) -> bool:
        """Whether the time ended a while ago, so that only what any result needs may be done."""
        return self.expired and not self.grace_left

    def cut_short(self) -> None:
        """Record that work is left out because the time would not suffice for it."""
        share: _Share | None = self._share
        while share:
            share.is_cut_short = True
            share = share.outer

    @property
    def stopped_by(self) -> Stop | None:
        """What ended the time, if any work in the current `share_of_time` found it `expired`."""
        if not self._share.is_cut_short:
            return None
        return "interrupt" if interruption.pressed.is_set() else "time"

    @property
    def width(self) -> int:
        """How many blocks `spread` can work on at once."""
        return self.threads if self._workers is None else max(self._workers.threads, 1)

    @contextmanager
    def share_of_time(self, share: float = 1.0, *, spare: float = 0.0) -> Iterator[None]:
        """Give the enclosed work a share of the time and grace that are left, less some seconds.

        Those to `spare` are for the steps that must follow it.
        """
        now = time.monotonic()
        outer = self._share
        deadline, grace_ends = (
            min(now + share * (end - spare - now), end)
            for end in (outer.deadline, outer.grace_ends)
        )
        token = self._entered.set(_Share(deadline, grace_ends, outer))
        try:
            yield
        finally:
            self._entered.reset(token)

    def affords(self, seconds: float) -> float:
        """The share of work, forecast at so many seconds, that ends before the run is `overdue`.

        The caller must leave out the rest, so the run counts as cut short.
        """
        allowed = max(self.grace_left, attempts.BRIEF_SECONDS)
        if seconds <= allowed:
            return 1.0
        self.cut_short()
        return allowed / seconds

    def lacks_time_for(self, seconds: float) -> bool:
        """As `affords`, for work that is done whole or not at all."""
        return self.affords(seconds) < 1

    def attempt(self, work: Callable[[], Value], seconds: float) -> Value | None:
        """The value of work that may take so many `seconds`, or None if it outlasts the grace.

        Ctrl-C does not end it, since a stand-in should not replace the files of an earlier run.
        """
        if not attempts.is_long(seconds):
            return work()
        value = attempts.attempted(work, self._share.grace_ends)
        if value is None and time.monotonic() >= self._share.grace_ends:
            self.cut_short()
        return value

    def map(self, work: Callable[[Item], Value], items: Iterable[Item]) -> list[Value]:
        """Apply `work` to each item on the run's threads, and return the values in order."""
        return self._pool.gather([partial(_unless_late, work, item) for item in items])

    def together(self, stages: Sequence[Stage], size: float) -> list[Any]:
        """The values of stages that do not depend on each other, and together need `size` bytes.

        They take turns where they would compete: for time, for memory or for a cluster's workers.
        """
        if self._share.deadline < math.inf or self._workers or not fits(size):
            return [self._stage(*stage) for stage in stages]
        return self.map(lambda stage: self._stage(*stage), stages)

    def _stage(self, share: float, work: Callable[["Run"], Value]) -> Value:
        try:
            with self.share_of_time(share):
                return work(self)
        except BaseException:
            self._abandoned.set()
            raise

    def each(
        self, description: str, work: Callable[[Item], Value], items: Iterable[Item]
    ) -> list[Value]:
        """As `map`, shown as a task."""
        items = list(items)
        with self._counting(description, len(items)) as report:
            return self.map(lambda item: _reported(work(item), report), items)

    def spread(
        self,
        work: Callable[[Shared, Item, "Run"], Value],
        shared: Shared,
        items: Sequence[Item],
        description: str | None = None,
    ) -> list[Value]:
        """``work(shared, item, run)`` for each item, on the cluster if there is one.

        Each worker gets `shared` once in the whole run, so it must not change, and `work` once in
        this call. So `work` is a module's function, or a `partial` of one with what does change,
        and has no effect but its value. Items that are left when time is up are done here.
        """
        values: dict[int, Value] = {}
        with self._counting(description, len(items)) as report:
            if self._workers and len(items) > 1:
                values = self._workers.compute(work, shared, items, self, report)
            left = [place for place in range(len(items)) if place not in values]
            here = self.map(lambda place: _reported(work(shared, items[place], self), report), left)
        values.update(zip(left, here, strict=True))
        return [values[place] for place in range(len(items))]

    @contextmanager
    def _counting(self, description: str | None, total: int) -> Iterator[Callable[[], None]]:
        """A function to call for each item that is done."""
        if description is None:
            yield lambda: None
            return
        done = itertools.count(1)
        with self.task(description) as update:
            yield lambda: update(next(done) / total)

    @contextmanager
    def task(self, description: str) -> Iterator[Update]:
        """Show a piece of work while it lasts."""
        if self._display:
            with self._display.task(description) as update:
                yield update
        else:
            yield lambda share, state="": None


def blocks(count: int, size: int) -> list[slice]:
    """Split ``range(count)`` into slices of `size`.

    Never let `size` depend on the number of threads where it could change a sum's rounding.
    """
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


def row_blocks(rows: int, columns: int) -> list[slice]:
    """Slices of rows whose distances fit in a few tens of megabytes."""
    return blocks(rows, max(_ENTRIES_PER_BLOCK // columns, 1))


def _unless_late(work: Callable[[Item], Value], item: Item) -> Value:
    attempts.give_up_if_late()
    return work(item)


def _reported(value: Value, report: Callable[[], None]) -> Value:
    report()
    return value


@contextmanager
def default_threads(threads: int | None) -> Iterator[None]:
    """The threads of the enclosed calls that name none, such as the reading of a matrix."""
    token = _default_threads.set(threads)
    try:
        yield
    finally:
        _default_threads.reset(token)
