"""From a path to its bytes or its text, and from a library's failure to a message."""

import gzip
import io
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import BinaryIO, cast

from geomlens.core.errors import Ambiguity, Choice, InputError
from geomlens.core.options import reading_option
from geomlens.io.raw.sizes import CHUNK, refuse_swollen, refuse_unreadable
from geomlens.io.raw.thread_warnings import silenced
from geomlens.runtime.limits import fits

_MOST_KEPT_UNCHECKED = 2**28
_HEAD_LINES = 40
_HEAD_BYTES = 2**18
_LEAST_STREAMED = 2**22


@dataclass(frozen=True, kw_only=True)
class File:
    """An open file, already unpacked if it was gzipped. `size` is what it takes on disk.

    `text` is what `text_of` gave, if the content had to be read to tell its format.
    """

    where: str
    suffix: str
    stream: BinaryIO
    size: int
    path: Path
    text: bytes | None = None

    def start(self, count: int) -> bytes:
        self.stream.seek(0)
        found = self.stream.read(count)
        self.stream.seek(0)
        return found

    def take(self, growth: float) -> bytes:
        """All the content, of which no second copy is then kept.

        Reading it will take `growth` bytes of memory for each of its own, those included.
        """
        is_held = isinstance(self.stream, io.BytesIO)
        refuse_unreadable((growth - is_held) * self.stream.seek(0, io.SEEK_END), self.where)
        self.stream.seek(0)
        with self.stream:
            return self.stream.read()


@dataclass(frozen=True)
class Piped:
    """What came through a pipe, which gives it only once."""

    path: Path
    content: bytes


def held(path: Path) -> Path | Piped:
    """The path of a file, or all of standard input (the path ``-``) or of another pipe."""
    if str(path) == "-":
        if not hasattr(sys.stdin, "buffer"):
            raise InputError("There is no standard input to read. Give the path of a file.")
        return Piped(path, sys.stdin.buffer.read())
    with suppress(OSError, ValueError):
        if path.is_fifo() or path.is_char_device():
            return Piped(path, path.read_bytes())
    return path


def suffix_of(path: Path) -> str:
    """The suffix in lower case, without a final .gz."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


@contextmanager
def opened(source: Path | Piped) -> Iterator[File]:
    source = held(source) if isinstance(source, Path) else source
    path = source if isinstance(source, Path) else source.path
    where = "Standard input" if str(path) == "-" else str(path)
    with ExitStack() as stack:
        try:
            stream: BinaryIO = (
                io.BytesIO(source.content)
                if isinstance(source, Piped)
                else stack.enter_context(path.open("rb", buffering=_HEAD_BYTES))
            )
            is_packed = stream.read(2) == b"\x1f\x8b"
            size = stream.seek(0, io.SEEK_END)
            stream.seek(0)
        except FileNotFoundError:
            raise InputError(f"{path} does not exist. Check the name and the folder.") from None
        except (OSError, ValueError) as error:
            if path.is_dir():
                raise InputError(f"{path} is a folder. Give the path of a file in it.") from None
            cause = getattr(error, "strerror", error)
            raise InputError(
                f"{path} cannot be read: {cause}. Check its path and access."
            ) from None
        if is_packed:
            stream = _gunzipped(stream, size, where)
        yield File(where=where, suffix=suffix_of(path), stream=stream, size=size, path=path)


def _gunzipped(packed: BinaryIO, packed_size: int, where: str) -> BinaryIO:
    """A long content is first only measured. If it is text, it is then unpacked as it is read."""
    kept, size = io.BytesIO(), 0
    try:
        with gzip.GzipFile(fileobj=packed) as stream:
            while chunk := stream.read(CHUNK):
                size += len(chunk)
                refuse_swollen(size, packed.tell(), where)
                # Parsing takes as much again. What is unpacked so far tells the size of the whole.
                if not fits(2 * size - kept.tell()):
                    refuse_unreadable(2 * size * packed_size / packed.tell(), where)
                if size <= _MOST_KEPT_UNCHECKED:
                    kept.write(chunk)
            if size <= _MOST_KEPT_UNCHECKED:
                return io.BytesIO(kept.getvalue())
            kept.close()
            stream.seek(0)
            is_binary = b"\0" in stream.read(CHUNK)
            stream.seek(0)
            if is_binary:
                return io.BytesIO(stream.read(size))
        packed.seek(0)
        return cast(BinaryIO, io.BufferedReader(gzip.GzipFile(fileobj=packed), _HEAD_BYTES))
    except (EOFError, OSError, zlib.error):
        raise InputError(
            f"{where} is a damaged or cut-off gzip file. Download or compress it again."
        ) from None


def head_of(file: File, encoding: str | None) -> bytes | None:
    """The first lines of a large UTF-8 file, as `text_of` would give them. The stream goes on."""
    file.stream.seek(_LEAST_STREAMED)
    is_large = bool(file.stream.read(1))
    file.stream.seek(0)
    if not is_large or (encoding or "utf-8").lower() != "utf-8":
        return None
    head = file.stream.read(_HEAD_BYTES) + file.stream.readline(_LEAST_STREAMED)
    more = range(_HEAD_LINES - head.count(b"\n"))
    head += b"".join(file.stream.readline(_LEAST_STREAMED) for _ in more)
    if not head.endswith(b"\n") or (b"\r" in head and head.count(b"\r") != head.count(b"\r\n")):
        return None
    return text_of(replace(file, stream=io.BytesIO(head)), encoding)[:-1]


def text_of(file: File, encoding: str | None, growth: float = 2.1) -> bytes:
    """The file's text as UTF-8, with a plain newline before and after every line.

    Bytes are what the parsers take, and a quarter of the size of a StringIO. `growth` is as in
    `File.take`, and by default covers only the decoding.
    """
    if file.text is not None:
        refuse_unreadable((growth - 2) * len(file.text), file.where)
        return file.text
    content, encoding = file.take(growth), encoding or "utf-8"
    if not content.isascii():
        # One letter past Latin-1 makes Python store every letter in two bytes.
        refuse_unreadable(4 * len(content), file.where)
    try:
        text = content.decode(encoding)
    except LookupError:
        raise InputError(
            f"{reading_option('encoding')} must be a name such as utf-8, utf-16 or cp1252, not "
            f"{encoding!r}."
        ) from None
    except UnicodeError as error:
        line = content.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise _not_text(f"{file.where}, line {line:,}: this is not {encoding} text.") from None
    del content
    if "\0" in text:
        raise _not_text(f"{file.where} is binary, or text in another encoding.")
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    text = text.removeprefix("\ufeff")
    text = f"\n{text}\n"
    return text.encode(errors="replace")


def _not_text(problem: str) -> Ambiguity:
    choices = [
        Choice({"encoding": name}, "if that is its encoding") for name in ("cp1252", "utf-16")
    ]
    fix = f"Save it as UTF-8 text, or name its encoding with {reading_option('encoding')}."
    return Ambiguity(problem, choices, fix=fix)


def refusal(file: File, content: bytes, at: int, problem: str) -> InputError:
    """An error on the line of `text_of`'s content that holds the byte `at`."""
    line = content.count(b"\n", 0, at + 1)
    return InputError(f"{file.where}, line {line:,}: {problem}")


@contextmanager
def parsing(where: str, format: str) -> Iterator[None]:
    """Around a library's parser, which can fail on a damaged file with any kind of exception."""
    try:
        with silenced():
            yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        cause = " ".join(str(error).split())[:200].rstrip(".") or type(error).__name__
        cause = "".join(filter(str.isprintable, cause))
        raise InputError(
            f"{where} cannot be read as {format}: {cause}. If it is damaged or cut off, save it "
            f"again; if it has another format, give {reading_option('format')}."
        ) from None
