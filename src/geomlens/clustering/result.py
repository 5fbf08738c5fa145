"""The result of `cluster`."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from geomlens.core.result import BULK, Result
from geomlens.core.wording import counted, figure, percent


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Clustering(Result):
    """The result of `cluster`.

    Attributes
    ----------
    labels
        Each record's cluster, numbered from 0 with the largest first. Positive or `together` pairs
        connect each cluster.
    cost
        The weight of the pairs that the labels get wrong.
    lower_bound
        No clustering that obeys the constraints costs less, wherever the work stopped.
    optimal
        Whether the bound meets the cost, to a millionth. If not, `stopped_by` says what ended the
        work: "work" (the default budget), "time", "memory" or "interrupt".
    disagreements
        The listed pairs that the labels overrule, heaviest first: `source`, `target`, `score`,
        `source_cluster`, `target_cluster`, and whether a constraint on these two `forced` it.
        With a `threshold`, the score is in log-odds, and a last column has the given `probability`.
    margins
        For each record, how much the cost would rise if it moved to its best other cluster: one
        of its own, or one that it has a pair with and may join. Infinity where there is none.
        Records that must be together move as one.
    tied
        For each record, whether a clustering of the same cost was found that places it otherwise.
        The scores do not decide these records, and the order of the input or the seed may. In a
        component that is not proved optimal, these are just the records with a margin of zero.
    history
        The cost and the bound as the work went on: `stage`, `cost` and `lower_bound` at each gain
        and at each round of the relaxation, which also has `rows_found`, `rows_kept` and
        `max_violation`. The last row is the result.
    """

    labels: "pd.Series[int]" = field(metadata=BULK)
    cost: float
    lower_bound: float
    optimal: bool
    history: pd.DataFrame
    # Results that were pickled before these were measured lack them.
    disagreements: pd.DataFrame = None  # type: ignore[assignment]
    margins: "pd.Series[float]" = field(default=None, metadata=BULK)  # type: ignore[arg-type]
    tied: "pd.Series[bool]" = field(default=None, metadata=BULK)  # type: ignore[arg-type]
    _constrained: bool = False
    # The costs with all records together, and with each alone.
    _plain_costs: tuple[float, float] | None = None

    def to_dict(self) -> dict[str, Any]:
        counts = {"nodes": len(self.labels), "clusters": self.labels.nunique()}
        ties = {} if self.tied is None else {"tied_nodes": int(self.tied.sum())}
        return {**super().to_dict(), **counts, **ties}

    def _sentences(self) -> list[str]:
        sizes = np.bincount(self.labels)
        lines = [
            f"{counted(len(self.labels), 'node')} in {counted(len(sizes), 'cluster')}, with "
            f"{sizes[0]:,} in the largest and {np.count_nonzero(sizes == 1):,} alone.",
            self._outcome(),
        ]
        if self._plain_costs and self.cost:
            # Each pair is overruled by just one of the two.
            whole = sum(self._plain_costs)
            own, together, alone = (percent(c / whole) for c in (self.cost, *self._plain_costs))
            lines.append(
                f"The clusters overrule {own} of all the weight. One cluster of all nodes would "
                f"overrule {together}, and leaving each alone {alone}."
            )
        if self.tied is not None and self.tied.any():
            lines.append(
                "Other clusterings cost the same, and place at least "
                f"{counted(int(self.tied.sum()), 'node')} otherwise."
            )
        return lines

    def _outcome(self) -> str:
        if self.cost == 0:
            return "Every pair is on the side that its score favors, which is optimal."
        wrong = f"The overruled pairs weigh {figure(self.cost)}"
        rival = "clustering within the constraints" if self._constrained else "clustering"
        if self.optimal:
            return f"{wrong}, which is optimal: no {rival} does better."
        # Rounded up, so that the claim stays true.
        saving = math.ceil(1e4 * (1 - self.lower_bound / self.cost)) / 100
        return (
            f"{wrong}. No {rival} gets below {figure(self.lower_bound)}, so none "
            f"saves more than {saving:g}%."
        )
