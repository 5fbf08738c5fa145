"""The scores of `compare`, by dimension."""

from typing import Any

from geomlens.comparison.result import Comparison, line_names
from geomlens.distances.basis import basis_words
from geomlens.report.colors import GRAY
from geomlens.report.figures import Section, axis, figure_of


def comparison_sections(comparison: Comparison) -> list[Section]:
    table, guess = comparison.table, comparison.guess
    traces: list[dict[str, Any]] = [
        {
            "name": name,
            "x": rows["dimension"].to_numpy(),
            "y": 100 * rows["score"].to_numpy(),
            "error_y": {"array": 100 * rows["standard_error"].to_numpy(), "thickness": 1},
            "mode": "lines+markers",
        }
        for name, rows in table.assign(line=line_names(comparison)).groupby("line", sort=False)
    ]
    dims = sorted(set(table["dimension"].tolist()))
    if comparison.score == "distortion":
        title = "Error on hidden pairs, %"
        text = f"The error is against {basis_words(comparison.measured_against)}. Lower is better."
    else:
        title = "Labels that the neighbors tell, %"
        text = "No fit saw the labels. Higher is better."
    if guess is not None:
        level = {"x": dims, "y": [100 * guess] * len(dims), "line": {"color": GRAY, "dash": "dot"}}
        traces.append({"name": "guessing", "mode": "lines", **level})
    section = Section(
        "Scores by dimension",
        f"E is flat, S a sphere and H hyperbolic. {text} Bars reach one standard error.",
        figure_of(
            traces,
            420,
            xaxis=axis("Dimension", tickvals=dims, type="log"),
            yaxis=axis(title, rangemode="tozero", hoverformat=".3g"),
        ),
        table,
        wide=True,
    )
    return [section]
