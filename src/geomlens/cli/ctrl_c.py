"""Ctrl-C: end the work as a time limit would, and end the process if that takes too long.

Python handles signals only between its own instructions, and so not during a kernel or a long call
into NumPy. A thread that waits on the signal's wakeup socket hears of it at once.
"""

import os
import select
import signal
import socket
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from threading import Thread
from typing import NoReturn

from geomlens.runtime import interruption

INTERRUPTED = 130
# The rest of two seconds is for the system to take back the memory.
_SECONDS_TO_FINISH = 1.7
_SECONDS_BETWEEN_WRITES = 0.2
_SHOW_CURSOR = "\x1b[?25h"


def watched(command: Callable[[], None]) -> None:
    """Run a command that is the whole process."""
    if signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        # A shell has its background jobs ignore Ctrl-C.
        command()
        return
    # Parsers can hold Python's lock for long, so while reading the system ends the process itself.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    interruption.at_first_run.append(_start_watching)
    try:
        command()
    except SystemExit:
        if interruption.pressed.is_set():
            _exit("")
        raise


def _start_watching() -> None:
    signals, wakeup = socket.socketpair()
    wakeup.setblocking(False)
    signal.set_wakeup_fd(wakeup.detach())
    signal.signal(signal.SIGINT, lambda *_: None)
    Thread(target=_watch, args=(signals,), daemon=True).start()


def _watch(signals: socket.socket) -> None:
    _pressed_within(signals, None)
    interruption.pressed.set()
    if not _pressed_within(signals, _SECONDS_TO_FINISH):
        # Cutting a write short would throw away a result that is in hand.
        if interruption.unfinished:
            _say("\nThe work has stopped, and its result is being written. Ctrl-C discards it.")
        while interruption.unfinished and not _pressed_within(signals, _SECONDS_BETWEEN_WRITES):
            if not interruption.unfinished:
                time.sleep(_SECONDS_BETWEEN_WRITES)
    for discard in list(interruption.unfinished):
        discard()
    if interruption.written:
        names = ", ".join(map(str, dict.fromkeys(interruption.written)))
        _exit(f"\nStopped by Ctrl-C, after writing {names}.")
    _exit("\nStopped by Ctrl-C before a result was ready. A --time-limit waits for one.")


def _pressed_within(signals: socket.socket, seconds: float | None) -> bool:
    while select.select([signals], [], [], seconds)[0]:
        if signal.SIGINT in signals.recv(64):
            return True
    return False


def _say(text: str) -> None:
    # Python's own stream may be locked by the working thread, or taken over by progress bars.
    with suppress(OSError):
        os.write(2, f"{text}\n".encode(errors="backslashreplace"))


def _exit(text: str) -> NoReturn:
    """End the process without waiting for its threads."""
    if text:
        _say(text + _SHOW_CURSOR * os.isatty(2))
    else:
        with suppress(OSError):
            sys.stdout.flush()
    os._exit(INTERRUPTED)
