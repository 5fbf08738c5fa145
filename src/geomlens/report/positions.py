"""Located points with their errors, the anchors, and the suspect ranges."""

from typing import Any

import numpy as np
import pandas as pd

from geomlens.core.arrays import Floats
from geomlens.locating.result import Location
from geomlens.report.catalog import catalog_of, ends_among, words_of
from geomlens.report.colors import BLUE, GRAY, INK, ORANGE, PINK, POSITIVE
from geomlens.report.figures import (
    MOST_EDGES,
    MOST_POINTS,
    Section,
    as_text,
    axis,
    broken_line,
    figure_of,
    picture_meta,
    thinned,
)
from geomlens.report.tables import worst_pairs_section

_MARKS = {
    "located": {"color": BLUE, "size": 4},
    "rough": {"color": GRAY, "size": 4},
    "folded": {"color": PINK, "size": 7, "symbol": "square"},
    "ambiguous": {"color": ORANGE, "size": 8, "symbol": "x"},
    "anchor": {"color": INK, "size": 12, "symbol": "triangle-up"},
}
_MOST_ELLIPSES = 1500
_CORNERS = 17
# An ellipse of this many standard deviations holds 95% of a normal error in a plane.
_ELLIPSE_SIZE = 2.448


def position_sections(location: Location) -> list[Section]:
    table = location.to_table()
    sections = [_map(location, table)]
    if len(location.suspects):
        text = (
            "The other ranges contradict these, and the surest come first. A right measurement "
            "would lie between low and high 19 times in 20."
        )
        sections.append(Section("Suspect ranges", text, table=location.suspects))
    if len(doubted := table[table["status"].isin(["ambiguous", "folded"])]):
        text = (
            "An ambiguous point has too few ranges, a second place that fits as well, or hangs on "
            "a hinge. Around a folded one, many ranges fit badly. More ranges would settle them."
        )
        sections.append(Section("Doubtful points", text, table=doubted.reset_index()))
    return [*sections, worst_pairs_section(location.worst_pairs)]


def _map(location: Location, table: pd.DataFrame) -> Section:
    points, dim = location.coordinates.shape
    plane = np.pad(location.coordinates, ((0, 0), (0, 1)))[:, :2]
    status = table["status"].to_numpy()
    names = np.array([str(name) for name in location.names], object)
    errors = table["standard_error"]
    ends = ends_among(location.names, location.suspects.head(MOST_EDGES))
    firm = np.flatnonzero((status == "located") & np.isfinite(errors.to_numpy()))
    firm = firm[thinned(len(firm), _MOST_ELLIPSES)]
    blocks = np.pad(location.covariances[firm], ((0, 0), (0, 1), (0, 1)))[:, :2, :2]
    traces = [
        _lines("95% region", _ellipses(plane[firm], blocks), GRAY),
        _lines("suspect range", plane[ends], POSITIVE),
    ]
    drawn = []
    for kind, marker in _MARKS.items():
        own = np.flatnonzero(status == kind)
        own = own[thinned(len(own), MOST_POINTS)]
        drawn.append(own)
        pairs = zip(as_text(names[own]), words_of(errors.iloc[own]), strict=True)
        hover = [f"{name}<br>Standard error: {error}" for name, error in pairs]
        dots = {"x": plane[own, 0], "y": plane[own, 1], "mode": "markers", "marker": marker}
        tips = {"customdata": names[own].tolist(), "hovertext": hover, "hoverinfo": "text+x+y"}
        traces.append(dots | tips | {"name": kind})
    # Anchors and doubtful points are labelled first.
    shown = np.concatenate(drawn[::-1])
    across, up = plane[shown].T
    text = "Each ellipse holds the true position of its point with a chance of 95%."
    if location.rough:
        text = "The time ran out while these positions were rough, and their errors are unknown."
    elif not location.fits:
        text = "The ranges fit no space, so this picture says nothing about them."
    if dim > 2:
        text += f" These are the first two of {dim} coordinates."
    if len(shown) < points:
        text += f" Of the {points:,} points, {len(shown):,} are shown."
    figure = figure_of(
        [trace for trace in traces if len(trace["x"])],
        700,
        xaxis=axis("x1"),
        yaxis=axis("x2" if dim > 1 else "", scaleanchor="x"),
        showlegend=True,
        meta=picture_meta("plane", names[shown].tolist(), across, up, np.arange(len(shown))),
    )
    figures = [("Standard error", errors), ("Status", table["status"])]
    catalog = catalog_of(location.names, figures, drawn=shown)
    return Section("Positions and their errors", text, figure, wide=True, catalog=catalog)


def _ellipses(centers: Floats, covariances: Floats) -> Floats:
    variances, axes = np.linalg.eigh(covariances)
    angles = np.linspace(0, 2 * np.pi, _CORNERS)
    circle = _ELLIPSE_SIZE * np.stack([np.cos(angles), np.sin(angles)])
    outlines = (axes * np.sqrt(np.maximum(variances, 0.0))[:, None]) @ circle
    return np.asarray(centers[:, None] + outlines.transpose(0, 2, 1), np.float64)


def _lines(name: str, paths: Floats, color: str) -> dict[str, Any]:
    across, up = (broken_line(paths[:, :, side]) for side in range(2))
    style = {"mode": "lines", "line": {"color": color, "width": 1}, "hoverinfo": "skip"}
    return {"x": across, "y": up, "name": name} | style
