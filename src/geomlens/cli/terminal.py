"""Text on its way to the terminal."""

import re
import sys
from typing import TYPE_CHECKING, TextIO

from geomlens.core.errors import Ambiguity, Choice

if TYPE_CHECKING:
    from geomlens.core.data import Named

# All control characters but the newline, and the marks that reverse the direction of text.
_CONTROLS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def columns_in_words(data: "Named") -> list[str]:
    """Which columns became what. The notes name those that were skipped."""
    parts = []
    for role, columns in (data.column_roles or {}).items():
        some = [
            title[:60] if title.startswith("column ") else repr(title[:60]) for title in columns[:4]
        ]
        if len(columns) > len(some):
            some[-1] = f"and {len(columns) - len(some) + 1:,} more"
        if role != "skipped":
            parts.append(f"{role} from {', '.join(some)}")
    return [f"Took the {'; '.join(parts)}."] if parts else []


def put(text: str, stream: TextIO) -> None:
    """Print with escapes for what would steer a terminal, or what the stream cannot encode."""
    text = _CONTROLS.sub(lambda found: found[0].encode("unicode_escape").decode(), text)
    encoding = stream.encoding or "utf-8"
    print(text.encode(encoding, "backslashreplace").decode(encoding), file=stream, flush=True)


def has_user() -> bool:
    """Whether someone can see a question and answer it."""
    return all(stream is not None and stream.isatty() for stream in (sys.stdin, sys.stderr))


def ask(question: Ambiguity) -> Choice:
    """The choice whose number or word the user types. The end of input leaves the question open."""
    put(question.problem, sys.stderr)
    answers = {" ".join(map(str, way.options.values())).lower(): way for way in question.ways}
    for number, way in enumerate(question.ways, 1):
        answers[str(number)] = way
        put(f"  {number}. {way}", sys.stderr)
    while True:
        print(f"Which one (1 to {len(question.ways)})? ", end="", file=sys.stderr, flush=True)
        if not (line := sys.stdin.readline()):
            raise question
        if (answer := line.strip().lower()) in answers:
            return answers[answer]
