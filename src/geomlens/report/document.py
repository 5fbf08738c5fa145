"""The page: one HTML file that holds its scripts and its data, and asks the network for nothing."""

import base64
import json
from collections.abc import Iterable
from importlib.resources import files
from itertools import groupby
from typing import Any

import numpy as np
from jinja2 import Environment, StrictUndefined

from geomlens import __version__
from geomlens.core.provenance import Provenance
from geomlens.core.result import Result, sentences_of
from geomlens.report.catalog import MOST_NAMES
from geomlens.report.colors import THEME
from geomlens.report.figures import Section
from geomlens.report.sections import kind_of, sections_of
from geomlens.report.tables import table_of

_SCRIPTS = (
    "text",
    "selection",
    "tables",
    "figures",
    "surfaces",
    "marks",
    "pictures",
    "globes",
    "trees",
    "start",
)


def page_of(result: Result, provenance: Provenance, color: Any) -> list[bytes]:
    """The page in parts, since its scripts and its data are too large to copy about."""
    sections = list(sections_of(result, color))
    tables = list(map(table_of, sections))
    content = {
        "sections": [
            {"figure": section.figure, "table": table}
            for section, table in zip(sections, tables, strict=True)
        ],
        "names": _names_of(result, sections, tables),
        "theme": THEME,
    }
    wide = [
        section.wide or (table is not None and table["wide"])
        for section, table in zip(sections, tables, strict=True)
    ]
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    opening = environment.from_string(_own_file("page.html")).render(
        subject=provenance.subject,
        summary=_summary_of(result),
        sections=list(zip(sections, _filling_rows(wide), strict=True)),
        notes=[*result.notes, *(note for section in sections for note in section.notes)],
        settings={"Call": provenance.call, "Version": f"geomlens {__version__}"},
        searchable=content["names"] is not None,
        theme=THEME,
        style=_own_file("page.css"),
        first_script=_own_file("theme.js"),
    )
    own_scripts = "\n".join(_own_file(f"{script}.js") for script in _SCRIPTS)
    return [
        opening.encode(errors="backslashreplace"),
        b'\n<script type="application/json" id="content">',
        _script_json(content).encode(),
        b"</script>\n<script>",
        files("plotly").joinpath("package_data/plotly.min.js").read_bytes(),
        f'</script>\n<script>\n"use strict";\n{own_scripts}</script>\n</body>\n</html>\n'.encode(),
    ]


def _summary_of(result: Any) -> dict[str, Any]:
    if kind_of(result) == "Analysis":
        from geomlens.report.summary import summarize

        return summarize(result)._asdict()
    headline, *others = sentences_of(result)
    return {"headline": headline, "paragraphs": others, "facts": [], "steps": []}


def _own_file(name: str) -> str:
    return files("geomlens.report").joinpath("page", name).read_text("utf-8")


def _names_of(
    result: Result, sections: list[Section], tables: list[dict[str, Any] | None]
) -> dict[str, Any] | None:
    """Every name that the search should know, so that only a typo is not found."""
    catalogs = [section.catalog for section in sections if section.catalog]
    if not catalogs:
        return None
    described = set().union(*(catalog["names"] for catalog in catalogs))
    others = list(map(str, result.names[:MOST_NAMES]))
    for table in filter(None, tables):
        for kind, column in zip(table["kinds"], table["columns"], strict=True):
            others += column if kind == "name" else []
    return {
        "catalogs": catalogs,
        "others": [name for name in dict.fromkeys(others) if name not in described],
        "left_out": list(map(str, result.left_out[:MOST_NAMES])),
        "total": len(result.names) + len(result.left_out),
    }


def _script_json(content: dict[str, Any]) -> str:
    """JSON without a "<", so that no name can end the script element that holds it."""
    text = json.dumps(content, default=_plain, allow_nan=False, separators=(",", ":"))
    return text.replace("<", "\\u003c")


def _plain(value: np.ndarray[Any, Any] | np.generic) -> object:
    """Arrays of floats go as bytes, which is faster to write than digits and can hold NaN."""
    if value.ndim and value.dtype.kind == "f":
        raw = value.astype(value.dtype.newbyteorder("<")).tobytes()
        return {"bits": 8 * value.itemsize, "base64": base64.b64encode(raw).decode()}
    return value.tolist()


def _filling_rows(wide: Iterable[bool]) -> list[bool]:
    """Narrow sections stand in pairs, and one that would stand alone takes the whole width."""
    filled: list[bool] = []
    for _, run in groupby(wide):
        *others, last = run
        filled += [*others, last or len(others) % 2 == 0]
    return filled
