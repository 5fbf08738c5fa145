"""Writing several files so that either all of them appear or none does."""

import gzip
import io
import json
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO, Self, TextIO, TypeAlias

import pandas as pd

from geomlens.core.errors import InputError
from geomlens.io.output.csv_text import dialect_of, render_table
from geomlens.runtime import interruption

Destination: TypeAlias = str | os.PathLike[str]


def check_writable(path: Destination, *, table: bool = False) -> None:
    """Refuse an output file that would fail after the work is done. Nothing is left behind.

    Its ending is checked too if it is to be a `table`. Folders that do not exist yet are fine:
    `Outputs` makes them.
    """
    path = Path(path)
    with _explained(path):
        if path.exists() and not path.is_file():
            raise InputError(f"{path} exists and is not a file. Give the name of a file.")
        if table:
            dialect_of(path)
        if path.is_file() and not os.access(path, os.W_OK):
            raise InputError(f"{path} is read-only. Give another name, or allow writing to it.")
        # Before Python 3.13, `tempfile` tries names for hours in an unwritable Windows folder.
        probe = nearest_folder(path) / _temporary_name()
        try:
            # An empty file can be made even on a full disk.
            probe.write_bytes(b"0")
        finally:
            with suppress(OSError):
                probe.unlink()


def _temporary_name() -> str:
    return f".geomlens-{secrets.token_hex(8)}.tmp"


def nearest_folder(path: Path) -> Path:
    """The folder of a file, or the nearest one above it that exists."""
    nearest = next(place for place in Path(os.path.realpath(path)).parents if place.exists())
    if not nearest.is_dir():
        raise InputError(f"{path} cannot be made, as {nearest} is a file. Give another path.")
    return nearest


class Outputs:
    """Files that get their names together, when the ``with`` block ends without an error.

    Until then each has a temporary name beside its own, so a failed run leaves earlier output
    whole. `notes` collects what the user should be told about the files.
    """

    def __init__(self, *, raw_names: bool = False, strict_phylip: bool = False) -> None:
        self.strict_phylip = strict_phylip
        self.notes: list[str] = []
        self._raw_names = raw_names
        self._staged: list[tuple[Path, Path]] = []
        self._new_folders: list[Path] = []

    def __enter__(self) -> Self:
        interruption.unfinished.add(self._discard)
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        try:
            if failure is None:
                self._commit()
        finally:
            self._discard()
            interruption.unfinished.discard(self._discard)

    def _commit(self) -> None:
        for temporary, final in self._staged:
            # Otherwise a power cut, or a full network disk, could leave the new name on no data.
            with _explained(final), temporary.open("rb+") as stream:
                os.fsync(stream.fileno())
        for temporary, final in self._staged:
            with _explained(final):
                temporary.replace(final)
            if interruption.pressed.is_set():
                interruption.written.append(final)

    def _discard(self) -> None:
        for temporary, _final in self._staged:
            with suppress(OSError):
                temporary.unlink()
        for folder in reversed(self._new_folders):
            # Only a folder that stayed empty goes.
            with suppress(OSError):
                folder.rmdir()

    def table(self, frame: pd.DataFrame, path: Destination, *, index: bool) -> None:
        """Add a table in the format of the path's ending, with its `index` as first column."""
        with self.open(path) as stream:
            self.notes += render_table(
                frame, stream, Path(path), index=index, raw_names=self._raw_names
            )

    def json(self, value: Any, path: Destination) -> None:
        """Add JSON values, such as a result's ``to_dict()``."""
        with self.open(path) as stream:
            json.dump(value, stream, indent=2, ensure_ascii=False, allow_nan=False)
            stream.write("\n")

    @contextmanager
    def open(self, path: Destination) -> Iterator[TextIO]:
        """Add any UTF-8 text. It is compressed if the path ends in .gz."""
        with (
            self.binary(Path(path)) as binary,
            io.TextIOWrapper(binary, "utf-8", "backslashreplace", "") as stream,
        ):
            yield stream

    @contextmanager
    def binary(self, path: Path, *, compress: bool = True) -> Iterator[BinaryIO]:
        """Add any bytes. With `compress`, they are compressed if the path ends in .gz."""
        check_writable(path)
        # Writing beside the target of a link keeps the link, and the rename on one disk.
        final = Path(os.path.realpath(path))
        temporary = final.with_name(_temporary_name())
        with _explained(path), ExitStack() as stack:
            self._new_folders += [p for p in reversed(final.parents) if not p.exists()]
            final.parent.mkdir(parents=True, exist_ok=True)
            self._staged.append((temporary, final))
            binary: Any = stack.enter_context(temporary.open("xb"))
            if final.exists():
                shutil.copymode(final, temporary)
            if compress and path.suffix.lower() == ".gz":
                # Without a name or a time in it, the same text gives the same bytes.
                binary = stack.enter_context(gzip.GzipFile("", "wb", 1, binary, mtime=0))
            yield binary


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"{path} cannot be written: {error.strerror or error}. Choose a place that you may "
            "write to and that has free space."
        ) from None
