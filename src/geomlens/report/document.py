"""The page: one HTML file that holds its scripts and its data, and asks the network for nothing."""

import json
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from plotly.io.json import to_json_plotly
from plotly.offline import get_plotlyjs

from geomlens import __version__
from geomlens.analysis import Analysis, provenance_of
from geomlens.core.provenance import Provenance
from geomlens.core.result import Result
from geomlens.core.wording import figure
from geomlens.report.figures import Section
from geomlens.report.sections import analysis_sections, sections_of
from geomlens.report.summary import Summary, summarize


def analysis_page(analysis: Analysis, color: Any, folder: Path) -> str:
    sections = analysis_sections(analysis, color)
    return _render(summarize(analysis, folder), sections, analysis.notes, provenance_of(analysis))


def result_page(result: Result, provenance: Provenance, color: Any) -> str:
    # Indented lists, and the lines that lead to them, would repeat the page's tables.
    lines = [line for line in str(result).splitlines() if line[:1] != " " and line[-1:] != ":"]
    summary = Summary(lines[0], lines[1:], [], [])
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
    return environment.get_template("page.html").render(
        subject=provenance.subject,
        summary=summary,
        sections=sections,
        rows_of=_rows_of,
        notes=notes,
        settings={"Call": provenance.call, "Version": f"geomlens {__version__}"},
        figures=json.loads(to_json_plotly([section.figure for section in sections])),
        plotly=get_plotlyjs(),
    )


def _rows_of(table: pd.DataFrame) -> list[list[tuple[str, bool]]]:
    """The titles and the rows, as cells of text and whether their column holds amounts."""
    amounts = [title not in ("source", "target") for title in table.columns]

    def text(cell: Any, amount: bool) -> tuple[str, bool]:
        return figure(cell) if amount else str(cell), amount

    titles = list(zip(map(str.capitalize, table.columns), amounts, strict=True))
    return [titles, *(list(map(text, row, amounts)) for row in table.to_numpy(object))]
