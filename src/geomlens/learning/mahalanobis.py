"""`learn_mahalanobis`: a linear map under which classes or similar pairs lie close together."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from geomlens.core.arrays import Flags, Floats, Offsets
from geomlens.core.data import Names, Points
from geomlens.core.errors import InputError, number_between
from geomlens.core.result import Result
from geomlens.core.seeds import Seed, whole_seed
from geomlens.core.wording import counted
from geomlens.io import Source, load
from geomlens.io.named_pairs import named_pairs, numbered
from geomlens.learning.classes import class_numbers, class_pairs
from geomlens.learning.itml import Itml, pair_keys, squared_lengths
from geomlens.runtime.limits import refuse_unfit
from geomlens.runtime.run import Run
from geomlens.solver.loop import Problem, project_and_forget
from geomlens.solver.result import shortfall_notes, tolerance

#: A projection takes quadratic time in the number of columns.
MOST_COLUMNS = 2000
_LIMIT_PERCENTILES = (5, 95)
_PAIRS_FOR_LIMITS = 20_000
_PAIRS_FOR_ORDER = 4000


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Mahalanobis(Result):
    """The positive definite `matrix` M of the learned distance ``sqrt((x - y) @ M @ (x - y))``.

    Among the fitted pairs, `ordered` is the chance that a similar one is nearer than a dissimilar
    one, and `ordered_before` is that under the prior. Both are NaN without pairs of both kinds.
    """

    matrix: Floats
    history: pd.DataFrame
    ordered: float = math.nan
    ordered_before: float = math.nan
    _factor: Floats
    _columns: Names | None
    _label_column: str | None

    def transform(self, points: Source) -> Floats:
        """Map points to coordinates whose Euclidean distances are the learned ones.

        Parameters
        ----------
        points
            A table with the columns that the metric was learned on, in any form that `read` takes.

        Returns
        -------
        numpy.ndarray
            One row for each point.
        """
        data = _points(points, self._label_column)
        coordinates, own, given = data.coordinates, self._columns, data.columns
        if own and given and own != given and set(own) & set(given):
            if sorted(map(str, own)) != sorted(map(str, set(given))):
                raise InputError(f"The columns must be {', '.join(map(str, own))}.")
            coordinates = coordinates[:, [given.index(title) for title in own]]
        if coordinates.shape[1] != len(self.matrix):
            raise InputError(
                f"The metric was learned on {counted(len(self.matrix), 'column')}, but these "
                f"points have {coordinates.shape[1]:,}. Give the same columns, in the same order."
            )
        return coordinates @ self._factor

    def _sentences(self) -> list[str]:
        lines = [
            f"Learned a Mahalanobis metric on {counted(len(self.matrix), 'column')} from "
            f"{counted(len(self.names), 'point')}{'; not converged' if self.stopped_by else ''}."
        ]
        if not math.isnan(self.ordered):
            lines.append(
                f"Of the fitted pairs, a similar one is nearer than a dissimilar one "
                f"{self.ordered:.0%} of the time: {self.ordered_before:.0%} before, 50% by chance."
            )
        return lines


def learn_mahalanobis(
    points: Source,
    *,
    classes: Any = None,
    similar: Any = None,
    dissimilar: Any = None,
    prior: Any = None,
    slack: float = 1.0,
    tol: float = 1e-3,
    seed: Seed = 0,
    time_limit: float | None = None,
    threads: int | None = None,
    progress: bool = False,
) -> Mahalanobis:
    """Learn a Mahalanobis distance by information-theoretic metric learning (ITML).

    Finds the matrix nearest to the `prior`, in LogDet divergence, that brings similar pairs within
    the 5th percentile of the prior's distances and takes dissimilar ones beyond the 95th, as far
    as the `slack` allows. Each projection takes quadratic time in the number of columns.

    Parameters
    ----------
    points
        A table of points, in any form that `read` takes.
    classes
        One label per point, or the title of the column that holds them. Pairs are drawn at random
        from all pairs. A point with a missing label is in no pair.
    similar
        In place of `classes`, pairs of names or, for an array, of row numbers.
    dissimilar
        The same.
    prior
        A positive definite matrix. The default divides each column by its range.
    slack
        The weight of each pair against the prior.
    tol
        The relative duality gap at which to stop.
    seed
        For the draws, and the order of the projections.
    time_limit
        Seconds after which the matrix so far is returned.
    threads
        Accepted for uniformity: the projections run one after another.
    progress
        Whether to show progress on standard error.

    Returns
    -------
    Mahalanobis
        The learned `matrix`, and `transform`, which maps points to coordinates under it.

    References
    ----------
    J. V. Davis, B. Kulis, P. Jain, S. Sra and I. S. Dhillon, "Information-Theoretic Metric
    Learning", ICML, 2007.
    """
    if (classes is None) == (similar is None and dissimilar is None):
        raise InputError("Give either classes, or similar and dissimilar pairs.")
    slack, tol = number_between("slack", slack, 1e-9, 1e9), tolerance(tol, 1e-3)
    generator = np.random.default_rng(whole_seed(seed))
    label_column = classes if isinstance(classes, str) else None
    data = _points(points, label_column)
    if (columns := data.coordinates.shape[1]) > MOST_COLUMNS:
        raise InputError(
            f"The points have {columns:,} columns, and the limit is {MOST_COLUMNS:,}. Reduce them "
            "first, such as by principal components."
        )
    notes = data.notes
    if classes is not None:
        if isinstance(classes, pd.Series) and isinstance(points, pd.DataFrame):
            classes = _aligned(classes, points)
        numbers, notes = class_numbers(data, classes)
        keys = class_pairs(numbers, columns, generator)
        notes += (f"The metric was fitted to {len(keys):,} pairs, drawn at random by class.",)
    else:
        keys = _listed(data, similar, dissimilar)
    refuse_unfit(
        columns * (26 * len(data) + 56 * columns) + 200 * len(keys),
        f"Learning a metric on {data}",
        fix="Use fewer points or columns, such as principal components, or allow more memory.",
    )
    root = _prior_root(prior, data.coordinates)
    whitened = (data.coordinates - data.coordinates.mean(axis=0)) @ root
    limits = _limits(whitened, generator)
    itml = Itml(whitened, limits, keys, slack=slack, tol=tol, generator=generator)
    with Run(threads=threads, time_limit=time_limit, progress=progress) as run:
        solved, _ = project_and_forget(Problem(itml, itml, itml), run, "Learning the metric")
    scales, axes = np.linalg.eigh(itml.matrix)
    # The symmetric root keeps each new column as near to its old meaning as can be.
    stretch = (axes * np.sqrt(scales.clip(0.0))) @ axes.T
    factor = root @ stretch
    sample = keys if len(keys) <= _PAIRS_FOR_ORDER else generator.choice(keys, _PAIRS_FOR_ORDER)
    first, second = np.divmod(sample // 2, len(data))
    gaps, is_dissimilar = whitened[first] - whitened[second], sample % 2 == 1
    return Mahalanobis(
        names=data.names,
        notes=(*notes, *shortfall_notes(solved.stopped_by, solved.history, tol)),
        matrix=factor @ factor.T,
        stopped_by=solved.stopped_by,
        history=solved.history,
        ordered=_ordered(gaps @ stretch, is_dissimilar),
        ordered_before=_ordered(gaps, is_dissimilar),
        _factor=factor,
        _columns=data.columns,
        _label_column=label_column,
    )


def _ordered(gaps: Floats, is_dissimilar: Flags) -> float:
    lengths = np.linalg.norm(gaps, axis=1)
    near, far = np.sort(lengths[~is_dissimilar]), lengths[is_dissimilar]
    if not len(near) or not len(far):
        return math.nan
    # A tie counts as half.
    nearer = np.searchsorted(near, far, "left") + np.searchsorted(near, far, "right")
    return float(nearer.mean() / (2 * len(near)))


def _points(source: Source, label_column: str | None) -> Points:
    data = load(source, kind="points", label_column=label_column)
    assert isinstance(data, Points)
    return data


def _aligned(classes: "pd.Series[Any]", points: pd.DataFrame) -> "pd.Series[Any]":
    if classes.index.equals(points.index):
        return classes
    if not (classes.index.is_unique and points.index.isin(classes.index).all()):
        raise InputError("classes and the points have different indexes. Give labels as a list.")
    return classes.reindex(points.index)


def _listed(data: Points, similar: Any, dissimilar: Any) -> Offsets:
    parts = [
        pair_keys(
            *numbered(option, named_pairs(option, given, denies=far), data.names), far, len(data)
        )
        for option, given, far in (("similar", similar, False), ("dissimilar", dissimilar, True))
    ]
    keys = np.unique(np.concatenate(parts))
    if not len(keys):
        raise InputError("There are no pairs to learn from. Give similar or dissimilar ones.")
    return keys


def _prior_root(prior: Any, coordinates: Floats) -> Floats:
    """A matrix R with ``R @ R.T`` equal to the prior."""
    if prior is None:
        ranges = np.ptp(coordinates, axis=0)
        return np.diag(1 / np.where(ranges > 0, ranges, ranges.max() or 1.0))
    columns = coordinates.shape[1]
    try:
        matrix = np.asarray(prior, np.float64)
        if matrix.shape == (columns, columns) and np.allclose(matrix, matrix.T, rtol=1e-6, atol=0):
            return np.asarray(np.linalg.cholesky(matrix), np.float64)
    except (TypeError, ValueError):
        pass
    raise InputError(f"prior must be a symmetric, positive definite {columns}-by-{columns} matrix.")


def _limits(points: Floats, generator: np.random.Generator) -> Floats:
    """The squared distances to keep similar pairs within, and dissimilar pairs beyond."""
    ends = generator.integers(len(points), size=2 * _PAIRS_FOR_LIMITS, dtype=np.int32)
    lengths = squared_lengths(points, ends)
    if not lengths.any():
        raise InputError("Nearly all the points are identical, so there is no metric to learn.")
    return np.asarray(np.percentile(lengths[lengths > 0], _LIMIT_PERCENTILES), np.float64)
