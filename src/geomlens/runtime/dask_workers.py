"""Sharing blocks out among the workers of a Dask cluster.

Every worker thread has a lane, which sends it one bundle of blocks after another. Bundles shrink as
the work runs out, so that the scheduler sees few tasks and the workers finish together.
"""

import asyncio
import pickle
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, field
from importlib.metadata import version
from typing import Any, Protocol

from geomlens.core.errors import InputError
from geomlens.core.options import option
from geomlens.runtime import interruption

_CONNECT_SECONDS, _ANSWER_SECONDS, _SECONDS_WITHOUT_WORKERS = 3, 8, 30
_SECONDS_BETWEEN_LOOKS = 0.4
# How long past the time limit a bundle is waited for. Its worker may be busy with other tasks.
_SECONDS_OF_GRACE = 2.0
# A worker hands back the rest of a bundle after this long, which limits what its death can cost.
# In a large cluster it waits longer, so that the scheduler keeps up.
_SECONDS_PER_BUNDLE, _SECONDS_PER_LANE = 1.0, 0.03
# Smaller work travels with each bundle, which spares a task for each worker.
_MOST_INLINE_BYTES = 50_000
_SETBACKS_PER_LANE = 10


class Clock(Protocol):
    """What the workers need to know of a run's time."""

    @property
    def seconds_left(self) -> float: ...

    @property
    def expired(self) -> bool: ...


#: Makes the run in which a worker does one bundle, given its `time_limit`.
RunMaker = Callable[..., AbstractContextManager[Any]]


@contextmanager
def connected(client: Any, new_run: RunMaker) -> Iterator["Workers"]:
    """The workers of a ``distributed.Client``, which stays open, or of a scheduler's address."""
    try:
        import distributed
    except ImportError:
        raise InputError(
            'Running on a cluster needs Dask. Run: pip install "dask[distributed]"'
        ) from None
    own = isinstance(client, str)
    if own and client.strip():
        client = _connect(distributed, client.strip())
    elif not isinstance(client, distributed.Client) or client.asynchronous:
        raise InputError(
            f"{option('client')} takes an address such as tcp://127.0.0.1:8786, or a "
            f"distributed.Client that is not asynchronous, and not {client!r}."
        )
    workers = Workers(client, new_run)
    try:
        workers.on_loop(workers.look)
        yield workers
    finally:
        workers.release()
        if own:
            with suppress(TimeoutError):
                client.close(timeout=1)


def _connect(distributed: Any, address: str) -> Any:
    try:
        # A client that fails on a malformed address leaves a traceback behind.
        distributed.comm.resolve_address(address)
        return distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address}. Start one with `dask scheduler`, give its "
            f"address, such as tcp://127.0.0.1:8786, or leave out {option('client')}."
        ) from error


class _Parcel:
    """A value that is uploaded once, and that each worker fetches and unpacks once.

    Each worker's copy is a future of its own, as Dask drops spare copies of a shared one.
    """

    def __init__(self, packed: bytes) -> None:
        self._packed = packed
        self._upload: Any = None
        self._uploading = asyncio.Lock()
        self._copies: dict[str, Any] = {}

    async def on(self, worker: str, client: Any) -> Any:
        async with self._uploading:
            if worker in self._copies and self._copies[worker].status in ("pending", "finished"):
                return self._copies[worker]
            if self._upload is None or self._upload.status != "finished":
                try:
                    self._upload = await client.scatter(self._packed, [worker], hash=False)
                except KeyError:
                    raise ConnectionError(f"The worker at {worker} has left.") from None
            self._copies[worker] = _submit(client, worker, _unpack, self._upload, _release())
            return self._copies[worker]


@dataclass
class _Batch:
    """One call's blocks, by their places: those still `waiting`, and the `values` of those done."""

    work: _Parcel | bytes
    shared: _Parcel
    blocks: Sequence[Any]
    run: Clock
    report: Callable[[], None]
    waiting: deque[int]
    values: dict[int, Any] = field(default_factory=dict)
    setbacks: int = 0

    @property
    def open(self) -> bool:
        return bool(self.waiting) and not self.run.expired


class Workers:
    """The workers of one client, and what they hold for one run."""

    def __init__(self, client: Any, new_run: RunMaker) -> None:
        self._client, self._new_run = client, new_run
        self._address = getattr(client.scheduler, "address", "the client's address")
        self._threads: dict[str, int] = {}
        self._shared: dict[int, tuple[object, _Parcel]] = {}

    @property
    def threads(self) -> int:
        return sum(self._threads.values())

    def compute(
        self,
        work: object,
        shared: object,
        blocks: Sequence[Any],
        run: Clock,
        report: Callable[[], None],
    ) -> dict[int, Any]:
        """The blocks' values by their places. None is started after the run's time is up."""
        if id(shared) not in self._shared:
            # Holding the value keeps any other from getting its id.
            self._shared[id(shared)] = shared, _Parcel(_packed(shared))
        packed, (_, kept) = _packed(work), self._shared[id(shared)]
        own = packed if len(packed) <= _MOST_INLINE_BYTES else _Parcel(packed)
        batch = _Batch(own, kept, blocks, run, report, deque(range(len(blocks))))
        self.on_loop(self._supervise, batch)
        return batch.values

    def release(self) -> None:
        self._shared.clear()

    def on_loop(self, job: Callable[..., Any], *arguments: object) -> None:
        """Run a coroutine on the client's event loop, and put any failure in the user's terms."""
        try:
            self._check_connection()
            self._client.sync(job, *arguments)
        except InputError:
            raise
        except Exception as error:
            self._check_connection()
            raise InputError(
                f"The Dask cluster at {self._address} failed with {type(error).__name__}: {error} "
                f"The scheduler and each worker need geomlens {_release()}, and each worker needs "
                "memory for the whole graph."
            ) from error

    async def look(self) -> None:
        """Learn which workers there are, and that the scheduler still answers."""
        self._check_connection()
        try:
            self._threads = await asyncio.wait_for(self._client.nthreads(), _ANSWER_SECONDS)
        except (OSError, TimeoutError):
            raise self._gone() from None

    async def _supervise(self, batch: _Batch) -> None:
        lanes: dict[tuple[str, int], asyncio.Task[None]] = {}
        staffed = in_time = time.monotonic()
        try:
            while (lanes or batch.open) and not interruption.pressed.is_set():
                if not batch.run.expired:
                    in_time = time.monotonic()
                elif not self._threads or time.monotonic() - in_time > _SECONDS_OF_GRACE:
                    return
                await self.look()
                if self._threads:
                    staffed = time.monotonic()
                elif time.monotonic() - staffed > _SECONDS_WITHOUT_WORKERS:
                    raise InputError(
                        f"The Dask scheduler at {self._address} has had no worker for "
                        f"{_SECONDS_WITHOUT_WORKERS} seconds. Start some with "
                        f"`dask worker {self._address}`."
                    )
                for worker, threads in self._threads.items():
                    for thread in range(threads):
                        if batch.open and (worker, thread) not in lanes:
                            lanes[worker, thread] = asyncio.create_task(self._lane(worker, batch))
                if lanes:
                    await asyncio.wait(lanes.values(), timeout=_SECONDS_BETWEEN_LOOKS)
                else:
                    await asyncio.sleep(_SECONDS_BETWEEN_LOOKS)
                for ended in [place for place, lane in lanes.items() if lane.done()]:
                    lanes.pop(ended).result()
        finally:
            for lane in lanes.values():
                lane.cancel()
            await asyncio.gather(*lanes.values(), return_exceptions=True)

    async def _lane(self, worker: str, batch: _Batch) -> None:
        while batch.open and worker in self._threads:
            count = max(len(batch.waiting) // (2 * self.threads), 1)
            places = [batch.waiting.popleft() for _ in range(count)]
            try:
                values = await self._send(worker, batch, places)
            except (CancelledError, OSError):
                # A worker died, maybe with the only upload. The next lane uploads it again.
                batch.waiting.extend(places)
                batch.setbacks += 1
                if batch.setbacks > _SETBACKS_PER_LANE * max(self.threads, 1):
                    raise
                await asyncio.sleep(_SECONDS_BETWEEN_LOOKS)
                return
            batch.waiting.extend(places[len(values) :])
            for place, value in zip(places, values, strict=False):
                batch.values[place] = value
                batch.report()

    async def _send(self, worker: str, batch: _Batch, places: list[int]) -> list[Any]:
        client, work = self._client, batch.work
        work = work if isinstance(work, bytes) else await work.on(worker, client)
        shared = await batch.shared.on(worker, client)
        bundle = _packed([batch.blocks[place] for place in places])
        seconds = max(_SECONDS_PER_BUNDLE, _SECONDS_PER_LANE * self.threads)
        limits = seconds, batch.run.seconds_left
        task = _submit(client, worker, _work_through, work, shared, bundle, self._new_run, *limits)
        values: list[Any] = pickle.loads(await task)
        return values

    def _check_connection(self) -> None:
        if self._client.status != "running":
            raise self._gone() from None

    def _gone(self) -> InputError:
        return InputError(
            f"The Dask scheduler at {self._address} has stopped answering, or the client was "
            f"closed. Start it again, or leave out {option('client')}."
        )


def _submit(client: Any, worker: str, function: Callable[..., Any], *arguments: object) -> Any:
    """A task for this worker, which Dask gives to another if it dies or is busy."""
    return client.submit(
        function, *arguments, workers=[worker], allow_other_workers=True, pure=False
    )


def _packed(value: object) -> bytes:
    """Dask would look for tasks inside tuples, and hand arrays over read-only."""
    return pickle.dumps(value, pickle.HIGHEST_PROTOCOL)


def _release() -> str:
    return version("geomlens")


def _unpack(packed: bytes, release: str) -> Any:
    if release != _release():
        raise InputError(
            f"A Dask worker has geomlens {_release()}, and this is {release}. Install the same "
            "release on every machine."
        )
    return pickle.loads(packed)


def _work_through(
    work: Any, shared: object, bundle: bytes, new_run: RunMaker, seconds: float, left: float
) -> bytes:
    """The values of as many of the bundle's blocks as start within `seconds`.

    `left` is what is left of the run's time.
    """
    values, start = [], time.monotonic()
    work = pickle.loads(work) if isinstance(work, bytes) else work
    with new_run(threads=1, time_limit=left) as run:
        for block in pickle.loads(bundle):
            values.append(work(shared, block, run))
            if time.monotonic() - start > seconds:
                break
    return _packed(values)
