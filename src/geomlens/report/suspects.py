"""The entries and the points that an audit suspects."""

import numpy as np
import pandas as pd

from geomlens.core.wording import percent
from geomlens.outliers.result import Audit
from geomlens.report.catalog import tally_catalog
from geomlens.report.colors import BLUE, GRAY
from geomlens.report.figures import Section, axis, diagonal, figure_of, log_axis, pair_marks

_MOST_DOTS = 2500


def audit_sections(audit: Audit) -> list[Section]:
    """A picture of the suspects and their tables, or else the word that there are none."""
    sections = []
    if len(audit.suspects):
        text = (
            "These entries stand apart from the noise, and the surest come first. The triangles of "
            "the other entries allow any value from low to high. One with no estimate is "
            "inconsistent, and was kept. Check each at its source."
        )
        if audit.noise is not None:
            text += f" The noise of the other entries is {percent(audit.noise)}."
        table = Section("Suspect entries", text, table=audit.suspects, wide=True)
        sections += [table, _estimates_section(audit.suspects.head(_MOST_DOTS))]
    if audit.suspect_points:
        columns = {"name": list(audit.suspect_points), "factor": audit.point_factors}
        text = (
            "Many distances of each of these points are off. The factor says how many times too "
            "long they are. It is blank where no one factor explains them, and they were kept."
        )
        sections.append(Section("Suspect points", text, table=pd.DataFrame(columns)))
    first, *others = sections or [Section("Suspect entries", "The audit accuses none.", wide=True)]
    # The entries of a suspect point are not listed, so a count would clear it.
    points = set(audit.suspect_points)
    catalog = tally_catalog(audit.names, "Suspect distances", audit.suspects, many=points)
    return [first._replace(catalog=catalog), *others]


def _estimates_section(suspects: pd.DataFrame) -> Section:
    given, estimate, low, high = suspects[["given", "estimate", "low", "high"]].to_numpy().T
    is_open = np.isnan(estimate)
    estimate = np.where(is_open, given.clip(low, high), estimate)
    # A range without an upper end has a whisker below the dot alone.
    above = np.where(np.isfinite(high), high - estimate, 0.0)
    whiskers = {"array": above, "arrayminus": estimate - low, "color": GRAY, "thickness": 1}
    dots = pair_marks(suspects["source"], suspects["target"])
    dots |= {"x": given, "y": estimate, "error_y": whiskers | {"width": 0}}
    dots["marker"] = {"color": BLUE, "symbol": np.where(is_open, "circle-open", "circle").tolist()}
    ends = np.array([estimate.min() / 2, estimate.max() * 2])
    across = axis("Given")
    up = axis("Estimate")
    # Typos are off by factors, but a logarithm would hide those that are zero or negative.
    if min(given.min(), estimate.min()) > 0:
        across = log_axis("Given", np.append(given, ends))
        up = log_axis("Estimate", np.concatenate([ends, low[low > 0], estimate + above]))
    return Section(
        "Given and estimated",
        "Each dot is a suspect entry, and its whisker is the range that the triangles allow. An "
        "entry that was right would lie on the line. One with no estimate is an open dot, at the "
        "nearest value that is allowed.",
        figure_of(
            [diagonal(0) | {"x": ends, "y": ends}, dots], xaxis=across, yaxis=up, showlegend=False
        ),
    )
