"""Upper bounds that follow from a user's rows, bounds and the metric."""

import numpy as np
import scipy

from geomlens.core.arrays import Floats
from geomlens.runtime.run import Run
from geomlens.solver.active_set import ActiveSet
from geomlens.solver.extra_rows import matrix_of
from geomlens.solver.oracle import MetricOracle
from geomlens.solver.terms import Box

_MOST_PASSES = 8


def implied_bounds(box: Box, extra: ActiveSet | None, oracle: MetricOracle, run: Run) -> Floats:
    """No feasible x exceeds these. They are infinite where no bound was found."""
    assert box.low is not None
    high = np.full(len(box.low), np.inf) if box.high is None else box.high
    for _ in range(_MOST_PASSES):
        unbounded = np.isinf(high).sum()
        if extra is not None:
            high = np.minimum(high, _row_by_row(extra, box.low, high))
            if 0 < unbounded == np.isinf(high).sum():
                high = np.minimum(high, _rows_together(extra, box.low, high))
        if np.isfinite(high).any():
            high = oracle.closure(high, run)
        if np.isinf(high).sum() in (0, unbounded):
            break
    return np.maximum(high, box.low)


def _row_by_row(extra: ActiveSet, low: Floats, high: Floats) -> Floats:
    """Each variable's most, when all others in one of its rows give as much room as they can."""
    assert extra.limits is not None
    rows = matrix_of(extra, len(low)).tocoo()
    rows.eliminate_zeros()
    least = rows.data * np.where(rows.data > 0, low[rows.col], high[rows.col])
    room = extra.limits - np.bincount(rows.row, least, len(extra.limits))
    rising, bounds = rows.data > 0, np.full(len(low), np.inf)
    columns = rows.col[rising]
    np.minimum.at(bounds, columns, low[columns] + room[rows.row[rising]] / rows.data[rising])
    return bounds


def _rows_together(extra: ActiveSet, low: Floats, high: Floats) -> Floats:
    """The largest sum of the unbounded variables that some row holds down bounds each of them."""
    rows = matrix_of(extra, len(low))
    wanted = np.isinf(high) & ((rows > 0).sum(axis=0) > 0)
    bounds = np.column_stack([low, high])
    found = scipy.optimize.linprog(-1.0 * wanted, A_ub=rows, b_ub=extra.limits, bounds=bounds)  # type: ignore[call-overload]
    return np.where(wanted, -found.fun if found.status == 0 else np.inf, np.inf)
