"""What the solver returns, to the problems and to users."""

import math
from dataclasses import dataclass
from numbers import Real
from typing import NamedTuple

import pandas as pd

from geomlens.core.arrays import Floats
from geomlens.core.errors import InputError, warned
from geomlens.core.options import option
from geomlens.core.result import Result
from geomlens.core.stops import STOP_WORDS, Stop
from geomlens.runtime.memory import limit_option


class Solved(NamedTuple):
    """Where a solver ended. `stopped_by` says why it fell short, and is None if it did not.

    `x` `is_rough` if it was forced to be a metric, for lack of time.
    """

    x: Floats
    lower_bound: float
    history: pd.DataFrame
    stopped_by: Stop | None
    is_rough: bool = False


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class SolverResult(Result):
    """An answer with a proof of its quality.

    No answer has an objective below `lower_bound`, and this one has `objective_value`. It breaks
    no constraint by more than `max_violation`. Unless it was `stopped_by` something, the two met
    within the tolerance. `history` has one row per round: the violated rows found, the rows kept
    after forgetting, the largest violation, and the bound and the relative gap so far. The
    violation is NaN in a last round that had no time to search. A `rough` answer was forced to be a
    metric, for lack of time to find a better one.
    """

    objective_value: float
    lower_bound: float
    max_violation: float
    history: pd.DataFrame
    rough: bool = False


def tolerance(tol: float | None, default: float) -> float:
    if tol is None:
        return default
    if not (isinstance(tol, Real) and 0 < tol < 1):
        raise InputError(
            f"{option('tol')} is a relative gap between 0 and 1, such as 1e-6, not {tol!r}."
        )
    return float(tol)


def shortfall_notes(
    stopped_by: Stop | None, history: pd.DataFrame, tol: float, *, is_rough: bool = False
) -> tuple[str, ...]:
    """A note, which is also a warning, if the solver stopped short of its tolerance."""
    if stopped_by is None:
        return ()
    gap, violation = history[["gap", "max_violation"]].iloc[-1]
    state = f"a relative gap of {gap:.2g} to its bound (the aim was {tol:g})"
    if not math.isnan(violation):
        state += f", and a violation of {violation:.3g} in its last round"
    cause = STOP_WORDS[stopped_by] + f" (see {limit_option()})" * (stopped_by == "memory")
    note = f"The solver was stopped by {cause}, with {state}."
    if is_rough:
        note += (
            " That was early, so each distance was forced into a range that no detour can "
            "undercut, which changes sound distances too. Allow more time."
        )
    return (warned(note),)


def reported_bound(bound: float, value: float, stopped_by: Stop | None) -> float:
    """A converged point may cost a hair less than the bound, by rounding or its own violation."""
    return bound if stopped_by else min(bound, value)
