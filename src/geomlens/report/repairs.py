"""What a repair changed, and how a solver converged."""

from typing import TYPE_CHECKING

import numpy as np

from geomlens.report.catalog import tally_catalog
from geomlens.report.figures import Section, axis, count_axis, diagonal, figure_of, pair_marks
from geomlens.solver.result import SolverResult

if TYPE_CHECKING:
    from geomlens.nearness.repair import Repair

_MOST_CHANGES = 2500


def repair_sections(repair: "Repair") -> list[Section]:
    if repair.changes.empty:
        return []
    return [_changes_section(repair), change_table_section(repair), *solver_sections(repair)]


def _changes_section(repair: "Repair") -> Section:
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


def change_table_section(repair: "Repair") -> Section:
    return Section(
        "The changes",
        "These changes made the distances consistent, and the largest come first. A new value "
        "is seldom the true one: to find wrong entries and their true values, run an audit.",
        table=repair.changes,
        catalog=tally_catalog(repair.names, "Changed distances", repair.changes),
    )


def solver_sections(result: SolverResult) -> list[Section]:
    history = result.history
    traces = []
    for column, name in (
        ("gap", "relative gap to the bound"),
        ("max_violation", "worst violation"),
    ):
        if column in history:
            values = history[column].where(np.isfinite(history[column]) & (history[column] > 0))
            line = {"x": history.index.tolist(), "y": values.to_numpy(), "name": name}
            traces.append(line | {"mode": "lines+markers", "marker": {"size": 4}})
    text = (
        "The gap is how far the answer lies above its lower bound. The violation is that of the "
        "solver's working point, which the result does not share."
    )
    up = axis("", type="log", exponentformat="power", nticks=5)
    return [
        Section(
            "The solver's convergence",
            text,
            figure_of(traces, xaxis=count_axis("Round", len(history)), yaxis=up),
        )
    ]
