"""What the command's watch for Ctrl-C shares with the work. A signal concerns the whole process."""

from collections.abc import Callable
from pathlib import Path
from threading import Event

#: Set by the command on Ctrl-C. It ends the time of every run.
pressed = Event()
#: Called, and forgotten, when the first run begins. Before that there is no result to wait for.
at_first_run: list[Callable[[], None]] = []
#: For each group of files that is being written, the function that discards it.
unfinished: set[Callable[[], None]] = set()
#: The files that were completed after Ctrl-C.
written: list[Path] = []
