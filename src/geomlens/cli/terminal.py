"""Text on its way to the terminal."""

import re
from typing import TYPE_CHECKING, TextIO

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
