"""The evidence for a verdict."""

import numpy as np

from geomlens.core.wording import percent
from geomlens.curvature.growth.score import GrowthScore
from geomlens.diagnosis.result import Diagnosis, rungs_of
from geomlens.report.chance import chance_sections
from geomlens.report.colors import BLUE, GRAY
from geomlens.report.curvature import growth_sections
from geomlens.report.figures import Section, axis, figure_of

_STATISTICS = (
    "Structure is the share of the distances' pattern, beyond distance from a center, that four "
    "directions hold. The gain over the star is the share of error that a fit removes from the "
    "model d = a + b, with one number for each point. The curvature gain is the share that "
    "curvature removes from a flat fit."
)


def diagnosis_sections(diagnosis: Diagnosis, growth: GrowthScore | None = None) -> list[Section]:
    sections = [_fits_section(diagnosis)]
    if rungs_of(diagnosis):
        sections.append(_dimensions_section(diagnosis))
    sections += map(_with_figure, chance_sections(diagnosis))
    # The growth score names a geometry for any data.
    if diagnosis.evidence != "none":
        sections += growth_sections(growth or diagnosis.growth)
    return sections


def _with_figure(chance: Section) -> Section:
    """Only a verdict's statistics share a scale that they can be drawn on."""
    controls = chance.table
    assert controls is not None
    titles = controls["statistic"].tolist()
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
    return chance._replace(text=f"{chance.text} {_STATISTICS}", figure=figure, wide=True)


def _fits_section(diagnosis: Diagnosis) -> Section:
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
    reading = "Lower is better. A curved space is taken only if it gains clearly."
    if chosen is None:
        reading = "No geometry was found, so the lowest bar is no finding: any data has one."
    return Section(
        "Fits by space",
        "The best fit of a sample of the points in flat (E), spherical (S) and hyperbolic (H) "
        f"space, and in any product of them that fits far better. {reading}",
        figure_of([bars], xaxis=axis("Space"), yaxis=axis("Average error, %")),
    )


def _dimensions_section(diagnosis: Diagnosis) -> Section:
    rungs = rungs_of(diagnosis)
    flat, curved = 100 * np.array([(rung.flat_error, rung.error) for rung in rungs]).T
    shared = {"x": [rung.dim for rung in rungs], "mode": "lines+markers"}
    traces = [
        shared | {"name": "flat", "y": flat},
        shared | {"name": "with the best curvature", "y": curved},
    ]
    errors = axis("Error, % of the mean distance", rangemode="tozero", hoverformat=".3g")
    reading = (
        "The dimension is where the error stops falling sharply, and the space between the lines "
        "is what curvature gains."
    )
    if diagnosis.evidence == "none":
        reading = (
            "No geometry was found, so read neither a dimension nor a curvature from these lines. "
            "They also fall and part for data that has neither."
        )
    return Section(
        "Fits by dimension",
        f"Quick least-squares fits, scored on pairs that they never saw. {reading}",
        figure_of(
            traces,
            xaxis=axis("Dimension", tickvals=shared["x"], type="log"),
            yaxis=errors,
            colorway=(GRAY, BLUE),
        ),
    )
