"""What a repair changed, and how a solver converged."""

import numpy as np
import pandas as pd

from geomlens.nearness.repair import Repair
from geomlens.report.figures import (
    Section,
    axis,
    diagonal,
    figure_of,
    pair_marks,
)

_MOST_CHANGES = 2500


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
        f"The {len(changes):,} largest changes. An entry that stayed would lie on the line.",
        figure_of(traces, xaxis=axis("Before"), yaxis=axis("After"), showlegend=False),
        wide=True,
    )


def change_table_section(repair: Repair) -> Section:
    return Section(
        "The changes",
        "These changes made the distances consistent, and the largest come first. A new value "
        "is seldom the true one: to find wrong entries and their true values, run an audit.",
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
