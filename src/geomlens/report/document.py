"""The page: one HTML file that holds its scripts and its data, and asks the network for nothing."""

import json
import math
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from plotly.offline import get_plotlyjs
from plotly.utils import PlotlyJSONEncoder

from geomlens import __version__
from geomlens.analysis import Analysis
from geomlens.core.provenance import Provenance
from geomlens.core.result import Result, sentences_of
from geomlens.core.wording import figure
from geomlens.report.figures import Section
from geomlens.report.sections import analysis_sections, sections_of
from geomlens.report.summary import Summary, summarize


def page_of(result: Result, provenance: Provenance, color: Any) -> str:
    if isinstance(result, Analysis):
        return _render(
            summarize(result), analysis_sections(result, color), result.notes, provenance
        )
    headline, *others = sentences_of(result)
    summary = Summary(headline, others, [], [])
    return _render(summary, sections_of(result, color), result.notes, provenance)


def _render(
    summary: Summary, sections: list[Section], notes: tuple[str, ...], provenance: Provenance
) -> str:
    environment = Environment(
        loader=PackageLoader("geomlens.report", "page"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
    )
    parts = [{"figure": section.figure, "table": _table_of(section)} for section in sections]
    catalog = next((section.catalog for section in sections if section.catalog), None)
    return environment.get_template("page.html").render(
        subject=provenance.subject,
        summary=summary,
        sections=_filling_rows(sections),
        notes=[*notes, *(note for section in sections for note in section.notes)],
        settings={"Call": provenance.call, "Version": f"geomlens {__version__}"},
        content=_script_json({"sections": parts, "catalog": catalog}),
        plotly=get_plotlyjs(),
    )


class _Encoder(PlotlyJSONEncoder):  # type: ignore[misc]
    def default(self, value: object) -> object:
        # One NaN would make Plotly encode and decode the whole page again.
        if isinstance(value, np.ndarray) and value.dtype.kind == "f":
            return np.where(np.isfinite(value), value.astype(object), np.array(None)).tolist()
        return super().default(value)


def _script_json(content: dict[str, Any]) -> str:
    """JSON without a "<", so that no name can end the script element that holds it."""
    return json.dumps(content, cls=_Encoder, separators=(",", ":")).replace("<", "\\u003c")


def _filling_rows(sections: list[Section]) -> list[Section]:
    """Narrow sections stand in pairs, and one that would stand alone takes the whole width."""
    filled: list[Section] = []
    for _, run in groupby(sections, key=lambda section: section.wide):
        *others, last = run
        filled += [*others, last._replace(wide=last.wide or len(others) % 2 == 0)]
    return filled


def _table_of(section: Section) -> dict[str, Any] | None:
    """A table's titles, what each column holds, and its first rows as text."""
    if section.table is None:
        return None
    table = section.table.head(section.most_rows)
    kinds, columns = zip(*(_column_of(table[title]) for title in table.columns), strict=True)
    return {
        "titles": [_title_of(column) for column in table.columns],
        "kinds": kinds,
        "rows": list(zip(*columns, strict=True)),
        "total": len(section.table),
    }


def _title_of(column: str) -> str:
    """Symbols such as z keep their case."""
    return column.replace("_", " ").capitalize() if len(column) > 2 else column


def _column_of(cells: "pd.Series[Any]") -> tuple[str, list[Any]]:
    if cells.name == "members":
        return "names", cells.tolist()
    if cells.name in ("source", "target", "name"):
        return "name", list(map(str, cells.tolist()))
    if cells.dtype.kind in "iu":
        return "amount", list(map(str, cells))
    if cells.dtype.kind == "f":
        return "amount", ["" if math.isnan(cell) else figure(cell) for cell in cells]
    return "text", list(map(str, cells))
