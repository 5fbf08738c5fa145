"""`audit`: name the wrong entries, and estimate their true values."""

from dataclasses import replace

import numpy as np
import pandas as pd

from geomlens.core.data import Distances, Graph, Points, name_index
from geomlens.core.errors import InputError, warned
from geomlens.core.options import reading_option
from geomlens.core.stops import STOP_WORDS
from geomlens.distances.check import outsized_notes
from geomlens.distances.measurements import remeasured
from geomlens.io import Source, Weights, load
from geomlens.outliers.corrections import Corrections, correct
from geomlens.outliers.entries import listed_pairs
from geomlens.outliers.findings import Findings
from geomlens.outliers.listing import list_entries
from geomlens.outliers.located import located_findings
from geomlens.outliers.result import Audit
from geomlens.outliers.search import find_typos, least_search_seconds, search_bytes
from geomlens.outliers.settings import SETTINGS
from geomlens.ranges.straight import straight_fit
from geomlens.runtime.limits import refuse_unfit
from geomlens.runtime.run import Run


def audit(
    distances: Source,
    *,
    weights: Weights | None = None,
    time_limit: float | None = None,
    threads: int | None = None,
    progress: bool = False,
) -> Audit:
    """Find the entries that are wrong, and estimate their true values.

    Each entry is compared with the range that its triangles allow, and with a prediction from the
    other entries: by a fitted space, or by the four-point condition of a tree. The noise is
    measured on the data, and only entries that stand apart from it are accused. One is replaced
    only where a model that fits the rest predicts it. Unlike `repair`, this changes nothing else,
    so the result need not be a metric.

    Parameters
    ----------
    distances
        A matrix, which may have gaps, or a graph whose edge values are lengths, in any form that
        `read` takes. Each row of a list, and each direction of a matrix, is judged on its own.
    weights
        What edge values are, as for `read`: "length", "similarity", "complement" or "ignore".
    time_limit
        Seconds after which the suspects found so far are returned, with a note.
    threads
        The default is every core. The result does not depend on it.
    progress
        Whether to show progress on standard error.

    Returns
    -------
    Audit
        The `suspects`, the `suspect_points`, the `noise`, and the corrected `distances`.

    References
    ----------
    .. [1] L. Blouvshtein and D. Cohen-Or, "Outlier Detection for Robust Multi-dimensional
       Scaling", arXiv:1802.02341, which counts broken triangles.

    Examples
    --------
    >>> import numpy as np
    >>> posts = np.arange(0, 1200, 101)
    >>> table = np.abs(posts[:, None] - posts)
    >>> table[2, 7] = table[7, 2] = 5050
    >>> audit(table).suspects[["source", "target", "given", "estimate"]]
       source  target   given  estimate
    0       2       7  5050.0     505.0
    """
    with Run(threads=threads, time_limit=time_limit, progress=progress) as run:
        data = load(distances, weights=weights, purpose="lengths")
        if isinstance(data, Points):
            raise InputError(
                f"The input was read as {data}, whose distances cannot contradict each other. "
                f"Give {reading_option('kind', 'distances')} if it is a matrix of distances."
            )
        if run.lacks_time_for(least_search_seconds(data)):
            return _unchecked(data, run)
        return audit_data(data, run)[0]


def _unchecked(data: Graph | Distances, run: Run) -> Audit:
    """The result where there is no time to begin."""
    nobody, nothing = name_index(data.names)[:0], np.zeros(0)
    sizes = dict.fromkeys(("given", "estimate", "low", "high"), nothing)
    return Audit(
        names=data.names,
        notes=(*data.notes, no_time_note(data, run)),
        stopped_by=run.stopped_by,
        suspects=pd.DataFrame({"source": nobody, "target": nobody, **sizes}),
        suspect_points=(),
        point_factors=(),
        distances=data,
        method="triangles",
        noise=None,
        checked=0,
        filled=0,
    )


def no_time_note(data: Graph | Distances, run: Run) -> str:
    return warned(
        f"No distance was audited, since {STOP_WORDS[run.stopped_by or 'time']} left too little "
        f"time. Even a start takes about {least_search_seconds(data):.1f} s."
    )


def audit_data(data: Graph | Distances, run: Run) -> tuple[Audit, Corrections]:
    """`audit`, for data that is already read, with its corrections by number."""
    if isinstance(data, Graph) and data.lengths is None:
        raise InputError(
            "The graph has no edge lengths, so there is nothing to audit. Add a column of lengths."
        )
    refuse_unfit(search_bytes(data), f"Auditing {len(data):,} points")
    listing = list_entries(data)
    if not len(listing.entries):
        raise InputError("The data has no two points with a distance between them.")
    with run.share_of_time(0.8, spare=least_search_seconds(data) / 3):
        if fit := straight_fit(data, run):
            findings = located_findings(listing, fit, has_gaps=isinstance(data, Distances))
        else:
            findings = find_typos(listing.entries, run)
    found = correct(listing, findings, run)
    clean = remeasured(data, found.lengths)
    filled = 0
    is_precise = findings.model and (findings.noise or 0.0) < SETTINGS.most_noise_for_gaps
    if isinstance(clean, Distances) and is_precise:
        with run.task("Filling gaps"):
            clean, filled = _with_gaps_filled(clean, findings, found, run)
    notes = [*data.notes, *(() if len(found.wrong) else outsized_notes(data))]
    if isinstance(data, Distances) and data.sides is not None:
        notes.append("The audit itself uses no such average: it judged each direction alone.")
    if run.stopped_by:
        reason = STOP_WORDS[run.stopped_by]
        notes.append(warned(f"The audit was ended by {reason}: a longer run may find more."))
    names = name_index(data.names)
    first, second, given = listing.rows
    listed = found.wrong[found.listed]
    estimate, low, high = found.estimates.take(found.listed)
    columns = {"source": names[first[listed]], "target": names[second[listed]]}
    sizes = {"given": given[listed], "estimate": estimate, "low": low, "high": high}
    result = Audit(
        names=data.names,
        notes=tuple(notes),
        stopped_by=run.stopped_by,
        suspects=pd.DataFrame(columns | sizes),
        suspect_points=tuple(data.names[point] for point in found.factors),
        point_factors=tuple(found.factors.values()),
        distances=clean,
        method=findings.model.method if findings.model else "triangles",
        noise=findings.noise,
        checked=len(listing.entries) - len(listing.repeats),
        filled=filled,
    )
    return result, found


def _with_gaps_filled(
    clean: Distances, findings: Findings, found: Corrections, run: Run
) -> tuple[Distances, int]:
    """Fill the matrix in place, and count the gaps that were. A list gains no rows."""
    matrix, rows = clean.matrix, clean.rows
    is_gap = np.isnan(matrix)
    if rows is not None:
        is_listed = np.zeros_like(is_gap)
        is_listed[rows.first, rows.second] = is_listed[rows.second, rows.first] = True
        is_gap &= is_listed
    is_gap[found.faulty] = is_gap[:, found.faulty] = False
    first, second = listed_pairs(is_gap)
    asked = replace(findings.entries, first=first, second=second, given=np.zeros(len(first), "f4"))
    values = findings.estimate(asked, run).values
    matrix[first, second] = matrix[second, first] = values
    if rows is not None and rows.values is not None:
        ends = rows.first, rows.second
        was_gap = is_gap[ends]
        clean = replace(clean, rows=rows.with_values(np.where(was_gap, matrix[ends], rows.values)))
    return clean, int(np.count_nonzero(~np.isnan(values)))
