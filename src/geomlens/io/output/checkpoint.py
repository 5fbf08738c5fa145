"""A job's progress in a file, from which the same job can go on.

The file is a NumPy archive without pickles. Its member ``header`` is JSON that names the job, its
input and its settings. Every other member is named ``stage/field``. docs/reference/stored.md
lists them.
"""

import hashlib
import json
import os
import time
import zipfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from geomlens.core.data import Names
from geomlens.core.errors import InputError, warned
from geomlens.core.options import option
from geomlens.io.output.atomic import Destination, Outputs, check_writable
from geomlens.io.output.disk_space import check_room
from geomlens.runtime.limits import refuse_unfit

#: Arrays and single numbers, by name.
State: TypeAlias = Mapping[str, Any]

_FORMAT, _VERSION = "geomlens checkpoint", 1
# Saving takes at most a twentieth of the time, and gets rarer as the job gets older.
_LEAST_SECONDS, _MOST_SECONDS, _SHARE_OF_AGE, _WORK_PER_SAVE = 1.0, 300.0, 0.1, 20


class Checkpoint:
    """The states of a job's stages. Without a file, it keeps nothing and restores nothing."""

    def __init__(self, path: Path | None = None, header: dict[str, Any] | None = None) -> None:
        self.path, self._header = path, header or {}
        #: Whether any stage has been saved since the file was opened.
        self.advanced = False
        self._notes: dict[str, None] = {}
        self._stages: set[str] = set()
        self._started = time.monotonic()
        self._due = self._started + _LEAST_SECONDS

    @classmethod
    def open(
        cls, path: Destination, job: str, data: str, settings: Mapping[str, Any], least_size: int
    ) -> "Checkpoint":
        """Take up the file if it belongs to this job, or start it, which shows that it can be.

        `data` is the input's `fingerprint`, and `settings` are JSON values by their options.
        A value too large to show is a dictionary that holds its fingerprint.
        """
        if not isinstance(path, str | os.PathLike):
            raise InputError(f"checkpoint takes the name of a file, not {path!r}.")
        header = {"format": _FORMAT, "format_version": _VERSION, "job": job, "input": data}
        header["settings"] = dict(settings)
        path = Path(path)
        checkpoint = cls(path, header)
        check_writable(path)
        if path.exists() and path.stat().st_size:
            with _reading(path) as archive:
                found = json.loads(archive["header"].item())
                _refuse_other(found, header, path)
                # No checksum covers the list of members, where damage can hide some.
                arrays = len(archive) - 1
                if archive.zip.testzip() is not None or found.get("arrays", arrays) != arrays:
                    raise zipfile.BadZipFile
                checkpoint._stages = {name.partition("/")[0] for name in archive} - {"header"}
        else:
            check_room(path, least_size)
            checkpoint._write({})
        return checkpoint

    @property
    def notes(self) -> tuple[str, ...]:
        return tuple(self._notes)

    @property
    def resumes(self) -> bool:
        """Whether the file holds any progress."""
        return bool(self._stages)

    def restore(self, stage: str) -> State | None:
        if self.path is None or stage not in self._stages:
            return None
        self._notes[f"Resumed from the checkpoint {self.path}."] = None
        # The arrays are renumbered and sorted as they are taken up.
        refuse_unfit(3 * self.path.stat().st_size, f"Resuming from {self.path}")
        return {name.partition("/")[2]: value for name, value in self._read({stage}).items()}

    def keep(
        self, stage: str, state: Callable[[], State], *, now: bool, alone: bool = False
    ) -> bool:
        """Save a stage's state, `now` or if it is due, and say whether that was tried.

        With `alone`, it replaces the other stages.
        """
        start = time.monotonic()
        if self.path is None or not (now or start >= self._due):
            return False
        others, self.advanced = set() if alone else self._stages - {stage}, True
        try:
            # The other stages wait in the file, and not in memory.
            arrays = self._read(others)
            self._write(arrays | {f"{stage}/{name}": value for name, value in state().items()})
            self._stages = others | {stage}
        except InputError as error:
            if not now:
                raise
            # The work is at an end, and its result may well fit where it is to go.
            self._notes[warned(f"The checkpoint is not up to date. {error}")] = None
        end = time.monotonic()
        by_age = min(_SHARE_OF_AGE * (end - self._started), _MOST_SECONDS)
        self._due = end + max(_LEAST_SECONDS, by_age, _WORK_PER_SAVE * (end - start))
        return True

    def _read(self, stages: set[str]) -> dict[str, Any]:
        if self.path is None or not stages:
            return {}
        with _reading(self.path) as archive:
            # Another job may have been given the same file meanwhile.
            _refuse_other(json.loads(archive["header"].item()), self._header, self.path)
            return {name: archive[name][()] for name in archive if name.partition("/")[0] in stages}

    def _write(self, arrays: dict[str, Any]) -> None:
        assert self.path is not None
        header = json.dumps(self._header | {"arrays": len(arrays)})
        with Outputs() as outputs, outputs.binary(self.path, compress=False) as stream:
            np.savez(stream, header=header, **arrays)


def fingerprint(*parts: NDArray[Any] | Names) -> str:
    """A digest of arrays and names that is the same on every machine."""
    digest = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            digest.update(f"{len(part)}:".encode())
            digest.update(np.ascontiguousarray(part, "<f8").data)
        else:
            digest.update(json.dumps([str(name) for name in part]).encode())
    return digest.hexdigest()


@contextmanager
def _reading(path: Path) -> Iterator[Any]:
    try:
        with path.open("rb") as stream, np.lib.npyio.NpzFile(stream) as archive:
            yield archive
    except (InputError, MemoryError):
        raise
    except OSError as error:
        raise InputError(f"The checkpoint {path} cannot be read: {error.strerror}.") from None
    except Exception:
        # A damaged archive fails in many ways.
        raise _foreign(path) from None


def _refuse_other(found: dict[str, Any], wanted: dict[str, Any], path: Path) -> None:
    if found["format"] != _FORMAT:
        raise _foreign(path)
    if found["format_version"] > _VERSION:
        raise InputError(f"The checkpoint {path} is from a later geomlens. Upgrade to resume it.")
    # A setting that a later release adds is None in earlier files.
    made_with = {name: found["settings"].get(name) for name in wanted["settings"]}
    if found["job"] != wanted["job"]:
        difference = f"by {found['job']}, and not by {wanted['job']}"
    elif found["input"] != wanted["input"]:
        difference = "for other input, or for this file read with other options"
    elif changed := [each for each in made_with.items() if each not in wanted["settings"].items()]:
        difference = "with " + " and ".join(_setting(*each) for each in changed)
    else:
        return
    raise InputError(
        f"The checkpoint {path} was made {difference}. Repeat that job to resume it, or give "
        f"{option('checkpoint')} another name to start anew."
    )


def _setting(keyword: str, value: object) -> str:
    # Files name a setting as its flag is spelled.
    keyword = keyword.replace("-", "_")
    if value is None:
        return f"no {option(keyword)}"
    if keyword == "p":
        # It is stored as text, since JSON has no infinity.
        value = float(str(value))
    return f"other {option(keyword)}" if isinstance(value, dict) else option(keyword, value)


def _foreign(path: Path) -> InputError:
    return InputError(
        f"{path} exists, and is damaged or is not a geomlens checkpoint. It was left as it is. "
        f"Give {option('checkpoint')} another name."
    )
