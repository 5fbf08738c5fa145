"""The entries and the points that an audit suspects."""

import numpy as np
import pandas as pd

from geomlens.core.wording import percent
from geomlens.outliers.result import Audit
from geomlens.report.figures import GRAY, Section, axis, figure_of, pair_marks

_MOST_DOTS = 2500


def audit_sections(audit: Audit) -> list[Section]:
    """A picture of the suspects and their tables, if there are any."""
    sections = []
    if len(audit.suspects):
        text = (
            "These entries stand apart from the noise, and the surest come first. The triangles of "
            "the other entries allow any value from low to high. One with no estimate is "
            "inconsistent, and was kept. Check each at its source."
        )
        if audit.noise is not None:
            text += f" The noise of the other entries is {percent(audit.noise)}."
        table = Section("Suspect entries", text, table=audit.suspects)
        sections += [_estimates_section(audit.suspects.head(_MOST_DOTS)), table]
    if audit.suspect_points:
        columns = {"name": list(audit.suspect_points), "factor": audit.point_factors}
        text = (
            "Many distances of each of these points are off. The factor says how many times too "
            "long they are. It is blank where no one factor explains them, and they were kept."
        )
        sections.append(Section("Suspect points", text, table=pd.DataFrame(columns)))
    return sections


def _estimates_section(suspects: pd.DataFrame) -> Section:
    given, estimate, low, high = suspects[["given", "estimate", "low", "high"]].to_numpy().T
    is_open = np.isnan(estimate)
    estimate = np.where(is_open, given.clip(low, high), estimate)
    # A range without an upper end has a whisker below the dot alone.
    above = np.where(np.isfinite(high), high - estimate, 0.0)
    whiskers = {"array": above, "arrayminus": estimate - low, "color": GRAY, "thickness": 1}
    dots = pair_marks(suspects["source"], suspects["target"])
    dots |= {"x": given, "y": estimate, "error_y": whiskers | {"width": 0}}
    dots["marker"] = {"symbol": np.where(is_open, "circle-open", "circle").tolist()}
    line = {"mode": "lines", "line": {"color": GRAY, "width": 1}, "hoverinfo": "skip"}
    ends = [estimate.min() / 2, estimate.max() * 2]
    # Typos are off by factors, but a logarithm would hide those that are zero or negative.
    scale = {"type": "log", "tickformat": ",~g"} if min(given.min(), estimate.min()) > 0 else {}
    return Section(
        "Given and estimated",
        "Each dot is a suspect entry, and its whisker is the range that the triangles allow. An "
        "entry that was right would lie on the line. One with no estimate is an open dot, at the "
        "nearest value that is allowed.",
        figure_of(
            [line | {"x": ends, "y": ends}, dots],
            xaxis=axis("Given", **scale),
            yaxis=axis("Estimate", **scale),
            showlegend=False,
        ),
    )
