"""The evidence for a verdict."""

from geomlens.core.wording import percent
from geomlens.diagnosis.result import Diagnosis, rungs_of
from geomlens.report.figures import (
    BLUE,
    GRAY,
    Section,
    axis,
    figure_of,
)


def fits_section(diagnosis: Diagnosis) -> Section:
    spaces, errors = diagnosis.fits["space"].tolist(), diagnosis.fits["distortion"].to_numpy()
    bars = {
        "type": "bar",
        "x": spaces,
        "y": 100 * errors,
        "text": [percent(error) for error in errors],
        "textposition": "outside",
        "cliponaxis": False,
        "hoverinfo": "skip",
        "marker": {"color": [BLUE if space == diagnosis.space else GRAY for space in spaces]},
    }
    return Section(
        "Fits by space",
        "The best fit of a sample of the points in flat (E), spherical (S) and hyperbolic (H) "
        "space. Lower is better. A curved space is chosen only if it gains clearly.",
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
