"""A repair's progress in a checkpoint.

Pairs are stored in the users' order, so that a file does not depend on how an oracle numbers them.
"""

from dataclasses import replace

import numpy as np

from geomlens.core.arrays import Flags, Floats
from geomlens.io.output.atomic import Destination
from geomlens.io.output.checkpoint import Checkpoint, State, fingerprint
from geomlens.nearness.given import Given
from geomlens.solver.active_set import ActiveSet
from geomlens.solver.loop import Course, Problem, Record, history_table
from geomlens.solver.pairs import Pairs
from geomlens.solver.projectors import SplittingProjector, SquaresProjector
from geomlens.solver.result import Solved
from geomlens.solver.rows import sorted_rows


def open_checkpoint(
    path: Destination,
    pairs: Pairs,
    given: Given,
    settings: dict[str, float | str],
    per_pair: dict[str, Floats | Flags | None],
) -> Checkpoint:
    ends = (pairs.in_users_order(each) for each in (pairs.first, pairs.second, given.lowest))
    repeats = () if given.starts is None else (np.sort(given.lengths),)
    digests = {
        option: None if values is None else {"sha256": fingerprint(pairs.in_users_order(values))}
        for option, values in per_pair.items()
    }
    data = fingerprint(pairs.data.names, *ends, *repeats)
    # Two files must fit, each with the point and about as much in rows.
    return Checkpoint.open(path, "repair", data, {**settings, **digests}, 4 * given.lengths.nbytes)


def with_checkpoint(problem: Problem, pairs: Pairs, checkpoint: Checkpoint, stage: str) -> Problem:
    """The problem as the checkpoint left it, and set to keep its progress there."""
    if checkpoint.path is None:
        return problem
    projector, course = problem.projector, Course()
    assert isinstance(projector, SquaresProjector | SplittingProjector)
    active, listed = ActiveSet(tiles=pairs.oracle.tiles), pairs.listed.astype(np.int32)
    if saved := checkpoint.restore(stage):
        starts, columns = saved["starts"], np.argsort(listed).astype(np.int32)[saved["columns"]]
        active.rows, order = sorted_rows(pairs.oracle.keys_of(starts, columns), starts, columns)
        active.multipliers = saved["multipliers"][order]
        projector.resume(saved["point"][listed], float(saved["step"]))
        course = Course(records_of(saved), float(saved["sweeps"]))

    def state() -> State:
        return {
            "point": pairs.in_users_order(projector.point),
            "step": projector.step,
            "starts": active.rows.starts,
            "columns": listed[active.rows.columns],
            "multipliers": active.multipliers,
            "history": course.records,
            "sweeps": course.sweeps,
        }

    restored = len(course.records)

    def keep(now: bool) -> bool:
        return len(course.records) > restored and checkpoint.keep(stage, state, now=now)

    return replace(problem, remembered=active, course=course, keep=keep)


def keep_answer(stage: str, solved: Solved, pairs: Pairs, checkpoint: Checkpoint) -> None:
    """Keep a converged answer, in place of the stages that led to it."""

    def state() -> State:
        return {"point": pairs.in_users_order(solved.x), "history": solved.history.to_numpy()}

    checkpoint.keep(stage, state, now=True, alone=True)


def restored_answer(stage: str, pairs: Pairs, checkpoint: Checkpoint) -> Solved | None:
    if not (saved := checkpoint.restore(stage)):
        return None
    records = records_of(saved)
    return Solved(saved["point"][pairs.listed], records[-1][3], history_table(records), None)


def records_of(saved: State) -> list[Record]:
    return [
        (int(found), int(kept), violation, bound, gap)
        for found, kept, violation, bound, gap in saved["history"].tolist()
    ]
