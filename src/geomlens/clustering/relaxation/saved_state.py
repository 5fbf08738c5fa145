"""The relaxation's progress in a checkpoint: its conflicts, which are a packing to start from."""

from typing import NamedTuple

import numpy as np

from geomlens.clustering.relaxation.conflict_oracles import ConflictOracle, Metric
from geomlens.clustering.relaxation.conflicts import Conflicts, PairVariables
from geomlens.clustering.relaxation.packing import Packing
from geomlens.clustering.relaxation.projector import ConflictProjector
from geomlens.io.output.checkpoint import State
from geomlens.solver.active_set import ActiveSet
from geomlens.solver.loop import Course


class Parts(NamedTuple):
    """Everything that changes as the relaxation goes on."""

    pairs: PairVariables
    projector: ConflictProjector
    oracle: ConflictOracle
    active: ActiveSet
    course: Course

    def state(self) -> State:
        best = self.oracle.best
        return {
            **self.pairs.conflicts_of(self.active.rows)._asdict(),
            "multipliers": self.active.multipliers,
            "errors": np.abs(self.pairs.rest - self.projector.x),
            "step": self.projector.step,
            "bound": self.projector.cost_bound,
            "metric": best.x,
            "values": (best.value, best.linear_value),
            "sweeps": self.course.sweeps,
            "visits": self.course.visits,
        }

    def resume(self, saved: State) -> None:
        """Take up the rest of the state, after a start from its `saved_packing`."""
        self.projector.resume(saved["errors"], float(saved["step"]), float(saved["bound"]))
        self.oracle.best = Metric(saved["metric"], *saved["values"].tolist())
        self.course.sweeps, self.course.visits = float(saved["sweeps"]), float(saved["visits"])


def saved_packing(pairs: PairVariables, saved: State) -> Packing:
    rows, order = pairs.rows_of([Conflicts(saved["codes"], saved["sizes"], saved["columns"])])
    return Packing(rows, saved["multipliers"][order], np.zeros(pairs.listed), 0)
