"""Lets threads share tasks that must run phase by phase, without returning to Python in between.

A task may start once every task of the earlier phases is done. Tasks of one phase touch different
variables, so the result does not depend on who runs them. No thread is ever waited for unless it
holds a task, so one thread alone finishes the work.
"""

import time
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types

from geomlens.core.arrays import Offsets
from geomlens.core.kernel import instructions, kernel
from geomlens.runtime.run import Run

FINISHED, BLOCKED = -1, -2
# The counters of claimed and done tasks sit on different cache lines.
_CLAIMED, _DONE = 0, 16
# About a millisecond: far longer than a task, unless its thread has lost its core.
_PATIENCE = 1_000_000


def _slot(context: Any, build: Any, signature: Any, arguments: Any) -> Any:
    board = context.make_array(signature.args[0])(context, build, arguments[0])
    return build.gep(board.data, [arguments[1]])


@instructions
def _read(_: Any, board: Any, place: Any) -> Any:
    def generate(context: Any, build: Any, signature: Any, arguments: Any) -> Any:
        return build.load_atomic(_slot(context, build, signature, arguments), "acquire", 8)

    return types.int64(board, types.int64), generate


@instructions
def _swap(_: Any, board: Any, place: Any, old: Any, new: Any) -> Any:
    """Replace `old` by `new`, and say whether `old` was still there."""

    def generate(context: Any, build: Any, signature: Any, arguments: Any) -> Any:
        slot = _slot(context, build, signature, arguments)
        return build.extract_value(build.cmpxchg(slot, *arguments[2:], "seq_cst"), 1)

    return types.boolean(board, types.int64, types.int64, types.int64), generate


@kernel
def claim(board: Offsets, phase_start: Offsets, passes: int) -> int:
    """The next task, FINISHED, or BLOCKED. `phase_start` is where each task's phase begins."""
    tasks = len(phase_start)
    for _ in range(_PATIENCE):
        ticket: int = _read(board, _CLAIMED)
        if ticket >= tasks * passes:
            return FINISHED
        task = ticket % tasks
        ready = _read(board, _DONE) >= ticket - task + phase_start[task]
        if ready and _swap(board, _CLAIMED, ticket, ticket + 1):
            return task
    return BLOCKED


@kernel
def finish(board: Offsets) -> None:
    done = _read(board, _DONE)
    while not _swap(board, _DONE, done, done + 1):
        done = _read(board, _DONE)


def share_tasks(work: Callable[[Offsets], int], threads: int, run: Run) -> None:
    """Run ``work(board)``, which claims tasks until it cannot, on several threads to the end."""
    board = np.zeros(2 * _DONE, np.int64)

    def persist(_: int) -> None:
        while work(board) == BLOCKED:
            time.sleep(1e-4)

    if threads == 1:
        work(board)
    else:
        run.map(persist, range(threads))
