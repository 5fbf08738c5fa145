"""A user's own rows Ax <= b and bounds, and the proof that they cannot all hold."""

from typing import Any

import numpy as np
import scipy
from scipy.sparse import csr_array, diags_array, vstack

from geomlens.core.arrays import Floats
from geomlens.core.errors import InputError
from geomlens.solver.active_set import ActiveSet
from geomlens.solver.pair_options import PairOptions
from geomlens.solver.rows import Rows
from geomlens.solver.terms import Box

_INFEASIBLE = 2
_SECONDS_FOR_PROOF = 20.0


def read_bounds(bounds: Any, options: PairOptions) -> Box:
    """The user's bounds, together with x >= 0."""
    # A list could be SciPy's form, which has one pair per variable.
    if bounds is not None and not (isinstance(bounds, tuple) and len(bounds) == 2):
        raise InputError("bounds must be a tuple (low, high), where None is no bound.")
    low, high = bounds or (None, None)
    low = np.maximum(options.numbers("The lower bound", 0.0 if low is None else low, 0.0), 0.0)
    if high is not None:
        high = options.numbers("The upper bound", high, np.inf)
    if (crossed := np.isinf(low) | (high is not None and low > high)).any():
        raise InputError(
            f"The bounds for {options.pairs.describe(int(crossed.argmax()))} cannot all hold: no "
            "distance from 0 up lies between them."
        )
    return Box(low, high)


def read_rows(A: Any, b: Any, options: PairOptions) -> tuple[ActiveSet, Floats]:
    """The rows, each divided by its largest coefficient so that violations compare, and those."""
    if A is None or b is None:
        raise InputError("Give A and b together.")
    try:
        matrix = csr_array(A if hasattr(A, "toarray") else np.atleast_2d(A), dtype=np.float64)
        limits = np.atleast_1d(np.asarray(b, np.float64))
    except (TypeError, ValueError):
        raise InputError("A must be a matrix of numbers, and b a vector.") from None
    if limits.ndim > 1 or matrix.shape != (len(limits), len(options.pairs)):
        raise InputError(
            f"A has shape {matrix.shape} and b {limits.shape}. A needs a row for each entry of b, "
            f"and a column for each of the {len(options.pairs):,} edges."
        )
    if not (np.isfinite(matrix.data).all() and np.isfinite(limits).all()):
        raise InputError("A and b must be finite. Leave out the rows that have no limit.")
    matrix = matrix[:, options.listed("A")]
    matrix.sum_duplicates()
    sizes = abs(matrix).max(axis=1).toarray().ravel() if len(limits) else np.ones(0)
    sizes[sizes == 0] = 1.0
    matrix = csr_array(diags_array(1 / sizes) @ matrix)
    rows = Rows(
        np.arange(len(limits)), matrix.indptr.astype(np.int32), matrix.indices.astype(np.int32)
    )
    return ActiveSet(rows, coefficients=matrix.data, limits=limits / sizes), sizes


def matrix_of(active: ActiveSet, variables: int) -> Any:
    """The rows as a sparse matrix."""
    coefficients = active.coefficients
    if coefficients is None:
        coefficients = np.full(len(active.rows.columns), -1.0)
        coefficients[active.rows.starts[:-1]] = 1.0
    entries = (coefficients, active.rows.columns, active.rows.starts)
    return csr_array(entries, shape=(len(active), variables), copy=True)


def refuse_infeasible(active: ActiveSet, extra: ActiveSet | None, box: Box, size: float) -> None:
    """Raise an error if the remembered rows, the user's rows and the bounds have no common point.

    The multipliers of conflicting rows grow for ever, so those rows are never forgotten.
    """
    assert box.low is not None
    variables = len(box.low)
    sets = [active] if extra is None else [active, extra]
    limits = [np.zeros(len(rows)) if rows.limits is None else rows.limits for rows in sets]
    high = np.full(variables, np.inf) if box.high is None else box.high
    outcome = scipy.optimize.linprog(
        np.zeros(variables),
        A_ub=vstack([matrix_of(rows, variables) for rows in sets]),
        b_ub=np.concatenate(limits) / size,
        bounds=np.column_stack([box.low, high]) / size,  # type: ignore[call-overload]
        options={"time_limit": _SECONDS_FOR_PROOF},
    )
    if outcome.status == _INFEASIBLE:
        raise InputError(
            "The constraints cannot all hold: no metric meets the rows Ax <= b and the bounds, so "
            "the problem is infeasible. Loosen or remove some of them."
        )
