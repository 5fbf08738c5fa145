"""Repair with the least largest change (p = infinity), which needs no projections.

Changes of up to t are enough exactly when the entries, all raised as far as t allows, have shortest
paths no shorter than the entries lowered as far as t allows. A cycle that fails this test gives the
least t at which it would pass, and that t is a lower bound.
"""

import math
from functools import partial

import numpy as np

from geomlens.core.arrays import Floats
from geomlens.distances.check import TOLERANCE
from geomlens.io.output.checkpoint import Checkpoint, State
from geomlens.nearness.given import Given
from geomlens.nearness.saved_state import records_of
from geomlens.runtime.run import Run
from geomlens.solver.loop import Record, history_table
from geomlens.solver.pairs import Pairs
from geomlens.solver.result import Solved

_ROUNDING = 1e-13
_STAGE = "minimax"


def least_largest_change(
    given: Given, up: Floats, down: Floats, pairs: Pairs, checkpoint: Checkpoint, run: Run
) -> Solved:
    """Entry e may rise by ``t * up[e]`` and fall by ``t * down[e]``. Some t must be enough.

    The largest entry of `given` has size 1. If the search is stopped, entries may have fallen too
    far. Without time for one round, the point is no metric yet, and `is_rough`.
    """
    lowest, highest = given.lowest, given.highest
    negative, apart = lowest < 0, lowest < highest
    change = max(
        float((-lowest[negative] / up[negative]).max(initial=0.0)),
        float(((highest - lowest)[apart] / (up + down)[apart]).max(initial=0.0)),
    )
    records: list[Record] = []
    if saved := checkpoint.restore(_STAGE):
        change, records = float(saved["change"]), records_of(saved)
    stopped_by, restored = None, len(records)
    metric = None

    def state() -> State:
        # A resumed run repeats the last round.
        return {"change": change, "history": records[:-1]}

    with run.task("Repairing") as update:
        while True:
            raised = lowest + change * up
            closed = run.attempt(partial(pairs.closure, raised, run), pairs.path_seconds)
            if closed is None:
                history = history_table([*records, (0, 0, math.nan, change, 1.0)])
                point = raised if metric is None else metric
                return Solved(point, change, history, run.stopped_by, is_rough=metric is None)
            metric = closed
            excess = highest - change * down - metric
            if change == 0 and excess.max() <= TOLERANCE:
                return Solved(lowest, 0.0, history_table([(0, 0, excess.max(), 0.0, 0.0)]), None)
            failing = np.flatnonzero(excess > _ROUNDING)
            with np.errstate(divide="ignore", invalid="ignore"):
                reached = float(((highest - metric)[failing] / down[failing]).max(initial=change))
            gap = 1 - change / reached if reached else 0.0
            records.append(
                (len(failing), min(len(records), 1), max(excess.max(), 0.0), change, gap)
            )
            if len(records) > restored + 1:
                checkpoint.keep(_STAGE, state, now=run.expired or not len(failing))
            if not len(failing):
                break
            if run.expired:
                stopped_by = run.stopped_by
                break
            update(1 - gap, f"round {len(records)}")
            worst = int(excess.argmax())
            rate = down[worst] + up[pairs.oracle.path(raised, worst)].sum()
            if rate == 0:
                # Only fixed entries form this cycle, and they were found consistent up to rounding.
                break
            change += float(excess[worst] / rate)
    return Solved(metric, change, history_table(records), stopped_by)
