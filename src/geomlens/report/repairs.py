"""What an audit suspects, what a repair changed, and how a solver converged."""

import numpy as np
import pandas as pd

from geomlens.nearness.repair import Repair
from geomlens.outliers.result import Audit
from geomlens.report.figures import (
    Section,
    axis,
    diagonal,
    figure_of,
    pair_marks,
)

_MOST_CHANGES = 2500


def audit_sections(audit: Audit) -> list[Section]:
    """A picture of the suspects and their table, if there are any."""
    if audit.suspects.empty:
        return []
    shown = audit.suspects.head(_MOST_CHANGES)
    dots = {
        "x": shown["given"].to_numpy(),
        "y": shown["estimate"].to_numpy(),
        **pair_marks(shown["source"], shown["target"]),
    }
    traces = [diagonal(float(shown["estimate"].max())), dots]
    picture = Section(
        "Given and estimated",
        "Each dot is a suspect entry. A right one would lie on the line.",
        figure_of(traces, xaxis=axis("Given"), yaxis=axis("Estimate"), showlegend=False),
        wide=True,
    )
    table = Section(
        "Suspect entries",
        "These entries stand apart from the noise, and the surest come first. The triangles of the "
        "other entries allow any value from low to high. Check each at its source.",
        table=audit.suspects,
    )
    return [picture, table]


def changes_section(repair: Repair) -> Section:
    changes = repair.changes.head(_MOST_CHANGES)
    dots = {
        "x": changes["before"].to_numpy(),
        "y": changes["after"].to_numpy(),
        **pair_marks(changes["source"], changes["target"]),
    }
    traces = [diagonal(float(changes["after"].to_numpy().max(initial=0.0))), dots]
    return Section(
        "What changed",
        f"The {len(changes):,} largest changes. Dots far from the line are the suspects.",
        figure_of(traces, xaxis=axis("Before"), yaxis=axis("After"), showlegend=False),
        wide=True,
    )


def suspects_section(repair: Repair) -> Section:
    return Section(
        "Suspect entries",
        "These changes made the distances consistent, and the largest come first. A large one is "
        "likely a typo: check it at its source, since the new value is seldom the true one.",
        table=repair.changes,
    )


def convergence_section(history: pd.DataFrame) -> Section:
    traces = []
    for column, name in (
        ("gap", "relative gap to the bound"),
        ("max_violation", "worst violation"),
    ):
        if column in history:
            values = history[column].where(np.isfinite(history[column]) & (history[column] > 0))
            line = {"x": history.index.tolist(), "y": values.to_numpy(), "name": name}
            traces.append(line | {"mode": "lines+markers", "marker": {"size": 4}})
    return Section(
        "The solver's convergence",
        "The gap is how far the answer lies above its lower bound. The violation is that of the "
        "solver's working point, which the result does not share.",
        figure_of(traces, xaxis=axis("Round"), yaxis=axis("", type="log", exponentformat="power")),
    )
