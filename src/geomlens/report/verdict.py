"""The evidence for a verdict."""

import pandas as pd

from geomlens.core.wording import percent
from geomlens.diagnosis.result import Diagnosis, rungs_of
from geomlens.report.figures import (
    BLUE,
    GRAY,
    Section,
    axis,
    figure_of,
)

_STATISTICS = (
    "Structure is the share of the distances' pattern, beyond distance from a center, that four "
    "directions hold. The gain over the star is the share of error that a fit removes from the "
    "model d = a + b, with one number for each point. The curvature gain is the share that "
    "curvature removes from a flat fit."
)


def chance_sections(controls: pd.DataFrame | None, *, drawn: bool = False) -> list[Section]:
    """The data beside its controls. Only a verdict's statistics share a scale to be `drawn` on."""
    if controls is None or controls["count"].max() < 2:
        return []
    titles = [str(name).replace("_", " ") for name in controls.index]
    table = controls.reset_index(drop=True)[["data", "controls", "sd", "z"]]
    table.insert(0, "statistic", titles)
    text = (
        f"{controls['count'].max()} controls, which are like the data but have no structure of "
        "their own, went through the same steps. z says by how many of their standard deviations "
        "(sd) the data exceeds their mean. Between -3 and 3, that may well be chance."
    )
    if not drawn:
        return [Section("The data against chance", text, table=table)]
    shared = {"y": titles, "mode": "markers", "hoverinfo": "x+name"}
    spread = {"array": 3 * controls["sd"].to_numpy(), "color": GRAY, "thickness": 8, "width": 0}
    traces = [
        shared
        | {"x": controls["controls"].to_numpy(), "name": "controls ± 3 sd", "error_x": spread},
        shared | {"x": controls["data"].to_numpy(), "name": "data", "marker": {"size": 11}},
    ]
    figure = figure_of(
        traces,
        240,
        xaxis=axis("Share", tickformat=".0%", hoverformat=".1%"),
        yaxis={"autorange": "reversed", "automargin": True},
        colorway=(GRAY, BLUE),
    )
    return [Section("The data against chance", f"{text} {_STATISTICS}", figure, table, wide=True)]


def fits_section(diagnosis: Diagnosis) -> Section:
    spaces, errors = diagnosis.fits["space"].tolist(), diagnosis.fits["distortion"].to_numpy()
    chosen = None if diagnosis.evidence == "none" else diagnosis.space
    bars = {
        "type": "bar",
        "x": spaces,
        "y": 100 * errors,
        "text": [percent(error) for error in errors],
        "textposition": "outside",
        "cliponaxis": False,
        "hoverinfo": "skip",
        "marker": {"color": [BLUE if space == chosen else GRAY for space in spaces]},
    }
    return Section(
        "Fits by space",
        "The best fit of a sample of the points in flat (E), spherical (S) and hyperbolic (H) "
        "space, and in any product of them that fits far better. Lower is better. "
        "A curved space is taken only if it gains clearly.",
        figure_of([bars], xaxis=axis("Space"), yaxis=axis("Average error, %")),
    )


def dimensions_section(diagnosis: Diagnosis) -> Section:
    rungs = rungs_of(diagnosis)
    shared = {"x": [rung.dim for rung in rungs], "mode": "lines+markers"}
    traces = [
        shared | {"name": "flat", "y": [100 * rung.flat_error for rung in rungs]},
        shared | {"name": "with the best curvature", "y": [100 * rung.error for rung in rungs]},
    ]
    errors = axis("Error, % of the mean distance", rangemode="tozero", hoverformat=".3g")
    return Section(
        "Fits by dimension",
        "Quick least-squares fits, scored on pairs that they never saw. The dimension is where the "
        "error stops falling sharply, and the space between the lines is what curvature gains.",
        figure_of(
            traces,
            xaxis=axis("Dimension", tickvals=shared["x"], type="log"),
            yaxis=errors,
            colorway=(GRAY, BLUE),
        ),
    )
