"""Where a result came from, so that a report can say how to make it again."""

import os
import shlex
from pathlib import Path
from typing import NamedTuple

from geomlens.core.data import Named


class Provenance(NamedTuple):
    """A `subject` for people, the input as a command would be `given` it, and the `call` made."""

    subject: str
    given: str
    call: str


def provenance_of_call(function: str, source: object, data: Named, **options: object) -> Provenance:
    settings = "".join(f", {key}={value!r}" for key, value in options.items() if value is not None)
    if isinstance(source, str | os.PathLike):
        path = Path(source)
        return Provenance(
            path.name, shlex.quote(str(path)), f"geomlens.{function}({str(path)!r}{settings})"
        )
    return Provenance(str(data), "FILE", f"geomlens.{function}(data{settings})")
