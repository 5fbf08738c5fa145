"""From a path to its bytes or its text, and from a library's failure to a message."""

import gzip
import io
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from geomlens.core.errors import InputError
from geomlens.core.options import reading_option
from geomlens.io.raw.sizes import CHUNK, refuse_swollen, refuse_unreadable
from geomlens.io.raw.thread_warnings import silenced
from geomlens.runtime.limits import fits

_MOST_KEPT_UNCHECKED = 2**28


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


def suffix_of(path: Path) -> str:
    """The suffix in lower case, without a final .gz."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


@contextmanager
def opened(path: Path) -> Iterator[File]:
    """The file, or standard input for the path ``-``."""
    is_piped = str(path) == "-"
    where = "Standard input" if is_piped else str(path)
    if is_piped and not hasattr(sys.stdin, "buffer"):
        raise InputError("There is no standard input to read. Give the path of a file.")
    with ExitStack() as stack:
        try:
            stream: BinaryIO = (
                io.BytesIO(sys.stdin.buffer.read())
                if is_piped
                else stack.enter_context(path.open("rb"))
            )
            if not stream.seekable():
                stream = io.BytesIO(stream.read())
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
            stream = io.BytesIO(_gunzipped(stream, size, where))
        yield File(where=where, suffix=suffix_of(path), stream=stream, size=size, path=path)


def _gunzipped(packed: BinaryIO, packed_size: int, where: str) -> bytes:
    """A long content is first only measured, so that refusing it takes little memory."""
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
                return kept.getvalue()
            kept.close()
            stream.seek(0)
            return stream.read(size)
    except (EOFError, OSError, zlib.error):
        raise InputError(
            f"{where} is a damaged or cut-off gzip file. Download or compress it again."
        ) from None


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
            f"{reading_option('encoding', encoding)} is unknown. Try utf-8, utf-16, cp1252 or "
            "latin-1."
        ) from None
    except UnicodeError as error:
        line = content.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise InputError(
            f"{file.where}, line {line:,}: this is not {encoding} text. Save the file as UTF-8 "
            f"text, or give {reading_option('encoding')}, such as cp1252 or utf-16."
        ) from None
    del content
    if "\0" in text:
        raise InputError(
            f"{file.where} is binary, or text in another encoding. Save it as UTF-8 text, or give "
            f"{reading_option('encoding')}, such as utf-16-le."
        )
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    text = text.removeprefix("\ufeff")
    text = f"\n{text}\n"
    return text.encode(errors="replace")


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
