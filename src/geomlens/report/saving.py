"""Writing a result's page. It comes after the result's own files, which no fault in it can cost."""

import html
from pathlib import Path
from typing import Any

from geomlens.core.errors import InputError
from geomlens.core.provenance import Provenance
from geomlens.core.result import Result
from geomlens.io import Outputs

_KEPT = "The result and its other files are not affected."


def save_page(result: Result, provenance: Provenance, color: Any, path: Path) -> str | None:
    """Write the page. If it cannot be drawn, write the result's words, and return a note on that.

    What the user can mend, such as a full disk or an unknown color, is an `InputError`.
    """
    note = None
    try:
        from geomlens.report.document import page_of

        _write(page_of(result, provenance, color), path)
    except InputError as error:
        raise InputError(f"{error} {_KEPT}") from None
    except Exception as error:
        note = f"The figures of {path} could not be drawn ({error!r}). {_KEPT}"
        # An earlier page must not stay, and pass for this result's.
        words = f"<p>{html.escape(note)}</p>{result._repr_html_()}"
        page = f'<!doctype html><meta charset="utf-8"><title>geomlens</title>{words}'
        _write([page.encode(errors="backslashreplace")], path)
    return note


def _write(parts: list[bytes], path: Path) -> None:
    with Outputs() as outputs, outputs.binary(path) as stream:
        stream.writelines(parts)
